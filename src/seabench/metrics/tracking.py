"""HOTA, CLEAR and identity counts of one clip, equal to TrackEval's.

All three work on one sparse list of overlapping box pairs, with every frame handled at once.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from seabench.core.arrays import Array, Bools, Ints, run_starts, stable_order
from seabench.core.assignment import assign, augment, heaviest_matching
from seabench.core.boxes import Boxes
from seabench.metrics.matching import Pairs, overlaps

#: HOTA's IoU thresholds.
ALPHAS = np.arange(0.05, 0.99, 0.05)
MATCH_IOU = 0.5
_SLACK = float(np.finfo(np.float64).eps)
#: With this many links among this few identities, as random ids give, a dense matrix is quicker.
_MANY_LINKS, _DENSE_SIDE = 30_000, 6_000


@dataclass(frozen=True)
class ClipMatch:
    """One clip matched.

    Attributes:
        truth, entry: the boxes that were scored.
        matches: CLEAR's pairs.
        switches: a row of frame, truth id, old id and new id for each identity switch.
        sums: what adds up over clips; HOTA's have one value for each of `ALPHAS`.
    """

    truth: Boxes
    entry: Boxes
    matches: Pairs
    switches: Ints
    sums: dict[str, Array | float]


def match_clip(truth: Boxes, entry: Boxes, scored: Bools, distractor: Bools) -> ClipMatch:
    """Match a clip's predictions with its labels. Both must be sorted by frame.

    Only `scored` truth counts, and predictions that match a `distractor` are dropped.
    """
    pairs = _overlaps(truth, entry)
    if not scored.all():
        close = pairs[pairs.iou >= MATCH_IOU - _SLACK]
        paired = close[heaviest_matching(close.truth, close.predicted, close.iou)]
        kept = np.ones(len(entry), dtype=bool)
        kept[paired.predicted[distractor[paired.truth]]] = False
        left = pairs[scored[pairs.truth] & kept[pairs.predicted]]
        pairs = Pairs(kept.cumsum()[left.predicted] - 1, scored.cumsum()[left.truth] - 1, left.iou)
        truth, entry = truth[scored], entry[kept]
    links = _Links.between(truth, entry, pairs)
    matches, switches, clear = _clear(truth, entry, pairs, links)
    sums = {
        "truth": len(truth),
        "predicted": len(entry),
        "id_tp": _identity(pairs, links),
        **clear,
        **_hota(pairs, links),
    }
    return ClipMatch(truth, entry, matches, switches, sums)


def _frames(boxes: Boxes) -> Ints:
    return boxes.frame[run_starts(boxes.frame)]


def _overlaps(truth: Boxes, entry: Boxes) -> Pairs:
    frames = np.union1d(_frames(truth), _frames(entry))

    def prepared(boxes: Boxes) -> Boxes:
        # Sizes taken from the corners round as TrackEval's do, so thresholds cut at the same pairs.
        xywh = boxes.xywh.copy()
        for size in (2, 3):
            xywh[:, size] = (xywh[:, size - 2] + xywh[:, size]) - xywh[:, size - 2]
        counts = np.diff(np.searchsorted(boxes.frame, frames), append=len(boxes))
        return replace(boxes, xywh=xywh, frame=np.repeat(np.arange(len(frames)), counts))

    return overlaps(prepared(entry), prepared(truth))


def _renumber(values: Ints) -> tuple[Ints, Ints]:
    """The distinct values, and each value's place among them."""
    low = values.min(initial=0)
    if values.max(initial=0) - low > 8 * len(values):
        return np.unique(values, return_inverse=True)
    present = np.bincount(values - low) > 0
    return np.flatnonzero(present) + low, (present.cumsum() - 1)[values - low]


@dataclass(frozen=True, slots=True)
class _Links:
    """The pairs of a truth identity and a predicted identity that ever overlap.

    Attributes:
        of_overlap: each overlap's link.
        truth, entry: each link's identities, numbered from 0.
        length: the boxes of each link's two identities together.
        identity: of each truth box.
    """

    of_overlap: Ints
    truth: Ints
    entry: Ints
    length: Ints
    identity: Ints

    @classmethod
    def between(cls, truth: Boxes, entry: Boxes, pairs: Pairs) -> "_Links":
        ours, theirs = _renumber(truth.track)[1], _renumber(entry.track)[1]
        count = theirs.max(initial=0) + 1
        keys, link = _renumber(ours[pairs.truth] * count + theirs[pairs.predicted])
        left, right = np.divmod(keys, count)
        return cls(link, left, right, np.bincount(ours)[left] + np.bincount(theirs)[right], ours)

    def __len__(self) -> int:
        return len(self.truth)


