"""Hand-calculation exercises: given weights and rows, trained by plain SGD."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.features import get_column_features
from perceptron_lab.data.truth_tables import MAX_INPUTS, MAX_OUTPUTS, has_all_bit_rows
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.network.activations import SIGMOID, SOFTMAX, STEP
from perceptron_lab.network.edits import update_units
from perceptron_lab.network.model import Network
from perceptron_lab.training.classification import encode_targets, get_negative_targets
from perceptron_lab.training.losses import MEAN_SQUARED_ERROR, SQUARED_ERROR, SUM_SQUARED_ERROR
from perceptron_lab.training.settings import Settings

HAND_LOSSES = {
    SQUARED_ERROR: "½ Σ(y − t)²",
    SUM_SQUARED_ERROR: "Σ(y − t)²",
    MEAN_SQUARED_ERROR: "Σ(y − t)² / K",
}


def build_hand_calculation(
    x: ArrayLike,
    targets: ArrayLike,
    weights: Sequence[ArrayLike],
    biases: Sequence[ArrayLike | None],
    activations: Sequence[str],
    *,
    learning_rate: float,
    loss: str = SQUARED_ERROR.name,
    sum_rows: bool = False,
    train_biases: bool = True,
    batch_size: int | None = None,
) -> Experiment:
    """Build an exercise. `weights[k]` is (inputs, units); None in `biases` freezes that layer's at 0."""
    filled = [np.zeros(np.shape(w)[1]) if b is None else b for w, b in zip(weights, biases, strict=True)]
    network = Network.from_arrays(weights, filled, activations)
    layers = []
    for layer, bias in zip(network.layers, biases, strict=True):
        frozen = layer.frozen.copy()
        frozen[-1] = bias is None or not train_biases
        layers.append(replace(layer, frozen=frozen))
    settings = Settings(loss, "sgd", learning_rate, batch_size, shuffle=False, sum_rows=sum_rows)
    network, data = _infer_classes(Network(network.inputs, tuple(layers)), Dataset.from_arrays(x, targets))
    return Experiment(network, data, get_column_features(len(network.inputs)), settings)


def _infer_classes(network: Network, data: Dataset) -> tuple[Network, Dataset]:
    """Return `data` as a truth table or with two classes, and a `network` that encodes them as the typed targets.

    Return both unchanged if the targets are not classes.
    """
    inputs, targets, activations = data.inputs, data.targets, set(network.layers[-1].activations)
    if targets.shape[1] != len(network.outputs):
        return network, data
    labels, encoder = (targets == 1).astype(np.float64), network
    if SOFTMAX.name in activations:
        labels = labels[:, -1:]  # Two one-hot columns are one binary label.
    elif not np.array_equal(targets, np.where(labels, 1, get_negative_targets(network))):
        output_ids = [unit.id for unit in network.outputs]
        encoder = update_units(network, output_ids, negative_target=-1 if (targets < 0).any() else 0)
    if not np.array_equal(targets, encode_targets(get_negative_targets(encoder), labels.astype(np.int64))):
        return network, data
    classes = Dataset.from_arrays(inputs, labels, ("0", "1"))
    if inputs.shape[1] <= MAX_INPUTS and len(network.outputs) <= MAX_OUTPUTS and has_all_bit_rows(inputs):
        return encoder, replace(classes, is_truth_table=True)
    has_binary_inputs = np.isin(inputs, (0, 1)).all() or np.isin(inputs, (-1, 1)).all()
    is_binary = np.ptp(labels, axis=0).all() and (activations <= {SIGMOID.name, STEP.name} or has_binary_inputs)
    return (encoder, classes) if is_binary else (network, data)
