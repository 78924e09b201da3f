"""Single-object tracking beside OpenCV's trackers."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import numpy as np

import seabench
from benchmarks import follow_runner
from benchmarks.harness import DATA, SEABENCH, run_command, table
from benchmarks.onboard import onboard_truth, onboard_video
from seabench.core.arrays import Floats
from seabench.core.assignment import assign
from seabench.core.parallel import thread_map
from seabench.formats.coco.labels import read_coco
from seabench.formats.frames import open_frames
from seabench.formats.frames.writer import VideoWriter
from seabench.formats.io.images import read_image
from seabench.simulate import drone_scene

TITLE = "Following one object"
SCENES, FRAMES, SIZE = 4, 60, (1920, 1080)
_LINK_PIXELS = 70.0
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}

Clips = dict[str, tuple[str, int, Floats]]  # name: film, first frame, labels


def _contrib(scratch: Path) -> str:
    """A folder with opencv-contrib, which cannot share an environment with plain OpenCV."""
    if folder := os.environ.get("SEABENCH_OPENCV_CONTRIB"):
        return folder
    package = f"opencv-contrib-python-headless=={version('opencv-python-headless')}"
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target"]
    subprocess.run([*install, scratch / "contrib", package], check=True)
    return str(scratch / "contrib")


def _simulated(folder: Path) -> Clips:
    clips = {}
    for seed in range(SCENES):
        scene = drone_scene(seed=seed, size=SIZE, frames=FRAMES, swings=seed % 2, boats=1, buoys=0)
        np.save(folder / f"{seed}.npy", list(thread_map(scene.render, range(FRAMES))))
        tracks = [scene.labels[scene.labels.track == t] for t in np.unique(scene.labels.track)]
        whole = [boxes.xywh for boxes in tracks if len(boxes) == FRAMES]
        for n, boxes in enumerate(whole[:1] + whole[1:][-2:]):
            clips[f"{seed}-{n}"] = f"{seed}.npy", 0, boxes
    return clips


def _real(folder: Path) -> Clips:
    """The labels have no identities, so frames are linked by their boxes' common shift."""
    coco = read_coco(DATA / "seadronessee/sample/instances.json")
    rows = np.flatnonzero(coco.images.groups == np.bincount(coco.images.groups).argmax())
    rows = sorted(rows, key=lambda row: coco.images[row].frame_number)
    files = [DATA / "seadronessee/sample/images" / coco.images[row].file_name for row in rows]
    np.save(folder / "real.npy", list(thread_map(read_image, files)))
    labels = [coco.boxes[coco.boxes.frame == row] for row in rows]

    def link(frame: int) -> dict[int, int]:
        steps = labels[frame + 1].centre[None] - labels[frame].centre[:, None]
        gaps = [np.linalg.norm(steps - shift, axis=2) for shift in steps.reshape(-1, 2)]
        best = max(gaps, key=lambda gap: (_LINK_PIXELS - gap[assign(gap, _LINK_PIXELS)]).sum())
        return dict(zip(*assign(best, _LINK_PIXELS), strict=True))

    links = [link(frame) for frame in range(len(rows) - 1)]
    clips = {}
    for first in range(len(labels[0])):
        chain = [first]
        while len(chain) <= len(links) and chain[-1] in links[len(chain) - 1]:
            chain.append(links[len(chain) - 1][chain[-1]])
        clips[str(first)] = (
            "real.npy",
            0,
            np.array([labels[n].xywh[i] for n, i in enumerate(chain)]),
        )
    return clips


def _onboard(folder: Path) -> Clips:
    """Each unbroken stretch of 30 frames or more of USVTrack's vessels and buoys."""
    clips = {}
    for name, truth in onboard_truth().items():
        np.save(folder / f"{name}.npy", list(open_frames(onboard_video(name)).images()))
        for track in np.unique(truth.track):
            own = truth[truth.track == track]
            for rows in np.split(np.arange(len(own)), np.flatnonzero(np.diff(own.frame) > 1) + 1):
                if len(rows) >= 30:
                    first = int(own.frame[rows[0]]) - 1
                    clips[f"{name}-{track}-{first}"] = f"{name}.npy", first, own.xywh[rows]
    return clips


def _compare(folder: Path, clips: Clips, trackers: list[str], contrib: str) -> str:
    listing = {name: (f, at, len(b), b[0].tolist()) for name, (f, at, b) in clips.items()}
    (folder / "clips.json").write_text(json.dumps(listing))
    truth = {name: boxes for name, (_, _, boxes) in clips.items()}
    rows = []
    for tracker in trackers:
        environment = (
            os.environ
            | _ONE_THREAD
            | ({"PYTHONPATH": contrib} if tracker in ("csrt", "kcf") else {})
        )
        command = [sys.executable, follow_runner.__file__, tracker, folder]
        speed = float(subprocess.check_output(command, env=environment))
        scores = seabench.score("uav-sot", truth, folder / tracker).metrics
        rows.append([f"`{tracker}`", scores["success"], scores["precision"], f"{speed:.0f}"])
    return table(["Tracker", "Success", "Precision", "Frames a second"], rows)


def run(scratch: Path) -> Iterator[str]:
    contrib = _contrib(scratch)
    yield (
        f"`csrt`, `kcf` and `mil` are OpenCV {version('opencv-python-headless')}'s, with their "
        "default settings. Each tracker gets the same decoded images and first box, and no "
        "detector. Speed is by CPU time on one thread, and includes starting on the first box."
    )
    clips = _onboard(scratch)
    yield "## Real onboard video"
    yield (
        f"The {len(clips)} stretches of 30 frames or more in USVTrack's two videos, on which `sea` "
        "was tuned. `atom`, `dimp` and `prdimp` run ResNet-18 on the CPU, and were not tuned."
    )
    yield _compare(scratch, clips, ["sea", "csrt", "kcf", "mil", "atom", "dimp", "prdimp"], contrib)

    clips = _simulated(scratch)
    yield "## Simulated flights"
    yield (
        f"{len(clips)} swimmers and boats in {SCENES} scenes of {FRAMES} frames at "
        f"{SIZE[0]}x{SIZE[1]}, half of them with a gimbal swing. Other scenes were used for tuning."
    )
    yield _compare(scratch, clips, ["sea", "csrt", "kcf", "mil"], contrib)

    with VideoWriter(scratch / "flight.mp4") as video:
        for image in np.tile(
            np.load(scratch / "0.npy")[[*range(30), *range(30, 0, -1)]], (3, 1, 1, 1)
        ):
            video.write(image)
    box = ",".join(map(str, clips["0-0"][2][0]))
    cost = run_command(
        [*SEABENCH, "follow", scratch / "flight.mp4", "--box", box, "-o", scratch / "out"]
    )
    yield f"`seabench follow` on {video.count} such frames as MP4, as a whole command: {cost}."

    clips = _real(scratch)
    yield "## A real clip at 2 frames a second"
    yield (
        f"The {len(clips)} swimmers in the first of 94 SeaDronesSee validation frames. The camera "
        "pans by up to six times their size between frames. The boxes are the data set's, and "
        "their identities were linked by a script. `sea` was developed on this clip, so its "
        "figures here are optimistic. The others lose the swimmers early, and then do little work."
    )
    yield _compare(scratch, clips, ["sea", "csrt", "kcf"], contrib)
