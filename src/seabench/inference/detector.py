"""`Detector`: an image in, boxes out, with any model and any of the search techniques."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from numpy.typing import ArrayLike

from seabench.core.arrays import Array, Floats
from seabench.core.boxes import Boxes, iou
from seabench.core.camera import Camera
from seabench.core.errors import InputError, examples
from seabench.core.images import check_image
from seabench.core.pose import Pose
from seabench.formats.io.files import PathLike, is_path
from seabench.formats.io.images import MAX_BANDS
from seabench.inference.fusion import best_first, clipped, discount_parts, mirrored, moved
from seabench.inference.geometry import scale_for, sky_rows
from seabench.inference.networks import Network, open_network
from seabench.inference.passes import Passes
from seabench.inference.preprocessing import parse_preprocessing
from seabench.inference.water import WaterMapper, discount_land, water_input_size
from seabench.inference.weighted_fusion import fuse

DEFAULT_MODEL = Path(__file__).parent / "models" / "detector.onnx"
#: The score from which the default model's boxes are worth showing; see its model card.
DISPLAY_THRESHOLD = 0.3
#: Boxes down to this score count as candidates and as votes, whatever the final threshold.
_CANDIDATE_SCORE = 0.05
_MAX_UNNAMED_CLASSES = 2000

Model = PathLike | Network


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How a `Detector` searches an image.

    Attributes:
        threshold: the lowest score to report. A low one suits AP; use about 0.3 for display.
        search: `guided` is a full-frame pass followed by crop refinement of small candidates;
            `whole` is the full-frame pass alone; `tiles` covers every pixel at full resolution.
        looks: the largest number of candidates that crop refinement examines.
        enlarge: refine tiny boxes at up to twice the image's resolution.
        tile: the side of a tile; by default, the network's input size.
        overlap: the share of a tile that its neighbour also covers.
        scales: test-time augmentation: search at each multiple of the usual scale, and fuse.
        flip: test-time augmentation: also search the mirrored image, and fuse.
        geometry: given a pose and a focal length, skip the sky and choose the scale.
        water_filter: leave out boxes on land; by default, if the model's card asks for that.
        max_detections: the largest number of boxes for one image.

    Example:
        >>> Settings(threshold=0.3, search="tiles").overlap
        0.2
    """

    threshold: float = 0.05
    search: Literal["guided", "whole", "tiles"] = "guided"
    looks: int = 32
    enlarge: bool = False
    tile: int | None = None
    overlap: float = 0.2
    scales: tuple[float, ...] = (1.0,)
    flip: bool = False
    geometry: bool = True
    water_filter: bool | None = None
    max_detections: int = 100

    def __post_init__(self) -> None:
        rules = {
            "threshold must be from 0 to 1": 0 <= self.threshold <= 1,
            "search must be guided, whole or tiles": self.search in ("guided", "whole", "tiles"),
            "looks must be from 0 to 1000": 0 <= self.looks <= 1000,
            "tile must be at least 64": self.tile is None or self.tile >= 64,
            "overlap must be from 0.05 to 0.6": 0.05 <= self.overlap <= 0.6,
            "each scale must be from 0.1 to 4": self.scales
            and all(0.1 <= scale <= 4 for scale in self.scales),
            "max_detections must be at least 1": self.max_detections >= 1,
        }
        if broken := [rule for rule, holds in rules.items() if not holds]:
            raise InputError(*broken)


