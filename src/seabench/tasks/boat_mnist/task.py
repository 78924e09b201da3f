"""Boat-MNIST: is there a boat on the water? The entry is a model, run on the hidden images."""

import weakref
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import numpy as np

from seabench.core.arrays import Array
from seabench.core.errors import Findings, InputError
from seabench.core.parallel import thread_map
from seabench.core.progress import progress
from seabench.formats.boat_mnist import (
    CLASSES,
    HEIGHT,
    MEAN,
    WIDTH,
    LabelledImages,
    model_input,
    read_boat_mnist,
)
from seabench.formats.io.files import PathLike, is_path, one_file
from seabench.formats.io.jsonio import encode_json, read_json
from seabench.formats.io.output import write_file
from seabench.formats.model_file import read_model_file
from seabench.metrics.classification import ClassificationRecords, image_units
from seabench.metrics.records import Units
from seabench.runtime.confined import ConfinedModel, Limits, ModelFile
from seabench.tasks.base import Task

if TYPE_CHECKING:
    from seabench.report.clips import AnnotatedClip, DrawInputs
    from seabench.scenes.plan import ExampleData

_PROGRAM = "seabench.runtime.classifier_child"
_Seconds = Annotated[float, msgspec.Meta(gt=0, le=86_400)]


@dataclass(frozen=True)
class _CheckedModel(ModelFile):
    """Starting a child takes longer than most test sets, so the one that ran the dummy images
    waits for the hidden ones. It ends with this object.
    """

    waiting: list[ConfinedModel] = field(default_factory=list, compare=False, repr=False)


@dataclass(frozen=True, kw_only=True)
class BoatMnist(Task[int, LabelledImages, ModelFile]):
    """The Boat-MNIST task. Its images are hidden, so its public index is only their number."""

    name = "boat-mnist"
    title = "Boat-MNIST classification"
    entry_format = (
        "One ONNX file that takes a normalised 1x3x108x192 RGB image and gives one number: "
        "near 1 for a boat on the water, near 0 for none."
    )
    ranking = ("accuracy", "parameters")
    columns = ("accuracy", "parameters")
    descriptions = {
        "accuracy": "The share of the images that are classified correctly.",
        "parameters": "The number of weights in the model.",
    }
    lower_is_better = frozenset({"parameters"})
    always_by = ("class",)
    pack_suffix = ".onnx"
    truth_has_images = True

    picture_seconds: _Seconds = field(
        default=Limits.input_seconds, metadata={"help": "The model's time limit for one image."}
    )
    seconds: _Seconds = field(
        default=Limits.total_seconds, metadata={"help": "The model's time limit for all images."}
    )
    megabytes: Annotated[int, msgspec.Meta(ge=256, le=1 << 20)] = field(
        default=Limits.megabytes, metadata={"help": "The model's memory limit."}
    )

    @property
    def limits(self) -> Limits:
        return Limits(self.picture_seconds, self.seconds, self.megabytes)

    def read_truth(self, source: Any) -> LabelledImages:
        truth = read_boat_mnist(source)
        if truth is not source:
            # A bad image must fail here, and not later as if it were the model's fault.
            checks = thread_map(truth.image, range(len(truth)))
            for _ in progress(checks, "Checking images", len(truth)):
                pass
        return truth

    def index_of(self, truth: LabelledImages) -> int:
        return len(truth)

    def read_index(self, source: Any) -> int:
        if is_path(source) and Path(source).suffix.lower() == ".json":
            source = read_json(one_file(source), dict[str, float | bool], "Boat-MNIST labels")
        if isinstance(source, Mapping):
            count = source.get("pictures", len(source))
            return (
                int(count) if isinstance(count, int | float) and 0 <= count < 1e15 else len(source)
            )
        return source if isinstance(source, int) else len(read_boat_mnist(source))

    def dump_index(self, index: int) -> bytes:
        return encode_json({"pictures": index})

    def units(self, truth: LabelledImages) -> Units:
        return image_units(truth.names, CLASSES, truth.labels)

    def read_entry(self, source: Any, index: int, findings: Findings) -> ModelFile:
        model = read_model_file(source)
        with ExitStack() as stack:
            running = stack.enter_context(ConfinedModel(_PROGRAM, model, self.limits))
            outputs = _outputs(running, _dummies())
            entry = _CheckedModel(model.name, model.data, running.loaded.parameters, [running])
            weakref.finalize(entry, stack.pop_all().close)
        if not np.isfinite(outputs).any():
            findings.problems.append(
                f"{model.name}: gives NaN or infinity for every dummy image; check its weights"
            )
        elif len(odd := outputs[~np.isin(np.rint(outputs), (0, 1))]):
            findings.warnings.append(
                f"{model.name}: gave {odd[0]:.3g} for a dummy image, and an output that rounds "
                "to neither 0 nor 1 is always wrong; if it is a logit, end the model in a sigmoid"
            )
        return entry

    def match(
        self, truth: LabelledImages, entry: ModelFile, findings: Findings
    ) -> ClassificationRecords:
        images = thread_map(lambda n: model_input(truth.image(n)[None]), range(len(truth)))
        shown = progress(images, "Running the model", len(truth))
        waiting = entry.waiting if isinstance(entry, _CheckedModel) else []
        running = (
            waiting.pop() if waiting else ConfinedModel(_PROGRAM, entry, self.limits, hidden=True)
        )
        with running:
            running.hide_inputs()
            parameters, outputs = running.loaded.parameters, _outputs(running, shown)
        return ClassificationRecords(
            truth.names, CLASSES, truth.labels, outputs, parameters, self.errors
        )

    def pack(self, entry: ModelFile, index: int, output: Path, code: PathLike | None) -> None:
        if code is not None or output.suffix.lower() != self.pack_suffix:
            raise InputError(
                f"{output}: this entry is the model alone; name an .onnx file, no code"
            )
        write_file(output, entry.data)

    def clips(self, inputs: "DrawInputs[int, LabelledImages, ModelFile]") -> "list[AnnotatedClip]":
        from seabench.tasks.boat_mnist.drawing import clips

        return clips(inputs)

    def example_data(self) -> "ExampleData":
        from seabench.tasks.boat_mnist.example import EXAMPLE

        return EXAMPLE


def _outputs(running: ConfinedModel, inputs: Iterable[Array]) -> Array:
    return np.array([running.run(array)[0].item() for array in inputs])


def _dummies() -> Array:
    """Ripples on water of the mean colour, with and without a white patch, and noise."""
    random = np.random.default_rng(0)
    images = random.normal(np.multiply(MEAN[::-1], 255), 10, (3, HEIGHT, WIDTH, 3))
    images[1, 45:60, 80:110] = 240
    images[2] = random.uniform(0, 255, images[2].shape)
    return model_input(images.clip(0, 255).astype(np.uint8))[:, None]
