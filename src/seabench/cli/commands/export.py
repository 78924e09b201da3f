"""`seabench export`."""

from pathlib import Path
from typing import Annotated

import typer

from seabench.cli.common import Force
from seabench.core.extras import require_extra


def command(
    model: Annotated[
        str, typer.Argument(help="A Hugging Face id, such as facebook/detr-resnet-50, or a folder.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The ONNX file to write.")],
    size: Annotated[
        tuple[int, int] | None,
        typer.Option(metavar="WIDTH HEIGHT", min=32, max=4096, help="The input's size in pixels."),
    ] = None,
    force: Force = False,
) -> None:
    """Turn a Hugging Face detector into an ONNX file for `seabench detect` (extra: train)."""
    from seabench.formats.io.overwrite import output_file

    require_extra("train")
    with output_file(output, "exported detector", inputs=[model], force=force):
        from seabench.training.detection.hub import export_hub_detector

        card = export_hub_detector(model, output, size)
    print(f"Wrote {output}: {len(card.classes)} classes, checked equal to PyTorch")
