"""`seabench challenge rescore`."""

from seabench.cli.server_options import DEFAULT_DATA, Data, Place, boards_at


def command(place: Place, data: Data = DEFAULT_DATA) -> None:
    """Queue entries to be scored again, at no cost to their teams."""
    boards = boards_at(data, place)
    from seabench.server.judging.jobs import rescore
    from seabench.server.models import Entry

    print(f"{rescore(Entry.objects.filter(board__in=boards)):,} entries will be scored again")
