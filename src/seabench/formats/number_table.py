"""Text files with one row of numbers a line, as trackers and spreadsheets write them."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from seabench.core.arrays import Floats, Ints
from seabench.core.boxes import invalid_rows
from seabench.core.errors import InputError
from seabench.formats.files import File

MAX_ROWS = 5_000_000
MAX_LINE = 4096
_MAX_HEADER_LINES = 10
_FILLER = ' \t,;"'
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)
_SYNONYMS = {
    "frame": "frameid frameindex frameidx frameno framenumber imageid",
    "id": "trackid objectid trackerid targetid track",
    "x": "left bbleft bboxleft bboxx x1 xmin",
    "y": "top bbtop bboxtop bboxy y1 ymin",
    "w": "width bbwidth bboxwidth bboxw",
    "h": "height bbheight bboxheight bboxh",
    "score": "conf confidence",
    "another box format": "x2 y2 xmax ymax right bottom cx cy xc yc xcenter ycenter",
}
_MEANING = {word: name for name, words in _SYNONYMS.items() for word in [name, *words.split()]}


@dataclass(frozen=True, slots=True)
class Table:
    """Numbers, and where they came from. `file` is `None` for rows given in memory."""

    values: Floats
    name: str
    file: File | None = None

    def places(self, *rows: int) -> str:
        """``NAME: line 3``, or ``NAME: lines 3 and 9``, for a message."""
        kind, numbers = "row", list(rows)
        if self.file is not None:
            lines = _filled(self.file.text().splitlines())[-len(self.values) :]
            kind, numbers = "line", [lines[row][0] for row in rows]
        return f"{self.name}: {kind}{'s' * (len(rows) > 1)} {' and '.join(map(str, numbers))}"

    def boxes(self, first: int) -> Floats:
        """The four columns from `first` on, checked as x, y, w, h."""
        xywh = np.ascontiguousarray(self.values[:, first : first + 4])
        if len(bad := invalid_rows(xywh)):
            raise InputError(
                f"{self.places(bad[0])}: the box is {xywh[bad[0]].tolist()}{_others(bad)}; "
                "x, y, w, h must be finite, and w and h at least 0"
            )
        return xywh

    def whole(self, column: int, what: str) -> Ints:
        values = self.values[:, column]
        if len(bad := np.flatnonzero((values != np.rint(values)) | (np.abs(values) >= 2.0**53))):
            raise InputError(
                f"{self.places(bad[0])}: the {what} is {values[bad[0]]:g}{_others(bad)}; it must "
                "be a whole number of at most 15 digits. Are the columns in order?"
            )
        return values.astype(np.int64)

    def finite(self, column: int, what: str) -> Floats:
        values = self.values[:, column].copy()
        if len(bad := np.flatnonzero(~np.isfinite(values))):
            raise InputError(
                f"{self.places(bad[0])}: the {what} is {values[bad[0]]}{_others(bad)}; "
                "it must be a finite number"
            )
        return values


def as_table(
    source: Any,
    name: str,
    columns: Sequence[str],
    optional: Sequence[str] = (),
    exact: bool = False,
) -> Table:
    """A `File`, or rows in memory that messages call `name`.

    The table has the named `columns`, then as many of `optional` as the source has. Further
    columns are ignored, or refused if `exact`.
    """
    if isinstance(source, File):
        return Table(_read(source, columns, optional, exact), source.name, source)
    try:
        values = np.asarray(source, dtype=np.float64)
    except (TypeError, ValueError):
        values = np.empty(1)
    if not values.size:
        return Table(np.empty((0, len(columns))), name)
    if (
        values.ndim != 2
        or values.shape[1] < len(columns)
        or (exact and values.shape[1] > len(columns))
    ):
        raise InputError(f"{name}: is not a table of numbers; give rows of {','.join(columns)}")
    return Table(values[:, : len(columns) + len(optional)], name)


def _read(file: File, columns: Sequence[str], optional: Sequence[str], exact: bool) -> Floats:
    text = file.text()
    if text.count("\n") > MAX_ROWS or ("\r" in text and text.count("\r") > MAX_ROWS):
        raise InputError(f"{file.name}: has more than {MAX_ROWS:,} lines; split the clip")
    lines = text.splitlines()
    mend = f"each row must be {','.join(columns)}"
    if max(map(len, lines), default=0) > MAX_LINE:
        raise InputError(f"{file.name}: has a line of over {MAX_LINE:,} characters; {mend}")
    start, header = _header(lines, file.name, len(columns), mend)
    if start == len(lines):
        return np.empty((0, len(columns)))
    delimiter = _delimiter(lines[start], len(columns))
    if delimiter != "," and "," in text:
        lines[start:] = _with_decimal_points(lines[start:], file.name, start)
    width = len(_fields(lines[start], delimiter))
    if exact and width > len(columns):
        raise InputError(
            f"{file.name}: line {start + 1} has {width} values; {mend}. Is it another task's file?"
        )
    wanted = [*columns, *optional][: max(width, len(columns))]
    used = _order(header, wanted, len(columns), width, file.name)
    last = lines[-1]
    if text[-1] not in "\r\n" and _is_filled(last) and len(_fields(last, delimiter)) < width:
        raise InputError(
            f"{file.name}: line {len(lines)} stops short, so the file is cut off; write it again"
        )

    def parse(rows: list[str]) -> Floats:
        only = None if exact and used == sorted(used) and lines[start][-1].isdigit() else used
        return np.loadtxt(
            rows, delimiter=delimiter, usecols=only, ndmin=2, quotechar='"', comments=None
        )

    try:
        return parse(lines[start:])
    except ValueError:
        filled = _filled(lines[start:], start)
    try:
        return parse([line for _, line in filled])
    except ValueError as error:
        for number, line in filled:
            fields = _fields(line, delimiter)
            short = len(fields) <= max(used) or (exact and len(fields) != width)
            if short or not all(_NUMBER.fullmatch(fields[n].replace(",", "?")) for n in used):
                raise InputError(
                    f"{file.name}: line {number} is {line[:80]!r}; each row must be the numbers "
                    f"{','.join(wanted)}"
                ) from None
        raise InputError(f"{file.name}: {error}; {mend}") from None


def _is_filled(line: str) -> bool:
    """Neither blank nor a comment. A spreadsheet's ``#DIV/0!`` is no comment."""
    return line.strip(_FILLER)[:2] not in ("", "#", "# ", "##")


