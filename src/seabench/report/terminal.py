"""A result as plain tables for the terminal."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from seabench.metrics.records import Row
from seabench.scoring.result import Result
from seabench.tasks import AnyTask

_WIDEST = 7


def number(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:.4f}" if abs(value) < 100 else f"{value:,.1f}"
    if isinstance(value, int):
        return f"{value:,}"
    # Names come from users' files, and must not carry terminal control codes.
    return "".join(letter if letter.isprintable() else "?" for letter in str(value))


def text_table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    """Aligned columns under a rule: text to the left, numbers to the right."""
    cells = [[number(cell) for cell in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    left = [any(isinstance(row[k], str) for row in rows) for k in range(len(header))]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(
        "  ".join(
            cell.ljust(width) if text else cell.rjust(width)
            for cell, width, text in zip(row, widths, left, strict=True)
        ).rstrip()
        for row in cells
    )


def render(result: Result, task: AnyTask) -> str:
    parts = [f"{task.name}: {task.title}", _metrics(result)]
    if result.unranked:
        parts.append(f"Not ranked: {result.unranked}")
    for field, rows in result.breakdowns.items():
        parts.append(_breakdown(field, rows, result.bin_means.get(field), task))
    return "\n\n".join([*parts, *_details(result)])


def _metrics(result: Result) -> str:
    if not result.intervals:
        return text_table(["metric", "value"], list(result.metrics.items()))
    rows = [
        (name, value, *(result.intervals.get(name) or (None, None)))
        for name, value in result.metrics.items()
    ]
    return text_table(["metric", "value", "95% from", "to"], rows)


def _breakdown(field: str, rows: Mapping[str, Row], mean: Row | None, task: AnyTask) -> str:
    present = list(dict.fromkeys(name for row in rows.values() for name in row))
    sizes = [name for name in ("images", "boxes") if name in present]
    chosen = [name for name in task.columns if name in present]
    if len(chosen) < 2:
        chosen = [name for name in present if name not in sizes][:_WIDEST]
    if "false_alarms_per_image" in present:
        chosen.append("false_alarms_per_image")
    table = [[name, *(row.get(key) for key in sizes + chosen)] for name, row in rows.items()]
    if mean:
        table.append(["(mean)", *(mean.get(key) for key in sizes + chosen)])
    header = [name.replace("false_alarms_per_image", "false/image") for name in sizes + chosen]
    return text_table([field, *header], table)


def _details(result: Result) -> Iterator[str]:
    details = result.details
    if point := details.get("operating_point"):
        rows = [
            (name, row["operating_recall"], row["operating_threshold"])
            for name, row in result.breakdowns["class"].items()
        ]
        yield (
            f"At no more than {point['false_alarms_per_image']:g} false alarms per image and "
            f"class (IoU 0.5):\n{text_table(['class', 'recall', 'keep scores from'], rows)}"
        )
    if errors := details.get("errors"):
        rows = [(name, error["count"], error["ap50_cost"]) for name, error in errors.items()]
        yield text_table(["error", "count", "ap50 cost"], rows)
    if confusion := details.get("confusion"):
        labels = confusion["labels"]
        counts = [[name, *row] for name, row in zip(labels, confusion["counts"], strict=True)]
        yield text_table(["truth \\ predicted", *(name[:10] for name in labels)], counts)
