"""The detector on places that it was not trained on, as part of `bench_detector`."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import cv2
import numpy as np

from benchmarks.harness import DATA, table
from seabench.core.boxes import Boxes, iou
from seabench.formats.io.image_files import list_images
from seabench.formats.io.images import read_image
from seabench.inference.detector import DISPLAY_THRESHOLD, Detector, Settings
from seabench.metrics.matching import overlaps
from seabench.training.detection.cutouts import Cutout, paste, posed
from seabench.training.detection.data import LabelledSet, read_data_set
from seabench.training.detection.validation import LOOSE_IOU, predict, scores_of
from seabench.training.mix import DataSet

_THRESHOLDS = (0.1, 0.2, 0.3, 0.4, 0.5)


def held_out_sets() -> dict[str, LabelledSet]:
    """What recipes/detector/data.toml holds out, apart from the ends of SeaDronesSee's clips."""
    swimmers = DataSet(labels=str(DATA / "drone-swimmers"), unlabelled=("boat", "buoy"))
    whole = read_data_set(swimmers)
    return {
        "harbour": whole.split(["harbour"])[1],
        "race": whole.split(["race"])[1],
        "boats": read_data_set(DataSet(labels=str(DATA / "boat-photos"))).split(0.2)[1],
        "site": read_data_set(DataSet(labels=str(DATA / "drone-land"))).split(["site"])[1],
    }


def unseen_places(detectors: Mapping[str, Detector]) -> Iterator[str]:
    """The first of `detectors` also gets a table of thresholds."""
    sets = held_out_sets()
    found = {
        name: {place: predict(detector, held) for place, held in sets.items()}
        for name, detector in detectors.items()
    }
    columns = {
        "swimmers, harbour": ("harbour", "ap20_swimmer"),
        "swimmers, race in surf": ("race", "ap20_swimmer"),
        "buoys": ("boats", "ap20_buoy"),
        "boats": ("boats", "ap20_boat"),
        "false alarms a land image": ("site", "false_alarms"),
    }
    scores = {
        name: {place: scores_of(boxes, sets[place]) for place, boxes in own.items()}
        for name, own in found.items()
    }
    yield "## Places that were not trained on"
    yield (
        f"AP with a hit at IoU {LOOSE_IOU}, and false alarms at score {DISPLAY_THRESHOLD}. The "
        "harbour (114 frames of one swimmer) and the race (16 frames, 96 boxes) are from "
        "`drone-swimmers`, which labels only people, so boxes called boats or buoys are left out "
        "there. Buoys and boats are the last 121 of `boat-photos`, mostly seen from the shore or a "
        "deck. The land is the 12 photos of a building site in `drone-land`, without the water "
        "filter. The harbour and the race guided the design of the training."
    )
    yield table(
        ["", *columns],
        [(name, *(own[p][key] for p, key in columns.values())) for name, own in scores.items()],
    )
    first = next(iter(found.values()))
    rows = []
    for threshold in _THRESHOLDS:
        row: list[float] = []
        for place in ("harbour", "race"):
            shown, truth = first[place][first[place].score >= threshold], sets[place].labels.boxes
            pairs = overlaps(shown, truth, LOOSE_IOU)
            row.append(len(set(pairs.truth)) / len(truth))
            row.append((len(shown) - len(set(pairs.predicted))) / len(sets[place].images))
        rows.append((str(threshold), *row))
    yield "The first of those by threshold. False alarms are per image."
    header = ["harbour: recall", "false alarms", "race: recall", "false alarms"]
    yield table(["lowest score", *header], rows)


def unseen_land(first: Path, previous: Path, no_site: Path, no_park: Path) -> Iterator[str]:
    site, park = held_out_sets()["site"], read_data_set(DataSet(images=str(DATA / "dji-photos")))
    rows = []
    for *names, land, detector, water in (
        ("building site", "held-out model", site, first, no_site),
        ("building site", "previous default", site, previous, no_site),
        ("lakeside park", "previous default", park, previous, no_park),
    ):
        pair = [
            Detector(detector, water_model=water, settings=Settings(water_filter=on))
            for on in (False, True)
        ]
        rows.append([*names, *(scores_of(predict(d, land), land)["false_alarms"] for d in pair)])
    yield "## The water filter on unseen land"
    yield (
        "False alarms an image, where neither the detector nor the water model has seen the place. "
        "The park is the 18 `dji-photos`, and its false alarms include the rocks in and beside the "
        "lake. The filter's thresholds were chosen on these two places."
    )
    yield table(["Place", "Detector", "without the filter", "with it"], rows)


def waters_edge(swimmers: list[Cutout]) -> Iterator[str]:
    rng = np.random.default_rng(0)
    detectors = [Detector(settings=Settings(water_filter=on)) for on in (True, False)]
    rows = []
    for name in ("tampere", "usvinland"):
        folder, scores = DATA / "inland-water" / name, []
        files = list_images(folder / "images")
        for file in files[:: len(files) // 40]:
            image = read_image(file)
            water = read_image(folder / "water" / f"{Path(file.name).stem}.png", "grey") > 127
            edge = np.argwhere(water & (cv2.erode(water.astype(np.uint8), None) == 0))[:, ::-1]
            boxes = []
            for centre in rng.permutation(edge)[:3]:
                cutout = posed(swimmers[rng.integers(len(swimmers))], 20, 0, 1, False)
                low, extent = cutout.outline.min(axis=0), np.ptp(cutout.outline, axis=0)
                corner = (centre - low - extent / 2).astype(int)
                paste(image, cutout, *corner.tolist())
                boxes.append([*(corner + low), *extent])
            truth = Boxes.from_xywh(boxes)
            scores.append([best_scores(truth, each.detect(image), LOOSE_IOU) for each in detectors])
        on, off = np.concatenate(scores, axis=1) >= DISPLAY_THRESHOLD
        rows.append((name, len(on), int(off.sum()), int(on.sum())))
    yield "## People at the water's edge"
    yield (
        "Held-out swimmers of 20 px are pasted with their centres on the labelled waterline of "
        "`inland-water`, which includes the outline of the boat's own bow. The water model was "
        f"trained on `usvinland`, but not on `tampere`. A hit needs a score of {DISPLAY_THRESHOLD}."
    )
    yield table(["", "swimmers", "found with `--no-water-filter`", "found by default"], rows)


def best_scores(truth: Boxes, found: Boxes, least_iou: float) -> np.ndarray:
    """The highest score of a prediction that hits each true box, or 0."""
    hit = iou(truth.xywh[:, None], found.xywh[None]) >= least_iou
    return (hit * found.score).max(axis=1, initial=0)
