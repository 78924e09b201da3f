import json
from itertools import islice

import cv2
import numpy as np
import pytest

import seabench
from benchmarks.onboard import onboard_truth, onboard_video
from seabench.core.boxes import Boxes, iou
from seabench.core.errors import InputError
from seabench.formats.frames.writer import VideoWriter
from seabench.formats.io.images import read_image, write_image
from seabench.formats.mot.sot import read_sot, write_clip_index, write_sot
from seabench.simulate import drone_scene
from seabench.trackers.follow.clips import follow
from seabench.trackers.follow.follower import Follower


def water(seed, size=(900, 400)):
    ripples = cv2.GaussianBlur(np.random.default_rng(seed).normal(0, 60, size[::-1]), (0, 0), 2)
    return (ripples[..., None] + (110, 100, 50)).clip(0, 255).astype(np.uint8)


def swimmer(image, x, y, radius=10):
    cv2.circle(image, (round(x), round(y)), round(radius), (30, 30, 40), -1, cv2.LINE_AA)
    cv2.circle(image, (round(x), round(y - radius / 3)), round(radius / 2), (30, 120, 250), -1)
    return [x - radius, y - radius, 2 * radius + 1, 2 * radius + 1]


def clip(places):
    """Still water, with a swimmer at each (x, y, radius), or hidden."""
    images = [water(0, (480, 270)) for _ in places]
    boxes = [swimmer(p, *at) if at else [0] * 4 for p, at in zip(images, places, strict=True)]
    return images, np.array(boxes, dtype=float)


def test_a_tiny_swimmer_moving_further_than_its_size():
    images, truth = clip([(30 + 15 * n, 100, 5) for n in range(20)])
    assert iou(follow(images, truth[0]), truth).min() > 0.6


@pytest.mark.parametrize("lasting_waves", [True, False])
def test_a_pan_by_the_gap_between_alike_swimmers(lasting_waves):
    images, truth = [], []
    for n, left in enumerate([0, 0, 0, 100, 100, 200, 200, 100]):
        sea = water(0 if lasting_waves else n)
        boxes = [swimmer(sea, x, 200) for x in (300, 400, 500)]
        images.append(sea[20:380, left : left + 640])
        truth.append(np.subtract(boxes[1], (left, 20, 0, 0)))
    assert iou(follow(images, truth[0]), np.array(truth)).min() > 0.7


def test_the_box_grows_with_the_object():
    images, truth = clip([(200, 130, round(15 + n / 5)) for n in range(60)])
    assert iou(follow(images, truth[0])[-1], truth[-1]) > 0.7 > 2 * iou(truth[0], truth[-1])


def test_a_diver_is_lost_and_found_again():
    images, truth = clip([(100, 100)] * 5 + [None] * 5 + [(170, 140)] * 2)
    follower = Follower(images[0], truth[0])
    lost = [(follower.update(image), follower.lost)[1] for image in images[1:]]
    assert lost == [False] * 4 + [True] * 5 + [False] * 2
    assert iou(follower.box, truth[-1]) > 0.7


def test_snapping_fixes_a_loose_box_and_passes_over_other_objects():
    images, truth = clip([(100 + n, 100) for n in range(8)])
    loose = truth[0] + np.array([-6, -6, 12, 12])
    answers = iter(Boxes.from_xywh([[300, 200, 20, 20], box]) for box in truth[1:])
    snapped = follow(images, loose, detect=lambda image, last: next(answers))
    assert iou(snapped[-1], truth[-1]) > 0.85 > 0.6 > iou(follow(images, loose)[-1], truth[-1])


@pytest.mark.parametrize(
    "box", [[0, 0, 1, 1], [-5, -5, 20, 20], [0, 0, 480, 270], [470, 3, 9, 200]]
)
def test_odd_boxes_and_images_give_valid_rows(box):
    flat = np.full((270, 480), 90, dtype=np.uint8)
    rows = follow([flat, flat, water(1, (480, 270)), water(2, (300, 300)), flat], box)
    assert rows.shape == (5, 4) and np.isfinite(rows).all() and (rows[:, 2:] > 0).all()


@pytest.mark.parametrize("box", [[1, 2, 3], [5, 5, 0, 9], [900, 5, 9, 9], [np.nan, 1, 9, 9]])
def test_a_bad_first_box_is_refused(box):
    with pytest.raises(InputError, match="first box"):
        follow([water(0, (480, 270))], box)


