"""The daily allowance of a team, across all the tasks of a challenge."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, time, timedelta

from django.contrib.auth.models import User
from django.db.models import Q
from django.utils import timezone

from seabench.server.models import Cost, Entry, Phase
from seabench.server.teams import team_of


@dataclass(frozen=True)
class Quota:
    """Attributes:
    pending: uploads that hold a place now, but give it back if they are rejected.
    """

    limit: int
    left: int
    pending: int
    failures_left: int
    resets: datetime
    resets_text: str

    @property
    def refusal(self) -> str | None:
        again = f"The count starts again on {self.resets_text}."
        if not self.left:
            waiting = f" {self.pending} still await a score, and a rejected one costs nothing."
            used = f"Your team has used its {self.limit} uploads for today."
            return f"{used}{waiting if self.pending else ''} {again}"
        if not self.failures_left:
            return (
                "Too many of your team's uploads were rejected today; try files with "
                f"`seabench check` first. {again}"
            )
        return None


def quota_of(user: User, phase: Phase) -> Quota:
    """Counts the team's uploads, and those of any team that a member was in at the time."""
    challenge = phase.challenge
    today = timezone.now().astimezone(challenge.zone).date()
    start, resets = (
        datetime.combine(day, time.min, challenge.zone) for day in (today, today + timedelta(1))
    )
    team = team_of(user)
    ours = Q(team=team) | Q(payers__member__team=team) if team else Q(payers=user)
    entries = Entry.objects.filter(ours, board__phase__challenge=challenge, created__gte=start)
    rows = list(entries.values_list("pk", "cost", "judged").distinct())
    spent = Counter(cost for _, cost, _ in rows)
    limit = challenge.uploads_per_day if phase.uploads_per_day is None else phase.uploads_per_day
    return Quota(
        limit=limit,
        left=max(limit - spent[Cost.UPLOAD], 0),
        pending=sum(cost == Cost.UPLOAD and judged is None for _, cost, judged in rows),
        failures_left=max(challenge.failures_per_day - spent[Cost.FAILURE], 0),
        resets=resets,
        resets_text=challenge.format_time(resets),
    )
