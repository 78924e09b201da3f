"""Association: costs between tracks and detections, and the stages that match by them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from seabench.core.arrays import Bools, Floats, Ints
from seabench.core.assignment import assign
from seabench.core.boxes import iou
from seabench.trackers.motion import Motion
from seabench.trackers.state import Seen, Tracks, cornered

Cost: TypeAlias = Callable[[Tracks, Seen, Motion], Floats]
"""A matrix with a row for each track and a column for each detection; lower is likelier."""

_CHI_SQUARE_95 = 9.4877  # four degrees of freedom


@dataclass(frozen=True)
class Stage:
    """One round of matching among what earlier stages left.

    Attributes:
        limit: the highest cost of a match.
        tracks: `recent` ones were matched in the last frame or are not yet confirmed.
        scores: takes detections from the first score up to, but without, the second.
        cascade: serve tracks in order of how lately they were seen.
    """

    cost: Cost
    limit: float
    tracks: Literal["all", "confirmed", "recent"] = "all"
    scores: tuple[float, float] | None = None
    cascade: bool = False


def associate(
    stages: Sequence[Stage], tracks: Tracks, seen: Seen, motion: Motion
) -> tuple[Ints, Ints, Bools]:
    """The matched tracks, their detections, and which detections are left."""
    waiting, free = np.ones(len(tracks), dtype=bool), np.ones(len(seen), dtype=bool)
    rows = columns = np.empty(0, dtype=np.int64)
    for stage in stages:
        if len(rows) == min(len(tracks), len(seen)):
            break
        takers, offered = waiting, free
        if stage.scores is not None:
            offered = free & (seen.score >= stage.scores[0]) & (seen.score < stage.scores[1])
            if not np.count_nonzero(offered):
                continue
        if stage.tracks == "confirmed":
            takers = waiting & (tracks.id > 0)
        elif stage.tracks == "recent":
            takers = waiting & ((tracks.missed <= 1) | (tracks.id == 0))
        if not np.count_nonzero(takers):
            continue
        cost = stage.cost(tracks, seen, motion)
        if len(rows) or takers is not waiting or offered is not free:
            cost = np.where(takers[:, None] & offered, cost, np.inf)
        if stage.cascade:
            new_rows, new_columns = _cascade(cost, stage.limit, tracks.missed)
        else:
            new_rows, new_columns = assign(cost, stage.limit)
        waiting[new_rows] = free[new_columns] = False
        rows, columns = np.concatenate([rows, new_rows]), np.concatenate([columns, new_columns])
    return rows, columns, free


def _cascade(cost: Floats, limit: float, missed: Floats) -> tuple[Ints, Ints]:
    partner = np.full(len(cost), -1)
    for age in np.unique(missed[(cost <= limit).any(axis=1)]):
        level = np.flatnonzero(missed == age)
        rows, columns = assign(cost[level], limit)
        partner[level[rows]] = columns
        cost[:, columns] = np.inf
    matched = np.flatnonzero(partner >= 0)
    return matched, partner[matched]


def overlaps(first: Floats, second: Floats) -> Floats:
    """IoU of every pair of centre boxes."""
    return iou(cornered(first)[:, None], cornered(second)[None])


def overlap_cost(tracks: Tracks, seen: Seen, motion: Motion) -> Floats:
    """1 - IoU with the predicted box."""
    return 1 - overlaps(tracks.box, seen.box)


def last_overlap_cost(tracks: Tracks, seen: Seen, motion: Motion) -> Floats:
    """1 - IoU with the detection last matched, for objects that stopped while hidden."""
    return 1 - overlaps(tracks.last, seen.box)


def distance_cost(tracks: Tracks, seen: Seen, motion: Motion) -> Floats:
    """Pixels between the centres."""
    return np.hypot(*(seen.box[:2, None] - tracks.box[:2, :, None]))


@dataclass(frozen=True)
class DirectionCost:
    """OC-SORT's cost: 1 - IoU, less a reward for lying where the track was heading."""

    weight: float = 0.2
    least_overlap: float = 0.3

    def __call__(self, tracks: Tracks, seen: Seen, motion: Motion) -> Floats:
        overlap = overlaps(tracks.box, seen.box)
        step = seen.box[:2, None] - (tracks.last[:2] - 2 * tracks.direction)[..., None]
        lengths = np.hypot(*step) * np.hypot(*tracks.direction)[:, None]
        cosine = (step * tracks.direction[..., None]).sum(axis=0) / (lengths + 1e-9)
        reward = self.weight * np.arcsin(cosine.clip(-1, 1)) / np.pi * seen.score
        return np.where(overlap >= self.least_overlap, 1 - overlap - reward, np.inf)