class Detector:
    """One or more models, whose boxes are fused. `detect` may be called from several threads.

    Args:
        model: ONNX files; by default the one that ships with seabench.
        classes: the class names in label order, for models whose file has none or other names.
        layout: one of `layouts.LAYOUTS`, for an export that is not recognised.
        preprocessing: the pixel values that an export expects, if not its layout's usual ones,
            such as ``"bgr:255"``; `parse_preprocessing` gives the forms.
        water_model: a file from `seabench train water`, for the water filter. It turns that on.

    Attributes:
        classes: names by label. A model without names has its labels as names.
        find_water: gives the water map of an image, if the water filter is on.

    Example:
        ```python
        detector = seabench.Detector()
        boxes = detector.detect(cv2.imread("frame.jpg"))
        names = [detector.classes[label] for label in boxes.label]
        ```
    """

    def __init__(
        self,
        model: Model | Sequence[Model] | None = None,
        *,
        settings: Settings | None = None,
        classes: Sequence[str] | None = None,
        layout: str | None = None,
        preprocessing: str | None = None,
        water_model: PathLike | None = None,
        providers: Sequence[str] | None = None,
        threads: int | None = None,
    ) -> None:
        self.settings = settings or Settings()
        steps = parse_preprocessing(preprocessing) if preprocessing else None
        models = [model] if is_path(model) or isinstance(model, Network) else model
        self.networks = [
            each
            if isinstance(each, Network)
            else open_network(
                each, layout=layout, preprocessing=steps, providers=providers, threads=threads
            )
            for each in models or [DEFAULT_MODEL]  # type: ignore[union-attr]
        ]
        if (layout or steps) and all(network.has_card for network in self.networks):
            raise InputError(
                f"{self.networks[0].name}: has a card that says how to run it, so "
                f"--{'layout' if layout else 'preprocessing'} does not apply; leave it out"
            )
        filtered = self.settings.water_filter
        if filtered is None:
            filtered = bool(water_model) or all(each.water_filter for each in self.networks)
        self.find_water: Callable[[Array], Array] | None = (
            WaterMapper(water_model, providers, threads) if filtered else None
        )
        self.bands = max(network.bands for network in self.networks)
        names = [_class_names(network, classes) for network in self.networks]
        if any(names) and not all(names):
            raise InputError(
                f"{self.networks[names.index(())].name}: has no class names, so it cannot be "
                "fused with a model that has; give --classes"
            )
        self.named = any(names)
        merged = tuple(dict.fromkeys(name for own in names for name in own))
        self.classes = merged or tuple(map(str, range(_MAX_UNNAMED_CLASSES)))
        self._labels = [
            np.array([self.classes.index(n) for n in own or self.classes]) for own in names
        ]

    @property
    def crops_are_quick(self) -> bool:
        """Whether `hints_only` saves time. A network of a fixed size takes as long for a crop."""
        return self.settings.search == "guided" and not any(each.fixed for each in self.networks)

    def detect(
        self,
        picture: Array,
        pose: Pose | None = None,
        hints: Boxes | ArrayLike | None = None,
        focal: float | None = None,
        *,
        hints_only: bool = False,
    ) -> Boxes:
        """The objects in a uint8 BGR image, best first.

        Args:
            pose: its altitude and pitch choose a metadata expert.
            hints: where tracked objects should be, as xywh. Small ones are refined even if
                the full-frame pass misses them.
            focal: the focal length in pixels. With a pose, it gives the horizon and the scale.
            hints_only: leave out the full-frame pass of a guided search, and so find nothing new.
        """
        wanted = f"uint8 of shape (height, width, {self.bands}), blue first"
        check_image(picture, range(self.bands, MAX_BANDS + 1), wanted)
        settings = self.settings
        height, width = picture.shape[:2]
        if not isinstance(hints, Boxes):
            hints = Boxes.from_xywh(() if hints is None else hints)
        camera, top = None, 0
        if settings.geometry and pose and focal:
            camera = Camera.pinhole(width, height, focal)
            top = sky_rows(camera, pose)
        image = picture[top:]
        places = clipped(moved(hints, shift=np.array([0, -top])), width, height - top).xywh

        views = []
        for mirror in (False, True)[: 1 + settings.flip]:
            shown = cv2.flip(image, 1) if mirror else image
            expected = mirrored(places, width) if mirror else places
            for (network, labels), factor in product(
                zip(self.networks, self._labels, strict=True), settings.scales
            ):
                threshold = min(settings.threshold, _CANDIDATE_SCORE)
                passes = Passes(network, shown[..., : network.bands], threshold, pose)
                found = self._search(passes, factor, expected, camera, hints_only)
                if found.label.max(initial=0) >= len(labels):
                    raise InputError(
                        f"{network.name}: gave the label {found.label.max()}, but has only "
                        f"{len(labels)} class names; give all of them to --classes, from label 0"
                    )
                xywh = mirrored(found.xywh, width) if mirror else found.xywh
                views.append(replace(found, xywh=xywh, label=labels[found.label]))
        boxes = best_first(clipped(moved(fuse(views), shift=np.array([0, top])), width, height))
        if hints_only:
            boxes = boxes[np.flatnonzero(iou(boxes.xywh[:, None], hints.xywh[None]).any(axis=1))]
        return boxes[boxes.score >= settings.threshold][: settings.max_detections]

    def _search(
        self, passes: Passes, factor: float, hints: Floats, camera: Camera | None, hints_only: bool
    ) -> Boxes:
        settings = self.settings
        if settings.search == "tiles":
            scale = factor
            boxes = passes.tiled(scale, settings.tile, settings.overlap)
        else:
            scale = passes.fitting_scale
            if camera and passes.pose and not passes.network.fixed:
                skipped = passes.size[1] / camera.height
                scale = scale_for(camera, passes.pose, scale * skipped**0.5 if scale < 1 else 1)
            scale *= factor
            boxes = passes.around(hints, scale) if hints_only else passes.full_frame(scale)
        water = None
        if self.find_water and not hints_only and len(boxes) + len(hints):
            water = self.find_water(passes.smallest_copy(water_input_size(*passes.size)[0]))
            # Crop refinement is kept for the candidates that can still be reported.
            boxes = boxes[discount_land(boxes, water, passes.size).score >= passes.threshold]
        if settings.search == "guided":
            boxes = passes.with_large_objects(boxes, scale)
        if settings.search == "guided" or settings.enlarge:
            boxes = passes.refine(boxes, scale, hints, settings.looks, settings.enlarge)
        if water is not None:
            boxes = discount_land(boxes, water, passes.size)
        return discount_parts(boxes)


def _class_names(network: Network, given: Sequence[str] | None) -> tuple[str, ...]:
    if given and network.classes and len(given) != len(network.classes):
        raise InputError(
            f"{network.name}: has {len(network.classes)} classes ({examples(network.classes)}), "
            f"but --classes names {len(given)}; give one name for each"
        )
    return tuple(given or network.classes)
