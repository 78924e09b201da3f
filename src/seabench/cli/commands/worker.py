"""`seabench worker`."""

from typing import Annotated

import typer

from seabench.cli.server_options import DEFAULT_DATA, Data, open_data


def command(
    data: Data = DEFAULT_DATA,
    jobs: Annotated[int, typer.Option(min=1, max=64, help="Entries scored at a time.")] = 1,
) -> None:
    """Score a server's entries, on this machine or another (extra: server)."""
    open_data(data)
    from seabench.server.judging.worker import work

    work(jobs)
