"""Model-made labels for a folder of images: masks from the water probe, boxes from any detector."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import msgspec
import numpy as np

from seabench.core.arrays import Array
from seabench.core.boxes import Boxes
from seabench.core.errors import InputError, examples
from seabench.core.names import plain_name
from seabench.core.progress import progress
from seabench.formats.coco.corrections import Correction
from seabench.formats.coco.image_list import ImageList
from seabench.formats.coco.labels import Coco, dump_coco, dump_labels
from seabench.formats.io.images import read_image, write_image
from seabench.formats.io.output import write_file
from seabench.formats.masks.labels import OBSTACLE, write_mask
from seabench.inference.detector import Detector
from seabench.inference.entry import detect_entry
from seabench.inference.water import discount_land
from seabench.metrics.matching import overlaps
from seabench.report.review import review_page
from seabench.training.detection.data import LabelledSet
from seabench.training.detection.pool import TrainingImage
from seabench.training.teacher.features import PatchFeatures
from seabench.training.teacher.outlines import ObjectMasker
from seabench.training.teacher.probe import Probe

MASKS, LABELS, BASE, REVIEW, MIX = "masks", "labels.json", "base.json", "review.html", "data.toml"
OBJECTS = "objects"
OUTPUTS = (f"{MASKS}/**/*.png", f"{OBJECTS}/**/*.png", LABELS, BASE, REVIEW, MIX)
#: A box that shares this much of its area with a given label is that object, or a part of it.
_COVERED = 0.3


@dataclass
class Autolabeller:
    """Writes model-made labels for `given`, whose own labels are kept as they are.

    Attributes:
        folder: where its images are.
        output: the folder to write in.
        warnings: what the work has to say.
    """

    given: LabelledSet
    folder: Path
    output: Path
    warnings: list[str] = field(default_factory=list)
    _water: list[Array] = field(default_factory=list)

    def write_masks(self, probe: Probe, size: int) -> None:
        """A mask of obstacle, water and sky for each image, seen with a longer side of `size`."""
        pairs, extract = self._with_mask_names(), PatchFeatures(probe.teacher)
        for image, path in progress(pairs, "Labelling water and sky"):
            chances = probe.probabilities(extract(read_image(image.path), size))
            self._water.append(1 - chances[..., OBSTACLE])
            labels = cv2.resize(chances, image.size).argmax(axis=2).astype(np.uint8)
            write_mask(self.output / MASKS / path, labels)

    def write_objects(self) -> int:
        """A mask of the objects that training can paste, for each image that has some."""
        pairs = [(image, path) for image, path in self._with_mask_names() if len(image.separate)]
        mask_of = ObjectMasker()
        for image, path in progress(pairs, "Outlining objects"):
            mask = mask_of(read_image(image.path), image.separate.xyxy)
            write_image(self.output / OBJECTS / path, mask.astype(np.uint8) * 255)
        return len(pairs)

    def write_boxes(
        self, detector: Detector, only: Collection[str], rename: Mapping[str, str]
    ) -> int:
        """The labels with the detector's new boxes, and a page to review those. Gives their number.

        Boxes that the masks put on land are left out, so write those first.
        """
        base = self._base([rename.get(name, name) for name in detector.classes], only)
        found = self._new_boxes(detector, base, only, rename)
        both = dump_coco(
            base.images,
            base.categories,
            Boxes.concat([base.boxes, found]),
            description=f"The last {len(found)} annotations are model-labelled.",
            crowd=np.pad(base.crowd, (0, len(found))),
        )
        write_file(self.output / LABELS, both)
        write_file(self.output / BASE, dump_labels(base))
        proposals = [
            Correction(
                image_id=base.images.ids[row], category_id=label, bbox=tuple(box), suspicion=score
            )
            for row, label, box, score in zip(
                *(
                    column.tolist()
                    for column in (found.frame, found.label, found.xywh, found.score)
                ),
                strict=True,
            )
        ]
        write_file(self.output / REVIEW, review_page(base, proposals, self.folder))
        return len(found)

    def write_mix(self) -> None:
        """A data-set file for `seabench train detector` that names what was written."""
        entries = {"images": str(self.folder.resolve()), "credit": "model-labelled"}
        if (self.output / LABELS).exists():
            entries["labels"] = LABELS
        elif self.given.data.labels:
            entries["labels"] = str(Path(self.given.data.labels).resolve())
        else:
            return  # without boxes, training would take the images for empty ones
        if self._water:
            entries["masks"] = MASKS
        if (self.output / OBJECTS).exists():
            entries["objects"] = OBJECTS
        lines = (
            f"{key} = {json.dumps(text, ensure_ascii=False)}\n" for key, text in entries.items()
        )
        write_file(self.output / MIX, "[[data]]\n" + "".join(lines))

    def _with_mask_names(self) -> list[tuple[TrainingImage, Path]]:
        images = self.given.images
        paths = [image.path.relative_to(self.folder).with_suffix(".png") for image in images]
        if len(set(paths)) < len(paths):
            raise InputError(f"{self.folder}: two images differ only in their suffix; rename one")
        return list(zip(images, paths, strict=True))

    def _base(self, names: list[str], only: Collection[str]) -> Coco:
        """The given labels with every image's size, and a category for each class to label."""
        labels = self.given.labels
        known = {plain_name(name) for name in names}
        if unknown := [name for name in only if plain_name(name) not in known]:
            raise InputError(
                f"--only {examples(unknown)}: the model's classes are {examples(names, 20)}"
            )
        categories = dict(labels.categories)
        for name in only or (() if categories else names):
            if plain_name(name) not in map(plain_name, categories.values()):
                categories[max(categories, default=0) + 1] = name
        images = [
            msgspec.structs.replace(entry, width=image.size[0], height=image.size[1])
            for entry, image in zip(labels.images, self.given.images, strict=True)
        ]
        return replace(labels, images=ImageList(images), categories=categories)

    def _new_boxes(
        self, detector: Detector, base: Coco, only: Collection[str], rename: Mapping[str, str]
    ) -> Boxes:
        entry = detect_entry(detector, self.folder, base, rename=rename)
        if not only:
            self.warnings += entry.warnings
        rows = msgspec.json.decode(entry.content)
        found = Boxes.from_xywh(
            [row["bbox"] for row in rows],
            score=[row["score"] for row in rows],
            label=[row["category_id"] for row in rows],
            frame=base.images.rows([row["image_id"] for row in rows]),
        )
        wanted = set(map(plain_name, only or base.classes.values()))
        ids = [key for key, name in base.classes.items() if plain_name(name) in wanted]
        found = found[np.isin(found.label, ids)]
        if self._water:
            found = Boxes.concat(
                [
                    discount_land(found[found.frame == row], water, self.given.images[row].size)
                    for row, water in enumerate(self._water)
                ]
            )
        keep = found.score >= detector.settings.threshold
        everywhere = np.ones(len(base.boxes), dtype=bool)
        keep[overlaps(found, base.boxes, _COVERED, everywhere).predicted] = False
        found = found[keep]
        return found[np.argsort(-found.score, kind="stable")]
