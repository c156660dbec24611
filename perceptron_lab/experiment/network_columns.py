"""Match the inputs of a given network to the columns of a table."""

from dataclasses import replace
from itertools import groupby

import numpy as np

from perceptron_lab.data.dataset import Dataset, build_names
from perceptron_lab.data.provenance import InputColumn
from perceptron_lab.data.tables.cells import BOOLEANS
from perceptron_lab.data.tables.schema import CategoryLookup
from perceptron_lab.data.tables.selection import ColumnSelection, build_dataset
from perceptron_lab.data.tables.table import Column, Table
from perceptron_lab.network.activations import ACTIVATIONS
from perceptron_lab.network.model import Network
from perceptron_lab.translation import _


def list_input_columns(network: Network) -> tuple[InputColumn, ...]:
    """Return the columns that the inputs of `network` name, or () if they are unnamed.

    Adjacent inputs named "column=category" are the one-hot inputs of one column.
    """
    names = tuple(unit.name for unit in network.inputs)
    if not all(names) or names == build_names("x", len(names)):
        return ()
    columns: list[InputColumn] = []
    for prefix, group in groupby(names, lambda name: name.partition("=")[0]):
        members = list(group)
        if len(members) > 1 and prefix not in members:
            columns.append(InputColumn(prefix, len(columns), tuple(name.partition("=")[2] for name in members)))
        else:
            columns += [InputColumn(name, index) for index, name in enumerate(members, len(columns))]
    return tuple(columns)


def find_named_columns(table: Table, network: Network) -> dict[int, InputColumn]:
    """Return the columns of `list_input_columns` that `table` has, by their index in `table`."""
    columns = list_input_columns(network) if table.options.has_header else ()
    return {index: column for column in columns if (index := table.find_index(column.name)) is not None}


def is_regressor(network: Network, target: Column) -> bool:
    has_one_value = len(network.outputs) == 1 and not network.class_labels
    is_bounded = any(ACTIVATIONS[unit.activation].bounds for unit in network.outputs)
    has_values = target.numbers is not None and target.distinct_count > 2
    return has_one_value and has_values and not (is_bounded and target.is_integer)


def build_network_dataset(
    table: Table, selection: ColumnSelection, network: Network, has_chosen_inputs: bool, advice: str = ""
) -> Dataset:
    """Return `build_dataset` with its columns and categories in the order of the inputs of `network`.

    `has_chosen_inputs` means that the user chose `selection.inputs`. They are then taken in that order if the table
    has none of the network's input names.
    """
    expected, named = list_input_columns(network), find_named_columns(table, network)
    if named or (expected and table.options.has_header and not has_chosen_inputs):
        if missing := next((column for column in expected if column not in named.values()), None):
            message = _("The network needs a column “{name}”. The columns are: {columns}.")
            raise table.create_error(message.format(name=missing.name, columns=table.format_columns()))
        if has_chosen_inputs and (excluded := named.keys() - set(selection.inputs)):
            message = _("The network needs the column “{name}” as an input.")
            raise table.create_error(message.format(name=named[min(excluded)].name))
        categorical = {index for index, column in named.items() if column.categories}
        selection = selection._replace(inputs=tuple(named), categorical=selection.categorical | categorical)
    columns = list(table.columns)
    for index in set(selection.inputs) - selection.categorical:
        columns[index] = _convert_booleans(columns[index])
    for index, column in named.items():
        if not column.categories and (columns[index].numbers is None or index in selection.categorical):
            message = _("Column “{name}” holds categories, but the network expects numbers. Encode it as in training.")
            raise table.create_error(message.format(name=column.name))
    data = build_dataset(replace(table, columns=tuple(columns)), selection, advice)
    return _align_categories(data, expected) if named else data


def _convert_booleans(column: Column) -> Column:
    """Return a column of True and False as 1 and 0, as scikit-learn and PyTorch read it."""
    values = [BOOLEANS.get(text.casefold()) for text in column.strings]
    if column.numbers is not None or None in values:
        return column
    return Column(column.name, np.array([*values, None], float)[column.codes])


def _align_categories(data: Dataset, expected_columns: tuple[InputColumn, ...]) -> Dataset:
    """Re-encode each text column of `data` with its expected categories. Any other category counts as missing."""
    assert data.provenance
    blocks, columns, start = [], [], 0
    for actual, expected in zip(data.provenance.columns, expected_columns, strict=True):
        block = data.inputs[:, start : start + len(actual.input_names)]
        start += block.shape[1]
        if expected.categories:
            matches = map(CategoryLookup(expected.categories).find_category, actual.categories or ("",))
            block = block @ np.array([[match == name for name in expected.categories] for match in matches], float)
            block[block.sum(axis=1) != 1] = np.nan
        blocks.append(block)
        columns.append(actual._replace(categories=expected.categories))
    names = tuple(name for column in columns for name in column.input_names)
    provenance = data.provenance._replace(columns=tuple(columns))
    return replace(data, inputs=np.hstack(blocks), input_names=names, provenance=provenance).fit_scaling()
