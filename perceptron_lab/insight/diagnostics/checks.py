"""Symptoms of training failures, measured on the training rows. search.py finds a fix that helps."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import compress

import numpy as np

from perceptron_lab.data.catalog import DATASETS
from perceptron_lab.experiment.examples import EXAMPLES, example
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.score import Score
from perceptron_lab.experiment.success import meets_success_threshold
from perceptron_lab.insight.diagnostics.advice import Advice, format_unit_names
from perceptron_lab.insight.diagnostics.run_statistics import MIN_EPOCHS, RECENT_POINTS, RunStatistics
from perceptron_lab.network.activations import LINEAR, STEP
from perceptron_lab.network.layer import Unit
from perceptron_lab.training.losses import CROSS_ENTROPY
from perceptron_lab.training.separability import separating_line
from perceptron_lab.training.stops import Stop
from perceptron_lab.translation import _, ngettext

MAX_MANUAL_ROWS = 8
EXPLOSION_RATIO = 1e9  # Largest weight / largest initial weight.
VANISHING_RATIO = 50  # Norm of the output deltas / norm of the first layer's deltas.

_get_example = cache(example)


def can_diagnose(experiment: Experiment) -> bool:
    return experiment.fits_data and len(experiment.splits.train) > 0 and not is_manual_calculation(experiment)


def diagnose_run(experiment: Experiment, score: Score | None = None) -> Advice | None:
    """Return the first symptom of `experiment`, without a fix. This can be slow."""
    if not can_diagnose(experiment):
        return None
    with np.errstate(all="ignore"):
        return next(find_symptoms(RunStatistics(experiment, score or experiment.score), Stop.NOT_YET), None)


def find_symptoms(run: RunStatistics, stop: Stop) -> Iterator[Advice]:
    if symptom := check_network_capacity(run.experiment, run.score, stop):
        yield symptom
    yield from filter(None, (check(run) for check in _CHECKS))


def is_manual_calculation(experiment: Experiment) -> bool:
    """Return whether `experiment` has few typed rows and few epochs, as in a calculation by hand."""
    data = experiment.data
    is_manual = not data.source and not data.is_truth_table and len(data) <= MAX_MANUAL_ROWS
    return is_manual and experiment.progress.epoch < MIN_EPOCHS


def check_network_capacity(experiment: Experiment, score: Score | None, stop: Stop) -> Advice | None:
    """Detect a network that cannot learn a built-in data set, whose example network can. This is fast."""
    source, network = experiment.data.source, experiment.network
    if source not in EXAMPLES or source not in DATASETS or meets_success_threshold(experiment, score):
        return None
    step_units = [unit for unit in network.units if unit.activation == STEP.name]
    if len(network.layers) == 1 and all(feature.kind == "column" for feature in experiment.features):
        text = _("{data} takes more than one straight line: it needs a hidden layer.")
        if stop == Stop.INSEPARABLE:
            text = _("No line separates {data}, so the perceptron rule would never finish: it needs a hidden layer.")
        text, units = text.format(data=_(DATASETS[source].title)), list(network.outputs)
    elif step_units and not experiment.data.is_truth_table:
        text = _("Step neurons have no slope, so hidden layers cannot learn through them.")
        units = step_units
    elif experiment.settings.is_perceptron and experiment.progress.has_started and len(network.layers) > 1:
        text = _("The perceptron rule moves only the output neuron. Set the hidden ones by hand.")
        units = [unit for layer in network.layers[:-1] for unit in layer.units]
    else:
        return None
    if len(_get_example(source).network.layers) == 1:  # Checked last, because it builds the example.
        return None
    ids = frozenset(unit.id for unit in units if experiment.progress.has_started)
    return Advice(text, units=ids, cause="capacity")


def _build_advice(run: RunStatistics, cause: str, text: str, units: Iterable[Unit]) -> Advice:
    ids = frozenset(unit.id for unit in units)
    return Advice(text.format(names=format_unit_names(run.experiment, ids)), units=ids, cause=cause)


def _check_exploded_weights(run: RunStatistics) -> Advice | None:
    initial = run.experiment.initial_network
    if initial is None or not run.experiment.settings.optimizer_spec.has_loss or not run.is_failing:
        return None
    if abs(run.network.parameters).max(initial=0) < EXPLOSION_RATIO * abs(initial.parameters).max(initial=1):
        return None
    text = _("The weights have blown up: the rate was too high, and training on will not bring them back.")
    return Advice(text, is_warning=True, cause="high rate")


def _check_step_units(run: RunStatistics) -> Advice | None:
    is_perceptron = run.experiment.settings.is_perceptron
    layers = run.network.layer_units[1 : -1 if is_perceptron else None]
    steps = [unit for layer in layers for unit in layer if unit.activation == STEP.name and run.is_trainable(unit)]
    if not steps or not (run.has_plateaued if is_perceptron else run.is_failing):
        return None
    if is_perceptron:
        text = _("The perceptron rule trains only the outputs, so {names} cannot learn.")
    else:
        text = _("A step has no slope, so no error flows back through {names}.")
    return _build_advice(run, "steps", text, steps)


def _check_symmetry(run: RunStatistics) -> Advice | None:
    if not (run.is_failing or (run.experiment.initializer == "zeros" and not run.experiment.progress.has_started)):
        return None
    for layer in run.hidden_layers:
        if len(layer) < 2 or len({unit.activation for unit in layer}) > 1 or not run.is_trainable(layer[0]):
            continue
        indices = run.get_indices(layer)
        pre_activations, deltas = run.buffers.pre_activations[indices], run.buffers.deltas[indices]
        if all(np.allclose(values, values[0], rtol=1e-6, atol=0) for values in (pre_activations, deltas)):
            text = _("{names} are identical twins: they start alike, so they get the same updates.")
            return _build_advice(run, "twins", text, layer)
    return None


def _check_divergence(run: RunStatistics) -> Advice | None:
    recent = run.losses[-2 * RECENT_POINTS :]
    if len(recent) < 4 or not run.experiment.settings.optimizer_spec.has_loss or not run.is_failing:
        return None
    batch_size = run.experiment.settings.get_batch_size(len(run.experiment.splits.train))
    first = run.initial_loss * (batch_size if run.experiment.settings.sum_rows else 1)
    # An edit during the run raises the loss once; overshooting raises it repeatedly.
    if (recent[1:] > np.maximum(1.02 * recent[:-1], 1.2 * first)).sum() < 2:
        return None
    text = _("The loss keeps jumping above where it began: the steps overshoot, as the rate is too high.")
    return Advice(text, cause="high rate")


def _check_dead_relus(run: RunStatistics) -> Advice | None:
    if not run.has_plateaued:
        return None
    for layer in run.hidden_layers:
        dead = list(compress(layer, run.inactive_units.is_dead[run.get_indices(layer)]))
        if 2 * len(dead) >= len(layer):
            text = ngettext(
                "{names} is a dead ReLU: stuck at 0, where there is no slope to learn from.",
                "{names} are dead ReLUs: stuck at 0, where there is no slope to learn from.",
                len(dead),
            )
            return _build_advice(run, "dead", text, dead)
    return None


def _check_saturation(run: RunStatistics) -> Advice | None:
    if not run.has_plateaued:
        return None
    # Cross-entropy cancels the output activation's derivative.
    is_canceled = run.experiment.settings.loss == CROSS_ENTROPY.name
    for layer in [*run.hidden_layers, *([] if is_canceled else [list(run.network.outputs)])]:
        is_saturated = run.inactive_units.is_saturated[run.get_indices(layer)]
        saturated = list(filter(run.is_trainable, compress(layer, is_saturated)))
        if 3 * len(saturated) >= 2 * len(layer):
            text = ngettext(
                "{names} is saturated: its sums are so large that its slope is nearly 0.",
                "{names} are saturated: their sums are so large that their slopes are nearly 0.",
                len(saturated),
            )
            return _build_advice(run, "saturation", text, saturated)
    return None


def _check_vanishing_gradient(run: RunStatistics) -> Advice | None:
    if len(run.hidden_layers) < 2 or run.experiment.settings.optimizer_spec.is_adaptive or not run.has_plateaued:
        return None
    first, last = (
        np.linalg.norm(run.buffers.deltas[run.get_indices(layer)])
        for layer in (run.hidden_layers[0], list(run.network.outputs))
    )
    if not 0 < VANISHING_RATIO * first < last:
        return None
    text = _("The gradient vanishes: each layer shrinks it, and almost none reaches {names}.")
    return _build_advice(run, "vanishing", text, run.hidden_layers[0])


def _check_linearity(run: RunStatistics) -> Advice | None:
    hidden = [unit for layer in run.hidden_layers for unit in layer]
    if not hidden or any(unit.activation != LINEAR.name for unit in hidden) or not run.has_plateaued:
        return None
    if not run.experiment.data.is_regression and not _find_inseparable_outputs(run):
        return None
    text = _("Linear layers add up to one linear map, so the network cannot bend.")
    return _build_advice(run, "linear", text, hidden)


def _check_separability(run: RunStatistics) -> Advice | None:
    if len(run.network.layers) > 1 or run.experiment.data.is_regression or not run.has_plateaued:
        return None
    outputs = _find_inseparable_outputs(run)
    if not outputs:
        return None
    text = _("One neuron draws one straight line, and no line separates these classes.")
    return _build_advice(run, "inseparable", text, outputs)


def _find_inseparable_outputs(run: RunStatistics) -> list[Unit]:
    """Return the outputs that are linearly inseparable on the sample, and therefore on all rows."""
    x, targets = run.sample
    return [
        unit
        for unit, is_positive in zip(run.network.outputs, targets.T == 1, strict=True)
        if is_positive.any() and not is_positive.all() and separating_line(x, is_positive.astype(int)) is None
    ]


# Root causes precede their effects: a high learning rate also causes saturation and dead ReLUs.
_CHECKS = (
    _check_exploded_weights,
    _check_step_units,
    _check_symmetry,
    _check_divergence,
    _check_dead_relus,
    _check_saturation,
    _check_linearity,
    _check_vanishing_gradient,
    _check_separability,
)
