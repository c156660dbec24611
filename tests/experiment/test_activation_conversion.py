from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from perceptron_lab.data.catalog import DATASETS
from perceptron_lab.data.features import get_column_features
from perceptron_lab.data.truth_tables import build_truth_table
from perceptron_lab.experiment import edits
from perceptron_lab.experiment.activation_conversion import convert_sigmoids_to_steps, convert_steps_to_sigmoids
from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.examples.gates import PERCEPTRON_RULE
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.training import trained
from perceptron_lab.insight.diagnostics.gates import identify_gates
from perceptron_lab.network.model import Network

GATES = {
    "first-neuron": [],
    "and-threshold": ["AND"],
    "or-threshold": ["OR"],
    "nand": ["NAND"],
    "xor-gates": ["NAND", "OR", "AND"],
    "xor-nands": ["NAND"] * 4,
    "half-adder": ["NAND", "OR", "AND", "AND"],
}


def build_step_experiment(weights, biases):
    network = Network.from_arrays(weights, biases, ["step"] * len(weights))
    inputs = len(network.inputs)
    table = build_truth_table(np.zeros((2**inputs, len(network.outputs))))
    return Experiment(network, table, get_column_features(inputs), PERCEPTRON_RULE)


def with_dataset(experiment, source):
    return edits.with_data(experiment, DATASETS[source].create_dataset())


@pytest.mark.parametrize("name", GATES)
def test_examples_compute_their_named_gates(name):
    assert list(identify_gates(example(name)).values()) == GATES[name]
    assert example(name).score.is_misclassified.any() == (name == "first-neuron")


@pytest.mark.parametrize(
    ("weights", "threshold", "name"),
    [((-1, -1), -1, "NOR"), ((0.1, 0.2), 0.3, None), ((-1,), -1, "NOT"), ((1, 1, 1), 1, "MAJORITY")],
)
def test_a_tie_does_not_fire(weights, threshold, name):
    assert identify_gates(build_step_experiment([np.c_[list(weights)]], [[-threshold]])).get(len(weights)) == name


def test_only_a_neuron_that_reads_bits_is_a_gate():
    assert list(identify_gates(with_dataset(example("xor-gates"), "circle")).values()) == ["AND"]
    assert "XOR" not in identify_gates(trained(example("xor"))).values()


@pytest.mark.parametrize("name", ["xor-gates", "xor-nands", "half-adder"])
def test_conversion_preserves_gate_names_and_learning_rate(name):
    hard = example(name)
    assert identify_gates(convert_steps_to_sigmoids(hard)) == identify_gates(hard)
    assert (
        convert_sigmoids_to_steps(convert_steps_to_sigmoids(hard)).settings.learning_rate == hard.settings.learning_rate
    )


@pytest.mark.parametrize("seed", range(150))
def test_conversion_round_trip_preserves_any_truth_table(seed):
    rng = np.random.default_rng(seed)
    sizes, scale = rng.integers(1, 5, rng.integers(2, 8)), rng.choice([1, 0.1, 1e-9, 1e9])
    hard = build_step_experiment(
        [rng.integers(-3, 4, shape) * scale for shape in pairwise(sizes)],
        [rng.integers(-3, 4, size) * scale for size in sizes[1:]],
    )
    soft = convert_steps_to_sigmoids(hard)
    assert abs(soft.score.outputs - hard.score.outputs).max() <= 0.4
    assert np.array_equal(convert_sigmoids_to_steps(soft).score.outputs, hard.score.outputs)
    assert convert_sigmoids_to_steps(soft).settings.is_perceptron


@pytest.mark.parametrize("source", ["and", "circle"])
@pytest.mark.parametrize("weights", [(-0.82, 0.03, 0.81), (-0.82, -0.01, 0.825), (0.02, -0.82, -0.01)])
def test_conversion_keeps_weights_small(source, weights):
    hard = with_dataset(build_step_experiment([np.c_[list(weights[:2])]], [weights[2:]]), source)
    soft = convert_steps_to_sigmoids(hard)
    assert abs(soft.network.layers[0].weights).max() <= 11
    assert np.array_equal(soft.score.outputs > 0.5, hard.score.outputs)


def test_conversion_moves_the_threshold_off_a_tie():
    soft = convert_steps_to_sigmoids(example("and-threshold"))
    assert soft.network.parameters.tolist() == [3, 3, -4.5]
    assert abs(soft.score.outputs.ravel() - [0, 0, 0, 1]).max() <= 0.4


@pytest.mark.parametrize("name", ["xor-gates", "xor-nands", "and-threshold"])
@pytest.mark.parametrize("source", ["or", "nand", "and", "blobs"])
def test_converted_network_learns_other_targets(name, source):
    assert trained(with_dataset(convert_steps_to_sigmoids(example(name)), source)).score.train.accuracy == 1


def test_conversion_to_steps_shifts_a_threshold_to_preserve_the_table():
    network = Network.from_arrays([[[1.0]], [[20.0]]], [[0.5], [-19.0]], ["sigmoid"] * 2)
    soft = replace(build_step_experiment([[[1]]], [[0]]), network=network)
    assert not soft.score.is_misclassified.any()
    assert not convert_sigmoids_to_steps(soft).score.is_misclassified.any()
