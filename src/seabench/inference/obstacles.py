"""From a mask to the water's edge and the objects afloat, joined with a detector's boxes."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from seabench.core.arrays import Array, Bools, Floats
from seabench.core.boxes import Boxes, iou
from seabench.core.errors import InputError
from seabench.formats.masks.labels import OBSTACLE, WATER
from seabench.formats.mods.listing import CLASSES
from seabench.inference.fusion import best_first, suppress
from seabench.inference.segmenter import Size, fitted

SHIP, PERSON, OTHER = map(CLASSES.index, ("ship", "person", "other"))
#: MODS counts every box whatever its score, so weaker detections are dropped.
MIN_SCORE = 0.3
BLOB_SCORE = 0.5
MASK_WIDTH = 640

_KINDS = dict.fromkeys(("boat", "ship", "vessel", "jetski", "kayak", "canoe"), SHIP)
_KINDS |= dict.fromkeys(("person", "swimmer", "floater", "swimmer with life jacket"), PERSON)
MIN_AREA = 4e-5  # of the image: 7 x 7 pixels of a MODS frame
_WIDEST_OBJECT = 0.35  # of the image's width; anything wider is shore
_SHORE_SLACK = 0.012  # of the image's height
_STRAY_WATER = 0.05  # of all the water
_MAX_BLOBS = 200


def mask_size(image: Array) -> Size:
    """A size for the mask that keeps all that a segmenter resolves, and is quick to search."""
    height, width = image.shape[:2]
    scale = min(MASK_WIDTH / max(width, height), 1)
    return max(round(width * scale), 1), max(round(height * scale), 1)


def water_top(labels: Array) -> Floats:
    """The first row of water in each column; the image's height where there is none.

    Stray patches, such as a window that was taken for water, do not count.
    """
    wet = (labels == WATER).view(np.uint8)
    outlines = cv2.findContours(wet, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    areas = [cv2.contourArea(outline) for outline in outlines]
    least = _STRAY_WATER * sum(areas)
    strays = [outline for outline, area in zip(outlines, areas, strict=True) if area < least]
    water = cv2.fillPoly(wet, strays, 0).view(bool)
    return np.where(water.any(axis=0), water.argmax(axis=0), len(labels)).astype(float)


def far_line(top: Floats, height: int) -> Floats:
    """Slope and first row of the straight line along the farthest water."""
    columns = np.flatnonzero(top < height)
    if len(columns) < 8:
        return np.array([0.0, height])
    for _ in range(2):  # near obstacles push the water down, so keep the higher half
        far = top[columns] <= np.polyval(_fitted_line(columns, top[columns]), columns) + 0.5
        columns = columns[far] if far.sum() >= 4 else columns
    return _fitted_line(columns, top[columns])


def _fitted_line(x: Array, y: Floats) -> Floats:
    """As `np.polyfit(x, y, 1)`, whose overhead counts at every frame."""
    centred = x - x.mean()
    slope = centred @ y / (centred @ centred)
    return np.array([slope, y.mean() - slope * x.mean()])


def water_edge(labels: Array) -> Floats:
    """The row where the water ends in each column, passing behind objects that stand in it."""
    height, width = labels.shape
    top = water_top(labels)
    line = np.polyval(far_line(top, height), np.arange(width))
    window = np.ones((1, int(_WIDEST_OBJECT * width) | 1), np.uint8)
    # A stretch of shore may be level, or lie along the far line when the boat rolls.
    level, tilted = (
        base + cv2.morphologyEx((top - base)[None], cv2.MORPH_OPEN, window)[0] for base in (0, line)
    )
    return np.maximum(level, tilted)


def find_blobs(labels: Array, edge: Floats, size: Size) -> Boxes:
    """Obstacles in the water, as boxes of class `other` in an image of this width and height."""
    height, width = labels.shape
    obstacle = labels == OBSTACLE
    blob, whole = _blobs(obstacle)
    x, y, w, _ = whole.T
    apart = w <= _WIDEST_OBJECT * width
    # At a side of the image only the end of the shore may show.
    at_side = (x == 0) | (x + w == width)
    apart &= ~at_side | (y > edge[x + w // 2])
    # An object in front of the shore is one blob with it: take what reaches below the edge.
    slack = _SHORE_SLACK * height
    below = np.arange(height, dtype=np.float32)[:, None] > (edge + slack).astype(np.float32)
    below &= obstacle
    blob = blob[below]
    below[below] = ~np.r_[False, apart][blob]
    parts = _blobs(below)[1].astype(float)
    parts = parts[parts[:, 3] >= np.maximum(slack / 2, parts[:, 2] / 12)]
    # The edge is level with the camera, and most things that float rise a little above that.
    rise = np.minimum(slack + 0.25 * (parts[:, 3] + slack), parts[:, 1])
    parts[:, 1] -= rise
    parts[:, 3] += rise
    xywh = np.concatenate([whole[apart], parts])
    area = xywh[:, 2] * xywh[:, 3]
    rows = np.argsort(-area)[: min(np.count_nonzero(area >= MIN_AREA * labels.size), _MAX_BLOBS)]
    xywh = xywh[rows][_on_water(xywh[rows], labels)]
    scale = np.tile(np.divide(size, (width, height)), 2)
    return Boxes.from_xywh((xywh * scale).round(1), score=BLOB_SCORE, label=OTHER)


def mods_classes(names: Sequence[str]) -> Array:
    """Each class name as ship, person or other."""
    return np.array([_KINDS.get(name.lower().replace("_", " "), OTHER) for name in names])


def as_mods_classes(boxes: Boxes, names: Sequence[str]) -> Boxes:
    """A detector's confident boxes as ship, person and other."""
    if all(name.isdecimal() for name in names):
        raise InputError("the detector has no class names to tell ships by; give --classes")
    boxes = boxes[boxes.score >= MIN_SCORE]
    return suppress(replace(boxes, label=mods_classes(names)[boxes.label]), 0.6)


