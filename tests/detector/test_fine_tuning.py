"""Several data sets, whole places, partial labels, hard negatives and `--from`."""

import json
from collections import Counter
from datetime import UTC, datetime

import numpy as np
import pytest
import torch

from seabench.core.boxes import Boxes
from seabench.formats.io.images import encode_image, read_image, write_image
from seabench.formats.io.jsonio import encode_json
from seabench.inference.detector import DEFAULT_MODEL, Detector, Settings
from seabench.inference.water import WaterMapper
from seabench.pipelines.drone.decisions import DECISIONS_FILE, Decision
from seabench.runtime.session import Session
from seabench.training.detection import pool
from seabench.training.detection.crops import Crops
from seabench.training.detection.data import default_places, read_data_set
from seabench.training.detection.dismissed import dismissed_images
from seabench.training.detection.mining import with_hard_negatives
from seabench.training.detection.network import CentreNetwork, centre_loss, pyramid_backbone
from seabench.training.detection.restore import ExportedDetector
from seabench.training.detection.validation import loose_ap, validate
from seabench.training.mix import DataSet
from seabench.training.places import choose_places
from tests.detector.painted import paint, rectangle_finder
from tests.detector.test_training import TINY, write_set

SHORT = ("--steps", 2, "--batch-size", 2, "--crop", 64, "--validations", 1, "--accelerator", "cpu")


def with_places(folder, *places):
    """The set of `write_set`, with its images dealt out to the places in turn."""
    file = write_set(folder) / "labels.json"
    labels = json.loads(file.read_text())
    for number, image in enumerate(labels["images"]):
        image["source"] = {"video": places[number % len(places)]}
    file.write_text(json.dumps(labels))
    return folder


def test_a_place_with_most_of_a_class_is_never_held_out():
    sizes = {"bay": 20, "lake": 50, "river": 30, "field": 20}
    labels = {
        "bay": Counter(swimmer=5, buoy=9),
        "lake": Counter(swimmer=50, buoy=1),
        "river": Counter(swimmer=30),
        "field": Counter(),
    }
    assert choose_places(sizes, labels, 0.2) == ["river"]
    assert choose_places({"bay": 20}, {"bay": labels["bay"]}, 0.2) == []


def test_real_flights_are_held_out_whole(data):
    swimmers = read_data_set(DataSet(labels=str(data / "drone-swimmers")))
    [places] = default_places([swimmers], 0.2)
    training, held = swimmers.split(places)
    assert not set(training.places) & set(held.places)
    assert len(held.images) == pytest.approx(0.2 * 650, rel=0.1)


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ((), "2 images of set (a)"),
        (("--validation-place", "c", "--validation-place", "d"), "4 images of set (c, d)"),
        (("--hold-out-by", "time", "--hold-out", 0.5), "5 images of set (the last 50% of each"),
    ],
)
def test_the_card_says_what_was_held_out(cli, tmp_path, options, told):
    folder = with_places(tmp_path / "set", *"abcde")
    run = cli("train", "detector", folder, "-o", tmp_path / "run", *TINY, *SHORT, *options)
    assert run.code == 0, run.err
    assert f"validated on {told}" in Session(tmp_path / "run" / "model.onnx").card.training_data


def test_an_unlabelled_class_is_not_taught_as_background():
    maps = torch.zeros(1, 2, 2, 7)
    maps[..., 0] = 2.0
    maps[0, 0, 0, 5] = maps[0, 1, 1, 6] = 9.0  # a swimmer and a boat, neither with a box
    maps.requires_grad_()
    boats = torch.tensor([False, True]).expand(1, 2, 2, 2)
    centre_loss(maps, torch.zeros(1, 1, 5), boats).backward()
    assert maps.grad[0, 0, 0, 0] > 0.5
    assert abs(maps.grad[0, 1, 1, 0]) < 1e-6
    nothing = torch.zeros(1, 1, 5)
    assert centre_loss(maps, nothing, boats & False).item() == pytest.approx(
        centre_loss(maps, nothing).item()
    )


def land_set(folder, count=4):
    for number in range(count):
        write_image(
            folder / f"{number}.png",
            np.random.default_rng(number).integers(
                (0, 100, 0), (40, 220, 40), (128, 128, 3), np.uint8
            ),
        )
    return folder


