"""Loops compiled by Numba. Importing this is slow: keep it off paths that do not repay it."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(loop: Callable[..., Any]) -> Any:
    """`loop` as machine code that releases the GIL, kept on disk where a folder is writable."""
    try:
        return njit(cache=True, nogil=True)(loop)
    except RuntimeError:
        return njit(nogil=True)(loop)