def down_to_blobs(detected: Boxes, blobs: Boxes) -> Boxes:
    """Lower each box's foot to that of its blob. A foot that is too high overstates the range."""
    same = iou(detected.xywh[:, None], blobs.xywh[None]) >= 0.3
    feet = (same * blobs.xyxy[:, 3]).max(axis=1, initial=0)
    xywh = detected.xywh.copy()
    xywh[:, 3] = np.maximum(xywh[:, 3], feet - xywh[:, 1])
    return replace(detected, xywh=xywh)


def join(blobs: Boxes, detected: Boxes, labels: Array, size: Size, housing: Array | None) -> Boxes:
    """The detections that are not on shore or on the boat itself, and the blobs that they lack."""
    height, width = labels.shape
    xywh = detected.xywh * np.tile(np.divide((width, height), size), 2)
    afloat = _on_water(xywh, labels)
    hulls = detected.xywh[afloat & (detected.label == SHIP)]
    aboard = (detected.label == PERSON) & (_share_inside(detected.xywh, hulls) > 0.3)
    kept = afloat | aboard
    if housing is not None:
        kept &= _shares(fitted(housing, (width, height)), xywh) <= 0.5
    detected = detected[kept]
    overlap = iou(blobs.xywh[:, None], detected.xywh[None]).max(axis=1, initial=0)
    known = (overlap >= 0.3) | (_share_inside(blobs.xywh, detected.xywh) >= 0.5)
    return best_first(Boxes.concat([detected, blobs[~known]]))


def _blobs(mask: Bools) -> tuple[Array, Array]:
    """Each pixel's connected part, from 1, and the parts' boxes."""
    # Measuring parts is slow, so only the rows that have any are measured.
    blob = np.zeros(mask.shape, np.int32)
    if not len(rows := np.flatnonzero(mask.any(axis=1))):
        return blob, np.zeros((0, 4), np.int32)
    band = slice(rows[0] - rows[0] % 2, rows[-1] + 1)
    _, blob[band], stats, _ = cv2.connectedComponentsWithStats(mask[band].view(np.uint8))
    return blob, stats[1:, :4] + (0, band.start, 0, 0)


def _share_inside(xywh: Floats, regions: Floats) -> Floats:
    return iou(xywh[:, None], regions[None], np.array(True)).max(axis=1, initial=0)


def _on_water(xywh: Floats, labels: Array) -> Bools:
    """Whether there is water along each box's foot, or the foot is below the image."""
    x, y, w, h = xywh.T
    reach = 0.1 * h + 2
    wet = _shares(labels == WATER, np.column_stack([x, y + h - reach, w, 2 * reach])) >= 0.1
    return wet | (y + h >= len(labels) - 1)


def _shares(mask: Bools, xywh: Floats) -> Floats:
    corners = np.column_stack([xywh[:, :2], np.ceil(xywh[:, :2] + xywh[:, 2:])]).clip(0).astype(int)
    windows = (mask[top:bottom, left:right] for left, top, right, bottom in corners.tolist())
    return np.array([np.count_nonzero(window) / max(window.size, 1) for window in windows])
