"""A detector run over images or a video, as a `uav-det` entry."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from seabench.core.arrays import Array, Ints
from seabench.core.boxes import Boxes
from seabench.core.errors import InputError, examples
from seabench.core.images import same_aspect, scale_to
from seabench.core.names import loose_name
from seabench.core.parallel import thread_map
from seabench.core.progress import progress
from seabench.formats.coco.image_list import Image, ImageId
from seabench.formats.coco.labels import Coco
from seabench.formats.coco.results import dump_results
from seabench.formats.frames import Frame, FrameSource, is_video, open_frames
from seabench.formats.frames.images import ImageFrames
from seabench.formats.io.files import File, PathLike
from seabench.formats.io.image_files import IMAGE_SUFFIXES, ImageFinder, list_images
from seabench.formats.io.images import read_image, to_colour
from seabench.inference.detector import Detector
from seabench.inference.fusion import moved
from seabench.inference.images import read_bands

_UNLISTED = -1
_MAX_WORKERS = 8


@dataclass(frozen=True)
class DetectionEntry:
    """The boxes found in one source, as the content of an entry for `task`.

    Attributes:
        frames, boxes: how many frames were searched, and how many boxes were found.
        source: has the gaps, whose warnings are not among `warnings`.
    """

    task: str
    content: bytes
    frames: int
    boxes: int
    source: FrameSource
    warnings: list[str] = field(default_factory=list)


def detect_entry(
    detector: Detector,
    source: PathLike,
    images: Coco | None = None,
    *,
    rename: Mapping[str, str] | None = None,
    every: int = 1,
    workers: int = 1,
    stop: threading.Event | None = None,
) -> DetectionEntry:
    """Detect in an image, a folder or zip of images, or a video, `workers` frames at a time.

    Args:
        images: gives the image ids, the category ids and each image's pose.
        rename: the category name for each of the model's classes that is called otherwise.
        stop: set it to end early, with the boxes found so far.
    """
    warnings: list[str] = []
    categories = _category_ids(detector, images, rename or {}, warnings)
    frames, listed = open_listed(Path(source), images, detector.bands, every, warnings)
    frames.stop = stop or frames.stop
    resized: list[str] = []

    def work(frame: Frame) -> tuple[ImageId, Boxes]:
        image = listed[frame.index] if listed else Image(frame.index)
        stated = (image.width, image.height) if image.width and image.height else frame.size
        scale = scale_to(frame.size, stated)
        if not same_aspect(frame.size, stated):
            raise InputError(
                f"{source}: {image.file_name} is {frame.size[0]} x {frame.size[1]}, but is listed "
                f"as {image.width} x {image.height}; check that --images belongs to these images"
            )
        if stated != frame.size:
            resized.append(image.file_name)
        focal = image.camera.fx / scale[0] if image.camera else None
        return image.id, moved(detector.detect(frame.image, frame.pose, focal=focal), scale)

    wanted = (frame for frame in frames if not listed or frame.index in listed)
    count = len(listed) if listed and every == 1 else frames.count
    ids: list[ImageId] = []
    parts = []
    for key, found in progress(thread_map(work, wanted, workers), "Detecting", count):
        parts.append(
            replace(found, frame=np.full(len(found), len(ids)), label=categories[found.label])
        )
        ids.append(key)
    if not ids and not frames.interrupted:
        raise InputError(f"{source}: has none of the listed frames; check --images")
    if every == 1 and len(ids) < len(listed) and not frames.gaps:
        warnings.append(
            f"{source}: ends before {len(listed) - len(ids):,} of the listed frames, so the entry "
            "has no boxes for them"
        )
    if resized:
        warnings.append(
            f"{examples(sorted(resized))}: not of the listed size; their boxes are scaled to it"
        )
    boxes = Boxes.concat(parts)
    boxes = boxes[boxes.label != _UNLISTED]
    rounded = replace(boxes, xywh=boxes.xywh.round(2), score=boxes.score.round(5))
    content = dump_results(rounded, ids)
    return DetectionEntry("uav-det", content, len(ids), len(boxes), frames, warnings)


def frames_at_once(source: Path, threads: int) -> int:
    """Whole frames side by side use cores better than one frame spread over all of them."""
    return 1 if source.suffix.lower() in IMAGE_SUFFIXES else min(threads, _MAX_WORKERS)


def _category_ids(
    detector: Detector, images: Coco | None, rename: Mapping[str, str], warnings: list[str]
) -> Ints:
    """The category id of each of the detector's classes."""
    if unknown := set(rename) - set(detector.classes):
        raise InputError(
            f"--rename {examples(sorted(unknown))}: the model's classes are "
            f"{examples(detector.classes, 20)}"
        )
    if rename and (images is None or not all(rename.values())):
        raise InputError("--rename takes OURS=THEIRS, where THEIRS is a category of --images")
    names = [rename.get(name, name) for name in detector.classes]
    if images is None or not images.classes:
        own = detector.networks[0].category_ids
        return np.array(own if len(own) == len(names) else range(len(names)))
    listed = {loose_name(name): key for key, name in images.classes.items()}
    ids = np.array([listed.get(loose_name(name), _UNLISTED) for name in names])
    if (ids == _UNLISTED).all():
        if len(listed) == 1:  # the binary challenge's one class is any object
            return np.full(len(ids), next(iter(images.classes)))
        fix = "match them with --rename OURS=THEIRS" if detector.named else "give --classes"
        raise InputError(
            f"{images.name}: its categories ({examples(images.classes.values())}) are none of "
            f"the model's ({examples(names)}); {fix}"
        )
    if detector.named and (ids == _UNLISTED).any():
        dropped = (name for name, key in zip(names, ids, strict=True) if key == _UNLISTED)
        warnings.append(
            f"{images.name} has no category for {examples(dropped)}, so those boxes are left "
            "out; --rename OURS=THEIRS keeps them"
        )
    return ids


