"""Reduces a wide network to two inputs by folding a slice's fixed columns into the biases."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from perceptron_lab.experiment.model import Experiment
from perceptron_lab.insight.geometry.decision_lines import linearize_inputs
from perceptron_lab.insight.geometry.input_slice import InputSlice
from perceptron_lab.network.layer import Layer
from perceptron_lab.network.model import Network

# Folding changes rounding, which would affect ties in small networks.
_MAX_UNFOLDED_INPUTS = 16


@lru_cache(maxsize=2)
def fold_network(experiment: Experiment, input_slice: InputSlice) -> Network | None:
    """Return an equivalent network on the (x, y) of `input_slice`, or None if folding does not apply."""
    network, input_count = experiment.network, len(experiment.features)
    if input_count <= _MAX_UNFOLDED_INPUTS or any(feature.kind != "column" for feature in experiment.features):
        return None
    origin, slopes = linearize_inputs(experiment, input_slice)
    layers = []
    for layer in network.layers:
        first = layer.first_source
        if first >= input_count:
            layers.append(replace(layer, first_source=first - input_count + 2))
            continue
        weights, remaining = layer.values[: input_count - first], layer.values[input_count - first :]
        with np.errstate(all="ignore"):
            values = np.vstack([slopes[:, first:] @ weights, remaining])
            values[-1] += origin[first:] @ weights
        layers.append(Layer.from_values(layer.units, 0, values))
    return Network(network.inputs[:2], tuple(layers))
