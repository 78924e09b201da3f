"""Motion models: one constant-velocity Kalman filter, under each method's idea of noise.

No method couples the four numbers of a box, so the filter is four independent filters of two
states each, and all tracks advance in a few array operations.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from seabench.core.arrays import Floats, Ints
from seabench.trackers.state import Seen, Tracks
from seabench.trackers.warp import Warp, carry, zoom

Noise: TypeAlias = Floats | float


class Motion(ABC):
    """Subclasses give the noise, as variances that broadcast against boxes of shape (4, n)."""

    @abstractmethod
    def initial(self, box: Floats) -> tuple[Noise, Noise]:
        """The variances of a new track's box and velocity."""

    @abstractmethod
    def drift(self, box: Floats, step: float) -> tuple[Noise, Noise]:
        """What a step adds to those variances."""

    @abstractmethod
    def jitter(self, box: Floats, score: Noise) -> Noise:
        """The variance of a detection."""

    def step(self, seconds: float, fps: float) -> float:
        """Elapsed time in the model's unit, which for the published methods is the frame."""
        return seconds * fps

    def start(self, tracks: Tracks, first: int) -> None:
        """Set up the filters of the tracks from column `first` on."""
        noise = self.initial(tracks.box[:, first:])
        tracks.variance[:, first:], tracks.velocity_variance[:, first:] = noise

    def predict(self, tracks: Tracks, step: float) -> None:
        self._advance(tracks.filter, step)

    def correct(self, tracks: Tracks, rows: Ints, seen: Seen, columns: Ints) -> None:
        state = tracks.filter.take(rows, axis=1)
        self._observe(state, seen.box.take(columns, axis=1), seen.score[columns])
        tracks.filter[:, rows] = state

    def _advance(self, state: Floats, step: float) -> None:
        box, velocity, variance, covariance, velocity_variance = _parts(state)
        box_noise, velocity_noise = self.drift(box, step)
        change = velocity * step
        np.maximum(change[2:], box[2:] * -0.5, out=change[2:])
        box += change
        gained = velocity_variance * step
        variance += (covariance + covariance + gained) * step + box_noise
        covariance += gained
        velocity_variance += velocity_noise

    def _observe(self, state: Floats, measured: Floats, score: Noise) -> None:
        box, velocity, variance, covariance, velocity_variance = _parts(state)
        noise = self.jitter(box, score)
        total = variance + noise
        surprise = measured - box
        velocity_gain = covariance / total
        gain = variance / total
        box += gain * surprise
        velocity += velocity_gain * surprise
        velocity_variance -= velocity_gain * covariance
        np.multiply(velocity_gain, noise, out=covariance)
        np.multiply(gain, noise, out=variance)


def _parts(state: Floats) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    return state[:4], state[4:8], state[8:12], state[12:16], state[16:]


def move(tracks: Tracks, warp: Warp) -> None:
    """Carry every track along with the camera's motion, and add that motion's error to its own."""
    matrix, centre, velocity = warp.matrix, tracks.box[:2], tracks.velocity[:2]
    if matrix[2, 0] or matrix[2, 1]:
        ahead = carry(matrix, centre + 0.01 * velocity)
        tracks.box[2:] *= zoom(matrix, centre)
        centre[:] = carry(matrix, centre)
        velocity[:] = (ahead - centre) / 0.01
    else:
        (a, b, _), (c, d, _), _ = matrix.tolist()
        linear = matrix[:2, :2]
        np.add(linear @ centre, matrix[:2, 2:], out=centre)
        velocity[:] = linear @ velocity
        tracks.box[2:] *= abs(a * d - b * c) ** 0.5
    if warp.sigma:
        tracks.variance[:2] += warp.sigma**2


@dataclass(frozen=True)
class PixelMotion(Motion):
    """Noise fixed in pixels, as in SORT (Bewley et al., 2016). Pairs are (box, velocity)."""

    at_birth: tuple[float, float] = (1.0, 1.0)
    per_frame: tuple[float, float] = (0.01, 0.01)
    detection: float = 0.1

    def initial(self, box: Floats) -> tuple[Noise, Noise]:
        return self.at_birth

    def drift(self, box: Floats, step: float) -> tuple[Noise, Noise]:
        return self.per_frame[0] * step, self.per_frame[1] * step

    def jitter(self, box: Floats, score: Noise) -> Noise:
        return self.detection


