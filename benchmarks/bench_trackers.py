"""Multi-object trackers beside roboflow's `trackers`."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

import seabench
from benchmarks.harness import DATA, SEABENCH, race, run_command, table
from benchmarks.tracking_clips import (
    Clips,
    covered,
    drone_clip,
    fragmentation,
    place_errors,
    validation_clips,
    with_swings,
)
from benchmarks.tracking_onboard import trackers_on_board
from benchmarks.tracking_peers import COUNTERPARTS, PEERS, as_detections, by_frame, peer_tracks
from seabench.core.boxes import Boxes
from seabench.core.parallel import thread_map
from seabench.formats.mot.text import read_detections
from seabench.trackers.clips import Clip, track_clip
from seabench.trackers.presets import PRESETS
from seabench.trackers.tracker import Tracker
from tests.tracking_tasks.files import read_tracks

TITLE = "Multi-object trackers"

MOT17 = DATA / "mot17"
SIZE = (640, 360)
#: Frames a second, seconds a clip, and seeds, none of which were used in tuning.
SIMULATED = [(30, 4, range(1000, 1008)), (10, 6, range(1010, 1018)), (2, 12, range(1020, 1028))]
ABLATION = {
    "no camera motion": (),
    "detections": ("detections",),
    "image": ("image",),
    "telemetry": ("telemetry",),
    "detections, image": ("detections", "image"),
    "detections, telemetry": ("detections", "telemetry"),
}


def run(scratch: Path) -> Iterator[str]:
    yield (
        f"The peers are roboflow `trackers` {version('trackers')}. Every tracker has its default "
        "settings and the same detections. Rows are online unless they say offline."
    )
    yield from trackers_on_board()
    yield from _mot17()
    yield from _labels()
    yield from _speed(scratch)
    yield from _simulated()
    yield from _real()


def _ours(tracker: Any, clip: Clip, online: bool = True) -> Boxes:
    return track_clip(clip, tracker, online=online).boxes


def _cells(result: seabench.Result) -> list[object]:
    return [result.metrics["hota"], result.metrics["id_switches"]]


def _mot17() -> Iterator[str]:
    def load(kind: str) -> tuple[Clips, Clips]:
        return read_detections(MOT17 / f"detections{kind}"), read_tracks(MOT17 / f"truth{kind}")

    sets = [load(""), load("-jerked"), with_swings(*load(""), seed=2024)]
    runners: dict[str, Callable[[Clip], Boxes]] = {
        "`sea`": partial(_ours, "sea"),
        "`sea`, offline": partial(_ours, "sea", online=False),
        **{f"`{name}`": partial(_ours, name) for name in PRESETS if name != "sea"},
        "`sti`, offline": partial(_ours, "sti", online=False),
        **{f"peer {name}": partial(peer_tracks, name) for name in PEERS},
    }
    results = {
        name: [
            seabench.score("uav-mot", truth, {n: runner(Clip(b)) for n, b in found.items()})
            for found, truth in sets
        ]
        for name, runner in runners.items()
    }
    yield "## MOT17, without images"
    yield (
        "Four real clips of pedestrians with YOLOX detections. *Jerked* has synthetic camera "
        "swings. *Fresh* has others, of up to 150 px a frame with some roll, from a seed that "
        "was not used in tuning."
    )
    header = [
        f"{kind} {what}" for kind in ("Plain", "Jerked", "Fresh") for what in ("HOTA", "switches")
    ]
    rows = (
        [name, *(cell for r in scored for cell in _cells(r))] for name, scored in results.items()
    )
    yield table(["Tracker", *header], rows)

    best = max((n for n in results if n.startswith("peer")), key=lambda n: _cells(results[n][0])[0])
    by_clip = {name: results[name][0].breakdowns["clip"] for name in ("`sea`", best)}
    yield "Plain HOTA by clip. `sea` was tuned on clips 02, 09 and 13, and not on 05."
    rows = ([name, *(row["hota"] for row in clips.values())] for name, clips in by_clip.items())
    yield table(["Tracker", *by_clip[best]], rows)

    def gaps(name: str, peer: str) -> Iterator[str]:
        for ours, theirs in zip(results[f"`{name}`"], results[f"peer {peer}"], strict=True):
            yield f"{ours.metrics['hota'] - theirs.metrics['hota']:+.3f}"

    yield "HOTA of each preset, less that of its counterpart:"
    rows = ([f"`{name}`", *gaps(name, peer)] for name, peer in COUNTERPARTS.items())
    yield table(["Preset", "Plain", "Jerked", "Fresh"], rows)


def _labels() -> Iterator[str]:
    truth = read_tracks(MOT17 / "truth")
    clips = {
        name: Clip(replace(boxes, score=np.ones(len(boxes)), track=np.full(len(boxes), -1)))
        for name, boxes in truth.items()
    }
    runners: dict[str, Callable[[Clip], Boxes]] = {
        "`sea`": partial(_ours, "sea"),
        "`sea`, offline": partial(_ours, "sea", online=False),
        "peer BoT-SORT": partial(peer_tracks, "BoT-SORT"),
    }
    yield "With the labels as detections, all of score 1; `sea` was tuned on these too:"
    rows = (
        [name, *_cells(seabench.score("uav-mot", truth, {n: run(c) for n, c in clips.items()}))]
        for name, run in runners.items()
    )
    yield table(["Tracker", "HOTA", "Switches"], rows)


def _speed(scratch: Path) -> Iterator[str]:
    def feed(start: Callable[[], Any], clips: Sequence[Sequence[object]]) -> None:
        for frames in clips:
            tracker = start()
            for boxes in frames:
                tracker.update(boxes)

    found = read_detections(MOT17 / "detections-jerked")
    boxes = [list(by_frame(Clip(clip)).values())[:300] for clip in found.values()]
    detections = [list(map(as_detections, frames)) for frames in boxes]
    runners = {
        "`sea`, given `Boxes`": partial(feed, Tracker, boxes),
        "`sea`, given `Detections`": partial(feed, Tracker, detections),
        **{f"peer {name}": partial(feed, start, detections) for name, start in PEERS.items()},
    }
    seconds = race(runners, repeats=3)
    fastest = min(time for name, time in seconds.items() if name.startswith("peer"))
    yield "## Speed"
    yield "`update` alone, on the first 300 frames of each jerked clip; the median of three turns."
    rows = (
        [name, f"{sum(map(len, boxes)) / time:,.0f}", f"{fastest / time:.1f}x"]
        for name, time in seconds.items()
    )
    yield table(["Tracker", "Frames a second", "Against the fastest peer"], rows)
    cost = run_command([*SEABENCH, "track", MOT17 / "detections-jerked", "-o", scratch], repeats=3)
    frames = sum(int(clip.frame.max()) for clip in found.values())
    yield (
        f"`seabench track` on all {frames:,} frames, with start-up, reading, the offline pass and "
        f"writing: {cost}."
    )


def _simulated() -> Iterator[str]:
    sea = PRESETS["sea"]
    runners: dict[str, Callable[[Clip], Boxes]] = {
        "`sea`": partial(_ours, sea),
        "`sea`, offline": partial(_ours, sea, online=False),
        "`movesort`": partial(_ours, "movesort"),
        "peer BoT-SORT": partial(peer_tracks, "BoT-SORT"),
    }
    for name, sources in ABLATION.items():
        runners[f"`sea`, {name}"] = lambda clip, sources=sources: _ours(
            replace(sea, sources=sources),
            clip if "telemetry" in sources else replace(clip, poses=None),
        )
    cells: dict[str, list[object]] = defaultdict(list)
    places: dict[str, list[Any]] = defaultdict(list)
    sides = []
    for fps, seconds, seeds in SIMULATED:
        truth, tracks = {}, defaultdict(dict)
        for seed in seeds:
            scene, clip = drone_clip(seed, fps, seconds, SIZE)
            clip = replace(clip, images=list(thread_map(scene.render, range(len(scene)))))
            truth[seed] = scene.labels
            sides.append(np.sqrt(scene.labels.area))
            for name, runner in runners.items():
                tracks[name][seed] = runner(clip)
            for name, online in (("online", True), ("offline", False)):
                tracked = track_clip(replace(clip, images=None), online=online)
                places[name].append(place_errors(scene, tracked))
        for name in runners:
            cells[name] += _cells(seabench.score("uav-mot", truth, tracks[name]))
    yield "## Simulated drone clips"
    yield (
        f"Eight clips at each rate, of {SIZE[0]} by {SIZE[1]} pixels and 4, 6 and 12 s. "
        f"Each has one to five objects (median side {np.median(np.concatenate(sides)):.0f} px), "
        "a gimbal swing every 2 s, noisy detections, and a noisy log that is 0.5 to 2.5 s late. "
        "Every tracker is given the images. The last six rows give `sea` only the motion sources "
        "named. A tracker that confirms few tracks has few switches, so read them beside HOTA."
    )
    header = [f"{fps} fps {what}" for fps, *_ in SIMULATED for what in ("HOTA", "switches")]
    rows = ([name, *row, sum(row[1::2])] for name, row in cells.items())
    yield table(["Tracker", *header, "All switches"], rows)
    yield "Positions on the water in those clips, without the images, against the nearest object:"
    rows = (
        [
            name,
            f"{np.median(error):.1f} m",
            f"{np.median(radius):.1f} m",
            f"{np.mean(error < radius):.0%}",
        ]
        for name, (error, radius) in ((name, np.hstack(parts)) for name, parts in places.items())
    )
    yield table(["", "Median error", "Median radius", "Within the radius"], rows)


def _real() -> Iterator[str]:
    rows, totals, worse = [], [], 0
    for listed, labels in validation_clips(DATA):
        clip = listed.clip
        runs = [
            track_clip(given, online=online)
            for online in (True, False)
            for given in (replace(clip, poses=None), clip)
        ]
        tracks = [listed.entry(tracked.boxes) for tracked in runs]
        pieces = [fragmentation(boxes, labels) for boxes in tracks]
        hits = [covered(boxes, labels) for boxes in tracks]
        worse += sum(pieces[i + 1] > pieces[i] or hits[i + 1] < hits[i] for i in (0, 2))
        totals.append([*pieces, *hits, covered(listed.entry(clip.detections), labels), len(labels)])
        lag = (
            "no log" if not clip.poses else f"{runs[3].lag:.1f} s" if runs[3].lag else "none found"
        )
        rows.append([clip.name, len(listed.ids), *_pairs(totals[-1]), lag])
    summed = np.sum(totals, axis=0)
    summed[:4] /= len(totals)
    rows.append(["All", sum(row[1] for row in rows), *_pairs(summed), ""])
    yield "## Real SeaDronesSee validation clips"
    yield (
        "The organisers' YOLOv7 detections at 2 frames a second, with the real telemetry and no "
        "images. There are no identity labels. *Tracks* is the number of tracks over the most "
        "objects labelled in one frame (its mean in the last row); *covered* is the share of "
        "labelled boxes with a track's box at IoU 0.5. Each cell reads without, then with "
        f"telemetry. Telemetry made either figure worse in {worse} of {2 * len(totals)} runs. "
        "The clips named `DJI_*` and `NorthSea_Sat_*` were used in tuning, without telemetry."
    )
    columns = ["Tracks, online", "Tracks, offline", "Covered, online", "Covered, offline"]
    yield table(["Clip", "Frames", *columns, "Covered by the detections", "Lag"], rows)


def _pairs(values: Sequence[float]) -> list[str]:
    *figures, detected, labelled = values
    shares = [f"{count / labelled:.1%}" for count in figures[4:]]
    texts = [*(f"{ratio:.2f}" for ratio in figures[:4]), *shares]
    return [*(f"{texts[i]} / {texts[i + 1]}" for i in range(0, 8, 2)), f"{detected / labelled:.1%}"]
