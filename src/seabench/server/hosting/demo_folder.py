"""Telling a demo's folder from a real server's, before anything is written."""

import sqlite3
from contextlib import closing
from pathlib import Path

from seabench.core.errors import InputError
from seabench.server.hosting.config import DATABASE_FILE

NAME = "demo"
_MARKER = "this-is-a-demo"


def claim_for_demo(data: Path) -> None:
    """Mark a new or empty folder as a demo's, accept one that is, and refuse any other."""
    in_use = data.exists() and (not data.is_dir() or any(data.iterdir()))
    if in_use and (not (data / _MARKER).exists() or _holds_other_challenge(data / DATABASE_FILE)):
        raise InputError(
            f"{data}: holds a real challenge or other files, and is left as it is; "
            "give the demo a new folder with --data"
        )
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    (data / _MARKER).write_text("Written by `seabench demo`. Delete the folder to start afresh.\n")


def _holds_other_challenge(database: Path) -> bool:
    if not database.exists():
        return False
    with closing(sqlite3.connect(database)) as connection:
        tables = connection.execute("SELECT name FROM sqlite_master").fetchall()
        query = "SELECT 1 FROM server_challenge WHERE slug != ? OR NOT simulated"
        return ("server_challenge",) in tables and bool(
            connection.execute(query, [NAME]).fetchone()
        )
