"""Small experiments for tests of exports and imports."""

from dataclasses import replace

import numpy as np

import perceptron_lab as lab
from perceptron_lab.data.catalog import DATASETS
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.features import get_available_features, get_column_features
from perceptron_lab.experiment.defaults import get_default_output
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.interop.export.formats import FORMATS
from perceptron_lab.network.activations import ACTIVATIONS
from perceptron_lab.network.layer import Layer, Unit
from perceptron_lab.network.model import Network
from perceptron_lab.training.settings import Settings, get_default_loss

HIDDEN = [name for name in ACTIVATIONS if name != "softmax"]


def build_random_graph(rng, input_count, output_count, activations, sample_weights):
    """Build a network with skip, absent and frozen links, mixed activations and muted units."""
    sizes = [*rng.integers(1, 5, rng.integers(0, 4)).tolist(), output_count]
    layers, start = [], input_count
    for k, size in enumerate(sizes):
        is_last = k == len(sizes) - 1
        units = [
            Unit(start + i, str(rng.choice(activations)), muted=not is_last and rng.random() < 0.15)
            for i in range(size)
        ]
        if is_last and size > 1 and len(activations) > 1 and rng.random() < 0.5:
            units = [replace(unit, activation="softmax") for unit in units]
        first = int(rng.integers(0, start + 1))
        present = rng.random((start - first + 1, size)) < 0.8
        present[-1] = True
        frozen = present & (rng.random(present.shape) < 0.1)
        layers.append(Layer(tuple(units), first, sample_weights(present.shape) * present, present, frozen))
        start += size
    return Network(tuple(map(Unit, range(input_count))), tuple(layers))


def build_random_experiment(seed):
    rng = np.random.default_rng(seed)
    column_count, output_count = rng.integers(1, 4, 2).tolist()
    x = rng.normal(3, 2, (30, column_count))
    if seed % 2:
        data = Dataset.from_arrays(x, rng.normal(500, 90, (30, output_count)))
    else:
        data = Dataset.from_labels(x, np.arange(30) % max(2, output_count))
    if seed % 3:
        data = replace(data, inputs=np.where(rng.random(x.shape) < 0.1, np.nan, x)).fit_scaling()
    features = tuple(
        feature for feature in get_available_features(column_count) if rng.random() < 0.7
    ) or get_column_features(1)
    network = build_random_graph(rng, len(features), output_count, HIDDEN, lambda shape: rng.normal(size=shape))
    return Experiment(network, data, features, Settings("squared_error"))


def build_experiment(optimizer="sgd", activation="tanh", dataset="moons", **options):
    is_softmax = activation == "softmax"  # Valid only in an output layer with several units.
    data = DATASETS["clusters" if is_softmax else dataset].create_dataset(size=40)
    output = "step" if optimizer == "perceptron" else get_default_output(data)
    input_count = data.inputs.shape[1]
    network = lab.Network.dense([input_count, 3, data.output_count], "tanh" if is_softmax else activation, output)
    settings = Settings(get_default_loss(network), optimizer, learning_rate=0.01, shuffle=False, epochs=2, **options)
    return Experiment(network, data, get_column_features(input_count), settings)


def execute_export(experiment, format_name):
    namespace = {"__name__": "exported"}
    exec(FORMATS[format_name].serialize(experiment, False), namespace)
    return namespace