@pytest.mark.parametrize("in_memory", [True, False])
def test_weights_set_how_often_a_data_set_is_drawn(tmp_path, monkeypatch, in_memory):
    if not in_memory:
        monkeypatch.setattr(pool, "_MAX_PIXELS", 0)

    def land_share(weight):
        sets = [
            DataSet(images=str(write_set(tmp_path / "sea") / "images"), water="all", name="sea"),
            DataSet(images=str(land_set(tmp_path / "land", 10)), water="none", weight=weight),
        ]
        images = [image for each in sets for image in read_data_set(each).for_training(["x"])]
        crops, rng = Crops(images, ["x"], side=64), np.random.default_rng(0)
        # Out of memory, eight crops share an image, so it takes more for as many draws.
        return 1 - np.mean([crops.batch(rng, 300).water for _ in range(1 if in_memory else 8)])

    assert land_share(1) == pytest.approx(0.5, abs=0.08)
    assert land_share(4) == pytest.approx(0.8, abs=0.08)


def test_the_water_target_follows_the_pixels_and_no_one_is_pasted_on_land(tmp_path):
    image, mask = paint(256, 192), np.full((192, 256), 255, np.uint8)
    image[:96, :128], mask[:96, :128] = (0, 160, 0), 0
    write_image(tmp_path / "shore" / "a.png", image)
    write_image(tmp_path / "water" / "a.png", mask)
    sets = [
        DataSet(images=str(tmp_path / "shore"), water=str(tmp_path / "water"), weight=20),
        DataSet(labels=str(write_set(tmp_path / "sea")), water="all"),
    ]
    images = [image for each in sets for image in read_data_set(each).for_training(["swimmer"])]
    crops = Crops(images, ["swimmer"], side=96, without=["colour"])
    batch = crops.batch(np.random.default_rng(0), 100)
    green = batch.images[:, 2::4, 2::4, 1] > 80
    assert green.mean() > 0.05
    assert (green == (batch.water < 0.5)).mean() > 0.98
    for boxes, water in zip(batch.boxes, batch.water, strict=True):
        inner = boxes[(boxes[:, :2] > 0).all(axis=1) & (boxes[:, 2:4] < 96).all(axis=1)]
        for x, y in ((inner[:, :2] + inner[:, 2:4]) / 8).astype(int):
            assert water[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2].max() >= 0.5


def test_in_a_boats_view_outlined_objects_are_pasted_upright_along_the_waters_edge(tmp_path):
    image, mask = paint(256, 192), np.zeros((192, 256), np.uint8)
    image[:80], mask[80:] = (0, 160, 0), 255
    write_image(tmp_path / "shore" / "a.png", image)
    write_image(tmp_path / "water" / "a.png", mask)
    for file in (write_set(tmp_path / "boats") / "images").iterdir():
        write_image(tmp_path / "objects" / file.name, read_image(file)[..., 2])
    sets = [
        DataSet(images=str(tmp_path / "shore"), water=str(tmp_path / "water"), view="boat"),
        DataSet(labels=str(tmp_path / "boats"), objects=str(tmp_path / "objects"), view="boat"),
    ]
    images = [image for each in sets for image in read_data_set(each).for_training(["swimmer"])]
    crops = Crops(images, ["boat"], side=128, without=["colour", "mosaic"])
    batch, heights_below = crops.batch(np.random.default_rng(0), 200), []
    for water, rows in zip(batch.water, batch.boxes, strict=True):
        if (water < 0.5).any() and (water > 0.5).any():
            assert water[0].mean() < water[-1].mean()
            edge, rows = 4 * (water[:, 0] < 0.5).sum(), rows[rows[:, 2] > 0]
            heights_below += ((rows[:, 3] - edge) / (rows[:, 3] - rows[:, 1])).tolist()
    assert len(heights_below) > 30
    assert min(heights_below) > -0.5 and np.median(heights_below) < 0.6


def test_mining_finds_what_the_labels_lack_unless_that_class_is_unlabelled(data, tmp_path):
    write_image(tmp_path / "a.jpg", read_image(data / "seadronessee/sample/images/15971.jpg"))
    classes = Detector().classes

    def mined(**fields):
        images = read_data_set(DataSet(images=str(tmp_path), **fields)).for_training(classes)
        return with_hard_negatives(images, DEFAULT_MODEL)[0].hard_negatives

    assert (mined()[:, 2] > 100).sum() >= 3  # the boats
    assert len(mined(unlabelled=classes)) == 0


def test_the_int8_default_comes_back_as_a_network_that_computes_the_same(data):
    exported = ExportedDetector(DEFAULT_MODEL)
    image = read_image(data / "seadronessee/sample/images/13962.jpg")
    crops = np.stack([image[y : y + 256, 1400:1656] for y in (64, 320, 576)])
    backbone = pyramid_backbone(exported.backbone, "none", 3)
    network = CentreNetwork(backbone, classes=6, experts=1, widths=exported.widths)
    exported.restore(network, crops)
    expected = Session(DEFAULT_MODEL).run(np.pad(crops[:1], [(0, 0)] * 3 + [(0, 1)]))[0][0]
    for mode in (False, True):
        with torch.no_grad():
            shared, expert = network.train(mode)(torch.from_numpy(crops))
        assert torch.allclose(shared, expert, atol=1e-3)
        chances = shared[0, ..., 0].sigmoid().numpy()
        assert chances.max() > 0.5
        assert np.abs(chances - 1 / (1 + np.exp(-expected[..., 0]))).max() < 0.2