def test_a_simulated_flight():
    scene = drone_scene(seed=3, size=(480, 270), frames=20, swimmers=1, boats=1, buoys=0, swings=1)
    images = list(scene.frames())
    tracks = [scene.labels[scene.labels.track == track].xywh for track in (1, 2)]
    truth = {n: boxes for n, boxes in enumerate(tracks) if len(boxes) == len(images)}
    entry = {n: follow(images, boxes[0]) for n, boxes in truth.items()}
    assert seabench.score("uav-sot", truth, entry).metrics["success"] > 0.65


def test_a_real_swimmer_through_a_pan_at_two_frames_a_second(data):
    sample = data / "seadronessee/sample"
    labels = json.loads((sample / "instances.json").read_text())
    images = [i for i in labels["images"] if "Z30_DJI003" in (i["source"].get("video") or "")]
    images = sorted(images, key=lambda image: image["source"]["frame_no"])[:13]
    rows = follow(
        (read_image(sample / "images" / i["file_name"]) for i in images), [308, 825, 26, 37]
    )
    for image, row in zip(images, rows, strict=True):
        boxes = [a["bbox"] for a in labels["annotations"] if a["image_id"] == image["id"]]
        assert iou(np.array(boxes, dtype=float), row).max() > 0.2


@pytest.fixture
def official(tmp_path):
    images, truth = clip([(100 + 4 * n, 100) for n in range(12)])
    for n, image in enumerate(images):
        write_image(tmp_path / "images" / "test" / f"{n}.jpg", image)
    paths = [f"tracking/images/test/{n}.png" for n in range(12)]
    write_clip_index(tmp_path / "index.json", {"1": paths, "2": paths[8:]})
    write_sot(tmp_path / "truth", {"1": truth, "2": truth[8:]})
    write_sot(tmp_path / "first", {"1": truth[:1], "2": [truth[8], [0] * 4]})
    return tmp_path


@pytest.mark.parametrize(("tracker", "output"), [("sea", "entry.zip"), ("mil", "entry")])
def test_the_official_index_gives_a_valid_entry(official, cli, tracker, output):
    arguments = ("--index", official / "index.json", "--first", official / "first")
    outcome = cli(
        "follow", official / "images", *arguments, "-o", official / output, "--tracker", tracker
    )
    assert outcome.code == 0, outcome.err
    assert (
        seabench.score("uav-sot", official / "truth", official / output).metrics["precision"] == 1
    )


def test_a_video_and_a_box(tmp_path, cli):
    images, truth = clip([(100 + 4 * n, 100) for n in range(10)])
    with VideoWriter(tmp_path / "dive.avi") as video:
        for image in images:
            video.write(image)
    assert (
        cli("follow", tmp_path / "dive.avi", "--box", "90,90,21,21", "-o", tmp_path / "out").code
        == 0
    )
    assert iou(read_sot(tmp_path / "out")["dive"], truth).min() > 0.75


def test_bad_commands_change_nothing(official, cli):
    before = (official / "first/1.txt").read_bytes()
    index = ("--index", official / "index.json", "--first", official / "first")
    for arguments, message in (
        ((*index, "-o", official / "first"), "overwrite"),
        ((*index, "-o", official / "a.txt"), "name a folder"),
        (("-o", official / "a.txt"), "--box"),
        (("--box", "a,b", "-o", official / "a.txt"), "four numbers"),
        (("--box", "1,1,9,9", "--tracker", "best", "-o", official / "a.txt"), "choose one of"),
    ):
        outcome = cli("follow", official / "images", *arguments)
        assert outcome.code == 2 and message in outcome.err
    assert (official / "first/1.txt").read_bytes() == before and not (official / "a.txt").exists()


def test_snapping_to_the_default_detector(official, cli):
    index = ("--index", official / "index.json", "--first", official / "first")
    outcome = cli("follow", official / "images", *index, "--snap", "-o", official / "entry")
    assert outcome.code == 0, outcome.err
    result = seabench.score("uav-sot", official / "truth", official / "entry")
    assert result.metrics["precision"] == 1


def test_real_vessels_through_a_boats_turn(data):
    truth = onboard_truth()["sequence_3"]
    images = list(islice(seabench.open_frames(onboard_video("sequence_3")).images(), 320, 356))
    for track in (55, 56):
        own = truth[(truth.track == track) & (truth.frame > 320) & (truth.frame < 350)]
        assert iou(follow(images[: len(own)], own.xywh[0]), own.xywh).mean() > 0.5
