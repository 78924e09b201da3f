"""A correlation filter across scales (DSST; Danelljan et al., 2014), which follows a box's size."""

import cv2
import numpy as np

from seabench.core.arrays import Array, Floats
from seabench.trackers.follow.correlation import COLOUR_RANGE, vertex
from seabench.trackers.follow.patches import cut

#: The object's side in the patch that the samples are taken from, and that patch's own.
_OBJECT, _PATCH = 28, 48
#: Each sample is this many pixels square, and shows the box with a margin.
_SIDE, _MARGIN = 20, 1.25
_STEP, _POWERS = 1.05, np.arange(-4, 5)
_WINDOW = np.hanning(len(_POWERS) + 2)[1:-1]
#: The Fourier transform along the scales, of windowed samples less their mean.
_TRANSFORM = np.fft.rfft(_WINDOW[:, None] * (np.eye(len(_POWERS)) - 1 / len(_POWERS)), axis=0)
_GRID = (np.indices((_SIDE, _SIDE)) / (_SIDE - 1) - 0.5) * _MARGIN * _OBJECT
#: Where in the patch each pixel of the samples lies, with the samples one below the other.
_ROWS, _COLUMNS = np.hstack(
    [_GRID * _STEP**power + (_PATCH - 1) / 2 for power in _POWERS], dtype=np.float32
)
_LEARNING_RATE, _RIDGE = 0.03, 0.01
#: The share of each measured change that is believed.
_GAIN = 0.5


class ScaleFilter:
    """Follows the size of the object that is at `centre` in `image`.

    The box keeps its shape: a horizon or a wake would stretch a free one along itself.
    """

    def __init__(self, image: Array, centre: Floats, size: Floats) -> None:
        self._numerator: Array = np.zeros(1, np.complex64)
        self._power: Array = np.zeros(1)
        self._learn(self._spectra(image, centre, size), 0.0, 1.0)

    def update(self, image: Array, centre: Floats, size: Floats) -> Floats:
        """The object's new size, given its last."""
        spectra = self._spectra(image, centre, size)
        floor = _RIDGE * self._power.mean() + 1e-9
        product = (self._numerator * spectra).sum(axis=1) / (self._power + floor)
        response = np.fft.irfft(product, len(_POWERS))
        if not response.any():  # a blank patch
            return size
        peak = int(response[1:-1].argmax()) + 1
        power = _GAIN * (_POWERS[peak] + vertex(*response[peak - 1 : peak + 2]))
        self._learn(spectra, power, _LEARNING_RATE)
        return size * _STEP**power

    def _spectra(self, image: Array, centre: Floats, size: Floats) -> Array:
        patch = cv2.GaussianBlur(cut(image, centre, size, _PATCH, _OBJECT), (3, 3), 0.6)
        stacked = cv2.remap(patch, _COLUMNS, _ROWS, cv2.INTER_LINEAR)
        lab = np.array(cv2.split(stacked)).reshape(3, len(_POWERS), -1)
        light = lab[0].reshape(-1, _SIDE, _SIDE)
        slopes = np.array([np.diff(light, axis=n).reshape(len(light), -1) for n in (1, 2)])
        slopes /= np.sqrt(2 * (slopes**2).mean(axis=(0, 2), keepdims=True) + 4)
        planes = [*np.maximum(slopes, 0), *np.maximum(-slopes, 0), *np.tanh(lab / COLOUR_RANGE)]
        return _TRANSFORM.astype(np.complex64) @ np.concatenate(planes, axis=1)

    def _learn(self, spectra: Array, power: float, rate: float) -> None:
        """From samples in which the object has its true size at this `power` of the step."""
        wanted = np.fft.rfft(np.exp(-0.5 * (_POWERS - power) ** 2)).astype(np.complex64)
        energy = (spectra.real**2 + spectra.imag**2).sum(axis=1)
        self._numerator = self._numerator + rate * (
            wanted[:, None] * spectra.conj() - self._numerator
        )
        self._power = self._power + rate * (energy - self._power)
