"""Camera motion from the detections themselves: the move that puts most tracks on a detection.

Evidence is counted in nats, as the log odds of "this detection is that track" against "this track
was missed and that detection is something new".
"""

from dataclasses import dataclass

import numpy as np

from seabench.core.arrays import Floats, Ints
from seabench.trackers.association import surprises
from seabench.trackers.motion import Motion
from seabench.trackers.state import Seen, Tracks
from seabench.trackers.warp import carry, similarity

MATCH = 12.0  # the evidence of a sure track lying exactly on a sure detection
DOUBT = 6.0  # what a score of 0, on either side, takes from that
WEAKEST = 0.3
_MOST_ANCHORS = 24
_MOST_DETECTIONS = 200
_SEEDS = 6  # tracks whose pairings are tried as shifts
_MOST_SHIFTS = 48
_MOST_TURNS = 200
BEND = 0.12  # how far perspective makes a swing stray from a plain shift, as a share of it
REST = 0.03  # and how far from the affine fit
STRETCH_RATE = 0.1  # the usual zoom and turn in a second
STRETCH_PIXELS = 2000.0  # a swing of this many pixels stretches the picture by its own size
EXPLAINED = 0.75
SHRINK = 1.0


@dataclass(slots=True)
class Fit:
    """A candidate motion, set against the detections.

    Attributes:
        places: where it puts the anchors.
        evidence, partner: for each anchor, the best that any detection offers, and which one.
        support: the evidence in all.
    """

    matrix: Floats
    places: Floats
    evidence: Floats
    partner: Ints
    support: float


