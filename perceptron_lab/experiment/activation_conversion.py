"""Conversion of step neurons to sigmoids, which backpropagation can train, and back."""

from dataclasses import replace

import numpy as np

from perceptron_lab.arrays import Bools, Floats
from perceptron_lab.errors import LabError
from perceptron_lab.experiment.edits import start_new_run, with_network
from perceptron_lab.experiment.examples.gates import PERCEPTRON_RULE
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.network.activations import SIGMOID, STEP, Activation
from perceptron_lab.network.edits import set_activation, set_values
from perceptron_lab.network.layer import Parameter
from perceptron_lab.network.model import Network
from perceptron_lab.training.classification import classify_outputs
from perceptron_lab.training.losses import SQUARED_ERROR
from perceptron_lab.training.optimizers import ADAM
from perceptron_lab.training.settings import get_default_loss
from perceptron_lab.translation import _

# Candidates for a neuron's smallest |a|. The first that preserves the table has the largest derivative.
_TARGET_MARGINS = (1.5, 2, 3, 4, 6, 9, 14, 22, 40)
_MAX_DEVIATION = 0.35  # Between a sigmoid's output and the step's.
_MAX_WEIGHT = 10  # A steeper sigmoid saturates, and trains slowly.
_SAMPLE_ROWS, _MAX_UPDATES = 1000, 1000
_RATE, _EPOCHS = 0.03, 500


def has_activation(network: Network, activation: Activation) -> bool:
    return any(activation.name in layer.activations for layer in network.layers)


def convert_steps_to_sigmoids(experiment: Experiment, first_layer: int = 1) -> Experiment:
    """Replace each step from `first_layer` on with a sigmoid that is just steep enough to preserve a truth table."""
    hard = experiment.network
    ids = [unit_id for unit_id in _find_neurons(hard, STEP) if hard.locations[unit_id][0] >= first_layer]
    if not ids:
        return experiment
    x = _sample_inputs(experiment)
    hard, margins = _center_thresholds(hard, ids, x, experiment.data.is_truth_table)
    if experiment.data.is_truth_table:
        hard, margins = _center_thresholds(_widen_margins(hard, margins, x), ids, x, True)
    else:
        margins = {unit_id: max(margin, _compute_min_margin(hard, unit_id)) for unit_id, margin in margins.items()}
    for target_margin in _TARGET_MARGINS:
        soft = _scale_neurons(hard, {unit_id: target_margin / margin for unit_id, margin in margins.items()})
        soft = set_activation(soft, ids, SIGMOID.name)
        if not experiment.data.is_truth_table or _has_same_truth_table(experiment, soft, ids):
            break
    else:
        raise LabError(_("A row is so close to a line that softening would change it. Move that line first."))

    settings = experiment.settings
    if STEP.name in hard.layers[-1].activations or settings.is_perceptron:
        # Adam moves a steep sigmoid's weights too, though their gradients are tiny.
        settings = replace(
            settings,
            optimizer=ADAM.name,
            loss=SQUARED_ERROR.name if experiment.data.is_regression else get_default_loss(soft),
            learning_rate=_RATE,
            epochs=settings.epochs and max(settings.epochs, _EPOCHS),
        )
    return replace(with_network(start_new_run(experiment), soft), settings=settings)


def convert_sigmoids_to_steps(experiment: Experiment) -> Experiment:
    """Replace each sigmoid with a step, shifting its threshold where that preserves a truth table."""
    soft, x = experiment.network, _sample_inputs(experiment)
    ids = _find_neurons(soft, SIGMOID)
    if not ids:
        return experiment
    hard, fired = set_activation(soft, ids, STEP.name), soft.run_forward(x)[0] > 0
    for units in soft.layer_units[2:] if experiment.data.is_truth_table else ():
        pre_activations, shifts = hard.run_forward(x)[0], {}
        for unit in units:
            a, fires = pre_activations[soft.get_index(unit.id)], fired[soft.get_index(unit.id)]
            low, high = _compute_gap(a, fires)
            if unit.id in ids and low < high and not low <= 0 < high:
                shifts[unit.id] = (low + high) / 2
        hard = _shift_thresholds(hard, shifts)
    result = with_network(start_new_run(experiment), hard)
    if result.settings.is_perceptron and not experiment.settings.is_perceptron:
        return replace(result, settings=replace(result.settings, learning_rate=PERCEPTRON_RULE.learning_rate))
    return result


def _find_neurons(network: Network, activation: Activation) -> list[int]:
    return [unit.id for unit in network.neurons if unit.activation == activation.name]


