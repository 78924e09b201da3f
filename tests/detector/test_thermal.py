"""Thermal images: one channel, often 16 bits, of which a scene uses a narrow range."""

import json

import numpy as np
import pytest
import tifffile

from seabench.formats.io.images import read_image, write_image

#: How cameras store degrees Celsius.
ENCODINGS = {
    "counts.png": lambda degrees: (7000 + 40 * degrees).astype(np.uint16),
    "centikelvin.tif": lambda degrees: (100 * (degrees + 273.15)).astype(np.uint16),
    "twelve-bit.png": lambda degrees: (2000 + 20 * degrees).astype(np.uint16),
    "celsius.tif": lambda degrees: degrees.astype(np.float32),
    "tenths.tif": lambda degrees: (10 * (degrees - 20)).astype(np.int16),
}


def sea(random, box):
    """Water at 12 degrees with a swimmer at 28."""
    degrees = random.normal(12, 0.3, (128, 128))
    x, y, width, height = box
    degrees[y : y + height, x : x + width] += 16
    return degrees


def save(path, pixels):
    (tifffile.imwrite if path.suffix == ".tif" else write_image)(path, pixels)


@pytest.mark.parametrize("name", ENCODINGS)
def test_a_narrow_range_is_stretched_whatever_dead_pixels_hold(tmp_path, name):
    pixels = ENCODINGS[name](sea(np.random.default_rng(0), (40, 40, 4, 4)))
    pixels[5, 5], pixels[:, -3:] = (np.nan, np.nan) if pixels.dtype.kind == "f" else (4095, 0)
    save(tmp_path / name, pixels)
    image = read_image(tmp_path / name)
    assert image.shape == (128, 128, 3) and image.dtype == np.uint8
    assert image[40:44, 40:44].min() > 230 and np.median(image) < 25


@pytest.mark.parametrize("factor", [1, 256, 257])
def test_a_dull_image_that_was_widened_to_16_bits_is_left_as_it_was(tmp_path, factor):
    dull = np.random.default_rng(0).integers(100, 120, (9, 9), dtype=np.uint16)
    write_image(tmp_path / "a.png", dull * factor)
    assert np.array_equal(read_image(tmp_path / "a.png")[..., 0], dull)


def test_a_detector_trains_on_thermal_images_and_finds_the_swimmers(cli, tmp_path):
    pytest.importorskip("torch")
    random, folder = np.random.default_rng(0), tmp_path / "set"
    (folder / "images").mkdir(parents=True)
    encodings = {
        **ENCODINGS,
        "grey.png": lambda degrees: (14 * (degrees - 11)).clip(0, 255).astype(np.uint8),
    }
    images, annotations = [], []
    for number, (name, encode) in enumerate([*encodings.items()] * 2):
        box = [*random.integers(10, 80, 2).tolist(), *random.integers(14, 24, 2).tolist()]
        save(folder / f"images/{number}-{name}", encode(sea(random, box)))
        images.append({"id": number, "file_name": f"{number}-{name}", "width": 128, "height": 128})
        annotations.append({"image_id": number, "category_id": 1, "bbox": box})
    labels = {"images": images, "annotations": annotations, "categories": [{"id": 1, "name": "a"}]}
    (folder / "labels.json").write_text(json.dumps(labels))

    options = "--weights none --crop 64 --validations 1 --accelerator cpu --backbone test_resnet"
    options += " --steps 80 --batch-size 8 --learning-rate 0.01"
    options += "".join(f" --without {name}" for name in ("colour", "scale", "mosaic"))
    trained = cli("train", "detector", folder, "-o", tmp_path / "run", *options.split())
    assert trained.code == 0, trained.err
    found = cli("detect", folder, "-o", tmp_path / "a.json", "--model", tmp_path / "run/model.onnx")
    assert found.code == 0, found.err
    scores = cli("score", "uav-det", folder, tmp_path / "a.json", "--json").json
    assert scores["metrics"]["ap50"] > 0.8