@dataclass(frozen=True)
class ObservedMotion(PixelMotion):
    """OC-SORT's filter (Cao et al., 2023): a track found again relearns its gap as a line."""

    at_birth: tuple[float, float] = (10.0, 10_000.0)
    per_frame: tuple[float, float] = (1.0, 0.01)
    detection: float = 1.0

    def start(self, tracks: Tracks, first: int) -> None:
        super().start(tracks, first)
        tracks.saved[:, first:] = tracks.filter[:, first:]

    def correct(self, tracks: Tracks, rows: Ints, seen: Seen, columns: Ints) -> None:
        found = seen.box[:, columns]
        for index in np.flatnonzero(tracks.missed[rows] > 1):
            row = rows[index : index + 1]
            state = tracks.saved[:, row]
            line = np.linspace(
                tracks.last[:, row], found[:, [index]], int(tracks.missed[row[0]]) + 1
            )
            for imagined in line[1:-1]:
                self._advance(state, 1.0)
                self._observe(state, imagined, 1.0)
            self._advance(state, 1.0)
            tracks.filter[:, row] = state
        super().correct(tracks, rows, seen, columns)
        tracks.saved[:, rows] = tracks.filter[:, rows]
        # Blending three frames' steps steadies the direction against the detector's jitter.
        heading = found[:2] - tracks.last[:2, rows]
        tracks.direction[:, rows] += (heading - tracks.direction[:, rows]) / 3


@dataclass(frozen=True)
class ScaledMotion(Motion):
    """Noise in proportion to the box's height, as in DeepSORT (Wojke et al., 2017).

    With `by_score`, a confident detection counts as more exact (NSA; Du et al., 2021).
    """

    position: float = 1 / 20
    velocity: float = 1 / 160
    by_score: bool = False

    def initial(self, box: Floats) -> tuple[Noise, Noise]:
        return (2 * self.position * box[3]) ** 2, (10 * self.velocity * box[3]) ** 2

    def drift(self, box: Floats, step: float) -> tuple[Noise, Noise]:
        square = box[3] ** 2 * step
        return self.position**2 * square, self.velocity**2 * square

    def jitter(self, box: Floats, score: Noise) -> Noise:
        doubt = np.maximum(1 - score, 0.01) if self.by_score else 1.0
        return (self.position * box[3]) ** 2 * doubt


_SIDES = np.array([2, 3, 2, 3])


@dataclass(frozen=True)
class SeaMotion(Motion):
    """Noise in seconds and box sides, so that one setting suits every frame rate and size.

    Each side counts as `padding` pixels longer than it is, since a detector is never exact to less
    than a pixel or so. Tuples are standard deviations of (centre, size).
    """

    padding: float = 20.0
    detection: tuple[float, float] = (0.04, 0.08)
    wander: tuple[float, float] = (0.12, 0.15)
    speed: tuple[float, float] = (1.5, 0.1)
    acceleration: tuple[float, float] = (0.4, 0.03)
    doubt: float = 6.0

    def __post_init__(self) -> None:
        pairs = [self.detection, self.wander, self.speed, self.acceleration]
        object.__setattr__(self, "_variances", tuple(np.repeat(pairs, 2, axis=1)[..., None] ** 2))

    @property
    def variances(self) -> tuple[Floats, ...]:
        return self.__dict__["_variances"]

    def scale(self, box: Floats) -> Floats:
        """The square of the length that each of a box's numbers is measured in."""
        sides = box.take(_SIDES, axis=0)
        sides += self.padding
        sides *= sides
        return sides

    def step(self, seconds: float, fps: float) -> float:
        return seconds

    def initial(self, box: Floats) -> tuple[Noise, Noise]:
        scale = self.scale(box)
        return scale * self.variances[0], scale * self.variances[2]

    def drift(self, box: Floats, step: float) -> tuple[Noise, Noise]:
        scale = self.scale(box) * step
        return scale * self.variances[1], scale * self.variances[3]

    def jitter(self, box: Floats, score: Noise) -> Noise:
        return self.scale(box) * self.variances[0] * (1 + self.doubt * (1 - score) ** 2)
