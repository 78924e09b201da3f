"""What every benchmark shares: timers, the data folder and Markdown tables."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("SEABENCH_TEST_DATA", ROOT.parent / "shared" / "data"))
SEABENCH = [str(Path(sys.executable).with_name("seabench"))]

# A child inherits its parent's peak memory, so commands are started from this small process.
_LAUNCHER = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024, os.waitstatus_to_exitcode(status))
"""


def race(runners: Mapping[str, Callable[[], object]], repeats: int = 5) -> dict[str, float]:
    """Median seconds of each runner. They take turns, after one untimed round."""
    times: dict[str, list[float]] = {name: [] for name in runners}
    for _ in range(repeats + 1):
        for name, runner in runners.items():
            start = time.perf_counter()
            runner()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(values[1:]) for name, values in times.items()}


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def run_command(command: Sequence[object], repeats: int = 1, exit_code: int = 0) -> Cost:
    """Median wall time and peak memory of a whole command, start-up included."""
    costs = []
    for _ in range(repeats):
        with tempfile.TemporaryFile("w+") as log:
            launcher = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
            seconds, megabytes, code = subprocess.check_output(launcher, stderr=log).split()
            if int(code) != exit_code:
                log.seek(0)
                raise RuntimeError(f"{command} exited with {int(code)}:\n{log.read()[-2000:]}")
        costs.append(Cost(float(seconds), float(megabytes)))
    return Cost(statistics.median(c.seconds for c in costs), max(c.megabytes for c in costs))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(cells: Sequence[object]) -> str:
        texts = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
        return f"| {' | '.join(texts)} |"

    return "\n".join([line(header), line(["---"] * len(header)), *map(line, rows)])
