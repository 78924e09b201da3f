"""`seabench data autolabel`."""

from pathlib import Path
from typing import Annotated

import typer

from seabench.cli.common import Force, print_warnings, refuse_options
from seabench.cli.model_options import Detectors, SearchKind
from seabench.core.extras import require_extra


def command(
    context: typer.Context,
    images: Annotated[Path, typer.Argument(help="A folder of images.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")],
    labels: Annotated[
        Path | None, typer.Option(help="Existing labels, to which the new boxes are added.")
    ] = None,
    model: Detectors = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="CLASS", help="A class to label; by default, all.")
    ] = None,
    rename: Annotated[
        list[str] | None,
        typer.Option(metavar="OURS=THEIRS", help="The name to give one of the model's classes."),
    ] = None,
    threshold: Annotated[float, typer.Option(help="The lowest score of a new box.")] = 0.5,
    search: SearchKind = "guided",
    boxes: Annotated[bool, typer.Option(help="Label objects with the detector.")] = True,
    masks: Annotated[bool, typer.Option(help="Label obstacle, water and sky with DINOv2.")] = True,
    objects: Annotated[
        bool, typer.Option("--objects", help="Outline the boxes of --labels with SAM 2.1.")
    ] = False,
    probe: Annotated[
        Path | None, typer.Option(help="A water probe from `seabench train probe`.")
    ] = None,
    size: Annotated[
        int, typer.Option(min=56, max=2016, help="The longer side at which DINOv2 sees an image.")
    ] = 672,
    force: Force = False,
) -> None:
    """Label images with models: boxes with a page to review them, and masks (extra: train)."""
    from seabench.core.errors import InputError
    from seabench.core.wording import counted
    from seabench.formats.io.overwrite import output_folder
    from seabench.inference.detector import Detector, Settings
    from seabench.training.mix import DataSet

    require_extra("train")
    if not (boxes or masks or objects):
        raise InputError("--no-boxes and --no-masks leave nothing to do; give only one")
    if objects and not labels:
        raise InputError("--objects outlines the boxes that you have; name them with --labels")
    if not images.is_dir():
        raise InputError(f"{images}: is not a folder; `seabench data frames` makes one of a video")
    if not boxes:
        refuse_options(
            context, ["model", "only", "rename", "threshold", "search"], "with --no-boxes"
        )
    if not masks:
        refuse_options(context, ["probe", "size"], "with --no-masks")
    detector = Detector(model, settings=Settings(threshold=threshold, search=search))

    from seabench.training.detection.data import read_data_set
    from seabench.training.teacher.autolabel import OUTPUTS, REVIEW, Autolabeller
    from seabench.training.teacher.probe import read_probe

    if output.resolve().is_relative_to(images.resolve()):
        raise InputError(f"{output}: is inside {images}, where masks would be taken for images")
    inputs = [images, labels, probe, *(model or ())]
    with output_folder(output, "model-made labels", *OUTPUTS, inputs=inputs, force=force) as folder:
        given = read_data_set(
            DataSet(labels=str(labels) if labels else None, images=str(images)), split=None
        )
        labeller, told = Autolabeller(given, images, folder), []
        if masks:
            labeller.write_masks(read_probe(probe), size)
            told.append(counted(len(given.images), "mask"))
        if objects:
            told.append(counted(labeller.write_objects(), "object mask"))
        if boxes:
            names = dict(pair.partition("=")[::2] for pair in rename or ())
            count = labeller.write_boxes(detector, only or (), names)
            told.append(f"{counted(count, 'new box', 'new boxes')} to check in {REVIEW}")
        labeller.write_mix()
    print_warnings([*given.labels.warnings, *labeller.warnings])
    print(f"Wrote {output}: {' and '.join(told)}")
