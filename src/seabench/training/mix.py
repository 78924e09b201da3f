"""Several data sets for one training run, as a TOML file lists them."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from seabench.core.errors import InputError
from seabench.formats.io.files import one_file
from seabench.formats.io.jsonio import convert_json

ALL_WATER, NO_WATER = "all", "none"


class DataSet(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One `[[data]]` table. Relative paths start from the folder of the TOML file.

    Attributes:
        name: what scores and the model card call it; by default, the name of its folder.
        labels: its bounding boxes. Without them, the images hold nothing to find.
        images: the folder of images; by default, that of the labels.
        places: use only the images of these places.
        weight: multiplies how often its images are drawn.
        unlabelled: classes that may be in the images without a label.
        water: a folder of masks in which white is water, or ``all`` or ``none``.
        masks: a folder of masks with 0 for obstacle, 1 for water and 2 for sky.
        objects: a folder of masks that are white on the labelled objects. A detector's training
            can then paste those that stand before a shore or the sky.
        view: ``boat`` for a view from a deck or the shore. A detector's training keeps those
            images upright, and pastes distant vessels along the water's edge.
        margin: for a segmenter, how far the borders in its masks may be off, as a share of the
            image's longer side. Pixels that near to a border are ignored.
        validation: the places to hold out, or a share of the images: for a detector the end of
            each place, and for a segmenter evenly spaced blocks.
        credit: its makers and terms, for the model card.
    """

    name: str = ""
    labels: str | None = None
    images: str | None = None
    places: tuple[str, ...] = ()
    weight: Annotated[float, msgspec.Meta(gt=0, le=1000)] = 1.0
    unlabelled: tuple[str, ...] = ()
    water: str | None = None
    masks: str | None = None
    objects: str | None = None
    view: Literal["drone", "boat"] = "drone"
    margin: Annotated[float, msgspec.Meta(ge=0, le=0.2)] = 0.0
    validation: tuple[str, ...] | Annotated[float, msgspec.Meta(gt=0, lt=1)] = ()
    credit: str = ""

    @property
    def title(self) -> str:
        path = Path(self.labels or self.images or "").resolve()
        folder = path.parent if path.is_file() else path
        generic = folder.name in ("images", "annotations")
        return self.name or (folder.parent if generic else folder).name


class _Mix(msgspec.Struct, forbid_unknown_fields=True):
    data: Annotated[list[DataSet], msgspec.Meta(min_length=1)]


def is_mix(path: Path) -> bool:
    return path.suffix.lower() == ".toml"


def read_mix(path: Path) -> list[DataSet]:
    """The data sets of a TOML file, with paths that start from the working folder."""
    try:
        document = tomllib.loads(one_file(path, ".toml").text())
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: is not valid TOML ({error})") from None
    sets = convert_json(document, str(path), _Mix, "a [[data]] table for each data set").data
    for number, data in enumerate(sets, 1):
        if not (data.labels or data.images):
            raise InputError(f"{path}: data set {number} needs `labels` or `images`")
        if data.water and data.masks:
            raise InputError(f"{path}: data set {number} has both `water` and `masks`; keep one")
    return [_relative_to(path.parent, data) for data in sets]


def _relative_to(folder: Path, data: DataSet) -> DataSet:
    paths = {
        "labels": data.labels,
        "images": data.images,
        "masks": data.masks,
        "objects": data.objects,
    }
    if data.water not in (ALL_WATER, NO_WATER):
        paths["water"] = data.water
    found = {key: str(folder / Path(value).expanduser()) for key, value in paths.items() if value}
    return msgspec.structs.replace(data, **found)
