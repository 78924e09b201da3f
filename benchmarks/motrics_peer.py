"""motrics from files to all metrics: `python motrics_peer.py TRUTH PREDICTIONS`."""

import sys
from pathlib import Path

import motrics


def evaluate(truth: Path, predictions: Path) -> dict[str, float]:
    """Each clip's HOTA, computed together with its CLEAR and identity metrics."""
    hota = {}
    for file in sorted(truth.glob("*.txt")):
        sides = (motrics.load_motchallenge(path) for path in (file, predictions / file.name))
        aligned = motrics.align_frames(*sides)
        result = motrics.evaluate(motrics.Frames(*aligned[:2]), motrics.Frames(*aligned[2:]))
        hota[file.stem] = result.hota.hota
    return hota


if __name__ == "__main__":
    print(evaluate(Path(sys.argv[1]), Path(sys.argv[2])))
