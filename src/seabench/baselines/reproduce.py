"""`seabench reproduce`: train and score the papers' baselines, and write their tables.

Every step is an ordinary `seabench` command in a process of its own. A finished step leaves a mark,
so that a later run passes over it.
"""

import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import msgspec

from seabench.baselines.downloads import Download
from seabench.baselines.papers import read_papers
from seabench.core.errors import InputError, SeabenchError, examples
from seabench.core.interrupts import INTERRUPTED
from seabench.formats.io.jsonio import encode_json
from seabench.formats.io.output import write_file
from seabench.report.export import table_files
from seabench.report.tables import ReportTable

SETTINGS, SUMMARY = "reproduce.json", "tables.md"
_CHECKPOINT_EVERY = 1000  # steps


class StepFailed(SeabenchError):
    """The step's own message has been shown."""


@dataclass(frozen=True)
class Schedule:
    """What replaces the defaults of every training run."""

    steps: int | None = None
    batch_size: int | None = None
    crop: int | None = None
    weights: str | None = None

    def options(self, command: str) -> list[str]:
        given = {"steps": self.steps, "batch-size": self.batch_size, "weights": self.weights}
        given["crop"] = self.crop if command == "detector" else None
        given["validations"] = self.steps and min(self.steps // _CHECKPOINT_EVERY + 1, 10)
        return [f"--{name}={value}" for name, value in given.items() if value]


class Reproduction:
    """The methods that `downloads` allow, or those of them that match a pattern in `only`.

    Attributes:
        results: each method's scores so far; `None` if it failed.
    """

    def __init__(
        self,
        downloads: Mapping[str, Download],
        output: Path,
        schedule: Schedule,
        only: Sequence[str] = (),
        providers: Sequence[str] = (),
    ) -> None:
        self._papers, self._downloads = read_papers(), dict(downloads)
        self._output, self._schedule = output, schedule
        self._providers = [f"--provider={name}" for name in providers]
        possible = [name for name, each in self._papers.methods.items() if each.data in downloads]
        if idle := [word for word in only if not any(fnmatch(name, word) for name in possible)]:
            raise InputError(f"--only {examples(idle)}: the methods are {', '.join(possible)}")
        self.methods = [n for n in possible if any(fnmatch(n, word) for word in only or "*")]
        self.results: dict[str, Any] = {}
        self._failed: set[Path] = set()

    def run(self) -> list[ReportTable]:
        """Do what is still to do. A method that fails does not stop the others."""
        self._claim_output()
        self._split_detection_set()
        # What earlier runs finished stays in the tables, whatever this one is asked for.
        for name in self._papers.methods:
            if (self._output / name / ".score.done").exists():
                self.results[name] = self._result(name)
        for name in self.methods:
            try:
                self._score(name, self._entry(name))
                self.results[name] = self._result(name)
            except StepFailed:
                self.results[name] = None
            tables = self._write_tables()
        return tables

    def _claim_output(self) -> None:
        """Steps of other data or another schedule must never be mixed with these."""
        truths = {kind: str(each.truth.resolve()) for kind, each in self._downloads.items()}
        settings = {"schedule": msgspec.to_builtins(self._schedule), **truths}
        file = self._output / SETTINGS
        if file.exists():
            earlier = msgspec.json.decode(file.read_bytes())
            if changed := [
                key for key in settings if earlier.get(key, settings[key]) != settings[key]
            ]:
                raise InputError(
                    f"{self._output}: was begun with the {changed[0]} {earlier[changed[0]]}; give "
                    "the same again to go on, or name another folder"
                )
            settings = earlier | settings
        elif self._output.is_file() or any(self._output.glob("[!.]*")):
            raise InputError(f"{self._output}: is not an empty folder or an earlier run; name one")
        write_file(file, encode_json(settings))

    def _split_detection_set(self) -> None:
        data = self._downloads.get("detection")
        if data and data.training == data.truth:
            folder = self._output / "splits"
            self._step(folder, "data", "split", data.truth, "--cut", "--shares=4,1,0", "-o", folder)
            training, truth = (folder / f"instances_{name}.json" for name in ("train", "val"))
            self._downloads["detection"] = replace(data, training=training, truth=truth)

    def _model(self, name: str) -> Path | None:
        method, folder = self._papers.methods[name], self._output / name
        data, model = self._downloads[method.data], folder / "model.onnx"
        if method.export:
            self._step(folder, "export", method.export, "-o", model, "--force")
        elif method.train is not None:
            kind = "segmenter" if data.task == "usv-seg" else "detector"
            words: list[object] = [kind, data.training, "-o", folder, *method.train.split()]
            if kind == "detector":
                words += ["--pictures", data.frames, "--validation", data.truth]
            start = "--resume" if (folder / "last.ckpt").exists() else "--force"
            self._step(folder, "train", *words, *self._schedule.options(kind), start)
        else:
            return self._model(method.model) if method.model else None
        return model

    def _entry(self, name: str) -> Path:
        method, folder = self._papers.methods[name], self._output / name
        data = self._downloads[method.data]
        validation = data.frames / "val"
        words: list[object] = [validation if validation.is_dir() else data.frames, "--force"]
        if model := self._model(name):
            words += ["--model", model]
        if method.embedder:
            words += ["--embedder", self._model(method.embedder)]
        if data.index:
            words += ["--index", data.index, "--first", data.truth]
        else:
            words += ["--images", data.truth] * data.task.startswith("uav") + self._providers
        commands = {"det": "detect", "mot": "track", "sot": "follow", "seg": "segment"}
        command = commands[data.task.split("-")[1]]
        entry = folder / ("entry.json" if command == "detect" else "entry")
        self._step(folder, command, *words, *method.run.split(), "-o", entry)
        return entry

    def _score(self, name: str, entry: Path) -> None:
        data = self._downloads[self._papers.methods[name].data]
        options = {
            "uav-det": ["--by=altitude:seadronessee", "--by=pitch:seadronessee"],
            "uav-mot": ["--set=frames=id"],
        }.get(data.task.removesuffix("-swimmer"), [])
        self._step(entry.parent, "score", data.task, data.truth, entry, *options, "--json")

    def _result(self, name: str) -> Any:
        return msgspec.json.decode((self._output / name / "score.json").read_bytes())

    def _step(self, folder: Path, command: str, *words: object) -> None:
        """Run one command, unless `folder` has the mark of its having finished."""
        mark, arguments = folder / f".{command}.done", [command, *map(str, words)]
        if mark.exists():
            return
        if mark in self._failed:
            raise StepFailed
        print(f"$ seabench {shlex.join(arguments)}", file=sys.stderr)
        program = [sys.executable, "-m", "seabench", *arguments]
        done = subprocess.run(program, stdout=subprocess.PIPE, check=False)
        if done.returncode == INTERRUPTED:
            raise KeyboardInterrupt
        if done.returncode:
            self._failed.add(mark)
            raise StepFailed(f"seabench {command} failed")
        if command == "score":
            write_file(folder / "score.json", done.stdout)
        write_file(mark, "")

    def _write_tables(self) -> list[ReportTable]:
        short = (
            f" Each training run had {self._schedule.steps:,} steps."
            if self._schedule.steps
            else ""
        )
        parts = [
            "# The papers' tables",
            "The published figures are from the papers' test sets. Ours are from the validation "
            f"labels of the data that was given, so the two are not directly comparable.{short}",
        ]
        tables = []
        for paper in self._papers.tables:
            if table := paper.filled(self.results):
                tables.append(table)
                parts += [f"## {paper.title}", paper.note, table.markdown().rstrip()]
                for suffix, text in table_files(table).items():
                    write_file(self._output / "tables" / f"{paper.name}{suffix}", text)
        write_file(self._output / SUMMARY, "\n\n".join(parts) + "\n")
        return tables
