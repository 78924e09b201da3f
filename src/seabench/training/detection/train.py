"""`seabench train detector`, from the data sets to the exported model."""

import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from seabench.core.errors import InputError, examples
from seabench.core.names import plain_name
from seabench.formats.io.images import read_image
from seabench.inference.centres import MULTIPLE
from seabench.inference.experts import Experts
from seabench.inference.water import WaterMapper, discount_land
from seabench.metrics.slicing import parse_breakdown
from seabench.runtime.card import ModelCard
from seabench.training.detection.baseline import BaselineRecipe
from seabench.training.detection.crops import AUGMENTATIONS, Crops
from seabench.training.detection.data import LabelledSet, default_places, read_data_set
from seabench.training.detection.dismissed import dismissed_images
from seabench.training.detection.identities import with_identities
from seabench.training.detection.mining import with_hard_negatives
from seabench.training.detection.network import CentreNetwork, pyramid_backbone, scaled_widths
from seabench.training.detection.pool import IGNORE, TrainingImage
from seabench.training.detection.recipes import CentreRecipe, Job
from seabench.training.detection.restore import ExportedDetector
from seabench.training.detection.simulated import simulated_images
from seabench.training.loop import begin, train
from seabench.training.mix import DataSet
from seabench.training.options import Architecture, TrainOptions

_BACKBONES = {
    "centres": "mobilenetv4_conv_small.e2400_r224_in1k",
    "faster-rcnn": "resnet18.a1_in1k",
    "centernet": "resnet18.a1_in1k",
    "efficientdet": "efficientnet_b0.ra_in1k",
}
#: The inner edges of the SeaDronesSee paper's five bins.
_EXPERT_EDGES = {"altitude": (56.0, 106.0, 157.0, 208.0), "pitch": (23.0, 40.0, 56.0, 73.0)}
_RESTORING_CROPS = 48
#: The water filter is tried on this many images, and may hide at most this share of their objects.
_FILTER_SAMPLE, _MAX_FILTERED = 100, 0.05


@dataclass(frozen=True, kw_only=True)
class Design:
    """The network and its crops. The fields are the options of `seabench train detector`."""

    start: Path | None = None
    architecture: Architecture = "centres"
    backbone: str | None = None
    width: float = 1.0
    bands: int = 3
    experts: str | None = None
    embeddings: bool = False
    crop: int = 320
    without: Collection[str] = ()
    dismissed: Sequence[Path] = ()
    simulated: int = 0
    int8: bool = False
    terms: str = ""

    def __post_init__(self) -> None:
        if unknown := set(self.without) - set(AUGMENTATIONS):
            raise InputError(
                f"--without {examples(unknown)}: use any of {', '.join(AUGMENTATIONS)}"
            )
        if self.crop % MULTIPLE or self.crop < 2 * MULTIPLE:
            raise InputError(f"--crop {self.crop}: use a multiple of {MULTIPLE}, from 64")
        if self.simulated and self.bands != 3:
            raise InputError("simulated frames have three bands; leave out --simulated")
        ours = self.experts or self.embeddings or self.int8 or self.dismissed
        if ours and self.architecture != "centres":
            raise InputError(
                "--experts, --embeddings, --int8 and --dismissed are for --architecture centres"
            )


@dataclass(frozen=True, kw_only=True)
class HoldOut:
    """What to validate on, for data sets that do not say so themselves.

    Attributes:
        labels: a data set of its own to validate on.
        places: the places to hold out.
        share: otherwise, about this share of the images is held out.
        by: whole places where there are several, or the end of each place.
    """

    labels: DataSet | None = None
    places: Collection[str] = ()
    share: float = 0.2
    by: Literal["place", "time"] = "place"


def train_detector(
    data: Sequence[DataSet],
    output: Path,
    design: Design,
    options: TrainOptions,
    hold_out: HoldOut,
) -> Path | None:
    """Train on all of `data`. Gives the model's path, or `None` in all but the first process."""
    begin(options, output, [design.start])
    start = ExportedDetector(design.start) if design.start else None
    if design.experts and (design.embeddings or (start and start.has_embeddings)):
        raise InputError("--experts cannot be trained together with embeddings; leave one out")
    sets = [read_data_set(each) for each in data]
    for warning in (warning for each in sets for warning in each.labels.warnings):
        print(f"warning: {warning}", file=sys.stderr)
    training, held, held_text = _split(sets, hold_out)
    classes = _classes(training, start)
    names, bands = tuple(classes.values()), start.bands if start else design.bands
    _check_validation(held, names)
    images = [image for each in training for image in each.for_training(names)]
    if not start and not any((image.boxes.label != IGNORE).any() for image in images):
        raise InputError(f"{training[0].labels.name}: has no boxes to learn from")
    notes = [each.describe() for each in training]
    experts = _experts(design.experts, images) if design.experts else None
    if start:
        images = with_hard_negatives(images, start.path)
        notes.append(f"fine-tuned from {start.path.name} [{start.card.training_data}]")
    water_filter = bands == 3 and bool(
        (start and start.details.water_filter) or any(each.water or each.masks for each in data)
    )
    water_filter = water_filter and _filter_keeps_objects(images)
    if design.dismissed:
        images += (dismissed := dismissed_images(design.dismissed, output / "dismissed"))
        notes.append(f"{len(dismissed)} dismissed sightings")
    if design.simulated:
        images += simulated_images(design.simulated, names, output / "simulated")
        notes.append(f"{design.simulated} simulated frames")
    images, identities = with_identities(images)
    crops = Crops(
        images, names, side=design.crop, bands=bands, without=design.without, experts=experts
    )
    backbone = start.backbone if start else design.backbone or _BACKBONES[design.architecture]
    card = ModelCard(
        kind="detector",
        classes=names,
        architecture=f"{design.architecture} on {backbone}",
        training_data="; ".join([*notes, held_text]),
        terms=design.terms or (start.card.terms if start else ""),
    )

    def sample(count: int) -> np.ndarray:
        return crops.batch(np.random.default_rng(options.seed), count).images

    job = Job(card, tuple(classes), bands, water_filter, held, sample)
    features = pyramid_backbone(backbone, "none" if start else options.weights, bands)
    if design.architecture != "centres":
        if any(image.unlabelled for image in images):
            raise InputError("partial labels are for --architecture centres only")
        baseline = BaselineRecipe(job, design.architecture, features, design.width)
        return train(baseline, crops.batch, options, output)
    network = CentreNetwork(
        features,
        classes=len(names),
        experts=len(experts.trained) if experts else 0,
        widths=start.widths if start else scaled_widths(design.width),
    )
    if start:
        start.restore(network, sample(_RESTORING_CROPS))
        network.freeze_first_layers()
    if design.embeddings and not network.embedder:
        network.add_embeddings()
    recipe = CentreRecipe(job, network, experts, design.int8, identities)
    return train(recipe, crops.batch, options, output)


