"""`seabench detect`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from seabench.cli.boat_options import Calibration, CameraHeight, SegmenterModel, check_boat_detector
from seabench.cli.common import AsJson, Force, print_warnings, refuse_options
from seabench.cli.model_options import (
    Classes,
    Detectors,
    LayoutName,
    PixelValues,
    Providers,
    SearchKind,
    Threads,
    WaterFilter,
    WaterModel,
    class_names,
)
from seabench.cli.summary import finish


def command(
    context: typer.Context,
    source: Annotated[
        Path, typer.Argument(help="An image, a folder or zip of them, a video, or a MODS folder.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The JSON file to write.")],
    images: Annotated[
        Path | None, typer.Option(help="A COCO file that gives image ids, category ids and poses.")
    ] = None,
    model: Detectors = None,
    threshold: Annotated[float, typer.Option(help="The lowest score to report.")] = 0.05,
    search: SearchKind = "guided",
    looks: Annotated[int, typer.Option(help="The most crops to refine in an image.")] = 32,
    enlarge: Annotated[
        bool, typer.Option("--enlarge", help="Refine tiny boxes at up to twice the size.")
    ] = False,
    tile: Annotated[int | None, typer.Option(help="A tile's side, for --search tiles.")] = None,
    overlap: Annotated[float, typer.Option(help="The share that tiles have in common.")] = 0.2,
    scale: Annotated[
        list[float] | None,
        typer.Option(help="Test-time augmentation: a multiple of the usual scale; repeat it."),
    ] = None,
    flip: Annotated[
        bool, typer.Option("--flip", help="Test-time augmentation: also search the mirrored image.")
    ] = False,
    geometry: Annotated[
        bool, typer.Option(help="Use altitude and pitch to skip the sky and choose the scale.")
    ] = True,
    water_filter: WaterFilter = None,
    water_model: WaterModel = None,
    layout: LayoutName = None,
    preprocessing: PixelValues = None,
    classes: Classes = None,
    rename: Annotated[
        list[str] | None,
        typer.Option(metavar="OURS=THEIRS", help="The name that --images has for a class."),
    ] = None,
    every: Annotated[int, typer.Option(min=1, help="Use only every n-th frame.")] = 1,
    segmenter: SegmenterModel = None,
    calibration: Calibration = None,
    camera_height: CameraHeight = None,
    providers: Providers = None,
    threads: Threads = None,
    as_json: AsJson = False,
    force: Force = False,
) -> None:
    """Find swimmers, boats and other objects, and write a `uav-det` entry.

    A MODS folder gives a `usv-det` entry. With --calibration and --camera-height, a boat's images
    give a `usv-distance` entry.
    """
    import threading
    import time

    from seabench.core.hardware import cores, processor_name
    from seabench.core.interrupts import stop_on_signals
    from seabench.core.wording import counted
    from seabench.formats.dataset import read_labels
    from seabench.formats.frames.gap_file import output_with_gaps, write_gaps
    from seabench.formats.io.jsonio import encode_json
    from seabench.formats.io.output import write_file
    from seabench.formats.mods.listing import is_mods
    from seabench.inference.detector import DEFAULT_MODEL, Detector, Settings
    from seabench.inference.entry import detect_entry, frames_at_once
    from seabench.inference.vessels import VESSEL_MODEL, VesselDetector

    mods = is_mods(source)
    _refuse_idle_options(context, mods)
    from_boat = mods or calibration is not None
    settings = Settings(
        threshold=threshold,
        search=search,
        looks=looks,
        enlarge=enlarge,
        tile=tile,
        overlap=overlap,
        scales=tuple(scale or (1.0,)),
        flip=flip,
        geometry=geometry,
        water_filter=water_filter,
    )
    threads, stop = threads or cores(), threading.Event()
    workers = frames_at_once(source, threads)
    models = DEFAULT_MODEL, VESSEL_MODEL, segmenter, water_model, *(model or ())
    inputs = source, images, calibration, *models
    with output_with_gaps(output, "detections", inputs=inputs, force=force) as gap_file:
        detector: Detector | VesselDetector
        if from_boat and not model:
            detector = VesselDetector(providers=providers, threads=threads // workers)
        else:
            detector = Detector(
                model,
                settings=settings,
                classes=class_names(classes),
                layout=layout,
                preprocessing=preprocessing,
                water_model=water_model,
                providers=providers,
                threads=threads // workers,
            )
        if from_boat:
            from seabench.formats.mods.calibration import read_calibration
            from seabench.inference.segmenter import Segmenter
            from seabench.pipelines.boat.entry import detect_distances, detect_mods

            water = Segmenter(segmenter, providers=providers, threads=threads // workers)
            provider = water.sessions[0].provider
            run = partial(detect_mods, source, water, detector)
            if calibration and camera_height:
                camera = read_calibration(calibration)
                run = partial(detect_distances, source, water, detector, camera, camera_height)
        else:
            assert isinstance(detector, Detector)
            listed = read_labels(images, default_split="val") if images else None
            names = dict(pair.partition("=")[::2] for pair in rename or ())
            provider = detector.networks[0].provider
            run = partial(detect_entry, detector, source, listed, rename=names, every=every)
        start = time.perf_counter()
        with stop_on_signals(stop):
            entry = run(workers=workers, stop=stop)
        fps = entry.frames / (time.perf_counter() - start)
        write_file(output, entry.content)
        write_gaps(gap_file, [entry.source])

    print_warnings(entry.warnings)
    provider = provider.removesuffix("ExecutionProvider")
    hardware = f"{threads} threads of {processor_name()}, provider {provider}"
    if as_json:
        summary = {"frames": entry.frames, "boxes": entry.boxes, "fps": fps, "hardware": hardware}
        summary |= {"warnings": entry.warnings + entry.source.warnings, "gaps": entry.source.gaps}
        text = encode_json(summary).decode()
    else:
        found = f"{counted(entry.boxes, 'box', 'boxes')} for {counted(entry.frames, 'frame')}"
        text = (
            f"Wrote {found} to {output}, a {entry.task} entry\n"
            f"{fps:.1f} frames per second, decoding included, on {hardware}"
        )
    finish(text, [entry.source])


def _refuse_idle_options(context: typer.Context, mods: bool) -> None:
    given = context.params
    if mods:
        refuse_options(context, ["calibration", "camera_height"], "to a MODS folder")
    if not given["camera_height"]:
        refuse_options(context, ["calibration"], "without --camera-height")
    if not given["calibration"]:
        refuse_options(context, ["camera_height"], "without --calibration")
    if mods or given["calibration"]:
        for_drones = ["images", "rename", "every", "geometry", "water_filter", "water_model"]
        refuse_options(context, for_drones, "to a boat's view")
        check_boat_detector(context)
    else:
        refuse_options(context, ["segmenter"], "to a drone's images")
    if given["water_filter"] is False:
        refuse_options(context, ["water_model"], "with --no-water-filter")
    if not given["model"]:
        refuse_options(context, ["layout", "preprocessing"], "without --model")
    if not given["images"]:
        refuse_options(context, ["geometry"], "without --images, which gives the poses")
    if given["search"] != "tiles":
        refuse_options(context, ["tile", "overlap"], "without --search tiles")
    if given["search"] != "guided" and not given["enlarge"]:
        refuse_options(context, ["looks"], f"with --search {given['search']}")
