"""Small files that would take huge time or memory, through the real command under a memory cap."""

import json
import os
import resource
import struct
import subprocess
import sys
import zipfile
import zlib

import pytest

from seabench.simulate import simulate_task
from tests.formats.test_mutations import png

ROW = "1,1,5,5,9,9\n"
CAP = 1 << 30


def capped(*arguments):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    command = [sys.executable, "-m", "seabench", *map(str, arguments)]
    # Each thread of the maths library reserves memory, whether or not it is used.
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    return subprocess.run(
        command, capture_output=True, text=True, preexec_fn=limit, env=environment, check=False
    )


def refused(words, *arguments):
    outcome = capped(*arguments)
    assert (outcome.returncode, words in outcome.stderr) == (2, True), outcome.stderr[-600:]


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"1,{10**18},5,5,9,9\n", "at most 15 digits"),
        ("".join(f"1,{n},{5 + n / 2000},5,40,40\n" for n in range(2000)), "on top of each other"),
        ("".join(f"1,{n},{n},5,1,1\n" for n in range(2001)), "more than 2,000 boxes"),
        ("\n" * 5_000_001, "more than 5,000,000 lines"),
        ("1\x0b" * 3_000_000, "over 4,096 characters"),
    ],
    ids=lambda value: value[:20] if " " in value else "",
)
def test_tracking_text(tmp_path, text, words):
    path = save(tmp_path / "a.txt", text)
    refused(words, "score", "uav-mot", path, path)


def test_a_dense_crowd_is_no_pile(tmp_path):
    rows = (f"1,{n},{n % 50 * 8},{n // 50 * 20},40,100\n" for n in range(2000))
    path = save(tmp_path / "a.txt", "".join(rows))
    assert capped("check", "uav-mot", path, path).returncode == 0


def test_a_far_frame_number_costs_nothing(tmp_path):
    path = save(tmp_path / "in/a.txt", f"{ROW}2,1,5,5,9,9\n{10**9},1,5,5,9,9\n")
    assert json.loads(capped("score", "uav-mot", path, path, "--json").stdout)["metrics"]["fn"] == 0
    assert capped("track", path.parent, "-o", tmp_path / "out").returncode == 0
    refused("over 2,000,000 frames", "data", "stats", path.parent)


def test_stated_clip_lengths(tmp_path):
    listing = {"clips": dict.fromkeys(map(str, range(999)), 999_999)}
    path = save(tmp_path / "clips.json", json.dumps(listing))
    refused("over 2,000,000 frames", "check", "uav-mot", path, save(tmp_path / "0.txt", ROW))


def test_a_zip_bomb(tmp_path):
    bomb = tmp_path / "entry.zip"
    with zipfile.ZipFile(bomb, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in "abcde":
            archive.writestr(f"{name}.txt", ROW * 1_200_000)
    refused("200 times its size", "score", "uav-mot", save(tmp_path / "a.txt", ROW), bomb)


@pytest.mark.parametrize(
    ("name", "size", "words"), [("log.csv", 257 << 20, "256 MiB"), ("a.json", 2 << 30, "1 GiB")]
)
def test_large_files_are_not_read(tmp_path, name, size, words):
    with (tmp_path / name).open("wb") as sparse:
        sparse.truncate(size)
    refused(words, "data", "telemetry" if name == "log.csv" else "stats", tmp_path / name)


def mask(width, height):
    return png(struct.pack(">II5B", width, height, 8, 0, 0, 0, 0), bytes(9), b"")


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (mask(100_000, 100_000), "past the limit"),
        (mask(1, 1 << 24), "16,384 a side"),
        (mask(1, 1)[:33] + struct.pack(">I4sI", 0, b"tEXt", zlib.crc32(b"tEXt")) * 2**17, "chunks"),
    ],
    ids=["huge", "thin", "chunks"],
)
def test_masks(tmp_path, data, words):
    made = simulate_task("usv-seg", tmp_path / "made", clips=1, frames=1, qualities=(1,))
    with zipfile.ZipFile(tmp_path / "entry.zip", "w") as archive:
        archive.writestr(zipfile.ZipFile(made.entries[0]).namelist()[0], data)
    refused(words, "check", "usv-seg", made.truth, tmp_path / "entry.zip")


def test_boat_detections(tmp_path):
    made = simulate_task("usv-det", tmp_path / "made", clips=1, frames=1, qualities=(1,))
    entry = json.loads(made.entries[0].read_text())
    frame = entry["dataset"]["sequences"][0]["frames"][0]
    frame["detections"] = [{"type": 0, "bbox": [0, 0, 1278, 958]}] * 2001
    path = save(tmp_path / "entry.json", json.dumps(entry))
    refused("more than 2,000 detections", "score", "usv-det", made.truth, path)


ALIASES = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("settings", "label", "words"),
    [
        (f"a0: &a0 x\n{ALIASES}names: *a12\n", 0, "It should hold `names`"),
        ("names: " + "[" * 5000, 0, "is not YAML"),
        ("names: [a]", 999_999, "from 0 to 9,999"),
    ],
    ids=["aliases", "nesting", "class"],
)
def test_yolo(tmp_path, settings, label, words):
    save(tmp_path / "data.yaml", settings)
    save(tmp_path / "labels/1.txt", f"{label} 0.5 0.5 0.1 0.1\n")
    refused(words, "data", "stats", tmp_path)
