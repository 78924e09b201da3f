"""USVTrack: two real onboard videos with identities."""

from pathlib import Path

import numpy as np

from benchmarks.harness import DATA
from seabench.core.boxes import Boxes

VIDEOS = ("sequence_3", "sequence_16")
_LAST_OBJECT_CLASS = 10


def onboard_video(name: str) -> Path:
    return DATA / "usv-track" / f"{name}.mp4"


def onboard_truth(distractors: bool = False) -> dict[str, Boxes]:
    """Each video's vessels and buoys, or its distractors. A repeated id keeps its first box."""
    truth = {}
    for name in VIDEOS:
        rows = np.loadtxt(DATA / "usv-track" / name / "gt" / "gt.txt", delimiter=",")
        rows = rows[(rows[:, 7] > _LAST_OBJECT_CLASS) == distractors]
        rows = rows[np.unique(rows[:, :2], axis=0, return_index=True)[1]]
        truth[name] = Boxes.from_xywh(rows[:, 2:6], frame=rows[:, 0], track=rows[:, 1])
    return truth
