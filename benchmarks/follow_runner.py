"""One tracker on saved clips: `python follow_runner.py TRACKER FOLDER`.

It is a process of its own so that CSRT and KCF can have another build of OpenCV.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np

from seabench.formats.mot.sot import write_sot
from seabench.trackers.follow.clips import TRACKERS, follow


def main(tracker: str, folder: Path) -> None:
    rows, seconds, start_tracker = {}, 0.0, TRACKERS.get(tracker)
    if start_tracker is None:
        from seabench.baselines.discriminative import discriminative_tracker

        start_tracker = discriminative_tracker(tracker, "resnet18.a1_in1k")
    for name, (film, start, frames, box) in json.loads((folder / "clips.json").read_text()).items():
        images = np.array(np.load(folder / film, mmap_mode="r")[start : start + frames])
        began = time.process_time()
        rows[name] = follow(images, box, tracker=start_tracker)
        seconds += time.process_time() - began
    write_sot(folder / tracker, rows)
    print(sum(map(len, rows.values())) / seconds)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
