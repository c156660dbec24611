"""Convert a pandas or Polars data frame to a table, through narwhals."""

from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np

from perceptron_lab.arrays import Floats
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.provenance import InputColumn
from perceptron_lab.data.tables.builder import deduplicate_names, parse_column
from perceptron_lab.data.tables.cells import MISSING_MARKERS, normalize_text
from perceptron_lab.data.tables.limits import check_shape
from perceptron_lab.data.tables.schema import Schema
from perceptron_lab.data.tables.table import NO_CODE, Column, ReadOptions, Table
from perceptron_lab.errors import LabError
from perceptron_lab.translation import _


@runtime_checkable
class DataFrame(Protocol):
    @property
    def columns(self) -> Any: ...

    @property
    def dtypes(self) -> Any: ...

    def __getitem__(self, name: Any, /) -> Any: ...

    def __len__(self) -> int: ...


def is_encoded(frame: DataFrame, data: Dataset) -> bool:
    """Return whether `frame` has the one-hot columns of `data.input_names`, instead of text columns."""
    has_text = data.provenance is not None and any(column.categories for column in data.provenance.columns)
    if _get_names(frame) is None:
        return has_text and len(frame.columns) == len(data.input_names)
    return has_text and set(data.input_names) <= set(frame.columns)


def convert_frame(frame: DataFrame, schema: Schema) -> Table:
    """Return the input columns of `frame` under the model's names. Rows are numbered from 1."""
    labels, names = list(frame.columns), _get_names(frame)
    if names is None and schema.provenance.has_header and schema.find_named_indices(texts := list(map(str, labels))):
        names = texts
    indices = schema.find_indices(names, len(labels))
    columns = tuple(
        _convert_series(_get_series(frame, labels[index]), column)
        for index, column in zip(indices, schema.columns, strict=True)
    )
    return Table(columns, np.arange(1, len(frame) + 1), ReadOptions(has_header=True))


def read_frame(frame: DataFrame) -> Table:
    """Return the table that saving `frame` as CSV without its index, and reading that file, would give."""
    labels = list(frame.columns)
    if not (labels and len(frame)):
        raise LabError(_("There is nothing in this table."))
    check_shape(len(frame), len(labels))
    names = deduplicate_names([normalize_text(str(label)) for label in labels])
    columns = tuple(convert_values(_get_series(frame, label), name) for label, name in zip(labels, names, strict=True))
    return Table(columns, np.arange(1, len(frame) + 1), ReadOptions(has_header=True), name="DataFrame")


def convert_values(series: Any, name: str) -> Column:
    """Return a series or a one-dimensional array as a column, whose kind is inferred as in a CSV file."""
    if not isinstance(series, np.ndarray):
        values = _extract_values(series)
    elif series.dtype.kind in "fiu":
        values = series.astype(np.float64)
    else:
        values = ["" if value is None else str(value) for value in series.tolist()]
    if isinstance(values, list) or np.isinf(values).any():
        return parse_column(name, list(map(str, values)))
    return Column(name, values)


def _get_series(frame: DataFrame, label: object) -> Any:
    if isinstance(series := frame[label], DataFrame):
        message = _("More than one column is named “{name}”. Rename or delete the others.")
        raise LabError(message.format(name=label))
    return series


def _get_names(frame: DataFrame) -> Sequence[str] | None:
    """Return None for the labels that pandas and Polars give to unnamed columns."""
    labels = list(frame.columns)
    indices = range(len(labels))
    is_unnamed = labels in (list(indices), [f"column_{index}" for index in indices])
    return None if is_unnamed else [str(label) for label in labels]


def _convert_series(series: Any, column: InputColumn) -> Column:
    values = _extract_values(series)
    if not isinstance(values, list):
        return Column(column.name, values)
    texts = list(map(normalize_text, values))
    strings = sorted(set(texts) - (MISSING_MARKERS - set(column.categories)))
    codes = {string: code for code, string in enumerate(strings)}
    return Column(column.name, None, tuple(strings), np.array([codes.get(text, NO_CODE) for text in texts], int))


def _extract_values(native_series: Any) -> Floats | list[str]:
    """Return the numbers of a numeric series, or else the text that its library would write to a CSV file."""
    import narwhals

    series = narwhals.from_native(native_series, series_only=True)
    if series.dtype.is_numeric():
        if series.dtype == narwhals.Float32:  # Through text, so that 0.1 stays 0.1.
            series = series.cast(narwhals.String)
        return np.array(series.cast(narwhals.Float64).to_numpy(), np.float64)
    if isinstance(series.dtype, narwhals.Boolean | narwhals.Date | narwhals.Datetime | narwhals.Time):
        lines = series.alias("value").to_frame().write_csv().splitlines()
        return [line.strip('"') for line in lines[1:]]
    pairs = zip(series.to_list(), series.is_null().to_list(), strict=True)
    return ["" if is_null else str(value) for value, is_null in pairs]
