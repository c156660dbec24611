from dataclasses import replace

import numpy as np
import pytest

from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.features import get_column_features
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.insight.geometry.decision_lines import compute_line
from perceptron_lab.insight.geometry.hidden_space import find_informative_pair
from perceptron_lab.insight.geometry.line_edits import solve_line_parameters
from perceptron_lab.insight.geometry.projection import measure_agreement, project_data, select_plane
from perceptron_lab.network.edits import set_values
from perceptron_lab.network.model import Network


def build_xor_experiment(seed, column_count=6):
    """Return a network that computes the XOR of two random directions, which no linear model finds."""
    rng = np.random.default_rng(seed)
    x, (u, v) = rng.normal(size=(300, column_count)), rng.normal(size=(2, column_count))
    weights = [np.column_stack([u + v, -u - v, u - v, v - u]), np.array([[3.0], [3], [-3], [-3]])]
    network = Network.from_arrays(weights, None, ["relu", "sigmoid"])
    data = Dataset.from_labels(x, ((x @ u) * (x @ v) > 0).astype(int))
    return Experiment(network, data, get_column_features(column_count))


@pytest.mark.parametrize("seed", range(4))
def test_projection_finds_the_two_directions_that_the_network_uses(seed):
    experiment = build_xor_experiment(seed, 6 + 10 * seed)
    x, linear = experiment.data.inputs, project_data(experiment.data)
    assert measure_agreement(experiment, select_plane(experiment)).fraction >= 0.99
    expected = np.mean((experiment.predict(linear.to_rows(linear.to_points(x))) > 0.5) == (experiment.predict(x) > 0.5))
    assert measure_agreement(experiment, linear).fraction == expected < 0.9


def test_points_round_trip_and_axes_or_an_untrained_network_skip_the_fit():
    experiment = build_xor_experiment(0)
    plane, points = select_plane(experiment), np.random.default_rng(0).normal(size=(5, 2))
    assert plane.to_points(plane.to_rows(points)) == pytest.approx(points)
    assert select_plane(experiment, (1, 2)).axes == (1, 2)
    assert select_plane(replace(experiment, network=Network.dense([6, 1]))) is project_data(experiment.data)


@pytest.mark.parametrize("column", [np.zeros(20), np.arange(20) * 1e150, np.where(np.arange(20) % 3, np.nan, 1)])
def test_constant_duplicate_and_missing_columns_give_a_finite_plane(column):
    data = Dataset.from_labels(np.zeros((20, 3)), np.arange(20) % 2)
    data = replace(data, inputs=np.tile(column[:, None], 3)).fit_scaling()
    plane = project_data(data)
    assert np.isfinite(plane.to_rows(plane.to_points(data.inputs))).all() and plane.extent.height > 0


def test_a_line_can_be_moved_in_a_projection():
    experiment = build_xor_experiment(1)
    plane, unit_id = select_plane(experiment), experiment.network.layers[0].units[0].id
    values = solve_line_parameters(experiment, plane, unit_id, np.array([1.0, 2]), np.array([0.0, 1]), np.ones(2))
    a, b, c = compute_line(replace(experiment, network=set_values(experiment.network, values)), plane, unit_id)
    assert (a / b, c / b) == pytest.approx((0, -2), abs=0.01)


def test_informative_pair_skips_dead_and_duplicate_neurons():
    x = np.random.default_rng(0).normal(size=(200, 3))
    first_layer = np.array([[0.0, 0, 1, 1, 0], [0, 0, 0, 0, 1], [0, 1, 0, 0, 0]])
    network = Network.from_arrays([first_layer, np.ones((5, 1))], None, ["tanh", "sigmoid"])
    data = Dataset.from_labels(x, (2 * x[:, 0] + x[:, 1] > 0).astype(int))
    units = network.layers[0].units
    assert find_informative_pair(Experiment(network, data, get_column_features(3))) == (units[2].id, units[4].id)
