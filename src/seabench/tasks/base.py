"""What a task is: readers, a matcher, a ranking rule, and optional hooks for showing it."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from seabench.core.errors import Findings, InputError
from seabench.formats.io.files import PathLike
from seabench.metrics.records import Records, Units
from seabench.report.result import Presenter

if TYPE_CHECKING:
    from seabench.report.clips import AnnotatedClip, DrawInputs
    from seabench.scenes.plan import ExampleData
    from seabench.tasks.model_adapters import ModelAdapter

IndexT = TypeVar("IndexT")
TruthT = TypeVar("TruthT")
EntryT = TypeVar("EntryT")


@dataclass(frozen=True, kw_only=True)
class Task(Presenter, Generic[IndexT, TruthT, EntryT]):
    """One benchmark. A subclass's dataclass fields are its options, with `help` as metadata.

    `IndexT` is the public part of the truth: the list of images or clips. An entry is read against
    the index alone, so nothing that `read_entry` says can give a label away. Every `source` is a
    path (file, folder or zip) or objects in memory, including what the reader itself returns.

    A subclass sets `name`, `title`, `entry_format`, `ranking` and `columns`, and defines the
    abstract methods. The hooks `sections`, `terminal_tables`, `clips`, `example_data` and
    `model_adapter` are optional. The package in ``examples/plugin`` is a complete example.

    Example:
        ```python
        task = seabench.get_task("uav-det", max_detections=300)
        truth = task.read_truth("instances_val.json")
        result = seabench.score(task, truth, "predictions.json")
        ```
    """

    name: ClassVar[str]
    title: ClassVar[str]
    #: What an entry is, in a sentence, for upload pages and help.
    entry_format: ClassVar[str]
    #: A sentence on each metric of `ranking` and `columns`, for leaderboards.
    descriptions: ClassVar[Mapping[str, str]] = {}
    #: Unit fields that every result is broken down by.
    always_by: ClassVar[tuple[str, ...]] = ()
    #: The suffix of the file that `pack` writes.
    pack_suffix: ClassVar[str] = ".zip"
    #: Whether the truth brings its own images, so that a report has a gallery without `--images`.
    truth_has_images: ClassVar[bool] = False
    #: Galleries, and by default `draw`, leave out the predicted boxes that score below this.
    min_drawn_score: ClassVar[float | None] = None

    #: Add the task's error analysis to `details`, where it has one beyond its usual output.
    errors: bool = False

    @property
    def entries_are_models(self) -> bool:
        """Whether every entry is an ONNX file that the task runs itself."""
        return self.pack_suffix == ".onnx"

    @abstractmethod
    def read_truth(self, source: Any) -> TruthT:
        """Read the labels. Raise `InputError` if they are bad."""

    def check_truth(self, truth: TruthT, findings: Findings) -> None:
        """Check the labels that `read_truth` leaves for `match` to open, such as masks.

        The server calls this, so that damaged labels are never blamed on an entry.
        """

    @abstractmethod
    def index_of(self, truth: TruthT) -> IndexT:
        """The public part of the truth."""

    @abstractmethod
    def units(self, truth: TruthT) -> Units:
        """The units that `match` gives its records."""

    @abstractmethod
    def read_index(self, source: Any) -> IndexT:
        """From the public list, from what `dump_index` wrote, or from the whole truth."""

    @abstractmethod
    def dump_index(self, index: IndexT) -> bytes:
        """The public list as JSON, with no labels."""

    @abstractmethod
    def read_entry(self, source: Any, index: IndexT, findings: Findings) -> EntryT:
        """Read and validate. Add every fault to `findings`; raise only if reading cannot go on."""

    def reread_entry(
        self, source: Any, earlier: IndexT, index: IndexT, findings: Findings
    ) -> EntryT:
        """Read an entry made for an `earlier` list, without the images that `index` has dropped.

        The default suits readers that pass over surplus files.
        """
        return self.read_entry(source, index, findings)

    def check_entry(self, entry: EntryT, index: IndexT, findings: Findings) -> None:
        """Checks that need no labels, but that scoring leaves to `match` to save a second pass."""

    @abstractmethod
    def match(self, truth: TruthT, entry: EntryT, findings: Findings) -> Records:
        """Compare with the labels. What this adds to `findings` is not shown to participants."""

    @abstractmethod
    def pack(
        self, entry: EntryT, index: IndexT, output: Path, code: PathLike | None
    ) -> list[str] | None:
        """Write the file that this task's server expects, and return any warnings.

        `code` is a source folder to include.
        """

    def unranked(self, metrics: Mapping[str, float | None]) -> str | None:
        """Why an entry with these metrics is shown but wins no place, if so."""
        return None

    def clips(self, inputs: "DrawInputs[IndexT, TruthT, EntryT]") -> "Sequence[AnnotatedClip]":
        """The frames with their boxes and masks, for `draw` and the report's gallery."""
        raise InputError(f"{self.name} has nothing to draw, so it takes no images")

    def model_adapter(self, index: IndexT) -> "ModelAdapter | None":
        """How to take an ONNX model in place of predictions, if the task can."""
        return None

    def example_data(self) -> "ExampleData | None":
        """How to write a small data set, for `seabench simulate` and `seabench demo`."""
        return None
