"""A cost model of the NumPy forward pass, with which the GUI budgets each frame."""

import math
import timeit
from functools import cache

import numpy as np

from perceptron_lab.network.activations import Activation
from perceptron_lab.network.model import Network

_INPUT_NS, _SUM_NS, _WEIGHT_NS = 10, 2, 0.07


def estimate_seconds_per_row(network: Network) -> float:
    neuron_ns = sum(
        len(layer.kinds) * (_SUM_NS + sum(map(_measure_nanoseconds, layer.activations)))
        for layer in network.layout.layers
    )
    return (_INPUT_NS * len(network.inputs) + neuron_ns + _WEIGHT_NS * len(network.parameters)) / 1e9


@cache
def _measure_nanoseconds(activation: Activation) -> float:
    """Time `activation`, whose speed varies by processor. Rounding makes the result repeatable."""
    samples = np.linspace(-3, 3, 4096)
    seconds = min(timeit.repeat(lambda: activation.function(samples), number=1, repeat=5))
    return 2.0 ** round(math.log2(max(1.0, 1e9 * seconds / len(samples))))
