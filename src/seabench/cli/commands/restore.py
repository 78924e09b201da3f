"""`seabench restore`."""

from pathlib import Path
from typing import Annotated

import typer

from seabench.cli.common import print_warnings
from seabench.cli.server_options import DEFAULT_DATA, Data
from seabench.core.extras import require_extra


def command(
    backup: Annotated[Path, typer.Argument(metavar="FILE.zip", exists=True, dir_okay=False)],
    data: Data = DEFAULT_DATA,
) -> None:
    """Fill a new folder or an empty database from a backup (extra: server)."""
    require_extra("server")
    from seabench.server.hosting.startup import configure

    configure(data)
    from seabench.server.hosting.backup import restore

    manifest, lost = restore(backup)
    print_warnings(f"{backup}: lacks the stored file {key}, which a row names" for key in lost)
    print(f"Restored {manifest}.")
