from itertools import product

import numpy as np
import pytest

import perceptron_lab as lab
from perceptron_lab.data.truth_tables import build_bit_rows
from perceptron_lab.training.separability import find_separator


def is_separable(x, labels):
    """Return whether a separator is found, and assert that it works in a step neuron."""
    line = lab.separating_line(x, labels)
    if line is not None:
        neuron = lab.Network.from_arrays([line[0][:, None]], [[line[1]]], ["step"])
        assert neuron.predict(x)[:, 0].tolist() == list(labels)
    return line is not None


@pytest.mark.parametrize(("input_count", "count"), [(1, 4), (2, 14), (3, 104)])
def test_the_number_of_separable_truth_tables(input_count, count):
    assert (
        sum(is_separable(build_bit_rows(input_count), table) for table in product((0, 1), repeat=2**input_count))
        == count
    )


@pytest.mark.parametrize(
    ("scale", "shift"), [(1e-300, 0), (1e-12, 0), (1e12, 0), (1e300, 0), ((1e-200, 1e200), 0), (1, 1e12)]
)
def test_scale_does_not_matter(scale, shift):
    x = build_bit_rows(2) * scale + shift
    assert sum(is_separable(x, table) for table in product((0, 1), repeat=4)) == 14


@pytest.mark.parametrize("gap", [1e-6, 1e-9, 1e-12])
def test_a_narrow_gap_is_found(gap):
    assert is_separable([[0], [1], [1 + gap], [2]], [0, 0, 1, 1])
    assert is_separable([[0, 0], [1, 1], [1, 0], [0.5, 0.5 + gap], [0, 1]], [0, 0, 0, 1, 1])
    assert not is_separable([[0, 0], [1, 1], [1, 0], [0.5, 0.5 - gap], [0, 1]], [0, 0, 0, 1, 1])


def test_outlier_does_not_affect_separability():
    assert is_separable([*build_bit_rows(2), [1e15, 1e15]], [0, 0, 0, 1, 1])
    assert not is_separable([*build_bit_rows(2), [1e15, 1e15]], [0, 1, 1, 0, 1])


def test_classes_that_touch_within_tolerance_are_inseparable():
    assert not is_separable([[1, 2], [1, 2]], [0, 1])
    assert not is_separable([[0.1, 0.2], [0.3, 0], [0.2, 0.1]], [0, 0, 1])


@pytest.mark.parametrize("column_count", [2, 5])
def test_many_rows_and_the_proof_when_one_is_flipped(column_count):
    rng = np.random.default_rng(column_count)
    x, weights = rng.normal(size=(100_000, column_count)), rng.normal(size=column_count)
    fires = x @ weights > 0.3
    assert is_separable(x, fires)
    fires[np.argmin(abs(x @ weights + 1))] = True
    rows, coefficients = find_separator(x, fires)
    is_positive = fires[rows]
    assert coefficients[is_positive].sum() == pytest.approx(1)
    assert coefficients[is_positive] @ x[rows[is_positive]] == pytest.approx(
        coefficients[~is_positive] @ x[rows[~is_positive]]
    )


def test_the_larger_label_fires():
    for labels in ([-1, -1, -1, 1], [99, 99, 99, 100], ["no", "no", "no", "yes"]):
        weights, bias = lab.separating_line(build_bit_rows(2), labels)
        assert (weights.tolist(), bias) == ([2, 2], -3)


@pytest.mark.parametrize(
    ("x", "labels"), [([[0], [1], [2]], [0, 1, 2]), ([[0], [1]], [0]), ([[0], [np.nan]], [0, 1]), ([], [])]
)
def test_invalid_input_is_rejected(x, labels):
    with pytest.raises(lab.LabError):
        lab.separating_line(x, labels)
