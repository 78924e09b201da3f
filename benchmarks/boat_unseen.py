"""The default boat models on inland water and on real onboard video."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from benchmarks.harness import DATA, table
from benchmarks.onboard import VIDEOS, onboard_video
from seabench.core.boxes import iou
from seabench.formats.io.images import read_image
from seabench.formats.masks.labels import WATER
from seabench.inference.segmenter import Segmenter
from seabench.inference.vessels import VesselDetector
from seabench.pipelines.boat.watch import watch_boat

_PLACES = {"River W06": "usvinland/images/W06*", "Canal X19": "usvinland/images/X19*"}
_PLACES["Open lake"] = "tampere/images/open*"
HELD_OUT = "SEABENCH_HELD_OUT_VESSELS"
_LAST_VESSEL_CLASS = 8


def inland_water(segmenters: Mapping[str, Segmenter]) -> Iterator[str]:
    def water_iou(segmenter: Segmenter, pattern: str) -> float:
        both = either = 0
        for path in (DATA / "inland-water").glob(pattern):
            truth = read_image(path.parents[1] / "water" / f"{path.stem}.png", "grey") > 127
            found = segmenter.segment(read_image(path)) == WATER
            both, either = both + (truth & found).sum(), either + (truth | found).sum()
        return both / either

    yield "## Water in unseen places"
    yield (
        "Water IoU, pooled over pixels, on the sequences of USVInland and Tampere-WaterSeg that "
        "were held out of training. They guided the choice between training runs. The lake's "
        "boat and camera were seen in training, in a channel and at a dock."
    )
    rows = (
        [name, *(water_iou(segmenter, pattern) for pattern in _PLACES.values())]
        for name, segmenter in segmenters.items()
    )
    yield table(["", *_PLACES], rows)


def vessels_on_board(scratch: Path) -> Iterator[str]:
    runs = [(name, "default", "yes", None) for name in VIDEOS]
    if path := os.environ.get(HELD_OUT):
        runs.insert(0, ("sequence_16", f"`${HELD_OUT}`", "no", VesselDetector(Path(path))))
    rows = []
    for number, (name, *labels, detector) in enumerate(runs):
        watch_boat(
            onboard_video(name), folder := scratch / str(number), video=None, detector=detector
        )
        rows.append([name, *labels, *vessel_scores(name, folder / "frames.jsonl")])
    yield "## Vessels in onboard video"
    yield (
        "`watch --boat` with its defaults on USVTrack's videos. A labelled vessel is found in a "
        "frame when a tracked box overlaps it by IoU 0.3. A box is false when it overlaps no "
        "label by that much, the data set's distractors included. The thresholds and the finding "
        "of a moving bow were chosen on `sequence_16`."
    )
    header = [
        "Video",
        "Vessel detector",
        "Trained on",
        "Vessels found",
        "Found as ship",
        "False boxes a frame",
    ]
    yield table(header, rows)


def vessel_scores(name: str, lines: Path, least_iou: float = 0.3) -> list[float]:
    truth = np.loadtxt(DATA / f"usv-track/{name}/gt/gt.txt", delimiter=",")
    records = [json.loads(line) for line in lines.read_text().splitlines()]
    found, named, false = [], [], 0
    for record in records:
        labels, obstacles = truth[truth[:, 0] == record["frame"] + 1], record["obstacles"]
        boxes = np.reshape([each["bbox"] for each in obstacles], (-1, 1, 4))
        ships = np.array([each["kind"] == "ship" for each in obstacles], bool)
        hits = iou(boxes, labels[None, :, 2:6]) >= least_iou
        vessels = hits[:, labels[:, 7] <= _LAST_VESSEL_CLASS]
        found += vessels.any(axis=0).tolist()
        named += vessels[ships].any(axis=0).tolist()
        false += int((~hits.any(axis=1)).sum())
    return [float(np.mean(found)), float(np.mean(named)), false / len(records)]
