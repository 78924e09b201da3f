"""`seabench watch`."""

from itertools import count
from pathlib import Path
from typing import Annotated, Literal

import typer

from seabench.cli.common import print_warnings
from seabench.cli.model_options import Providers, Threads
from seabench.cli.telemetry_options import Every, Focal, Log, Offset, Recording, Takeoff


def command(
    source: Annotated[
        str,
        typer.Argument(help="A video, a folder of pictures, a stream's URL or a camera's number."),
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A folder for the results; by default NAME-watch."),
    ] = None,
    telemetry: Log = None,
    offset: Offset = 0.0,
    recording: Recording = None,
    takeoff: Takeoff = 0.0,
    focal: Focal = None,
    model: Annotated[
        list[Path] | None, typer.Option(help="An ONNX detector; repeat it to fuse several.")
    ] = None,
    classes: Annotated[
        str | None, typer.Option(metavar="A,B,...", help="The model's class names, from label 0.")
    ] = None,
    threshold: Annotated[float, typer.Option(help="The lowest score to track.")] = 0.1,
    search: Annotated[
        Literal["guided", "whole", "tiles"],
        typer.Option(help="A cheap pass and close looks; that pass alone; or every pixel."),
    ] = "guided",
    tracker: Annotated[str, typer.Option(help="A preset of `seabench track`.")] = "sea",
    every: Every = 1,
    fps: Annotated[float | None, typer.Option(help="The rate of a folder of pictures.")] = None,
    video: Annotated[
        Literal["mkv", "mp4", "avi", "webm", "none"],
        typer.Option(help="The annotated video's format; mkv and avi survive a power cut."),
    ] = "mkv",
    width: Annotated[int, typer.Option(min=64, help="The annotated video's most width.")] = 1280,
    providers: Providers = None,
    threads: Threads = None,
) -> None:
    """Detect, track and locate people and boats in a video or a live stream."""
    from seabench.inference.detector import Detector, Settings
    from seabench.pipelines.drone import watch

    detector = Detector(
        model,
        settings=Settings(threshold=threshold, search=search),
        classes=[name.strip() for name in classes.split(",")] if classes else None,
        providers=providers,
        threads=threads,
    )
    summary = watch(
        source,
        output or _unused_folder(source),
        telemetry,
        detector=detector,
        tracker=tracker,
        focal=focal,
        offset=offset,
        recording=recording,
        takeoff=takeoff,
        every=every,
        fps=fps,
        video=None if video == "none" else video,
        width=width,
    )
    print_warnings(summary.warnings)
    print(summary)
    if summary.run.interrupted and Path(source).exists():
        raise typer.Exit(130)


def _unused_folder(source: str) -> Path:
    # A stream's address may hold a password, so it names nothing.
    stem = "live" if "://" in source else Path(source).resolve().stem
    names = (Path(f"{stem}-watch" + (f"-{n}" if n > 1 else "")) for n in count(1))
    return next(name for name in names if not name.exists())