def open_listed(
    source: Path, images: Coco | None, bands: int, every: int, warnings: list[str]
) -> tuple[FrameSource, dict[int, Image]]:
    """The frames, and what is listed of each by its number; nothing, for an unlisted video."""
    frames: FrameSource
    if is_video(source):
        frames = open_frames(source, every=every)
        listed = _listed_frames(source, images) if images is not None else {}
    else:
        if images is None:
            files = list_images(source)
            pairs = list(zip(map(Image, _ids_from_names(files)), files, strict=True))
        else:
            pairs = _listed_images(source, images, warnings)
        listed = dict(enumerate(image for image, _ in pairs))
        by_file = {file: image for image, file in pairs}
        frames = ImageFrames(
            str(source),
            [file for _, file in pairs],
            every=every,
            read=lambda file: _read_as_listed(file, by_file[file], bands),
        )
    if images is not None:
        frames.poses = {number: image.pose for number, image in listed.items()}
    return frames, listed


def _read_as_listed(file: File, image: Image, bands: int) -> Array:
    """Some labelling tools pass over the EXIF tag that turns an image; the listed size tells."""
    pixels = read_bands(file, bands)
    if (
        bands == 3
        and image.width != image.height
        and pixels.shape[:2] == (image.width, image.height)
    ):
        return to_colour(read_image(file, "bands"))
    return pixels


def _ids_from_names(files: Sequence[File]) -> Sequence[ImageId]:
    """Numbers where all names are numbers; else stems, or whole paths where stems repeat."""
    stems = [file.path.stem for file in files]
    if all(stem.isdecimal() and len(stem) < 16 for stem in stems):
        numbers = [int(stem) for stem in stems]
        if len(set(numbers)) == len(numbers):
            return numbers
    return stems if len(set(stems)) == len(stems) else [str(file.path) for file in files]


def _listed_images(source: Path, images: Coco, warnings: list[str]) -> list[tuple[Image, File]]:
    finder = ImageFinder(source)
    found = [(image, finder.find(image.file_name or str(image.id))) for image in images.images]
    pairs = [(image, file) for image, file in found if file]
    missing = [image.file_name or image.id for image, file in found if not file]
    if not pairs:
        raise InputError(
            f"{source}: holds none of the images that {images.name} lists "
            f"({examples(missing)}); check that the two belong together"
        )
    if missing and not (source.is_file() and len(finder.files) == 1):
        warnings.append(
            f"{len(missing):,} listed images are not in {source}, so the entry has no boxes for "
            f"them: {examples(missing)}"
        )
    used = {file.path for _, file in pairs}
    if extra := [file.path for file in finder.files if file.path not in used]:
        warnings.append(f"passed over what {images.name} does not list: {examples(extra)}")
    return pairs


def _listed_frames(source: Path, images: Coco) -> dict[int, Image]:
    videos = {image.video for image in images.images}
    names = {str(key): name for key, name in images.videos.items()}
    ours = {video for video in videos if Path(names.get(video, video)).stem == source.stem}
    if not ours and len(videos) > 1:
        raise InputError(
            f"{images.name}: lists several videos ({examples(sorted(videos))}), and none is "
            f"called {source.stem}; name the video file as the list does"
        )
    listed = {
        image.frame_number: image for image in images.images if image.video in (ours or videos)
    }
    if None in listed:
        raise InputError(
            f"{images.name}: has no frame numbers to match with {source}; give a folder of "
            "images, or leave out --images"
        )
    return {number: image for number, image in listed.items() if number is not None}
