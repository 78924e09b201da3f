"""The parts that a tracker is built from, and the published methods as choices of them."""

from dataclasses import dataclass, replace
from math import inf
from typing import Literal, get_args

from seabench.core.errors import InputError
from seabench.trackers.association import (
    AppearanceCost,
    DirectionCost,
    LikelihoodCost,
    Stage,
    distance_cost,
    last_overlap_cost,
    leap_cost,
    overlap_cost,
)
from seabench.trackers.life import Life
from seabench.trackers.motion.kalman import Motion, ObservedMotion, ScaledMotion, SeaMotion
from seabench.trackers.offline import CleanUp

MotionSource = Literal["detections", "image", "ecc", "telemetry"]


@dataclass(frozen=True)
class TrackerSettings:
    """Everything that makes one tracker differ from another.

    Attributes:
        sources: where camera motion comes from. `image` and `ecc` are two ways to read images.
        clean_up: the pass over a finished clip; `Tracker.update` never applies it.
        relative_scores: measure scores against the best so far, whatever the detector's scale.
    """

    motion: Motion
    stages: tuple[Stage, ...]
    life: Life
    sources: tuple[MotionSource, ...] = ()
    clean_up: CleanUp | None = None
    relative_scores: bool = False

    def __post_init__(self) -> None:
        if not set(self.sources) <= set(known := get_args(MotionSource)):
            raise InputError(f"sources is {self.sources!r}; give a tuple from {known}")


_HIGH, _LOW, _USABLE = (0.6, inf), (-inf, 0.6), (0.3, inf)
_RECENT = Stage(overlap_cost, 0.7, "recent", _USABLE)
_STRONGSORT = TrackerSettings(
    ScaledMotion(by_score=True),
    (Stage(AppearanceCost(0.45, motion_share=0.02), 1.0, "confirmed", _USABLE), _RECENT),
    Life(birth_score=0.5),
    sources=("ecc",),
)

PRESETS: dict[str, TrackerSettings] = {
    "sea": TrackerSettings(
        SeaMotion(),
        (Stage(LikelihoodCost(), 14.0), Stage(leap_cost, 4.0, "young", (0.5, inf))),
        Life(
            birth_score=0.25,
            confirm=1.0,
            confident_score=0.85,
            max_overlap=0.4,
            max_age=4.0,
            tentative_age=0.1,
            min_mean_score=0.4,
        ),
        sources=("detections", "image", "telemetry"),
        clean_up=CleanUp(),
        relative_scores=True,
    ),
    "sort": TrackerSettings(Motion(), (Stage(overlap_cost, 0.7),), Life(birth_score=0.25)),
    "deepsort": TrackerSettings(
        ScaledMotion(),
        (Stage(AppearanceCost(), 1.0, "confirmed", _USABLE, cascade=True), _RECENT),
        Life(birth_score=0.5),
    ),
    "bytetrack": TrackerSettings(
        Motion(),
        (Stage(overlap_cost, 0.9, scores=_HIGH), Stage(overlap_cost, 0.9, scores=_LOW)),
        Life(birth_score=0.7, confirm=2),
    ),
    "ocsort": TrackerSettings(
        ObservedMotion(),
        (Stage(DirectionCost(), 1.0, scores=_HIGH), Stage(last_overlap_cost, 0.7, scores=_HIGH)),
        Life(birth_score=0.6, tentative_age=1.0, consecutive=True),
    ),
    "movesort": replace(
        _STRONGSORT,
        stages=(
            Stage(AppearanceCost(by_overlap=True), 1.0, "confirmed", _USABLE, cascade=True),
            _RECENT,
        ),
    ),
    "strongsort": _STRONGSORT,
    "fairmot": TrackerSettings(
        ScaledMotion(),
        (
            Stage(AppearanceCost(0.4, motion_share=0.02), 1.0, "confirmed", (0.4, inf)),
            Stage(overlap_cost, 0.6, "recent", (0.4, inf)),
        ),
        Life(birth_score=0.4, confirm=2),
    ),
    "sti": replace(
        _STRONGSORT,
        stages=(Stage(overlap_cost, 0.9, scores=_USABLE), Stage(distance_cost, 60, scores=_USABLE)),
        clean_up=CleanUp(gap=1.0, join=0.0, shortest=20 / 30, smooth=0.0, follow_camera=False),
    ),
}


def preset(name: str) -> TrackerSettings:
    name = name.lower().replace("-", "")  # papers write ByteTrack and OC-SORT
    if name not in PRESETS:
        raise InputError(f"there is no tracker {name!r}; choose from {', '.join(PRESETS)}")
    return PRESETS[name]
