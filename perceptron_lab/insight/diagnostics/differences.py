from collections.abc import Callable, Iterator, Sequence

import numpy as np

from perceptron_lab.data.catalog import DATASETS
from perceptron_lab.experiment.edits import restore_initial_weights
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.network.activations import ACTIVATIONS
from perceptron_lab.network.initializers import format_initializer
from perceptron_lab.numerals import format_exact
from perceptron_lab.training.losses import LOSSES
from perceptron_lab.training.settings import Settings
from perceptron_lab.translation import N_, _


def _format_flag(is_on: bool) -> str:
    return _("on") if is_on else _("off")


def _format_limit(value: float | None) -> str:
    return _("never") if value is None else format_exact(value)


def _format_optimizer(settings: Settings) -> str:
    title = _(settings.optimizer_spec.title)
    return f"{title} ({settings.format_hyperparameters()})" if settings.custom_hyperparameters else title


def _format_schedule(settings: Settings) -> str:
    values = ", ".join(map(format_exact, settings.schedule_hyperparameters.values()))
    return _(settings.schedule_spec.title) + (f" ({values})" if values else "")


def _format_activations(experiment: Experiment) -> str:
    names = dict.fromkeys(name for layer in experiment.network.layers for name in layer.activations)
    return "/".join(_(ACTIVATIONS[name].title) for name in names)


_FORMATTERS: dict[str, Callable[[Experiment], str]] = {
    N_("Optimizer"): lambda run: _format_optimizer(run.settings),
    N_("Learning rate"): lambda run: format_exact(run.settings.learning_rate),
    N_("Schedule"): lambda run: _format_schedule(run.settings),
    N_("Batch size"): lambda run: str(run.settings.batch_size or _("all")),
    N_("Loss"): lambda run: _(LOSSES[run.settings.loss].title),
    N_("Sum over rows"): lambda run: _format_flag(run.settings.sum_rows),
    N_("Shuffle the rows"): lambda run: _format_flag(run.settings.shuffle),
    N_("L1 penalty"): lambda run: format_exact(run.settings.l1),
    N_("L2 (weight decay)"): lambda run: format_exact(run.settings.l2),
    N_("Dropout"): lambda run: format_exact(run.settings.get_effective().dropout),
    N_("Random shift"): lambda run: str(run.settings.max_shift),
    N_("Max epochs"): lambda run: _format_limit(run.settings.epochs),
    N_("Target loss"): lambda run: _format_limit(run.settings.target_loss),
    N_("Early stopping"): lambda run: _format_limit(run.settings.patience),
    N_("When solved"): lambda run: _format_flag(run.settings.until_solved),
    N_("Layers"): lambda run: run.network.shape,
    N_("Activation"): _format_activations,
    N_("Weight initialization"): lambda run: format_initializer(run.initializer),
    N_("Weight seed"): lambda run: str(run.seed),
    N_("Data"): lambda run: _(DATASETS[run.data.source].title) if run.data.source in DATASETS else _("your own"),
    N_("Noise"): lambda run: format_exact(run.data.noise),
    N_("Points"): lambda run: str(len(run.data)),
    N_("Test share"): lambda run: f"{run.data.test_share:.0%}",
    N_("Data seed"): lambda run: str(run.data.seed),
}


# How a value appears in a run's name. The default is its title, then the value.
_NAME_TEMPLATES = {
    **dict.fromkeys(("Optimizer", "Schedule", "Loss", "Layers", "Activation", "Weight initialization", "Data"), "{}"),
    "Learning rate": "η {}",
    "L1 penalty": "L1 {}",
    "L2 (weight decay)": "L2 {}",
}


def describe_run(run: Experiment) -> dict[str, str]:
    return {title: describe(run) for title, describe in _FORMATTERS.items()}


def _find_differences(runs: Sequence[Experiment]) -> dict[str, list[str]]:
    """Return, by title, each run's value of the settings in which `runs` differ."""
    columns = {title: list(map(describe, runs)) for title, describe in _FORMATTERS.items()}
    implied = ("Noise", "Points", "Test share") if len(set(columns["Data"])) > 1 else ()
    return {title: values for title, values in columns.items() if len(set(values)) > 1 and title not in implied}


def name_runs(runs: Sequence[Experiment]) -> list[str]:
    """Name each of `runs` by the settings in which they differ, and by its number if that is not enough."""
    differences = _find_differences(runs)
    names = [
        ", ".join(
            _NAME_TEMPLATES.get(title, _(title) + " {}").format(values[index]) for title, values in differences.items()
        )
        for index in range(len(runs))
    ]
    return [
        name
        if name and names.index(name) + 1 == number
        else ", ".join(filter(None, (_("Run {number}").format(number=number), name)))
        for number, name in enumerate(names, 1)
    ]


def describe_differences(before: Experiment, current: Experiment) -> list[str]:
    changed = _find_differences([before, current])
    reported = [f"{_(name)} {old} → {new}" for name, (old, new) in changed.items()]
    return [*reported, *_describe_manual_edits(before, current, set(changed))]


def _describe_manual_edits(before: Experiment, current: Experiment, reported: set[str]) -> Iterator[str]:
    old, new = before.data, current.data
    is_reported = old is new or reported & {"Data", "Noise", "Points", "Data seed"}
    if not is_reported and not (
        np.array_equal(old.inputs, new.inputs, equal_nan=True) and np.array_equal(old.targets, new.targets)
    ):
        yield _("Other points")
    if before.features != current.features:
        yield _("Other inputs")
    elif not before.network.has_same_structure(current.network):
        if not reported & {"Layers", "Activation"}:
            yield _("Other wiring")
    elif (
        not reported & {"Weight initialization", "Weight seed"}
        and restore_initial_weights(before).network != restore_initial_weights(current).network
    ):
        yield _("Other initial weights")
