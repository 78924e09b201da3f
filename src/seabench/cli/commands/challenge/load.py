"""`seabench challenge load`."""

from seabench.cli.common import print_warnings
from seabench.cli.server_options import DEFAULT_DATA, ChallengeFile, Data, open_data
from seabench.core.wording import counted


def command(file: ChallengeFile, data: Data = DEFAULT_DATA) -> None:
    """Validate a challenge and add or update it. Changed labels re-score its entries."""
    open_data(data, create=True)
    from seabench.server.challenges.loading import load_challenge

    loaded = load_challenge(file)
    print_warnings(loaded.warnings)
    print(*loaded.boards, f"Loaded {loaded.challenge.slug} into {data}", sep="\n")
    if loaded.rescored:
        entries = counted(loaded.rescored, "entry", "entries")
        print(f"{entries} will be scored again, at no cost to the teams")
