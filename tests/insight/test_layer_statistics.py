"""Layer statistics agree with a unit-by-unit reference."""

import math
import statistics
from dataclasses import replace

import numpy as np
import pytest

from perceptron_lab import Network
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.features import get_column_features
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.insight.diagnostics import layer_statistics
from perceptron_lab.insight.diagnostics.layer_statistics import BIN_COUNT, measure_gradients, measure_layers
from perceptron_lab.training.settings import Settings
from tests.support import reference


def build_experiment(network, x, targets=None):
    targets = np.full((len(x), len(network.outputs)), 0.25) if targets is None else targets
    data = Dataset.from_arrays(x, targets)
    return Experiment(network, data, get_column_features(len(network.inputs)), Settings(loss="squared_error"))


def compute_unit_outputs(network, x):
    """Return each unit's outputs by id, reading the links one at a time."""
    outputs = {unit.id: column for unit, column in zip(network.inputs, x.T, strict=True)}
    for unit in network.neurons:
        terms = (network.get_value(link) * outputs.get(link.source, 1) for link in network.get_parameters(unit.id))
        outputs[unit.id] = reference.ACTIVATIONS[unit.activation](sum(terms, np.zeros(len(x)))) * (not unit.muted)
    return outputs


def assert_histogram_matches(histogram, values):
    assert histogram.counts.sum() == len(values)
    edges = np.linspace(histogram.low, histogram.high, BIN_COUNT + 1)
    assert histogram.counts.tolist() == np.histogram(values, edges)[0].tolist()
    assert histogram.zero_count == values.count(0)
    if values:
        expected = statistics.fmean(values), statistics.pstdev(values)
        assert (histogram.mean, histogram.deviation) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("seed", range(0, 80, 4))
def test_statistics_match_reference_on_graphs_with_skip_links_and_mixed_activations(seed):
    network, x, targets, loss = reference.build_random_problem(seed, row_count=20)
    network = network.with_parameters(network.parameters * (1 + seed % 12))
    experiment = build_experiment(network, x, targets)
    outputs = compute_unit_outputs(network, x)
    gradients = iter(reference.compute_exact_gradient(network, network.parameters, x, targets, loss))
    measured = measure_layers(experiment)
    for layer, actual in zip(network.layers, measured, strict=True):
        units = [unit for unit in layer.units if not unit.muted]
        assert_histogram_matches(actual.activations, [float(z) for unit in units for z in outputs[unit.id]])
        links = [link for unit in layer.units for link in network.get_parameters(unit.id) if link.source is not None]
        assert_histogram_matches(actual.weights, list(map(network.get_value, links)))
        gradient = np.fromiter(gradients, float, layer.values.size).reshape(layer.values.shape)
        expected_size = math.hypot(*gradient[:-1][layer.present[:-1]]) / math.sqrt(len(links) or 1)
        assert actual.gradient_size == pytest.approx(expected_size, rel=1e-6, abs=1e-14)
        # For both functions, f' / max f' = 1 − c², where c is the output rescaled to (−1, 1).
        centered = [outputs[unit.id] for unit in units if unit.activation == "tanh"]
        centered += [2 * outputs[unit.id] - 1 for unit in units if unit.activation == "sigmoid"]
        assert actual.saturated_count == sum((c * c > 0.98).sum() >= 18 for c in centered)
        assert actual.dead_count == sum(unit.activation == "relu" and max(outputs[unit.id]) == 0 for unit in units)
        assert actual.unit_count == len(units)
    assert measure_gradients(experiment) == [layer.gradient_size for layer in measured]


def test_dead_and_saturated_units_are_counted_by_their_own_activation():
    names = ["relu", "relu", "leaky_relu", "tanh", "sigmoid", "sigmoid", "step"]
    biases = [[-9, 0, -9, -9, 9, 0, -9], [0]]
    network = Network.from_arrays([np.ones((1, 7)), np.ones((7, 1))], biases, [names, "linear"])
    hidden, _output = measure_layers(build_experiment(network, np.linspace(-1, 1, 9)[:, None]))
    assert (hidden.unit_count, hidden.dead_count, hidden.saturated_count) == (7, 1, 2)


def test_gradient_size_does_not_underflow_in_64_layers():
    network = Network.from_arrays([[[1e-3]]] * 64, None, ["sigmoid"] * 64)
    sizes = measure_gradients(build_experiment(network, [[1.0]]))
    assert 0 < sizes[0] < 1e-200
    assert np.divide(sizes[1:-2], sizes[2:-1]) == pytest.approx(1e-3 / 4, rel=1e-3)


def test_overflowing_values_are_counted_and_omitted():
    network = Network.from_arrays([[[1e200]], [[1e200, 1e-200]], [[1], [1]]], None, ["linear"] * 3)
    _first, second, output = measure_layers(build_experiment(network, [[1.0], [-1.0], [0.0]]))
    assert (second.activations.overflow_count, second.activations.counts.sum()) == (2, 4)
    assert second.activations.deviation == pytest.approx(math.sqrt(0.5))
    assert not math.isfinite(output.gradient_size)


def test_sample_is_bounded_and_excludes_test_rows():
    x = np.zeros((1000, 784))
    x[::2] = 1
    network = Network.from_arrays([np.ones((784, 3)), np.ones((3, 1))], None, ["relu", "linear"])
    experiment = build_experiment(network, x)
    experiment = replace(experiment, data=replace(experiment.data, is_test=x[:, 0] == 1))
    hidden, _output = measure_layers(experiment)
    assert hidden.activations.counts.sum() == 3 * layer_statistics.MAX_SAMPLE_ROWS
    assert (hidden.dead_count, hidden.weights.counts.sum()) == (3, 784 * 3)


@pytest.mark.parametrize(("loss", "expected_count"), [("squared_error", 1), ("cross_entropy", 0)])
def test_output_saturates_only_if_the_loss_keeps_its_derivative(loss, expected_count):
    experiment = build_experiment(Network.from_arrays([[[20]]], None, ["sigmoid"]), [[1.0]])
    (output,) = measure_layers(replace(experiment, settings=Settings(loss=loss)))
    assert output.saturated_count == expected_count
