"""The default boat models, on real images that they were not trained on."""

import cv2
import numpy as np
import pytest

from seabench.core.boxes import iou
from seabench.formats.io.images import read_image
from seabench.formats.masks.mastr import list_samples, split_samples
from seabench.inference.obstacles import SHIP
from seabench.inference.segmenter import DEFAULT_MODEL, Segmenter
from seabench.inference.vessels import VesselDetector
from seabench.metrics.pixels import score_masks
from seabench.pipelines.boat.entry import find_obstacles


def test_it_is_small_and_credits_its_data():
    card = Segmenter().sessions[0].card
    assert DEFAULT_MODEL.stat().st_size <= 5_000_000
    assert "MaSTr1325" in card.training_data and "unconfirmed" in card.terms


@pytest.mark.parametrize("size", [(256, 256), (1278, 958)])
def test_accuracy_squashed_or_not(data, size):
    segmenter = Segmenter(threads=1)
    pairs = [
        (
            sample.labels(),
            segmenter.segment(cv2.resize(read_image(sample.image), size), size=(256, 256)),
        )
        for sample in split_samples(list_samples(data / "mastr1325"))[1]
    ]
    scores = score_masks(pairs)
    assert scores["mean_iou"] >= 0.97 and scores["obstacle_iou"] >= 0.93
    assert scores["small_found"] >= 0.45 and scores["false_blobs_per_frame"] <= 0.1


def test_all_default_models_together_are_small():
    assert sum(path.stat().st_size for path in DEFAULT_MODEL.parent.iterdir()) < 15_000_000


@pytest.mark.parametrize("images", ["usvinland/images/W06*", "tampere/images/open*"])
def test_water_in_unseen_inland_places(data, images):
    segmenter, paths = Segmenter(threads=1), sorted((data / "inland-water").glob(images))[::3]
    found = np.array([segmenter.segment(read_image(path)) == 1 for path in paths])
    masks = (path.parents[1] / "water" / f"{path.stem}.png" for path in paths)
    truth = np.array([read_image(mask, "grey") > 127 for mask in masks])
    assert (found & truth).sum() / (found | truth).sum() >= 0.97


def test_vessels_are_named_in_a_video_that_was_trained_on(data):
    video, segmenter = (
        cv2.VideoCapture(str(data / "usv-track/sequence_3.mp4")),
        Segmenter(threads=1),
    )
    truth = np.loadtxt(data / "usv-track/sequence_3/gt/gt.txt", delimiter=",")
    detector, found = VesselDetector(threads=1), []
    for index in range(410, 497, 12):
        video.set(cv2.CAP_PROP_POS_FRAMES, index)
        image = video.read()[1]
        boxes = find_obstacles(image, segmenter.segment(image), detector)[0]
        vessels = truth[(truth[:, 0] == index + 1) & (truth[:, 7] <= 8), 2:6]
        overlaps = iou(boxes.xywh[boxes.label == SHIP, None], vessels[None])
        found += (overlaps.max(axis=0, initial=0) >= 0.3).tolist()
    assert np.mean(found) >= 0.6


def test_real_imu_masks_agree_with_the_image(data):
    segmenter = Segmenter(threads=1)
    for path in sorted((data / "boat-view-imu/images").iterdir()):
        image = read_image(path)
        horizon = read_image(data / f"boat-view-imu/imus/{path.stem}.png", "grey")
        assert (segmenter.segment(image, horizon) == segmenter.segment(image)).mean() > 0.97
