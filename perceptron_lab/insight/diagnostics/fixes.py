from dataclasses import replace
from typing import Any

import numpy as np

from perceptron_lab.experiment import edits
from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.graph_edits import reset_arrangement
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.insight.diagnostics.run_statistics import MAX_SAMPLE_ROWS, sample_training_rows
from perceptron_lab.network import growth
from perceptron_lab.network.activations import LEAKY_RELU, LINEAR, RELU, SIGMOID, SOFTMAX, TANH
from perceptron_lab.network.builder import NetworkBuilder
from perceptron_lab.network.edits import set_activation
from perceptron_lab.network.model import Network
from perceptron_lab.training.optimizers import ADAM
from perceptron_lab.training.settings import get_default_loss

NEW_LAYER_SIZE = 8
LARGE_INPUT = 10


def choose_output_activation(experiment: Experiment) -> str:
    data = experiment.data
    return (LINEAR if data.is_regression else SOFTMAX if len(data.classes) > 2 else SIGMOID).name


def rewind_with_settings(experiment: Experiment, /, **changes: Any) -> Experiment:
    return edits.with_settings(edits.restore_initial_weights(experiment), **changes)


def rewind_with_adam(experiment: Experiment) -> Experiment:
    return rewind_with_settings(experiment, optimizer=ADAM.name, learning_rate=0.01)


def reinitialize_weights(experiment: Experiment, initializer: str = "xavier") -> Experiment:
    """Reinitialize with `initializer` and the same seeds, and scale down the weights of large inputs."""
    restarted = edits.restarted(experiment, experiment.seed, initializer)
    experiment = replace(restarted, settings=experiment.settings)
    sample = experiment.encode_rows(sample_training_rows(experiment, MAX_SAMPLE_ROWS))
    network, magnitudes = experiment.network, abs(sample).max(axis=0, initial=0)
    divisors = np.ones_like(network.parameters)
    network.split_by_layer(divisors)[0][:-1] = np.where(magnitudes > LARGE_INPUT, magnitudes, 1)[:, None]
    values = np.where(network.trainable_mask, network.parameters / divisors, network.parameters)
    return edits.with_network(experiment, network.with_parameters(values))


def _replace_activation(experiment: Experiment, old: str, new: str) -> Experiment:
    ids = [unit.id for unit in experiment.network.hidden if unit.activation == old]
    return edits.on_network(set_activation, ids, new)(experiment)


def use_leaky_relu(experiment: Experiment) -> Experiment:
    return reinitialize_weights(_replace_activation(experiment, RELU.name, LEAKY_RELU.name), "he")


def use_tanh_and_adam(experiment: Experiment) -> Experiment:
    """Counter vanishing gradients: tanh's maximum derivative is 1 (sigmoid's is ¼), and Adam rescales steps."""
    experiment = rewind_with_adam(experiment)
    has_relu = any(RELU.name in layer.activations for layer in experiment.network.layers)
    experiment = _replace_activation(experiment, SIGMOID.name, TANH.name)
    return reinitialize_weights(experiment, "he" if has_relu else "xavier")


def use_tanh(activation: str, experiment: Experiment) -> Experiment:
    """Rewind, with tanh in the hidden neurons that have `activation`."""
    return edits.restore_initial_weights(_replace_activation(experiment, activation, TANH.name))


def use_example_network(experiment: Experiment) -> Experiment:
    return replace(example(experiment.data.source), data=experiment.data)


def widen_layers(width: int, experiment: Experiment) -> Experiment:
    """Restart with at least `width` neurons in each hidden layer. New neurons are fully connected."""
    builder = NetworkBuilder(experiment.network)
    for index, units in enumerate(experiment.network.layer_units[1:-1], 1):
        new_ids = [builder.add_unit(index, units[-1].activation) for _index in range(width - len(units))]
        builder.add_links(builder.get_ids(index - 1), new_ids, 0.0)
        builder.add_links(new_ids, builder.get_ids(index + 1), 0.0)
    return reinitialize_weights(edits.with_network(edits.start_new_run(experiment), builder.build_network()))


def deepen_network(experiment: Experiment) -> Experiment:
    """Restart with another hidden layer, and at least twice `NEW_LAYER_SIZE` neurons in each."""
    builder = NetworkBuilder(growth.add_layer(experiment.network))
    index = len(experiment.network.layers)
    builder.add_links(builder.get_ids(index - 1), builder.get_ids(index), 0.0)
    return widen_layers(
        2 * NEW_LAYER_SIZE, edits.with_network(edits.start_new_run(experiment), builder.build_network())
    )


def add_hidden_layer(experiment: Experiment) -> Experiment:
    old = experiment.network
    sizes = [len(old.inputs), NEW_LAYER_SIZE, len(old.outputs)]
    network = Network.dense(sizes, output=choose_output_activation(experiment))
    return reinitialize_weights(_use_adam(edits.start_new_run(replace(reset_arrangement(experiment), network=network))))


def _use_adam(experiment: Experiment) -> Experiment:
    settings = experiment.settings
    return edits.with_settings(
        experiment,
        optimizer=ADAM.name,
        loss=get_default_loss(experiment.network),
        learning_rate=0.02,
        batch_size=32,
        shuffle=True,
        epochs=settings.epochs and max(settings.epochs, 300),
    )
