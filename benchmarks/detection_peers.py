"""The peers' ways to the same numbers. Run as a script, it is hotcoco's whole report."""

import contextlib
import io
import json
import sys
import warnings
from bisect import bisect_left

_FIELDS = (
    ("altitude", "height_above_takeoff(meter)", (90, 175)),
    ("gimbal_pitch", "gimbal_pitch(degrees)", (30, 60)),
)


def evaluated(library, labels, found, use_classes=True):
    run = library.COCOeval(labels, found, "bbox")
    if not use_classes:
        run.params.useCats = False
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        run.evaluate()
        run.accumulate()
        run.summarize()
    return run


def plain(library, truth, entry):
    with contextlib.redirect_stdout(io.StringIO()):
        labels = library.COCO(str(truth))
        return evaluated(library, labels, labels.loadRes(str(entry)))


def vernier_plain(truth, entry):
    from vernier.instance import Bbox, Evaluator

    return Evaluator(iou=Bbox()).evaluate(truth.read_bytes(), entry.read_bytes())


def hotcoco_report(truth, entry):
    import hotcoco

    labels = hotcoco.COCO(str(truth))
    found = labels.loadRes(str(entry))
    run = evaluated(hotcoco, labels, found)
    slices = {}
    with open(truth, "rb") as stream:  # noqa: PTH123
        images = json.load(stream)["images"]
    for image in images:
        meta = image["meta"] or {}
        slices.setdefault(image["source"]["drone"], []).append(image["id"])
        for key, other_key, edges in _FIELDS:
            value = meta.get(key, meta.get(other_key))
            row = "unknown" if value is None else bisect_left(edges, value)
            slices.setdefault(f"{key} {row}", []).append(image["id"])
    binary = evaluated(hotcoco, labels, found, use_classes=False)
    return run.results(per_class=True), binary.stats, run.slice_by(slices), run.tide_errors()


if __name__ == "__main__":
    print(hotcoco_report(*sys.argv[1:]))
