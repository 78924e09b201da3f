"""`seabench draw`."""

from pathlib import Path
from typing import Annotated

import typer

from seabench.cli.common import TaskName, TaskOptions, parse_options, print_warnings


def command(
    task: TaskName,
    truth: Annotated[Path, typer.Argument(help="The labels: a file, folder or zip.")],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", help="A folder, a video (.mp4, .mkv...) or one picture."),
    ],
    predictions: Annotated[
        Path | None, typer.Argument(help="An entry; without one, only the labels are drawn.")
    ] = None,
    images: Annotated[
        Path | None,
        typer.Option(help="A folder or zip of pictures, a clip index, or one clip's video."),
    ] = None,
    clips: Annotated[
        list[str] | None, typer.Option("--clip", help="Draw only this clip or sequence.")
    ] = None,
    unlabelled: Annotated[
        bool, typer.Option("--unlabelled", help="TRUTH is only the public list, as for a test set.")
    ] = False,
    mistakes: Annotated[
        bool, typer.Option("--mistakes", help="Only frames with a miss, false alarm or switch.")
    ] = False,
    min_score: Annotated[
        float | None, typer.Option(help="Leave out detections below it. [drone detection: 0.25]")
    ] = None,
    every: Annotated[int, typer.Option(min=1, metavar="N", help="Draw every N-th frame.")] = 1,
    limit: Annotated[int | None, typer.Option(min=1, help="Stop after this many frames.")] = None,
    width: Annotated[
        int | None, typer.Option(min=64, help="Scale wider pictures down to it. [video: 1920]")
    ] = None,
    fps: Annotated[
        float | None, typer.Option(help="The video's frames a second. [tracking: 30; others: 2]")
    ] = None,
    insets: Annotated[bool, typer.Option(help="Magnify tiny objects along the bottom.")] = True,
    options: TaskOptions = None,
) -> None:
    """Draw labels and predictions over their pictures."""
    from seabench.core.wording import counted
    from seabench.report.draw import Drawing, draw
    from seabench.tasks import get_task

    how = Drawing(
        images=images,
        clips=clips or (),
        unlabelled=unlabelled,
        min_score=min_score,
        mistakes=mistakes,
        every=every,
        limit=limit,
        width=width,
        fps=fps,
        insets=insets,
    )
    drawn = draw(get_task(task, **parse_options(options)), truth, predictions, output, how)
    print_warnings(drawn.warnings)
    print(f"Drew {counted(drawn.frames, 'frame')} to {output}")
