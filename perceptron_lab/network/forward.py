"""The forward pass. Layer by layer, each unit j computes a_j = Σ w_ij·z_i + b_j and z_j = f(a_j).

Matrices of values are indexed [unit, row]. Training traces this same code, and `training/jit` compiles the trace.
"""

import numpy as np

from perceptron_lab.arrays import Floats
from perceptron_lab.network.activations import STEP, Values
from perceptron_lab.network.layout import PackedLayout

# A sum this small relative to its terms is rounding error, which must not make a step unit fire.
ZERO_TOLERANCE = 16 * 2.0**-52


def forward(
    layout: PackedLayout, parameters: Floats, pre_activations: Floats, outputs: Floats, masks: Floats | None = None
) -> None:
    """Fill `pre_activations` and `outputs` for every neuron. `outputs` already holds the inputs.

    `masks` is for dropout: 0 for a dropped hidden unit, and 1 / (1 − p) for a kept one.
    """
    for layer in layout.layers:
        w, b = layer.get_weights(parameters), layer.get_biases(parameters)
        x, a, z = outputs[layer.sources], pre_activations[layer.units], outputs[layer.units]

        # 1. The weighted sums: a_j = Σ w_ij·x_i + b_j
        a[:] = w.T @ x + b
        if STEP in layer.activations:
            np.copyto(a, snap_to_zero(a, abs(w).T @ abs(x) + abs(b)), where=layer.activations[STEP])

        # 2. The activations: z_j = f(a_j)
        for activation, mask in layer.activations.items():
            np.copyto(z, activation.function(a), where=mask)
        if masks is not None and layer is not layout.layers[-1]:
            z[:] = z * masks[layer.units]


def snap_to_zero(total: Values, magnitude: Values) -> Values:
    """Return 0 if `total` is negligible against `magnitude` = Σ|terms|, so that 0.1 + 0.2 − 0.3 is 0."""
    return np.where(abs(total) - ZERO_TOLERANCE * magnitude <= 0, 0.0, total)