def _filled(lines: list[str], skipped: int = 0) -> list[tuple[int, str]]:
    return [pair for pair in enumerate(lines, skipped + 1) if _is_filled(pair[1])]


def _fields(line: str, delimiter: str | None) -> list[str]:
    if delimiter is None:
        return [field.strip(_FILLER) for field in line.rstrip(_FILLER).split()]
    fields = next(csv.reader([line.rstrip(" \t,;")], delimiter=delimiter))
    return [field.strip() for field in fields]


def _delimiter(line: str, columns: int) -> str | None:
    if ";" in line.rstrip(_FILLER):
        return ";"
    words = line.split()
    spaced = len(words) >= columns and not any(word[-1] == "," or word[0] == "," for word in words)
    return None if spaced or "," not in line else ","


def _header(lines: list[str], name: str, columns: int, mend: str) -> tuple[int, list[str]]:
    """Where the numbers start, and the fields of the last line of words above them."""
    header: list[str] = []
    worded = []
    for index, line in enumerate(lines):
        if not _is_filled(line):
            continue
        fields = _fields(line, _delimiter(line, columns))
        if 2 * sum(bool(_NUMBER.fullmatch(field)) for field in fields) >= len(fields):
            return index, header
        header = fields
        worded.append(index)
        if len(worded) > _MAX_HEADER_LINES:
            break
    if worded and not (len(worded) == 1 and _meanings(header).intersection(("x", "frame"))):
        raise InputError(
            f"{name}: line {worded[0] + 1} is {lines[worded[0]][:80]!r}; {mend}. "
            "Is it another task's file?"
        )
    return len(lines), header


def _meaning(word: str) -> str | None:
    return _MEANING.get(re.sub(r"[^a-z0-9]", "", word.lower()))


def _meanings(header: list[str]) -> set[str | None]:
    return {_meaning(word) for word in header}


def _order(header: list[str], wanted: list[str], needed: int, width: int, name: str) -> list[int]:
    """The columns to read: by name under a header that names them, otherwise by position."""
    names = [_meaning(word) for word in header] if len(header) == width else []
    if all(column in names for column in wanted[:needed]):
        used = [names.index(column) for column in wanted[:needed]]
        if used != list(range(needed)):
            return used + [names.index(c) for c in wanted[needed : needed + 1] if c in names]
    elif any(found not in (None, c) for found, c in zip(names, wanted[:needed], strict=False)):
        raise InputError(
            f"{name}: the header is {','.join(header)[:120]}; the columns must be "
            f"{','.join(wanted[:needed])}: left, top, width and height"
        )
    return list(range(len(wanted)))


def _with_decimal_points(lines: list[str], name: str, skipped: int) -> list[str]:
    """Commas inside numbers are decimal commas, unless all could also group thousands."""
    text = "\n".join(lines)
    if (comma := re.search(r"\d*,\d+", text)) is None:
        return lines
    if not re.search(r",(?!\d{3}(?!\d))\d|\d{4},\d|(?<!\d)0,\d", text):
        line = skipped + text.count("\n", 0, comma.start()) + 1
        raise InputError(
            f"{name}: line {line}: the comma in {comma[0]} may mark decimals or thousands; "
            "save the numbers with a decimal point and no grouping"
        )
    return text.replace(",", ".").split("\n")


def _others(bad: Ints) -> str:
    return f", and {len(bad) - 1:,} more rows are bad" if len(bad) > 1 else ""
