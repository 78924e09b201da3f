"""Footage of MODS obstacle detection."""

from seabench.core.danger_zone import DETECTION
from seabench.report.footage.clip import Clip, Material
from seabench.report.footage.mods import sequences

HAS_PICTURES = True


def clips(material: Material) -> list[Clip]:
    return sequences(material, material.truth, DETECTION)
