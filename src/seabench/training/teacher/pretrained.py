"""What the large pretrained models from Hugging Face have in common."""

from collections.abc import Iterator
from contextlib import contextmanager

import transformers

from seabench.core.errors import InputError


@contextmanager
def loading(name: str, kind: str) -> Iterator[None]:
    """Load quietly inside this block. A failure says that `name` is not of this `kind`."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError) as error:
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"{name}: cannot be loaded as {kind} ({reason})") from None
