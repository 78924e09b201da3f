"""Labelled objects lifted off their water, and pasted onto other water."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from seabench.core.arrays import Array, Bools, Floats

_LARGEST_SIDE = 256
#: Surroundings whose colours vary more than this are not plain water, and would come along.
_MAX_RIPPLE = 40
#: An object whose colours differ less than this from its water would be pasted as a mere shadow.
_MIN_CONTRAST = 50
#: An outline grows at most this much to meet its box, since some data sets draw loose boxes.
_MAX_STRETCH = 1.3
#: An object's mask must fill this share of its box, and the box be this many pixels each way.
_MIN_FILL, _MIN_MASKED_SIDE = 0.2, 10
#: Orange, red, yellow, white and green, blue first.
_SIGNAL_COLOURS = np.array(
    [(30, 115, 250), (40, 40, 225), (45, 215, 245), (240, 240, 240), (90, 160, 40)], np.float32
)
_SKIN_BGR = np.array([135.0, 160.0, 215.0])


@dataclass(frozen=True, slots=True)
class Cutout:
    """An object as two layers: ``result = water * (1 - cover) + light``.

    Attributes:
        light: what the object and its ripples add, float32 (height, width, bands).
        cover: how much of the water it hides, float32 (height, width).
        outline: points around it, which give a tight box after any rotation.
        upright: whether it was seen from the side, and so has a top and a bottom.
    """

    light: Array
    cover: Array
    outline: Floats
    upright: bool = False

    @property
    def size(self) -> float:
        return float(np.sqrt(np.ptp(self.outline, axis=0).prod()))


def cut_out(image: Array, xywh: Floats) -> Cutout | None:
    """Separate a box's object from the water around it; `None` where that cannot be done."""
    margin = max(3.0, 0.15 * xywh[2:].max())
    left, top = np.floor(xywh[:2] - margin).astype(int)
    right, bottom = np.ceil(xywh[:2] + xywh[2:] + margin).astype(int)
    if min(left, top) < 0 or right > image.shape[1] or bottom > image.shape[0]:
        return None
    patch: Array = image[top:bottom, left:right].astype(np.float32)
    box = np.array([xywh[:2], xywh[:2] + xywh[2:]]) - (left, top)
    while max(patch.shape) > _LARGEST_SIDE * 2:
        patch, box, margin = cv2.resize(patch, None, fx=0.5, fy=0.5), box / 2, margin / 2

    y, x = np.ogrid[: patch.shape[0], : patch.shape[1]]
    outside = np.maximum(
        np.maximum(box[0, 0] - x - 0.5, x + 0.5 - box[1, 0]),
        np.maximum(box[0, 1] - y - 0.5, y + 0.5 - box[1, 1]),
    )
    ring = outside > 1
    water = np.median(patch[ring], axis=0)
    distance = np.linalg.norm(patch - water, axis=2)
    ripple = max(float(np.percentile(distance[ring], 75)), 5.0)
    if ripple > _MAX_RIPPLE:
        return None
    cover = np.clip((distance - 1.3 * ripple) / (1.5 * ripple + 12), 0, 1)
    cover *= np.clip(1.5 - outside / 2, 0, 1)
    solid = ((cover > 0.5) & (outside < 1)).astype(np.uint8)
    if solid.sum() < max(6, 0.06 * np.prod(box[1] - box[0])):
        return None
    if distance[solid > 0].mean() < _MIN_CONTRAST:
        return None
    contours = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    largest = max(map(cv2.contourArea, contours))
    parts = [c for c in contours if cv2.contourArea(c) >= 0.04 * largest]
    filled = cv2.drawContours(np.zeros_like(solid), parts, -1, (1,), cv2.FILLED)
    cover = np.maximum(cover, cv2.erode(filled, np.ones((3, 3), np.uint8)))

    hull = cv2.convexHull(np.concatenate(parts))[:, 0].astype(np.float64)
    span = np.ptp(hull, axis=0)
    if span.min() < 1:
        return None
    extent = np.minimum(box[1] - box[0], (span + 1) * _MAX_STRETCH)
    corner = (hull.min(axis=0) + (span + 1 - extent) / 2).clip(box[0], box[1] - extent)
    outline = corner + (hull - hull.min(axis=0)) / span * extent
    fade = np.clip(1 - outside / margin, 0, 1)[..., None] ** 2
    light = fade * (patch - (1 - cover[..., None]) * water)
    return Cutout(light.astype(np.float32), cover.astype(np.float32), outline)


def masked_out(image: Array, mask: Bools, xywh: Floats) -> Cutout | None:
    """The part of a box that `mask` marks; `None` if that is cut off, or not the whole object."""
    left, top = np.floor(xywh[:2]).astype(int) - 1
    right, bottom = np.ceil(xywh[:2] + xywh[2:]).astype(int) + 1
    if min(left, top) < 0 or right > image.shape[1] or bottom > image.shape[0]:
        return None
    cover: Array = mask[top:bottom, left:right].astype(np.float32)
    if cover.mean() < _MIN_FILL or xywh[2:].min() < _MIN_MASKED_SIDE:
        return None
    light = image[top:bottom, left:right] * cover[..., None]
    while max(cover.shape) > _LARGEST_SIDE // 2 and min(cover.shape) > _MIN_MASKED_SIDE:
        light, cover = (cv2.resize(layer, None, fx=0.5, fy=0.5) for layer in (light, cover))
    solid = cv2.findNonZero((cover > 0.2).view(np.uint8))
    outline = cv2.convexHull(solid).reshape(-1, 2).astype(np.float64) + 0.5
    if (np.ptp(outline, axis=0) < 0.6 * np.array(cover.shape[::-1])).any():
        return None
    return Cutout(light, cover, outline)


