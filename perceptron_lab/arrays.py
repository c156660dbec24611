"""Array type aliases, input validation and read-only protection."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from perceptron_lab.errors import LabError
from perceptron_lab.translation import _

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def make_read_only(*arrays: NDArray[Any]) -> None:
    """Make `arrays` read-only, so that undo steps and threads can share them."""
    for array in arrays:
        array.flags.writeable = False


def as_float_array(values: ArrayLike, name: str) -> Floats:
    """Return `values` as a float array. Raise LabError, citing `name`, unless all are numbers or NaN."""
    try:
        array = np.asarray(values.detach() if hasattr(values, "detach") else values)  # As PyTorch requires.
        if array.dtype.kind == "c":  # Casting would drop the imaginary parts.
            raise TypeError
        if array.dtype != np.float32:
            array = array.astype(np.float64, copy=False)
    except TypeError, ValueError, OverflowError:
        raise LabError(_("{name} must be a rectangular array of numbers.").format(name=name)) from None
    return array


def as_finite_array(values: ArrayLike, name: str) -> Floats:
    """Return `values` as a float array. Raise LabError, citing `name`, unless all are finite numbers."""
    array = as_float_array(values, name)
    if not np.isfinite(array).all():
        index = np.argwhere(~np.isfinite(array))[0].tolist()
        raise LabError(_("{name} has a missing or infinite value at {index}.").format(name=name, index=index))
    return array


def encode_labels(labels: NDArray[Any]) -> tuple[NDArray[Any], Ints]:
    """Return the distinct `labels` in sorted order, and each row's index into them."""
    if labels.dtype.kind in "fc":
        as_finite_array(labels, "targets")
    try:
        return np.unique(labels, return_inverse=True)
    except TypeError:
        raise LabError(_("Give every row a label: either all numbers or all words.")) from None


def compute_max_abs(values: Floats) -> float:
    """Return the largest absolute value in `values`, or NaN if any is NaN."""
    return float(np.maximum(values.max(initial=0), -values.min(initial=0)))


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def sample_rows(row_count: int, max_count: int) -> Ints:
    """Return the sorted indices of all `row_count` rows, or of a fixed random sample of `max_count`."""
    if row_count <= max_count:
        return np.arange(row_count)
    return np.sort(np.random.default_rng(0).choice(row_count, max_count, replace=False))
