"""Colour augmentation: other water, weather and cameras for a training crop."""

import cv2
import numpy as np

from seabench.core.arrays import Array, Floats


class Augmentations(frozenset[str]):
    """The names of the augmentations in use."""

    def happens(self, name: str, chance: float, rng: np.random.Generator) -> bool:
        return name in self and rng.random() < chance


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def _colour(rng: np.random.Generator, hsv: tuple[float, float, float], bands: int) -> Floats:
    bgr = cv2.cvtColor(np.array([[hsv]], np.float32), cv2.COLOR_HSV2BGR)[0, 0]
    return np.concatenate([bgr, hsv[2] * rng.uniform(0.2, 1, bands - 3)])


def tint_water(image: Array, rng: np.random.Generator) -> Array:
    """Move the water to another colour and roughness, while black and white stay what they are."""
    bands = image.shape[2]
    water = np.median(image[::16, ::16].reshape(-1, bands), axis=0).clip(20, 230)
    # Silt and algae make water brown or olive, but never as vivid as a lawn.
    hue, vivid = (
        (rng.uniform(140, 230), 0.85) if rng.random() < 0.75 else (rng.uniform(25, 140), 0.4)
    )
    target = _colour(rng, (hue, vivid * rng.random() ** 1.6, rng.uniform(35, 215)), bands)
    target = (target + rng.random() ** 3 * (water - target)).clip(8, 240)
    slope = log_uniform(rng, 0.7, 2.0)
    curves = []
    for old, new in zip(water, target, strict=True):
        below, above = max(new - 15 * slope, new / 3), min(new + 15 * slope, 250)
        knots = ([0, old - 15, old, old + 15, 255], [0, below, new, above, 255])
        curves.append(np.interp(np.arange(256), *knots))
    return cv2.LUT(image, np.stack(curves, axis=1).astype(np.uint8)[None])


def shift_hue(image: Array, rng: np.random.Generator) -> Array:
    """Give land the colours of other soils, crops and seasons."""
    mixing = np.eye(image.shape[2])
    mixing += rng.uniform(0.3, 1) * (rng.permutation(mixing) - mixing)
    return cv2.transform(image, mixing * log_uniform(rng, 0.8, 1.6))


def add_sunlight(image: Array, rng: np.random.Generator) -> Array:
    """Stronger colours and more contrast, as on a bright day."""
    saturation, contrast = rng.uniform(1, 2.2), rng.uniform(1, 1.7)
    mixing = contrast * (saturation * np.eye(3) + (1 - saturation) / 3)
    mean = image[::8, ::8].mean()
    shift = mean + rng.uniform(0, 0.5) * (140 - mean) - contrast * mean
    return cv2.transform(image, np.column_stack([mixing, np.full(3, shift)]))


def vary_camera(image: Array, rng: np.random.Generator) -> Array:
    """Another camera: exposure, white balance, saturation, focus, noise and compression."""
    bands = image.shape[2]
    gain = log_uniform(rng, 0.75, 1.3) * rng.uniform(0.93, 1.07, bands)
    haze = rng.uniform(0, 0.35) if rng.random() < 0.2 else 0.0
    curve = (np.linspace(0, 1, 256)[:, None] ** log_uniform(rng, 0.75, 1.35)) * gain
    table = (255 * (curve * (1 - haze) + 0.7 * haze)).clip(0, 255)
    image = cv2.LUT(image, table.astype(np.uint8)[None])
    if bands == 3 and rng.random() < 0.5:
        saturation = rng.uniform(0.4, 1.4)
        image = cv2.transform(image, saturation * np.eye(3) + (1 - saturation) / 3)
    focus = rng.random()
    if focus < 0.15:
        image = cv2.GaussianBlur(image, (5, 5), rng.uniform(0.4, 1.1))
    elif focus < 0.4:
        more = rng.uniform(0.3, 1.5)
        image = cv2.addWeighted(image, 1 + more, cv2.blur(image, (3, 3)), -more, 0)
    if rng.random() < 0.2:
        noise = rng.standard_normal((*image.shape[:2], 1), np.float32) * rng.uniform(1, 6)
        image = (image + noise).clip(0, 255).astype(np.uint8)
    if bands == 3 and rng.random() < 0.25:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 95))]
        image = np.asarray(cv2.imdecode(cv2.imencode(".jpg", image, quality)[1], 1))
    return image
