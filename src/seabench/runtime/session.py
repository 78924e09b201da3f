"""An ONNX file, opened in ONNX Runtime in this process."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from seabench.core.arrays import Array
from seabench.core.errors import InputError
from seabench.core.extras import require_extra
from seabench.core.hardware import cores
from seabench.runtime.card import ModelCard, Preprocessing, read_card

__all__ = ["ModelCard", "Port", "Preprocessing", "Session"]

_CPU = "CPUExecutionProvider"
_RUN_INT8 = (_CPU, "OpenVINOExecutionProvider")
_DTYPES = {"float": "float32", "double": "float64"}


@dataclass(frozen=True, slots=True)
class Port:
    """One input or output of a model. An axis of free length is `None`."""

    name: str
    shape: tuple[int | None, ...]
    dtype: np.dtype[Any]


class Session:
    """A model that is ready to run. `run` may be called from several threads.

    Args:
        content: a serialised model to run in place of the file, such as a part of it.
        providers: ONNX Runtime's providers by short name, such as ``cuda``, best first. The CPU
            runs whatever they cannot.
        threads: CPU threads for one run; by default, one for each core.

    Example:
        ```python
        session = seabench.Session("model.onnx")
        print(session.card, session.inputs[0].shape)
        ```
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        content: bytes | None = None,
        providers: Sequence[str] | None = None,
        threads: int | None = None,
    ) -> None:
        if not sys.modules.get("onnxruntime"):  # in a sandbox, no file can be looked for
            require_extra("cpu")
        import onnxruntime

        self.name, self._content = str(path), content
        if content is None and not Path(path).is_file():
            raise InputError(f"{path}: no such file; give the path of an .onnx model")
        wanted = _full_names(providers or (), onnxruntime.get_available_providers())
        if wanted[0] not in _RUN_INT8:
            content = self._as_floats()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or cores()
        options.log_severity_level = 4  # failures arrive as exceptions
        # Threads that kept spinning after a run would starve decoding and drawing.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        if content is not None:
            options.add_session_config_entry("session.load_model_format", "ONNX")
        try:
            self._session = onnxruntime.InferenceSession(content or self.name, options, wanted)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise InputError(
                f"{path}: ONNX Runtime cannot open it ({_reason(error)}); "
                "give a whole .onnx file, exporting the model first if it is a checkpoint"
            ) from None
        self.provider: str = self._session.get_providers()[0]
        if self.provider != wanted[0]:
            raise InputError(f"{wanted[0]} did not start; check its drivers, or use the CPU")
        self.inputs = [_port(node, self.name) for node in self._session.get_inputs()]
        self.outputs = [_port(node, self.name) for node in self._session.get_outputs()]
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        self.card = read_card(self.metadata, self.name)

    def run(self, *arrays: Array) -> list[Array]:
        """The outputs for one array an input, in the model's order."""
        if len(arrays) != len(self.inputs):
            names = ", ".join(port.name for port in self.inputs)
            raise InputError(f"{self.name}: takes the inputs {names}, but got {len(arrays)}")
        feed = {port.name: array for port, array in zip(self.inputs, arrays, strict=True)}
        try:
            return self._session.run(None, feed)
        except Exception as error:
            given = ", ".join(f"{array.dtype}{list(array.shape)}" for array in arrays)
            raise InputError(f"{self.name}: failed on {given} ({_reason(error)})") from None

    def content(self) -> bytes:
        """The serialised model."""
        return self._content or Path(self.name).read_bytes()

    def _as_floats(self) -> bytes | None:
        """The serialised model to run, which for one of our INT8 networks is in floating point."""
        card = Session(self.name, content=self._content, threads=1).card
        if card is None or not card.architecture.endswith(", INT8"):
            return self._content
        from seabench.runtime.dequantise import dequantised

        return dequantised(self.content())

    def require(self, kind: str) -> ModelCard:
        """The card, provided that the model is of this kind."""
        if self.card is None or self.card.kind != kind:
            found = f"is a {self.card.kind}" if self.card else "has no seabench card"
            raise InputError(f"{self.name}: {found}; give a model from `seabench train {kind}`")
        return self.card


def _full_names(asked: Sequence[str], available: Sequence[str]) -> list[str]:
    def short(name: str) -> str:
        return name.lower().removesuffix("executionprovider")

    known = {short(name): name for name in available}
    for name in asked:
        if short(name) not in known:
            raise InputError(
                f"provider {name}: this ONNX Runtime has only {', '.join(known)}; "
                "uninstall it and install a build that has it, such as onnxruntime-gpu for cuda"
            )
    return list(dict.fromkeys([*(known[short(name)] for name in asked), _CPU]))


def _port(node: Any, model: str) -> Port:
    element = node.type.removeprefix("tensor(").removesuffix(")")
    try:
        dtype = np.dtype(_DTYPES.get(element, element))
    except TypeError:
        raise InputError(
            f"{model}: {node.name} is a {node.type}; export it with plain numeric tensors"
        ) from None
    return Port(node.name, tuple(n if isinstance(n, int) else None for n in node.shape), dtype)


def _reason(error: Exception) -> str:
    return " ".join(str(error).split(" : ", 3)[-1].split())[:300]
