import json
from collections import Counter

import numpy as np
import pytest


def test_counts_of_the_real_labels(cli, data):
    path = data / "seadronessee" / "instances_val.json"
    stats = cli(
        "data", "stats", path, "--json", "--by", "altitude:seadronessee", "--by", "video"
    ).json
    labels = json.loads(path.read_text())
    assert (stats["totals"]["images"], stats["totals"]["boxes"]) == (1547, 9630)
    assert stats["missing"]["altitude"] == stats["breakdowns"]["pitch"]["unknown"]["images"] == 454
    classes = Counter(row["category_id"] for row in labels["annotations"])
    assert [row["boxes"] for row in stats["breakdowns"]["class"].values()] == [
        classes[k] for k in range(1, 6)
    ]
    sides = [
        np.sqrt(np.prod(a["bbox"][2:])) for a in labels["annotations"] if a["category_id"] == 5
    ]
    assert stats["breakdowns"]["class"]["buoy"]["side"] == pytest.approx(np.median(sides), abs=0.05)
    assert "5-56" in stats["breakdowns"]["altitude"]
    for rows in stats["breakdowns"].values():
        assert sum(row["boxes"] for row in rows.values()) == 9630


def test_other_formats_and_a_bare_image_list(cli, data, tmp_path):
    mods = cli("data", "stats", data / "mods-synthetic" / "mods", "--json").json["totals"]
    assert (mods["videos"], mods["ignore_regions"]) == (3, 51)
    tracks = cli("data", "stats", data / "mot17" / "truth", "--json").json["totals"]
    assert tracks["videos"] == 4 < tracks["tracks"]
    (tmp_path / "list.json").write_text('{"images": [{"id": 1}]}')
    assert "images without boxes" in cli("data", "stats", tmp_path / "list.json").out
    assert "choose from" in cli("data", "stats", tmp_path / "list.json", "--by", "colour").err
