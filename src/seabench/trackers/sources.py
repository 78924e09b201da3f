"""Clips to track, from the files that users have."""

from collections import defaultdict, deque
from dataclasses import asdict, dataclass, replace
from itertools import chain, repeat
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING

import numpy as np

from seabench.core.arrays import Ints, expand_ranges
from seabench.core.boxes import Boxes
from seabench.core.camera import Camera
from seabench.core.errors import Findings, InputError
from seabench.core.names import in_natural_order
from seabench.core.pose import Pose, equivalent_focal
from seabench.formats.io.files import PathLike
from seabench.formats.io.image_files import IMAGE_SUFFIXES, VIDEO_SUFFIXES, ImageFinder
from seabench.formats.mot.text import read_detections, refuse_crowds
from seabench.trackers.clips import Clip
from seabench.trackers.geolocation import CameraOrSize

if TYPE_CHECKING:
    from seabench.formats.coco.image_list import Image, ImageList
    from seabench.formats.frames import FrameSource

_USUAL_FPS = 30.0


@dataclass(frozen=True)
class OpenedClip:
    """A clip, and where it came from.

    Attributes:
        ids: the image id of each of its frames, if it is from an image list.
        source: what its images are read from, if it has any.
    """

    clip: Clip
    ids: Ints | None = None
    source: "FrameSource | None" = None

    def entry(self, boxes: Boxes) -> Boxes:
        """Tracks with any image ids for frame numbers, as a `uav-mot` entry has them."""
        if self.ids is None or self.clip.frames is None:
            return boxes
        return replace(boxes, frame=self.ids[np.searchsorted(self.clip.frames, boxes.frame)])

    def finish_reading(self) -> None:
        """Find the gap at the end of a cut-off video, which the detections stop short of."""
        if self.source and self.clip.images and self.source.is_cut_off:
            deque(self.clip.images, maxlen=0)


@dataclass(frozen=True)
class Flight:
    """A flight log and how it goes with a video; the fields are as for `open_telemetry`."""

    log: Path
    focal: float | None = None
    offset: float = 0.0
    recording: int | None = None
    takeoff: float = 0.0
    pitch: float | None = None


def text_clips(
    detections: PathLike,
    findings: Findings,
    fps: float | None = None,
    frames: Path | None = None,
    flight: Flight | None = None,
) -> list[OpenedClip]:
    """Clips from MOTChallenge text. `fps` is by default the video's, or else 30."""
    found = read_detections(detections)
    if flight is not None and (len(found) > 1 or frames is None):
        raise InputError(f"{flight.log}: a flight log goes with one clip's file, and its --frames")
    clips, paths = [], {} if frames is None else _clip_paths(frames)
    for name, boxes in found.items():
        refuse_crowds(boxes.frame, f"{detections}: clip {name}")
        opened = OpenedClip(Clip(boxes, fps or _USUAL_FPS, name=name))
        if frames is not None and len(boxes):
            path = paths.get(name) or _unnamed_frames(frames, name, len(found) == 1)
            opened = _with_frames(opened.clip, path, fps, flight, findings)
        clips.append(opened)
    return clips


def frame_clips(
    frames: Path, findings: Findings, fps: float | None = None, flight: Flight | None = None
) -> list[OpenedClip]:
    """Clips with no detections yet: a video, a folder of images, or a folder of several."""
    own = _own_frames(frames)
    alone = any(file.suffix.lower() in IMAGE_SUFFIXES for file in own.glob("*"))
    name = frames.stem if frames.is_file() else frames.resolve().name
    paths = ({} if alone else _clip_paths(frames)) or {name: own}
    if flight is not None and len(paths) > 1:
        raise InputError(f"{flight.log}: a flight log goes with one video, not with {len(paths)}")
    return [
        _with_frames(Clip(Boxes.from_xywh(), name=name), paths[name], fps, flight, findings)
        for name in in_natural_order(paths)
    ]


def _clip_paths(root: Path) -> dict[str, Path]:
    """The videos and the folders of images in `root` by name."""
    paths: dict[str, Path] = {}
    for path in sorted(root.glob("[!.]*")):
        if path.suffix.lower() in VIDEO_SUFFIXES:
            paths.setdefault(path.stem, path)
        elif any(file.suffix.lower() in IMAGE_SUFFIXES for file in path.glob("**/*")):
            paths[path.name] = _own_frames(path)
    return paths


def _unnamed_frames(root: Path, name: str, only: bool) -> Path:
    """`root` holds nothing of this clip's name, which is right only for a single clip."""
    if only and root.exists():
        return _own_frames(root)
    raise InputError(f"{root}: has no folder or video named {name}; give one for each clip")


def _own_frames(folder: Path) -> Path:
    """MOTChallenge keeps a clip's images in a folder of their own."""
    return folder / "img1" if (folder / "img1").is_dir() else folder


