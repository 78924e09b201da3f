"""`seabench watch`."""

import sys
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from seabench.cli.boat_options import (
    Calibration,
    CameraHeight,
    CameraYaw,
    Distances,
    Housing,
    Imu,
    Nmea,
    SegmenterModel,
    Zone,
    check_boat_watch,
)
from seabench.cli.common import Force, print_warnings, refuse_options
from seabench.cli.model_options import (
    Classes,
    Detectors,
    LayoutName,
    PixelValues,
    Providers,
    SearchKind,
    Threads,
    WaterFilter,
    class_names,
)
from seabench.cli.search_options import (
    SEARCH_ONLY,
    PageHost,
    PagePort,
    Resume,
    SearchReporter,
    SendCot,
    SendNmea,
    Serve,
    SwimmerPixels,
    Tiles,
    Timezone,
    refuse_unused,
    zone_named,
)
from seabench.cli.telemetry_options import Every, Focal, LiveLog, Offset, Pitch, Recording, Takeoff
from seabench.core.errors import SeabenchError
from seabench.core.interrupts import INTERRUPTED

if TYPE_CHECKING:
    from seabench.formats.frames import Gap

_BOAT_ONLY = (
    *("calibration", "camera_height", "imu", "nmea", "camera_yaw", "distances"),
    *("housing", "zone", "segmenter"),
)


def command(
    context: typer.Context,
    source: Annotated[
        str,
        typer.Argument(
            help="A video, a stream's URL, a camera's number, or a folder of photos and videos."
        ),
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A folder for the results; by default NAME-watch."),
    ] = None,
    telemetry: LiveLog = None,
    offset: Offset = 0.0,
    recording: Recording = None,
    takeoff: Takeoff = 0.0,
    focal: Focal = None,
    pitch: Pitch = None,
    model: Detectors = None,
    classes: Classes = None,
    layout: LayoutName = None,
    preprocessing: PixelValues = None,
    threshold: Annotated[float, typer.Option(help="The lowest score to track.")] = 0.1,
    search: SearchKind = "guided",
    water_filter: WaterFilter = None,
    tracker: Annotated[str, typer.Option(help="A preset of `seabench track`.")] = "sea",
    every: Every = 1,
    fps: Annotated[
        float | None, typer.Option(help="Read a folder of images as a video with this frame rate.")
    ] = None,
    video: Annotated[
        Literal["mkv", "mp4", "avi", "webm", "none"],
        typer.Option(help="The annotated video's format; mkv and avi survive a power cut."),
    ] = "mkv",
    width: Annotated[
        int, typer.Option(min=64, help="The annotated video's greatest width.")
    ] = 1280,
    serve: Serve = False,
    host: PageHost = "127.0.0.1",
    port: PagePort = 8800,
    tiles: Tiles = None,
    send_cot: SendCot = None,
    send_nmea: SendNmea = None,
    swimmer_pixels: SwimmerPixels = 10.0,
    timezone: Timezone = None,
    resume: Resume = False,
    providers: Providers = None,
    threads: Threads = None,
    boat: Annotated[
        bool, typer.Option("--boat", help="Look from a boat: water edge, obstacles and alerts.")
    ] = False,
    calibration: Calibration = None,
    camera_height: CameraHeight = None,
    imu: Imu = None,
    nmea: Nmea = None,
    camera_yaw: CameraYaw = 0.0,
    distances: Distances = False,
    housing: Housing = None,
    zone: Zone = 15.0,
    segmenter: SegmenterModel = None,
    force: Force = False,
) -> None:
    """Detect, track and locate people and boats in video, photos or a live stream."""
    from seabench.core.hardware import cores
    from seabench.formats.frames import is_live
    from seabench.inference.detector import Detector, Settings
    from seabench.inference.vessels import VesselDetector
    from seabench.pipelines.drone.search import default_workers, watch

    if boat:
        refuse_options(context, [*SEARCH_ONLY, "water_filter"], "with --boat")
        check_boat_watch(context)
    else:
        refuse_options(context, _BOAT_ONLY, "without --boat")
        refuse_unused(context)
    if not model:
        refuse_options(context, ["layout", "preprocessing"], "without --model")
    if video == "none" and not serve:
        refuse_options(context, ["width"], "with --video none")

    detector: Detector | VesselDetector | None = None
    workers = 1 if boat else default_workers(threads or cores())
    if model or not boat:  # a boat has a default detector of its own
        detector = Detector(
            model,
            settings=Settings(threshold=threshold, search=search, water_filter=water_filter),
            classes=class_names(classes),
            layout=layout,
            preprocessing=preprocessing,
            providers=providers,
            threads=(threads or cores()) // workers,
        )
    elif providers or threads:
        detector = VesselDetector(providers=providers, threads=threads)
    shared: dict[str, Any] = {"detector": detector, "tracker": tracker, "offset": offset}
    shared |= {"every": every, "fps": fps, "video": None if video == "none" else video}
    shared |= {"width": width, "on_gap": _announce_link, "force": force}
    output = output or _default_folder(source, resume)
    if boat:
        from seabench.inference.segmenter import Segmenter
        from seabench.pipelines.boat.watch import watch_boat

        tuned = providers or threads
        summary = watch_boat(
            source,
            output,
            calibration=calibration,
            camera_height=camera_height,
            imu=imu,
            nmea=nmea,
            camera_yaw=camera_yaw,
            distances=distances,
            housing=housing,
            zone=zone,
            segmenter=Segmenter(segmenter, providers=providers, threads=threads)
            if tuned
            else segmenter,
            **shared,
        )
        print_warnings(summary.warnings)
        print(summary)
        if summary.run.link_down:
            raise SeabenchError("the link was down when the run ended")
        if any(gap.cause == "interrupted" for gap in summary.run.gaps):
            raise typer.Exit(INTERRUPTED)
        return
    reporter = SearchReporter()
    result = watch(
        source,
        output,
        telemetry,
        recording=recording,
        takeoff=takeoff,
        focal=focal,
        pitch=pitch,
        workers=workers,
        swimmer_pixels=swimmer_pixels,
        timezone=zone_named(timezone),
        tiles=tiles,
        serve=serve,
        host=host,
        port=port,
        send_cot=send_cot,
        send_nmea=send_nmea,
        on_start=reporter.start,
        on_sighting=reporter.sighting if is_live(source) else None,
        on_end=reporter.keep_serving,
        resume=resume,
        **shared,
    )
    reporter.finish(result)


def _announce_link(gap: "Gap") -> None:
    from seabench.core.wording import clock

    if gap.cause == "link down" and gap.end is None:
        print_warnings([f"the link is down since {clock(gap.start)}; reconnecting until stopped"])
    elif gap.cause == "link down":
        print(f"the link is back; nothing was seen from {gap}", file=sys.stderr)


def _default_folder(source: str, resume: bool) -> Path:
    """The first unused one of NAME-watch, NAME-watch-2 and so on; to resume, the last used one."""
    # A stream's address may hold a password, so it names nothing.
    stem = "live" if "://" in source else Path(source).resolve().stem

    def folder(number: int) -> Path:
        return Path(f"{stem}-watch" + (f"-{number}" if number > 1 else ""))

    unused = next(number for number in count(1) if not folder(number).exists())
    return folder(unused - 1 if resume else unused)
