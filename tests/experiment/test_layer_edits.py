"""Typed architectures, and the weights and activations that new neurons get."""

import json

import numpy as np
import pytest

from perceptron_lab.data import truth_tables
from perceptron_lab.data.catalog import DATASETS
from perceptron_lab.errors import LabError
from perceptron_lab.experiment import edits, graph_edits, plab
from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.hand_calculation import build_hand_calculation
from perceptron_lab.experiment.training import trained
from perceptron_lab.insight.geometry.decision_lines import get_decision_level
from perceptron_lab.insight.trace import Address, Trace
from perceptron_lab.network import connections, growth
from perceptron_lab.network.activations import ACTIVATIONS
from perceptron_lab.network.edits import set_frozen, set_values
from perceptron_lab.network.layer import Parameter
from perceptron_lab.network.layer_sizes import parse_hidden_sizes
from perceptron_lab.network.model import Network
from perceptron_lab.network.resizing import resize_hidden_layers

CORNERS = [[0, 0], [0, 1], [1, 0], [1, 1]]


def test_hidden_sizes_are_parsed():
    assert [parse_hidden_sizes(text) for text in ("16, 16", "8-4", "[3 2]", "0")] == [[16, 16], [8, 4], [3, 2], []]
    for text in ("", "8,,8", "8, 0", "3x8", "1.5", "-4", "9" * 5000):
        with pytest.raises(LabError, match="layer sizes"):
            parse_hidden_sizes(text)


@pytest.mark.parametrize("seed", range(30))
def test_resizing_gives_a_dense_network_and_keeps_shared_weights(seed):
    rng = np.random.default_rng(seed)
    old, new = (rng.integers(1, 7, rng.integers(0, 4)).tolist() for _network in range(2))
    network = Network.dense([3, *old, 2], seed=seed)
    resized = resize_hidden_layers(network, new, "he" if seed % 2 else None)
    assert resized.shape == "-".join(map(str, [3, *new, 2]))
    assert all(layer.present.all() for layer in resized.layers)
    for before, after in zip(network.layers[:-1], resized.layers[:-1], strict=False):
        row_count, column_count = np.minimum(before.weights.shape, after.weights.shape)
        assert np.array_equal(before.weights[:row_count, :column_count], after.weights[:row_count, :column_count])


def test_widening_a_trained_network_keeps_its_outputs():
    network = Network.dense([2, 3, 4, 1])
    assert resize_hidden_layers(network, [32, 9]).predict(CORNERS) == pytest.approx(network.predict(CORNERS))


@pytest.mark.parametrize(("sizes", "limit"), [([10**20], "units"), ([3000, 3000], "weights"), ([1] * 64, "layers")])
def test_sizes_past_a_limit_are_refused(sizes, limit):
    with pytest.raises(LabError, match=f"at most .* {limit}"):
        graph_edits.set_hidden_sizes(example("xor"), sizes)


def test_layer_added_to_an_untrained_network_follows_the_initializer():
    experiment = edits.restarted(example("moons"), start="uniform")
    weights = graph_edits.add_layer(experiment).network.layers[-2].weights
    assert weights.all()
    assert abs(weights).max() <= 0.1
    weights = graph_edits.add_layer(trained(experiment)).network.layers[-2].weights
    assert np.array_equal(weights, np.eye(len(weights)))


def test_hand_wired_siblings_get_their_own_weights():
    experiment = example("xor")
    for _sibling in range(3):
        experiment = graph_edits.add_neuron(experiment)
    network, ids = experiment.network, sorted(experiment.network.locations)[-3:]
    for target in ids:
        network = connections.add_link(connections.add_link(network, 0, target), 1, target)
    assert len({network.get_value(link) for target in ids for link in network.get_parameters(target)[:-1]}) == 6


@pytest.mark.parametrize("is_cleared", [False, True])
def test_neurons_added_on_a_point_cloud_are_trainable(is_cleared):
    experiment = edits.with_data(example("first-neuron"), DATASETS["circle"].create_dataset())
    if is_cleared:
        experiment = graph_edits.add_neuron(graph_edits.clear_neurons(experiment))
    output_id = experiment.network.outputs[0].id
    for _sibling in range(4):
        experiment = graph_edits.add_neuron(experiment)
        new_id = max(experiment.network.locations)
        for link in ((0, new_id), (1, new_id), (new_id, output_id)):
            experiment = edits.on_network(connections.add_link, *link)(experiment)
    assert trained(experiment).score.train.accuracy > 0.9


