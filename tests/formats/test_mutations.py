"""Damaged copies of sound files are read or explained: never a traceback, warning or crash.

Set SEABENCH_MUTATIONS to run more rounds, and NUMBA_BOUNDSCHECK=1 to check the PNG loops' reads.
"""

import io
import json
import random
import struct
import zipfile
import zlib

import cv2
import numpy as np
import pytest

import seabench
from seabench import InputError
from seabench.core.pose import Pose
from seabench.datasets.convert import convert
from seabench.formats.io.files import File, list_files
from seabench.formats.io.images import encode_image, read_image
from seabench.formats.masks.colour_runs import read_runs
from seabench.formats.telemetry import read_telemetry
from seabench.formats.telemetry.dji_subtitles import format_subtitles
from seabench.simulate import simulate_task
from tests.formats.mutations import ROUNDS, flipped, mutated, restructured, survives
from tests.formats.test_exports import LABELS, TRUTH

pytestmark = pytest.mark.filterwarnings("error")

ROWS = "".join(f"{f},{n},{40 * n + f}.5,5,20,30,1,1\n" for f in (1, 2, 3) for n in (1, 2))
POSES = [Pose(latitude=47.6, longitude=9.2, altitude=30, pitch=45, heading=90)] * 3


@pytest.mark.parametrize(
    ("task", "text"),
    [
        ("uav-mot", ROWS),
        ("uav-mot", "Run 2\nid;frame;x;y;w;h\n" + ROWS.replace(",", ";").replace(".", ",")),
        ("uav-sot", "x\ty\tw\th\n" + "1.5\t2\t30\t40\n" * 4),
    ],
    ids=["commas", "spreadsheet", "single"],
)
@pytest.mark.parametrize("side", [1, -1])
def test_tracking_text(tmp_path, task, text, side):
    damaged, sound = tmp_path / "a.txt", tmp_path / "b.txt"
    sound.write_text(text)
    survives(
        damaged, text, mutated, lambda: seabench.score(task, *[damaged, sound][::side]).to_json()
    )


@pytest.mark.parametrize(
    "text",
    [
        format_subtitles(POSES, 2, 24),
        "1\n00:00:01,000 --> 00:00:02,000\nGPS (9.2, 47.6, 18), H 30m, G.PRY (-4°, 0°, 9°)\n",
        "2020.01.02 10:00:00\n[latitude: 47.6] [longitude: 9.2] [altitude: 3] [focal_len: 240]\n"
        * 2,
        "time;altitude(ft);pitch\n0;10,5;45\n1;11;46\n",
        "time(millisecond),latitude,longitude,gimbal_pitch(degrees),isVideo\n0,4,9,-4,1\n99,4,9,-5,0\n",
    ],
    ids=["subtitles", "older subtitles", "no cues", "table", "airdata"],
)
def test_flight_logs(tmp_path, text):
    path = tmp_path / "log"
    survives(path, text, mutated, lambda: read_telemetry(path).at(0))


@pytest.mark.parametrize("name", ["labels/1.txt", "data.yaml"])
def test_yolo(tmp_path, name):
    root = tmp_path / "yolo"
    texts = {
        "labels/1.txt": "0 0.5 0.5 0.1 0.2\n1 0.25 0.5 0.1 0.2\n",
        "data.yaml": "nc: 2\nnames:\n  0: swimmer\n  1: boat\ncategory_ids: [1, 2]\n",
    }
    for folder in ("labels", "images"):
        (root / folder).mkdir(parents=True)
    cv2.imwrite(str(root / "images/1.png"), np.zeros((4, 4), np.uint8))
    for key, text in texts.items():
        (root / key).write_text(text)
    survives(root / name, texts[name], mutated, lambda: convert(root, tmp_path / "o.json", "coco"))


CVAT = LABELS["CVAT box"]["a.xml"].replace(
    "</image>", '<polygon label="b" points="1,2;3,4"/></image>'
)
EXTRAS = {"attributes": {"rotation": 30, "track_id": 1}, "score": 0.5, "instance_id": 2}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xml", LABELS["VOC rotated by CVAT"]["a.xml"]),
        ("a.xml", CVAT),
        ("a.json", LABELS["Label Studio rotated"]["a.json"]),
        ("a.json", LABELS["Label Studio polygon"]["a.json"]),
        ("a.json", LABELS["Label Studio's JSON-MIN"]["a.json"]),
        ("a.json", TRUTH | {"annotations": [TRUTH["annotations"][0] | EXTRAS]}),
        ("gt.txt", ROWS.replace(",1,1\n", ",1,2,0\n")),
    ],
    ids=["VOC", "CVAT", "rotated", "polygon", "JSON-MIN", "COCO", "MOT"],
)
def test_other_formats(tmp_path, name, content):
    path, is_json = tmp_path / name, name == "a.json"
    sound, damage = (json.dumps(content), restructured) if is_json else (content, mutated)
    survives(path, sound, damage, lambda: seabench.score("uav-det", path, path).to_json())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "1 .5 .5 .1 .2 .9 3\n0 .1 .1 .3 .1 .3 .3 .1 .2 .8 4\n"),
        ("comp4_det_test_boat.txt", "a 0.5 21 21 80 40\nb 0.4 1 1 9 9\n"),
    ],
)
def test_predictions_in_text(tmp_path, name, text):
    path = tmp_path / name
    survives(path, text, mutated, lambda: seabench.score("uav-det", TRUTH, path).to_json())