def _with_frames(
    clip: Clip, path: Path, fps: float | None, flight: Flight | None, findings: Findings
) -> OpenedClip:
    from seabench.formats.frames import open_frames
    from seabench.formats.telemetry import open_telemetry

    source = open_frames(path, fps=fps)
    times = source.times()
    detected = clip.detections.frame.tolist() or [1, len(times)]
    first, last = min(detected[0], 1), detected[-1]
    if first < 0 or last - first >= len(times):
        raise InputError(
            f"{path}: has {len(times)} frames, but clip {clip.name} is numbered from "
            f"{detected[0]} to {last}; number the first frame 1"
        )
    numbers = np.arange(first, last + 1)
    times = times[: len(numbers)]
    # Detections past the end of a cut-off video are tracked without images.
    images = chain(source.images(), repeat(None, len(numbers)))
    clip = replace(clip, fps=source.fps, frames=numbers, images=images, times=times)
    if flight is None:
        return OpenedClip(clip, source=source)
    options = asdict(flight)
    with open_telemetry(options.pop("log"), source, **options) as log:
        findings.warnings += log.warnings
        poses = [log.at(time) for time in times.tolist()]
    return OpenedClip(replace(clip, poses=poses, camera=source.size), source=source)


def listed_clips(
    results: PathLike | None,
    images: PathLike,
    findings: Findings,
    fps: float | None = None,
    frames: Path | None = None,
    focal: float | None = None,
) -> tuple[list[OpenedClip], dict[int, str]]:
    """Clips from a COCO result list and its image list, and the names of the classes.

    Without `results`, the clips have no detections yet.
    `fps` is the rate of the videos that the frame numbers count in, however few are listed.
    By default it comes from the images' `date_time`, or else is 30.
    """
    from seabench.formats.dataset import read_labels
    from seabench.formats.predictions import read_predictions

    coco = read_labels(images)
    boxes = Boxes.from_xywh() if results is None else read_predictions(results, coco, findings)
    findings.raise_problems()
    if coco.classes:
        boxes = boxes[~np.isin(boxes.label, list(coco.categories.keys() - coco.classes))]
    boxes = boxes.sorted_by_frame()
    refuse_crowds(boxes.frame, str(results))
    bounds = np.searchsorted(boxes.frame, np.arange(len(coco.images) + 1))
    finder = None
    if frames is not None:
        from seabench.formats.frames.images import ImageFrames

        finder = ImageFinder(frames)
    listed = []
    for name, (rows, numbers) in _videos(coco.images, str(images), findings).items():
        entries = [coco.images[row] for row in rows]
        place, own = expand_ranges(bounds[rows], np.diff(bounds)[rows])
        poses, first = [entry.pose for entry in entries], entries[0]
        camera: CameraOrSize | None
        camera = Camera.pinhole(first.width, first.height, focal) if focal else first.camera
        if not focal and len({entry.camera for entry in entries}) > 1:  # the lens zooms
            camera, poses = (first.width, first.height), list(map(_with_lens, entries))
        if not first.width or all(pose.pitch is None for pose in poses):
            camera = None
        rate = fps or _rate(numbers, poses)
        clip = Clip(replace(boxes[own], frame=numbers[place]), rate, numbers, name=name)
        if camera is not None:
            clip = replace(clip, poses=poses, camera=camera)
        source = None
        if finder is not None:
            source = ImageFrames(str(frames), finder.require(entry.file_name for entry in entries))
            clip = replace(clip, images=source.images())
        ids = [entry.id for entry in entries]
        numbered = all(isinstance(key, int) for key in ids)
        listed.append(OpenedClip(clip, np.array(ids) if numbered else numbers, source))
    return listed, coco.categories


def _with_lens(image: "Image") -> Pose:
    lens = image.camera
    focal_35mm = equivalent_focal(lens.fx, (lens.width, lens.height)) if lens else None
    return image.pose.adjusted(focal_35mm=focal_35mm)


def _rate(frames: Ints, poses: list[Pose]) -> float:
    """Frame numbers a second, if the time stamps keep an even pace with them."""
    times = np.array([pose.time for pose in poses], dtype=np.float64)
    seconds = times[-1] - times[0]
    if not seconds > 0:
        return _USUAL_FPS
    rate = float((frames[-1] - frames[0]) / seconds)
    even = np.abs(times - times[0] - (frames - frames[0]) / rate).max() < 0.1 * seconds
    return rate if even and 0.01 <= rate <= 1000 else _USUAL_FPS


def _videos(images: "ImageList", name: str, findings: Findings) -> dict[str, tuple[Ints, Ints]]:
    """Each clip's rows and frame numbers: by `video_id`, or as the detection set lists them."""
    from seabench.formats.mot.seadronessee import clip_rows, frame_numbers

    if any(image.video_id is not None for image in images):
        numbers = frame_numbers(images, name)
        return {clip: (rows, numbers[rows]) for clip, rows in clip_rows(images, name).items()}
    videos: dict[str, dict[int, int]] = defaultdict(dict)
    for row, image in enumerate(images):
        if image.video and image.frame_number is not None:
            videos[PureWindowsPath(image.video).stem].setdefault(image.frame_number, row)
    if not videos:
        raise InputError(
            f"{name}: no image says which frame of which video it is; "
            "give each a `video_id` and a `frame_index`"
        )
    if left := len(images) - sum(map(len, videos.values())):
        findings.warnings.append(f"{name}: left out {left} images that are stills or repeats")
    tables = {clip: np.array(sorted(videos[clip].items())) for clip in in_natural_order(videos)}
    return {clip: (table[:, 1], table[:, 0]) for clip, table in tables.items()}
