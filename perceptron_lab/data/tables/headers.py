import re
from collections.abc import Sequence

from perceptron_lab.data.tables.cells import is_text, normalize_text, parse_number
from perceptron_lab.data.tables.table import Record

_ORANGE_TYPES = frozenset({"c", "continuous", "d", "discrete", "s", "string", "text", "t", "time"})
_ORANGE_FLAG = re.compile(r"c|class|m|meta|i|ignore|w|weight|\S+=.*")
_YEAR = re.compile(r"(19|20)\d\d")


def count_orange_rows(records: Sequence[Record]) -> int:
    """Return how many of `records`, which follow the names, are Orange's rows of types and flags."""
    if len(records) < 2:
        return 0
    types, flags = ([cell.strip() for cell in record.cells] for record in records[:2])
    keywords = [cell for cell in types if cell and " " not in cell]  # A discrete type may list its values.
    if not keywords or not _ORANGE_TYPES.issuperset(keywords):
        return 0
    if records[1].row == records[0].row + 2:  # An empty row of flags is not a record.
        return 1
    is_flags = all(_ORANGE_FLAG.fullmatch(flag) for cell in flags for flag in cell.split())
    could_be_data = len(flags) == len(types) and all(len(cell) == 1 for cell in types + flags)
    return 2 if is_flags and not could_be_data else 0


def join_header_rows(records: Sequence[Record]) -> list[str] | None:
    """Return "group name" for each column, if `records` start with a row of groups over a row of names."""
    if len(records) < 3 or records[1].row != records[0].row + 1:
        return None
    groups, names, first_data = ([normalize_text(cell) for cell in record.cells] for record in records[:3])
    groups += [""] * (len(names) - len(groups))
    has_years = not any(map(_YEAR.fullmatch, first_data[1:]))
    if len(groups) != len(names) or any(
        parse_number(name) is not None and not (has_years and _YEAR.fullmatch(name)) for name in names
    ):
        return None
    is_title = not any(groups[1:])
    repeats_in_data = any(name == cell and is_text(name) for name, cell in zip(names, first_data, strict=False))
    is_sufficient = len(set(names) - {""}) == len(names)
    if is_title or repeats_in_data or is_sufficient:
        return None
    has_span = False
    for index in range(1, len(names)):
        is_continued = groups[index] in ("", groups[index - 1]) and names[index - 1] != groups[index - 1]
        if is_continued and groups[index - 1] and names[index - 1] and names[index]:
            groups[index], has_span = groups[index - 1], True
    # A cell merged down both rows has the same text in each.
    joined = [" ".join(dict.fromkeys(filter(None, pair))) for pair in zip(groups, names, strict=True)]
    return joined if has_span and len(set(joined)) == len(joined) else None
