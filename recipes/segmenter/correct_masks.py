"""Correct model-labelled masks by what else is known of their images.

Usage: python correct_masks.py photos MASKS OBJECT_MASKS OTHER_MASKS
       python correct_masks.py open-water MASKS LABELS

`photos` ignores the pixels on which another model's masks differ, and paints the outlined objects
as obstacle. `open-water` is for onboard video in which every obstacle has a box. Well below the far
shore, all is then water but the boxes and the boat itself, which is ignored.
"""

import sys
from pathlib import Path

import cv2
import numpy as np

from seabench.formats.dataset import read_labels
from seabench.formats.io.image_files import list_images
from seabench.formats.io.images import read_image, write_image
from seabench.formats.masks.labels import OBSTACLE, TRUTH_LEGEND, WATER
from seabench.inference.obstacles import far_line, water_top

IGNORED = 4
#: Shares of the height: how far below the shore the open water starts, and where the boat may show.
SHORE, BOAT = 0.12, 0.88

kind, masks, source = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
if kind == "photos":
    for other in list_images(sys.argv[4]):
        name = other.path.name
        mask = read_image(masks / name, "grey")
        mask[mask != TRUTH_LEGEND.read(other).paint()] = IGNORED
        if (source / name).exists():
            mask[read_image(source / name, "grey") > 0] = OBSTACLE
        write_image(masks / name, mask)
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
