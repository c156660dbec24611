"""Select a table's input and target columns, and encode them as a dataset."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from perceptron_lab.arrays import Bools, Floats, Ints
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.provenance import InputColumn, Provenance, TableFormat
from perceptron_lab.data.tables.dates import is_date_column
from perceptron_lab.data.tables.inference import describe_missing_markers, restore_marker_class
from perceptron_lab.data.tables.limits import MAX_CELLS
from perceptron_lab.data.tables.table import NO_CODE, Column, Table
from perceptron_lab.translation import _

_TARGET_WORDS = frozenset(
    (
        "target",
        "label",
        "labels",
        "class",
        "outcome",
        "response",
        "species",
        "diagnosis",
        "타깃",
        "레이블",
        "라벨",
        "클래스",
        "정답",
    )
)
TEST_FRACTION = 0.2
MAX_CLASSES = 1000
_MAX_INFERRED_CLASSES, _MAX_CATEGORIES = 12, 100
_MIN_SAMPLE_SIZE = 5
_SPLIT_NAMES = {"train", "validation", "test"}
_ENTITIES = (
    "account|booking|card|case|client|customer|employee|id|invoice|item|line|member|order|patient|phone|"
    "policy|record|reference|roll|row|sample|serial|sl|sr|student|subject|ticket|user"
)
_IDENTIFIER = re.compile(
    rf"(?i:(.*[\W_])?(id|idx)|((.*[\W_])?({_ENTITIES})[\W_]*)?(no\.?|number|index)|#|row|unnamed: 0"
    r"|.*번호|연번|순번)|.*[a-z](Id|ID)"
)
# "Reynolds number" and "heat index" are quantities, so these names need evidence from the values.
_POSSIBLE_IDENTIFIER = re.compile(r".*[\W_](no\.?|number|index)", re.IGNORECASE)
_MIN_SERIAL_DENSITY = 0.9


class ColumnSelection(NamedTuple):
    """Zero-based column indices and their roles."""

    target: int
    inputs: tuple[int, ...]
    is_regression: bool
    categorical: frozenset[int] = frozenset()  # Numeric columns to treat as categories.
    ignore_invalid: bool = False  # Whether text in a numeric column counts as missing.


def get_exclusion_reason(table: Table, index: int) -> str:
    """Return why column `index` is not a default input, or "" if it is one."""
    column = table.columns[index]
    value_count = len(table) - column.missing_count
    if not value_count:
        return _("empty")
    if column.numbers is None:
        if "train" in column.strings and set(column.strings) <= _SPLIT_NAMES:
            return _("marks training and test rows")
        if is_date_column(column.strings):
            return _("dates or times")
        is_unique = column.distinct_count == value_count >= _MIN_SAMPLE_SIZE
        if is_unique or column.distinct_count > max(value_count / 2, 20):
            return _("names, codes or free text")
        return _("too many categories") if column.distinct_count > _MAX_CATEGORIES else ""
    has_id_name = bool(_IDENTIFIER.fullmatch(column.name)) or (
        bool(_POSSIBLE_IDENTIFIER.fullmatch(column.name)) and _is_serial(column.numbers)
    )
    if value_count >= _MIN_SAMPLE_SIZE and (has_id_name or index == 0) and column.is_integer:
        is_row_counter = column.numbers[0] in (0, 1) and bool((np.diff(column.numbers) == 1).all())
        is_row_name = has_id_name or (bool(table.options.has_header) and not column.is_named)
        if (is_row_counter and len(table.columns) > 2) or (is_row_name and column.distinct_count > 0.9 * value_count):
            return _("an identifier")
    return ""


def _is_serial(numbers: Floats) -> bool:
    """Return whether `numbers` rise from row to row and skip few integers."""
    steps = np.diff(numbers[~np.isnan(numbers)])
    return bool((steps > 0).all() and (steps == 1).sum() >= _MIN_SERIAL_DENSITY * len(steps))


def get_default_inputs(table: Table, target: int | None) -> tuple[int, ...]:
    indices = range(len(table.columns))
    return tuple(index for index in indices if index != target and not get_exclusion_reason(table, index))


def is_class_column(table: Table, target: int) -> bool:
    column = table.columns[target]
    has_few_values = column.distinct_count <= min(_MAX_INFERRED_CLASSES, (len(table) - column.missing_count) / 2)
    return column.numbers is None or column.distinct_count <= 2 or (has_few_values and column.is_integer)


def select_columns(
    table: Table,
    target: str | int,
    inputs: Sequence[str | int] | None = None,
    *,
    regression: bool | None = None,
    categorical: Sequence[str | int] = (),
    ignore_invalid: bool = False,
) -> ColumnSelection:
    """Resolve column names or one-based numbers. `inputs` and `regression` are inferred if None."""
    index, text_indices = table.get_index(target), frozenset(map(table.get_index, categorical))
    if inputs is None:
        indices = tuple(sorted({*get_default_inputs(table, index), *text_indices} - {index}))
    else:
        indices = tuple(dict.fromkeys(map(table.get_index, inputs)))
    if regression is None:
        regression = index not in text_indices and not is_class_column(table, index)
    return ColumnSelection(index, indices, regression, text_indices, ignore_invalid)


def build_dataset(table: Table, selection: ColumnSelection, advice: str = "") -> Dataset:
    """Return a split, standardized dataset of the rows with a target. `advice` ends an invalid-cell error."""
    target, *columns = _validate_columns(table, selection, advice)
    target = restore_marker_class(target)
    has_target = ~target.is_missing
    if not has_target.any():
        raise table.create_error(_("Column “{name}” is empty. Choose another target.").format(name=target.name))
    targets, classes = _encode_targets(table, target, has_target, selection.is_regression)
    inputs = tuple(
        InputColumn(column.name, index, _list_categories(column, has_target))
        for index, column in zip(selection.inputs, columns, strict=True)
    )
    names = tuple(name for column in inputs for name in column.input_names)
    check_cell_count(table, len(targets), max(len(names), len(classes)))
    has_header, dropped_count = bool(table.options.has_header), len(table) - len(targets)
    marks, units = tuple(column.decimal_mark for column in columns), tuple(column.unit for column in columns)
    table_format = TableFormat(table.options.separator, marks, units)
    provenance = Provenance(
        table.name, inputs, has_header, len(table.columns), dropped_count, selection.ignore_invalid, table_format
    )
    x, is_test = encode_inputs(inputs, columns, has_target), np.zeros(len(targets), bool)
    data = Dataset(x, targets[:, None], is_test, names, (target.name,), classes, provenance=provenance)
    return data.with_test_fraction(TEST_FRACTION).fit_scaling()


def check_cell_count(table: Table, row_count: int, column_count: int) -> None:
    if row_count * column_count > MAX_CELLS:
        raise table.create_error(
            _(
                "With a column for each category this makes {count:,} cells, and the limit is {maximum:,}. "
                "Use fewer rows, or leave out a text column."
            ).format(count=row_count * column_count, maximum=MAX_CELLS)
        )


def encode_inputs(inputs: Sequence[InputColumn], columns: Sequence[Column], row_mask: Bools) -> Floats:
    """Return the input matrix, with text one-hot encoded. A missing cell or an unknown category is NaN."""
    x, start = np.empty((int(row_mask.sum()), sum(len(spec.input_names) for spec in inputs))), 0
    for expected, column in zip(inputs, columns, strict=True):
        stop = start + len(expected.input_names)
        if expected.categories:
            codes = encode_categories(column, expected.categories)[row_mask]
            x[:, start:stop] = codes[:, None] == np.arange(stop - start)
            x[codes == NO_CODE, start:stop] = np.nan
        else:
            x[:, start] = np.nan if column.numbers is None else column.numbers[row_mask]
        start = stop
    return x


def encode_categories(column: Column, categories: Sequence[str]) -> Ints:
    """Return each row's index in `categories`, or NO_CODE."""
    indices = {category: index for index, category in enumerate(categories)}
    return np.array([*(indices.get(text, NO_CODE) for text in column.strings), NO_CODE])[column.codes]


