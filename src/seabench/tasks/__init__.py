"""The task registry: `uav-det` is the class named `TASK` in the module `uav_det`."""

import dataclasses
import pkgutil
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeAlias

from seabench.core.errors import InputError

if TYPE_CHECKING:
    from seabench.tasks.base import Task

AnyTask: TypeAlias = "Task[Any, Any, Any]"


def task_names() -> list[str]:
    modules = (module.name for module in pkgutil.iter_modules(__path__))
    return sorted(name.replace("_", "-") for name in modules if name != "base")


def get_task(name: str, **options: Any) -> AnyTask:
    """The named task. Options may be typed values, or text as the command line gives them."""
    import msgspec

    if name not in task_names():
        raise InputError(f"no task is named {name!r}; choose one of {', '.join(task_names())}")
    kind = import_module(f"{__name__}.{name.replace('-', '_')}").TASK
    known = [field.name for field in dataclasses.fields(kind)]
    if unknown := sorted(options.keys() - known):
        raise InputError(f"{name} has no option {unknown[0]!r}; it has {', '.join(known)}")
    try:
        return msgspec.convert(options, kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{name}: bad option: {error}") from None
