"""Data sets on disk, as images to train on and images to validate on."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from seabench.core.arrays import Bools
from seabench.core.boxes import Boxes
from seabench.core.errors import InputError, examples
from seabench.core.names import plain_name
from seabench.core.parallel import thread_map
from seabench.core.progress import progress
from seabench.datasets.holdout import held_out
from seabench.formats.coco.image_list import Image
from seabench.formats.coco.labels import Coco, as_coco
from seabench.formats.dataset import read_dataset
from seabench.formats.io.image_files import ImageFinder, list_images
from seabench.formats.io.images import image_size
from seabench.formats.masks.labels import OBSTACLE, WATER
from seabench.inference.images import resize
from seabench.inference.obstacles import water_edge
from seabench.training.detection.pool import IGNORE, WATER_GRID, TrainingImage
from seabench.training.mix import DataSet
from seabench.training.places import choose_places, place_of
from seabench.training.water_masks import WaterMasks


@dataclass(frozen=True)
class LabelledSet:
    """The labels of a data set, with a `TrainingImage` for each of their images.

    The images' boxes are labelled by position in `labels.classes`. `splits` are those that the
    source comes in, such as train and val.
    """

    data: DataSet
    labels: Coco
    images: list[TrainingImage]
    splits: tuple[str, ...] = ()

    def subset(self, chosen: Bools) -> "LabelledSet":
        rows = np.flatnonzero(chosen)
        return replace(self, labels=self.labels.subset(rows), images=[self.images[n] for n in rows])

    @property
    def places(self) -> list[str]:
        return list(dict.fromkeys(image.place for image in self.images))

    def at(self, places: Collection[str]) -> Bools:
        """Which images are from one of `places`."""
        if unknown := [place for place in places if place not in self.places]:
            raise InputError(
                f"{self.labels.name}: has no place {examples(unknown)}; "
                f"its places are {examples(self.places, 20)}"
            )
        return np.array([image.place in places for image in self.images], dtype=bool)

    def split(self, held: Collection[str] | float) -> tuple["LabelledSet", "LabelledSet"]:
        """Training and validation parts. `held` is places, or a share at the end of each place."""
        chosen = held_out(self.labels.images, held) if isinstance(held, float) else self.at(held)
        return self.subset(~chosen), self.subset(chosen)

    def labelled_classes(self, classes: Sequence[str]) -> Bools:
        """Which of a model's `classes` have a label wherever they appear in these images."""
        listed = {plain_name(name) for name in self.labels.classes.values()}
        unlabelled = {plain_name(name) for name in self.data.unlabelled}
        names = [plain_name(name) for name in classes]
        if unknown := unlabelled.difference(names):
            raise InputError(
                f"{self.data.title}: `unlabelled` names {examples(sorted(unknown))}, but the "
                f"classes are {examples(classes, 20)}"
            )
        return np.array([(n in listed or not listed) and n not in unlabelled for n in names], bool)

    def for_training(self, classes: Sequence[str]) -> list[TrainingImage]:
        """The images with their weight and water, and labelled by position in `classes`."""
        data, names = self.data, [plain_name(name) for name in classes]
        positions = [names.index(plain_name(name)) for name in self.labels.classes.values()]
        labels = np.array([*positions, IGNORE])
        unlabelled = tuple(np.flatnonzero(~self.labelled_classes(classes)).tolist())
        masks = WaterMasks(data) if data.water or data.masks else None
        objects = ImageFinder(data.objects) if data.objects else None

        def with_water(image: TrainingImage) -> TrainingImage:
            if masks is None:
                return image
            water, sky = masks.read(image.path, (WATER_GRID[0], image.size[1]))
            edge = water_edge(np.where(water > 0.5, WATER, OBSTACLE).astype(np.uint8))
            # Calm water mirrors the sky, and taking it for sky would hide the people in it.
            shares = resize(water if sky is None else water + sky, *WATER_GRID)
            return replace(image, water=shares, edge=edge if data.view == "boat" else None)

        return [
            replace(
                with_water(image),
                boxes=replace(image.boxes, label=labels[image.boxes.label]),
                place=f"{data.title}/{image.place}",
                weight=data.weight,
                unlabelled=unlabelled,
                upright=data.view == "boat",
                objects=objects.find(image.path.as_posix()) if objects else None,
            )
            for image in self.images
        ]

    def describe(self) -> str:
        """One sentence for the model card."""
        labels, data = self.labels, self.data
        counts = {name: (labels.boxes.label == key).sum() for key, name in labels.classes.items()}
        boxes = ", ".join(f"{count} {name}" for name, count in counts.items() if count)
        credit = f" ({data.credit})" if data.credit else ""
        return (
            f"{data.title}{credit}: {len(self.images)} images from {len(self.places)} place(s), "
            f"with {boxes or 'no boxes'}"
        )


def read_data_set(data: DataSet, split: str | None = "train") -> LabelledSet:
    """Read labels in any format, and check that their images are there at the stated size.

    Of labels that come in splits, only `split` is read; `None` reads all.
    """
    for path in (data.labels, data.images):
        if path and path.lower().endswith(".zip"):
            raise InputError(f"{path}: training reads folders; unpack the zip first")
    splits: tuple[str, ...] = ()
    if data.labels:
        found = read_dataset(data.labels, images=data.images, default_split=split)
        if not found.labels.labelled:
            raise InputError(f"{found.labels.name}: lists images but has no `annotations`")
        labels, files, splits = found.labels, found.image_files(), found.splits
    else:
        files = list_images(str(data.images))
        listed = [Image(row, str(file.path)) for row, file in enumerate(files)]
        labels = as_coco(str(data.images), listed, {}, Boxes.from_xywh())
    sizes = progress(thread_map(image_size, files), "Checking images", len(files))
    position = np.searchsorted(list(labels.classes), labels.boxes.label)
    boxes = replace(labels.boxes, label=np.where(labels.ignored | labels.crowd, IGNORE, position))
    boxes = boxes[boxes.area > 0]
    boxes = boxes[np.argsort(boxes.frame, kind="stable")]
    bounds = np.searchsorted(boxes.frame, np.arange(len(files) + 1))
    images = []
    for row, (entry, file, size) in enumerate(zip(labels.images, files, sizes, strict=True)):
        if entry.width and entry.height and (entry.width, entry.height) != size:
            raise InputError(
                f"{file.name}: is {size[0]} x {size[1]}, but {labels.name} says {entry.width} x "
                f"{entry.height}; use the images that were labelled"
            )
        own = boxes[bounds[row] : bounds[row + 1]]
        images.append(TrainingImage(Path(file.name), size, own, place_of(entry), entry.pose))
    whole = LabelledSet(data, labels, images, splits)
    return whole.subset(whole.at(data.places)) if data.places else whole


def default_places(sets: Sequence[LabelledSet], share: float) -> list[list[str]]:
    """For each set, the places to hold out so that about `share` of all labelled images are."""
    sizes: Counter[tuple[int, str]] = Counter()
    labels: dict[tuple[int, str], Counter[str]] = {}
    for number, each in enumerate(sets):
        names = [plain_name(name) for name in each.labels.classes.values()]
        for image in each.images:
            sizes[number, image.place] += 1
            found = (names[label] for label in image.boxes.label if label != IGNORE)
            labels.setdefault((number, image.place), Counter()).update(found)
    chosen = choose_places(sizes, labels, share)
    return [[place for n, place in chosen if n == number] for number in range(len(sets))]