def test_archives(tmp_path):
    path, stream = tmp_path / "entry.zip", io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo("run/é.txt"), ROWS)
        with archive.open(zipfile.ZipInfo("b.txt"), "w", force_zip64=True) as member:
            member.write(ROWS.encode())
        archive.writestr(zipfile.ZipInfo("c.txt"), ROWS, zipfile.ZIP_DEFLATED)
    survives(path, stream.getvalue(), flipped, lambda: [f.read() for f in list_files(path)])


@pytest.mark.parametrize(
    ("task", "name"),
    [
        ("usv-det", "mods.json"),
        ("usv-det", "entry"),
        ("usv-det", "calibration/*.yaml"),
        ("usv-seg", "mods.json"),
        ("usv-seg", "dextr_coverage.json"),
    ],
)
def test_mods(tmp_path, task, name):
    made = simulate_task(task, tmp_path / "made", clips=1, frames=2, qualities=(0.7,))
    entry = made.entries[0]
    path = entry if name == "entry" else next(made.truth.glob(name))
    damage = mutated if path.suffix == ".yaml" else restructured

    def score():
        seabench.score(task, made.truth, entry).to_json()

    survives(path, path.read_text(), damage, score, ROUNDS // 3)


@pytest.mark.parametrize(
    ("task", "pattern"),
    [
        ("lars-seg", "**/image_annotations.json"),
        ("lars-seg", "**/image_list.txt"),
        ("lars-panoptic", "**/panoptic_annotations.json"),
        ("usv-distance", "labels/*.txt"),
    ],
)
def test_labels_of_the_later_tasks(tmp_path, task, pattern):
    shape = {"clips": 1, "frames": 2, "size": (160, 96), "qualities": (0.7,)}
    made = simulate_task(task, tmp_path / "made", **shape)
    path = max(sorted(made.truth.glob(pattern)), key=lambda path: path.stat().st_size)
    damage = restructured if path.suffix == ".json" else mutated

    def score():
        seabench.score(task, made.truth, made.entries[0]).to_json()

    survives(path, path.read_text(), damage, score, ROUNDS // 3)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp", ".webp", ".tif", "five bands"])
def test_images(tmp_path, suffix):
    bands = 5 if suffix == "five bands" else 3
    data = encode_image(np.zeros((4, 6, bands), np.uint8), ".tif" if bands == 5 else suffix)
    path = tmp_path / "image"
    survives(path, data, flipped, lambda: (read_image(path), read_image(path, "bands")))


def png(header, rows, palette):
    chunks = (b"IHDR" + header, b"PLTE" + palette, b"IDAT" + zlib.compress(rows), b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
        if chunk != b"PLTE"
    )


def test_masks_equal_a_general_decoder_or_are_refused():
    """The damage is under the checksums, so that it reaches the compiled loops."""
    read = 0
    for seed in range(4 * ROUNDS):
        rng = random.Random(seed)
        width, height = rng.randint(1, 70), rng.randint(1, 5)
        kind, channels = rng.choice([(0, 1), (2, 3), (3, 1), (4, 2), (6, 4)])
        header = struct.pack(">II5B", width, height, 8, kind, 0, 0, 0)
        pixel = rng.choice([bytes(channels), rng.randbytes(channels)])
        rows = b"".join(bytes([rng.randrange(5)]) + pixel * width for _ in range(height))
        palette = rng.randbytes(rng.choice([768, 768, 9, 2])) if kind == 3 else b""
        data = png(flipped(header, rng) if seed % 4 == 0 else header, flipped(rows, rng), palette)
        data = flipped(data, rng) if seed % 7 == 0 else data
        try:
            runs = read_runs(File("a.png", "a.png", len(data), lambda d=data: io.BytesIO(d)))
        except InputError:
            continue
        ours = np.dstack([runs.paint(runs.colours >> shift) for shift in (16, 8, 0)])
        theirs = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
        if theirs is not None:
            assert np.array_equal(ours, theirs), seed
            read += 1
    assert read > ROUNDS
