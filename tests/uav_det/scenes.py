"""Small random detection problems, rich in the cases that evaluators get wrong."""

import contextlib
import copy
import io

import numpy as np

STATS = ("ap", "ap50", "ap75", "ap_small", "ap_medium", "ap_large", "ar1", "ar10", "ar100")


def random_problem(seed, crowds=True):
    """Boxes on a coarse grid and few distinct scores, so that both overlaps and scores tie."""
    random = np.random.default_rng(seed)
    ids = random.permutation(50)[: random.integers(1, 9)].tolist()
    step = int(random.choice([4, 16, 32]))

    def box():
        return [
            *(random.integers(-1, 4, 2) * step).tolist(),
            *(random.integers(1, 7, 2) * step).tolist(),
        ]

    annotations, entry = [], []
    for image in ids:
        for _ in range(random.integers(0, 12)):
            bbox = box()
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image,
                    "category_id": int(random.choice([1, 2, 7])),
                    "bbox": bbox,
                    "area": bbox[2] * bbox[3] * float(random.choice([1, 1, 0.5])),
                    "iscrowd": int(crowds and random.random() < 0.15),
                }
            )
        entry += [
            {
                "image_id": image,
                "category_id": int(random.choice([1, 1, 1, 2, 4])),
                "bbox": box(),
                "score": int(random.integers(1, 12)) / 12,
            }
            for _ in range(random.choice([1, 5, 30, 230]))
        ]
    truth = {
        "info": {},
        "images": [
            {"id": key, "file_name": f"{key}.jpg", "width": 400, "height": 400} for key in ids
        ],
        "categories": [{"id": key, "name": f"kind{key}"} for key in (1, 2, 4, 7)],
        "annotations": annotations,
    }
    return truth, [entry[row] for row in random.permutation(len(entry))]


def reference(truth, entry, images=None, classes=None):
    """pycocotools' figures under our names, with `None` for its -1."""
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    with contextlib.redirect_stdout(io.StringIO()):
        labels = COCO()
        labels.dataset = copy.deepcopy(truth)
        labels.createIndex()
        run = COCOeval(labels, labels.loadRes(copy.deepcopy(entry)), "bbox")
        run.params.imgIds = images or run.params.imgIds
        run.params.catIds = classes or run.params.catIds
        run.evaluate()
        run.accumulate()
        run.summarize()
    return {
        name: None if value == -1 else value for name, value in zip(STATS, run.stats, strict=False)
    }


def small_truth():
    """Three images and five classes, one box of each in every image."""
    names = ["ignored", "swimmer", "boat", "jetski", "life_saving_appliances", "buoy"]
    return {
        "info": {"year": "2022"},
        "categories": [{"id": key, "name": name} for key, name in enumerate(names)],
        "images": [
            {
                "id": key,
                "file_name": f"{key}.jpg",
                "width": 1920,
                "height": 1080,
                "meta": {"altitude": 40.0 * (key - 6)},
            }
            for key in (7, 8, 9)
        ],
        "annotations": [
            {
                "id": 10 * key + label,
                "image_id": key,
                "category_id": label,
                "bbox": [300 * label, 100 * key, 40, 30],
                "area": 1200,
                "iscrowd": 0,
            }
            for key in (7, 8, 9)
            for label in range(1, 6)
        ],
    }


def perfect(truth):
    keys = ("image_id", "category_id", "bbox")
    return [{key: box[key] for key in keys} | {"score": 0.9} for box in truth["annotations"]]
