"""Conversion of outputs to class labels, and of class labels to targets."""

import numpy as np

from perceptron_lab.arrays import Floats, Ints
from perceptron_lab.network.activations import ACTIVATIONS, Values
from perceptron_lab.network.layer import Unit
from perceptron_lab.network.model import Network


def get_negative_target(unit: Unit) -> float:
    """Return the target of class 0: by default −1 for tanh and sin, otherwise 0. The target of class 1 is 1."""
    bounds = ACTIVATIONS[unit.activation].bounds
    if unit.negative_target is None:
        return bounds[0] if bounds else 0
    return max(unit.negative_target, bounds[0]) if bounds else unit.negative_target


def get_negative_targets(network: Network) -> Floats:
    return np.array([get_negative_target(unit) for unit in network.outputs], float)


def get_thresholds(network: Network) -> Floats:
    return (get_negative_targets(network) + 1) / 2


def encode_targets(negative_targets: Floats, labels: Ints) -> Floats:
    """Return targets (rows, outputs) for `labels`: one binary column per output, or one of class indices."""
    output_count = len(negative_targets)
    is_positive = labels == (1 if labels.shape[1] == output_count else np.arange(output_count))
    return np.where(is_positive, 1.0, negative_targets)


def compute_thresholds(network: Network, targets: Floats) -> Floats:
    """Return each output's decision threshold: the midpoint of its two values in `targets`."""
    low, high = targets.min(axis=0), targets.max(axis=0)
    return np.where(low < high, low / 2 + high / 2, get_thresholds(network))


def find_misclassified(y: Values, t: Values, thresholds: Values, is_multiclass: bool) -> Values:
    """Return, for each row, whether the outputs `y` and the targets `t`, both [unit, row], differ in class."""
    if is_multiclass:
        return y.argmax(axis=0) != t.argmax(axis=0)
    return ((y > thresholds) != (t > thresholds)).any(axis=0)


def classify_outputs(network: Network, y: Floats, is_multiclass: bool) -> Ints:
    """Return the labels for outputs `y` (rows, outputs), in the form that `encode_targets` takes."""
    if is_multiclass:
        return np.asarray(np.nan_to_num(y).argmax(axis=1, keepdims=True), np.int64)
    return (y > get_thresholds(network)).astype(np.int64)
