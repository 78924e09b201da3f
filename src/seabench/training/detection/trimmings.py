"""Drawn additions to cut-outs, so that limbs, awnings and crews are learnt as parts of a whole."""

import cv2
import numpy as np

from seabench.core.arrays import Array, Floats
from seabench.training.detection.cutouts import SKIN_BGR, Cutout

_SUBPIXEL_BITS = 3


def _grown(cutout: Cutout, margin: int) -> Cutout:
    light, cover = (
        cv2.copyMakeBorder(layer, margin, margin, margin, margin, cv2.BORDER_CONSTANT)
        for layer in (cutout.light, cutout.cover)
    )
    return Cutout(light, cover, cutout.outline + margin)


def _drawn(
    cutout: Cutout,
    points: Floats,
    width: float,
    bgr: Array,
    opacity: float = 1.0,
    under: bool = False,
) -> Cutout:
    """With a stroke through `points`, over the object or `under` it. Draws on the given layers."""
    mask = np.zeros(cutout.cover.shape, np.uint8)
    fixed = ((points - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)
    cv2.polylines(mask, [fixed], False, (255,), max(round(width), 1), cv2.LINE_AA, _SUBPIXEL_BITS)
    x, y, w, h = cv2.boundingRect(mask)
    part = np.s_[y : y + h, x : x + w]
    light, cover = cutout.light[part], cutout.cover[part]
    alpha = mask[part] * np.float32(opacity * min(width, 1) / 255)
    if under:
        alpha *= 1 - cover
    else:
        light *= 1 - alpha[..., None]
        cover *= 1 - alpha
    light += alpha[..., None] * np.resize(bgr, light.shape[2]).astype(np.float32)
    cover += alpha
    outline = np.concatenate([cutout.outline, points - width / 2, points + width / 2])
    return Cutout(cutout.light, cutout.cover, outline)


def with_limbs(cutout: Cutout, rng: np.random.Generator) -> Cutout:
    """Bare arms and legs, more or less under water, as a person without a wetsuit has."""
    unit = float(np.ptp(cutout.outline, axis=0).min())
    cutout = _grown(cutout, int(1.8 * unit))
    centre, heading = cutout.outline.mean(axis=0), rng.uniform(0, 2 * np.pi)
    skin = SKIN_BGR + rng.uniform(-0.5, 0.9) * (255 - SKIN_BGR)
    legs, arms = rng.random() < 0.7, rng.random() < 0.7
    limbs = [(0.15, 0.5, 0.6, 0.2)] * legs + [(rng.uniform(1.2, 2.3), 0.3, 0.35, 0.13)] * arms
    for spread, start, length, width in limbs:
        opacity, length = rng.uniform(0.3, 1), length * rng.uniform(0.5, 1.1)
        for side in (-1, 1):
            angles = heading + side * spread + rng.normal(0, (0.1, 0.25, 0.45))
            steps = np.column_stack([np.cos(angles), np.sin(angles)]) * [
                [start],
                [length],
                [length],
            ]
            points = centre + unit * steps.cumsum(axis=0)
            cutout = _drawn(cutout, points, width * unit, skin, opacity, under=True)
    return cutout


def with_deck(cutout: Cutout, rng: np.random.Generator) -> Cutout:
    """What stands up from a boat in a slanting view: people, an awning and an outboard motor."""
    extent = np.ptp(cutout.outline, axis=0)
    length = float(extent.max())
    cutout = _grown(cutout, int(0.35 * length) + 2)
    hull, centre = cutout.outline, cutout.outline.min(axis=0) + extent / 2
    up = np.array([0, -length])

    def paint() -> Array:
        warm = rng.uniform((10, 20, 170), (110, 170, 255))
        return (warm, rng.uniform(10, 70, 3), rng.uniform(20, 250, 3))[rng.integers(3)]

    if rng.random() < 0.6:
        stern = hull[rng.choice([hull[:, 0].argmin(), hull[:, 0].argmax()])]
        grey = np.full(3, rng.uniform(20, 220))
        cutout = _drawn(cutout, stern + np.outer([-0.04, 0.04], up), 0.08 * length, grey)
    for _ in range(rng.integers(0, 5)):
        feet = centre + extent * rng.uniform((-0.3, -0.3), (0.35, 0.05))
        neck = feet + up * rng.uniform(0.05, 0.14)
        cutout = _drawn(cutout, np.array([feet, neck]), 0.07 * length, paint())
        head = SKIN_BGR * rng.uniform(0.2, 1.1)
        cutout = _drawn(cutout, neck + np.outer([0.05, 0.06], up), 0.04 * length, head)
    if rng.random() < 0.5:
        foot = centre + extent * (rng.uniform(-0.15, 0.15), -0.2)
        reach = np.outer(
            [-1, 1], (extent[0] * rng.uniform(0.14, 0.25), length * rng.normal(0, 0.015))
        )
        roof = foot + up * rng.uniform(0.18, 0.28) + reach
        cutout = _drawn(cutout, np.array([roof[0], foot, roof[1]]), 0.006 * length, np.full(3, 190))
        cutout = _drawn(cutout, roof, length * rng.uniform(0.03, 0.1), paint())
    return cutout
