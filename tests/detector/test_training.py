import json

import msgspec
import numpy as np
import onnx
import pytest
import torch

from seabench.core.boxes import Boxes, iou
from seabench.core.pose import Pose
from seabench.datasets.holdout import held_out
from seabench.formats.coco.labels import read_coco
from seabench.formats.io.images import write_image
from seabench.inference.centres import decode_maps
from seabench.inference.detector import Detector, Settings
from seabench.runtime.session import Session
from seabench.training.detection import pool
from seabench.training.detection.crops import Crops
from seabench.training.detection.data import read_data_set
from seabench.training.detection.network import centre_loss
from seabench.training.detection.simulated import simulated_images
from seabench.training.mix import DataSet
from tests.detector.painted import paint

QUICK = ("--weights", "none", "--crop", 64, "--validations", 1, "--accelerator", "cpu")
TINY = ("--backbone", "test_resnet", *QUICK)


def write_set(folder, bands=3):
    """Ten images of one red swimmer, the first five from 20 m and the rest without metadata."""
    rng = np.random.default_rng(0)
    listed, annotations = [], []
    for number in range(10):
        box = [*rng.integers(10, 80, 2).tolist(), *rng.integers(14, 24, 2).tolist()]
        image = paint(128, 128, box)
        name = f"{number}.{'png' if bands == 3 else 'tif'}"
        write_image(folder / "images" / name, np.dstack([image, image[..., : bands - 3]]))
        listed.append(
            {"id": number, "file_name": name, "meta": {"altitude": 20} if number < 5 else None}
        )
        annotations.append({"image_id": number, "category_id": 7, "bbox": box})
    categories = [{"id": 0, "name": "ignored"}, {"id": 7, "name": "swimmer"}]
    labels = {"images": listed, "annotations": annotations, "categories": categories}
    (folder / "labels.json").write_text(json.dumps(labels))
    return folder


def test_the_end_of_each_clip_is_held_out(data):
    images = read_coco(data / "seadronessee" / "sample").images
    last = held_out(images)
    assert last.sum() == 19 + 2 + 9
    for video in {image.video for image in images} - {""}:
        frames = np.array([image.frame_number if image.video == video else -1 for image in images])
        assert frames[last & (frames >= 0)].min() > frames[~last].max()


@pytest.mark.parametrize("in_memory", [True, False])
def test_boxes_follow_their_objects_through_every_change_of_shape(tmp_path, monkeypatch, in_memory):
    if not in_memory:
        monkeypatch.setattr(pool, "_MAX_PIXELS", 0)
    labelled = read_data_set(DataSet(labels=str(write_set(tmp_path))))
    crops = Crops(labelled.images, ["swimmer"], side=96, without=["colour"])
    images, tables, *_ = crops.batch(np.random.default_rng(0), 40)
    assert np.array_equal(images, crops.batch(np.random.default_rng(0), 40)[0])
    for image, table in zip(images, tables, strict=True):
        red = image[..., 2] > 160
        boxed = np.zeros_like(red)
        for left, top, right, bottom, label, _ in table[table[:, 2] > 0].round().astype(int):
            boxed[max(top - 1, 0) : bottom + 1, max(left - 1, 0) : right + 1] = True
            if (
                label == 0
                and min(right - left, bottom - top) > 6
                and min(left, top, 96 - right, 96 - bottom)
            ):
                assert red[top:bottom, left:right].mean() > 0.3
        assert not (red & ~boxed).any()


def test_every_augmentation_gives_sound_boxes_on_real_and_simulated_images(data, tmp_path):
    labelled = read_data_set(DataSet(labels=str(data / "seadronessee" / "sample")))
    classes = list(labelled.labels.classes.values())
    simulated = simulated_images(2, classes[:2], tmp_path)
    assert set(simulated[0].boxes.label) == {0, 1, pool.IGNORE}
    crops = Crops(labelled.images[::15] + simulated, classes, side=128)
    rows = crops.batch(np.random.default_rng(0), 150)[1].reshape(-1, 6)
    rows = rows[rows.any(axis=1)]
    assert len(rows) > 200
    assert (rows[:, 2:4] > rows[:, :2]).all()
    assert 0 <= rows[:, :4].min() <= rows[:, :4].max() <= 128


