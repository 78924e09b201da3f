"""A comparison as files for a paper."""

import re
from collections.abc import Sequence
from pathlib import Path

from seabench.formats.io.output import write_file
from seabench.report.comparison import Comparison
from seabench.report.tables import ReportTable

#: The files that every export has. Other files may share its folder.
EXPORTED_FILES = ("ranking.md", "ranking.csv", "ranking.tex", "ranking.svg")


def export_comparison(
    comparison: Comparison,
    folder: Path,
    columns: Sequence[str] = (),
    percent: bool = False,
    booktabs: bool = False,
) -> None:
    """Write every table as Markdown, CSV and LaTeX, and every chart as SVG."""
    tables = {
        "ranking": comparison.table(columns, percent),
        "differences": comparison.pairs_table(percent=percent),
    }
    for (field, metric), table in comparison.breakdown_tables(columns, percent).items():
        tables[f"{metric} by {field}"] = table
    contents = [(name, ".svg", str(chart)) for name, chart in comparison.charts().items()]
    for name, table in tables.items():
        contents += [(name, *file) for file in table_files(table, booktabs).items()]
    for name, suffix, text in contents:
        stem = re.sub(r"[\W_]+", "-", name.lower()).strip("-")[:60]
        while (path := folder / (stem + suffix)).exists():
            stem += "_"
        write_file(path, text)


def table_files(table: ReportTable, booktabs: bool = False) -> dict[str, str]:
    """The content of a table's files, by suffix."""
    return {
        ".md": table.markdown(),
        # Excel takes a CSV file for UTF-8 only when it starts with a byte order mark.
        ".csv": f"\ufeff{table.csv()}",
        ".tex": table.booktabs() if booktabs else table.latex(),
    }
