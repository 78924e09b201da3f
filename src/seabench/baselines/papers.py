"""The papers' methods and result tables, as ``papers.toml`` lists them."""

from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Any

import msgspec

from seabench.report.tables import Cell, ReportTable


class Method(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """``papers.toml`` explains the fields. `export` is a Hugging Face model to run as it is."""

    data: str
    train: str | None = None
    export: str = ""
    model: str = ""
    embedder: str = ""
    run: str = ""


class PaperTable(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    title: str
    note: str
    columns: dict[str, str]
    rows: dict[str, tuple[str, list[int | float]]]
    percent: bool = False

    def filled(self, results: Mapping[str, Any]) -> ReportTable | None:
        """Our row below the published one, for each method in `results`, or `None` if it has none.

        A result is the output of `seabench score --json`, or `None` for a method that failed.
        """
        rows: list[list[Cell]] = []
        for method, (label, published) in self.rows.items():
            if method in results:
                ours = [_figure(results[method], path) for path in self.columns.values()]
                theirs = [
                    n / 100 if self.percent and isinstance(n, float) else n for n in published
                ]
                rows += [[label, "published", *theirs]] * bool(published)
                rows.append([label, "here" if results[method] else "failed", *ours])
        header = ["Method", "Source", *self.columns]
        rates = {header.index(name) for name in self.columns if self.percent and name != "Switches"}
        return ReportTable(header, rows, self.title, rates) if rows else None


def _figure(result: Any, path: str) -> Cell:
    return reduce(lambda part, key: (part or {}).get(key), path.split("/"), result)


class Papers(msgspec.Struct, frozen=True):
    methods: dict[str, Method]
    tables: list[PaperTable]


def read_papers() -> Papers:
    return msgspec.toml.decode(Path(__file__).with_name("papers.toml").read_bytes(), type=Papers)
