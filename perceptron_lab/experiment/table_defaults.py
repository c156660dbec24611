"""Settings that the app chose for one table, and that are reset when the data is replaced."""

from dataclasses import replace
from typing import Any

from perceptron_lab.experiment.model import Experiment
from perceptron_lab.numerals import format_exact
from perceptron_lab.training.settings import Settings
from perceptron_lab.translation import N_, _

_VALUE_TEMPLATES = {"l2": N_("L2 {value}"), "epochs": N_("{value} epochs")}

# The settings that depend on the table, with their values for a small data set that needs no regularization.
_BASELINE: dict[str, Any] = {
    "learning_rate": 0.005,
    "batch_size": 32,
    "l1": 0.0,
    "l2": 0.0,
    "epochs": 300,
    "patience": None,
    "schedule": "constant",
    "t_max": 100,
    "max_shift": 0,
}


def mark_table_defaults(settings: Settings) -> Settings:
    """Return `settings` with each value that differs from `_BASELINE` marked as automatic."""
    values = {name: getattr(settings, name) for name in _BASELINE}
    return replace(settings, table_defaults=tuple(item for item in values.items() if item not in _BASELINE.items()))


def reset_table_defaults(settings: Settings) -> Settings:
    """Return `settings` with each automatic value back at the baseline. Values set by the user stay."""
    baseline = {name: value for name, value in _BASELINE.items() if name in settings.automatic_names}
    return replace(settings, table_defaults=(), cross_validation=None, **baseline)


def describe_cross_validation(experiment: Experiment) -> str:
    """Return which of the current settings cross-validation chose and why, or "" for none."""
    settings, record = experiment.settings.get_effective(), experiment.settings.cross_validation
    names = [name for name in _VALUE_TEMPLATES if record and name in {*record.names} & settings.automatic_names]
    if not (record and names):
        return ""
    values = (_(_VALUE_TEMPLATES[name]).format(value=format_exact(getattr(settings, name))) for name in names)
    text = _("Chosen by cross-validation on the training rows: {values}.").format(
        values=", ".join(value.replace(" ", "\N{NO-BREAK SPACE}") for value in values)
    )
    if record.score is None or len(names) < len(record.names):
        return text
    if experiment.data.is_regression:
        reason = _("Lowest error of {count} candidates, with R² {score:.3f}.")
    else:
        reason = _("Lowest error of {count} candidates, with {score:.1%} accuracy.")
    return f"{text} {reason.format(count=record.candidate_count, score=record.score)}"
