"""Every multi-object tracker on real onboard video, as part of `bench_trackers`."""

import os
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

import seabench
from benchmarks.harness import table
from benchmarks.onboard import VIDEOS, onboard_truth, onboard_video
from benchmarks.tracking_peers import PEERS, peer_tracks
from seabench.core.boxes import Boxes
from seabench.formats.frames import open_frames
from seabench.trackers.clips import Clip, track_clip
from seabench.trackers.presets import PRESETS

FAIRMOT, FASTER_RCNN = "SEABENCH_FAIRMOT", "SEABENCH_FASTER_RCNN"
_USE_EMBEDDINGS = ("sea", "deepsort", "movesort", "strongsort", "fairmot")


def detected(name: str, model: seabench.JointDetector) -> Clip:
    images = list(open_frames(onboard_video(name)).images())
    boxes, embeddings = zip(*map(model.detect, images), strict=True)
    frames = np.arange(1, len(images) + 1)
    found = replace(Boxes.concat(boxes), frame=np.repeat(frames, [*map(len, boxes)]))
    kept = found.score >= 0.1
    return Clip(found[kept], 30, frames, images, embeddings=np.concatenate(embeddings)[kept])


def trackers_on_board() -> Iterator[str]:
    yield "## Real onboard video"
    if not (path := os.environ.get(FAIRMOT)):
        yield f"This needs the models that `${FAIRMOT}` and `${FASTER_RCNN}` name."
        return
    model, truth = seabench.JointDetector(path), onboard_truth()
    clips = {name: detected(name, model) for name in VIDEOS}

    def ours(name: str, embeddings: bool, online: bool, clip: Clip) -> Boxes:
        given = clip if embeddings else replace(clip, embeddings=None)
        return track_clip(given, name, online=online).boxes

    def tracktor(clip: Clip) -> Boxes:
        tracker = seabench.Tracktor(os.environ[FASTER_RCNN])
        parts = [tracker.update(image) for image in clip.images]
        return replace(Boxes.concat(parts), frame=np.repeat(clip.frames, [*map(len, parts)]))

    runners: dict[str, Callable[[Clip], Boxes]] = {
        "`sea`, offline": partial(ours, "sea", False, False),
        **{f"`{name}`": partial(ours, name, False, True) for name in PRESETS},
        **{f"`{name}`, embeddings": partial(ours, name, True, True) for name in _USE_EMBEDDINGS},
        **{f"peer {name}": partial(peer_tracks, name) for name in PEERS},
    }
    if os.environ.get(FASTER_RCNN):
        runners["`tracktor`, own detector"] = tracktor
    rows = []
    for name, runner in runners.items():
        start = time.process_time()
        tracks = {video: runner(clip) for video, clip in clips.items()}
        rate = sum(len(clip.images) for clip in clips.values()) / (time.process_time() - start)
        result = seabench.score("uav-mot", truth, tracks)
        by_video = (result.breakdowns["clip"][video]["hota"] for video in VIDEOS)
        scores = (result.metrics[key] for key in ("hota", "idf1", "id_switches"))
        rows.append([name, *by_video, *scores, f"{rate:,.0f}"])
    yield (
        "USVTrack's vessels and buoys, without its distractors. Every tracker gets the images, and "
        f"the detections of FairMOT (`${FAIRMOT}`); Tracktor has a small Faster R-CNN "
        f"(`${FASTER_RCNN}`), and no embedder. [Both](../guides/methods.md#the-benchmarks-models) "
        "trained briefly on `sequence_3`, and never saw `sequence_16`. `sea` was tuned on both. "
        "Speed is by CPU time, and includes detection only for Tracktor."
    )
    header = [*(f"`{video}` HOTA" for video in VIDEOS), "HOTA", "IDF1", "Switches"]
    yield table(["Tracker", *header, "Frames a second"], rows)
