"""The options that all `train` commands share, derived from `TrainOptions`."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from seabench.core.extras import require_extra
from seabench.training.options import TrainOptions

Command = Callable[..., None]
Output = Annotated[
    Path, typer.Option("--output", "-o", help="Folder for model.onnx and the checkpoint.")
]


def with_train_options(**defaults: Any) -> Callable[[Command], Command]:
    """Spread a command's `options: TrainOptions` into one option a field, with these defaults."""
    shared = [
        inspect.Parameter(
            field.name,
            inspect.Parameter.KEYWORD_ONLY,
            default=defaults.get(field.name, field.default),
            annotation=Annotated[
                field.type, typer.Option(f"--{field.name.replace('_', '-')}", **field.metadata)
            ],
        )
        for field in dataclasses.fields(TrainOptions)
    ]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def spread(**arguments: Any) -> None:
            require_extra("train")
            options = TrainOptions(**{option.name: arguments.pop(option.name) for option in shared})
            command(**arguments, options=options)

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "options"]
        spread.__signature__ = inspect.Signature(own + shared)  # type: ignore[attr-defined]
        spread.__annotations__ = {p.name: p.annotation for p in own + shared}
        return spread

    return decorate


def with_other_defaults(
    context: typer.Context, options: TrainOptions, **defaults: Any
) -> TrainOptions:
    """`options` with these values for those that the user did not give."""
    sources = {name: context.get_parameter_source(name) for name in defaults}
    unset = {name for name, source in sources.items() if source and source.name == "DEFAULT"}
    return dataclasses.replace(options, **{name: defaults[name] for name in unset})
