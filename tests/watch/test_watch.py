import csv
import json
import shutil
import socket
import subprocess
import sys
import threading
import time
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest

import seabench
from seabench.core.boxes import iou
from seabench.core.errors import InputError
from seabench.core.geodesy import displacement
from seabench.formats.frames import open_frames
from seabench.formats.io.images import write_image
from seabench.formats.telemetry import parse_telemetry, read_telemetry
from seabench.formats.telemetry.dji_subtitles import format_subtitles
from seabench.pipelines.drone.result import read_search
from seabench.pipelines.drone.search import watch
from tests.detector.painted import paint, rectangle_finder
from tests.watch.oracle import Oracle, write_flight
from tests.watch.world import SWIMMER, Camera, Squares, distance, place, running, view, wait_until


@pytest.fixture(scope="module")
def flight(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flight")
    return folder, write_flight(folder, lag=0.5, noise=1)


@pytest.fixture(scope="module")
def watched(flight, tmp_path_factory):
    folder, scene = flight
    oracle, output = Oracle(scene), tmp_path_factory.mktemp("watched")
    return watch(folder / "flight.mp4", output, folder / "flight.srt", detector=oracle), oracle


def misses(search, scene):
    """For each lasting sighting, metres to the nearest true body of its class, and its radius."""
    labels = np.array([body.label for body in scene.bodies])
    rows = []
    for seen in (s for s in search.sightings if s.frames > 10):
        at = seen.position
        truth = scene.locations(round(at.time * scene.fps))[labels == seen.label]
        rows.append((np.hypot(*displacement(at.latitude, at.longitude, truth).T).min(), at.radius))
    return np.array(rows).T


def test_everyone_is_tracked_and_located(flight, watched):
    (folder, scene), (search, _) = flight, watched
    shutil.copy(search.folder / "tracks.txt", search.folder / "flight.txt")
    scores = seabench.score("uav-mot", folder / "flight.txt", search.folder / "flight.txt").metrics
    assert scores["idf1"] > 0.85
    errors, radii = misses(search, scene)
    assert len(errors) == len(scene.bodies) and (errors < radii).all() and errors.max() < 5
    assert not search.warnings


def test_positions_from_before_the_lag_was_known_are_corrected(tmp_path):
    scene = write_flight(tmp_path, 31, lag=1.0, swings=2, frames=80)
    video, log = tmp_path / "flight.mp4", tmp_path / "flight.srt"
    search = watch(video, tmp_path, log, detector=Oracle(scene), video=None)
    places = [at.position for seen in search.sightings if seen.frames > 10 for at in seen.trail]
    assert len(places) > 40
    for at in places:
        truth = scene.locations(round(at.time * scene.fps))
        assert np.hypot(*displacement(at.latitude, at.longitude, truth).T).min() < at.radius


def test_the_files_agree(watched):
    search, _ = watched
    rows = list(csv.DictReader((search.folder / "sightings.csv").open(encoding="utf-8-sig")))
    features = json.loads((search.folder / "tracks.geojson").read_text())["features"]
    points = {
        f["properties"]["track"]: f["geometry"]
        for f in features
        if f["geometry"]["type"] == "Point"
    }
    assert len(rows) == len(points) == len(search.sightings)
    for row in rows:
        at = [float(row["longitude"]), float(row["latitude"])]
        assert points[int(row["track"])]["coordinates"] == pytest.approx(at, abs=1e-7)
        assert not row["class"].startswith("=")
    assert len(list(open_frames(search.folder / "annotated.mkv"))) == search.frames == 50


def test_the_detector_is_told_where_the_tracks_are(flight, watched):
    hints, truth = watched[1].hints, flight[1].labels_at(10).xywh
    assert not len(hints[0])
    assert (iou(truth[:, None], hints[10][None]).max(axis=1) > 0.2).all()


def test_frames_searched_side_by_side_are_tracked_in_order(flight, watched, tmp_path):
    video, log = flight[0] / "flight.mp4", flight[0] / "flight.srt"
    found, times = watched[1].found, [pose.time for pose in read_telemetry(log).poses]

    class Uneven(Oracle):
        def detect(self, image, pose, hints, focal):
            index = times.index(round(pose.time, 3))
            time.sleep(0.02 * (index % 2 == 0))
            return found[found.frame == index]

    watch(video, tmp_path, log, detector=Uneven(flight[1]), workers=2, video=None)
    assert (tmp_path / "tracks.txt").read_text() == (watched[0].folder / "tracks.txt").read_text()


def test_a_failure_midway_keeps_what_was_found(flight, tmp_path):
    oracle = Oracle(flight[1], before=lambda index: 1 / (index < 20))
    with pytest.raises(ZeroDivisionError):
        watch(flight[0] / "flight.mp4", tmp_path, detector=oracle, workers=2)
    page = (tmp_path / "sightings.html").read_text(encoding="utf-8")
    assert "Unfinished" in page and "division by zero" in page and "<img" in page
    assert len(list(open_frames(tmp_path / "annotated.mkv"))) >= 19


def test_a_guessed_lens_still_gives_honest_radii(flight, tmp_path):
    folder, scene = flight
    text = format_subtitles(scene.logged, scene.fps, 0)
    search = watch(
        folder / "flight.mp4", tmp_path, parse_telemetry(text), detector=Oracle(scene), video=None
    )
    errors, radii = misses(search, scene)
    assert (errors < radii).all() and "--focal" in search.warnings[0]


def test_without_gimbal_angles_the_drones_position_is_given_instead(flight, data, tmp_path):
    folder, scene = flight
    log = data / "telemetry" / "mavic_mini.SRT"
    search = watch(folder / "flight.mp4", tmp_path, log, detector=Oracle(scene, 5), every=5)
    assert search.sightings and not any(seen.position for seen in search.sightings)
    assert any("has no pitch" in warning for warning in search.warnings)
    assert "the drone was at 48°04.626" in (tmp_path / "sightings.html").read_text(encoding="utf-8")


def test_only_an_unchanged_earlier_search_is_replaced(flight, tmp_path):
    def run(**options):
        detector = Oracle(flight[1], 10)
        watch(flight[0] / "flight.mp4", tmp_path, detector=detector, every=10, **options)

    run()
    with pytest.raises(InputError, match="nope"):
        run(tracker="nope")
    assert (tmp_path / "annotated.mkv").exists()
    run(video=None)
    assert not (tmp_path / "annotated.mkv").exists()
    (tmp_path / "sightings.csv").write_text("the crew's notes")
    with pytest.raises(InputError, match=r"sightings\.csv already exists"):
        run()
    assert (tmp_path / "sightings.csv").read_text() == "the crew's notes"
    run(force=True)


def test_a_locked_table_does_not_end_a_search(flight, tmp_path, monkeypatch):
    move = Path.replace

    def as_under_excel(path, target):
        if target.name == "sightings.csv":
            raise PermissionError(13, "Access is denied", str(target))
        return move(path, target)

    monkeypatch.setattr(Path, "replace", as_under_excel)
    search = watch(flight[0] / "flight.mp4", tmp_path, detector=Oracle(flight[1]), video=None)
    assert search.frames == 50 and "sightings.2.csv" in search.warnings[-1]
    assert len((tmp_path / "sightings.2.csv").read_text().splitlines()) == len(search.sightings) + 1


STALLS = """
import sys, time
from seabench.pipelines.drone.search import watch
from seabench.simulate import drone_scene
from tests.watch.oracle import CLIP, Oracle
folder, output = sys.argv[1:]
oracle = Oracle(drone_scene(1, **CLIP), before=lambda index: time.sleep(600 * (index == 45)))
watch(folder + "/flight.mp4", output, folder + "/flight.srt", detector=oracle)
"""


def test_a_killed_run_keeps_what_it_found_and_resumes(flight, tmp_path):
    command = [sys.executable, "-c", STALLS, flight[0], tmp_path]
    page, deadline = tmp_path / "sightings.html", time.monotonic() + 120
    with subprocess.Popen(command, cwd=Path(__file__).parents[2]) as child:
        try:
            while not (page.exists() and b"searched up to 0:04.4" in page.read_bytes()):
                assert child.poll() is None and time.monotonic() < deadline
                time.sleep(0.1)
            wait_until(lambda: read_search(tmp_path).frames)
        finally:
            child.kill()
    assert page.read_bytes().count(b"<img") >= len(flight[1].bodies)
    assert json.loads((tmp_path / "tracks.geojson").read_text())["features"]
    assert (tmp_path / "tracks.txt").read_text().splitlines()[-1].startswith("45,")

    video, start = flight[0] / "flight.mp4", read_search(tmp_path).sources[0].next_frame
    (oracle := Oracle(flight[1])).hints = [None] * start
    search = watch(video, tmp_path, detector=oracle, resume=True)
    assert search.status == "finished" and search.frames == 50 and start > 0
    rows = np.loadtxt(tmp_path / "tracks.txt", delimiter=",")
    assert len(np.unique(rows[:, :2], axis=0)) == len(rows) and rows[:, 0].max() == 50


def test_a_live_stream_drops_frames_rather_than_fall_behind(tmp_path):
    stop, alerts = threading.Event(), []

    def slowly(count):
        target = camera.sent + 5
        wait_until(lambda: camera.sent >= target)
        if count == 7:
            stop.set()

    with running(Camera()) as camera:
        camera.image = view((0, 0), [(0, 0, SWIMMER)])
        how = {"detector": Squares(slowly), "stop": stop, "on_sighting": alerts.append}
        search = watch(camera.url, tmp_path, **how)
    assert search.frames == 8 and search.live.dropped > 15 and search.status == "stopped"
    assert [each.name for each in alerts] == ["swimmer 1"]
    assert abs(alerts[0].observation.clock - search.updated) < timedelta(minutes=10)
    assert list(open_frames(tmp_path / "annotated.mkv"))
    with pytest.raises(InputError, match="already holds the search"), running(Camera()) as camera:
        watch(camera.url, tmp_path, detector=Squares())


def test_mavlink_locates_what_a_stream_shows(tmp_path):
    from pymavlink.dialects.v20 import common

    stop, mavlink = threading.Event(), common.MAVLink(None, srcSystem=1, srcComponent=1)
    degrees = [round(1e7 * angle) for angle in place(0, 0)]
    position = mavlink.global_position_int_encode(0, *degrees, 32_000, 32_000, 0, 0, 0, 0)
    with socket.socket(type=socket.SOCK_DGRAM) as free:
        free.bind(("127.0.0.1", 0))
        address = free.getsockname()

    def report(count):
        aircraft.sendto(position.pack(mavlink), address)
        if count == 5:
            camera.image = view((0, 0), [(3, 4, SWIMMER)])
        if located_in(tmp_path):
            stop.set()

    def located_in(folder):
        return b'"object"' in b"".join(f.read_bytes() for f in folder.glob("tracks.geojson"))

    with running(Camera()) as camera, socket.socket(type=socket.SOCK_DGRAM) as aircraft:
        how = {"detector": Squares(report), "pitch": 90, "focal": 320, "stop": stop}
        search = watch(camera.url, tmp_path, f"udp:127.0.0.1:{address[1]}", **how)
    assert distance(search.sightings[0], 3, 4) < 0.5 and search.live.has_position


def test_every_other_frame_of_a_recording_is_searched_only_at_the_last_detections(tmp_path):
    finder, whole = rectangle_finder(), []

    def find(image, threshold, pose):
        whole.extend([1] * (image.shape[:2] == (360, 640)))
        return finder.find(image, threshold, pose)

    for frame in range(20):
        x = 100 + 3 * frame + 200 * (frame >= 13)  # a swing, on an odd frame
        image = paint(640, 360, (x, 100, 16, 16), (x + 60, 200, 120, 60))
        write_image(tmp_path / "frames" / f"{frame}.png", image)
    detector = seabench.Detector(replace(finder, find=find))
    watch(tmp_path / "frames", tmp_path / "out", fps=30, detector=detector, video=None)
    frames = np.loadtxt(tmp_path / "out" / "tracks.txt", delimiter=",")[:, 0]
    assert np.bincount(frames.astype(int))[1:].tolist() == [2] * 20
    assert len(whole) == 11