def posed(cutout: Cutout, size: float, angle: float, squash: float, mirror: bool) -> Cutout:
    """Turned by `angle` radians, flattened as in a slanting view, and scaled to `size` pixels."""
    cos, sin = np.cos(angle), np.sin(angle)
    linear = np.array([[cos, -sin], [squash * sin, squash * cos]]) * (-1 if mirror else 1, 1)
    scale = size / np.sqrt(np.ptp(cutout.outline @ linear.T, axis=0).prod())
    light, cover, outline = cutout.light, cutout.cover, cutout.outline
    while scale < 0.6 and min(cover.shape) > 3:
        light, cover = (cv2.resize(a, None, fx=0.5, fy=0.5) for a in (light, cover))
        outline, scale = outline / 2, scale * 2
    linear *= scale
    outline = outline @ linear.T
    margin = 1 + 0.15 * np.ptp(outline, axis=0).max()
    shift = margin - outline.min(axis=0)
    outline += shift
    # warpAffine counts from pixel centres, outlines from pixel corners.
    matrix = np.column_stack([linear, shift + linear.sum(axis=1) / 2 - 0.5])
    extent = np.ceil(outline.max(axis=0) + margin).astype(int).tolist()
    light, cover = (cv2.warpAffine(layer, matrix, extent) for layer in (light, cover))
    return Cutout(light, cover, outline, cutout.upright)


def hazed(cutout: Cutout, air: Floats, rng: np.random.Generator) -> Cutout:
    """Far away: out of focus, and faded towards the colour of the `air` or of the shade."""
    haze, gain = rng.uniform(0, 0.6) * rng.random(), rng.uniform(0.35, 1) ** 0.5
    light = (1 - haze) * gain * cutout.light + haze * cutout.cover[..., None] * air
    blur = rng.uniform(0.3, 0.9)
    light, cover = (cv2.GaussianBlur(layer, (3, 3), blur) for layer in (light, cutout.cover))
    return replace(cutout, light=light.astype(np.float32), cover=cover)


def recoloured(cutout: Cutout, rng: np.random.Generator, person: bool) -> Cutout:
    """Other paint, clothes and light. A person's dark wetsuit may become bare skin."""
    light, cover = cutout.light.copy(), cutout.cover
    colour = light[..., :3]
    if rng.random() < 0.25:
        colour[:] = colour[..., rng.permutation(3)]
    if person and rng.random() < 0.4:
        darkness = np.clip(cover - colour.max(axis=2) / 190, 0, 1)
        skin = _SKIN_BGR * rng.uniform(0.7, 1.4) * rng.uniform(0.9, 1.1, 3)
        colour += darkness[..., None] * skin.astype(np.float32)
    opacity = np.float32(rng.uniform(0.55, 1) if person and rng.random() < 0.3 else 1)
    gain = rng.uniform(0.7, 1.2) * rng.uniform(0.92, 1.08, light.shape[2]) * opacity
    return replace(cutout, light=light * gain.astype(np.float32), cover=cover * opacity)


def repainted(cutout: Cutout, rng: np.random.Generator) -> Cutout:
    """In one of the colours that buoys are painted, with its own shading."""
    light, cover = cutout.light.copy(), cutout.cover
    brightness = light[..., :3].max(axis=2).clip(min=0)
    shading = (0.4 * cover + 0.6 * cover * brightness / max(brightness.max(), 1))[..., None]
    paint = _SIGNAL_COLOURS[rng.choice(5, p=(0.35, 0.2, 0.25, 0.15, 0.05))]
    light[..., :3] = shading * (paint + rng.uniform(-25, 25, 3)) * rng.uniform(0.8, 1.15)
    return replace(cutout, light=light)


def reflection(cutout: Cutout, rng: np.random.Generator) -> Cutout:
    """The dark, upside-down and wave-broken image that an object casts in a slanting view."""
    height, width = cutout.cover.shape
    waves = rng.normal(size=(int(rng.integers(10, 40)), int(rng.integers(3, 10)))).astype(
        np.float32
    )
    depth = np.linspace(1.5, -1, height, dtype=np.float32)[:, None]
    broken = np.clip(2 * (cv2.resize(waves, (width, height)) + depth), 0, 1)
    strength = broken * np.float32(rng.uniform(0.25, 0.85))
    light = cutout.light[::-1] * strength[..., None] * np.float32(rng.uniform(0.05, 0.4))
    return replace(cutout, light=light, cover=cutout.cover[::-1] * strength)


def paste(canvas: Array, cutout: Cutout, left: int, top: int) -> None:
    """Draw in place, with the layers' top left corner at (`left`, `top`)."""
    water, mixed = _mixed(canvas, cutout, left, top)
    water[:] = mixed


def contrast(canvas: Array, cutout: Cutout, left: int, top: int) -> float:
    """The most that `paste` would change a pixel."""
    water, mixed = _mixed(canvas, cutout, left, top)
    return float(np.abs(mixed - water).max(initial=0))


def _mixed(canvas: Array, cutout: Cutout, left: int, top: int) -> tuple[Array, Array]:
    """A view of the canvas under the layers, and what it becomes."""
    x, y = max(left, 0), max(top, 0)
    height, width = cutout.cover.shape
    water = canvas[y : max(top + height, 0), x : max(left + width, 0)]
    part = np.s_[y - top : y - top + water.shape[0], x - left : x - left + water.shape[1]]
    mixed = water * (1 - cutout.cover[part][..., None]) + cutout.light[part]
    return water, np.clip(mixed + 0.5, 0, 255)
