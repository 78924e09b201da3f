"""A correlation filter on colour and gradient channels.

The filter is the object alone, whitened by the spectrum of the object with its surroundings. So it
learns to pass over waves, without learning the waves as part of the object.
"""

import cv2
import numpy as np

from seabench.core.arrays import Array, Floats
from seabench.trackers.follow.patches import AXIS, OBJECT, PATCH

_PEAK_WIDTH = 1.2
_RIDGE = 0.03


def _square(inner: float, outer: float) -> Array:
    """1 within `inner` of the patch's centre, fading to 0 at `outer`."""
    edge = np.clip((outer - np.abs(AXIS)) / (outer - inner), 0, 1)
    return np.outer(edge, edge).astype(np.float32)


_WINDOW = _square(0.38 * PATCH, 0.5 * PATCH)
_OBJECT_MASK = _square(0.55 * OBJECT, 0.8 * OBJECT)
_BELL = np.exp(-0.5 * ((np.arange(PATCH) - PATCH / 2) / _PEAK_WIDTH) ** 2)
_PEAK = np.fft.rfft2(np.outer(_BELL, _BELL)).astype(np.complex64)
#: A peak one object size from the expected place counts for 0.6, so a neighbour must be far better.
_PRIOR = np.exp(-0.5 * (AXIS[:, None] ** 2 + AXIS**2) / OBJECT**2)
_DIRECTIONS = 0.5 * np.array([[1, 0], [0, 1], [-1, 0], [0, -1]], dtype=np.float32)
COLOUR_RANGE = np.array([80, 20, 20], dtype=np.float32)[:, None, None]


def channels(patch: Array, likeness: Array) -> Array:
    """Edges in four directions, colour, and `likeness`, each with a mean of 0."""
    lab = np.array(cv2.split(patch))
    slopes = np.array([cv2.Sobel(lab[0], cv2.CV_32F, 1 - n, n, ksize=1) for n in (0, 1)])
    energy = cv2.blur(slopes[0] ** 2 + slopes[1] ** 2, (7, 7))
    slopes /= np.sqrt(energy + (energy.mean() + 4))
    edges = np.maximum(_DIRECTIONS @ slopes.reshape(2, -1), 0).reshape(-1, PATCH, PATCH)
    stack = np.concatenate([edges, np.tanh(lab / COLOUR_RANGE), likeness[None]])
    return stack - stack.mean(axis=(1, 2), keepdims=True)


class CorrelationFilter:
    """What the object looks like. `learn` takes the channels of a patch centred on it."""

    def __init__(self, stack: Array) -> None:
        self._object: Array = np.zeros(1, dtype=np.complex64)
        self._power: Array = np.zeros(1, dtype=np.float32)
        self.learn(stack, 1.0)

    def learn(self, stack: Array, rate: float) -> None:
        alone, whole = np.fft.rfft2([stack * _OBJECT_MASK, stack * _WINDOW])
        power = (whole.real**2 + whole.imag**2).sum(axis=0)
        self._object = self._object + rate * (alone - self._object)
        self._power = self._power + rate * (power - self._power)
        floor = _RIDGE * self._power.mean() + 1e-6
        whitened = self._object.conj() * (_PEAK / (self._power + floor))
        own = np.fft.irfft2((whitened * self._object).sum(axis=0)).max()
        self._filter = whitened / max(own, 1e-9)

    def find(self, stack: Array) -> tuple[Floats, float]:
        """The peak's offset from the centre in object sizes, and its height (at best 1)."""
        response = np.fft.irfft2((self._filter * np.fft.rfft2(stack * _WINDOW)).sum(axis=0))
        place, height = peak_of(response * _PRIOR)
        return ((place - PATCH / 2) / OBJECT, height) if height > 0 else (np.zeros(2), 0.0)


def peak_of(response: Array) -> tuple[Floats, float]:
    """The column and row of the highest value off the border, between cells, and that value."""
    _, height, _, (column, row) = cv2.minMaxLoc(response[1:-1, 1:-1])
    around = response[row : row + 3, column : column + 3]
    place = (column + vertex(*around[1].tolist()), row + vertex(*around[:, 1].tolist()))
    return np.array(place) + 1, height


def vertex(before: float, middle: float, after: float) -> float:
    """Where the parabola through values at -1, 0 and 1 is highest, within that range."""
    bend = 2 * middle - before - after
    if bend <= 0:
        return float(np.sign(after - before))
    return min(max((after - before) / (2 * bend), -1.0), 1.0)
