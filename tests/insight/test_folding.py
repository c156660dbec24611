import numpy as np
import pytest

from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.features import Feature, get_column_features
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.insight.geometry.folding import fold_network
from perceptron_lab.insight.geometry.heatmaps import predict_points
from perceptron_lab.insight.geometry.input_slice import build_slice
from perceptron_lab.network.builder import NetworkBuilder
from perceptron_lab.network.model import Network


@pytest.mark.parametrize("has_skip_links", [False, True])
def test_folded_network_gives_the_same_outputs(has_skip_links):
    x = np.random.default_rng(0).normal(500, 30, (50, 40))
    data, network = Dataset.from_arrays(x, x[:, 0]).fit_scaling(), Network.dense([40, 5, 3, 1], output="linear")
    if has_skip_links:
        builder = NetworkBuilder(network)
        builder.add_links([network.inputs[7].id, network.inputs[9].id], builder.get_ids(-1), np.array([[0.5], [-2]]))
        network = builder.build_network()
    experiment, input_slice = (
        Experiment(network, data, get_column_features(40)),
        build_slice(data, (9, 2), ((7, 530.0),)),
    )
    points = input_slice.extent.build_grid(9, 9)
    assert len(fold_network(experiment, input_slice).inputs) == 2
    np.testing.assert_allclose(
        predict_points(experiment, input_slice, points), experiment.predict(input_slice.to_rows(points))
    )


def test_unfoldable_wide_network_is_evaluated_in_blocks():
    x = np.random.default_rng(0).normal(size=(50, 300))
    features = (*get_column_features(300), Feature("sine", (0,)))
    experiment = Experiment(Network.dense([301, 4, 1], output="linear"), Dataset.from_arrays(x, x[:, 0]), features)
    input_slice = build_slice(experiment.data, (0, 2), ())
    points = input_slice.extent.build_grid(31, 31)
    assert fold_network(experiment, input_slice) is None
    np.testing.assert_allclose(
        predict_points(experiment, input_slice, points), experiment.predict(input_slice.to_rows(points))
    )
