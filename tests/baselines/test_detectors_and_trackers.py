"""Each baseline learns a toy task, and then does its job from the exported file."""

from functools import cache

import numpy as np
import pytest

import seabench
from seabench.core.boxes import Boxes
from seabench.formats.frames.writer import VideoWriter
from seabench.inference.detector import DEFAULT_MODEL
from tests.baselines.squares import FRAMES, TRAINING, squares, write_download
from tests.detector.painted import assert_one_box_each, paint
from tests.tracking_tasks.files import read_tracks

DESIGNS = {
    "faster-rcnn": ("--architecture=faster-rcnn", "--width=0.25", "--steps=200", "--batch-size=3"),
    "centernet": ("--architecture=centernet", "--width=0.25", "--steps=150"),
    "efficientdet": ("--architecture=efficientdet", "--width=0.25", "--steps=450"),
    "fairmot": ("--embeddings", "--steps=120"),
}


@pytest.fixture(scope="module")
def download(tmp_path_factory):
    return write_download(tmp_path_factory.mktemp("squares"))


@pytest.fixture(scope="module")
def trained(cli, download, tmp_path_factory):
    @cache
    def train(name):
        folder = tmp_path_factory.mktemp(name)
        rate = ("--learning-rate", 0.01 if name in ("fairmot", "faster-rcnn") else 0.03)
        run = cli("train", "detector", download, "-o", folder, *TRAINING, *rate, *DESIGNS[name])
        assert run.code == 0, run.err
        return folder / "model.onnx"

    return train


@pytest.mark.parametrize("name", DESIGNS)
def test_a_detector_learns_to_find_the_squares(trained, name):
    settings = seabench.Settings(search="whole")
    found = seabench.Detector(trained(name), settings=settings).detect(paint(96, 64, *squares(2)))
    assert_one_box_each(found[:2], squares(2), at_least=0.5)


@pytest.mark.parametrize(
    ("tracker", "model"),
    [("tracktor", "faster-rcnn"), ("fairmot", "fairmot"), ("sea", "centernet")],
)
def test_track_runs_a_model_on_the_listed_frames(cli, trained, download, tmp_path, tracker, model):
    labels = download / "annotations" / "instances_val_objects_in_water.json"
    options = ("--images", labels, "--model", trained(model), "--tracker", tracker)
    run = cli("track", download / "images", *options, "-o", tmp_path)
    assert run.code == 0, run.err
    scores = seabench.score("uav-mot", labels, tmp_path).metrics
    assert scores["recall"] > 0.8
    assert scores["id_switches"] == 0


def test_each_video_of_a_folder_is_a_clip(cli, trained, tmp_path):
    (tmp_path / "in" / "a").mkdir(parents=True)  # USVTrack keeps labels in a folder of the name
    for name in "ab":
        with VideoWriter(tmp_path / "in" / f"{name}.mp4") as video:
            for frame in range(FRAMES):
                video.write(paint(96, 64, *squares(frame)))
    run = cli("track", tmp_path / "in", "--model", trained("fairmot"), "-o", tmp_path / "out")
    assert run.code == 0, run.err
    tracks = read_tracks(tmp_path / "out")
    assert list(tracks) == ["a", "b"]
    assert (tracks["a"].frame.min(), tracks["a"].frame.max()) == (1, FRAMES)


def test_embeddings_know_an_object_in_another_place(trained):
    model = seabench.JointDetector(trained("fairmot"))
    before, after = (model(paint(96, 64, *squares(n)), squares(n).astype(float)) for n in (0, 11))
    before, after = (each / np.linalg.norm(each, axis=1)[:, None] for each in (before, after))
    likeness = before @ after.T
    assert likeness.diagonal().min() > likeness[::-1].diagonal().max() + 0.3


def test_given_embeddings_keep_the_ids_of_objects_that_swap_places():
    tracker = seabench.Tracker("fairmot")
    boxes = Boxes.from_xywh([(100, 100, 40, 80), (106, 100, 40, 80)], score=0.9)
    for _ in range(5):
        first = tracker.update(boxes, embeddings=np.eye(2)).track
    assert tracker.update(boxes, embeddings=np.eye(2)[::-1]).track.tolist() == first[::-1].tolist()
    with pytest.raises(seabench.InputError, match="a row for each"):
        tracker.update(boxes, embeddings=np.eye(3))


def test_tracktor_gives_a_hidden_object_its_id_again(trained):
    embedder = seabench.JointDetector(trained("fairmot"))
    tracker = seabench.Tracktor(trained("faster-rcnn"), embedder=embedder)
    both, one = paint(96, 64, *squares(2)), paint(96, 64, squares(2)[0])
    ids = [sorted(tracker.update(image).track) for image in (both, one, one, both)]
    assert [len(each) for each in ids] == [2, 1, 1, 2]
    assert ids[3] == ids[0]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--tracker", "tracktor"), "give the frames and --model"),
        (("--tracker", "Tracktor++", "--model", DEFAULT_MODEL), "--architecture faster-rcnn"),
        (("--tracker", "fairmot", "--model", "default"), "--embeddings"),
    ],
)
def test_a_tracker_names_the_model_that_it_needs(cli, download, tmp_path, options, words):
    run = cli("track", download / "images" / "val", "-o", tmp_path / "out", *options)
    assert (run.code, words in run.err) == (2, True), run.err
