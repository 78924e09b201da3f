"""Label the boats and buoys of `drone-inlet`: python label_inlet.py IMAGES MASKS MODEL OUTPUT.

Nobody swims there, so of what a detector finds on the water, the small red things are mooring buoys
and the large ones are boats, whatever it calls them. The rest stays unlabelled.
"""

import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from seabench import Detector, Settings
from seabench.core.boxes import Boxes
from seabench.formats.coco.image_list import Image
from seabench.formats.coco.labels import dump_coco

BOAT, BUOY = 2, 5


def on_water(water, xyxy):
    left, top, right, bottom = (xyxy + np.array([-12, -12, 12, 12])).clip(0).astype(int)
    return water[top:bottom, left:right].mean()


def redness(image, centre):
    """How much redder the reddest pixel near a point is than the water around it."""
    patch = cv2.getRectSubPix(image, (25, 25), tuple(centre)).astype(int)
    red = patch[..., 2] - patch[..., 1]
    return red[9:16, 9:16].max() - np.median(red)


def main(folder, masks, model, output):
    detector = Detector(model, settings=Settings(threshold=0.35, water_filter=False))
    images, parts = [], []
    for row, path in enumerate(sorted(folder.glob("*.jpg"))):
        image = cv2.imread(str(path))
        water = cv2.imread(str(masks / f"{path.stem}.png"))[..., 2] > 127
        found = detector.detect(image)
        side = found.xywh[:, 2:].max(axis=1)
        wet = np.array([on_water(water, box) for box in found.xyxy])
        red = np.array([redness(image, centre) for centre in found.centre])
        buoy = (side < 20) & (wet > 0.8) & (red > 12)
        boat = (side > 24) & (side < 200) & (wet > 0.3) & (found.score > 0.5)
        found = replace(found, label=np.where(buoy, BUOY, BOAT), frame=np.full(len(found), row))
        parts.append(found[buoy | boat])
        images.append(Image(row + 1, path.name, image.shape[1], len(image)))
    classes = dict(enumerate(detector.classes, 1))
    output.write_bytes(dump_coco(images, classes, Boxes.concat(parts)))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
