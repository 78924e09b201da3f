"""Dividing a test set into a public and a sequestered part."""

import hashlib

import numpy as np

from seabench.core.arrays import Ints
from seabench.core.errors import InputError
from seabench.core.wording import counted
from seabench.metrics.records import Units
from seabench.server.judging.disclosure import MIN_IMAGES
from seabench.server.judging.verdict import PUBLIC, SEQUESTERED, WHOLE


def parts_of(units: Units, public_share: float | None, key: str) -> dict[str, Ints]:
    """Weights of 0 and 1 for each part.

    Whole videos go to one side, since neighbouring frames give each other away. Their order comes
    from the secret `key` and their names, so corrected labels keep the same split.
    """
    if public_share is None:
        return {WHOLE: np.ones(len(units), dtype=np.int64)}
    names: dict[int, str] = {}
    for group, name in zip(units.group.tolist(), map(str, units.names), strict=True):
        names[group] = min(name, names.get(group, name))
    order = sorted(names, key=lambda g: hashlib.sha256(f"{key}/{names[g]}".encode()).digest())
    images = np.bincount(units.group, weights=units.images)[order].cumsum()
    total = images[-1]
    cuts = np.flatnonzero((images >= MIN_IMAGES) & (total - images >= MIN_IMAGES))
    if not len(cuts):
        raise InputError(
            f"{int(total)} images in {counted(len(order), 'video')} do not divide into two parts "
            f'of whole videos with {MIN_IMAGES} images or more each; use scores = "hidden"'
        )
    cut = cuts[np.abs(images[cuts] - public_share * total).argmin()]
    public = np.isin(units.group, order[: cut + 1]).astype(np.int64)
    return {PUBLIC: public, SEQUESTERED: 1 - public}