def build_typed(x, targets, activation="sigmoid", **options):
    return build_hand_calculation(x, targets, [[[0.5], [-1]]], [[0.1]], [activation], learning_rate=0.1, **options)


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [3, 0, 2, 1]])
@pytest.mark.parametrize(
    ("activation", "negative_target"),
    [*((name, 0) for name in ACTIVATIONS if name != "softmax"), ("tanh", -1), ("sin", -1), ("linear", -1)],
)
def test_typed_xor_is_a_truth_table_with_the_typed_rows(activation, negative_target, order):
    x, labels = np.array(CORNERS)[order], np.array([0, 1, 1, 0])[order]
    targets = np.where(labels, 1, negative_target)
    experiment = plab.from_bytes(plab.to_bytes(build_typed(x, targets, activation, batch_size=1)), "xor.plab")
    assert experiment.data.is_truth_table
    assert (experiment.inputs.tolist(), experiment.targets.ravel().tolist()) == (x.tolist(), targets.tolist())
    midpoint = (negative_target + 1) / 2
    assert experiment.score.train.correct_count == ((experiment.predict(x).ravel() > midpoint) == labels).sum()
    if activation != "step":
        level = get_decision_level(experiment, experiment.network.outputs[0].id)
        assert ACTIVATIONS[activation].function(np.array(level)) == pytest.approx(midpoint)


def test_typed_order_and_target_encoding_need_file_version_2():
    cases = (CORNERS, "sigmoid"), (CORNERS[::-1], "sigmoid"), (CORNERS, "tanh")
    files = [plab.to_bytes(build_typed(x, [0, 1, 1, 0], activation)) for x, activation in cases]
    assert [json.loads(file)["version"] for file in files] == [1, 2, 2]


def test_typed_one_hot_xor_is_a_truth_table():
    targets = [[1, 0], [0, 1], [0, 1], [1, 0]]
    experiment = build_hand_calculation(CORNERS, targets, [np.eye(2)], [None], ["softmax"], learning_rate=0.1)
    assert experiment.data.is_truth_table
    assert experiment.targets.tolist() == targets


@pytest.mark.parametrize("targets", [[0, 0.5, 1, 0], [-1, 1, 1, -1], [-1, 1, 1, 0]])
def test_typed_targets_that_a_sigmoid_cannot_classify_are_a_regression(targets):
    experiment = build_typed(CORNERS, targets)
    assert experiment.data.is_regression
    assert experiment.targets.ravel().tolist() == targets


def test_resizing_a_typed_truth_table_keeps_its_function():
    table = build_typed([[1, 0], [0, 0], [1, 1], [0, 1]], [1, 0, 0, 0]).data
    for resized in (truth_tables.with_output_count(table, 2), truth_tables.with_input_count(table, 3)):
        assert resized.targets[:, 0].tolist() == [x[0] and not x[1] for x in resized.inputs.tolist()]


@pytest.mark.parametrize("route", ["canvas", "link", "layer"])
def test_neuron_added_beside_hidden_steps_gets_a_gradient(route):
    before = edits.with_data(example("xor-gates"), DATASETS["circle"].create_dataset())
    new_id, output_id = max(before.network.locations) + 1, before.network.outputs[0].id
    if route == "layer":
        experiment = graph_edits.add_to_layer(before, 1)
    elif route == "link":
        experiment = graph_edits.add_neuron(before, link=Parameter(0, before.network.hidden[0].id))
    else:
        experiment = edits.on_network(connections.add_link, 0, new_id)(graph_edits.add_neuron(before))
        experiment = edits.on_network(connections.add_link, new_id, output_id)(experiment)
    if route != "link":
        assert set(before.network.hidden) <= set(experiment.network.hidden)
        experiment = edits.on_network(set_values, {Parameter(new_id, output_id): 0.5})(experiment)
    assert Trace(experiment).value(Address("gradient", Parameter(0, new_id))) != 0
    assert graph_edits.add_to_layer(example("xor-gates"), 1).network.layers[0].activations == ["step"]


@pytest.mark.parametrize(("name", "output_activation"), [("circle", "sigmoid"), ("slope", "linear")])
def test_output_activation_follows_the_output_role(name, output_activation):
    before = graph_edits.clear_neurons(edits.with_data(example("circle"), DATASETS[name].create_dataset()))
    before = graph_edits.add_neuron(graph_edits.add_neuron(before))
    after = edits.on_network(connections.add_link, 2, 3)(before)
    assert [(unit.id, unit.activation) for unit in after.network.neurons] == [(2, "tanh"), (3, output_activation)]
    assert after.settings == before.settings


def test_resizing_keeps_skip_links_absent_links_and_frozen_links():
    network = Network.dense([2, 3, 2, 1])
    network = connections.add_link(connections.add_link(network, 1, 7, 0.25), 4, 7, 0.5)
    network = set_frozen(connections.remove_link(network, Parameter(0, 2)), [Parameter(1, 7)])
    widened = resize_hidden_layers(network, [5, 4])
    assert widened.predict(CORNERS) == pytest.approx(network.predict(CORNERS))
    assert resize_hidden_layers(widened, [3, 2]) == network
    expected = growth.add_layer(growth.remove_neuron(network, 1))
    assert resize_hidden_layers(network, [2, 2, 2]) == expected


def test_new_layers_follow_the_normal_initializers_deviation():
    experiment = graph_edits.set_hidden_sizes(edits.restarted(example("circle"), 0, "normal:0.01"), [40, 40])
    assert experiment.network.layers[1].weights.std() == pytest.approx(0.01, rel=0.1)
