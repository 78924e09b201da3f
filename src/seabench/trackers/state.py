"""What the parts of a tracker work on: the live tracks, and one frame's detections.

Both keep one column an object, with boxes as rows of centre x, centre y, width and height, so that
comparing every track with every detection runs along contiguous memory.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from seabench.core.arrays import Array, Floats, Ints

#: Takes an image and its boxes, and gives an embedding for each.
Embed = Callable[[Array, Floats], Floats]

PADDING = 20.0
_ROWS = 63
_CENTRING = np.array([[1, 0, 0.5, 0], [0, 1, 0, 0.5], [0, 0, 1, 0], [0, 0, 0, 1]])
_CORNERING = np.linalg.inv(_CENTRING)


@dataclass(slots=True, eq=False)
class FrameDetections:
    """One frame's detections.

    Attributes:
        classes: whether the recording has shown more than one class.
        clutter: how many detections a frame have lately matched no track.
        miss_rarity: how seldom the detector misses an object, from 0 to 1; see `MissRate`.
        embedding: unit embeddings, one a column, where there is an embedder.
    """

    time: float
    box: Floats
    score: Floats
    label: Ints
    classes: bool = False
    clutter: float = 1.0
    miss_rarity: float = 0.0
    embedding: Floats | None = None


class Tracks:
    """Every live track. The attributes are views of one table: write into them, never rebind.

    Attributes:
        filter: the Kalman filter. For each of the four numbers of `box`, it has a `velocity`, the
            `variance`, covariance and `velocity_variance` of the two, and a detection's `noise`.
        saved: a copy of `filter`, for motion models that go back on it.
        last: the detection last matched; `seen` is its time.
        direction: the way that the detections have lately been moving.
        id: the number that users see; 0 until the track is confirmed.
        serial: a number of its own, from 1, that it has from birth and never changes.
        evidence: what speaks for the track being an object; see `Life`.
        missed: updates since the last match.
        expires: the time after which it is given up.
        padding: pixels added to a side when it serves as a unit, since a detector is no more exact
            for a box being tiny. One number, which a motion model may learn.
        score: the running mean of its detections' scores.
    """

    def __init__(self) -> None:
        self.padding = PADDING
        self._births = 1
        self._bind(np.zeros((_ROWS, 0)))

    def _bind(self, table: Floats) -> None:
        self._table = table
        self.count: int = table.shape[1]
        self.filter, self.saved = table[:24], table[24:48]
        self.box, self.velocity, self.variance = table[:4], table[4:8], table[8:12]
        self.velocity_variance, self.noise = table[16:20], table[20:24]
        self.last, self.direction = table[48:52], table[52:54]
        self.id, self.serial, self.evidence = table[54], table[55], table[56]
        self.missed, self.seen, self.born = table[57], table[58], table[59]
        self.score, self.label, self.expires = table[60], table[61], table[62]
        self.embedding = table[_ROWS:]

    def keep(self, columns: Array) -> None:
        self._bind(self._table.compress(columns, axis=1))

    def add(self, seen: FrameDetections, columns: Ints) -> Ints:
        """Start a track on each of these detections, and return the new tracks' columns."""
        old, count = self.count, len(columns)
        rows = max(len(self._table), _ROWS + (0 if seen.embedding is None else len(seen.embedding)))
        table = np.zeros((rows, old + count))
        table[: len(self._table), :old] = self._table
        self._bind(table)
        self.box[:, old:] = self.last[:, old:] = seen.box.take(columns, axis=1)
        self.score[old:] = seen.score[columns]
        self.serial[old:] = np.arange(self._births, self._births + count)
        self.born[old:] = seen.time
        self._births += count
        return np.arange(old, old + count)


def centred(xywh: Floats) -> Floats:
    """(n, 4) corner boxes as the (4, n) centre boxes that trackers use."""
    return _CENTRING.dot(xywh.T)


def cornered(box: Floats) -> Floats:
    """The inverse of `centred`."""
    return _CORNERING.dot(box).T
