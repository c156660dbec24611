"""Loss functions and their derivatives. `y` is an output, `t` its target and `a` its pre-activation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from perceptron_lab.arrays import Floats
from perceptron_lab.network.activations import Values
from perceptron_lab.translation import N_


@dataclass(frozen=True)
class Loss:
    name: str
    title: str
    # For a squared error: the coefficient of ½·Σ(y − t)², given the output count.
    factor: Callable[[int], float] = lambda output_count: 1.0


CROSS_ENTROPY = Loss("cross_entropy", N_("Cross-entropy"))
SQUARED_ERROR = Loss("squared_error", N_("Squared error"))
# Textbooks differ in the coefficient.
SUM_SQUARED_ERROR = Loss("sum_squared_error", N_("Sum of squares"), lambda output_count: 2.0)
MEAN_SQUARED_ERROR = Loss("mean_squared_error", N_("Mean square"), lambda output_count: 2 / output_count)
LOSSES = {loss.name: loss for loss in (CROSS_ENTROPY, SQUARED_ERROR, SUM_SQUARED_ERROR, MEAN_SQUARED_ERROR)}
# `train` is the row-weighted mean of an epoch's batch losses. The others are measured on the weights at its end.
LOSS_NAMES = ("train", "validation", "test", "train_end")


class PassBuffers(NamedTuple):
    """The intermediate values of both passes for one block of rows, each indexed [unit, row]."""

    pre_activations: Floats  # a
    outputs: Floats  # z
    output_gradients: Floats  # ∂L/∂z
    deltas: Floats  # δ = ∂L/∂a
    targets: Floats  # t, for the outputs only
    row_losses: Floats  # [1, row]: each row's unweighted loss
    row_weights: Floats  # [1, row]: each row's weight in the batch loss
    masks: Floats | None = None  # Dropout's factor on each hidden unit's z


def compute_squared_error(y: Values, t: Values) -> Values:
    """L = ½·Σ(y − t)², for each row."""
    error = y - t
    return (0.5 * error * error).sum(axis=0)


def compute_cross_entropy(a: Values, y: Values, t: Values, is_softmax: bool) -> Values:
    """L = −Σ t·log y for each row, computed from `a` to avoid overflow."""
    if is_softmax:
        log_of_total = np.log1p(1 / y.max(axis=0) - 1)  # The largest output is e⁰ / total.
        return (t * (a.max(axis=0) - a + log_of_total)).sum(axis=0)
    # Sigmoid outputs: L = −Σ [t·log y + (1 − t)·log(1 − y)], the binary cross-entropy.
    return (np.maximum(a, 0) - a * t + np.log1p(np.exp(-abs(a)))).sum(axis=0)