def _validate_columns(table: Table, selection: ColumnSelection, advice: str) -> list[Column]:
    if selection.target in selection.inputs:
        raise table.create_error(_("The target cannot also be an input. Take it out of the inputs."))
    if not selection.inputs:
        raise table.create_error(_("No column is an input. Choose at least one besides the target."))
    columns = []
    for index in (selection.target, *selection.inputs):
        column = table.columns[index].to_text() if index in selection.categorical else table.columns[index]
        if len(column.invalid_cells) and not selection.ignore_invalid:
            hint = advice or _("Correct it, or choose to ignore stray words.")
            raise table.create_error(f"{table.describe_invalid(column)} {hint}")
        columns.append(column)
    return columns


def _list_categories(column: Column, row_mask: Bools) -> tuple[str, ...]:
    if column.numbers is not None or column.codes is None:
        return ()
    return tuple(column.strings[code] for code in np.unique(column.codes[row_mask]).tolist() if code != NO_CODE)


def _encode_targets(
    table: Table, column: Column, row_mask: Bools, is_regression: bool
) -> tuple[Floats, tuple[str, ...]]:
    message = ""
    if is_regression and column.numbers is not None:
        return column.numbers[row_mask], ()
    if is_regression:
        message = _("Column “{name}” holds text, and regression needs numbers. Choose classes.")
    elif column.distinct_count < 2:
        message = _("Every row has the same class, “{label}”. Add rows of another class.")
    elif column.distinct_count > MAX_CLASSES or column.distinct_count == row_mask.sum() > _MAX_INFERRED_CLASSES:
        message = _("Column “{name}” has {count:,} different values, too many for classes. Choose another.")
    if message:
        label = column.get_text(int(row_mask.argmax()))
        message = message.format(name=column.name, label=label, count=column.distinct_count)
        raise table.create_error(" ".join([message, *describe_missing_markers(column)]))
    if column.numbers is not None:
        column = replace(column, strings=(), codes=None, text_column=None).to_text()
    return encode_categories(column, column.strings)[row_mask].astype(np.float64), column.strings


def suggest_target(table: Table) -> int | None:
    """Return the index of the column whose name most suggests a target, such as "Class" or "churn_label"."""

    def rank_name(index: int) -> int:
        """Return 2 for a whole match, 1 for a match of one word, and otherwise 0."""
        words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", table.columns[index].name).lower())
        if words == ["y"]:  # Beside a column "x" it is a coordinate.
            return int(all(column.name.lower() != "x" for column in table.columns))
        return 0 if _TARGET_WORDS.isdisjoint(words) else 1 + (len(words) == 1)

    best = max(reversed(range(len(table.columns))), key=rank_name)
    return best if rank_name(best) else None
