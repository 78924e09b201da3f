"""Footage of single-object tracking. Frames count from 1, like the rows of its files."""

import numpy as np
from numpy.typing import ArrayLike

from seabench.core.arrays import Floats
from seabench.core.boxes import Boxes, iou
from seabench.report.footage.clip import IGNORED, PLAIN, RIGHT, WRONG, Clip, Marks, Material
from seabench.report.footage.listed import FolderClip

_HELD_IOU = 0.5


def clips(material: Material) -> list[Clip]:
    return [_clip(material, name, length) for name, length in material.index.items()]


def _clip(material: Material, name: str, length: int) -> Clip:
    clip = FolderClip(
        material=material,
        name=name,
        frames=range(1, length + 1),
        filmed=True,
        alone=len(material.index) == 1,
        in_order=True,
    )
    if material.records is not None:
        truth, predicted = material.truth[name], material.records.predicted[name]
        absent = (truth[:, 2:] <= 0).any(axis=1)
        state = np.select([absent, iou(truth, predicted) > _HELD_IOU], [IGNORED, RIGHT], WRONG)
        clip.truth, clip.predicted = _marks(truth, state), _marks(predicted, state)
    elif material.truth is not None:
        clip.truth = _marks(material.truth[name], PLAIN)
    elif material.entry is not None:
        clip.predicted = _marks(material.entry[name], PLAIN)
    return clip


def _marks(xywh: Floats, state: ArrayLike) -> Marks:
    marks = Marks.of(Boxes.from_xywh(xywh, frame=np.arange(len(xywh)) + 1, track=1), state)
    return marks[marks.boxes.area > 0]
