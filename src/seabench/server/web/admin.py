"""The organisers' admin site. Labels and tasks come from the challenge file, not from here."""

from typing import Any

from allauth.account.decorators import secure_admin_login
from django import forms
from django.contrib import admin
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.models import User
from django.db.models import DateTimeField, Prefetch, QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.html import format_html_join

from seabench.core.wording import counted
from seabench.report.tables import format_value
from seabench.server import exports
from seabench.server.judging import jobs, queue
from seabench.server.models import Board, Challenge, Cost, Entry, Member, Phase, Score, Team, Token

site = admin.AdminSite()
site.site_header = site.site_title = "seabench organisers"
site.index_title = "Overview"
site.enable_nav_sidebar = False
# Signing in here goes through the rate-limited page too.
site.login = secure_admin_login(site.login)
site.register(User, UserAdmin)


class UtcField(forms.SplitDateTimeField):
    def __init__(self, *, label: str, **rest: Any) -> None:
        super().__init__(label=f"{label} (UTC)", **rest)


class InUtc:
    """The rest of the site gives times in the challenge's zone, so these fields say theirs."""

    formfield_overrides = {DateTimeField: {"form_class": UtcField}}


class NoAdding(admin.ModelAdmin):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        """Just what was edited: a worker may have changed the rest meanwhile."""
        obj.save(update_fields=form.changed_data)

    def rescore_entries(self, request: HttpRequest, entries: QuerySet) -> None:
        queued = counted(jobs.rescore(entries), "entry", "entries")
        self.message_user(request, f"{queued} will be scored again.")
        queue.wake()


class PhaseInline(InUtc, admin.StackedInline):
    model = Phase
    max_num = 0
    can_delete = False
    readonly_fields = ("slug", "scores", "public_share")


@admin.register(Challenge, site=site)
class ChallengeAdmin(NoAdding):
    list_display = ("title", "slug", "uploads_per_day", "draft")
    readonly_fields = ("slug", "time_zone")
    inlines = (PhaseInline,)
    actions = ("rescore", "report")

    @admin.action(description="Score all their entries again", permissions=["change"])
    def rescore(self, request: HttpRequest, challenges: QuerySet) -> None:
        self.rescore_entries(request, Entry.objects.filter(board__phase__challenge__in=challenges))

    @admin.action(description="Download the final report of the first")
    def report(self, request: HttpRequest, challenges: QuerySet) -> HttpResponse:
        challenge = challenges[0]
        boards = Board.objects.filter(phase__challenge=challenge)
        name = f'attachment; filename="{challenge.slug}-report.html"'
        page = exports.final_report(challenge, list(boards))
        return HttpResponse(page, headers={"Content-Disposition": name})


@admin.register(Phase, site=site)
class PhaseAdmin(InUtc, NoAdding):
    list_display = ("__str__", "opens", "closes", "scores", "stays_open")
    readonly_fields = ("challenge", "slug", "scores", "public_share")


@admin.register(Board, site=site)
class BoardAdmin(NoAdding):
    list_display = ("__str__", "title", "label_hash")
    list_select_related = ("phase__challenge",)
    readonly_fields = ("phase", "task_name", "options", "ranking", "by", "label_hash")
    fields = (
        *("title", "requires_code", "requires_report"),
        *("upload_megabytes", "seconds", "memory_megabytes", *readonly_fields),
    )
    actions = ("rescore",)

    @admin.action(description="Score all their entries again", permissions=["change"])
    def rescore(self, request: HttpRequest, boards: QuerySet) -> None:
        self.rescore_entries(request, Entry.objects.filter(board__in=boards))


class ScoreInline(admin.StackedInline):
    model = Score
    max_num = 0
    can_delete = False
    classes = ("collapse",)
    fields = readonly_fields = ("part", "metrics", "label_hash", "scorer", "created", "complete")


@admin.register(Entry, site=site)
class EntryAdmin(NoAdding):
    list_display = ("id", "method", "team", "board", "score", "status", "cost", "published")
    list_display_links = ("id", "method")
    list_filter = ("status", "published", "reference", "board")
    list_select_related = ("team", "board__phase__challenge")
    search_fields = ("method", "team__name", "uploader__username")
    readonly_fields = (
        *("board", "team", "uploader", "created", "downloads", "published", "final"),
        *("status", "cost", "attempts", "message", "warnings", "log"),
    )
    fields = (
        *("disqualified", "reference", "method", "description", "fps", "hardware"),
        *("training_data", "pretraining_data", "uses_metadata", *readonly_fields),
    )
    inlines = (ScoreInline,)
    actions = ("refund", "rescore")

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        scores = Prefetch("scores", Score.objects.only("entry", "part", "metrics"))
        return super().get_queryset(request).prefetch_related(scores)

    @admin.display(description="Deciding score")
    def score(self, entry: Entry) -> str:
        metrics = {score.part: score.metrics for score in entry.scores.all()}
        deciding = metrics.get(entry.board.phase.parts(revealed=True)[0], {})
        return format_value(deciding.get(entry.board.ranking[0]))

    def downloads(self, entry: Entry) -> str:
        links = (
            (reverse("download", args=[entry.pk, role]), name)
            for role, (_, name) in entry.files.items()
        )
        return format_html_join(", ", '<a href="{}">{}</a>', links)

    @admin.action(description="Refund their quota", permissions=["change"])
    def refund(self, request: HttpRequest, entries: QuerySet) -> None:
        refunded = counted(entries.update(cost=Cost.NOTHING), "entry", "entries")
        self.message_user(request, f"{refunded} refunded.")

    @admin.action(description="Score them again", permissions=["change"])
    def rescore(self, request: HttpRequest, entries: QuerySet) -> None:
        self.rescore_entries(request, entries)


class MemberInline(admin.TabularInline):
    model = Member
    extra = 0
    autocomplete_fields = ("user",)


@admin.register(Team, site=site)
class TeamAdmin(admin.ModelAdmin):
    list_display = ("name", "people")
    search_fields = ("name", "members__user__username")
    inlines = (MemberInline,)

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return super().get_queryset(request).prefetch_related("members__user")

    @admin.display(description="Members")
    def people(self, team: Team) -> str:
        return ", ".join(f"{m} {m.user.email}".strip() for m in team.members.all())


@admin.register(Token, site=site)
class TokenAdmin(NoAdding):
    list_display = readonly_fields = ("name", "user", "created")
