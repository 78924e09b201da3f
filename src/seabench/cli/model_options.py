"""The options of every command that runs an ONNX model."""

from typing import Annotated

import typer

Providers = Annotated[
    list[str] | None,
    typer.Option("--provider", help="An ONNX Runtime provider, such as cuda; the CPU by default."),
]
Threads = Annotated[
    int | None, typer.Option(min=1, help="CPU threads for the model; all cores by default.")
]
