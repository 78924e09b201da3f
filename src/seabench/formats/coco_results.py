"""COCO result lists: one object a box."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import msgspec
import numpy as np

from seabench.core.boxes import Boxes, invalid_rows
from seabench.core.errors import Findings, examples
from seabench.formats.coco import Box, Number, box_objects
from seabench.formats.files import is_path, one_file
from seabench.formats.image_list import AMBIGUOUS, UNLISTED, ImageId, ImageList
from seabench.formats.jsonio import convert, encode_json, read_json

_EXPECTED = "a COCO result list: [{image_id, category_id, bbox: [x, y, w, h], score}, ...]"


class _Result(msgspec.Struct, gc=False):
    image_id: ImageId
    category_id: Number
    bbox: Box
    score: float


class _Tracked(msgspec.Struct, gc=False):
    image_id: ImageId
    track_id: Number
    bbox: Box
    category_id: Number = 1
    score: float = 1.0


def source_name(source: Any) -> str:
    return str(source) if is_path(source) else "the predictions"


def read_results(
    source: Any, images: ImageList, findings: Findings, *, tracked: bool = False
) -> Boxes:
    """Boxes in file order, with `frame` a row of `images`. Faulty rows go to `findings` instead.

    With `tracked`, each needs a `track_id`, and may leave out its class and score.
    """
    name = source_name(source)
    shape: Any = list[_Tracked] if tracked else list[_Result]
    if is_path(source):
        rows = read_json(one_file(source, ".json"), shape, _EXPECTED)
    else:
        rows = convert(source, name, shape, _EXPECTED)
    ids = [row.image_id for row in rows]
    boxes = Boxes(
        np.fromiter(chain.from_iterable([row.bbox for row in rows]), np.float64).reshape(-1, 4),
        np.array([row.score for row in rows], dtype=np.float64),
        np.array([row.category_id for row in rows], dtype=np.int64),
        images.rows(ids),
        np.array([row.track_id for row in rows] if tracked else [-1] * len(rows), dtype=np.int64),
    )
    return _sound_rows(boxes, ids, images, name, findings)


def _sound_rows(
    boxes: Boxes, ids: Sequence[ImageId], images: ImageList, name: str, findings: Findings
) -> Boxes:
    bad = invalid_rows(boxes.xywh, boxes.score)
    if len(bad):
        findings.problems.append(
            f"{name}: entries {examples(f'[{row}]' for row in bad)} have a negative size or a "
            f"value that is not finite, the first being {boxes.xywh[bad[0]].tolist()} with score "
            f"{boxes.score[bad[0]]}; a box is x, y, width, height"
        )
    for code, fault in (
        (
            UNLISTED,
            f"are not in the image list, whose ids look like {examples(images.ids[:3])}. Are "
            "these predictions for another split, such as test against validation labels? "
            "Use the `id` of each entry in `images`",
        ),
        (AMBIGUOUS, "could each be one image's id or another's file name; give the `id` as listed"),
    ):
        if len(rows := np.flatnonzero(boxes.frame == code)):
            lost = examples(map(repr, dict.fromkeys(ids[row] for row in rows)))
            findings.problems.append(f"{name}: the image ids {lost} (from [{rows[0]}] on) {fault}")
    sound = boxes.frame >= 0
    sound[bad] = False
    return boxes if sound.all() else boxes[sound]


def dump_results(boxes: Boxes, ids: Sequence[ImageId]) -> bytes:
    """A result list; `boxes.frame` indexes `ids`."""
    rows = box_objects(boxes, ids)
    for row, score in zip(rows, boxes.score.tolist(), strict=True):
        row["score"] = score
    return encode_json(rows)
