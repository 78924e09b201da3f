"""The database. An entry's row is the truth about its job; the queue only wakes workers."""

import secrets
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import models
from django.db.models.functions import Lower
from django.urls import reverse
from django.utils import timezone

from seabench.server.judging.verdict import PUBLIC, SEQUESTERED, WHOLE
from seabench.tasks import AnyTask, get_task

USER = settings.AUTH_USER_MODEL


def new_secret() -> str:
    return secrets.token_hex(12)


class Challenge(models.Model):
    slug = models.SlugField(unique=True)
    title = models.CharField(max_length=200)
    summary = models.TextField(blank=True)
    rules = models.TextField(blank=True, help_text="Markdown.")
    links = models.JSONField(default=list, editable=False)
    time_zone = models.CharField(max_length=64, default="UTC", editable=False)
    uploads_per_day = models.PositiveIntegerField(default=3)
    failures_per_day = models.PositiveIntegerField(default=20)
    draft = models.BooleanField(default=False, help_text="Only organisers see a draft.")
    simulated = models.BooleanField(default=False, help_text="Says so on every page.")
    split_key = models.CharField(max_length=32, default=new_secret, editable=False)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("challenge", args=[self.slug])

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)

    def lock(self) -> None:
        """Make its uploads, verdicts, picks and reloads take turns, until the commit."""
        Challenge.objects.select_for_update(no_key=True).filter(pk=self.pk).values("pk").first()

    def format_time(self, moment: datetime) -> str:
        local = moment.astimezone(self.zone)
        # The sign in names such as Etc/GMT+12 is the reverse of the offset's.
        name = f"UTC{local:%z}"[:6] if self.time_zone.startswith("Etc/GMT") else self.time_zone
        return f"{local.day} {local:%b %Y, %H:%M} {name}"


class Phase(models.Model):
    SHOWN, HIDDEN, SPLIT = "shown", "hidden", "split"

    challenge = models.ForeignKey(Challenge, models.CASCADE, related_name="phases")
    slug = models.SlugField()
    title = models.CharField(max_length=200)
    position = models.PositiveIntegerField(default=0, editable=False)
    opens = models.DateTimeField(null=True, blank=True)
    closes = models.DateTimeField(null=True, blank=True)
    reveals = models.DateTimeField(
        null=True, blank=True, help_text="When withheld scores appear; the deadline if empty."
    )
    stays_open = models.BooleanField(default=False, help_text="Late entries win no place.")
    scores = models.CharField(max_length=10, default=SHOWN)
    public_share = models.FloatField(null=True, blank=True)
    uploads_per_day = models.PositiveIntegerField(null=True, blank=True)

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["challenge", "slug"], name="phase_slug")]

    def __str__(self) -> str:
        return f"{self.challenge.slug}/{self.slug}"

    def clean(self) -> None:
        dates = [date for date in (self.opens, self.closes, self.reveals) if date]
        if dates != sorted(dates) or (self.sealed and not self.closes):
            raise ValidationError("It must open, close, then reveal; withheld scores need a close.")

    @property
    def started(self) -> bool:
        return self.opens is None or self.opens <= timezone.now()

    @property
    def closed(self) -> bool:
        return self.is_late(timezone.now())

    def is_late(self, moment: datetime) -> bool:
        return self.closes is not None and moment > self.closes

    @property
    def accepts_uploads(self) -> bool:
        return self.started and (self.stays_open or not self.closed)

    @property
    def sealed(self) -> bool:
        """Whether the deciding scores are withheld at first, so that teams pick a final entry."""
        return self.scores != self.SHOWN

    @property
    def reveal_time(self) -> datetime | None:
        return self.reveals or self.closes

    @property
    def revealed(self) -> bool:
        return not self.sealed or (self.closed and timezone.now() > self.reveal_time)

    def parts(self, revealed: bool) -> list[str]:
        """The parts whose scores are shown before or after the reveal, the deciding one first."""
        if revealed:
            return [SEQUESTERED, PUBLIC] if self.scores == self.SPLIT else [WHOLE]
        return [PUBLIC] if self.scores == self.SPLIT else []


class Board(models.Model):
    """One task in one phase: its labels, its limits and its leaderboard."""

    phase = models.ForeignKey(Phase, models.CASCADE, related_name="boards")
    slug = models.SlugField()
    title = models.CharField(max_length=200)
    position = models.PositiveIntegerField(default=0, editable=False)
    task_name = models.CharField(max_length=64)
    options = models.JSONField(default=dict)
    ranking = models.JSONField(default=list)
    by = models.JSONField(default=list)
    requires_code = models.BooleanField(default=False)
    requires_report = models.BooleanField(default=False)
    upload_megabytes = models.PositiveIntegerField(default=1024)
    seconds = models.PositiveIntegerField("time limit in seconds", default=1800)
    memory_megabytes = models.PositiveIntegerField(default=8192)
    labels = models.CharField(max_length=100)
    labels_name = models.CharField(max_length=255)
    label_hash = models.CharField(max_length=64)
    image_list = models.CharField(max_length=100)
    #: Everything that scores depend on; when it changes, they are void.
    signature = models.CharField(max_length=64)
    #: Changes whenever the leaderboard may have.
    revision = models.CharField(max_length=32, default=new_secret)

    class Meta:
        verbose_name = "task"
        ordering = ["position", "pk"]
        constraints = [models.UniqueConstraint(fields=["phase", "slug"], name="board_slug")]

    def __str__(self) -> str:
        return "/".join(self.address)

    def get_absolute_url(self) -> str:
        return reverse("board", args=self.address)

    @property
    def address(self) -> tuple[str, str, str]:
        return self.challenge.slug, self.phase.slug, self.slug

    @property
    def challenge(self) -> Challenge:
        return self.phase.challenge

    @property
    def task(self) -> AnyTask:
        return get_task(self.task_name, **self.options)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([self.ranking[0], *self.task.columns, *self.ranking]))

    @classmethod
    def touch(cls, **filters: Any) -> None:
        cls.objects.filter(**filters).update(revision=new_secret())


