"""The default detector: accuracy on unseen places and held-out frames, speed, and each option."""

import os
import shutil
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

import seabench
from benchmarks.detector_places import best_scores, unseen_land, unseen_places, waters_edge
from benchmarks.harness import DATA, SEABENCH, race, run_command, table
from seabench.core.arrays import Array
from seabench.core.boxes import Boxes
from seabench.formats.io.image_files import list_images
from seabench.formats.io.images import read_image
from seabench.inference.detector import DISPLAY_THRESHOLD, Detector, Settings
from seabench.inference.images import resize
from seabench.runtime.session import Session
from seabench.training.detection.cutouts import Cutout, paste, posed
from seabench.training.detection.data import LabelledSet, read_data_set
from seabench.training.detection.pool import decode
from seabench.training.mix import DataSet

TITLE = "Detector"
ROOT = DATA / "seadronessee"
PEER = "SEABENCH_YOLO26N"
HELD_OUT, PREVIOUS = "SEABENCH_HELD_OUT_DETECTOR", "SEABENCH_PREVIOUS_DETECTOR"
NO_SITE, NO_PARK = "SEABENCH_WATER_WITHOUT_SITE", "SEABENCH_WATER_WITHOUT_PARK"
TECHNIQUES = {
    "default": Settings(),
    "`--search whole`": Settings(search="whole"),
    "`--search tiles`": Settings(search="tiles"),
    "`--enlarge`": Settings(enlarge=True),
    "`--flip`": Settings(flip=True),
    "`--scale 0.7 --scale 1 --scale 1.4`": Settings(scales=(0.7, 1.0, 1.4)),
    "`--no-water-filter`": Settings(water_filter=False),
    "`--no-geometry`": Settings(geometry=False),
}


def run(scratch: Path) -> Iterator[str]:
    frames = [read_image(file) for file in list_images(ROOT / "frames-4k")]
    held = read_data_set(DataSet(labels=str(ROOT / "sample"))).split(0.2)[1]
    swimmers = [c for image in held.images for label, c in decode(image, 3).cutouts if label == 0]
    others = {}
    if all(paths := [os.environ.get(name) for name in (HELD_OUT, PREVIOUS, NO_SITE, NO_PARK)]):
        first, previous, *water = map(Path, paths)
        others["previous default"] = Detector(previous)
        yield (
            f"The default model trained on every place, so `${HELD_OUT}` names its twin, "
            f"which held some out. `${PREVIOUS}` names the detector of seabench 0.1.0, and "
            f"`${NO_SITE}` and `${NO_PARK}` water models that were trained without those places."
        )
        unfiltered = Detector(first, settings=Settings(water_filter=False))
        yield from unseen_places({"held-out model": unfiltered, **others})
        yield from unseen_land(first, previous, *water)
    yield from waters_edge(swimmers)
    yield from _accuracy(held, others)
    yield from _tiny(frames, swimmers, others)
    yield from _speed(frames, scratch, others)


def _speed(frames: list[Array], scratch: Path, others: dict[str, Detector]) -> Iterator[str]:
    default = Detector()

    def each(detector: Detector, images: list[Array]) -> None:
        for image in images:
            detector.detect(image)

    sizes = [(3840, 2160), (1920, 1080), (5456, 3632)]
    runners = {
        f"seabench, {w}x{h}, pixels to boxes": partial(
            each, default, [resize(f, w, h) for f in frames]
        )
        for w, h in sizes
    }
    for name, detector in others.items():
        runners[f"{name}, 3840x2160"] = partial(each, detector, frames)
    peer = "YOLO26n, 1920x1088, network alone"
    if path := os.environ.get(PEER):
        session, batch = Session(path), np.random.default_rng(0).random((1, 3, 1088, 1920), "f")
        runners[peer] = lambda: [session.run(batch) for _ in frames]
    times = {name: seconds / len(frames) for name, seconds in race(runners, 3).items()}
    yield "## Speed"
    yield (
        "One frame at a time on all cores, with default settings: the mean over nine real 4K "
        "frames, resized for the other rows. The peer is Ultralytics' `yolo26n.yaml`, untrained, "
        f"exported with `imgsz=(1088, 1920)` and named in `${PEER}`; it runs in the same ONNX "
        "Runtime, taking turns with ours." + ("" if path else " It was absent from this run.")
    )
    yield table(
        ["", "ms a frame", "frames a second", "share of the peer's time"],
        [
            (name, f"{t * 1e3:.1f}", f"{1 / t:.1f}", f"{t / times[peer]:.2f}" if path else "")
            for name, t in times.items()
        ],
    )
    files = list_images(ROOT / "frames-4k")
    rows = []
    for count in (1, 18, 180):
        folder = scratch / str(count)
        folder.mkdir()
        for number in range(count):
            shutil.copy(files[number % len(files)].name, folder / f"{number}.jpg")
        rows.append((count, run_command([*SEABENCH, "detect", folder, "-o", scratch / "o.json"])))
    yield table(["4K JPEG files", "`seabench detect`, with start-up and decoding"], rows)


