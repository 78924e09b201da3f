"""`seabench data blackout`."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    labels: Annotated[Path, typer.Argument(help="COCO labels.")],
    images: Annotated[Path, typer.Argument(help="Their pictures: a folder or zip.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A new folder.")],
    classes: Annotated[
        list[str] | None, typer.Option("--class", help="A class to black out as well.")
    ] = None,
) -> None:
    """Copy a data set with its ignore regions painted black."""
    from seabench.datasets.blackout import blackout

    done = blackout(labels, images, output, classes or ())
    print(
        f"{output}: {done.regions:,} regions black, in {done.changed:,} of {done.images:,} images"
    )
