"""`seabench train probe`."""

from pathlib import Path
from typing import Annotated

import typer

from seabench.cli.common import Force
from seabench.core.extras import require_extra


def command(
    data: Annotated[Path, typer.Argument(help="A TOML file of data sets with `water` or `masks`.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The JSON file to write.")],
    teacher: Annotated[
        str, typer.Option(help="A DINOv2 model: a Hugging Face id or a folder.")
    ] = "facebook/dinov2-small",
    per_set: Annotated[
        int, typer.Option(min=1, max=1000, help="How many images of each data set to use.")
    ] = 25,
    force: Force = False,
) -> None:
    """Fit the classifier of water and sky that `seabench data autolabel` uses."""
    from seabench.formats.io.jsonio import encode_json
    from seabench.formats.io.output import write_file
    from seabench.formats.io.overwrite import output_file
    from seabench.training.mix import read_mix

    require_extra("train")
    with output_file(output, "water probe", inputs=[data], force=force):
        from seabench.training.teacher.probe import fit_probe

        write_file(output, encode_json(fit_probe(read_mix(data), teacher, per_set)))
    print(f"Wrote {output}")
