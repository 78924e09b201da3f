"""Sorting and comparing the names of files, clips and videos."""

import re
import unicodedata
from collections.abc import Iterable

_DIGITS = re.compile(r"[0-9]+")


def natural_key(name: object) -> tuple[str, str]:
    """Sorts ``2.jpg`` before ``10.jpg``, whatever the case."""
    text = str(name)
    return _DIGITS.sub(lambda run: run[0].zfill(20), text.lower()), text


def in_natural_order(names: Iterable[str]) -> list[str]:
    return sorted(names, key=natural_key)


def plain_name(name: str) -> str:
    """A class's name whatever its case or word separator."""
    return re.sub(r"[\s_-]+", " ", name).strip().lower()


def composed(name: str) -> str:
    """The form in which to compare names: macOS stores an accent apart from its letter."""
    return unicodedata.normalize("NFC", name)
