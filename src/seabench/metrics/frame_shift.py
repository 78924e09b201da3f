"""Telling when an entry counts its frames from another number than the truth."""

from collections.abc import Sequence

import numpy as np

from seabench.core.arrays import Floats, expand_ranges
from seabench.core.boxes import Boxes, iou

_SAMPLE = 600
_FEWEST = 20
_STANDARD_ERRORS = 4.0


def frame_shift(clips: Sequence[tuple[Boxes, Boxes]]) -> int:
    """1 or -1 if the predictions' frame numbers look that much too high, otherwise 0.

    Each clip is its truth and predictions, sorted by frame. The evidence is that most clips stick
    out of the truth's frames by one, or that a sample of boxes clearly fits the next frame better.
    """
    clips = [(truth, entry) for truth, entry in clips if len(truth) and len(entry)]
    if not clips:
        return 0
    ends = np.array([entry.frame[[0, -1]] - truth.frame[[0, -1]] for truth, entry in clips])
    step = max(sum(len(entry) for _, entry in clips) // _SAMPLE, 1)
    fit = np.concatenate([_fit(truth, entry[::step]) for truth, entry in clips])
    for shift in (1, -1):
        gain = fit[:, 1 - shift] - fit[:, 1]
        error = gain.std() / np.sqrt(len(gain))
        first, last = (ends - shift).T
        sticks_out = (first >= 0) & (last <= 0) & ((last if shift > 0 else first) == 0)
        clear = len(gain) >= _FEWEST and gain.mean() > _STANDARD_ERRORS * error + 1e-6
        if clear or (sticks_out.mean() > 0.5 and gain.mean() >= -2 * error):
            return shift
    return 0


def _fit(truth: Boxes, sample: Boxes) -> Floats:
    """Each sampled box's best IoU in the frame before its own, in its own, and in the next."""
    first = np.searchsorted(truth.frame, sample.frame - 1)
    count = np.searchsorted(truth.frame, sample.frame + 1, side="right") - first
    ours, theirs = expand_ranges(first, count)
    overlap = iou(sample.xywh.take(ours, axis=0), truth.xywh.take(theirs, axis=0))
    best = np.zeros(3 * len(sample))
    np.maximum.at(best, 3 * ours + truth.frame[theirs] - sample.frame[ours] + 1, overlap)
    return best.reshape(-1, 3)