def _split(
    sets: list[LabelledSet], hold_out: HoldOut
) -> tuple[list[LabelledSet], list[LabelledSet], str]:
    """The training sets, the validation sets, and a sentence on the latter for the model card."""
    rules: list[Collection[str] | float] = [each.data.validation for each in sets]
    separate = [hold_out.labels] if hold_out.labels else []
    if not (separate or hold_out.places or any(rules)):
        separate = [each.data for each in sets if {"train", "val"} <= set(each.splits)]
    if hold_out.places:
        known = [place for each in sets for place in each.places]
        if unknown := [place for place in hold_out.places if place not in known]:
            raise InputError(
                f"--validation-place {examples(unknown)}: the places are {examples(known, 20)}"
            )
        rules = [[place for place in each.places if place in hold_out.places] for each in sets]
    elif not any(rules) and not separate:
        rules = [*default_places(sets, hold_out.share)]
        if hold_out.by == "time" or not any(rules):
            rules = [hold_out.share] * len(sets)
    training, held, notes = [], [], []
    for each, rule in zip(sets, rules, strict=True):
        kept, out = each.split(rule)
        if kept.images:
            training.append(kept)
        if out.images:
            held.append(out)
            part = (
                f"the last {rule:.0%} of each place" if isinstance(rule, float) else ", ".join(rule)
            )
            notes.append(f"{len(out.images)} images of {each.data.title} ({part})")
    for data in separate:
        held.append(out := read_data_set(data, "val"))
        split = " (its val split)" if "val" in out.splits else ""
        notes.append(f"{len(out.images)} images of {Path(out.labels.name).name}{split}")
    if not training or not held:
        raise InputError(
            f"{sets[0].labels.name}: has too few images to both train and validate on; "
            "add images, hold out others, or give --validation"
        )
    return training, held, f"validated on {', '.join(notes)}"


def _classes(sets: list[LabelledSet], start: ExportedDetector | None) -> dict[int, str]:
    """Names by category id, in label order: the starting model's classes, then the data's.

    Classes match by name. Each takes the id that the data first gives it, if that is still free.
    """
    own = [pair for each in sets for pair in each.labels.classes.items()]
    inherited = [*zip(start.details.category_ids, start.card.classes, strict=True)] if start else []
    ids: dict[str, int] = {}
    for key, name in own + inherited:
        ids.setdefault(plain_name(name), max(ids.values()) + 1 if key in ids.values() else key)
    classes: dict[int, str] = {}
    for _, name in inherited + own:
        classes.setdefault(ids[plain_name(name)], name)
    return classes


def _filter_keeps_objects(images: list[TrainingImage]) -> bool:
    """Whether the water filter suits these objects. It would hide people on ice or a beach."""
    labelled = [image for image in images if (image.boxes.label != IGNORE).any()]
    find_water, factors = WaterMapper(), [1.0]
    for image in labelled[:: len(labelled) // _FILTER_SAMPLE + 1]:
        boxes = image.boxes[image.boxes.label != IGNORE]
        factors += discount_land(
            boxes, find_water(read_image(image.path)), image.size
        ).score.tolist()
    if (lost := np.mean(np.array(factors) < 0.5)) > _MAX_FILTERED:
        print(
            f"warning: the water filter takes {lost:.0%} of the labelled objects to be on land, so "
            "the new model will not use it",
            file=sys.stderr,
        )
    return bool(lost <= _MAX_FILTERED)


def _check_validation(held: list[LabelledSet], classes: Sequence[str]) -> None:
    known = set(map(plain_name, classes))
    for each in held:
        each.labelled_classes(classes)
        if new := [name for name in each.labels.classes.values() if plain_name(name) not in known]:
            raise InputError(
                f"{each.labels.name}: has classes that are not trained on: {examples(new)}"
            )


def _experts(spelt: str, images: list[TrainingImage]) -> Experts:
    field, edges = parse_breakdown(spelt)
    try:
        inner = (
            tuple(sorted({float(e) for e in edges.split(",")})) if edges else _EXPERT_EDGES[field]
        )
        experts = msgspec.convert({"field": field, "edges": inner}, Experts)
    except (KeyError, ValueError, msgspec.ValidationError):
        raise InputError(
            f"--experts {spelt}: write altitude or pitch, and any edges as in altitude:60,120"
        ) from None
    bins = {experts.bin(image.pose) for image in images}
    trained = tuple(sorted(each for each in bins if each is not None))
    if not trained:
        raise InputError(f"--experts {spelt}: no image has its {field}; leave out --experts")
    return msgspec.structs.replace(experts, trained=trained)
