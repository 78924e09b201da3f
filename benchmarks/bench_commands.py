"""Every command, cold and warm, on tiny, usual and ten-times inputs from a fresh seed."""

import itertools
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from unittest import mock

import httpx

import seabench
from benchmarks.harness import SEABENCH, Cost, race, run_command, table
from seabench.simulate import simulate_task
from seabench.tasks import get_task
from tests.server.challenges import STATED, write_challenge
from tests.server.live import Process, until

TITLE = "Every command"
SEED = 4242
SIZES = ("tiny", "usual", "10x")
#: Clips and frames in each, at the usual size.
USUAL = {
    "uav-det": (15, 100),
    "uav-mot": (5, 400),
    "uav-sot": (8, 200),
    "usv-seg": (3, 20),
    "usv-det": (3, 50),
    "usv-distance": (3, 50),
    "lars-seg": (3, 20),
    "lars-panoptic": (3, 20),
    "semantic-seg": (3, 20),
    "boat-mnist": (6, 50),
}
_numbers = itertools.count()


def scaled(clips: int, frames: int) -> dict[str, dict[str, int]]:
    shapes = ((1, 4), (clips, frames), (10 * clips, frames))
    return {name: {"clips": c, "frames": f} for name, (c, f) in zip(SIZES, shapes, strict=True)}


def timed(scratch: Path, *words: object, cold: bool = False) -> Cost:
    """`OUT` in a word becomes a new path. A cold run has no compiled loops to load."""
    new = scratch / f"out{next(_numbers)}"
    with mock.patch.dict(os.environ, {"NUMBA_CACHE_DIR": f"{new}-cache"} if cold else {}):
        return run_command([*SEABENCH, *(str(word).replace("OUT", str(new)) for word in words)])


def start_up() -> str:
    ours, bare = (
        run_command(command, 15).seconds
        for command in ([*SEABENCH, "--help"], [sys.executable, "-c", "import numpy"])
    )
    return f"`seabench --help` takes {ours:.3f} s, {ours / bare:.2f} times a bare NumPy import."


def scoring(scratch: Path, sets: dict) -> Iterator[str]:
    commands, calls = [], []
    for task, made in sets.items():
        suffix = get_task(task).pack_suffix
        tiny = made["tiny"]
        timed(scratch, "score", task, tiny.truth, tiny.entries[0])
        cold = timed(scratch, "score", task, tiny.truth, tiny.entries[0], cold=True)
        for label, (name, *more) in {
            "score": ["score"],
            "score --report": ["score", "--report", "OUT.html"],
            "check": ["check"],
            "pack": ["pack", "-o", f"OUT{suffix}"],
            "compare": ["compare"],
        }.items():
            count = 2 if name == "compare" else 1
            costs = [
                timed(scratch, name, task, one.truth, *one.entries[:count], *more)
                for one in made.values()
            ]
            commands.append([task, f"`{label}`", cold if label == "score" else "", *costs])
        runners = {
            size: lambda task=task, one=one: seabench.score(task, one.truth, one.entries[0])
            for size, one in made.items()
        }
        calls.append([task, *race(runners, 1).values()])
    yield table(["Task", "Command", "tiny, cold", *SIZES], commands)
    yield "## Scoring in Python\n\nSeconds for `seabench.score`, warm."
    yield table(["Task", *SIZES], calls)


def serving(scratch: Path, sets: dict) -> Iterator[str]:
    waits: dict[str, list[float]] = {task: [] for task in sets}
    chores: dict[str, list[Cost]] = {}
    for size in SIZES:
        folder = scratch / f"site-{size}"
        folder.mkdir()
        data = ["--data", folder / "data"]
        cup = write_challenge(folder, {task: made[size].truth for task, made in sets.items()})
        chores.setdefault("challenge load", []).append(
            timed(scratch, "challenge", "load", cup, *data)
        )
        token = subprocess.check_output([*SEABENCH, "organiser", "ada", *data]).split()[-1]
        headers = {"Authorization": b"Bearer " + token}
        server = Process(["serve", "--port", 0, *data], folder / "server.log")
        try:
            client = httpx.Client(
                base_url=server.url, headers=headers, timeout=300, trust_env=False
            )
            with closing(client) as http:
                for task, made in sets.items():
                    waits[task].append(_wait_for_score(http, task, made[size].entries[0]))
        finally:
            server.kill()
        for label, words in {
            "challenge export": ["challenge", "export", "cup", "-o", "OUT", *data],
            "challenge report": ["challenge", "report", "cup", "-o", "OUT.html", *data],
            "backup": ["backup", folder / "cup.zip", *data],
            "restore": ["restore", folder / "cup.zip", "--data", "OUT"],
        }.items():
            chores.setdefault(label, []).append(timed(scratch, *words))
    yield "## Through the server\n\nSeconds from upload to score, with 1,000 bootstrap samples."
    yield table(["Task", *SIZES], [[task, *row] for task, row in waits.items()])
    yield "For a challenge with these tasks and one entry for each:"
    yield table(["Command", *SIZES], [[f"`{label}`", *row] for label, row in chores.items()])


