import json

import numpy as np
import pytest

import seabench
from seabench.core import assignment
from seabench.metrics import tracking
from tests.tracking_tasks.reference import trackeval_scores

FRAMES = 30


def test_mot17_equals_the_expected_figures(data, cli):
    folder = data / "mot17"
    result = cli(
        "score", "uav-mot", folder / "truth", folder / "mpntrack", "--json", "--ci", 50
    ).json
    expected = json.loads((folder / "expected.json").read_text())
    assert result["metrics"] == pytest.approx(expected["metrics"], abs=1e-9)
    for clip, row in expected["breakdowns"]["clip"].items():
        assert {key: result["breakdowns"]["clip"][clip][key] for key in row} == pytest.approx(
            row, abs=1e-9
        )
    assert len(result["details"]["id_switches"]) == expected["metrics"]["id_switches"]
    low, high = result["intervals"]["hota"]
    assert low < expected["metrics"]["hota"] < high
    assert not [warning for warning in result["warnings"] if "intervals" not in warning]


def crowded_clip(random, distractors):
    """Boxes that cross, with gaps, empty frames, swaps, duplicates and false alarms."""
    truth, entry = [], []
    objects = random.integers(1, 9)
    names = list(range(objects))
    start, speed = random.uniform(0, 60, (objects, 2)), random.normal(0, 1, (objects, 2))
    size = random.uniform(20, 50, (objects, 2))
    kinds = random.choice([1, 1, 1, 2, 3, 6, 7, 8, 12] if distractors else [1], objects)
    kinds[0] = 1
    for frame in range(1, FRAMES + 1):
        labelled, tracked = random.random(2) > 0.1
        if random.random() < 0.15:
            names[random.integers(objects)] = max(names) + 1
        if random.random() < 0.1:
            random.shuffle(names)
        for n in range(objects):
            box = np.r_[start[n] + speed[n] * frame, size[n]]
            flag = kinds[n] == 1 and not (distractors and random.random() < 0.1)
            if labelled and random.random() < 0.9:
                truth.append([frame, n, *box, flag, kinds[n], 1])
            for name, chance in ((names[n], 0.8), (500 + n, 0.2)):
                if tracked and random.random() < chance:
                    entry.append([frame, name, *(box + random.normal(0, 3, 4)), 1, -1, -1, -1])
    return truth, entry


@pytest.mark.parametrize("benchmark", ["MOT17", "MOT20"])
@pytest.mark.parametrize("seed", range(8))
def test_random_clips_equal_trackeval(tmp_path, seed, benchmark):
    pytest.importorskip("trackeval")
    random = np.random.default_rng(seed)
    clips = [f"{benchmark}-{n}" for n in range(5)]
    for folder in ("truth", "entry"):
        (tmp_path / folder).mkdir()
    for number, clip in enumerate(clips):
        truth, entry = crowded_clip(random, distractors=seed % 2)
        entry = [] if number == seed else entry
        for folder, rows in (("truth", truth), ("entry", entry)):
            np.savetxt(tmp_path / folder / f"{clip}.txt", random.permutation(rows), "%.10g", ",")
    expected = trackeval_scores(
        tmp_path / "truth", tmp_path / "entry", dict.fromkeys(clips, FRAMES), benchmark
    )
    result = seabench.score("uav-mot", tmp_path / "truth", tmp_path / "entry", mot17=True)
    assert result.metrics == pytest.approx(expected["all"], abs=1e-9)
    for number, clip in enumerate(clips):
        row = result.breakdowns["clip"][clip]
        undefined = {"loca", "motp", "precision"} if number == seed else set()
        assert {key for key, value in row.items() if value is None} == undefined
        for key in expected[clip].keys() - undefined:
            assert row[key] == pytest.approx(expected[clip][key], abs=1e-9), (clip, key)


