"""The registry of the factors that a sweep can vary."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from numbers import Integral, Real
from typing import Any

import numpy as np

from perceptron_lab.data.catalog import DATASETS
from perceptron_lab.errors import LabError, get_entry
from perceptron_lab.experiment import edits
from perceptron_lab.experiment.graph_edits import reset_arrangement
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.training import DEFAULT_EPOCH_LIMIT
from perceptron_lab.network.activations import ACTIVATIONS, SIGMOID, SOFTMAX, STEP
from perceptron_lab.network.edits import set_activation
from perceptron_lab.network.initializers import format_initializer, get_initializer
from perceptron_lab.network.limits import MAX_LAYERS, MAX_UNITS
from perceptron_lab.network.model import Network
from perceptron_lab.numerals import format_exact, parse_number
from perceptron_lab.training.optimizers import OPTIMIZERS
from perceptron_lab.translation import N_, _

MAX_VALUES = 100
LEARNING_RATES = tuple(float(f"{size}e{power}") for power in range(-4, 2) for size in (1, 3))
_DEFAULT_WIDTH, _DEFAULT_ACTIVATION = 8, "tanh"


@dataclass(frozen=True)
class Factor:
    name: str
    title: str
    default_text: str  # The default values, as for `parse_values`.
    convert_value: Callable[[Any], Any]  # From text or a Python value to the canonical value. Raises LabError.
    apply_value: Callable[[Experiment, Any], Experiment]
    format_value: Callable[[Any], str] = format_exact

    def parse_values(self, values: str | Iterable[Any]) -> list[Any]:
        """Return the distinct canonical `values`. Text is split at commas, and "" selects the defaults."""
        if isinstance(values, str):
            values = [text.strip() for text in (values.strip() or self.default_text).split(",") if text.strip()]
        try:
            items = list(islice(values, MAX_VALUES + 1)) if isinstance(values, Iterable) else [values]
            if not 1 <= len(items) <= MAX_VALUES:
                raise LabError(_("Give from 1 to {maximum} values.").format(maximum=MAX_VALUES))
            return list(dict.fromkeys(map(self.convert_value, items)))
        except LabError as error:
            raise LabError(f"{self.name}: {error}") from None


def _convert_number(value: object) -> float:
    if isinstance(value, str):
        return parse_number(value[:-1]) / 100 if value.endswith("%") else parse_number(value)
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise LabError(_("Expected a finite number; got {value!r}.").format(value=value))
    return float(value)


def _convert_integer(value: object, minimum: int = 1, maximum: int = MAX_UNITS) -> int:
    number = int(value) if isinstance(value, str) and re.fullmatch("[0-9]{1,18}", value) else value
    if isinstance(number, bool) or not isinstance(number, Integral) or not minimum <= int(number) <= maximum:
        message = _("Expected an integer from {minimum} to {maximum:,}; got {value!r}.")
        raise LabError(message.format(minimum=minimum, maximum=maximum, value=value))
    return int(number)


def _convert_batch_size(value: object) -> int | None:
    return None if value in (None, "all") else _convert_integer(value, maximum=10**9)


def _convert_sizes(value: object) -> tuple[int, ...]:
    """Convert "8-8", [8, 8] or 8. Zero means no hidden layer."""
    if str(value) == "0":
        return ()
    sizes = value.split("-") if isinstance(value, str) else value if isinstance(value, Iterable) else [value]
    return tuple(map(_convert_integer, sizes))


def _convert_fraction(value: object) -> float:
    if not 0 < (fraction := _convert_number(value)) <= 1:
        raise LabError(_("Expected a fraction above 0 and at most 1, such as 0.25; got {value!r}.").format(value=value))
    return fraction


def _convert_activation(name: str) -> str:
    return get_entry({key: key for key in ACTIVATIONS if key != SOFTMAX.name}, name)


def _convert_initializer(name: str) -> str:
    get_initializer(name)
    return name


def format_sizes(sizes: Sequence[int]) -> str:
    return "-".join(map(str, sizes)) or "0"


def _get_hidden_sizes(experiment: Experiment) -> list[int]:
    return [len(layer.units) for layer in experiment.network.layers[:-1]]


def with_hidden_sizes(experiment: Experiment, sizes: Sequence[int], activation: str | None = None) -> Experiment:
    """Return `experiment` with a new dense network. `activation` defaults to that of the first hidden unit."""
    hidden, outputs = experiment.network.hidden, experiment.network.outputs
    experiment.settings.check_network(experiment.network)
    if sizes and outputs[0].activation == STEP.name:  # A step output has zero gradient.
        experiment = edits.on_network(set_activation, [unit.id for unit in outputs], SIGMOID.name)(experiment)
    activation = activation or next(
        (unit.activation for unit in hidden if unit.activation != STEP.name), _DEFAULT_ACTIVATION
    )
    layer_sizes, output = [len(experiment.features), *sizes, len(outputs)], experiment.network.outputs[0].activation
    network = Network.dense(layer_sizes, activation, output, experiment.seed, experiment.initializer)
    return edits.start_new_run(replace(reset_arrangement(experiment), network=network))


def _with_width(experiment: Experiment, width: int) -> Experiment:
    return with_hidden_sizes(experiment, [width] * max(1, len(_get_hidden_sizes(experiment))))


def _with_depth(experiment: Experiment, depth: int) -> Experiment:
    return with_hidden_sizes(experiment, [next(iter(_get_hidden_sizes(experiment)), _DEFAULT_WIDTH)] * depth)


def _with_activation(experiment: Experiment, name: str) -> Experiment:
    return edits.on_network(set_activation, [unit.id for unit in experiment.network.hidden], name)(experiment)


def _with_noise(experiment: Experiment, noise: float) -> Experiment:
    data = experiment.data
    if data.source not in DATASETS or data.is_truth_table:
        raise LabError(_("Only a built-in shape has noise to vary."))
    noisy = DATASETS[data.source].create_dataset(len(data), noise, data.test_share, data.seed)
    return replace(experiment, data=noisy.fit_scaling() if data.scaling else noisy)


def _with_training_fraction(experiment: Experiment, fraction: float) -> Experiment:
    """Keep `fraction` of each class's training rows, and all test rows. A smaller subset lies within a larger one.

    The epochs grow by 1 / `fraction`, or less data would also mean fewer updates. The scaling stays, so that
    regression losses have the same unit.
    """
    data, settings = experiment.data, experiment.settings
    if data.is_truth_table:
        raise LabError(_("A truth table needs all its rows. Choose other data to vary the amount."))
    if fraction == 1:
        return experiment
    shuffled, is_kept = np.random.default_rng(data.seed).permutation(np.flatnonzero(~data.is_test)), data.is_test.copy()
    strata = data.strata[shuffled]
    for rows in np.split(shuffled[np.argsort(strata, kind="stable")], np.cumsum(np.bincount(strata))[:-1]):
        is_kept[rows[: max(1, round(fraction * len(rows)))]] = True
    subset = replace(
        data, inputs=data.inputs[is_kept], targets=data.targets[is_kept], is_test=data.is_test[is_kept], source=""
    )
    growth = int((~data.is_test).sum()) / max(1, int((~subset.is_test).sum()))
    durations = {name: getattr(settings, name) for name in ("patience", "step_size", "t_max")}
    durations["epochs"] = settings.epochs or DEFAULT_EPOCH_LIMIT
    scaled = {name: round(count * growth) for name, count in durations.items() if count}
    return edits.with_settings(replace(experiment, data=subset), **scaled)


def _create_setting_factor(
    name: str,
    title: str,
    default_text: str,
    convert_value: Callable[[Any], Any] = _convert_number,
    format_value: Callable[[Any], str] = format_exact,
) -> Factor:
    def apply_value(experiment: Experiment, value: Any) -> Experiment:
        return edits.with_settings(experiment, **{name: value})

    return Factor(name, title, default_text, convert_value, apply_value, format_value)


# Two factors are applied in this order, so that an activation reaches the layers that `depth` adds.
FACTORS = {
    factor.name: factor
    for factor in (
        Factor("width", N_("Width"), "2,4,8,16", _convert_integer, _with_width),
        Factor("depth", N_("Depth"), "1,2,3,4", lambda value: _convert_integer(value, 0, MAX_LAYERS - 1), _with_depth),
        Factor("hidden", N_("Hidden layers"), "4,16,8-8,8-8-8", _convert_sizes, with_hidden_sizes, format_sizes),
        Factor(
            "activation",
            N_("Activation"),
            "sigmoid,tanh,relu,sin",
            _convert_activation,
            _with_activation,
            lambda name: _(ACTIVATIONS[name].title),
        ),
        Factor(
            "initializer",
            N_("Weight initialization"),
            "xavier,he,normal:0.01,normal:1",
            _convert_initializer,
            lambda experiment, name: replace(experiment, initializer=name),
            format_initializer,
        ),
        _create_setting_factor(
            "optimizer",
            N_("Optimizer"),
            "sgd,momentum,rmsprop,adam",
            lambda name: get_entry(OPTIMIZERS, name).name,
            lambda name: _(OPTIMIZERS[name].title),
        ),
        _create_setting_factor("learning_rate", N_("Learning rate"), "0.001,0.003,0.01,0.03,0.1,0.3,1,3"),
        _create_setting_factor(
            "batch_size", N_("Batch size"), "1,8,32,all", _convert_batch_size, lambda size: str(size or _("all"))
        ),
        _create_setting_factor("l1", N_("L1 penalty"), "0,0.0001,0.001,0.01"),
        _create_setting_factor("l2", N_("L2 (weight decay)"), "0,0.0001,0.001,0.01,0.1"),
        _create_setting_factor("dropout", N_("Dropout"), "0,0.1,0.25,0.5"),
        Factor("noise", N_("Noise"), "0,0.05,0.1,0.2", _convert_number, _with_noise),
        Factor(
            "data",
            N_("Amount of data"),
            "10%,25%,50%,100%",
            _convert_fraction,
            _with_training_fraction,
            lambda fraction: f"{100 * fraction:g}%",
        ),
    )
}
