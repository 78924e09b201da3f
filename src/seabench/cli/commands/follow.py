"""`seabench follow`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from seabench.cli.common import Force, parse_numbers, refuse_options
from seabench.cli.model_options import Providers, Threads
from seabench.cli.summary import finish
from seabench.core.errors import InputError
from seabench.core.extras import require_extra

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from seabench.formats.frames import FrameSource
    from seabench.trackers.follow.clips import Detect, Start

_SNAP_THRESHOLD = 0.2
_DISCRIMINATIVE = ("atom", "dimp", "prdimp")


def command(
    context: typer.Context,
    source: Annotated[Path, typer.Argument(help="A video, or a folder or zip of images.")],
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", help="A folder or .zip of <clip>.txt; for --box also a .txt."
        ),
    ],
    box: Annotated[
        str | None, typer.Option(metavar="X,Y,W,H", help="The object in the first frame.")
    ] = None,
    index: Annotated[
        Path | None, typer.Option(help="The official clip index, SeaDronesSee_<split>.json.")
    ] = None,
    first: Annotated[
        Path | None, typer.Option(help="With --index: the folder of <clip>.txt with first boxes.")
    ] = None,
    tracker: Annotated[
        str,
        typer.Option(
            help="sea; OpenCV's mil, csrt or kcf; or atom, dimp or prdimp (extra: train)."
        ),
    ] = "sea",
    backbone: Annotated[
        str, typer.Option(help="The timm ResNet of atom, dimp and prdimp.")
    ] = "resnet18.a1_in1k",
    weights: Annotated[str, typer.Option(help="The backbone's weights: hub, or a file.")] = "hub",
    snap: Annotated[bool, typer.Option("--snap", help="Snap to a detector's boxes.")] = False,
    model: Annotated[
        Path | None, typer.Option(help="The detector to snap to, in place of the default one.")
    ] = None,
    provider: Providers = None,
    threads: Threads = None,
    force: Force = False,
) -> None:
    """Follow one object from its first box, and write a uav-sot entry."""
    import threading
    from contextlib import ExitStack

    from seabench.core.interrupts import stop_on_signals
    from seabench.core.progress import progress
    from seabench.core.wording import counted
    from seabench.formats.frames import open_frames
    from seabench.formats.frames.gap_file import GAP_FILE, output_with_gaps, write_gaps
    from seabench.formats.io.output import write_file
    from seabench.formats.io.overwrite import output_folder
    from seabench.formats.mot.sot import format_sot, write_sot
    from seabench.trackers.follow.clips import TRACKERS, follow, indexed_clips

    if (box is None) == (index is None) or (index is None) != (first is None):
        raise InputError("give either --box X,Y,W,H, or both --index and --first")
    if not (snap or model):
        refuse_options(context, ["provider", "threads"], "without --snap or --model")
    if tracker not in (names := [*TRACKERS, *_DISCRIMINATIVE]):
        raise InputError(f"no tracker is named {tracker!r}; choose one of {', '.join(names)}")
    if tracker in TRACKERS:
        refuse_options(context, ["backbone", "weights"], f"to {tracker}")
    is_zip, is_text = output.suffix.lower() == ".zip", output.suffix.lower() in (".txt", ".csv")
    if (is_text and index) or (output.is_file() and not is_text and not is_zip):
        raise InputError(f"{output}: cannot hold <clip>.txt files; name a folder or a .zip")
    clips: dict[str, tuple[FrameSource, ArrayLike]]
    if index and first:
        clips = dict(indexed_clips(source, index, first))
    else:
        start, frames = (
            parse_numbers(box or "", "--box", "give four numbers, as in 640,360,30,20"),
            open_frames(source),
        )
        if frames.live:
            raise InputError(f"{frames.name}: is live, and an entry needs every frame; record it")
        clips = {source.resolve().stem: (frames, start)}
        if not (is_zip or is_text):
            output, is_text = output / f"{source.resolve().stem}.txt", True
    detect = _detector(model, provider, threads) if snap or model else None
    chosen = tracker if tracker in TRACKERS else _discriminative(tracker, backbone, weights)

    inputs, kind, stop = (source, index, first, model), "uav-sot entry", threading.Event()
    done, sources = {}, [frames for frames, _ in clips.values()]
    with ExitStack() as stack:
        if is_zip or is_text:
            gaps = stack.enter_context(output_with_gaps(output, kind, inputs=inputs, force=force))
        else:
            gaps = output / GAP_FILE
            stack.enter_context(
                output_folder(
                    output, kind, "*.txt", GAP_FILE, inputs=inputs, force=force, in_place=True
                )
            )
        stack.enter_context(stop_on_signals(stop))
        for name, (frames, start_box) in clips.items():
            frames.stop = stop
            images = progress(frames.images(), f"Following {name}", frames.count)
            try:
                done[name] = follow(images, start_box, tracker=chosen, detect=detect).round(2)
            except InputError as error:
                if frames.interrupted:  # before this clip's first frame
                    break
                raise InputError(f"{frames.name}: {error}") from None
            if is_text:
                write_file(output, format_sot(done[name]))
            elif not is_zip:  # clip by clip, so that even a kill keeps the finished ones
                write_sot(output, {name: done[name]})
        if is_zip:
            write_sot(output, done)
        write_gaps(gaps, sources)
    length = counted(sum(map(len, done.values())), "frame")
    finish(f"Wrote {counted(len(done), 'clip')}, {length}, to {output}", sources)


def _discriminative(name: str, backbone: str, weights: str) -> "Start":
    require_extra("train")
    from seabench.baselines.discriminative import discriminative_tracker

    return discriminative_tracker(name, backbone, weights)


def _detector(model: Path | None, providers: list[str] | None, threads: int | None) -> "Detect":
    from seabench.inference.detector import Detector, Settings

    settings = Settings(threshold=_SNAP_THRESHOLD)
    detector = Detector(model, settings=settings, providers=providers, threads=threads)
    return lambda image, last: detector.detect(image, hints=last)
