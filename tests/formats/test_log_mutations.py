"""Damaged logs and settings are read or explained: never a traceback, warning or crash."""

import json
import random
import re
import subprocess

import pytest
from msgspec import structs

from seabench.core.pose import Pose
from seabench.formats.io.jsonio import encode_json
from seabench.formats.telemetry import read_telemetry
from seabench.formats.telemetry.dji_subtitles import format_subtitles
from seabench.formats.telemetry.nmea import format_nmea, read_nmea
from seabench.formats.telemetry.photos import photo_pose
from seabench.training.mix import read_mix
from tests.formats.mutations import ROUNDS, flipped, mutated, survives
from tests.frames.videos import ffmpeg_command

pytestmark = pytest.mark.filterwarnings("error")

POSES = [
    Pose(time=n, latitude=47.6 + n / 1e5, longitude=9.2, altitude=30, pitch=45, heading=90)
    for n in range(3)
]


def test_nmea(tmp_path):
    path = tmp_path / "gps.nmea"
    # Without checksums, the damage reaches the fields.
    text = re.sub(r"\*\w\w", "", format_nmea(POSES[:2]))
    text += "$HCHDG,98.3,0.5,E,12.6,W\n$GPVTG,54.7,T,34.4,M,5.5,N,10.2,K\n"

    def read():
        log = read_nmea(path)
        for state in filter(None, [log.at(0), log.at(1)]):
            json.dumps(structs.asdict(state), allow_nan=False)

    survives(path, text, mutated, read)


def test_a_litchi_log(data, tmp_path):
    path = tmp_path / "log.csv"
    text = "\n".join((data.parent / "cases/litchi-log/flight.csv").read_text().splitlines()[:4])
    survives(path, text, mutated, lambda: read_telemetry(path).at(0))


def test_subtitles_inside_a_video(tmp_path):
    log, path = tmp_path / "log.srt", tmp_path / "flight.mp4"
    log.write_text(format_subtitles(POSES, 2, 24))
    subprocess.run(ffmpeg_command("-i", log, "-c:s", "mov_text", path), check=True)
    survives(path, path.read_bytes(), flipped, lambda: read_telemetry(path).at(0))


def test_what_is_damaged_in_a_photo_is_unknown(data, tmp_path):
    path, located = tmp_path / "photo.jpg", 0
    photo = min((data / "dji-photos").glob("*.[jJ][pP][gG]")).read_bytes()
    xmp = photo.index(b"drone-dji:")
    for seed in range(ROUNDS):
        start = (0, xmp)[seed % 2]
        damaged = flipped(photo[start : start + 1200], random.Random(seed))
        path.write_bytes(photo[:start] + damaged + photo[start + 1200 : xmp + 20_000])
        pose = photo_pose(path)
        assert pose.latitude is None or abs(pose.latitude) <= 90, encode_json(pose)
        located += pose.latitude is not None
    assert located > ROUNDS / 2


def test_a_list_of_training_sets(tmp_path):
    path = tmp_path / "data.toml"
    text = '[[data]]\nimages = "a"\nweight = 2.5\nvalidation = 0.2\nwater = "none"\n'
    survives(path, text, mutated, lambda: read_mix(path))