@dataclass(frozen=True)
class AppearanceCost:
    """DeepSORT's cost, from 0 to 1: cosine distance, among the pairs that the motion allows.

    Without an embedder it is the motion alone: the Mahalanobis distance, or with `by_overlap`
    1 - IoU. `furthest` is the cosine distance beyond which two boxes are different objects.
    """

    furthest: float = 0.2
    motion_share: float = 0.0
    by_overlap: bool = False

    def __call__(self, tracks: Tracks, seen: Seen, motion: Motion) -> Floats:
        if self.by_overlap:
            moved = overlap_cost(tracks, seen, motion) / 0.9
        else:
            spread = tracks.variance + motion.jitter(tracks.box, 0.0)
            moved = surprises(tracks.box, spread, seen.box).sum(axis=0) / _CHI_SQUARE_95
        if seen.look is None or not len(tracks.look):
            return moved
        looks = (1 - tracks.look.T @ seen.look) / self.furthest
        return np.where(moved <= 1, looks + self.motion_share * (moved - looks), np.inf)


def surprises(box: Floats, spread: Floats, found: Floats) -> Floats:
    """Squared differences over their variances, of shape (numbers, tracks, detections)."""
    difference = found[:, None] - box[:, :, None]
    difference *= difference
    difference /= spread[:, :, None]
    return difference


@dataclass(frozen=True)
class LikelihoodCost:
    """How unlikely a detection is under a track's prediction, in nats. It needs no overlap.

    The errors follow Student's t with `freedom` degrees, since detectors' boxes have heavy tails.
    A track pays for being vague, so one that was just seen is served before one long lost.
    """

    freedom: float = 6.0
    weak: float = 3.0
    score_change: float = 3.0
    other_class: float = 1.5
    unconfirmed: float = 1.5
    lost: float = 1.0
    vague: float = 0.5
    unlike: float = 10.0

    def __call__(self, tracks: Tracks, seen: Seen, motion: Motion) -> Floats:
        exact = motion.jitter(tracks.box, 1.0)
        spread = tracks.variance + exact
        cost = surprises(tracks.box, spread * self.freedom, seen.box).sum(axis=0)
        np.log1p(cost, out=cost)
        cost *= (self.freedom + 4) / 2
        spread /= exact
        own = self.vague * np.log(spread[0] * spread[1])
        own += self.unconfirmed * (tracks.id == 0) + self.lost * np.log(tracks.missed)
        cost += own[:, None]
        cost += self.weak * (1 - seen.score)
        cost += self.score_change * np.abs(tracks.score[:, None] - seen.score)
        if seen.classes:
            cost += self.other_class * (tracks.label[:, None] != seen.label)
        if seen.look is not None and len(tracks.look):
            cost += self.unlike * (0.85 - tracks.look.T @ seen.look)
        return cost


def leap_cost(tracks: Tracks, seen: Seen, motion: Motion) -> Floats:
    """Distance in box sides between boxes of one size: for a young track on a fast object."""
    sides = np.sqrt(tracks.box[2] * tracks.box[3])[:, None]
    unlike = np.abs(np.log(seen.box[2:, None] / tracks.box[2:, :, None])).max(axis=0)
    cost = distance_cost(tracks, seen, motion) / np.minimum(sides + 5, 40)
    return np.where((unlike < 0.4) & (tracks.hits[:, None] <= 2), cost, np.inf)