def _hota(pairs: Pairs, links: _Links) -> dict[str, Array]:
    truth, entry, iou, link = pairs.truth, pairs.predicted, pairs.iou, links.of_overlap
    rivalry = np.bincount(entry, iou)[entry] + np.bincount(truth, iou)[truth] - iou
    together = np.bincount(link, np.where(rivalry > _SLACK, iou / rivalry, 0.0), len(links))
    alignment = together / (links.length - together)
    matched = np.flatnonzero(heaviest_matching(truth, entry, alignment[link] * iou))
    used, link = _renumber(link[matched])
    passed = np.searchsorted(ALPHAS - _SLACK, iou[matched], side="right")
    levels = len(ALPHAS) + 1

    def at_least(tally: Array) -> Array:
        return tally[..., :0:-1].cumsum(axis=-1)[..., ::-1]

    hits = at_least(
        np.bincount(link * levels + passed, None, len(used) * levels).reshape(-1, levels)
    )
    return {
        "hota_tp": hits.sum(axis=0),
        "hota_association": (hits * hits / (links.length[used, None] - hits)).sum(axis=0),
        "hota_iou": at_least(np.bincount(passed, iou[matched], levels)),
    }


def _identity(pairs: Pairs, links: _Links) -> int:
    shared = np.bincount(links.of_overlap[pairs.iou >= MATCH_IOU], minlength=len(links))
    some = np.flatnonzero(shared)
    truth, entry, frames = links.truth[some], links.entry[some], shared[some].astype(np.float64)
    if len(some) > _MANY_LINKS and (side := max(truth.max(), entry.max()) + 1) <= _DENSE_SIDE:
        cost = np.zeros((side, side))
        cost[truth, entry] = -frames
        return int(-cost[assign(cost)].sum())
    return int(frames[heaviest_matching(truth, entry, frames)].sum())


def _clear(
    truth: Boxes, entry: Boxes, pairs: Pairs, links: _Links
) -> tuple[Pairs, Ints, dict[str, int | float]]:
    rows = np.flatnonzero(pairs.iou >= MATCH_IOU - _SLACK)
    close = pairs[rows]
    # CLEAR's clock stands still in frames where either side has no box.
    ticks = np.intersect1d(_frames(truth), _frames(entry), assume_unique=True)
    tick = np.searchsorted(ticks, truth.frame[close.truth])
    chosen = np.flatnonzero(_keep_or_rematch(close, links.of_overlap[rows], tick))
    matches = close[chosen]

    order = stable_order(links.identity[matches.truth])
    identity, tick = links.identity[matches.truth[order]], tick[chosen[order]]
    followed_by = entry.track[matches.predicted[order]]
    same = np.diff(identity) == 0
    before = np.flatnonzero(same & (np.diff(followed_by) != 0))
    at = matches.truth[order[before + 1]]
    switches = np.column_stack(
        [truth.frame[at], truth.track[at], followed_by[before], followed_by[before + 1]]
    )
    life = np.bincount(links.identity)
    tracked = np.bincount(identity, minlength=len(life)) / life
    sums = {
        "tp": len(chosen),
        "iou": float(matches.iou.sum()),
        "mt": int((tracked > 0.8).sum()),
        "ml": int((tracked < 0.2).sum()),
        "id_switches": len(switches),
        "frag": int((same & (np.diff(tick) > 1)).sum()),
    }
    return matches, switches[np.argsort(at)], sums


def _keep_or_rematch(close: Pairs, link: Ints, tick: Ints) -> Bools:
    """CLEAR's rule: a match lasts while it is close enough, and the other boxes pair up by IoU.

    Only pairs that compete for a box depend on the past, so only those are walked in order.
    """
    chosen = (
        np.bincount(close.truth)[close.truth] + np.bincount(close.predicted)[close.predicted] == 2
    )
    contested = np.flatnonzero(~chosen)
    order = stable_order(link)
    follows = (np.diff(link[order]) == 0) & (np.diff(tick[order]) == 1)
    earlier = np.full(len(link), -1)
    earlier[order[1:][follows]] = order[:-1][follows]

    # `held` has a flag for each contested pair, then one that is always set and one that never is.
    slot = np.full(len(link) + 1, len(contested))
    slot[contested], slot[-1] = np.arange(len(contested)), len(contested) + 1
    held = [False] * len(contested) + [True, False]
    past = slot[earlier[contested]].tolist()
    row, column, iou = (v[contested].tolist() for v in (close.truth, close.predicted, close.iou))
    row_taken, column_taken = set(), set()
    for start, stop in pairwise([*run_starts(tick[contested]).tolist(), len(contested)]):
        for pair in range(start, stop):
            if held[past[pair]]:
                held[pair] = True
                row_taken.add(row[pair])
                column_taken.add(column[pair])
        free = [
            pair
            for pair in range(start, stop)
            if row[pair] not in row_taken and column[pair] not in column_taken
        ]
        for pair in augment(free, row, column, iou) if len(free) > 1 else free:
            held[pair] = True
    chosen[contested] = held[:-2]
    return chosen