def _wait_for_score(http: httpx.Client, task: str, entry: Path) -> float:
    start = time.perf_counter()
    sent = http.post(
        f"/api/challenges/cup/main/{task}/entries",
        data=STATED | {"published": "true"},
        files={"file": (entry.name, entry.read_bytes())},
    )
    until(lambda: http.get(f"/api/entries/{sent.json()['id']}").json()["scores"])
    return time.perf_counter() - start


def image_commands(scratch: Path) -> str:
    rows: dict[str, list[Cost]] = {}
    for size, count in zip(SIZES, (2, 30, 300), strict=True):
        drone, boat = scratch / f"flight-{size}", scratch / f"voyage-{size}"
        log = ["--telemetry", drone / "flight.srt"]
        film, found = drone / "flight.mp4", drone / "found.json"
        shape = ["--frames", count, "--seed", SEED]
        for label, words in {
            "simulate flight": ["simulate", "flight", "-o", drone, *shape],
            "simulate voyage": ["simulate", "voyage", "-o", boat, *shape],
            "data telemetry": ["data", "telemetry", drone / "flight.srt"],
            "data frames": ["data", "frames", film, "-o", "OUT", *log],
            "detect": ["detect", film, "-o", found],
            "track --frames": ["track", drone / "flight.txt", "-o", "OUT", "--frames", film, *log],
            "track --model": ["track", film, "-o", "OUT", "--model", "default", *log],
            "fuse": ["fuse", found, found, "-o", "OUT.json"],
            "follow": ["follow", film, "-o", "OUT.txt", "--box", "900,500,40,40"],
            "draw": ["draw", "uav-mot", drone / "flight.txt", "--images", film, "-o", "OUT.mp4"],
            "watch": ["watch", film, "-o", "OUT", *log],
            "segment": ["segment", boat / "voyage.mp4", "-o", "OUT"],
            "watch --boat": ["watch", boat / "voyage.mp4", "--boat", "-o", "OUT"],
        }.items():
            if size == "tiny":
                again = [f"{w}-cold" if w in (drone, boat) else w for w in words]
                rows[label] = [timed(scratch, *again, cold=True)]
            rows[label].append(timed(scratch, *words))
    header = ["Command", "2 frames, cold", "2 frames", "30 frames", "300 frames"]
    return table(header, [[f"`{label}`", *row] for label, row in rows.items()])


def run(scratch: Path) -> Iterator[str]:
    yield (
        "All inputs are simulated, from a seed that nothing was tuned on. Each figure is one run: "
        "wall time and peak memory, with start-up. A cold run is the first after installing, with "
        "no compiled loops. The [data set commands](data.md) and the [audit](audit.md) have their "
        "own pages, and training is timed in the model cards."
    )
    yield start_up()
    usual = ", ".join(f"{task} {clips * frames:,}" for task, (clips, frames) in USUAL.items())
    yield f"## Scoring\n\nTiny is 4 frames. The usual numbers of frames are: {usual}."
    sets = {
        task: {
            size: simulate_task(
                task, scratch / f"{task}-{size}", SEED, qualities=(0.8, 0.6), **shape
            )
            for size, shape in scaled(*USUAL[task]).items()
        }
        for task in USUAL
    }
    yield from scoring(scratch, sets)
    yield from serving(scratch, sets)
    yield "## Video\n\nThe drone's video is 1920x1080, and the boat's 1278x958."
    yield image_commands(scratch)
