"""What the parts of a tracker work on: the live tracks, and one frame's detections.

Both keep one column an object, with boxes as rows of centre x, centre y, width and height, so that
comparing every track with every detection runs along contiguous memory.
"""

from dataclasses import dataclass

import numpy as np

from seabench.core.arrays import Array, Floats, Ints

_ROWS = 55
_SMALLEST_SIDE = 0.01


@dataclass(slots=True, eq=False)
class Seen:
    """One frame's detections.

    Attributes:
        classes: whether the recording has shown any class but 0.
        look: unit appearance vectors, one a column, where there is an embedder.
    """

    time: float
    box: Floats
    score: Floats
    label: Ints
    classes: bool = False
    look: Floats | None = None

    def __len__(self) -> int:
        return len(self.score)


class Tracks:
    """Every live track. The attributes are views of one table: write into them, never rebind.

    Attributes:
        filter: the Kalman filter, made of `box`, `velocity`, and for each of the box's four numbers
            its `variance`, its `covariance` with its velocity, and that `velocity_variance`.
        saved: a copy of `filter`, for motion models that go back on it.
        last: the detection last matched; `seen` is its time.
        direction: the way that the detections have lately been moving.
        id: the number that users see; 0 until the track is confirmed.
        serial: a number of its own from birth, which never changes.
        evidence: what speaks for the track being an object; see `Life`.
        missed: updates since the last match.
    """

    def __init__(self) -> None:
        self._births = 0
        self._bind(np.zeros((_ROWS, 0)))

    def _bind(self, table: Floats) -> None:
        self._table = table
        self.filter, self.saved = table[:20], table[20:40]
        self.box, self.velocity = table[:4], table[4:8]
        self.variance, self.covariance = table[8:12], table[12:16]
        self.velocity_variance = table[16:20]
        self.last, self.direction = table[40:44], table[44:46]
        self.id, self.serial, self.evidence = table[46], table[47], table[48]
        self.hits, self.missed, self.seen = table[49], table[50], table[51]
        self.score, self.label, self.born = table[52], table[53], table[54]
        self.look = table[_ROWS:]

    def __len__(self) -> int:
        return self._table.shape[1]

    def keep(self, columns: Array) -> None:
        self._bind(self._table.compress(columns, axis=1))

    def add(self, seen: Seen, columns: Ints) -> Ints:
        """Start a track on each of these detections, and return the new tracks' columns."""
        old, count = len(self), len(columns)
        rows = max(len(self._table), _ROWS + (0 if seen.look is None else len(seen.look)))
        table = np.zeros((rows, old + count))
        table[: len(self._table), :old] = self._table
        self._bind(table)
        self.box[:, old:] = seen.box[:, columns]
        self.serial[old:] = range(self._births, self._births + count)
        self.born[old:] = seen.time
        self._births += count
        return np.arange(old, old + count)


def centred(xywh: Floats) -> Floats:
    """(n, 4) corner boxes as the (4, n) centre boxes that trackers use."""
    box = xywh.T.copy()
    box[:2] += box[2:] / 2
    np.maximum(box[2:], _SMALLEST_SIDE, out=box[2:])
    return box


def cornered(box: Floats) -> Floats:
    """The inverse of `centred`."""
    xywh = box.copy()
    xywh[:2] -= box[2:] / 2
    return xywh.T
