"""Arguments and helpers that several commands share."""

import io
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from seabench.core.errors import InputError
from seabench.tasks import task_names

if TYPE_CHECKING:
    from seabench.scoring.model_rules import ModelRules

TaskName = Annotated[
    str,
    typer.Argument(
        metavar="TASK",
        help="A task from `seabench tasks`.",
        autocompletion=lambda incomplete: [n for n in task_names() if n.startswith(incomplete)],
    ),
]
TaskOptions = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="A task option; `seabench tasks` lists them."),
]
Rules = Annotated[
    list[str] | None,
    typer.Option(
        "--rule", metavar="NAME=VALUE", help="A limit on a model entry, such as min_fps=30."
    ),
]
Truth = Annotated[Path, typer.Argument(help="The labels: a file, folder or zip.")]
Info = Annotated[Path, typer.Argument(help="The public image list; the labels will also do.")]
EntryPath = Annotated[Path, typer.Argument(help="The entry: a file, folder, zip or ONNX model.")]
OutputFolder = Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")]
Split = Annotated[
    Literal["train", "val", "test"] | None,
    typer.Option(help="The split to read from labels that have several; by default val."),
]


def print_as_utf8(asked: bool = True) -> bool:
    """What programs read must keep every name, even where the console's encoding lacks it."""
    if asked and isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding != "utf-8":
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    return asked


AsJson = Annotated[
    bool, typer.Option("--json", callback=print_as_utf8, help="Print JSON and nothing else.")
]
Force = Annotated[
    bool,
    typer.Option("--force", help="Overwrite files other than an earlier output."),
]
Seed = Annotated[int, typer.Option(min=0, help="Seed of the random draws.")]


def parse_options(pairs: list[str] | None) -> dict[str, str]:
    options = {}
    for pair in pairs or []:
        name, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"{pair}: write it as NAME=VALUE")
        options[name.replace("-", "_")] = value
    return options


def parse_numbers(text: str, option: str, advice: str) -> list[float]:
    """The numbers of an option's value, which commas or spaces separate."""
    try:
        return [float(part) for part in text.replace(",", " ").split()]
    except ValueError:
        raise InputError(f"{option} {text}: {advice}") from None


def parse_rules(pairs: list[str] | None) -> "ModelRules | None":
    if not pairs:
        return None
    from seabench.scoring.model_rules import ModelRules

    return ModelRules.parse(parse_options(pairs))


def refuse_options(context: typer.Context, names: Iterable[str], reason: str) -> None:
    """Refuse those of the named parameters that were given, because they would do nothing.

    `reason` completes the message, as in ``"with --boat"``.
    """
    unwanted = set(names)
    given = [
        max(option.opts, key=len)
        for option in context.command.params
        if option.name in unwanted
        and (source := context.get_parameter_source(option.name))
        and source.name == "COMMANDLINE"
    ]
    if given:
        verb, them = ("does", "it") if len(given) == 1 else ("do", "them")
        raise InputError(f"{', '.join(given)} {verb} not apply {reason}; leave {them} out")


def print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)
