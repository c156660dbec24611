"""Examples on truth tables."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from perceptron_lab.data.catalog import DATASETS
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.features import get_column_features
from perceptron_lab.data.truth_tables import build_truth_table
from perceptron_lab.experiment.examples.entry import Example, ExperimentFactory
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.network.builder import NetworkBuilder
from perceptron_lab.network.gates import GATES as GATE_NEURONS
from perceptron_lab.network.model import Network
from perceptron_lab.training.settings import Settings
from perceptron_lab.translation import N_, _

GATES = N_("Logic gates")
PERCEPTRON_RULE = Settings("squared_error", "perceptron", learning_rate=0.1, shuffle=False)


def _build_step_network(source: str, weights: Sequence[Any], biases: Sequence[Any]) -> Experiment:
    network = Network.from_arrays(weights, biases, ["step"] * len(weights))
    return Experiment(network, DATASETS[source].create_dataset(), get_column_features(2), PERCEPTRON_RULE)


def _create_gate_factory(source: str, w1: float, w2: float, bias: float) -> ExperimentFactory:
    return partial(_build_step_network, source, [[[w1], [w2]]], [[bias]])


# The gates' weights are those of Saito, Deep Learning from Scratch, chapter 2.
_XOR_GATES = partial(_build_step_network, "xor", [[[-0.5, 0.5], [-0.5, 0.5]], [[0.5], [0.5]]], [[0.7, -0.2], [-0.7]])


def _build_from_gates(data: Dataset, *layers: Sequence[tuple[str, int, int]]) -> Experiment:
    """Build `layers` of (gate name, source, source). Units are indexed from 0, inputs first."""
    builder = NetworkBuilder(Network.dense([2, 1]))
    builder.remove_units(builder.get_ids(1))
    builder.layer_units[1:] = [[] for _layer in layers]
    ids = builder.get_ids(0)
    for layer_index, layer in enumerate(layers, start=1):
        for name, *sources in layer:
            gate = GATE_NEURONS[name]
            ids.append(builder.add_unit(layer_index, "step", gate.bias))
            builder.add_links([ids[i] for i in sources], ids[-1:], [[weight] for weight in gate.weights])
    return Experiment(builder.build_network(), data, get_column_features(2), PERCEPTRON_RULE)


def _build_xor_nands() -> Experiment:
    layers = [("NAND", 0, 1)], [("NAND", 0, 2), ("NAND", 1, 2)], [("NAND", 3, 4)]
    return _build_from_gates(DATASETS["xor"].create_dataset(), *layers)


def _build_half_adder() -> Experiment:
    data = replace(build_truth_table([(0, 0), (1, 0), (1, 0), (0, 1)]), target_names=(_("sum"), _("carry")))
    return _build_from_gates(data, [("NAND", 0, 1), ("OR", 0, 1)], [("AND", 2, 3), ("AND", 0, 1)])


EXAMPLES = (
    Example("first-neuron", GATES, N_("One neuron, set wrong for AND"), _create_gate_factory("and", 0.9, 0.3, -0.6)),
    Example("and", GATES, N_("AND from one neuron"), _create_gate_factory("and", 0.5, 0.5, -0.7)),
    Example("nand", GATES, N_("NAND from one neuron"), _create_gate_factory("nand", -0.5, -0.5, 0.7)),
    Example("or", GATES, N_("OR from one neuron"), _create_gate_factory("or", 0.5, 0.5, -0.2)),
    Example("and-threshold", GATES, N_("AND with weights 1, 1 and threshold 1"), _create_gate_factory("and", 1, 1, -1)),
    Example("or-threshold", GATES, N_("OR with weights 1, 1 and threshold 0"), _create_gate_factory("or", 1, 1, 0)),
    Example("xor-gates", GATES, N_("XOR wired from NAND, OR and AND"), _XOR_GATES, is_for_training=False),
    Example("xor-nands", GATES, N_("XOR wired from four NANDs"), _build_xor_nands, is_for_training=False),
    Example("half-adder", GATES, N_("Half adder: a sum and a carry"), _build_half_adder, is_for_training=False),
)
