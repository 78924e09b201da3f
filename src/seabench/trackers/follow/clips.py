"""Following an object through a whole clip, or through every clip of the official index."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from seabench.core.arrays import Array, Floats
from seabench.core.boxes import Boxes
from seabench.core.errors import InputError, examples
from seabench.formats.frames import FrameSource
from seabench.formats.frames.images import ImageFrames
from seabench.formats.io.files import PathLike
from seabench.formats.io.image_files import ImageFinder
from seabench.formats.mot.sot import read_clip_index, read_sot
from seabench.trackers.follow.baselines import OpenCvFollower
from seabench.trackers.follow.follower import Follower, first_box

Detect: TypeAlias = Callable[[Array, Floats], Boxes]
"""From an image and the object's last box, of shape (1, 4), to the detections in that image."""


class Follows(Protocol):
    def update(self, image: Array, /) -> Floats:
        """The box in the next image."""


Start: TypeAlias = Callable[[Array, ArrayLike], Follows]
TRACKERS: dict[str, Start] = {
    "sea": Follower,
    **{name: partial(OpenCvFollower, name) for name in ("mil", "csrt", "kcf")},
}


def follow(
    images: Iterable[Array | None],
    box: ArrayLike,
    *,
    tracker: str | Start = "sea",
    detect: Detect | None = None,
) -> Floats:
    """One x, y, w, h row for each BGR image, starting with `box`.

    `None` stands for a lost frame, whose row is interpolated between those around it.
    `tracker` is a name, or starts a tracker on the first image and box.
    """
    if isinstance(tracker, str) and tracker not in TRACKERS:
        raise InputError(f"no tracker is named {tracker!r}; choose one of {', '.join(TRACKERS)}")
    if detect and tracker != "sea":
        raise InputError("the baselines cannot snap to a detector; use the sea tracker")
    remaining = iter(images)
    if (first := next(remaining, None)) is None:
        raise InputError("the first frame, which the box belongs to, is missing or unreadable")
    last = first_box(first, box)
    follower = (TRACKERS[tracker] if isinstance(tracker, str) else tracker)(first, box)
    rows, number = {0: last}, 0
    for number, image in enumerate(remaining, 1):
        if image is None:
            continue
        if isinstance(follower, Follower):
            last = _within(image, follower.update(image, detect and detect(image, last[None])))
        else:
            last = follower.update(image)
        rows[number] = last
    numbers, seen = np.arange(number + 1), np.array(list(rows.values()))
    return np.column_stack([np.interp(numbers, list(rows), column) for column in seen.T])


def _within(image: Array, box: Floats) -> Floats:
    """The part of the box inside the image, as labels have it; all of it if none is."""
    whole = image.shape[1::-1]
    low, high = box[:2].clip(0, whole), (box[:2] + box[2:]).clip(0, whole)
    return np.concatenate([low, high - low]) if (high - low >= 1).all() else box


def indexed_clips(
    images: PathLike, index: PathLike, first_boxes: PathLike
) -> dict[str, tuple[FrameSource, Floats]]:
    """The frames and the first box of each clip of ``SeaDronesSee_<split>.json``.

    Of `first_boxes`, a folder of ``<clip>.txt``, only the first rows are used.
    """
    clips, starts, finder = read_clip_index(index), read_sot(first_boxes), ImageFinder(images)
    if not clips or not all(clips.values()):
        raise InputError(
            f"{index}: lists no clips, or a clip with no frames; is it the right file?"
        )
    if missing := [n for n in clips if n not in starts or not starts[n][:1, 2:].prod(1).any()]:
        raise InputError(
            f"{first_boxes}: has no first box for the clips {examples(missing)}; "
            f"give the annotations of the same split as {index}"
        )
    try:
        return {
            name: (ImageFrames(f"clip {name}", finder.require(paths)), starts[name][0])
            for name, paths in clips.items()
        }
    except InputError as error:
        raise InputError(
            f"{error} SeaDronesSee keeps the SOT frames in the MOT archive; give the folder of "
            "its images"
        ) from None
