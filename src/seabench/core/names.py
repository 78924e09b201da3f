"""Sorting and comparing the names of files, clips and videos."""

import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

Name = TypeVar("Name", bound=Hashable)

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


def loose_name(name: str) -> str:
    """As `plain_name`, and without punctuation or a plural ending, to match a model's classes."""
    return "".join(filter(str.isalnum, name.lower())).removesuffix("s")


def composed(name: str) -> str:
    """The form in which to compare names: macOS stores an accent apart from its letter."""
    return unicodedata.normalize("NFC", name)


def repeated(names: Iterable[Name]) -> list[Name]:
    """Those that occur more than once."""
    return [name for name, count in Counter(names).items() if count > 1]


def path_parts(path: str) -> list[str]:
    """The folders and the last name of a path from any system, in the form for comparing."""
    return composed(path).replace("\\", "/").split("/")


def closest_paths(wanted: str, paths: Sequence[str]) -> list[int]:
    """Which of several paths with one stem fit `wanted` best: by folders, and then by suffix."""
    *folders, last = path_parts(wanted)
    fits = [(len({*folders} & {*own[:-1]}), own[-1] == last) for own in map(path_parts, paths)]
    best = max(fits)
    return [index for index, fit in enumerate(fits) if fit == best]
