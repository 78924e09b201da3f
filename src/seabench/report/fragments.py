"""A `Result` as pieces of HTML, for the offline report and the server's result pages alike."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from seabench.metrics.records import Row
from seabench.report import charts
from seabench.report.tables import Table, format_value, metric_label
from seabench.scoring.result import Result
from seabench.tasks import AnyTask

STYLESHEET = Path(__file__).with_name("static") / "report.css"
#: Beyond this many rows a table says more than bars do.
MOST_BARS = 30
_MOST_COLUMNS = 11
_UNITS = {"altitude": "m", "pitch": "degrees"}


@dataclass
class Section:
    """A heading, charts side by side, then full-width blocks; `folded` ones open on a click."""

    title: str
    note: str = ""
    charts: list[Markup] = field(default_factory=list)
    blocks: list[Markup] = field(default_factory=list)
    folded: dict[str, Markup] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.charts or self.blocks or self.folded)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("seabench.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(value=format_value, label=metric_label)
    return environment


def render(template: str, **context: Any) -> Markup:
    return Markup(_environment().get_template(template).render(context))


def result_html(task: AnyTask, result: Result) -> Markup:
    """Scores, curves and breakdowns; nothing from `details`, which may describe single labels."""
    return render("sections.html", sections=result_sections(task, result))


def result_sections(task: AnyTask, result: Result) -> list[Section]:
    sections = [
        scores_section(task, result),
        Section("Curves", charts=[charts.lines(plot) for plot in result.plots.values()]),
        _breakdowns_section(task, result),
    ]
    return [section for section in sections if section]


def scores_section(task: AnyTask, result: Result) -> Section:
    cards = [
        name for name in dict.fromkeys([*task.ranking, *task.columns]) if name in result.metrics
    ]
    others = [name for name in result.metrics if name not in cards]
    block = render("scores.html", task=task, result=result, cards=cards, others=others)
    return Section("Scores", blocks=[block])


def field_label(name: str) -> str:
    unit = f" ({_UNITS[name]})" if name in _UNITS else ""
    return name.replace("_", " ") + unit


def headline_metrics(task: AnyTask, rows: Mapping[str, Row]) -> list[str]:
    """What to chart for a breakdown: its leading rate, beside its danger-zone twin or runner-up."""
    rates = dict.fromkeys(
        m for row in rows.values() for m, v in row.items() if isinstance(v, float)
    )
    for pair in (("f1", "f1_danger"), ("f1_agnostic", "f1_danger"), ("recall", "recall_danger")):
        if all(name in rates for name in pair):
            return list(pair)
    ranking = [name for name in task.ranking if name in rates]
    return ranking[:2] or [name for name in [*task.columns, *rates] if name in rates][:1]


def breakdown_table(task: AnyTask, name: str, rows: Mapping[str, Row], mean: Row | None) -> Table:
    present = dict.fromkeys(metric for row in rows.values() for metric in row)
    leading = ["images", *task.ranking, *task.columns, *headline_metrics(task, rows)]
    first = [metric for metric in dict.fromkeys(leading) if metric in present]
    # A row with no truth has only its false alarms to show.
    rest = sorted((m for m in present if m not in first), key=lambda m: "per_image" not in m)
    columns = first + rest[: max(_MOST_COLUMNS - len(first), 1)]
    listed = [*rows.items(), *([("mean over rows", mean)] if mean and len(rows) > 1 else [])]
    return Table(
        [field_label(name).capitalize(), *map(metric_label, columns)],
        [[title, *(row.get(metric) for metric in columns)] for title, row in listed],
    )


def _breakdowns_section(task: AnyTask, result: Result) -> Section:
    section = Section("Breakdowns")
    for name, rows in result.breakdowns.items():
        if not rows:
            continue
        series = {
            metric_label(metric): {title: row.get(metric) for title, row in rows.items()}
            for metric in headline_metrics(task, rows)
        }
        if series and 1 < len(rows) <= MOST_BARS:
            title = f"{' and '.join(series)} by {field_label(name)}"
            section.charts.append(charts.bars(title, series))
        table = breakdown_table(task, name, rows, result.bin_means.get(name)).html()
        if len(rows) <= MOST_BARS or name in task.always_by:
            section.blocks.append(table)
        else:
            section.folded[f"By {field_label(name)} ({len(rows):,} rows)"] = table
    section.charts.sort(key=len)
    return section
