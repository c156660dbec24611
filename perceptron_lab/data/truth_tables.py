"""Truth tables. Rows count up in binary (00, 01, 10, 11), unless they were typed in another order."""

from dataclasses import replace
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from perceptron_lab.arrays import Floats
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.errors import LabError
from perceptron_lab.translation import _

MAX_INPUTS, MAX_OUTPUTS = 4, 4


def build_bit_rows(input_count: int) -> Floats:
    return np.array(list(product((0.0, 1.0), repeat=input_count)))


def has_all_bit_rows(inputs: Floats) -> bool:
    """Return whether `inputs` holds each combination of bits once, in any order."""
    row_count, input_count = inputs.shape
    return row_count == 2**input_count and np.array_equal(np.unique(inputs, axis=0), build_bit_rows(input_count))


def build_truth_table(targets: ArrayLike) -> Dataset:
    """Build a truth table from `targets`, of shape (rows,) or (rows, outputs)."""
    input_count = len(np.asarray(targets)).bit_length() - 1
    return replace(Dataset.from_arrays(build_bit_rows(input_count), targets, ("0", "1")), is_truth_table=True)


def with_flipped_target(table: Dataset, row: int, output: int) -> Dataset:
    targets = table.targets.copy()
    targets[row, output] = 1 - targets[row, output]
    return replace(table, targets=targets, source="")


def with_input_count(table: Dataset, input_count: int) -> Dataset:
    """Resize `table`. The targets are independent of an added input; a removed input is fixed at 0."""
    if not 1 <= input_count <= MAX_INPUTS:
        raise LabError(_("A truth table has 1 to {maximum} inputs.").format(maximum=MAX_INPUTS))
    row_count, sorted_targets = 2**input_count, table.targets[np.lexsort(table.inputs.T[::-1])]
    resized = build_truth_table(sorted_targets[np.arange(row_count) * len(table) // row_count])
    return replace(resized, target_names=table.target_names)


def with_output_count(table: Dataset, output_count: int) -> Dataset:
    """Resize `table`. The targets of an added output are 0."""
    if not 1 <= output_count <= MAX_OUTPUTS:
        raise LabError(_("A truth table has 1 to {maximum} outputs.").format(maximum=MAX_OUTPUTS))
    targets = np.pad(table.targets, ((0, 0), (0, output_count)))[:, :output_count]
    return replace(build_truth_table(targets), inputs=table.inputs, input_names=table.input_names)
