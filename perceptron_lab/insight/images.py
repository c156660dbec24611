"""What a network has learned about images: its weights as images, its mistakes, and each pixel's contribution."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from perceptron_lab.arrays import Floats, Ints
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.images.dataset import ImageDataset, ImageShape
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.score import Score
from perceptron_lab.network.model import Network
from perceptron_lab.training.backward import backward
from perceptron_lab.training.classification import get_negative_targets
from perceptron_lab.training.losses import PassBuffers

_PATH_STEPS = 24  # Of the integral in `compute_attributions`.
_MAX_RESPONSE_ROWS, _MIN_RESPONSE_ROWS, _MAX_RESPONSE_PRODUCTS = 200, 20, 10_000_000


def get_images(experiment: Experiment) -> ImageDataset | None:
    return experiment.data if isinstance(experiment.data, ImageDataset) else None


def reshape_weights(weights: Floats, shape: ImageShape) -> Floats:
    """Return the first layer's `weights` [source, unit] as (units, height, width, channels)."""
    if missing_count := shape.size - len(weights):  # A layer stores no rows for leading inputs without links.
        weights = np.pad(weights, ((missing_count, 0), (0, 0)))
    return weights.T.reshape(-1, *shape)


def scale_to_levels(values: Floats) -> Floats:
    """Map 3 times the root mean square of `values` to 1. Scaling by the maximum would let one outlier fade the rest."""
    with np.errstate(all="ignore"):
        return values / (3 * float(np.sqrt(np.square(values).mean())) or 1.0)


@lru_cache(maxsize=4)
def list_samples(data: Dataset, is_test: bool) -> Ints:
    """Return the rows of one split, ordered so that they cycle through the classes."""
    rows = np.flatnonzero(data.is_test == is_test)
    rows = rows[data.strata[rows].argsort(kind="stable")]
    labels = data.strata[rows]
    return rows[(np.arange(len(rows)) - np.searchsorted(labels, labels)).argsort(kind="stable")]


def compute_class_scores(network: Network, y: Floats) -> Floats:
    """Return the outputs `y` (rows, outputs) with a column for each class. A single output stands for two."""
    y = np.nan_to_num(y)
    return y if y.shape[1] > 1 else np.hstack([1 + get_negative_targets(network) - y, y])


def rank_mistakes(experiment: Experiment, score: Score, rows: Ints) -> Ints:
    """Return the misclassified `rows`, those with the largest lead of a wrong class over the true one first."""
    rows = rows[score.is_misclassified[rows]]
    scores = compute_class_scores(experiment.network, score.outputs[rows])
    true_scores = scores[np.arange(len(rows)), experiment.data.strata[rows]]
    return rows[np.lexsort((true_scores, true_scores - scores.max(axis=1)))]


def compute_responses(experiment: Experiment, ids: Sequence[int]) -> Floats:
    """Return each pixel's covariance with the output of each of `ids`, scaled to ±1, as (units, pixels)."""
    network = experiment.network
    row_count = min(
        max(_MAX_RESPONSE_PRODUCTS // (network.parameters.size or 1), _MIN_RESPONSE_ROWS), _MAX_RESPONSE_ROWS
    )
    x = experiment.encode_rows(list_samples(experiment.data, False)[:row_count])
    z = np.nan_to_num(network.run_forward(x)[1][[network.get_index(unit_id) for unit_id in ids]]).clip(-1e100, 1e100)
    covariances = (z - z.sum(axis=1, keepdims=True) / max(1, len(x))) @ x
    return np.asarray(covariances / abs(covariances).max(axis=1, keepdims=True).clip(1e-9))


def compute_attributions(network: Network, x: Floats, baseline: float, class_index: int) -> Floats:
    """Return the integrated gradients of the inputs `x`, from an image whose inputs all equal `baseline`.

    They add up to the change in the pre-activation of class `class_index`, less the mean of the other classes'.
    """
    input_count, output_count = len(network.inputs), len(network.outputs)
    fractions = (np.arange(_PATH_STEPS)[:, None] + 0.5) / _PATH_STEPS
    pre_activations, outputs = network.run_forward(baseline + fractions * (x - baseline))
    output_gradients, deltas = np.zeros((2, *outputs.shape))
    if output_count == 1:
        deltas[-1] = 1 if class_index else -1
    else:
        deltas[-output_count:] = np.where(np.arange(output_count)[:, None] == class_index, 1, -1 / (output_count - 1))
    unused, gradient = np.empty(0), np.zeros(input_count)
    buffers = PassBuffers(pre_activations, outputs, output_gradients, deltas, unused, unused, unused)
    with np.errstate(all="ignore"):
        backward(network.layout, network.parameters, buffers, np.zeros_like(network.parameters), has_deltas=True)
        for layer in network.layout.layers:  # The backward pass stops before the inputs.
            weights = layer.get_weights(network.parameters)[: max(0, input_count - layer.first_source)]
            gradient[layer.first_source :] += weights @ deltas[layer.units].mean(axis=1)
        return np.nan_to_num(gradient * (x - baseline))