def test_the_map_that_minimises_the_loss_decodes_to_the_labels():
    table = torch.tensor([[[10.0, 21, 16, 29, 1], [30, 8, 60, 50, 0], [0, 50, 20, 64, -1]]])
    maps = torch.zeros(1, 16, 16, 7, requires_grad=True)
    optimiser = torch.optim.Adam([maps], 0.2)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 300)
    for _ in range(300):
        optimiser.zero_grad()
        centre_loss(maps, table).backward()
        optimiser.step()
        schedule.step()
    assert maps[0, 14, 2, 0] == 0  # nothing is learnt in an ignore region
    found = decode_maps(maps[0].detach().numpy(), 0.6)
    found = found[np.argsort(found.xywh[:, 0])]
    assert found.label.tolist() == [1, 0]
    assert (iou(found.xywh, Boxes.from_xyxy(table[0, :2, :4]).xywh) > 0.85).all()


def test_a_trained_int8_model_finds_what_it_was_taught(cli, tmp_path):
    folder = write_set(tmp_path / "set")
    plain = [word for name in ("colour", "scale", "mosaic") for word in ("--without", name)]
    schedule = ("--steps", 80, "--batch-size", 8, "--learning-rate", 0.01)
    run = cli(
        "train", "detector", folder, "-o", tmp_path / "run", *TINY, *plain, *schedule, "--int8"
    )
    assert run.code == 0, run.err
    model = tmp_path / "run" / "model.onnx"
    card = Session(model).card
    assert card.classes == ("swimmer",)
    assert card.preprocessing.bands == "bgra"
    assert "Resize" not in {node.op_type for node in onnx.load(model).graph.node}
    assert "8 images from 1 place" in card.training_data
    assert card.metrics["binary_ap50"] > 0.9
    assert cli("detect", folder, "-o", tmp_path / "out.json", "--model", model).code == 0
    assert (
        cli("score", "uav-det", folder, tmp_path / "out.json", "--json").json["metrics"]["ap50"]
        > 0.8
    )


def test_a_backbone_that_pads_its_input_is_quantised_too(cli, tmp_path):
    design = ("--backbone", "tf_mobilenetv3_small_minimal_100", "--steps", 1, "--batch-size", 2)
    run = cli(
        "train", "detector", write_set(tmp_path), "-o", tmp_path / "run", *QUICK, *design, "--int8"
    )
    assert run.code == 0, run.err
    assert Session(tmp_path / "run" / "model.onnx").card.preprocessing.bands == "bgr"


def test_five_bands_and_metadata_experts(cli, tmp_path):
    folder, model = write_set(tmp_path / "set", bands=5), tmp_path / "run" / "model.onnx"
    design = ("--bands", 5, "--experts", "altitude", "--steps", 4, "--batch-size", 8)
    run = cli("train", "detector", folder, "-o", model.parent, *TINY, *design)
    assert run.code == 0, run.err
    assert msgspec.to_builtins(Session(model).card.details)["experts"]["trained"] == [0]
    detector = Detector(model, settings=Settings(threshold=0))
    image = np.random.default_rng(0).integers(0, 255, (70, 1500, 5), np.uint8)
    low, high, unknown = (detector.detect(image, Pose(altitude=a)).score for a in (30, 200, None))
    assert np.array_equal(high, unknown)
    assert not np.array_equal(low, unknown)
    colour = write_set(tmp_path / "colour")
    assert "takes 5" in cli("detect", colour, "-o", tmp_path / "o.json", "--model", model).err


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--without", "magic"), "use any of"),
        (("--experts", "pitch"), "no image has its pitch"),
        (("--experts", "speed:1"), "write altitude or pitch"),
        (("--crop", 100), "multiple of 32"),
        (("--bands", 5), "has 3 band"),
        (("--backbone", "no_such_net"), "check the name"),
    ],
)
def test_bad_options_are_explained(cli, tmp_path, options, words):
    run = cli("train", "detector", write_set(tmp_path), "-o", tmp_path / "run", *TINY, *options)
    assert run.code == 2
    assert words in run.err


def test_detr_from_the_hub_finds_the_boats(cli, data, tmp_path):
    model, entry = tmp_path / "detr.onnx", tmp_path / "entry.json"
    run = cli("export", "facebook/detr-resnet-50", "-o", model, "--size", 640, 352)
    if "cannot be loaded" in run.err:
        pytest.skip("the Hugging Face hub cannot be reached")
    assert run.code == 0, run.err
    sample = data / "seadronessee" / "sample"
    options = ("--images", sample, "--model", model, "--search", "whole", "--threshold", 0.5)
    assert cli("detect", sample / "images" / "15971.jpg", "-o", entry, *options).code == 0
    truth = read_coco(sample)
    boats = truth.boxes[
        (truth.boxes.frame == truth.images.ids.index(15971)) & (truth.boxes.label == 2)
    ]
    found = np.array(
        [row["bbox"] for row in json.loads(entry.read_text()) if row["category_id"] == 2]
    )
    assert (iou(boats.xywh[:, None], found[None]).max(axis=1) > 0.4).sum() >= 3