class Consensus:
    """One frame's best-known tracks, the anchors, set against its detections."""

    def __init__(self, tracks: Tracks, seen: Seen, motion: Motion, seconds: float) -> None:
        rows = ((tracks.missed <= 1) & (tracks.score >= WEAKEST) & (tracks.id > 0)).nonzero()[0]
        self._few = len(rows) < 4
        if self._few:
            rows = np.argsort(tracks.missed - tracks.score, kind="stable")[:_MOST_ANCHORS]
        elif len(rows) > _MOST_ANCHORS:
            rows = rows[np.argsort(-tracks.score[rows], kind="stable")[:_MOST_ANCHORS]]
        state = tracks.filter.take(rows, axis=1)
        box, score = state[:4], tracks.score[rows]
        exact = motion.jitter(box, 1.0)
        spread = state[8:12] + exact
        sure = MATCH - 2 * DOUBT + DOUBT * score
        if self._few:
            vague = spread / exact
            sure -= 0.5 * np.log(vague[0] * vague[1] / 4) + np.log(tracks.missed[rows])
            sure -= 2.0 * (tracks.id[rows] == 0)
        spread += spread
        misfit = surprises(box, spread, seen.box)
        # What each pairing would be worth if the two were in the same place.
        self._worth = sure[:, None] + DOUBT * seen.score - misfit[2] - misfit[3]
        if seen.classes:
            self._worth -= 2.0 * (tracks.label[rows, None] != seen.label)
        self._unmoved = misfit[0] + misfit[1]
        self._spread, self._found, self._scores = spread[:2], seen.box[:2], seen.score
        self._seconds = seconds
        self.places = box[:2]

    @property
    def noise(self) -> float:
        """The usual error of an anchor's place, in pixels."""
        return float(np.sqrt(np.sort(self._spread, axis=None)[len(self.places[0]) // 2] / 2))

    def still(self, identity: Floats) -> Fit:
        return self._fit(identity, self.places, self._worth - self._unmoved)

    def test(self, matrix: Floats, slack: float | None = None) -> Fit:
        """Weigh one motion, whose error is `slack` of the distance that it moves each anchor."""
        places = carry(matrix, self.places)
        moved = places - self.places
        extra = (moved * moved).sum(axis=0) * (2 * (REST if slack is None else slack) ** 2)
        return self._fit(matrix, places, self._evidence(places, extra))

    def _evidence(self, places: Floats, extra: Floats, columns: Ints | None = None) -> Floats:
        """Evidence for every pairing, with anchors at `places`: (2, anchors), or a stack."""
        found, worth = self._found, self._worth
        if columns is not None:
            found, worth = found[:, columns], worth[:, columns]
        spread = self._spread + extra[..., None, :]
        misfit = found[:, None] - places[..., None]
        misfit *= misfit
        misfit /= spread[..., None]
        spread /= self._spread
        vague = 0.5 * np.log(spread[..., 0, :] * spread[..., 1, :])
        return worth - vague[..., None] - misfit[..., 0, :, :] - misfit[..., 1, :, :]

    def _fit(self, matrix: Floats, places: Floats, evidence: Floats) -> Fit:
        np.maximum(evidence, 0.0, out=evidence)
        best = evidence.max(axis=1)
        support = float(best.sum())
        if self._few:  # lost tracks crowd together, and a detection vouches for only one
            support = min(support, float(evidence.max(axis=0).sum()))
        return Fit(matrix, places, best, evidence.argmax(axis=1), support)

    def settled(self, fit: Fit) -> bool:
        """Whether no other motion could explain much more."""
        possible = np.maximum(self._worth, 0.0)
        most = float(possible.max(axis=1).sum())
        if fit.support >= EXPLAINED * most:
            return True
        return fit.support >= min(EXPLAINED * (most := float(possible.max(axis=0).sum())), most - 3)

    def search(self) -> list[Fit]:
        """The best few of the motions that pairing one anchor, or two, with detections implies."""
        columns = np.argsort(-self._scores, kind="stable")[:_MOST_DETECTIONS]
        worth = self._worth[:, columns]
        seeds = np.argsort(-worth.max(axis=1), kind="stable")[:_SEEDS]
        pairs = np.argsort(-worth[seeds], axis=None, kind="stable")[
            : max(_MOST_SHIFTS, len(columns))
        ]
        pairs = pairs[worth[seeds].ravel()[pairs] > 0]
        if not len(pairs):
            return []
        anchors = self.places[0] + 1j * self.places[1]
        start = anchors[seeds[pairs // len(columns)]]
        end = (self._found[0] + 1j * self._found[1])[columns[pairs % len(columns)]]
        fits = self._best(anchors, start, end, np.ones(len(start), dtype=complex), columns)
        if len(anchors) > 1 and not any(map(self.settled, fits)):
            with np.errstate(divide="ignore", invalid="ignore"):
                turn = (end[:, None] - end) / (start[:, None] - start)
            change = np.abs(turn - 1)
            most = 0.1 + 8 * STRETCH_RATE * min(self._seconds, 0.6)
            first, second = (
                i[:_MOST_TURNS] for i in np.triu((change < most) & (change > 0.02)).nonzero()
            )
            if len(first):
                fits += self._best(anchors, start[first], end[first], turn[first, second], columns)
        return fits

    def _best(self, anchors, start, end, turn, columns: Ints) -> list[Fit]:
        arms = anchors - start[:, None]
        moved = end[:, None] + turn[:, None] * arms
        shift = np.abs(end - start)[:, None]
        stretch = STRETCH_RATE * self._seconds + shift / STRETCH_PIXELS
        extra = (
            2
            * np.minimum(
                np.abs(arms) * stretch, BEND * shift + np.abs(arms) * STRETCH_RATE * self._seconds
            )
            ** 2
        )
        places = np.stack([moved.real, moved.imag], axis=1)
        evidence = np.maximum(self._evidence(places, extra, columns), 0.0)
        best = evidence.max(axis=2)
        support = best.sum(axis=1)
        if self._few:
            support = np.minimum(support, evidence.max(axis=1).sum(axis=1))
        merit = support - np.log1p((shift[:, 0] / self.noise) ** 2)
        fits = []
        for _ in range(3):
            pick = int(merit.argmax())
            if merit[pick] == -np.inf or (fits and support[pick] < 0.7 * fits[0].support):
                break
            matrix = similarity(turn[pick], end[pick] - turn[pick] * start[pick])
            partner = columns[evidence[pick].argmax(axis=1)]
            rough = Fit(matrix, places[pick], best[pick], partner, float(support[pick]))
            fits.append(self.test(self.refine(rough)))
            merit[np.abs(moved - moved[pick]).max(axis=1) < 4 * self.noise] = -np.inf
        return fits

    def refine(self, fit: Fit, shift: float = 0.0) -> Floats:
        """The motion, corrected by the affine map that best lays its anchors on their partners."""
        weight = fit.evidence / (self._spread[0] + self._spread[1])
        total = float(weight.sum())
        if not total:
            return fit.matrix
        miss = self._found.take(fit.partner, axis=1) - fit.places
        x, y = (miss @ weight / total).tolist()
        total *= 4 / MATCH  # now the inverse variance of that mean
        # A shift that is small beside its own error is mostly the objects' doing.
        square = x * x + y * y
        kept = square / (square + SHRINK / total)
        correction = np.array([[1.0, 0.0, x * kept], [0.0, 1.0, y * kept], [0.0, 0.0, 1.0]])
        middle = fit.places @ weight * (4 / MATCH / total)
        if fit.places is not self.places:
            square = max(square, float(((fit.places - self.places) ** 2).sum(axis=0).mean()))
        stiffness = MATCH / 4 / ((STRETCH_RATE * self._seconds) ** 2 + square / STRETCH_PIXELS**2)
        arms = fit.places - middle[:, None]
        weighted = arms * weight
        (a, b), (_, d) = (weighted @ arms.T).tolist()
        a, d = a + stiffness, d + stiffness
        linear = miss @ weighted.T @ (np.array([[d, -b], [-b, a]]) / (a * d - b * b))
        correction[:2, :2] += linear
        correction[:2, 2] -= linear @ middle
        return correction @ fit.matrix

    def distance(self, fit: Fit, other: Floats) -> float:
        """Pixels between where a fit puts the anchors and other places for them, on average."""
        apart = fit.places - other
        return float(np.sqrt((apart * apart).sum() / apart.shape[1]))
