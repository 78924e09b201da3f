"""The options of every command that lines a flight log up with a video."""

from pathlib import Path
from typing import Annotated

import typer

Log = Annotated[
    Path | None,
    typer.Option("--telemetry", metavar="LOG", help="DJI subtitles, or an Airdata or plain CSV."),
]
Offset = Annotated[float, typer.Option(help="Seconds to add to the video's time to get the log's.")]
Recording = Annotated[
    int | None, typer.Option(min=1, help="Which of a whole flight's recordings the video is.")
]
Takeoff = Annotated[
    float, typer.Option(help="Metres by which the take-off point is above the water.")
]
Focal = Annotated[
    float | None, typer.Option(min=1, max=1e6, help="Focal length in pixels; else from the log.")
]
Every = Annotated[int, typer.Option(min=1, help="Take only every n-th frame.")]
