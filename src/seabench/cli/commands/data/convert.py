"""`seabench data convert`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from seabench.cli.common import print_warnings


def command(
    source: Annotated[Path, typer.Argument(help="Labels or predictions: a file, folder or zip.")],
    to: Annotated[
        Literal["coco", "yolo", "mot", "sot", "mods"], typer.Option(help="The format to write.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A file for coco and mods, otherwise a folder.")
    ],
    kind: Annotated[
        Literal["coco", "yolo", "mot", "mods"] | None,
        typer.Option("--from", help="The source's format; by default told from its content."),
    ] = None,
    index: Annotated[
        Path | None,
        typer.Option(help="The COCO image list or MODS folder whose ids the output should use."),
    ] = None,
    images: Annotated[
        Path | None, typer.Option(help="The pictures, to link into the output or to measure.")
    ] = None,
    names: Annotated[
        str | None,
        typer.Option(help="A file or A,B,C: YOLO's classes in order, or the classes to track."),
    ] = None,
    split: Annotated[
        Literal["train", "val", "test"] | None,
        typer.Option(help="The YOLO split; by default the one in the source's name."),
    ] = None,
    min_frames: Annotated[int, typer.Option(min=2, help="The shortest sot clip.")] = 120,
) -> None:
    """Convert labels or predictions between COCO, YOLO, MOTChallenge, MODS and single objects."""
    from seabench.datasets.convert import convert

    done = convert(
        source,
        output,
        to,
        kind=kind,
        index=index,
        images=images,
        names=names,
        split=split,
        min_frames=min_frames,
    )
    print_warnings(done.warnings)
    print(f"{output}: {done.boxes:,} boxes from {done.images:,} images")
