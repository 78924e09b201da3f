"""`seabench track`."""

from pathlib import Path
from typing import Annotated

import typer

from seabench.cli.common import Force, print_warnings, refuse_options
from seabench.cli.model_options import Providers
from seabench.cli.summary import finish
from seabench.cli.telemetry_options import Focal, Log, Offset, Pitch, Recording, Takeoff


def command(
    context: typer.Context,
    detections: Annotated[
        Path,
        typer.Argument(
            help="MOTChallenge text (a file, folder or zip), or a COCO result list with --images. "
            "With --model, the frames."
        ),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A folder or .zip for one <clip>.txt a clip.")
    ],
    tracker: Annotated[
        str,
        typer.Option(
            help="sea, sort, deepsort, bytetrack, ocsort, movesort, strongsort, sti, fairmot or "
            "tracktor."
        ),
    ] = "sea",
    model: Annotated[
        str | None, typer.Option(help="An ONNX detector, or `default`, to run on the frames.")
    ] = None,
    fps: Annotated[
        float | None,
        typer.Option(
            help="Frame numbers a second; by default from the video or `date_time`, else 30."
        ),
    ] = None,
    online: Annotated[
        bool, typer.Option("--online", help="Use no later frame: no joining, filling or smoothing.")
    ] = False,
    images: Annotated[
        Path | None, typer.Option(help="The COCO image list, with any telemetry that it holds.")
    ] = None,
    frames: Annotated[
        Path | None,
        typer.Option(help="The frames: a video, a folder, or a folder with either for each clip."),
    ] = None,
    telemetry: Log = None,
    offset: Offset = 0.0,
    recording: Recording = None,
    takeoff: Takeoff = 0.0,
    focal: Focal = None,
    pitch: Pitch = None,
    geojson: Annotated[
        Path | None, typer.Option(help="A folder for each clip's track positions, from telemetry.")
    ] = None,
    embedder: Annotated[
        Path | None, typer.Option(help="An ONNX model that gives each box an embedding.")
    ] = None,
    providers: Providers = None,
    force: Force = False,
) -> None:
    """Give detections identities, and write them as a uav-mot entry."""
    from contextlib import ExitStack
    from dataclasses import replace

    from seabench.core.errors import Findings, InputError, examples
    from seabench.core.wording import counted
    from seabench.formats.frames.gap_file import GAP_FILE, output_with_gaps, write_gaps
    from seabench.formats.io.output import write_file
    from seabench.formats.io.overwrite import output_file, output_folder
    from seabench.formats.mot.clip_files import is_json
    from seabench.formats.mot.text import format_mot, write_mot
    from seabench.trackers.clips import track_clip
    from seabench.trackers.presets import preset
    from seabench.trackers.sources import Flight, frame_clips, listed_clips, text_clips

    tracker, findings = tracker.lower().replace("-", "").rstrip("+"), Findings()
    if tracker != "tracktor":
        preset(tracker)
    elif model is None:
        raise InputError("tracktor regresses boxes with a detector; give the frames and --model")
    else:
        refuse_options(context, ["telemetry", "geojson", "focal"], "to tracktor")
    if model is not None:
        refuse_options(context, ["frames"], "with --model, as the first argument names the frames")
        frames = detections
    elif embedder is None:
        refuse_options(context, ["providers"], "without --model or --embedder")
    if fps is not None and not 0.01 <= fps <= 1000:
        raise InputError(f"--fps {fps:g}: give the frames a second, from 0.01 to 1000")
    if tracker in ("sort", "bytetrack", "ocsort", "sti"):
        refuse_options(context, ["embedder"], f"to {tracker}, which matches by motion alone")
    if telemetry is None:
        refuse_options(context, ["offset", "recording", "takeoff", "pitch"], "without --telemetry")
    if images is not None:
        refuse_options(context, ["telemetry"], "with --images, whose `meta` gives the poses")
        results_file = None if model else detections
        opened, classes = listed_clips(results_file, images, findings, fps, frames, focal)
    elif not model and is_json(detections):
        raise InputError(f"{detections}: a COCO result list needs its image list; give --images")
    else:
        if telemetry is None:
            refuse_options(context, ["focal"], "without --telemetry or --images")
        flight = Flight(telemetry, focal, offset, recording, takeoff, pitch) if telemetry else None
        classes = {}
        if model:
            opened = frame_clips(detections, findings, fps, flight)
        else:
            opened = text_clips(detections, findings, fps, frames, flight)
    clips = [each.clip for each in opened]
    sources = [each.source for each in opened if each.source]

    single = output.suffix.lower() == ".txt" and len(clips) == 1 and not output.is_dir()
    zipped = output.suffix.lower() == ".zip"
    # One clip's file gives one file, so that the flights can be tracked in turn into one folder.
    alone = images is None and detections.is_file() and detections.suffix.lower() != ".zip"
    if output.is_file() and not (single or zipped):
        raise InputError(f"{output}: is a file; name a folder or a .zip for the {len(clips)} clips")
    if geojson is not None and not any(clip.poses for clip in clips):
        raise InputError(
            "--geojson needs poses and a focal length; give --telemetry, or --images with `meta`, "
            "and --focal if the camera is not known"
        )
    embed = with_model = None
    if embedder is not None:
        from seabench.pipelines.model_tracking import open_embedder

        if frames is None:
            raise InputError(f"{embedder}: appearance needs the frames; give --frames")
        embed = open_embedder(embedder, providers)
    if model is not None:
        from seabench.inference.detector import DEFAULT_MODEL
        from seabench.pipelines.model_tracking import ModelTracking

        path = DEFAULT_MODEL if model == "default" else Path(model)
        with_model = ModelTracking(path, tracker, providers)
        classes = with_model.classes
    print_warnings(findings.warnings)

    inputs, kind = (detections, images, telemetry, embedder, model), "uav-mot entry"
    results, tracks, summary = {}, {}, []
    with ExitStack() as outputs:
        target = output
        if single or zipped or alone:
            file = output if single or zipped else output / f"{clips[0].name}.txt"
            gaps = outputs.enter_context(output_with_gaps(file, kind, inputs=inputs, force=force))
        else:
            target = outputs.enter_context(
                output_folder(output, kind, "*.txt", GAP_FILE, inputs=inputs, force=force)
            )
            gaps = target / GAP_FILE
        maps = geojson
        if geojson and alone:
            file = geojson / f"{clips[0].name}.geojson"
            outputs.enter_context(output_file(file, "track map", inputs=inputs, force=force))
        elif geojson:
            maps = outputs.enter_context(
                output_folder(geojson, "track maps", "*.geojson", inputs=inputs, force=force)
            )
        for each in opened:
            name = each.clip.name
            if with_model:
                results[name] = result = with_model(each, online=online, embedder=embed)
            else:
                results[name] = result = track_clip(
                    each.clip, tracker, online=online, embedder=embed
                )
                each.finish_reading()
            tracks[name] = boxes = each.entry(
                replace(result.boxes, xywh=result.boxes.xywh.round(2))
            )
            if maps:
                from seabench.pipelines.drone.geojson import route_geojson, tracks_geojson

                if result.positions:
                    write_file(maps / f"{name}.geojson", tracks_geojson(result.positions, classes))
                elif route := route_geojson(each.clip.poses or ()):
                    write_file(maps / f"{name}.geojson", route)
            lag = f", {errors}" if (errors := str(result.correction)) else ""
            tracked = counted(len(set(boxes.track.tolist())), "track")
            summary.append(f"{name}: {tracked}, {counted(len(boxes), 'box', 'boxes')}{lag}")
        if single:
            write_file(target, format_mot(*tracks.values()))
        else:
            write_mot(target, tracks)
        write_gaps(gaps, sources)
    finish("\n".join(summary), sources)
    if lost := [c.name for c in clips if len(c.detections) and not len(tracks[c.name])]:
        cause = "every detection is too weak or too brief to start a track; check the scores"
        print_warnings([f"clip {examples(lost)}: {cause} and --fps"])
    if geojson and (nowhere := [n for n in tracks if len(tracks[n]) and not results[n].positions]):
        cause = "the poses lack a place, height, pitch or heading, or the focal length is unknown"
        kept = "the GeoJSON has only the drone's route, if that is known"
        print_warnings([f"clip {examples(nowhere)}: nothing is located, since {cause}; {kept}"])