def _sample_inputs(experiment: Experiment) -> Floats:
    rows = experiment.splits.train
    return experiment.encode_rows(rows[:: 1 + len(rows) // _SAMPLE_ROWS])


def _compute_gap(pre_activations: Floats, fires: Bools) -> tuple[float, float]:
    """Return the largest pre-activation outside `fires` and the smallest in it. An empty side is 1 away."""
    on, off = pre_activations[fires].tolist(), pre_activations[~fires].tolist()
    return max(off, default=min(on, default=1) - 1), min(on, default=max(off, default=0) + 1)


def _center_thresholds(
    network: Network, ids: list[int], x: Floats, is_truth_table: bool
) -> tuple[Network, dict[int, float]]:
    """Center thresholds that are near a row in their gap. Also return each neuron's margin."""
    pre_activations, shifts, margins = network.run_forward(x)[0], {}, {}
    if not np.isfinite(pre_activations).all():
        raise LabError(_("The outputs overflow. Use smaller inputs or weights."))
    for unit_id in ids:
        a = pre_activations[network.get_index(unit_id)]
        low, high = _compute_gap(a, a > 0)
        if is_truth_table and abs(a).min() < (high - low) / 4 and low <= 0 < high:
            shifts[unit_id] = (low + high) / 2
        distances = abs(a - shifts.get(unit_id, 0))
        # In a point cloud some rows are always near the boundary, so use the lower quartile.
        margins[unit_id] = float(np.quantile(distances, 0 if is_truth_table else 0.25)) if len(a) else 0
    return _shift_thresholds(network, shifts), {unit_id: margin or 1 for unit_id, margin in margins.items()}


def _compute_min_margin(network: Network, unit_id: int) -> float:
    """Return the margin below which softening would give `unit_id` a weight above `_MAX_WEIGHT`."""
    layer_index, index = network.locations[unit_id]
    return (
        float(abs(network.layers[layer_index - 1].weights[:, index]).max(initial=0)) / _MAX_WEIGHT * _TARGET_MARGINS[0]
    )


def _widen_margins(network: Network, margins: dict[int, float], x: Floats) -> Network:
    """Give each neuron whose margin is too narrow a line with a wide margin that fires for the same rows of `x`."""
    outputs, values = network.run_forward(x)[1], dict[Parameter, float]()
    for unit_id, margin in margins.items():
        if margin >= _compute_min_margin(network, unit_id) or network.get_unit(unit_id).muted:
            continue
        parameters = network.get_parameters(unit_id)
        sources = [network.get_index(link.source) for link in parameters if link.source is not None]
        fitted = _fit_line(outputs[sources].T, outputs[network.get_index(unit_id)] > 0)
        if fitted and not any(map(network.is_frozen, parameters)):
            values.update(zip(parameters, fitted, strict=True))
    return set_values(network, values)


def _fit_line(x: Floats, fires: Bools) -> list[float] | None:
    """Return weights, then a bias, that separate `fires` by a margin of 1, or None if the perceptron rule finds none.

    `separating_line` would load SciPy, which blocks the window for a second.
    """
    signed_rows = np.column_stack([x, np.ones(len(x))]) * np.where(fires, 1, -1)[:, None]
    values = np.zeros(signed_rows.shape[1])
    for _update in range(_MAX_UPDATES):
        margins = signed_rows @ values
        if margins.min() >= 1:
            return list(map(float, values))
        values += signed_rows[margins.argmin()]
    return None


def _shift_thresholds(network: Network, thresholds: dict[int, float]) -> Network:
    biases = {Parameter(None, unit_id): shift for unit_id, shift in thresholds.items()}
    values = {bias: _round_significant(network.get_value(bias) - shift) for bias, shift in biases.items()}
    return set_values(network, values)


def _scale_neurons(network: Network, gains: dict[int, float]) -> Network:
    """Multiply each neuron's parameters by its entry in `gains`, removing floating-point rounding error."""
    layers = []
    for layer in network.layers:
        factors = [float(f"{gains.get(unit.id, 1):.2g}") for unit in layer.units]
        with np.errstate(all="ignore"):
            values = layer.values * factors
            rounded = values.round(9)
            is_rounding_error = abs(rounded - values) <= 1e-15 * abs(values)
        if not np.isfinite(values).all():
            raise LabError(_("A weight must be a finite number."))
        layers.append(layer.with_values(np.where(is_rounding_error & np.not_equal(factors, 1), rounded, values)))
    return Network(network.inputs, tuple(layers))


def _round_significant(value: float) -> float:
    return float(f"{value:.15g}")


def _has_same_truth_table(experiment: Experiment, soft: Network, ids: list[int]) -> bool:
    """Return whether each sigmoid is near its step on every row, and the predicted classes are equal."""
    hard = experiment.network
    before, after = (network.run_forward(experiment.inputs)[1] for network in (hard, soft))
    classes = [classify_outputs(hard, outputs[hard.layer_offsets[-2] :].T, False) for outputs in (before, after)]
    deviation = abs(after - before)[[hard.get_index(unit_id) for unit_id in ids]]
    return bool(deviation.max() <= _MAX_DEVIATION) and np.array_equal(classes[0], classes[1])
