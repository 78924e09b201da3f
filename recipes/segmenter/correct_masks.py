"""Correct model-labelled masks by what else is known of their images.

Usage: python correct_masks.py objects MASKS OBJECT_MASKS
       python correct_masks.py open-water MASKS LABELS

`objects` paints the outlined objects as obstacle. `open-water` is for onboard video in which every
obstacle has a box. Well below the far shore, all is then water but the boxes and the boat itself,
which is ignored.
"""

import sys
from pathlib import Path

import cv2
import numpy as np

from seabench.formats.dataset import read_labels
from seabench.formats.io.images import read_image, write_image
from seabench.formats.masks.labels import OBSTACLE, WATER
from seabench.inference.obstacles import far_line, water_top

IGNORED = 4
#: Shares of the height: how far below the shore the open water starts, and where the boat may show.
SHORE, BOAT = 0.12, 0.88

kind, masks, source = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
if kind == "objects":
    for file in source.glob("*.png"):
        mask = read_image(masks / file.name, "grey")
        mask[read_image(file, "grey") > 0] = OBSTACLE
        write_image(masks / file.name, mask)
else:
    labels = read_labels(source)
    for row, image in enumerate(labels.images):
        file = (masks / image.file_name).with_suffix(".png")
        mask = read_image(file, "grey")
        height, width = mask.shape
        line = np.polyval(far_line(water_top(mask), height), np.arange(width))
        open_water = (np.arange(height)[:, None] > line + SHORE * height).astype(np.uint8)
        for box in labels.boxes.xyxy[labels.boxes.frame == row].round().astype(int):
            cv2.rectangle(open_water, box[:2] - 10, box[2:] + 10, 0, cv2.FILLED)
        mask[open_water > 0] = WATER
        mask[int(BOAT * height) :] = IGNORED
        write_image(file, mask)
