"""A tiny tracking set in the layout of SeaDronesSee: a red and a yellow square that swap sides."""

import json

import numpy as np

from seabench.formats.io.images import write_image
from tests.detector.painted import paint

FRAMES = 12
TRAINING = ("--backbone", "test_resnet", "--weights", "none", "--accelerator", "cpu")
TRAINING += ("--crop", 64, "--batch-size", 8, "--validations", 1)
TRAINING += tuple(f"--without={name}" for name in ("colour", "paste", "scale", "mosaic"))


def squares(frame):
    return np.array([(8 + 4 * frame, 8, 16, 16), (68 - 4 * frame, 36, 16, 16)])


def write_download(folder, ending="_objects_in_water"):
    for number, split in enumerate(("train", "val")):
        images, annotations = [], []
        for frame in range(FRAMES):
            key = 100 * number + frame
            write_image(folder / "images" / split / f"{key}.png", paint(96, 64, *squares(frame)))
            size = {"width": 96, "height": 64}
            images.append(
                {"id": key, "file_name": f"{key}.png", "video_id": number, "frame_index": frame}
                | size
            )
            annotations += [
                {"image_id": key, "category_id": 1, "bbox": box, "track_id": track}
                for track, box in enumerate(squares(frame).tolist(), 1)
            ]
        labels = {"images": images, "annotations": annotations}
        labels["categories"] = [{"id": 1, "name": "swimmer"}]
        (folder / "annotations").mkdir(exist_ok=True)
        (folder / "annotations" / f"instances_{split}{ending}.json").write_text(json.dumps(labels))
    return folder
