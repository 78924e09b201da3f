"""The callback inside a real Ultralytics training run."""

import csv
import json
import os
import subprocess
import sys
from importlib.util import find_spec

import cv2
import numpy as np
import pytest

#: The validator is given the labels as its predictions, so the right scores are known.
PROGRAM = """
import json, torch
from ultralytics import YOLO
from ultralytics.models.yolo.detect import DetectionValidator
from ultralytics.utils.ops import xywh2xyxy
import seabench

def keep_batch(self, batch, preprocess=DetectionValidator.preprocess):
    self.batch = preprocess(self, batch)
    return self.batch

def labels_as_predictions(self, _):
    batch, (height, width) = self.batch, self.batch["img"].shape[2:]
    boxes = xywh2xyxy(batch["bboxes"]) * torch.tensor([width, height, width, height])
    own = [batch["batch_idx"] == number for number in range(len(batch["img"]))]
    return [
        {"bboxes": boxes[rows], "cls": batch["cls"][rows, 0], "conf": torch.ones(int(rows.sum()))}
        for rows in own
    ]

DetectionValidator.preprocess, DetectionValidator.postprocess = keep_batch, labels_as_predictions
callback = seabench.UltralyticsCallback("truth.json", by=["altitude"], fitness=True)
model = YOLO("yolo11n.yaml")
model.add_callback("on_val_start", callback)
model.train(data="data.yaml", epochs=2, imgsz=64, batch=2, workers=0, device="cpu", amp=False,
            plots=False, pretrained=False, save_dir="run")
json.dump([model.trainer.best_fitness, callback.result.breakdowns], open("out.json", "w"))
"""


@pytest.mark.skipif(
    not (find_spec("ultralytics") and find_spec("torch")), reason="needs Ultralytics and PyTorch"
)
def test_each_epoch_logs_our_scores(tmp_path):
    """The COCO labels are for images twice as large, number classes otherwise, and add a boat."""
    truth = {"images": [], "annotations": [], "categories": []}
    truth["categories"] = [{"id": 3, "name": "swimmer"}, {"id": 7, "name": "boat"}]
    for folder in ("images", "labels", "config/Ultralytics"):
        (tmp_path / folder).mkdir(parents=True)
    for number in range(4):
        cv2.imwrite(str(tmp_path / f"images/v.{number}.jpg"), np.full((90, 160, 3), 99, np.uint8))
        (tmp_path / f"labels/v.{number}.txt").write_text("1 0.25 0.5 0.25 0.4\n")
        listed = {"file_name": f"v.{number}.jpg", "width": 320, "height": 180}
        truth["images"].append(listed | {"id": 10 - number, "meta": {"altitude": 50}})
        truth["annotations"] += [
            {"image_id": 10 - number, "category_id": 3, "bbox": [40, 54, 80, 72]},
            {"image_id": 10 - number, "category_id": 7, "bbox": [200, 20, 50, 50]},
        ]
    (tmp_path / "truth.json").write_text(json.dumps(truth))
    (tmp_path / "data.yaml").write_text("train: images\nval: images\nnames: [boat, swimmer]\n")
    (tmp_path / "config/Ultralytics/Arial.ttf").touch()  # or Ultralytics would download it
    offline = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false"}
    environment = os.environ | offline | {"YOLO_CONFIG_DIR": str(tmp_path / "config")}
    subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, env=environment, check=True)

    with next(tmp_path.rglob("results.csv")).open() as results:
        assert [float(row["seabench/ap"]) for row in csv.DictReader(results)] == [0.5, 0.5]
    fitness, breakdowns = json.loads((tmp_path / "out.json").read_text())
    assert fitness == pytest.approx(0.5)
    assert breakdowns["class"]["swimmer"]["ap"] == pytest.approx(1)
    assert breakdowns["altitude"]["0-90"]["images"] == 4
