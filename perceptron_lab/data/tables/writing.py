"""Write CSV, escaping spreadsheet formulas."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from typing import TextIO

_FORMULA = re.compile(r"\s*[=+\-@].|[\t\r]", re.DOTALL)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def format_number(value: float) -> str:
    """Return the shortest text that round-trips to `value`, or "" if it is not finite."""
    return repr(float(value) + 0.0).removesuffix(".0") if math.isfinite(value) else ""


def write_csv(file: TextIO, rows: Iterable[Iterable[str | float | None]]) -> None:
    """Write `rows` to `file`, with an apostrophe before text that a spreadsheet would evaluate as a formula."""
    csv.writer(file, lineterminator="\n").writerows(map(_format_cell, row) for row in rows)


def serialize_csv(rows: Iterable[Sequence[str | float | None]]) -> bytes:
    """Encode `rows` incrementally: encoding a million rows at once would hold the GIL and block the GUI."""
    content = io.BytesIO()
    # Without a BOM, Excel assumes the local code page.
    with io.TextIOWrapper(content, "utf-8-sig", newline="", write_through=True) as file:
        write_csv(file, rows)
        return content.getvalue()


def _format_cell(value: str | float | None) -> str:
    if isinstance(value, str):
        return "'" + value if _FORMULA.match(value) and not _NUMBER.fullmatch(value) else value
    return "" if value is None else format_number(value)