class Team(models.Model):
    name = models.CharField(max_length=60)
    invitation = models.CharField(max_length=32, default=new_secret, unique=True)

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                Lower("name"), name="team_name", violation_error_message="That name is taken."
            )
        ]

    def __str__(self) -> str:
        return self.name


class Member(models.Model):
    user = models.OneToOneField(USER, models.CASCADE, related_name="member")
    team = models.ForeignKey(Team, models.CASCADE, related_name="members")

    def __str__(self) -> str:
        return str(self.user)


class Token(models.Model):
    """An API token. Only its digest is kept."""

    user = models.ForeignKey(USER, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=60)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name


class Status(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    SCORED = "scored"
    REJECTED = "rejected"
    FAILED = "failed"
    DELETED = "deleted"


class Cost(models.TextChoices):
    """Which daily allowance an entry counts against."""

    UPLOAD = "upload"
    FAILURE = "failure"
    NOTHING = "nothing"


PENDING = (Status.QUEUED, Status.RUNNING)


class Entry(models.Model):
    board = models.ForeignKey(Board, models.CASCADE, related_name="entries")
    team = models.ForeignKey(Team, models.PROTECT, related_name="entries")
    uploader = models.ForeignKey(USER, models.SET_NULL, null=True, related_name="entries")
    #: The team's members at the time, who carry the cost into any team they move to.
    payers = models.ManyToManyField(USER, related_name="paid_entries")
    cost = models.CharField(max_length=10, choices=Cost, default=Cost.UPLOAD)
    created = models.DateTimeField(default=timezone.now, db_index=True)

    method = models.CharField(max_length=80)
    description = models.TextField(max_length=5000, blank=True)
    fps = models.FloatField("frames per second")
    hardware = models.CharField(max_length=120)
    training_data = models.CharField(max_length=500)
    pretraining_data = models.CharField("pre-training data", max_length=500)
    uses_metadata = models.BooleanField()
    #: `file`, and perhaps `code` and `report`, each as its storage key and the uploader's name.
    files = models.JSONField(default=dict)

    published = models.BooleanField(default=False)
    #: `published` as it was at the deadline.
    contending = models.BooleanField(default=False)
    final = models.BooleanField(default=False)
    reference = models.BooleanField(default=False, help_text="Shown, but wins no place.")
    disqualified = models.CharField(
        "disqualified because", max_length=500, blank=True, help_text="The team sees this reason."
    )

    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED, db_index=True)
    message = models.TextField(blank=True)
    warnings = models.JSONField(default=list)
    log = models.TextField(blank=True, help_text="For organisers only.")
    attempts = models.PositiveIntegerField(default=0)
    claim = models.CharField(max_length=32, blank=True)
    heartbeat = models.DateTimeField(null=True)
    #: When the first verdict came; later ones leave the cost alone.
    judged = models.DateTimeField(null=True)

    class Meta:
        verbose_name_plural = "entries"
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"{self.pk}: {self.method}"

    def get_absolute_url(self) -> str:
        return reverse("entry", args=[self.pk])

    @property
    def pending(self) -> bool:
        return self.status in PENDING

    @property
    def usable(self) -> bool:
        return not self.disqualified and (self.pending or self.status == Status.SCORED)

    @property
    def late(self) -> bool:
        return not self.reference and self.board.phase.is_late(self.created)

    @property
    def stored_files(self) -> list[str]:
        return [key for key, _ in self.files.values()]


class Score(models.Model):
    """An entry's one current score on a part of the test set."""

    entry = models.ForeignKey(Entry, models.CASCADE, related_name="scores")
    part = models.CharField(max_length=12)
    metrics = models.JSONField()
    interval = models.JSONField(null=True)
    unranked = models.TextField(blank=True)
    label_hash = models.CharField(max_length=64)
    scorer = models.CharField(max_length=40)
    created = models.DateTimeField(default=timezone.now)
    # The large columns come last, where SQLite need not read past them for a leaderboard.
    #: The ranking metric under the board's bootstrap draws, as little-endian doubles.
    draws = models.BinaryField()
    #: A `Result` as JSON, cut down to what participants may see.
    disclosed = models.TextField()
    #: The whole `Result`, for organisers.
    complete = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["entry", "part"], name="one_score")]

    def __str__(self) -> str:
        return f"{self.part} score of entry {self.entry_id}"
