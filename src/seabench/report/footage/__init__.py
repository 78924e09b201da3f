"""A task's labels and predictions as clips of marked boxes, for galleries and overlays.

The module here with the same name as a task's module, or as one of its base classes', has a
function `clips(material)`. It may set `HAS_PICTURES`, if the labels bring their own, and a default
`MIN_SCORE` for drawing. A task without one still gets a report, but no pictures.
"""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from seabench.tasks import AnyTask


def footage_module(task: AnyTask) -> ModuleType | None:
    for kind in type(task).__mro__:
        package, _, module = kind.__module__.rpartition(".")
        if package == "seabench.tasks" and find_spec(f"{__name__}.{module}"):
            return import_module(f"{__name__}.{module}")
    return None
