"""`seabench train detector`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from seabench.cli.common import refuse_options
from seabench.cli.train_options import Output, with_other_defaults, with_train_options
from seabench.training.options import Architecture, TrainOptions

#: Fine-tuning needs fewer and smaller steps than training from ImageNet weights.
_FINE_TUNING = {"steps": 1000, "batch_size": 16, "learning_rate": 5e-4}


@with_train_options(steps=15_000, batch_size=64, learning_rate=2e-3)
def command(
    context: typer.Context,
    data: Annotated[
        list[Path],
        typer.Argument(help="Labels with their images, or a TOML file that lists data sets."),
    ],
    output: Output,
    start: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="MODEL",
            help="Fine-tune this ONNX file, or `default`: 1000 steps of 16 crops at 0.0005.",
        ),
    ] = None,
    negatives: Annotated[
        list[Path] | None, typer.Option(help="A folder of images with nothing to find.")
    ] = None,
    dismissed: Annotated[
        list[Path] | None,
        typer.Option(help="Results of `seabench watch`, whose dismissed sightings are negatives."),
    ] = None,
    pictures: Annotated[
        Path | None, typer.Option(help="The images' folder, if it is not beside the labels.")
    ] = None,
    validation: Annotated[
        Path | None, typer.Option(help="Labels to validate on, instead of holding out.")
    ] = None,
    validation_place: Annotated[
        list[str] | None, typer.Option(help="A video or folder of stills to hold out.")
    ] = None,
    hold_out: Annotated[
        float, typer.Option(min=0.01, max=0.9, help="The share of the images to validate on.")
    ] = 0.2,
    hold_out_by: Annotated[
        Literal["place", "time"],
        typer.Option(help="Whole places if there are several, or the end of each place."),
    ] = "place",
    architecture: Annotated[
        Architecture, typer.Option(help="Ours, or one of the papers' baselines.")
    ] = "centres",
    backbone: Annotated[
        str | None,
        typer.Option(help="A timm name; each architecture has its default."),
    ] = None,
    width: Annotated[
        float, typer.Option(min=0.25, max=8, help="Multiplies the channels after the backbone.")
    ] = 1.0,
    bands: Annotated[int, typer.Option(min=3, max=16, help="Input bands; 5 for RedEdge.")] = 3,
    experts: Annotated[
        str | None,
        typer.Option(metavar="FIELD[:EDGES]", help="Late stages by altitude or pitch bin."),
    ] = None,
    embeddings: Annotated[
        bool, typer.Option("--embeddings", help="Also learn to re-identify objects, as FairMOT.")
    ] = False,
    crop: Annotated[int, typer.Option(max=2048, help="The side of a training crop.")] = 320,
    without: Annotated[
        list[str] | None,
        typer.Option(help="One of: balance paste mosaic flips colour scale."),
    ] = None,
    simulated: Annotated[
        int, typer.Option(min=0, max=10_000, help="Also train on this many simulated frames.")
    ] = 0,
    int8: Annotated[
        bool, typer.Option("--int8", help="Quantise, and keep model-float.onnx beside it.")
    ] = False,
    terms: Annotated[str, typer.Option(help="The weights' terms of use, for the card.")] = "",
    *,
    options: TrainOptions,
) -> None:
    """Train or fine-tune a detector, and export it for `seabench detect`."""
    from seabench.inference.detector import DEFAULT_MODEL
    from seabench.training.mix import DataSet, is_mix, read_mix

    folder = str(pictures) if pictures else None
    sets = [
        each
        for path in data
        for each in (read_mix(path) if is_mix(path) else [DataSet(labels=str(path), images=folder)])
    ]
    sets += [DataSet(images=str(path)) for path in negatives or ()]
    if all(map(is_mix, data)) and not validation:
        refuse_options(context, ["pictures"], "to a TOML file, which has `images`")
    if any(each.validation for each in sets):
        refuse_options(context, ["validation_place"], "when the TOML file has `validation`")
    if validation or validation_place or any(each.validation for each in sets):
        refuse_options(context, ["hold_out", "hold_out_by"], "when the validation data is named")
    if start:
        shape = ["architecture", "backbone", "width", "bands", "weights"]
        refuse_options(context, shape, "with --from, whose model has its own")
        options = with_other_defaults(context, options, **_FINE_TUNING)

    from seabench.training.detection.train import Design, HoldOut, train_detector

    design = Design(
        start=DEFAULT_MODEL if start == "default" else Path(start) if start else None,
        architecture=architecture,
        backbone=backbone,
        width=width,
        bands=bands,
        experts=experts,
        embeddings=embeddings,
        crop=crop,
        without=without or (),
        dismissed=dismissed or (),
        simulated=simulated,
        int8=int8,
        terms=terms,
    )
    held = HoldOut(
        labels=DataSet(labels=str(validation), images=folder) if validation else None,
        places=validation_place or (),
        share=hold_out,
        by=hold_out_by,
    )
    if model := train_detector(sets, output, design, options, held):
        print(f"Wrote {model}")