def test_a_float_model_is_fine_tuned_on_new_classes_and_negatives(cli, tmp_path):
    first, second = tmp_path / "first" / "model.onnx", tmp_path / "second" / "model.onnx"
    assert (
        cli("train", "detector", write_set(tmp_path / "a"), "-o", first.parent, *TINY, *SHORT).code
        == 0
    )
    labels = write_set(tmp_path / "b") / "labels.json"
    labels.write_text(labels.read_text().replace("swimmer", "kayak"))
    options = ("--from", first, "--negatives", land_set(tmp_path / "land"), "--learning-rate", 0)
    run = cli("train", "detector", labels, "-o", second.parent, *SHORT, *options)
    assert run.code == 0, run.err
    card = Session(second).card
    assert (card.classes, card.details["category_ids"]) == (("swimmer", "kayak"), [8, 7])
    assert "land: 3 images from 1 place(s), with no boxes" in card.training_data
    again = cli("train", "detector", labels, "-o", first.parent, "--from", first, "--force")
    assert "would overwrite the input" in again.err


def test_fine_tuning_the_default_keeps_what_it_knew(cli, data, tmp_path):
    image = read_image(data / "seadronessee/sample/images/13962.jpg")
    options = ("--from", "default", *SHORT, "--batch-size", 8, "--learning-rate", 1e-5)
    run = cli("train", "detector", write_set(tmp_path / "set"), "-o", tmp_path / "run", *options)
    assert run.code == 0, run.err
    before, after = (
        Detector(model, settings=Settings(threshold=0.4)).detect(image)
        for model in (None, tmp_path / "run" / "model.onnx")
    )
    assert len(before) >= 6
    assert loose_ap(after, before) > 0.8


def write_mix(folder):
    with_places(folder / "sea", "north", "south")
    land_set(folder / "land")
    (folder / "mix.toml").write_text(
        '[[data]]\nlabels = "sea"\nwater = "all"\nvalidation = ["south"]\ncredit = "ours, CC0"\n'
        '[[data]]\nimages = "land"\nwater = "none"\nweight = 3\nvalidation = 0.25\n'
    )
    return folder / "mix.toml"


def test_a_toml_file_mixes_data_sets(cli, tmp_path):
    run = cli("train", "detector", write_mix(tmp_path), "-o", tmp_path / "run", *TINY, *SHORT)
    assert run.code == 0, run.err
    card = Session(tmp_path / "run" / "model.onnx").card
    assert "sea (ours, CC0): 5 images" in card.training_data
    assert {"ap50", "sea/ap20_swimmer", "land/false_alarms"} <= set(card.metrics)


def test_a_trained_water_model_filters_any_detector(cli, tmp_path):
    model = tmp_path / "run" / "model.onnx"
    schedule = ("--steps", 30, "--batch-size", 4, "--accelerator", "cpu")
    run = cli("train", "water", write_mix(tmp_path), "-o", model.parent, *schedule)
    assert run.code == 0, run.err
    find_water, land = WaterMapper(model), read_image(tmp_path / "land" / "0.png")
    assert find_water(paint(192, 192)).mean() > 0.6 > 0.4 > find_water(land).mean()
    assert Detector(rectangle_finder(), water_model=model).find_water is not None


def test_a_water_model_needs_no_labelled_objects(cli, tmp_path):
    mix = write_mix(tmp_path)
    text = mix.read_text().replace('labels = "sea"', 'images = "sea"')
    mix.write_text(text.replace('["south"]', "0.25"))
    run = cli("train", "water", mix, "-o", tmp_path / "run", *SHORT[:2], "--batch-size", 4)
    assert run.code == 0, run.err
    assert Session(tmp_path / "run" / "model.onnx").card.kind == "water"


def test_the_water_filter_is_turned_off_for_objects_on_land(cli, data, tmp_path):
    labels = json.loads((data / "drone-land" / "instances.json").read_text())
    labels["images"] = labels["images"][:2] + labels["images"][-1:]
    box = {"category_id": 1, "bbox": [700, 500, 30, 30]}
    labels["annotations"] = [{"image_id": image["id"], **box} for image in labels["images"]]
    (tmp_path / "labels.json").write_text(json.dumps(labels))
    options = ("--from", "default", "--pictures", data / "drone-land", *SHORT)
    run = cli("train", "detector", tmp_path / "labels.json", "-o", tmp_path / "run", *options)
    assert "will not use it" in run.err
    assert Detector(tmp_path / "run" / "model.onnx").find_water is None
    assert Detector().find_water is not None


