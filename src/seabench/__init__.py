"""Score, explain, host and compete in maritime computer vision benchmarks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from seabench.core.errors import InputError, SeabenchError

__version__ = "0.1.0"

# Loaded on first use, so that `import seabench` costs nothing.
_HOMES = {
    "Boxes": "core.boxes",
    "Camera": "core.camera",
    "Pose": "core.pose",
    "Result": "scoring.result",
    "check": "scoring.check",
    "pack": "scoring.check",
    "score": "scoring.score",
}

__all__ = [
    "Boxes",
    "Camera",
    "InputError",
    "Pose",
    "Result",
    "SeabenchError",
    "check",
    "pack",
    "score",
]

if TYPE_CHECKING:
    from seabench.core.boxes import Boxes
    from seabench.core.camera import Camera
    from seabench.core.pose import Pose
    from seabench.scoring.check import check, pack
    from seabench.scoring.result import Result
    from seabench.scoring.score import score


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'seabench' has no attribute {name!r}")
    return getattr(import_module(f"seabench.{_HOMES[name]}"), name)
