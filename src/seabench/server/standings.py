"""A leaderboard as data. Pages, plots, the API and exports all come from here.

Only the scores of one part are ever read, so what is withheld cannot show through any of them.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any, Literal

import msgspec
import numpy as np
from django.db.models import F
from msgspec.structs import replace

from seabench.metrics.records import Row
from seabench.scoring.compare import paired, rank, sort_key
from seabench.server.judging.disclosure import METRIC_DIGITS, rounded
from seabench.server.judging.verdict import PUBLIC, WHOLE
from seabench.server.models import PENDING, Board, Phase, Score, Team

_STATED = (
    *("method", "fps", "hardware", "training_data", "pretraining_data", "uses_metadata"),
    *("reference", "created"),
)
_SCORED = ("metrics", "interval", "unranked", "label_hash", "scorer")


class Line(msgspec.Struct, frozen=True):
    """One row of a leaderboard.

    Attributes:
        tied: whether a paired test fails to separate it from the leader; `None` if untested.
    """

    entry: int
    team: str
    method: str
    fps: float
    hardware: str
    training_data: str
    pretraining_data: str
    uses_metadata: bool
    reference: bool
    created: datetime
    late: bool
    metrics: Row | None = None
    interval: list[float] | None = None
    unranked: str = ""
    label_hash: str = ""
    scorer: str = ""
    place: int | None = None
    tied: bool | None = None

    @property
    def competes(self) -> bool:
        return not (self.reference or self.late or self.unranked)

    @property
    def note(self) -> str:
        if self.reference or self.late:
            return "reference" if self.reference else "late"
        return "not ranked" if self.unranked else ""


@dataclass(frozen=True)
class View:
    """Which scores a leaderboard shows, and which entries.

    Attributes:
        part: `None` while all scores are withheld.
        final: whether teams stand on their final entry rather than their best.
    """

    part: str | None
    final: bool
    min_fps: float | None = None
    metadata: Literal["yes", "no", ""] = ""

    @classmethod
    def of(cls, phase: Phase, preview: bool = False, **filters: Any) -> "View":
        """What anyone may see now; with `preview`, what they will see in the end."""
        ended = preview or phase.revealed
        parts = phase.parts(ended)
        return cls(parts[0] if parts else None, ended and phase.sealed, **filters)

    def admits(self, line: Line) -> bool:
        wanted = not self.metadata or line.uses_metadata == (self.metadata == "yes")
        return wanted and line.fps >= (self.min_fps or 0)


@dataclass(frozen=True)
class Standings:
    """Attributes:
    waiting: published entries that have no score just now.
    """

    board: Board
    view: View
    lines: Sequence[Line]
    waiting: int

    @property
    def columns(self) -> list[str]:
        return self.board.columns if self.view.part else []

    @property
    def leader(self) -> Line | None:
        return next((line for line in self.lines if line.place == 1), None)

    def ordered(self, by: str, reverse: bool = False) -> Sequence[Line]:
        """Best, fastest, newest or A first. Anything but a visible column leaves the order."""
        keys: dict[str, Callable[[Line], Any]] = {
            "team": lambda line: line.team.casefold(),
            "method": lambda line: line.method.casefold(),
            "fps": lambda line: -line.fps,
            "date": lambda line: -line.created.timestamp(),
        }
        task = self.board.task
        if by in self.columns:
            keys[by] = lambda line: sort_key(task, line.metrics or {}, [by])
        lines = sorted(self.lines, key=keys[by]) if by in keys else self.lines
        return lines[::-1] if reverse else lines

    def for_display(self, lines: Sequence[Line]) -> list[Line]:
        """These lines with rounded scores, each tested against the leader. One query."""
        leader = self.leader
        draws = {}
        if leader is not None:
            wanted = [leader.entry, *(line.entry for line in lines if line.interval)]
            scores = Score.objects.filter(entry__in=wanted, part=self.view.part)
            draws = {
                n: np.frombuffer(raw, "<f8") for n, raw in scores.values_list("entry", "draws")
            }

        def tied(line: Line) -> bool | None:
            if leader is None or line is leader or not {line.entry, leader.entry} <= draws.keys():
                return None
            test = paired(draws[line.entry], draws[leader.entry])
            return None if test is None else not test.separable

        return [
            replace(line, tied=tied(line), metrics=rounded(line.metrics, METRIC_DIGITS))
            if line.metrics
            else line
            for line in lines
        ]


def standings(board: Board, view: View) -> Standings:
    """Each team's best or final entry, its best late one, and every reference."""
    return _standings(board, board.revision, view)


