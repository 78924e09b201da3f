"""Learned super-resolution before a second look at tiny objects (MaCVi 2023, A.9).

Usage: python super_resolution.py LABELS

A small ESPCN (Shi et al., 2016) learns to double the size of crops around the objects in the first
80% of each clip. On the rest, the detector then sees each tiny box again at twice its size. The
images are halved first, so that more of their objects are tiny.
"""

import sys
from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np
import torch
from torch import nn

import seabench
from seabench.core.boxes import iou
from seabench.datasets.holdout import held_out
from seabench.formats.io.images import read_image
from seabench.inference.fusion import moved

CROP, TINY, STEPS = 48, 20, 1500
Enlarge = Callable[[np.ndarray], np.ndarray]


def bicubic(crop: np.ndarray) -> np.ndarray:
    return cv2.resize(crop, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)


def halved(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def crop_at(image: np.ndarray, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A square around `centre`, and its top left corner."""
    x, y = corner = (centre - CROP / 2).clip(0, np.subtract(image.shape[1::-1], CROP)).astype(int)
    return image[y : y + CROP, x : x + CROP], corner


def as_batch(crops: list[np.ndarray]) -> torch.Tensor:
    return torch.from_numpy(np.stack(crops)).permute(0, 3, 1, 2) / 32 - 4


def learn_to_enlarge(crops: list[np.ndarray]) -> Enlarge:
    """The network learns what bicubic interpolation leaves out."""
    torch.manual_seed(0)
    layers = [nn.Conv2d(3, 32, 5, padding=2), nn.ReLU(), nn.Conv2d(32, 16, 3, padding=1), nn.ReLU()]
    network = nn.Sequential(*layers, nn.Conv2d(16, 12, 3, padding=1), nn.PixelShuffle(2))
    small = [halved(crop) for crop in crops]
    inputs, missing = as_batch(small), as_batch(crops) - as_batch([*map(bicubic, small)])
    optimiser = torch.optim.Adam(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=STEPS)
    for rows in torch.randint(len(crops), (STEPS, 16)):
        optimiser.zero_grad()
        (network(inputs[rows]) - missing[rows]).abs().mean().backward()
        optimiser.step()
        schedule.step()

    def enlarge(crop: np.ndarray) -> np.ndarray:
        detail = 32 * network(as_batch([crop]))[0].detach().permute(1, 2, 0).numpy()
        return (bicubic(crop) + detail).round().clip(0, 255).astype(np.uint8)

    return enlarge


def second_look(detector: seabench.Detector, image: np.ndarray, enlarge: Enlarge) -> seabench.Boxes:
    """The detections, with each tiny one averaged with its match in the enlarged crop."""
    boxes = detector.detect(image)
    xywh, score = boxes.xywh.copy(), boxes.score.copy()
    for row in np.flatnonzero(xywh[:, 2:].max(axis=1) < TINY):
        crop, corner = crop_at(image, boxes.centre[row])
        again = moved(detector.networks[0].find(enlarge(crop), 0.05, None), 0.5, corner)
        fit = iou(again.xywh, xywh[row])
        if fit.max(initial=0) > 0.2:
            xywh[row] = (xywh[row] + again.xywh[fit.argmax()]) / 2
            score[row] += again.score[fit.argmax()]
        score[row] /= 2
    return replace(boxes, xywh=xywh, score=score)


def main(source: str) -> None:
    data = seabench.read_dataset(source)
    labels, files = data.labels, data.image_files()
    last = held_out(labels.images)
    crops: dict[bool, list[np.ndarray]] = {False: [], True: []}
    for row, file in enumerate(files):
        image, centres = read_image(file), labels.boxes.centre[labels.boxes.frame == row]
        crops[bool(last[row])] += [crop_at(image, centre)[0].copy() for centre in centres]
    learned = learn_to_enlarge(crops[False])
    for name, enlarge in (("bicubic", bicubic), ("learned", learned)):
        psnr = np.mean([cv2.PSNR(crop, enlarge(halved(crop))) for crop in crops[True]])
        print(f"{name}: PSNR {psnr:.1f} dB")

    plain, larger = seabench.Detector(), seabench.Detector(settings=seabench.Settings(enlarge=True))
    methods = {
        "default": plain.detect,
        "--enlarge": larger.detect,
        "second look, bicubic": lambda image: second_look(plain, image, bicubic),
        "second look, learned": lambda image: second_look(plain, image, learned),
    }
    rows = np.flatnonzero(last)
    images = {labels.images.ids[row]: halved(read_image(files[row])) for row in rows}
    for name, detect in methods.items():
        found = {key: moved(detect(image), 2.0) for key, image in images.items()}
        scores = seabench.score("uav-det-binary", labels.subset(rows), found).metrics
        print(f"{name}: binary AP {scores['ap']:.3f}, AP50 {scores['ap50']:.3f}")


if __name__ == "__main__":
    main(sys.argv[1])
