"""The default segmenter's accuracy and speed, and `watch --boat`."""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import seabench
from benchmarks.boat_unseen import inland_water, vessels_on_board
from benchmarks.harness import DATA, SEABENCH, race, run_command, table
from seabench.core.arrays import Array
from seabench.core.boxes import iou
from seabench.formats.frames.writer import VideoWriter
from seabench.formats.io.images import read_image
from seabench.formats.masks.mastr import list_samples, split_samples
from seabench.formats.telemetry.flight_csv import format_table
from seabench.formats.telemetry.nmea import format_nmea
from seabench.inference.segmenter import Segmenter
from seabench.inference.vessels import VesselDetector
from seabench.metrics.pixels import score_masks
from seabench.pipelines.boat.entry import detect_mods
from seabench.pipelines.boat.inputs import open_boat_frames
from seabench.pipelines.boat.masks import write_masks
from seabench.pipelines.boat.watch import watch_boat
from seabench.runtime.session import ModelCard, Session
from seabench.scenes.scene import Scene
from seabench.simulate import boat_scene, simulate_task

TITLE = "Segmenting and watching from a boat"
#: Names another segmenter to compare with, such as that of the last release.
PREVIOUS = "SEABENCH_PREVIOUS_SEGMENTER"
MODS_SIZE = (1278, 958)


def run(scratch: Path) -> Iterator[str]:
    previous = {"previous default": Segmenter(path)} if (path := os.environ.get(PREVIOUS)) else {}
    yield from inland_water({"default": Segmenter(), **previous})
    yield from vessels_on_board(scratch)
    yield from _accuracy(previous)
    yield from _latency(scratch)
    yield from _commands(scratch)
    yield from _simulated(scratch)


