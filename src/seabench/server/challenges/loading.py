"""Putting a challenge file into the database, the first time or again."""

import hashlib
import io
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from seabench.core.errors import InputError, examples
from seabench.server import storage
from seabench.server.challenges.file import read_challenge
from seabench.server.challenges.validation import CheckedBoard, check_boards
from seabench.server.judging.jobs import rescore
from seabench.server.models import Board, Challenge, Phase, new_secret

_CHALLENGE_KEYS = (
    *("title", "summary", "rules", "time_zone", "draft", "simulated"),
    *("uploads_per_day", "failures_per_day"),
)
_PHASE_KEYS = (
    *("title", "opens", "closes", "reveals", "stays_open"),
    *("scores", "public_share", "uploads_per_day"),
)
_BOARD_KEYS = ("options", "by", "upload_megabytes", "seconds", "memory_megabytes")


@dataclass(frozen=True)
class Loaded:
    challenge: Challenge
    boards: list[CheckedBoard]
    warnings: list[str]
    rescored: int


def load_challenge(path: Path) -> Loaded:
    """All or nothing. Entries whose scores the changes void are queued again."""
    spec = read_challenge(path)
    known = Challenge.objects.filter(slug=spec.name).first()
    split_key = known.split_key if known else new_secret()
    with tempfile.TemporaryDirectory(dir=settings.SEABENCH_DATA / "tmp") as scratch:
        checked, warnings = check_boards(spec, path, Path(scratch), split_key)
        stored = {board.labels: "" for board in checked}
        for labels in stored:
            same = Board.objects.filter(label_hash=labels.digest, labels_name=labels.path.name)
            with labels.path.open("rb") as stream:
                key = same.values_list("labels", flat=True).first()
                stored[labels] = key or storage.keep("labels", stream)
    lists = [storage.keep("lists", io.BytesIO(board.image_list)) for board in checked]
    with transaction.atomic():
        challenge, _ = Challenge.objects.update_or_create(
            slug=spec.name,
            defaults=_pick(spec, _CHALLENGE_KEYS)
            | {"split_key": split_key, "links": list(spec.links.items())},
        )
        phases = {
            phase.name: Phase.objects.update_or_create(
                challenge=challenge,
                slug=phase.name,
                defaults=_pick(phase, _PHASE_KEYS) | {"position": position},
            )[0]
            for position, phase in enumerate(spec.phases)
        }
        kept, rescored = [], 0
        for position, (one, image_list) in enumerate(zip(checked, lists, strict=True)):
            place = {"phase": phases[one.phase.name], "slug": one.spec.name}
            before = Board.objects.filter(**place).first()
            fields = _board_fields(one) | {"labels": stored[one.labels], "image_list": image_list}
            signature = fields["signature"]
            if before:
                storage.discard(before.image_list)
                if before.signature != signature:
                    rescored += rescore(before.entries.all(), void=True)
            defaults = fields | {"position": position}
            kept.append(Board.objects.update_or_create(**place, defaults=defaults)[0].pk)
        _remove(Board.objects.filter(phase__challenge=challenge).exclude(pk__in=kept), path)
        challenge.phases.exclude(slug__in=phases).delete()
    return Loaded(challenge, checked, warnings, rescored)


def _pick(spec: object, keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: getattr(spec, key) for key in keys}


def _board_fields(board: CheckedBoard) -> dict[str, Any]:
    spec = board.spec
    scoring = [spec.task, spec.options, spec.by, board.ranking[0], board.phase.public_share]
    signature = msgspec.json.encode([board.labels.digest, *scoring], order="sorted")
    return _pick(spec, _BOARD_KEYS) | {
        "title": spec.title or board.task.title,
        "task_name": spec.task,
        "ranking": board.ranking,
        "requires_code": "code" in spec.requires,
        "requires_report": "report" in spec.requires,
        "labels_name": board.labels.path.name,
        "label_hash": board.labels.digest,
        "signature": hashlib.sha256(signature).hexdigest(),
    }


def _remove(boards: QuerySet, path: Path) -> None:
    if used := list(boards.filter(entries__isnull=False).distinct()):
        raise InputError(
            f"{path}: leaves out {examples(used)}, which teams have entered; put it back, "
            "or delete it in the admin site first"
        )
    boards.delete()
