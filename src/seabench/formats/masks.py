"""Segmentation masks: PNG pictures to labels 0 (obstacle), 1 (water) and 2 (sky), and back."""

from typing import TypeAlias

import cv2
import numpy as np

from seabench.core.arrays import Array
from seabench.core.errors import InputError
from seabench.formats.files import File, PathLike, one_file
from seabench.formats.output import write_file

OBSTACLE, WATER, SKY = range(3)
Colour: TypeAlias = tuple[int, int, int]
Palette: TypeAlias = tuple[Colour, Colour, Colour]

#: Red, green and blue of obstacle, water and sky. `labels` is written as one channel.
PALETTES: dict[str, Palette] = {
    "mods": ((0, 0, 0), (255, 0, 0), (0, 255, 0)),
    "wasr": ((247, 195, 37), (41, 167, 224), (90, 75, 164)),
    "labels": ((0, 0, 0), (1, 1, 1), (2, 2, 2)),
}


def read_mask(source: File | PathLike, palette: str = "") -> Array:
    file = source if isinstance(source, File) else one_file(source, ".png")
    picture = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_COLOR_RGB)
    for colours in [PALETTES[palette]] if palette else PALETTES.values():
        found = [cv2.inRange(picture, colour, colour) for colour in colours]
        if (found[0] | found[1] | found[2]).all():
            return found[WATER] & WATER | found[SKY] & SKY
    raise InputError(f"{file.name}: has colours outside the palette")


def encode_mask(labels: Array, palette: str = "mods") -> bytes:
    picture = labels.astype(np.uint8, copy=False)
    if palette != "labels":
        picture = np.array(PALETTES[palette], np.uint8)[:, ::-1].take(picture, axis=0)
    return cv2.imencode(".png", picture)[1].tobytes()


def write_mask(path: PathLike, labels: Array, palette: str = "mods") -> None:
    write_file(path, encode_mask(labels, palette))
