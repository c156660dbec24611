"""`lab.from_table` and `lab.build_experiment`: experiments from paths, data frames and arrays."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from perceptron_lab.arrays import as_finite_array, as_float_array
from perceptron_lab.data.dataset import Dataset, build_names
from perceptron_lab.data.tables.frames import DataFrame, convert_values, read_frame
from perceptron_lab.data.tables.limits import check_shape
from perceptron_lab.data.tables.reading import read_table
from perceptron_lab.data.tables.selection import build_dataset, select_columns
from perceptron_lab.data.tables.table import Column, ReadOptions, Table
from perceptron_lab.errors import LabError, check_type
from perceptron_lab.experiment import defaults
from perceptron_lab.experiment.conversion import Model
from perceptron_lab.experiment.cross_validation import tune_settings
from perceptron_lab.experiment.edits import with_settings
from perceptron_lab.experiment.given_network import apply_encoding, attach_data, extract_network
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.network_columns import build_network_dataset, is_regressor
from perceptron_lab.network.layer_sizes import HiddenSizes, normalize_hidden_sizes
from perceptron_lab.network.model import Network
from perceptron_lab.training.settings import check_ranges
from perceptron_lab.training.train import Run
from perceptron_lab.translation import _

type Columns = Iterable[str | int] | str | int


def from_table(
    table: Table | DataFrame | str | os.PathLike[str],
    target: str | int,
    inputs: Columns | None = None,
    *,
    network: Model | None = None,
    hidden: HiddenSizes | None = None,
    regression: bool | None = None,
    categories: Columns = (),
    ignore_strays: bool = False,
    l2: float | None = None,
    epochs: int | None = None,
    cross_validate: bool = True,
) -> Experiment:
    """Build an experiment that is ready to train, from a path, a table, or a pandas or Polars frame.

    A column is a name or a number from 1. A given `network` keeps its weights and gets its inputs unscaled.
    `l2` and `epochs`, where None, are chosen by cross-validation for a new network, unless `cross_validate` is off.
    """
    check_type(table, (Table, DataFrame, str, os.PathLike), "table")
    labels = list(table.columns) if isinstance(table, DataFrame) else []
    if not isinstance(table, Table):
        table = read_frame(table) if isinstance(table, DataFrame) else read_table(table)
    targets = _resolve_columns(table, labels, target, "target")
    if len(targets) != 1:
        raise LabError(_("target must be one column; got {value!r}.").format(value=target))
    numbers = None if inputs is None else _resolve_columns(table, labels, inputs, "inputs")
    categorical = _resolve_columns(table, labels, () if categories is None else categories, "categories")
    if regression is not None:
        check_type(regression, (bool, np.bool), "regression")
    fixed: dict[str, Any] = {name: value for name, value in (("l2", l2), ("epochs", epochs)) if value is not None}
    check_ranges(fixed)
    if network is None:
        return defaults.from_table(
            table,
            targets[0],
            numbers,
            hidden=normalize_hidden_sizes(hidden),
            regression=regression,
            categories=categorical,
            ignore_strays=ignore_strays,
            cross_validate=cross_validate,
            **fixed,
        )
    network = _get_network(network, hidden)
    if regression is None:
        regression = targets[0] not in categorical and is_regressor(network, table.columns[targets[0] - 1])
    selection = select_columns(
        table, targets[0], numbers, regression=regression, categorical=categorical, ignore_invalid=ignore_strays
    )
    data = build_network_dataset(table, selection, network, has_chosen_inputs=inputs is not None)
    return with_settings(attach_data(network, data), **fixed)


def build_experiment(
    x: ArrayLike | DataFrame,
    y: ArrayLike,
    network: Model | None = None,
    *,
    hidden: HiddenSizes | None = None,
    regression: bool | None = None,
    cross_validate: bool = True,
) -> Experiment:
    """As `from_table`, for inputs `x` (rows, inputs) and a label, a number or a row of targets `y` for each row."""
    table = read_frame(x) if isinstance(x, DataFrame) else _convert_matrix(x)
    try:
        values = np.asarray(y)
    except ValueError:
        values = np.empty(0)
    if values.ndim not in (1, 2) or len(values) != len(table) or not values.size:
        message = _("y must have one entry for each of the {count:,} rows of x; got the shape {shape}.")
        raise LabError(message.format(count=len(table), shape=values.shape))
    values = values.reshape(len(values), -1)
    if values.shape[1] > 1:
        values = as_finite_array(values, "y").astype(np.float64)
        if not regression and np.isin(values, (0, 1)).all() and (values.sum(axis=1) == 1).all():
            values, regression = values.argmax(axis=1, keepdims=True), False
    name = getattr(y, "name", None)
    name = name if isinstance(name, str) and name and table.find_index(name) is None else "y"
    inputs, target = range(1, len(table.columns) + 1), len(table.columns) + 1
    series = y if hasattr(y, "to_frame") else values[:, 0]
    table = replace(table, columns=(*table.columns, convert_values(series, name)))
    if values.shape[1] == 1:
        return from_table(
            table, target, inputs, network=network, hidden=hidden, regression=regression, cross_validate=cross_validate
        )
    selection = select_columns(table, target, inputs, regression=True)
    if network is None:
        data = _with_targets(build_dataset(table, selection), values, regression)
        experiment = defaults.build_experiment(data, normalize_hidden_sizes(hidden))
        return tune_settings(experiment) if cross_validate else experiment
    network = _get_network(network, hidden)
    data = build_network_dataset(table, selection, network, has_chosen_inputs=True)
    return attach_data(network, _with_targets(data, values, regression))


def _with_targets(data: Dataset, targets: NDArray[Any], regression: bool | None) -> Dataset:
    """Return `data` with a target column for each output: binary labels, or values for regression."""
    is_binary = bool(np.isin(targets, (0, 1)).all())
    if regression is False and not is_binary:
        raise LabError(_("y has several columns, so with regression=False it must hold only 0 and 1."))
    classes = ("0", "1") if is_binary and not regression else ()
    return replace(
        data, targets=targets, target_names=build_names("y", targets.shape[1]), classes=classes
    ).fit_scaling()


def _convert_matrix(x: ArrayLike) -> Table:
    matrix = np.asarray(as_float_array(x, "x"), np.float64)
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    if matrix.ndim != 2 or not matrix.size:
        raise LabError(_("x must have the shape (rows, inputs); got {shape}.").format(shape=matrix.shape))
    check_shape(*matrix.shape)
    if np.isinf(matrix).any():
        as_finite_array(np.where(np.isnan(matrix), 0, matrix), "x")  # Raises, with the index.
    columns = tuple(map(Column, build_names("x", matrix.shape[1]), matrix.T, strict=True))
    return Table(columns, np.arange(1, len(matrix) + 1), ReadOptions(has_header=False))


def _get_network(model: Model, hidden: HiddenSizes | None) -> Network:
    check_type(model, (Network, Run, Experiment), "network", _("Convert other models with lab.import_network."))
    if hidden is not None:
        raise LabError(_("hidden builds a new network, so it cannot be combined with network."))
    if isinstance(model, Experiment):
        return extract_network(model)
    return model.network if isinstance(model, Run) else apply_encoding(model, keep_pixel_range=True)


def _resolve_columns(table: Table, labels: Sequence[object], columns: Columns, parameter: str) -> list[int]:
    """Return the one-based number of each of `columns`. A frame's own `labels` take precedence over numbers."""
    if hasattr(columns, "to_frame") and getattr(columns, "name", None) in labels:  # Such as frame["species"].
        return [1 + labels.index(getattr(columns, "name", None))]
    is_single = isinstance(columns, str) or not isinstance(columns, Iterable)
    is_single = is_single or (isinstance(columns, tuple) and columns in labels)
    items: Any = [columns] if is_single else columns
    try:
        return [1 + (labels.index(item) if item in labels else table.get_index(item)) for item in items]
    except ValueError as error:
        raise LabError(f"{parameter}: {error}") from None