def _scores(held: LabelledSet, entry: object) -> list[float | None]:
    binary = seabench.score("uav-det-binary", held.labels, entry).metrics
    classes = seabench.score("uav-det", held.labels, entry).metrics
    return [binary["ap50"], binary["ap"], classes["ap50"], classes["ap"]]


def _accuracy(held: LabelledSet, others: dict[str, Detector]) -> Iterator[str]:
    listed = held.labels.images
    images = [read_image(image.path) for image in held.images]
    rows = []
    detectors = {name: Detector(settings=settings) for name, settings in TECHNIQUES.items()}
    for name, detector in (detectors | others).items():
        start = time.perf_counter()
        found = [
            detector.detect(image, row.pose, focal=row.camera and row.camera.fx)
            for row, image in zip(listed, images, strict=True)
        ]
        seconds = (time.perf_counter() - start) / len(listed)
        ids = detector.networks[0].category_ids
        entry = [
            {"image_id": image.id, "category_id": ids[label], "bbox": box, "score": score}
            for image, boxes in zip(listed, found, strict=True)
            for box, score, label in zip(boxes.xywh, boxes.score, boxes.label, strict=True)
        ]
        rows.append((name, *_scores(held, entry), f"{seconds * 1e3:.0f}"))
    theirs = msgspec.json.decode((ROOT / "result_all_classes.json").read_bytes())
    theirs = [row for row in theirs if row["image_id"] in listed.ids]
    rows.insert(1, ("organisers' YOLOv7, trained on 8,930 images", *_scores(held, theirs), ""))
    yield "## Held-out frames of the SeaDronesSee clips"
    yield (
        f"The last 20% of each clip of the sample: {len(listed)} images with "
        f"{len(held.labels.boxes)} boxes. Our model trained on the earlier part of the same clips "
        "and YOLOv7 on other images, so the comparison favours ours. Three classes have three "
        "boxes or fewer, so the columns by class are mostly chance."
    )
    yield table(["", "binary AP50", "binary AP", "AP50", "AP", "ms an image"], rows)


def pasted(frames: list[Array], swimmers: list[Cutout], seed: int) -> Iterator[tuple[Array, Boxes]]:
    """Each frame with twelve held-out swimmers, 10 to 20 px long, below its top quarter."""
    rng = np.random.default_rng(seed)
    for frame in frames:
        image, boxes = frame.copy(), []
        for _ in range(12):
            cutout = swimmers[rng.integers(len(swimmers))]
            size = rng.uniform(10, 20) * cutout.size / np.ptp(cutout.outline, axis=0).max()
            cutout = posed(cutout, size, 0, 1, False)
            corner = rng.integers((0, 540), (3800, 2120))
            paste(image, cutout, *corner.tolist())
            boxes.append([*(corner + cutout.outline.min(axis=0)), *np.ptp(cutout.outline, axis=0)])
        yield image, Boxes.from_xywh(boxes)


def _tiny(
    frames: list[Array], swimmers: list[Cutout], others: dict[str, Detector]
) -> Iterator[str]:
    scenes = list(pasted(frames * 2, swimmers, seed=0))
    results = {}
    names = ("`--search tiles`", "default", "`--search whole`", "`--enlarge`", "with hints")
    detectors = {name: Detector(settings=TECHNIQUES.get(name)) for name in names}
    for name, detector in (detectors | others).items():
        start = time.perf_counter()
        best = []
        for image, truth in scenes:
            hints = replace(truth, xywh=truth.xywh + np.array([8, -8, 0, 0]))
            found = detector.detect(image, hints=hints if name == "with hints" else None)
            best.extend(best_scores(truth, found, 0.5))
        seconds = (time.perf_counter() - start) / len(scenes)
        results[name] = (
            np.mean(np.array(best) > 0),
            np.mean(np.array(best) >= DISPLAY_THRESHOLD),
            seconds,
        )
    full = results["`--search tiles`"]
    yield "## Tiny swimmers in 4K"
    yield (
        f"{12 * len(scenes)} held-out swimmers, shrunk to 10 to 20 px on their longer side, are "
        "pasted into the nine 4K frames, which the model never trained on. Training pastes objects "
        "in the same way, so real swimmers of this size may be harder. A hit needs an IoU of 0.5. "
        "The hints stand for live tracks: the true boxes, 11 px off."
    )
    yield table(
        [
            "",
            "recall",
            "of tiling's",
            f"recall at score {DISPLAY_THRESHOLD}",
            "of tiling's",
            "ms a frame",
        ],
        [
            (name, low, f"{low / full[0]:.0%}", high, f"{high / full[1]:.0%}", f"{t * 1e3:.0f}")
            for name, (low, high, t) in results.items()
        ],
    )
