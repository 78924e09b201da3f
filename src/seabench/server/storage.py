"""Labels and uploads, on the disk or in S3, under keys that no user chooses."""

import os
import secrets
import shutil
from functools import partial
from pathlib import Path
from typing import IO, Any

from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage
from django.db import transaction


class DurableStorage(FileSystemStorage):
    """A saved file has reached the disk, so that a row never outlives it in a power cut."""

    def _save(self, name: str, content: Any) -> str:
        name = super()._save(name, content)
        for inner in (name, *Path(name).parents):
            descriptor = os.open(self.path(inner), os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
        return name


def keep(folder: str, content: IO[bytes]) -> str:
    """Store `content` and return its key."""
    file = content if isinstance(content, File) else File(content)
    return default_storage.save(f"{folder}/{secrets.token_hex(16)}", file)


def fetch(key: str, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with default_storage.open(key) as source, target.open("wb") as copy:
        shutil.copyfileobj(source, copy, 1 << 20)


def discard(*keys: str) -> None:
    """Delete files, once the transaction that lets go of them has committed."""
    for key in filter(None, keys):
        transaction.on_commit(partial(default_storage.delete, key), robust=True)