def test_yolo_labels_are_validated_on_their_own_split(cli, tmp_path):
    for split, count in (("train", 3), ("val", 2)):
        (tmp_path / "labels" / split).mkdir(parents=True)
        for number in range(count):
            name = f"{split}/{split}{number}"
            write_image(tmp_path / f"images/{name}.png", paint(128, 128, (48, 48, 32, 32)))
            (tmp_path / f"labels/{name}.txt").write_text("0 0.5 0.5 0.25 0.25\n")
    (tmp_path / "data.yaml").write_text("train: images/train\nval: images/val\nnames: [swimmer]\n")
    run = cli("train", "detector", tmp_path / "data.yaml", "-o", tmp_path / "run", *TINY, *SHORT)
    assert run.code == 0, run.err
    told = Session(tmp_path / "run" / "model.onnx").card.training_data
    assert "with 3 swimmer; validated on 2 images" in told


def test_only_the_box_of_a_dismissed_sighting_is_background(cli, tmp_path):
    box, person = (100, 100, 20, 20), (20, 30, 20, 20)
    crop = encode_image(paint(224, 224, box, person), ".jpg")
    fields = {"search": "s", "decided": datetime.now(UTC), "class_name": "swimmer", "score": 0.5}
    fields |= {
        "source": "a.mp4",
        "frame": 1,
        "time": 0.0,
        "box": box,
        "crop_box": box,
        "crop": crop,
    }
    lines = [
        encode_json(Decision(sighting=number, decision=verdict, **fields))
        for number, verdict in enumerate(["dismissed", "confirmed"])
    ]
    (tmp_path / DECISIONS_FILE).write_bytes(b"\n".join(lines))
    [image] = dismissed_images([tmp_path], tmp_path / "crops")
    table = np.column_stack([image.boxes.xyxy, image.boxes.label])
    maps = torch.zeros(1, 56, 56, 6, requires_grad=True)
    centre_loss(maps, torch.tensor(table[None], dtype=torch.float32)).backward()
    assert maps.grad[0, 27, 27, 0] > 0
    assert maps.grad[0, 10, 7, 0] == 0
    options = ("--dismissed", tmp_path, *TINY, *SHORT)
    run = cli("train", "detector", write_set(tmp_path / "set"), "-o", tmp_path / "run", *options)
    assert run.code == 0, run.err
    assert "1 dismissed sightings" in Session(tmp_path / "run" / "model.onnx").card.training_data


@pytest.mark.parametrize(
    ("table", "options", "words"),
    [
        ('labels = "sea"\nwieght = 2', (), "wieght"),
        ("weight = 2", (), "needs `labels` or `images`"),
        ('labels = "sea"\nplaces = ["east"]', (), "its places are north, south"),
        ('labels = "sea"\nunlabelled = ["whale"]', (), "the classes are swimmer"),
        ('labels = "sea"\nvalidation = ["north", "south"]', (), "too few images"),
        ('labels = "sea"\nvalidation = 0.2', ("--hold-out", 0.3), "does not apply"),
        ('labels = "sea"', ("--validation-place", "east"), "the places are north, south"),
        ('labels = "sea"', ("--from", "default"), "do not apply with --from"),
        ("labels = sea", (), "not valid TOML"),
    ],
)
def test_bad_mixes_are_explained(cli, tmp_path, table, options, words):
    with_places(tmp_path / "sea", "north", "south")
    (tmp_path / "mix.toml").write_text(f"[[data]]\n{table}\n")
    run = cli("train", "detector", tmp_path / "mix.toml", "-o", tmp_path / "run", *TINY, *options)
    assert run.code == 2
    assert words in run.err


def test_loose_ap_by_hand():
    truth = Boxes.from_xywh([[0, 0, 10, 10], [50, 0, 10, 10], [90, 0, 10, 10]])
    xywh = [[5, 0, 10, 10], [0, 0, 10, 10], [50, 0, 20, 20], [98, 0, 10, 10]]
    found = Boxes.from_xywh(xywh, score=[0.9, 0.8, 0.7, 0.6])  # hit, duplicate, hit, too far off
    assert loose_ap(found, truth) == pytest.approx((1 + 2 / 3) / 3)


def test_the_default_finds_swimmers_in_surf_that_it_trained_on(data):
    race = read_data_set(DataSet(labels=str(data / "drone-swimmers"), places=("race",)))
    assert validate(Detector(), [race])["ap20_swimmer"] > 0.88


def test_by_default_nothing_is_reported_in_a_park(data):
    park = read_image(data / "dji-photos/DJI_0026.JPG")
    assert len(Detector(settings=Settings(water_filter=False)).detect(park)) > 0
    assert len(Detector().detect(park)) == 0