@lru_cache(maxsize=16)
def _standings(board: Board, revision: str, view: View) -> Standings:
    lines, waiting = _published(board, revision, view.part, view.final)
    lines = [line for line in lines if view.admits(line)]
    if view.part is None:
        newest = _one_each(sorted(lines, key=lambda line: -line.entry))
        return Standings(board, view, sorted(newest, key=lambda n: n.team.casefold()), waiting)
    task = board.task
    lines.sort(key=lambda n: (bool(n.unranked), sort_key(task, n.metrics or {}, board.ranking)))
    lines = _one_each(lines)
    metrics = [line.metrics or {} for line in lines]
    places = rank(task, metrics, [line.competes for line in lines], board.ranking)
    ranked = [replace(lines[index], place=place) for index, place in places]
    return Standings(board, view, sorted(ranked, key=lambda line: bool(line.unranked)), waiting)


@lru_cache(maxsize=16)
def _published(
    board: Board, revision: str, part: str | None, final: bool
) -> tuple[list[Line], int]:
    entries = board.entries.filter(published=True, disqualified="")
    waiting = entries.filter(status__in=PENDING, scores=None).count()
    scored = {name: F(f"scores__{name}") for name in _SCORED if part}
    rows = entries.filter(scores__part=part or WHOLE).order_by("pk")
    lines = [
        Line(
            entry=row.pop("pk"),
            team=row.pop("team__name"),
            late=not row["reference"] and board.phase.is_late(row["created"]),
            **row,
        )
        for row in rows.values("pk", "team__name", *_STATED, **scored)
    ]
    if final:
        chosen = set(final_entries(board).values())
        lines = [line for line in lines if line.entry in chosen or line.reference or line.late]
    return lines, waiting


def _one_each(lines: Iterable[Line]) -> list[Line]:
    first: dict[object, Line] = {}
    for line in lines:
        first.setdefault(line.entry if line.reference else (line.team, line.late), line)
    return list(first.values())


def final_entries(board: Board, team: Team | None = None) -> dict[int, int]:
    """The entry that each team is ranked on in a phase that withholds scores.

    It is the team's pick; failing that, of the entries published at the deadline (or else of all),
    the best on the public part, or the newest if there is none. Nothing that a team does once the
    scores are out can change it.
    """
    split = board.phase.scores == Phase.SPLIT
    scores = Score.objects.filter(
        entry__board=board,
        entry__reference=False,
        entry__disqualified="",
        entry__created__lte=board.phase.closes,
        part=PUBLIC if split else WHOLE,
        **({"entry__team": team} if team else {}),
    )
    task = board.task

    def preference(row: dict[str, Any]) -> tuple[Any, ...]:
        merit = (bool(row["unranked"]), sort_key(task, row["metrics"], board.ranking))
        chosen = (not row["entry__final"], not row["entry__contending"])
        return chosen, merit if split else (), -row["entry"]

    rows = scores.values(
        "entry", "entry__team", "entry__final", "entry__contending", "metrics", "unranked"
    )
    return {row["entry__team"]: row["entry"] for row in sorted(rows, key=preference, reverse=True)}


def final_entry_id(board: Board, team: Team) -> int | None:
    return final_entries(board, team).get(team.pk)
