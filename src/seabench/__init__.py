"""Score, explain, host and compete in maritime computer vision benchmarks."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from seabench.core.errors import InputError as InputError
from seabench.core.errors import SeabenchError as SeabenchError

__version__ = "0.2.0"

# ONNX Runtime reports its use to Microsoft unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# Each name is imported on first use, so that `import seabench` costs nothing.
_EXPORTS = {
    "core.boxes": ["Boxes"],
    "core.camera": ["Camera"],
    "core.errors": ["Findings"],
    "core.pose": ["Accuracy", "Pose"],
    "formats.dataset": ["Dataset", "read_dataset"],
    "formats.frames": ["Frame", "FrameSource", "Gap", "open_frames"],
    "formats.telemetry": ["Telemetry", "open_telemetry", "photo_pose", "read_telemetry"],
    "inference.detector": ["Detector", "Settings"],
    "inference.ensemble": ["Ensemble", "fuse"],
    "inference.fairmot": ["JointDetector"],
    "inference.tracktor": ["Tracktor"],
    "inference.segmenter": ["Segmenter"],
    "integrations.detection_metric": ["DetectionMetric"],
    "integrations.segmentation_metric": ["SegmentationMetric"],
    "integrations.ultralytics": ["UltralyticsCallback"],
    "metrics.records": ["Records", "Units"],
    "pipelines.boat.watch": ["watch_boat"],
    "pipelines.drone": ["SearchResult", "Sighting", "watch"],
    "report.comparison": ["Comparison"],
    "report.result": ["Result"],
    "report.sections": ["Section"],
    "report.tables": ["ReportTable"],
    "runtime.session": ["Session"],
    "scoring.check": ["check", "pack"],
    "scoring.compare": ["compare"],
    "scoring.model_rules": ["ModelRules"],
    "scoring.score": ["score"],
    "simulate": ["boat_scene", "drone_scene", "noisy_detections"],
    "tasks": ["get_task"],
    "tasks.base": ["Task"],
    "trackers.appearance": ["Embedder"],
    "trackers.association": ["Stage", "distance_cost", "overlap_cost"],
    "trackers.clips": ["Clip", "track_clip"],
    "trackers.follow.follower": ["Follower"],
    "trackers.geolocation": ["footprint", "locate"],
    "trackers.life": ["Life"],
    "trackers.tracker": ["Tracker"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
_NEED_PYTORCH = {"DetectionMetric", "SegmentationMetric"}

if TYPE_CHECKING:
    from seabench.core.boxes import Boxes as Boxes
    from seabench.core.camera import Camera as Camera
    from seabench.core.errors import Findings as Findings
    from seabench.core.pose import Accuracy as Accuracy
    from seabench.core.pose import Pose as Pose
    from seabench.formats.dataset import Dataset as Dataset
    from seabench.formats.dataset import read_dataset as read_dataset
    from seabench.formats.frames import Frame as Frame
    from seabench.formats.frames import FrameSource as FrameSource
    from seabench.formats.frames import Gap as Gap
    from seabench.formats.frames import open_frames as open_frames
    from seabench.formats.telemetry import Telemetry as Telemetry
    from seabench.formats.telemetry import open_telemetry as open_telemetry
    from seabench.formats.telemetry import photo_pose as photo_pose
    from seabench.formats.telemetry import read_telemetry as read_telemetry
    from seabench.inference.detector import Detector as Detector
    from seabench.inference.detector import Settings as Settings
    from seabench.inference.ensemble import Ensemble as Ensemble
    from seabench.inference.ensemble import fuse as fuse
    from seabench.inference.fairmot import JointDetector as JointDetector
    from seabench.inference.segmenter import Segmenter as Segmenter
    from seabench.inference.tracktor import Tracktor as Tracktor
    from seabench.integrations.detection_metric import DetectionMetric as DetectionMetric
    from seabench.integrations.segmentation_metric import SegmentationMetric as SegmentationMetric
    from seabench.integrations.ultralytics import UltralyticsCallback as UltralyticsCallback
    from seabench.metrics.records import Records as Records
    from seabench.metrics.records import Units as Units
    from seabench.pipelines.boat.watch import watch_boat as watch_boat
    from seabench.pipelines.drone import SearchResult as SearchResult
    from seabench.pipelines.drone import Sighting as Sighting
    from seabench.pipelines.drone import watch as watch
    from seabench.report.comparison import Comparison as Comparison
    from seabench.report.result import Result as Result
    from seabench.report.sections import Section as Section
    from seabench.report.tables import ReportTable as ReportTable
    from seabench.runtime.session import Session as Session
    from seabench.scoring.check import check as check
    from seabench.scoring.check import pack as pack
    from seabench.scoring.compare import compare as compare
    from seabench.scoring.model_rules import ModelRules as ModelRules
    from seabench.scoring.score import score as score
    from seabench.simulate import boat_scene as boat_scene
    from seabench.simulate import drone_scene as drone_scene
    from seabench.simulate import noisy_detections as noisy_detections
    from seabench.tasks import get_task as get_task
    from seabench.tasks.base import Task as Task
    from seabench.trackers.appearance import Embedder as Embedder
    from seabench.trackers.association import Stage as Stage
    from seabench.trackers.association import distance_cost as distance_cost
    from seabench.trackers.association import overlap_cost as overlap_cost
    from seabench.trackers.clips import Clip as Clip
    from seabench.trackers.clips import track_clip as track_clip
    from seabench.trackers.follow.follower import Follower as Follower
    from seabench.trackers.geolocation import footprint as footprint
    from seabench.trackers.geolocation import locate as locate
    from seabench.trackers.life import Life as Life
    from seabench.trackers.tracker import Tracker as Tracker
else:
    __all__ = sorted({"InputError", "SeabenchError", *_MODULE_OF} - _NEED_PYTORCH)

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'seabench' has no attribute {name!r}")
        return getattr(import_module(f"seabench.{_MODULE_OF[name]}"), name)

    def __dir__() -> list[str]:
        from importlib.util import find_spec

        optional = _NEED_PYTORCH if find_spec("torchmetrics") else ()
        return sorted([*__all__, *optional, "__version__"])
