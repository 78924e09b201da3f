"""Give the frames that `seabench data frames` took from a USVTrack video their labels.

Usage: python usv_track.py SEQUENCE/gt/gt.txt FRAMES
"""

import json
import sys
from pathlib import Path

import numpy as np

CATEGORIES = ("ignored", "swimmer", "boat", "jetski", "life_saving_appliances", "buoy")
#: USVTrack's eight kinds of vessel are boats. Its distractors, from 11 on, become ignore regions.
NAMES = dict.fromkeys(range(1, 9), "boat") | {9: "buoy"}

truth, folder = np.loadtxt(sys.argv[1], delimiter=","), Path(sys.argv[2])
document = json.loads((folder / "images.json").read_text())
images = {image["frame_index"] + 1: image["id"] for image in document["images"]}
document["categories"] = [{"id": key, "name": name} for key, name in enumerate(CATEGORIES)]
document["annotations"] = [
    {
        "id": number,
        "image_id": images[row[0]],
        "bbox": row[2:6],
        "track_id": int(row[1]),
        "category_id": CATEGORIES.index(NAMES.get(row[7], "ignored")),
    }
    for number, row in enumerate(truth.tolist(), 1)
    if row[0] in images
]
(folder / "labels.json").write_text(json.dumps(document))
