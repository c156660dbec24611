"""Edits keep a network valid and preserve unrelated weights."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from perceptron_lab import LabError, Network
from perceptron_lab.data.catalog import DATASETS
from perceptron_lab.data.features import get_available_features
from perceptron_lab.data.truth_tables import build_truth_table
from perceptron_lab.experiment import edits
from perceptron_lab.experiment.examples import EXAMPLES, example
from perceptron_lab.experiment.training import Training, trained
from perceptron_lab.network import growth
from perceptron_lab.network.activations import ACTIVATIONS
from perceptron_lab.network.builder import NetworkBuilder
from perceptron_lab.network.edits import set_activation, set_frozen, set_values, update_units
from perceptron_lab.network.layer import Parameter
from tests.support.networks import get_parameter_states
from tests.support.reference import build_random_problem


def assert_valid_network(network):
    assert len(network.locations) == len(network.units)
    for layer, start in zip(network.layers, network.layer_offsets[1:], strict=False):
        assert layer.units
        assert layer.values.shape == (start - layer.first_source + 1, len(layer.units))
        assert np.isfinite(layer.values).all()
        assert layer.present[-1].all()
        assert not layer.values[~layer.present].any()
        assert not layer.frozen[~layer.present].any()


@pytest.mark.parametrize("seed", range(40))
def test_growing_and_shrinking_any_graph(seed):
    network, x, _targets, _loss = build_random_problem(seed)
    before, y = get_parameter_states(network), network.predict(x)
    assert get_parameter_states(NetworkBuilder(network).build_network()) == before

    wider = growth.add_input(network, 0)
    assert_allclose(wider.predict(np.column_stack([x[:, 0] + 1, x])), y, atol=1e-13)
    for layer_index in range(1, len(network.layers)):
        grown = growth.add_neuron(network, layer_index)
        assert_valid_network(grown)
        assert len(grown.layer_units[layer_index]) == len(network.layer_units[layer_index]) + 1
        assert before.items() <= get_parameter_states(grown).items()
        assert_allclose(grown.predict(x), y, atol=1e-13)
        assert get_parameter_states(growth.remove_neuron(grown, layer_index)) == before

        # A linear layer collapses into the adjacent links, unless one of those is frozen.
        linear = set_activation(network, [unit.id for unit in network.layer_units[layer_index]], "linear")
        linear = set_frozen(linear, before, False)
        collapsed = growth.remove_layer(linear, layer_index)
        assert_valid_network(collapsed)
        assert_allclose(collapsed.predict(x), linear.predict(x), atol=1e-12)
        kept = get_parameter_states(growth.remove_layer(network, layer_index))
        assert all(kept[key] == state for key, state in before.items() if state[1] and key in kept)

    for layer_index in range(1, len(network.layer_units)):
        deeper = growth.add_layer(network, layer_index)
        assert_valid_network(deeper)
        assert_allclose(growth.remove_layer(deeper, layer_index).predict(x), y, atol=1e-13)
        if deeper.layer_units[layer_index][0].activation != "sigmoid":
            identity = set_activation(deeper, [unit.id for unit in deeper.layer_units[layer_index]], "linear")
            assert_allclose(identity.predict(x), y, atol=1e-13)


def choose_random_edit(rng, experiment):
    def choose_one(options):
        return list(options)[rng.integers(len(options))]

    network = experiment.network
    layer_index, parameter = int(rng.integers(len(network.layer_units))), choose_one(get_parameter_states(network))
    outputs = [unit.id for unit in network.outputs]
    return choose_one(
        [
            edits.on_network(growth.add_neuron, layer_index),
            edits.on_network(growth.remove_neuron, max(layer_index, 1)),
            edits.on_network(growth.add_layer),
            edits.on_network(growth.remove_layer),
            edits.on_network(set_activation, choose_one([outputs, [parameter.target]]), choose_one(ACTIVATIONS)),
            edits.on_network(set_frozen, [parameter]),
            edits.on_network(set_values, {parameter: 0.5}),
            edits.on_network(update_units, [parameter.target], muted=True),
            lambda e: edits.with_feature(e, choose_one(get_available_features(2)), rng.random() < 0.6),
            lambda e: edits.with_data(
                e, DATASETS[choose_one([name for name in DATASETS if name != "digits"])].create_dataset(size=30)
            ),
            lambda e: edits.with_settings(e, optimizer=choose_one(["sgd", "momentum", "adam", "perceptron"])),
            lambda e: edits.with_settings(e, loss=choose_one(["squared_error", "cross_entropy"])),
            lambda e: edits.with_settings(e, patience=choose_one([None, 2]), batch_size=choose_one([None, 1, 7])),
            edits.restore_initial_weights,
            edits.restarted,
        ]
    )


@pytest.mark.parametrize("seed", range(30))
def test_random_edits_keep_the_experiment_trainable(seed):
    rng = np.random.default_rng(seed)
    names = [name for name in EXAMPLES if name not in ("digits", "five-sigmoids")]  # Large networks are slow to check.
    experiment = example(names[seed % len(names)])
    for edit_index in range(25):
        try:
            experiment = choose_random_edit(rng, experiment)(experiment)
        except LabError:
            continue
        assert_valid_network(experiment.network)
        assert len(set(experiment.features)) == len(experiment.network.inputs)
        assert len(experiment.names) == len(experiment.network.units)
        if not experiment.fits_data:  # Only removing an output does this.
            experiment = edits.with_rows(experiment, experiment.data)
        assert experiment.score.train.row_count
        training = Training(experiment)
        if (edit_index + seed) % 5:  # Most edits change the shape, and `advance` compiles a kernel for each shape.
            continue
        training.advance(3)
        frozen = {key: state for key, state in get_parameter_states(experiment.network).items() if state[1]}
        experiment = training.experiment
        assert frozen.items() <= get_parameter_states(experiment.network).items()
        assert experiment.initial_network.has_same_structure(experiment.network)


def test_restoring_initial_weights_reproduces_the_run():
    start = edits.with_settings(example("moons"), epochs=5)
    end = trained(start)
    back = edits.restore_initial_weights(end)
    assert back.network == start.network != end.network
    assert not back.progress.has_started
    assert not len(back.history.epochs)
    assert trained(back).network == end.network


def test_restoring_initial_weights_keeps_a_neuron_added_mid_run():
    start = edits.with_settings(example("moons"), epochs=5)
    grown = edits.on_network(growth.add_neuron, 1)(trained(start))
    assert edits.restore_initial_weights(trained(grown)).network == growth.add_neuron(start.network, 1)


def test_compatible_data_keeps_the_network_and_settings():
    start = example("and")
    for name in ("nand", "or", "xor", "spiral"):
        after = edits.with_data(start, DATASETS[name].create_dataset())
        assert (after.network, after.settings, after.data.source) == (start.network, start.settings, name)


@pytest.mark.parametrize(
    ("data", "activations", "loss"),
    [
        (DATASETS["clusters"].create_dataset(), ["softmax"] * 5, "cross_entropy"),
        (DATASETS["moons"].create_dataset(), ["sigmoid"], "cross_entropy"),
        (DATASETS["hills"].create_dataset(), ["linear"], "squared_error"),
        (build_truth_table([[0, 0, 0], [0, 1, 1], [0, 1, 1], [1, 1, 0]]), ["sigmoid"] * 3, "cross_entropy"),
    ],
)
def test_outputs_and_loss_adapt_to_the_data(data, activations, loss):
    start = example("pinwheel")
    after = edits.with_data(start, data)
    assert [unit.activation for unit in after.network.outputs] == activations
    assert after.settings.loss == loss
    assert after.network.layers[0] is start.network.layers[0]


def test_softmax_is_rejected_for_multi_label_targets():
    adder = edits.with_data(example("xor"), build_truth_table([[0, 0], [0, 1], [0, 1], [1, 0]]))
    with pytest.raises(LabError, match="add up to 1"):
        Training(edits.on_network(set_activation, [adder.network.outputs[0].id], "softmax")(adder))


def test_added_features_are_ordered_and_preserve_outputs():
    start = experiment = example("circle")
    for feature in reversed(get_available_features(2)):
        experiment = edits.with_feature(experiment, feature, True)
    assert list(experiment.names.values())[:7] == ["x₁", "x₂", "x₁²", "x₂²", "x₁x₂", "sin x₁", "sin x₂"]
    assert_allclose(experiment.encode_inputs(np.array([[2.0, 3]])), [[2, 3, 4, 9, 6, np.sin(2), np.sin(3)]])
    assert_allclose(experiment.score.outputs, start.score.outputs, atol=1e-14)


@pytest.mark.parametrize("rows", [[7], [9, 2, 2], slice(None, None, 5), np.arange(0)])
def test_encode_rows_matches_indexing_all_inputs(rows):
    experiment = example("iris")
    for feature in get_available_features(4):
        experiment = edits.with_feature(experiment, feature, True)
    assert experiment.data.scaling
    np.testing.assert_array_equal(experiment.encode_rows(rows), experiment.inputs[rows])


@pytest.mark.parametrize(
    ("start", "std"),
    [("xavier", (2 / 300) ** 0.5), ("he", (2 / 200) ** 0.5), ("uniform", 0.1 / 3**0.5), ("zeros", 0)],
)
def test_initializers_have_the_expected_distribution(start, std):
    network = set_values(Network.dense([200, 100]), {Parameter(0, 200): 0.25, Parameter(None, 201): 3})
    network = set_frozen(network, [Parameter(0, 200)])
    fresh = network.restarted(1, start)
    assert fresh.layers[0].weights[1:].std() == pytest.approx(std, rel=0.02)
    assert not fresh.layers[0].biases.any()
    assert fresh.get_value(Parameter(0, 200)) == 0.25
    assert fresh == network.restarted(1, start)
    assert (fresh == network.restarted(2, start)) == (start == "zeros")


@pytest.mark.filterwarnings("error")
def test_removing_a_layer_of_huge_weights_leaves_finite_ones():
    network = Network.dense([1, 1, 1], hidden="linear")
    huge = network.with_parameters(np.full(len(network.parameters), 1e308))
    assert np.isfinite(growth.remove_layer(huge).parameters).all()
