"""Large detection files, generated in the image of the real validation set."""

import json
from pathlib import Path

import numpy as np

from benchmarks.harness import DATA

REAL_TRUTH = DATA / "seadronessee" / "instances_val.json"
REAL_ENTRY = DATA / "seadronessee" / "result_all_classes.json"


def repeat_truth(copies: int, output: Path) -> dict:
    """The real labels, `copies` times over, amended so that the peers accept them."""
    real = json.loads(REAL_TRUTH.read_bytes())
    truth = real | {"info": {"year": 2022}, "images": [], "annotations": []}
    for copy in range(copies):
        shift = copy * 10_000_000
        for image in real["images"]:
            source = dict(image["source"])
            if copy and "video" in source:
                source["video"] += f"-{copy}"
            truth["images"].append(image | {"id": image["id"] + shift, "source": source})
        truth["annotations"] += [
            box | {"id": box["id"] + shift, "image_id": box["image_id"] + shift, "iscrowd": 0}
            for box in real["annotations"]
        ]
    output.write_text(json.dumps(truth))
    return truth


def full_entry(truth: dict, output: Path, seed: int = 0) -> None:
    """100 boxes an image, as a detector without a threshold gives: 3 a label, the rest clutter."""
    random = np.random.default_rng(seed)
    labels: dict[int, list] = {image["id"]: [] for image in truth["images"]}
    for box in truth["annotations"]:
        labels[box["image_id"]].append([*box["bbox"], box["category_id"]])
    rows = []
    for image in truth["images"]:
        near = np.repeat(np.array(labels[image["id"]], float).reshape(-1, 5), 3, axis=0)[:100]
        corner = random.random((100, 2)) * (image["width"], image["height"])
        boxes = np.column_stack([corner, random.lognormal(3.6, 0.6, (100, 2))])
        classes, scores = random.integers(1, 6, 100), random.beta(1, 12, 100)
        count = len(near)
        wobble = random.normal(0, 0.09, (count, 4)) * near[:, [2, 3, 2, 3]]
        boxes[:count] = np.abs(near[:, :4] + wobble)
        classes[:count] = np.where(random.random(count) < 0.9, near[:, 4], classes[:count])
        scores[:count] = random.random(count)
        rows += [
            {"image_id": image["id"], "category_id": label, "bbox": box, "score": score}
            for label, box, score in zip(
                classes.tolist(), boxes.tolist(), scores.tolist(), strict=True
            )
        ]
    output.write_text(json.dumps(rows))
