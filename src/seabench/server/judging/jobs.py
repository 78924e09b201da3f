"""An entry's way from queued to judged. Each step is one conditional update of its row."""

import logging
import tempfile
import threading
import traceback
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.db import DatabaseError, close_old_connections, connection, transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

import seabench
from seabench.server import storage
from seabench.server.judging.child import Interrupted, run_child
from seabench.server.judging.verdict import Job, Verdict, failure
from seabench.server.models import Board, Cost, Entry, Score, Status, new_secret

MAX_ATTEMPTS = 3
SCORER = f"seabench {seabench.__version__}"

log = logging.getLogger(__name__)

#: Set when this process shuts down: running jobs go back to the queue.
stopping = threading.Event()


def drain() -> None:
    """Score entries until none waits."""
    while not stopping.is_set():
        close_old_connections()
        if (entry := claim_next()) is None:
            return
        run(entry)


def claim_next() -> Entry | None:
    """New uploads go before entries that are being scored again."""
    waiting = Entry.objects.filter(status=Status.QUEUED)
    order = waiting.order_by(F("judged").asc(nulls_first=True), "pk").values_list("pk", flat=True)
    while (number := order.first()) is not None:
        claim = new_secret()
        waiting.filter(pk=number).update(
            status=Status.RUNNING, claim=claim, heartbeat=Now(), attempts=F("attempts") + 1
        )
        ours = Entry.objects.filter(pk=number, claim=claim)
        if entry := ours.select_related("board__phase__challenge").first():
            return entry
    return None


def run(entry: Entry) -> None:
    log.info("entry %s: scoring, attempt %s", entry.pk, entry.attempts)
    try:
        with tempfile.TemporaryDirectory(dir=settings.SEABENCH_DATA / "tmp") as scratch:
            folder = Path(scratch)
            with _Heartbeat(entry) as alive:
                verdict = run_child(_prepare(entry, folder), folder, alive)
        finish(entry, verdict)
    except Interrupted as cause:
        if stopping.is_set():
            _claimed(entry).update(status=Status.QUEUED, claim="", attempts=F("attempts") - 1)
        else:
            _retry(entry, str(cause))
    except Exception:
        # The claim is left to lapse, which gives storage or the database time to come back.
        log.exception("entry %s: could not be scored", entry.pk)
        close_old_connections()
        _claimed(entry).update(log=_storable(traceback.format_exc()))


class _Heartbeat(threading.Thread):
    """Renews an entry's claim. The context gives a function that says whether to go on."""

    def __init__(self, entry: Entry) -> None:
        super().__init__(daemon=True)
        self.entry, self.done, self.lost = entry, threading.Event(), False

    def __enter__(self) -> Callable[[], bool]:
        self.start()
        return lambda: not (self.lost or stopping.is_set())

    def __exit__(self, *_: object) -> None:
        self.done.set()

    def run(self) -> None:
        while not self.done.wait(settings.SEABENCH_ENV.lease_seconds / 4):
            try:
                self.lost = not _claimed(self.entry).update(heartbeat=Now())
            except DatabaseError as error:
                log.warning("entry %s: could not renew its claim: %s", self.entry.pk, error)
            finally:
                connection.close()


def _prepare(entry: Entry, folder: Path) -> Job:
    board = entry.board
    key, name = entry.files["file"]
    upload = folder / "upload" / name
    storage.fetch(key, upload)
    labels = settings.SEABENCH_DATA / "cache" / board.labels / board.labels_name
    if not labels.exists():
        storage.fetch(board.labels, folder / "labels")
        labels.parent.mkdir(parents=True, exist_ok=True)
        (folder / "labels").replace(labels)
    return Job(
        task=board.task_name,
        options=board.options,
        labels=str(labels),
        upload=str(upload),
        metric=board.ranking[0],
        by=board.by,
        public_share=board.phase.public_share,
        split_key=board.challenge.split_key,
        seconds=board.seconds,
        megabytes=board.memory_megabytes,
    )


@transaction.atomic
def finish(entry: Entry, verdict: Verdict) -> None:
    """Store the verdict, unless the entry was deleted or queued afresh in the meantime."""
    entry.board.challenge.lock()
    current = _claimed(entry).select_for_update().first()
    if current is None:
        return
    free = current.judged is None and current.cost == Cost.UPLOAD and not verdict.charged
    _claimed(entry).update(
        status=verdict.status,
        message=_storable(verdict.message),
        warnings=[_storable(warning) for warning in verdict.warnings],
        log=_storable(verdict.log),
        claim="",
        judged=current.judged or timezone.now(),
        cost=Cost.FAILURE if free else current.cost,
    )
    Score.objects.filter(entry=entry).delete()
    metric = entry.board.ranking[0]
    Score.objects.bulk_create(
        Score(
            entry=entry,
            part=name,
            metrics=part.complete.metrics,
            interval=part.disclosed.intervals.get(metric),
            unranked=part.complete.unranked or "",
            draws=part.draws,
            disclosed=part.disclosed.to_json(),
            complete=part.complete.to_json(),
            label_hash=entry.board.label_hash,
            scorer=SCORER,
        )
        for name, part in verdict.parts.items()
    )
    if current.published or entry.board.phase.sealed:
        Board.touch(pk=entry.board_id)
    log.info("entry %s: %s", entry.pk, verdict.status)


def requeue_stale() -> None:
    """Take back the jobs of workers that have stopped renewing their claims."""
    lease = timedelta(seconds=settings.SEABENCH_ENV.lease_seconds)
    for entry in Entry.objects.filter(status=Status.RUNNING, heartbeat__lt=Now() - lease):
        _retry(entry, entry.log or "the worker stopped answering")


def _retry(entry: Entry, cause: str) -> None:
    if entry.attempts >= MAX_ATTEMPTS:
        reason = f"Scoring was cut short {entry.attempts} times; please tell the organisers."
        finish(entry, failure(reason, False, cause))
    elif _claimed(entry).update(status=Status.QUEUED, claim=""):
        log.warning("entry %s: queued again: %s", entry.pk, cause)


@transaction.atomic
def rescore(entries: QuerySet, *, void: bool = False) -> int:
    """Queue entries again, at no cost. Scores stand until replaced, unless they are `void`."""
    live = Entry.objects.filter(pk__in=entries.values("pk")).exclude(status=Status.DELETED)
    boards = set(live.values_list("board", flat=True))
    if void:
        Score.objects.filter(entry__in=live).delete()
    count = live.update(status=Status.QUEUED, claim="", attempts=0, message="", log="")
    Board.touch(pk__in=boards)
    return count


def _claimed(entry: Entry) -> QuerySet:
    return Entry.objects.filter(pk=entry.pk, claim=entry.claim, status=Status.RUNNING)


def _storable(text: str) -> str:
    """Messages quote uploads, and PostgreSQL stores no NUL."""
    return text[:20_000].replace("\0", "\\0")
