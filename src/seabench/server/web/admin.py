"""The organisers' admin site. Labels and tasks come from the challenge file, not from here."""

from typing import Any

from allauth.account.decorators import secure_admin_login
from django.contrib import admin
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.html import format_html_join

from seabench.server import exports
from seabench.server.judging import jobs, queue
from seabench.server.models import Board, Challenge, Cost, Entry, Member, Phase, Score, Team, Token

site = admin.AdminSite()
site.site_header = site.site_title = "seabench organisers"
site.index_title = "Overview"
# Signing in here goes through the rate-limited page too.
site.login = secure_admin_login(site.login)
site.register(User, UserAdmin)


class NoAdding(admin.ModelAdmin):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        """Just what was edited: a worker may have changed the rest meanwhile."""
        obj.save(update_fields=form.changed_data)

    def rescore_entries(self, request: HttpRequest, entries: QuerySet) -> None:
        self.message_user(request, f"{jobs.rescore(entries)} entries will be scored again.")
        queue.wake()


class PhaseInline(admin.StackedInline):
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
class PhaseAdmin(NoAdding):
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
    list_display = ("id", "method", "team", "board", "status", "cost", "published", "created")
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

    def downloads(self, entry: Entry) -> str:
        links = (
            (reverse("download", args=[entry.pk, role]), name)
            for role, (_, name) in entry.files.items()
        )
        return format_html_join(", ", '<a href="{}">{}</a>', links)

    @admin.action(description="Refund their quota", permissions=["change"])
    def refund(self, request: HttpRequest, entries: QuerySet) -> None:
        self.message_user(request, f"{entries.update(cost=Cost.NOTHING)} entries refunded.")

    @admin.action(description="Score them again", permissions=["change"])
    def rescore(self, request: HttpRequest, entries: QuerySet) -> None:
        self.rescore_entries(request, entries)


class MemberInline(admin.TabularInline):
    model = Member
    extra = 0
    autocomplete_fields = ("user",)


@admin.register(Team, site=site)
class TeamAdmin(admin.ModelAdmin):
    search_fields = ("name", "members__user__username")
    inlines = (MemberInline,)


@admin.register(Token, site=site)
class TokenAdmin(NoAdding):
    list_display = readonly_fields = ("name", "user", "created")
