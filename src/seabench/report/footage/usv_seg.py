"""Footage of MODS obstacle segmentation."""

from seabench.core.danger_zone import SEGMENTATION
from seabench.report.footage.clip import Clip, Material
from seabench.report.footage.mods import sequences

HAS_PICTURES = True


def clips(material: Material) -> list[Clip]:
    return sequences(material, material.truth and material.truth.mods, SEGMENTATION)
