"""The fixes worth a trial run, each with the cause that it confirms if it helps. Probable causes come first."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from perceptron_lab.experiment import edits
from perceptron_lab.experiment.activation_conversion import convert_steps_to_sigmoids
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.insight.diagnostics import fixes
from perceptron_lab.insight.diagnostics.advice import Advice
from perceptron_lab.insight.diagnostics.run_statistics import RunStatistics
from perceptron_lab.network.activations import ACTIVATIONS, LINEAR, TANH
from perceptron_lab.numerals import format_exact
from perceptron_lab.training.schedules import CONSTANT
from perceptron_lab.translation import N_, _

L2_PENALTIES = (0.0003, 0.001, 0.003, 0.01, 0.03, 0.1)
LAYER_WIDTHS = (8, 16, 32)
EPOCH_FACTORS = (4, 20)
MAX_INITIAL_SCALE_RATIO = 2.5  # Between the initial weights and Xavier's, in either direction.
_LOW_RATE_RATIO = 30  # Below `typical_rate` divided by this, the rate is a more probable cause than the epochs.

# (text, action, the divisors to try before 0) by setting.
_REGULARIZERS = {
    "l2": (N_("The L2 penalty is too strong."), N_("Rewind with L2 = {value}"), (30, 300)),
    "l1": (N_("The L1 penalty is too strong."), N_("Rewind with L1 = {value}"), (30, 300)),
    "weight_decay": (N_("The weight decay is too strong."), N_("Rewind with decay {value}"), (30, 300)),
    "dropout": (N_("The dropout rate is too high."), N_("Rewind with dropout {value}"), (5,)),
}
# (action, fix) by the cause of a symptom that only a change of the network can remove.
_STRUCTURAL_FIXES: dict[str, tuple[str, edits.Edit]] = {
    "capacity": (N_("Use a network that learns it"), fixes.use_example_network),
    "steps": (N_("Soften steps into sigmoids"), convert_steps_to_sigmoids),
    "twins": (N_("Start from random weights"), fixes.reinitialize_weights),
    "linear": (N_("Use tanh"), partial(fixes.use_tanh, LINEAR.name)),
    "inseparable": (N_("Add a hidden layer"), fixes.add_hidden_layer),
}


def generate_fitting_fixes(run: RunStatistics, symptoms: Mapping[str, Advice]) -> Iterator[Advice]:
    """Yield the candidates for a low training score. `symptoms` are keyed by cause."""
    experiment, settings = run.experiment, run.experiment.settings
    for cause, (action, fix) in _STRUCTURAL_FIXES.items():
        if cause in symptoms:
            yield symptoms[cause]._replace(action=_(action), fix=fix)
    if settings.is_perceptron:
        return
    if experiment.progress.has_started:  # Otherwise the next fix would get the credit for its rewind.
        text = _("Earlier settings or edits left the weights in a poor state.")
        yield Advice(text, _("Rewind"), edits.restore_initial_weights, cause="history")
    yield from _generate_initializer_fixes(experiment, symptoms)
    yield from _generate_weaker_regularizers(experiment)
    # A high rate also causes dead ReLUs and saturation, so it precedes them.
    rate, typical_rate = settings.learning_rate, settings.optimizer_spec.typical_rate
    lower_rates = [min(rate, 3 * typical_rate) / divisor for divisor in (3, 10, 100, 10_000)] if rate else []
    yield from _generate_rate_fixes("high rate", _("The learning rate is too high."), lower_rates)
    if "dead" in symptoms:
        yield symptoms["dead"]._replace(action=_("Restart with leaky ReLU"), fix=fixes.use_leaky_relu)
    if settings.schedule != CONSTANT.name:
        text = _("The schedule lowers the learning rate too early.")
        fix = partial(fixes.rewind_with_settings, schedule=CONSTANT.name)
        yield Advice(text, _("Rewind with a constant rate"), fix, cause="schedule")
    higher_rates = [value for divisor in (30, 10, 3, 1) if (value := typical_rate / divisor) > 2 * rate]
    rate_fixes = _generate_rate_fixes("low rate", _("The learning rate is too low."), higher_rates)
    if "vanishing" in symptoms:
        yield symptoms["vanishing"]._replace(action=_("Restart with tanh and Adam"), fix=fixes.use_tanh_and_adam)
    yield from _generate_activation_fixes(run)
    if rate < typical_rate / _LOW_RATE_RATIO:
        yield from rate_fixes
    yield from _generate_epoch_fixes(experiment)
    yield from rate_fixes
    yield from _generate_size_fixes(run)
    text = _("These initial weights lead to a poor local minimum.")
    yield Advice(text, _("Restart with the next seed"), edits.restarted, cause="seed")
    if not settings.optimizer_spec.is_adaptive:
        text = _("{optimizer} converges too slowly here.").format(optimizer=_(settings.optimizer_spec.title))
        yield Advice(text, _("Rewind with Adam"), fixes.rewind_with_adam, cause="optimizer")


def generate_overfitting_fixes(experiment: Experiment) -> Iterator[Advice]:
    settings, text = experiment.settings, _("The network overfits.")
    if settings.is_perceptron:
        return
    yield from _generate_initializer_fixes(experiment, {})  # Large initial weights also fit the noise.
    for l2 in L2_PENALTIES:
        if l2 > 2 * settings.l2:
            action = _("Rewind with L2 = {value}").format(value=format_exact(l2))
            yield Advice(text, action, partial(fixes.rewind_with_settings, l2=l2), cause="overfitting")
    if settings.patience is None:
        fix = partial(fixes.rewind_with_settings, patience=max(10, experiment.progress.epoch // 20))
        yield Advice(text, _("Rewind and stop early"), fix, cause="overfitting")


def _round_to_one_digit(value: float) -> float:
    return float(f"{value:.1g}")


def _generate_rate_fixes(cause: str, text: str, rates: list[float]) -> Iterator[Advice]:
    for rate in map(_round_to_one_digit, rates):
        action = _("Rewind with rate {value}").format(value=format_exact(rate))
        yield Advice(text, action, partial(fixes.rewind_with_settings, learning_rate=rate), cause=cause)


def _generate_weaker_regularizers(experiment: Experiment) -> Iterator[Advice]:
    settings = experiment.settings
    for name, (text, action, divisors) in _REGULARIZERS.items():
        if name not in settings.unused_hyperparameters and (current := getattr(settings, name)):
            for value in (*(_round_to_one_digit(current / divisor) for divisor in divisors), 0.0):
                fix = partial(fixes.rewind_with_settings, **{name: value})
                yield Advice(_(text), _(action).format(value=format_exact(value)), fix, cause=name)


def _generate_initializer_fixes(experiment: Experiment, symptoms: Mapping[str, Advice]) -> Iterator[Advice]:
    initial, standard = experiment.initial_network or experiment.network, fixes.reinitialize_weights(experiment).network
    mask = standard.weight_mask & standard.trainable_mask
    ratio = np.linalg.norm(initial.parameters[mask]) / np.linalg.norm(standard.parameters[mask])
    if ratio > MAX_INITIAL_SCALE_RATIO:
        text = _("The initial weights are too large.")
    elif ratio < 1 / MAX_INITIAL_SCALE_RATIO:
        text = _("The initial weights are too small.")
    else:
        return
    units = symptoms["saturation"].units if "saturation" in symptoms else frozenset()
    yield Advice(text, _("Restart with Xavier"), fixes.reinitialize_weights, units, cause="initializer")


def _generate_activation_fixes(run: RunStatistics) -> Iterator[Advice]:
    hidden = run.network.hidden
    for name in dict.fromkeys(unit.activation for unit in hidden if unit.activation != TANH.name):
        text = _("The {activation} activation learns poorly here.").format(activation=_(ACTIVATIONS[name].title))
        units = frozenset(unit.id for unit in hidden if unit.activation == name)
        yield Advice(text, _("Use tanh"), partial(fixes.use_tanh, name), units, cause="activation")


def _generate_epoch_fixes(experiment: Experiment) -> Iterator[Advice]:
    if limit := experiment.settings.epochs:
        for factor in EPOCH_FACTORS:
            epochs = factor * max(limit, experiment.progress.epoch, 10)
            action = _("Allow {count:,} epochs").format(count=epochs)
            fix = partial(edits.with_settings, epochs=epochs)
            yield Advice(_("There were too few epochs."), action, fix, cause="epochs")


def _generate_size_fixes(run: RunStatistics) -> Iterator[Advice]:
    text, widths = _("The network is too small."), [len(units) for units in run.network.layer_units[1:-1]]
    if not widths:
        yield Advice(text, _("Add a hidden layer"), fixes.add_hidden_layer, cause="size")
        return
    for width in LAYER_WIDTHS:
        if width > min(widths):
            action = _("Widen to {count} neurons").format(count=width)
            yield Advice(text, action, partial(fixes.widen_layers, width), cause="size")
    if len(widths) == 1:
        yield Advice(text, _("Add a hidden layer"), fixes.deepen_network, cause="size")
