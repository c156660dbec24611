"""The loss and the backward pass: the chain rule, from the outputs to the first layer."""

import numpy as np

from perceptron_lab.arrays import Floats
from perceptron_lab.network.activations import SOFTMAX, Values
from perceptron_lab.network.layout import PackedLayout
from perceptron_lab.training.losses import PassBuffers, compute_cross_entropy, compute_squared_error


def compute_loss(layout: PackedLayout, buffers: PassBuffers, is_cross_entropy: bool) -> Values:
    """Return the loss of a forward pass, and store its gradient at the output layer in `buffers`."""
    last = layout.layers[-1]
    a, y, t = buffers.pre_activations[last.units], buffers.outputs[last.units], buffers.targets
    if is_cross_entropy:  # The activation's derivative cancels: δ = y − t
        buffers.deltas[last.units] = (y - t) * buffers.row_weights
        buffers.row_losses[:] = compute_cross_entropy(a, y, t, SOFTMAX in last.activations)
    else:  # ∂L/∂y = y − t
        buffers.output_gradients[last.units] = (y - t) * buffers.row_weights
        buffers.row_losses[:] = compute_squared_error(y, t)
    return (buffers.row_losses * buffers.row_weights).sum()


def backward(
    layout: PackedLayout, parameters: Floats, buffers: PassBuffers, out: Floats, has_deltas: bool, scale: Values = 1
) -> None:
    """Add `scale`·∂L/∂w to `out` for every weight and bias. Plain SGD passes `parameters` itself, and −rate.

    `has_deltas` is true if the loss already stored the outputs' δ = ∂L/∂a, and not only ∂L/∂y.
    """
    for layer in reversed(layout.layers):
        a, z = buffers.pre_activations[layer.units], buffers.outputs[layer.units]
        dz, deltas = buffers.output_gradients[layer.units], buffers.deltas[layer.units]
        if buffers.masks is not None and layer is not layout.layers[-1]:
            # Dropout scales the gradient as it did the output. f' needs the output before that scaling.
            dz, z = dz * buffers.masks[layer.units], z / np.maximum(buffers.masks[layer.units], 1)

        # 1. Through the activation: δ_j = ∂L/∂z_j · f'(a_j)
        if not (has_deltas and layer is layout.layers[-1]):
            for activation, mask in layer.activations.items():
                np.copyto(deltas, dz * activation.derivative(a, z), where=mask)
            if SOFTMAX in layer.activations:  # Raising one output lowers the others.
                deltas[:] = deltas - z * deltas.sum(axis=0)

        # 2. Through the weights: ∂L/∂z_i = Σ w_ij·δ_j. The network's inputs need no gradient.
        first = max(layer.first_source, layout.layers[0].start)
        if first < layer.source_stop:
            w = layer.get_weights(parameters)[first - layer.first_source :]
            buffers.output_gradients[first : layer.source_stop] += w @ deltas

        # 3. The gradients: ∂L/∂w_ij = δ_j·z_i and ∂L/∂b_j = δ_j, summed over the rows
        layer.get_weights(out)[:] += scale * (buffers.outputs[layer.sources] @ deltas.T)
        layer.get_biases(out)[:] += scale * deltas.sum(axis=1, keepdims=True)
