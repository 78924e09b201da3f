"""`seabench reproduce`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from seabench.cli.common import print_warnings
from seabench.cli.model_options import Providers
from seabench.core.extras import require_extra


def command(
    data: Annotated[
        list[Path], typer.Argument(help="Folders with SeaDronesSee, or with MODS and MaSTr1325.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder for models, entries and tables.")
    ] = Path("reproduced"),
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="METHOD", help="A method to run, such as 'centernet-*'; repeat it."),
    ] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="Of every training run.")] = None,
    batch_size: Annotated[int | None, typer.Option(min=2, help="Of every training run.")] = None,
    crop: Annotated[int | None, typer.Option(help="The side of a detector's crops.")] = None,
    weights: Annotated[
        Literal["hub", "none"] | None,
        typer.Option(help="The backbones' first weights; none trains from scratch."),
    ] = None,
    providers: Providers = None,
    listing: Annotated[
        bool, typer.Option("--list", help="Only name the methods that the data allows.")
    ] = False,
) -> None:
    """Train and score the papers' baselines, and write their tables (extra: train).

    Run it again to go on where it stopped.
    """
    from seabench.baselines.downloads import find_downloads
    from seabench.baselines.reproduce import SUMMARY, Reproduction, Schedule
    from seabench.core.errors import SeabenchError

    downloads, warnings = find_downloads(data)
    schedule = Schedule(steps, batch_size, crop, weights)
    work = Reproduction(downloads, output, schedule, only or (), providers or ())
    print_warnings(warnings)
    if listing:
        print("\n".join(work.methods))
        return
    require_extra("train")
    for table in work.run():
        print(table.text(), end="\n\n")
    print(f"Wrote {output / SUMMARY}, and each table as Markdown, CSV and LaTeX")
    if failed := [name for name, result in work.results.items() if result is None]:
        raise SeabenchError(f"{', '.join(failed)} failed, as shown above; run again to retry")
