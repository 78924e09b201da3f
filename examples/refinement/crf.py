"""A conditional random field on the segmenter's output (MaCVi 2023, C.3).

Usage: python crf.py MASTR1325

This is mean-field inference for the dense CRF of Krähenbühl and Koltun (2011), with its kernels cut
to a window, as Teichmann and Cipolla (2018) do. It is scored on the images that the default
segmenter did not train on.
"""

import sys
import time
from functools import partial

import cv2
import numpy as np

import seabench
from seabench.formats.io.images import read_image
from seabench.formats.masks.mastr import list_samples, split_samples
from seabench.inference.mask_repair import drop_faint
from seabench.inference.segmenter import logits_of
from seabench.metrics.pixels import score_masks

RADIUS, ITERATIONS = 3, 5
#: The appearance kernel's deviations, in pixels and in grey levels.
NEAR, ALIKE = 3.0, 10.0


def crf_labels(segmenter: seabench.Segmenter, weight: float, image: np.ndarray) -> np.ndarray:
    height, width = image.shape[:2]
    logits = drop_faint(logits_of(segmenter.sessions[0], image, None), 1.0)
    unary = np.stack([cv2.resize(plane, (width, height)) for plane in logits])
    colours = image.transpose(2, 0, 1).astype(np.float32)
    shifts = [(y - RADIUS, x - RADIUS) for y, x in np.ndindex(2 * RADIUS + 1, 2 * RADIUS + 1)]
    shifts.remove((0, 0))

    def neighbours(planes: np.ndarray) -> list[np.ndarray]:
        padded = np.pad(planes, ((0, 0), (RADIUS, RADIUS), (RADIUS, RADIUS)), mode="edge")
        return [padded[:, RADIUS + y :, RADIUS + x :][:, :height, :width] for y, x in shifts]

    kernels = np.array(
        [
            np.exp(
                -((other - colours) ** 2).sum(0) / (2 * ALIKE**2) - (x * x + y * y) / (2 * NEAR**2)
            )
            for (y, x), other in zip(shifts, neighbours(colours), strict=True)
        ]
    )
    kernels *= weight / (kernels.sum(axis=0) + 1)
    energy = unary
    for _ in range(ITERATIONS):
        odds = np.exp(energy - energy.max(axis=0))
        # Under the Potts model, each neighbour pulls a pixel towards its own label.
        pulls = zip(kernels, neighbours(odds / odds.sum(axis=0)), strict=True)
        energy = unary + sum(kernel * chances for kernel, chances in pulls)
    return energy.argmax(axis=0).astype(np.uint8)


def main(source: str) -> None:
    held = split_samples(list_samples(source))[1]
    images, plain = [read_image(sample.image) for sample in held], seabench.Segmenter()
    methods = {"default": plain.segment, "--refine": seabench.Segmenter(refine=True).segment}
    methods |= {f"CRF, weight {n}": partial(crf_labels, plain, n) for n in (1, 4)}
    for name, segment in methods.items():
        start = time.perf_counter()
        masks = [segment(image) for image in images]
        milliseconds = 1000 * (time.perf_counter() - start) / len(images)
        scores = score_masks(zip((sample.labels() for sample in held), masks, strict=True))
        print(
            f"{name}: mean IoU {scores['mean_iou']:.4f}, small obstacles found "
            f"{scores['small_found']:.2f}, {milliseconds:.0f} ms"
        )


if __name__ == "__main__":
    main(sys.argv[1])
