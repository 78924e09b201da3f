"""When tracks are born, reported and given up."""

from dataclasses import dataclass

import numpy as np

from seabench.core.arrays import Bools, Floats, Ints
from seabench.trackers.state import Seen, Tracks


@dataclass(frozen=True)
class Life:
    """A track gathers evidence with each match, and gets its id once that reaches `confirm`.

    Attributes:
        birth: the lowest score that starts a track.
        sure: if set, a match counts 1 from this score up and nothing at `birth`; else always 1.
        apart: a detection starts no track if more than this share of it lies in a tracked or
            better one, unless its score is `sure`.
        patience: seconds that a confirmed track outlives its last match.
        trial: the same for an unconfirmed one.
        streak: a track that was missed is not reported until it has gathered `confirm` again.
    """

    birth: float = 0.5
    confirm: float = 3.0
    sure: float | None = None
    apart: float = 1.0
    patience: float = 1.0
    trial: float = 0.0
    streak: bool = False
    power: float = 2.0

    def evidence(self, score: Floats) -> Floats | float:
        if self.sure is None:
            return 1.0
        return (np.maximum(score - self.birth, 0.0) / (self.sure - self.birth)) ** self.power

    def newcomers(self, seen: Seen, free: Bools) -> Ints:
        """The unmatched detections that start tracks."""
        columns = (free & (seen.score >= self.birth)).nonzero()[0]
        if self.apart >= 1 or not len(columns):
            return columns
        box, score = seen.box.take(columns, axis=1)[..., None], seen.score[columns, None]
        others = seen.box[:, None]
        shared = (box[2:] + others[2:]) / 2 - np.abs(box[:2] - others[:2])
        shared = np.minimum(shared, others[2:]) / box[2:]
        np.maximum(shared, 0.0, out=shared)
        hidden = (shared[0] * shared[1] > self.apart) & (seen.score > score)
        return columns[~hidden.any(axis=1) | (score[:, 0] >= (self.sure or np.inf))]

    def alive(self, tracks: Tracks, time: float) -> Bools:
        """Which tracks may still be matched at `time`. Any may be in the frame after a match."""
        allowed = np.where(tracks.id, self.patience + 1e-6, self.trial + 1e-6)
        return (time - tracks.seen <= allowed) | (tracks.missed == 0)
