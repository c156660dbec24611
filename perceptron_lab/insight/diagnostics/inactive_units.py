"""Dead and saturated units: those whose derivative passes almost no gradient back."""

from typing import NamedTuple

import numpy as np

from perceptron_lab.arrays import Bools, Floats
from perceptron_lab.network.activations import RELU
from perceptron_lab.network.model import Network

SATURATION_RATIO = 0.02  # Relative to the activation's maximum derivative.
SATURATED_ROW_FRACTION = 0.9


class InactiveUnits(NamedTuple):
    """Masks over `network.units`. Inputs and muted units are in neither."""

    is_dead: Bools  # A ReLU whose output is 0 for every row.
    is_saturated: Bools  # A sigmoid or tanh whose derivative is nearly 0 for `SATURATED_ROW_FRACTION` of the rows.


def find_inactive_units(network: Network, pre_activations: Floats, outputs: Floats) -> InactiveUnits:
    """Classify the units of `network` from one forward pass, whose matrices are indexed [unit, row]."""
    is_dead, is_saturated = np.zeros((2, len(network.units)), bool)
    for layer in network.layout.layers:
        a, z = pre_activations[layer.units], outputs[layer.units]
        for activation, mask in layer.activations.items():
            if activation is RELU:
                is_dead[layer.units] |= np.ravel(mask) & ~z.any(axis=1)
            elif activation.can_saturate:
                threshold = SATURATION_RATIO * activation.derivative(0.0, activation.function(0.0))
                with np.errstate(all="ignore"):
                    row_fractions = (activation.derivative(a, z) < threshold).mean(axis=1)
                is_saturated[layer.units] |= np.ravel(mask) & (row_fractions >= SATURATED_ROW_FRACTION)
    return InactiveUnits(is_dead, is_saturated)
