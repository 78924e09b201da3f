"""When tracks are born, reported and given up."""

import math
from dataclasses import dataclass

import numpy as np

from seabench.core.arrays import Bools, Ints
from seabench.trackers.state import Seen

# Take a centre box to (right, bottom, -left, -top), so that one minimum intersects two boxes.
_EDGES = np.array([[1, 0, 0.5, 0], [0, 1, 0, 0.5], [-1, 0, 0.5, 0], [0, -1, 0, 0.5]])


#: A loss of at most this many frames is a blink.
BLINK = 3
_FEW_BLINKS = 0.15  # of all losses; YOLOX on MOT17 has about twice this
_MOST_ABSENCE = 8.0  # so that an object which returns just where it should is still known


def absence(losses: int, blinks: int) -> float:
    """Nats against a lost track's return, where scores are all equal and so tell nothing.

    Many tracks that a detector loses are back at once, and then this is 0. If hardly any are, as
    with labels for detections, an object that is not reported is not there.
    """
    share = (blinks + 1.5) / (losses + 3)  # starts at a half, and takes eight losses to tell
    return min(max(14 * math.log(_FEW_BLINKS / share), 0.0), _MOST_ABSENCE)


@dataclass(frozen=True)
class Life:
    """A track gathers evidence with each match, and gets its id once that reaches `confirm`.

    Attributes:
        birth: the lowest score that starts a track.
        sure: if set, a match counts from nothing at `birth` to 1 at this score; else always 1.
        apart: a detection below `sure` starts no track if more than this share of it lies in a
            better one.
        faint: a track is kept, but not reported, while its mean score is below this.
        patience: seconds that a confirmed track outlives its last match.
        trial: the same for an unconfirmed one. Any track may be matched in the very next frame.
        streak: a track that was missed is not reported until it has gathered `confirm` again.
    """

    birth: float = 0.5
    confirm: float = 3.0
    sure: float | None = None
    apart: float = 1.0
    faint: float = 0.0
    patience: float = 1.0
    trial: float = 0.0
    streak: bool = False

    def evidence(self, score: float) -> float:
        if self.sure is None:
            return 1.0
        return (max(score - self.birth, 0.0) / (self.sure - self.birth)) ** 2

    def newcomers(self, seen: Seen, free: Bools) -> Ints:
        """The unmatched detections that start tracks."""
        columns = (free & (seen.score >= self.birth)).nonzero()[0]
        if self.apart >= 1 or not len(columns):
            return columns
        edges, score = _EDGES.dot(seen.box), seen.score[columns]
        inner = np.minimum(edges.take(columns, axis=1)[..., None], edges[:, None])
        shared = np.maximum(inner[0] + inner[2], 0.0) * (inner[1] + inner[3])
        shared *= seen.score > score[:, None]
        clear = shared.max(axis=1) <= (seen.box[2] * seen.box[3])[columns] * self.apart
        return columns[clear | (score >= (self.sure or math.inf))]
