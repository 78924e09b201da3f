"""Seeded sea scenes with exact labels and telemetry."""

from seabench.simulate.layouts import simulate_task
from seabench.simulate.mistakes import noisy_detections, noisy_tracks
from seabench.simulate.plan import Simulated
from seabench.simulate.scene import Scene
from seabench.simulate.scenes import boat_scene, drone_scene

__all__ = [
    "Scene",
    "Simulated",
    "boat_scene",
    "drone_scene",
    "noisy_detections",
    "noisy_tracks",
    "simulate_task",
]