def _accuracy(previous: dict[str, Segmenter]) -> Iterator[str]:
    held_out = split_samples(list_samples(DATA / "mastr1325"))[1]
    pairs = [(sample.labels(), read_image(sample.image)) for sample in held_out]

    def row(
        change: Callable[[Array], Array] = np.asarray,
        other: Segmenter | None = None,
        **settings: bool,
    ) -> list[object]:
        segment = (other or Segmenter(**settings)).segment
        scores = score_masks(
            (truth, segment(change(x), size=truth.shape[::-1])) for truth, x in pairs
        )
        names = ("mean_iou", "obstacle_iou", "small_found", "false_blobs_per_frame")
        return [scores[name] for name in names]

    rows = {
        "defaults": row(),
        "stretched to 512x384": row(partial(cv2.resize, dsize=(512, 384))),
        "stretched to 1920x1080": row(partial(cv2.resize, dsize=(1920, 1080))),
        "at half the brightness": row(lambda image: image // 2),
        "`--keep-faint`": row(keep_faint=True),
        "`--fill-holes`": row(fill_holes=True),
        "`--refine`": row(refine=True),
        **{name: row(other=segmenter) for name, segmenter in previous.items()},
    }
    yield "## Accuracy on MaSTr1325"
    yield (
        f"The {len(pairs)} held-out MaSTr1325 images, 256x256, without IMU masks. IoU is pooled "
        "over pixels. A small obstacle is a labelled blob of 4 to 328 pixels that touches water, "
        "found when half is covered; a false blob lies wholly on water. These images also guided "
        "the choice between training runs and the limit for faint specks."
    )
    header = ["", "Mean IoU", "Obstacle IoU", "Small obstacles found", "False blobs a frame"]
    yield table(header, ([name, *values] for name, values in rows.items()))


def _lraspp(path: Path) -> Session:
    import torch
    import torchvision

    from seabench.training.export import export_onnx

    class Logits(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            build = torchvision.models.segmentation.lraspp_mobilenet_v3_large
            self.network = build(weights_backbone=None, num_classes=3)

        def forward(self, pixels: torch.Tensor) -> torch.Tensor:
            return self.network(pixels)["out"]

    card = ModelCard(kind="peer", classes=())
    export_onnx(Logits(), (torch.rand(1, 3, 384, 512),), path, card, traced=True)
    return Session(path)


def _latency(scratch: Path) -> Iterator[str]:
    image = read_image(DATA / "boat-view" / "00000.jpg")
    peer, ours, blob = _lraspp(scratch / "peer.onnx"), Segmenter(), cv2.dnn.blobFromImage(image)
    runners = {
        "LR-ASPP, network alone, 512x384": partial(peer.run, blob),
        "ours, pixels to labels, 512x384": partial(ours.segment, image),
        "with `refine`": partial(Segmenter(refine=True).segment, image),
        "with `fill_holes`": partial(Segmenter(fill_holes=True).segment, image),
    }
    for size in (MODS_SIZE, (3840, 2160)):
        runners["ours, {}x{}".format(*size)] = partial(ours.segment, cv2.resize(image, size))
    times = race(runners, repeats=40)
    first = next(iter(times.values()))
    yield "## One frame"
    yield (
        "The peer is torchvision's LR-ASPP MobileNetV3 with three classes, untrained, in ONNX "
        "Runtime with the same settings. Our network runs at 384x288; scaling both ways is timed."
    )
    rows = ([name, f"{1000 * t:.1f}", f"{t / first:.2f}"] for name, t in times.items())
    yield table(["", "Milliseconds", "Share of the peer's"], rows)


def _commands(scratch: Path) -> Iterator[str]:
    river = [cv2.resize(read_image(p), MODS_SIZE) for p in sorted((DATA / "boat-view").iterdir())]
    voyage = simulate_task("voyage", scratch / "rig", frames=1, size=MODS_SIZE).truth.parent
    rig = ["--calibration", voyage / "calibration.yaml", "--camera-height", 1]
    rows = []
    for count in (80, 800):
        clip, out = scratch / f"{count}.mp4", scratch / "out"
        with VideoWriter(clip) as video:
            for image in (river + river[::-1]) * (count // 80):
                video.write(image)
        commands = {"watch --boat": rig, "watch --boat --video none": rig, "segment": []}
        for name, options in commands.items():
            cost = run_command([*SEABENCH, *name.split(), clip, "-o", out, *options])
            shutil.rmtree(out)
            rows.append([f"`{name}`", count, cost, f"{count / cost.seconds:.0f}"])
    yield "## Whole commands"
    yield "Real river video, enlarged to 1278x958 MPEG-4 and looped. Start-up is included."
    yield table(["", "Frames", "Time and peak memory", "Frames a second"], rows)


def _simulated(scratch: Path) -> Iterator[str]:
    truth = simulate_task("usv-seg", scratch / "set", images=True, clips=6, frames=5).truth
    write_masks(open_boat_frames(truth), scratch / "masks", Segmenter())
    (scratch / "boxes.json").write_bytes(detect_mods(truth, Segmenter(), VesselDetector()).content)
    masks = seabench.score("usv-seg", truth, scratch / "masks").metrics
    boxes = seabench.score("usv-det", truth, scratch / "boxes.json").metrics
    yield "## Simulated scenes"
    yield "These figures come from the simulator, and say nothing about real MODS."
    rows = [["usv-seg", name, masks[name]] for name in ("f1", "f1_danger", "mu_r")]
    rows += [["usv-det", name, boxes[name]] for name in ("f1_agnostic", "f1_danger")]
    yield table(["Task", "Metric", "Value"], rows)
    yield from _voyages(scratch)


def _voyages(scratch: Path) -> Iterator[str]:
    rows = []
    for shore, metres in (("35 to 130 m", None), ("12 to 42 m", 42.0)):
        scenes = [_voyage(scratch / f"{shore} {seed}", seed, metres) for seed in range(2)]
        for imu in (True, False):
            results = [row for folder, scene in scenes for row in _compare(folder, scene, imu)]
            true, found, least, cpa, tcpa = np.array(results, dtype=float).T
            near, far, tracked = true <= 15, true > 20, np.isfinite(least)
            shares = [
                tracked[near].mean(),
                *((least[w & tracked] <= 15).mean() for w in (near, far)),
            ]
            errors = [f"{np.nanmedian(abs(found / true - 1)[near]):.1%}"]
            errors += [f"{np.nanmedian(abs(each[true <= 30])):.1f}" for each in (cpa, tcpa)]
            rows.append([shore, "the IMU" if imu else "the water", *shares, *errors])
    yield (
        "Two simulated 20 s voyages towards each shore, with the default segmenter, a camera 1 m "
        "up and an exact NMEA log. An object is tracked when a box overlaps it by IoU 0.3, and its "
        "true range is that of its box's foot. The shares of alerts are among tracked objects. "
        "Errors are medians: of the range within 15 m, and of CPA and TCPA within 30 m."
    )
    header = ["Shore", "Attitude from", "Tracked within 15 m", "Alerts within 15 m"]
    yield table(
        [*header, "Alerts beyond 20 m", "Range error", "CPA error, m", "TCPA error, s"], rows
    )


def _voyage(folder: Path, seed: int, shore: float | None) -> tuple[Path, Scene]:
    scene = boat_scene(seed=100 + seed, size=(640, 480), fps=5, frames=100)
    if shore:  # the ships would lie on land
        setting = replace(scene.setting, shore=(0.0, shore))
        scene = replace(scene, setting=setting, bodies=scene.bodies[2:])
    with VideoWriter(folder / "voyage.mp4", scene.fps) as video:
        for image in scene.frames():
            video.write(image)
    (folder / "imu.csv").write_text(format_table(scene.logged))
    (folder / "gps.nmea").write_text(format_nmea(scene.poses))
    return folder, scene


def _compare(folder: Path, scene: Scene, imu: bool) -> Iterator[list[float | None]]:
    """For each object in each frame: its true range, our two, and the CPA and TCPA errors."""
    rig = {"calibration": scene.camera, "camera_height": 1, "nmea": folder / "gps.nmea"}
    log = folder / "imu.csv" if imu else None
    watch_boat(folder / "voyage.mp4", folder / "out", imu=log, video=None, **rig)
    for index, line in enumerate((folder / "out/frames.jsonl").read_text().splitlines()[:-1]):
        obstacles, labels = json.loads(line)["obstacles"], scene.labels_at(index)
        feet = labels.xywh[:, :2] + labels.xywh[:, 2:] * (0.5, 1)
        ranges = np.hypot(*scene.views[index].to_water(feet).T)
        now, later = (scene.water_positions(n)[labels.track - 1] for n in (index, index + 1))
        for box, true, place, velocity in zip(
            labels.xywh, ranges, now, (later - now) * scene.fps, strict=True
        ):
            seen = next((o for o in obstacles if iou(np.array(o["bbox"]), box) >= 0.3), {})
            tcpa = max(-place @ velocity / (velocity @ velocity), 0)
            cpa = max(np.hypot(*(place + tcpa * velocity)) - box[2] / 2 / scene.camera.fx * true, 0)
            errors = [seen["cpa"] - cpa, seen["tcpa"] - tcpa] if seen.get("tcpa") else [None, None]
            yield [true, seen.get("range"), seen.get("min_range"), *errors]
