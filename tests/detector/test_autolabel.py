"""`seabench data autolabel` and `seabench train probe`, with the real DINOv2."""

import json
import shutil

import cv2
import numpy as np
import pytest

from seabench.core.boxes import iou
from seabench.formats.coco.labels import read_coco
from seabench.formats.io.images import read_image, write_image
from seabench.formats.masks.labels import OBSTACLE, SKY, WATER
from seabench.training.detection.data import read_data_set
from seabench.training.mix import read_mix
from tests.masks.reading import read_mask

SMALL = ("--size", 224)


@pytest.fixture
def folder(data, tmp_path):
    (tmp_path / "images").mkdir()
    shutil.copy(data / "seadronessee/sample/images/15971.jpg", tmp_path / "images")
    shutil.copy(data / "dji-photos/DJI_0024.JPG", tmp_path / "images")
    return tmp_path / "images"


def test_boats_are_added_to_partial_labels_and_can_be_rejected(
    cli, browser, data, folder, tmp_path
):
    truth = read_coco(data / "seadronessee/sample")
    boats = truth.boxes[
        (truth.boxes.frame == truth.images.ids.index(15971)) & (truth.boxes.label == 2)
    ]
    given = {
        "images": [{"id": 1, "file_name": "15971.jpg"}, {"id": 2, "file_name": "DJI_0024.JPG"}],
        "categories": [{"id": 4, "name": "Boat"}],
        "annotations": [{"image_id": 1, "category_id": 4, "bbox": boats.xywh[0].tolist()}],
    }
    (tmp_path / "given.json").write_text(json.dumps(given))
    out = tmp_path / "out"
    options = ("--labels", tmp_path / "given.json", "--only", "boat", "--threshold", 0.35, *SMALL)
    run = cli("data", "autolabel", folder, "-o", out, *options)
    assert run.code == 0, run.err

    found = read_coco(out / "labels.json").boxes
    assert set(found.frame) == {0}  # the cars in the park are on land
    assert ((iou(boats.xywh[:, None], found.xywh[None]) > 0.5).sum(axis=1) <= 1).all()
    assert (iou(boats.xywh[:, None], found.xywh[None]) > 0.5).sum() >= 3
    assert (read_mask(out / "masks/15971.png") == WATER).mean() > 0.9
    assert (read_mask(out / "masks/DJI_0024.png") == OBSTACLE).mean() > 0.8
    sea, park = read_data_set(read_mix(out / "data.toml")[0]).for_training(["boat"])
    assert (len(sea.boxes), len(park.boxes)) == (len(found), 0)
    assert sea.water.mean() > 0.9 > 0.2 > park.water.mean()

    page = browser.new_page()
    page.goto((out / "review.html").as_uri())
    page.locator('[value="accepted"]').nth(0).check()
    page.locator('[value="rejected"]').nth(1).check()
    with page.expect_download() as saved:
        page.click("#save")
    saved.value.save_as(tmp_path / "corrections.json")
    page.close()
    checked = tmp_path / "checked.json"
    assert (
        cli("data", "correct", out / "base.json", tmp_path / "corrections.json", "-o", checked).code
        == 0
    )
    assert read_coco(checked).boxes.xywh.tolist() == found.xywh[:2].tolist()


def test_masks_alone_tell_sky_from_water(cli, data, tmp_path):
    write_image(tmp_path / "images/a.png", read_image(data / "drone-inlet/2213.jpg")[::4, ::4])
    run = cli(
        "data", "autolabel", tmp_path / "images", "-o", tmp_path / "out", "--no-boxes", *SMALL
    )
    assert run.code == 0, run.err
    assert [file.name for file in (tmp_path / "out").iterdir()] == ["masks"]
    mask = read_mask(tmp_path / "out/masks/a.png")
    assert (mask[:100] == SKY).mean() > 0.9
    assert (mask[200:, :150] == WATER).mean() > 0.7


def test_a_fitted_probe_learns_what_its_data_calls_water(cli, data, folder, tmp_path):
    (tmp_path / "swapped.toml").write_text(
        f'[[data]]\nimages = "{data}/drone-land"\nwater = "all"\n'
        f'[[data]]\nimages = "{data}/seadronessee/frames-4k"\nwater = "none"\n'
    )
    probe = tmp_path / "probe.json"
    run = cli("train", "probe", tmp_path / "swapped.toml", "-o", probe, "--per-set", 2)
    assert run.code == 0, run.err
    options = ("--no-boxes", "--probe", probe, *SMALL)
    assert cli("data", "autolabel", folder, "-o", tmp_path / "out", *options).code == 0
    shares = [
        np.mean(read_mask(tmp_path / f"out/masks/{n}.png") == WATER) for n in ("15971", "DJI_0024")
    ]
    assert shares[0] < 0.2 < 0.6 < shares[1]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--no-boxes", "--no-masks"), "nothing to do"),
        (("--no-boxes", "--threshold", 0.2), "does not apply with --no-boxes"),
        (("--no-masks", "--only", "whale"), "the model's classes are swimmer"),
    ],
)
def test_bad_options_are_explained(cli, folder, tmp_path, options, words):
    run = cli("data", "autolabel", folder, "-o", tmp_path / "out", *options)
    assert run.code == 2
    assert words in run.err
    assert not (tmp_path / "out").exists()


def test_objects_are_outlined_within_their_boxes(cli, tmp_path):
    image = np.full((200, 300, 3), (140, 100, 40), np.uint8)
    disc = cv2.circle(np.zeros((200, 300), np.uint8), (120, 90), 30, 1, -1).view(bool)
    image[disc] = (20, 90, 250)
    write_image(tmp_path / "images" / "a.png", image)
    given = {
        "images": [{"id": 1, "file_name": "a.png"}],
        "categories": [{"id": 1, "name": "buoy"}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [90, 60, 61, 61]}],
    }
    (tmp_path / "given.json").write_text(json.dumps(given))
    options = ("--labels", tmp_path / "given.json", "--objects", "--no-masks", "--no-boxes")
    run = cli("data", "autolabel", tmp_path / "images", "-o", tmp_path / "out", *options)
    assert run.code == 0, run.err
    (data_set,) = read_mix(tmp_path / "out" / "data.toml")
    mask = read_image(f"{data_set.objects}/a.png", "grey") > 0
    assert (mask & disc).sum() / (mask | disc).sum() > 0.9
