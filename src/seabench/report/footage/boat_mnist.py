"""Footage of Boat-MNIST. "A boat is here" is drawn as a frame around the whole picture."""

from pathlib import PureWindowsPath

import numpy as np

from seabench.core.arrays import Array, Bools, Ints
from seabench.core.boxes import Boxes
from seabench.core.errors import InputError
from seabench.formats.boat_mnist import HEIGHT, WIDTH
from seabench.report.footage.clip import PLAIN, RIGHT, WRONG, Clip, Marks, Material

HAS_PICTURES = True


class _Pictures(Clip):
    def source(self, frame: int) -> Array:
        return self.material.truth.picture(frame).copy()

    def title(self, frame: int) -> str:
        return self.material.truth.names[frame]

    def stem(self, frame: int) -> str:
        return PureWindowsPath(self.title(frame)).stem


def clips(material: Material) -> list[Clip]:
    truth, records = material.truth, material.records
    if truth is None:
        raise InputError("a Boat-MNIST entry is a model; give the labelled pictures to run it on")
    clip = _Pictures(
        material=material, name="", frames=range(len(truth)), classes={0: "boat"}, localised=False
    )
    state = np.full(len(truth), PLAIN)
    if records is not None:
        state = np.where(records.correct, RIGHT, WRONG)
        said_boat = (truth.labels == 1) == records.correct
        clip.predicted = _frames(
            said_boat, state, 7, np.nan_to_num(records.outputs, posinf=1, neginf=0)
        )
    clip.truth = _frames(truth.labels == 1, state, 3, np.ones(len(truth)))
    return [clip]


def _frames(where: Bools, state: Ints, margin: int, score: Array) -> Marks:
    xywh = np.tile([margin, margin, WIDTH - 2 * margin, HEIGHT - 2 * margin], (len(where), 1))
    return Marks.of(Boxes.from_xywh(xywh, frame=np.arange(len(where)), score=score), state)[where]