def test_overlaps_exactly_on_a_threshold_fall_as_in_trackeval(tmp_path):
    pytest.importorskip("trackeval")
    random = np.random.default_rng(0)
    frames = np.arange(1, 301)
    box = np.c_[random.uniform(0, 900, (300, 2)).round(1), np.tile([20.2, 10.3], (300, 1))]
    part = box * np.c_[np.ones((300, 2)), random.choice([0.25, 0.5, 0.75], 300), np.ones(300)]
    for folder, boxes in (("truth", box), ("entry", part)):
        (tmp_path / folder).mkdir()
        np.savetxt(
            tmp_path / folder / "a.txt",
            np.c_[frames, np.ones(300), boxes, np.ones((300, 3))],
            "%g",
            ",",
        )
    expected = trackeval_scores(tmp_path / "truth", tmp_path / "entry", {"a": 300})["all"]
    result = seabench.score("uav-mot", tmp_path / "truth", tmp_path / "entry")
    assert result.metrics == pytest.approx(expected, abs=1e-9)


def test_switches_name_the_clip_frame_and_ids():
    truth = [[frame, 4, 10, 10, 20, 20] for frame in range(715, 725)]
    entry = [[frame, 0 if frame < 720 else 9, 10, 10, 20, 20] for frame in range(715, 725)]
    result = seabench.score("uav-mot", {"a": truth}, {"a": entry})
    assert result.details["id_switches"] == [
        {"clip": "a", "frame": 720, "truth_id": 4, "from_id": 0, "to_id": 9}
    ]
    assert (result.metrics["idf1"], result.metrics["mota"]) == (0.5, 0.9)
    assert result.plots["hota"].curves["HOTA"].y == pytest.approx([0.5**0.5] * 19)


def test_a_clip_without_truth_has_no_rates():
    box = [[1, 1, 10, 10, 20, 20]]
    result = seabench.score("uav-mot", {"a": box, "b": []}, {"a": box, "b": box})
    row = result.breakdowns["clip"]["b"]
    assert (row["hota"], row["mota"], row["recall"], row["fp"]) == (None, None, None, 1)
    assert result.metrics["precision"] == 0.5


def test_a_new_id_for_every_box_is_scored():
    frame, track = np.divmod(np.arange(40_000), 8)
    truth = np.c_[frame, track, track * 50, np.tile([0, 20, 20], (len(frame), 1))]
    entry = np.c_[frame, np.arange(len(frame)) * 10**6, truth[:, 2:]]
    metrics = seabench.score("uav-mot", {"a": truth}, {"a": entry}).metrics
    assert metrics["id_switches"] == len(frame) - 8
    assert metrics["idf1"] == pytest.approx(8 / len(frame))


def random_ids(frames, life):
    """Labels whose tracks last `life` frames, and eight boxes with random ids on each."""
    rng, frame = np.random.default_rng(0), np.arange(1, frames + 1)
    truth = np.column_stack([frame, frame // life + 1, np.full((frames, 4), 40)])
    ids = np.concatenate([rng.choice(frames // life, 8, replace=False) for _ in frame]) + 1
    entry = np.repeat(truth, 8, axis=0).astype(float)
    entry[:, 1], entry[:, 2:] = ids, entry[:, 2:] + rng.normal(0, 1, (len(ids), 4))
    return {"a": truth}, {"a": entry}


def test_the_dense_and_the_sparse_pairing_of_ids_agree(monkeypatch):
    sparse = seabench.score("uav-mot", *random_ids(600, 5)).metrics
    monkeypatch.setattr(tracking, "_MANY_LINKS", 0)
    assert seabench.score("uav-mot", *random_ids(600, 5)).metrics == sparse


def test_ids_that_would_take_hours_to_pair_are_refused(monkeypatch):
    monkeypatch.setattr(assignment, "MAX_LOOKS", 1000)
    with pytest.raises(seabench.InputError, match="too tangled"):
        seabench.score("uav-mot", *random_ids(3000, 1))
