"""What a team does with its entries: upload, publish, pick, delete."""

import time
from collections.abc import Mapping
from http import HTTPStatus
from pathlib import PurePath
from typing import Any

from django.contrib.auth.models import User
from django.core.files import File
from django.db import transaction
from django.utils import timezone

from seabench.server import quota, storage
from seabench.server.judging import queue
from seabench.server.models import Board, Cost, Entry, Status, Team
from seabench.server.refusal import Refusal
from seabench.server.standings import final_entry_id
from seabench.server.teams import ensure_team


def check_may_upload(user: User, board: Board, *, now: bool = False) -> None:
    """Organisers add reference entries at any time and at no cost.

    An undecided quota passes, since `submit` waits for it, unless the place is needed `now`.
    """
    if user.is_staff:
        return
    phase, when = board.phase, board.challenge.format_time
    if not phase.started:
        raise Refusal(f"This phase opens on {when(phase.opens)}.", HTTPStatus.FORBIDDEN)
    if not phase.accepts_uploads:
        raise Refusal(f"This phase closed on {when(phase.closes)}.", HTTPStatus.FORBIDDEN)
    allowance = quota.quota_of(user, phase)
    if allowance.refusal and (now or not allowance.undecided):
        raise Refusal(allowance.refusal, HTTPStatus.TOO_MANY_REQUESTS)


def submit(user: User, board: Board, files: Mapping[str, File], **stated: Any) -> Entry:
    """Store `files` (`file`, and perhaps `code` and `report`) and queue the entry.

    If unchecked uploads hold the team's last places, this waits a while for their verdicts.
    Once it returns, the files and the row are both stored.
    """
    check_may_upload(user, board)
    team = ensure_team(user)
    stored = _store(files)
    deadline = time.monotonic() + quota.WAIT_SECONDS
    while True:
        try:
            entry = _admit(user, team, board, files=stored, **stated)
        except Refusal as refusal:
            full = refusal.status == HTTPStatus.TOO_MANY_REQUESTS
            if not (full and quota.await_verdicts(user, board.phase, deadline)):
                storage.discard(*(key for key, _ in stored.values()))
                check_may_upload(user, board)  # the reason may have changed during the wait
                raise
        else:
            queue.wake()
            return entry


@transaction.atomic
def _admit(user: User, team: Team, board: Board, **fields: Any) -> Entry:
    board.challenge.lock()
    check_may_upload(user, board, now=True)
    entry = Entry.objects.create(
        board=board,
        team=team,
        uploader=user,
        reference=user.is_staff,
        cost=Cost.NOTHING if user.is_staff else Cost.UPLOAD,
        contending=fields.get("published", False),
        **fields,
    )
    entry.payers.add(user.pk, *team.members.values_list("user", flat=True))
    return entry


def _store(files: Mapping[str, File]) -> dict[str, tuple[str, str]]:
    return {role: (storage.keep("uploads", f), _short_name(f.name)) for role, f in files.items()}


def _short_name(name: str) -> str:
    """Short enough for any file system, with the suffix that says how to read it."""
    path = PurePath(name)
    return path.stem.encode()[:150].decode(errors="ignore") + path.suffix[:16]


@transaction.atomic
def set_published(entry: Entry, published: bool) -> None:
    _refresh(entry)
    if published:
        _require_valid(entry)
    entry.published = published
    if not entry.board.phase.closed:
        entry.contending = published
        entry.final &= published
    entry.save(update_fields=["published", "contending", "final"])


@transaction.atomic
def pick_final(entry: Entry) -> None:
    """Make this the entry that the team is ranked on, and publish it."""
    _refresh(entry)
    phase = entry.board.phase
    if not phase.sealed:
        raise Refusal("This phase ranks each team's best published entry; there is no pick.")
    if phase.closed:
        raise Refusal("The deadline has passed, so the final entry can no longer change.")
    _require_valid(entry)
    Entry.objects.filter(board=entry.board, team=entry.team, final=True).update(final=False)
    entry.final = entry.published = entry.contending = True
    entry.save(update_fields=["published", "contending", "final"])


@transaction.atomic
def delete(entry: Entry) -> None:
    """Remove the files, scores and description. The row stays, to count against the quota."""
    _refresh(entry)
    phase = entry.board.phase
    if phase.sealed and phase.closed and entry.pk == final_entry_id(entry.board, entry.team):
        raise Refusal("This is your team's final entry. You can withdraw it, but not delete it.")
    storage.discard(*entry.stored_files)
    entry.scores.all().delete()
    for name in (
        *("method", "description", "hardware", "training_data", "pretraining_data"),
        *("message", "log", "claim"),
    ):
        setattr(entry, name, "")
    entry.status, entry.judged = Status.DELETED, timezone.now()
    entry.files, entry.warnings = {}, []
    entry.published = entry.contending = entry.final = False
    entry.save()


def attach(entry: Entry, files: Mapping[str, File]) -> None:
    """Add or replace the source code or the report, which organisers may ask for later."""
    stored = _store(files)
    with transaction.atomic():
        _refresh(entry)
        storage.discard(*(entry.files[role][0] for role in stored.keys() & entry.files))
        entry.files |= stored
        entry.save(update_fields=["files"])


def _refresh(entry: Entry) -> None:
    entry.board.challenge.lock()
    entry.refresh_from_db(from_queryset=Entry.objects.select_for_update())
    if entry.status == Status.DELETED:
        raise Refusal("This entry has been deleted.", HTTPStatus.NOT_FOUND)


def _require_valid(entry: Entry) -> None:
    if not entry.usable:
        raise Refusal(f"This entry {'is disqualified' if entry.disqualified else 'has no score'}.")
