"""The options of the commands that look from a boat."""

from pathlib import Path
from typing import Annotated

import typer

Calibration = Annotated[
    Path | None, typer.Option(metavar="YAML", help="Boat: the camera's OpenCV calibration.")
]
CameraHeight = Annotated[
    float | None, typer.Option(min=0.05, max=200, help="Boat: the camera's metres above the water.")
]
SegmenterModel = Annotated[
    Path | None, typer.Option(help="Boat: the ONNX segmenter that finds the water.")
]
Imu = Annotated[
    Path | None, typer.Option(metavar="CSV", help="Boat: a log of time, roll and pitch.")
]
Housing = Annotated[
    Path | None,
    typer.Option(metavar="PNG", help="A mask that is white on the boat's own parts in view."),
]
Zone = Annotated[float, typer.Option(min=1, max=5000, help="Boat: the danger zone's metres.")]
