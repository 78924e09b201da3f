"""The water within 15 m of a boat's camera, as an area of the picture."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seabench.core.arrays import Array, Floats
from seabench.core.camera import View

RADIUS = 15.0


@dataclass(frozen=True)
class ZonePreset:
    """How the zone's far arc is sampled.

    Attributes:
        spread: degrees to either side of straight ahead.
        margin: how many pixels outside the picture a point may lie. With none, a point must lie
            past the first row and column once truncated.
        on_water: drop the points onto the water along the camera's own vertical. Otherwise the
            arc turns with the boat, and the camera's height is added afterwards.
    """

    points: int
    spread: float
    margin: int
    on_water: bool

    @cached_property
    def arc(self) -> Floats:
        """Unit vectors to the right and ahead, from left to right."""
        bearing = np.radians(np.linspace(-self.spread, self.spread, self.points))
        return np.column_stack([np.sin(bearing), np.cos(bearing)])


DETECTION = ZonePreset(points=160, spread=40, margin=10, on_water=True)
SEGMENTATION = ZonePreset(points=100, spread=50, margin=0, on_water=False)


def danger_zone(view: View, preset: ZonePreset = SEGMENTATION, radius: float = RADIUS) -> Array:
    """The zone's outline in whole pixels, shape (n, 2); empty if the zone is out of sight.

    It starts at the picture's bottom left corner, follows the arc and ends at the bottom right.
    """
    camera, rotation, arc = view.camera, view.rotation, preset.arc * radius
    if preset.on_water:
        right, down, forward = rotation[:, 2]
        drop = (arc @ (right, forward) + view.altitude) / -down
        points = np.column_stack([arc[:, 0], drop, arc[:, 1]])
    else:
        points = arc @ rotation[:, :2].T + (0.0, view.altitude, 0.0)
    pixels = camera.project(points)
    width, height = camera.width, camera.height
    (x, y), low = (pixels.T, -preset.margin) if preset.margin else (np.trunc(pixels.T), 1)
    seen = (x >= low) & (y >= low) & (x <= width + preset.margin) & (y <= height + preset.margin)
    if not seen.any():
        corners = [[0, height], [0, 0], [width, 0], [width, height]]
        return np.array(corners if points[len(points) // 2, 1] < 0 else [], np.int32).reshape(-1, 2)
    kept = pixels[seen]
    outline = np.empty((len(kept) + 4, 2), np.int32)
    outline[2:-2] = kept
    outline[:2] = (0, height), (0, outline[2, 1])
    outline[-2:] = (width, outline[-3, 1]), (width, height)
    return outline


def zone_mask(view: View, preset: ZonePreset = SEGMENTATION, radius: float = RADIUS) -> Array:
    """The zone as a picture of 0 and 1."""
    import cv2

    mask = np.zeros((view.camera.height, view.camera.width), np.uint8)
    if len(outline := danger_zone(view, preset, radius)):
        cv2.fillPoly(mask, [outline], 1)
    return mask
