"""The forward and backward passes on NumPy, for scoring and inspection. They need no compilation."""

from typing import NamedTuple

import numpy as np

from perceptron_lab.arrays import Floats
from perceptron_lab.data.images.dataset import PixelRows
from perceptron_lab.network.model import Network
from perceptron_lab.training.backward import backward, compute_loss
from perceptron_lab.training.losses import CROSS_ENTROPY, LOSSES, PassBuffers
from perceptron_lab.training.settings import Settings


class PassResult(NamedTuple):
    loss: float
    buffers: PassBuffers
    gradient: Floats  # Laid out like `network.parameters`.


def run_forward(
    network: Network, x: Floats, targets: Floats, loss: str, row_weight: float, masks: Floats | None = None
) -> tuple[float, PassBuffers]:
    """Return the loss of rows `x`, each weighted by `row_weight`, and the filled buffers."""
    pre_activations, outputs = network.run_forward(x, masks)
    row_weights = np.full((1, len(x)), row_weight * LOSSES[loss].factor(len(network.outputs)))
    output_gradients, deltas = np.zeros((2, *pre_activations.shape))
    buffers = PassBuffers(
        pre_activations, outputs, output_gradients, deltas, targets.T, np.empty_like(row_weights), row_weights, masks
    )
    with np.errstate(all="ignore"):
        return float(compute_loss(network.layout, buffers, loss == CROSS_ENTROPY.name)), buffers


def run_passes(
    network: Network, x: Floats, targets: Floats, settings: Settings, masks: Floats | None = None
) -> PassResult:
    """Run both passes on the batch `x`. The gradient excludes the penalties. Only `masks` applies dropout."""
    loss_name = settings.get_effective().loss
    loss, buffers = run_forward(network, x, targets, loss_name, 1 if settings.sum_rows else 1 / len(x), masks)
    if settings.is_perceptron:
        buffers.deltas[:] = buffers.output_gradients
    gradient = np.zeros_like(network.parameters)
    has_deltas = loss_name == CROSS_ENTROPY.name or settings.is_perceptron
    with np.errstate(all="ignore"):
        backward(network.layout, network.parameters, buffers, gradient, has_deltas)
    return PassResult(loss, buffers, gradient)


def evaluate_rows(network: Network, x: Floats | PixelRows, targets: Floats, loss: str) -> tuple[Floats, Floats]:
    """Return the outputs (rows, outputs) for `x`, and each row's loss."""
    y, losses = np.empty(targets.shape), np.empty(len(x))
    for rows in network.split_rows(len(x)):
        buffers = run_forward(network, x[rows], targets[rows], loss, 1.0)[1]
        y[rows] = buffers.outputs[network.layer_offsets[-2] :].T
        losses[rows] = buffers.row_losses[0] * buffers.row_weights[0]
    return y, losses
