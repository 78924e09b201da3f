"""The optional parts of an install, and the message for one that is missing."""

from importlib.util import find_spec

from seabench.core.errors import SeabenchError

#: Each extra, with modules that show whether it is installed.
_MODULES = {
    "cpu": ("onnxruntime", "onnx"),
    "mavlink": ("pymavlink",),
    "server": ("django",),
    "train": ("lightning",),
}


def require_extra(extra: str) -> None:
    if missing := [module for module in _MODULES[extra] if find_spec(module) is None]:
        # Installing the CPU build would overwrite the ONNX Runtime that the user has.
        extra = "models" if missing == ["onnx"] else extra
        other = ', or ".[gpu]" for CUDA' if extra == "cpu" else ""
        raise SeabenchError(
            f'this needs the {extra} extra; in the seabench folder, run: pip install ".[{extra}]"'
            + other
        )
