"""What a user's downloads of SeaDronesSee, MODS and MaSTr1325 hold, and where."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from seabench.core.errors import InputError, examples
from seabench.formats.mods.names import MODS_LABELS

#: For each kind of labelled drone images, its task and the end of its label files' names.
_DRONE_SETS = {
    "detection": ("uav-det", ""),
    "mot": ("uav-mot", "_objects_in_water"),
    "mot-swimmer": ("uav-mot-swimmer", "_swimmer"),
}
_SOT_INDEX = "SeaDronesSee_val.json"
_DEPTH = 4


@dataclass(frozen=True)
class Download:
    """The files of one kind of data.

    Attributes:
        truth: the labels to score against.
        frames: what the methods run on.
        training: the labels to train on. If they are `truth` itself, it is still to be split.
        index: the list of clips, for single-object tracking.
    """

    task: str
    truth: Path
    frames: Path
    training: Path | None = None
    index: Path | None = None


def find_downloads(roots: Sequence[Path]) -> tuple[dict[str, Download], list[str]]:
    """Each kind of data that is in the folders, and warnings of what is there only in part."""
    for root in roots:
        if not root.is_dir():
            raise InputError(f"{root}: is not a folder; give the unpacked download")
    found, warnings = {}, []
    for kind, (task, ending) in _DRONE_SETS.items():
        name = f"instances_train{ending}.json"
        if training := _one(roots, name):
            truth = training.with_name(f"instances_val{ending}.json")
            if not truth.exists():
                raise InputError(f"{truth}: is missing; it belongs beside {name}")
            found[kind] = Download(task, truth, _images_of(truth), training)
        elif kind == "detection" and (whole := _one(roots, "instances.json")):
            found[kind] = Download(task, whole, _images_of(whole), whole)
        elif alone := _one(roots, f"instances_val{ending}.json"):
            warnings.append(f"{alone}: is left out, as there is no {name} to train on")
    if index := _one(roots, _SOT_INDEX):
        folders = [index.with_name(name) for name in ("val_annotations", "annotations")]
        labels = next((folder for folder in folders if folder.is_dir()), None)
        if labels is None:
            raise InputError(f"{folders[0]}: is missing; it belongs beside {_SOT_INDEX}")
        # The official download has no frames of its own.
        borrowed = "mot" in found and not index.with_name("images").exists()
        frames = found["mot"].frames if borrowed else _images_of(index)
        found["sot"] = Download("uav-sot", labels, frames, index=index)
    if mods := _one(roots, MODS_LABELS):
        found["obstacles"] = Download("usv-det", mods.parent, mods.parent)
        named = [root for root in roots if "mastr" in root.resolve().name.lower()]
        if mastr := named or _matches(roots, "[Mm]a[Ss][Tt]r1325"):
            found["segmentation"] = Download("usv-seg", mods.parent, mods.parent, mastr[0])
        else:
            warnings.append("the segmenters train on MaSTr1325; name its folder too to run them")
    if not found:
        raise InputError(
            f"{examples(roots)}: holds no instances_train.json, instances.json, "
            f"instances_train_objects_in_water.json, {_SOT_INDEX} or {MODS_LABELS}; give an "
            "unpacked download of SeaDronesSee or MODS"
        )
    return found, warnings


def _matches(roots: Sequence[Path], pattern: str) -> list[Path]:
    levels = ("*/" * depth + pattern for depth in range(_DEPTH))
    paths = (path.resolve() for level in levels for root in roots for path in root.glob(level))
    return [path for path in dict.fromkeys(paths) if "__MACOSX" not in path.parts]


def _one(roots: Sequence[Path], name: str) -> Path | None:
    if len(paths := _matches(roots, name)) > 1:
        raise InputError(f"there are several {name} ({examples(paths)}); name the folder of one")
    return paths[0] if paths else None


def _images_of(labels: Path) -> Path:
    """The images' folder, which is beside the labels or beside their folder."""
    folders = (folder / name for folder in labels.parents[:2] for name in ("images", "Compressed"))
    if (found := next((folder for folder in folders if folder.is_dir()), None)) is None:
        raise InputError(f"{labels}: has no folder named images beside it or beside its folder")
    return found
