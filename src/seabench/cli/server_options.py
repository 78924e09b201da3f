"""Arguments that the server's commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from seabench.core.errors import InputError, examples
from seabench.core.extras import require_extra

if TYPE_CHECKING:
    from seabench.server.models import Board

DEFAULT_DATA = Path("seabench-data")
DEFAULT_PORT = 8000

Data = Annotated[
    Path, typer.Option(metavar="DIR", envvar="SEABENCH_DATA", help="The server's data folder.")
]
ServerPort = Annotated[int, typer.Option(min=0, max=65535, help="The port; 0 picks a free one.")]
ServerHost = Annotated[
    str, typer.Option(help="The address to listen on; 0.0.0.0 for every network.")
]
ChallengeFile = Annotated[Path, typer.Argument(metavar="FILE.toml", help="A challenge file.")]
BoardAddress = Annotated[
    str, typer.Argument(metavar="CHALLENGE[/PHASE[/TASK]]", help="All of a challenge, or a part.")
]


def open_data(data: Path, create: bool = False) -> None:
    require_extra("server")
    from seabench.server.hosting.startup import open_site

    open_site(data, create=create)


def boards_at(data: Path, place: str) -> list["Board"]:
    open_data(data)
    from seabench.server.models import Board

    boards = list(Board.objects.select_related("phase__challenge", "shown"))
    parts = tuple(place.strip("/").split("/"))
    if found := [board for board in boards if board.address[: len(parts)] == parts]:
        return found
    raise InputError(f"{data}: holds no {place}; it has {examples(boards, 20) or 'no challenge'}")
