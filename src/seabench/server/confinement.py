"""Whether this machine may run the models that strangers upload."""

from django.conf import settings

from seabench.runtime.sandbox import sandbox_available
from seabench.tasks import AnyTask

NO_SANDBOX = (
    "this system has no Landlock sandbox (Linux 5.13 or later), so an uploaded model would run "
    "with the server's own access to labels and the network. To take models all the same, set "
    "SEABENCH_UNCONFINED_MODELS=1"
)


def may_run(task: AnyTask, takes_models: bool = False) -> bool:
    """`takes_models` is whether the challenge takes them in place of the task's predictions."""
    runs_models = takes_models or task.entries_are_models
    return not runs_models or settings.SEABENCH_ENV.unconfined_models or sandbox_available()
