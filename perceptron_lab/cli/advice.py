"""Advice for a training run that failed."""

from perceptron_lab.experiment.success import beats_baseline
from perceptron_lab.experiment.sweeps.runner import Trial
from perceptron_lab.insight.diagnostics.search import find_tested_advice
from perceptron_lab.training.stops import Stop
from perceptron_lab.translation import _

_MIN_DIAGNOSED_EPOCHS = 50


def diagnose_failure(trial: Trial, requested_epochs: int | None) -> list[str]:
    """Return the cause and a tested fix as messages, or no message if `trial` did not fail.

    With `requested_epochs`, the run may be short on purpose: it only has to beat a constant output, and below
    `_MIN_DIAGNOSED_EPOCHS` it fails only by overflowing.
    """
    if trial.has_succeeded:
        return []
    has_overflowed, is_better_than_constant = trial.stop == Stop.OVERFLOW, beats_baseline(trial.experiment)
    may_be_too_short = requested_epochs is not None and (
        is_better_than_constant or requested_epochs < _MIN_DIAGNOSED_EPOCHS
    )
    if may_be_too_short and not has_overflowed:
        return []
    if advice := find_tested_advice(trial.experiment, trial.stop):
        assert advice.fix
        shape = advice.fix(trial.experiment).network.shape
        action = advice.action if shape == trial.experiment.network.shape else f"{advice.action} ({shape})"
        return [advice.text, _("Suggested fix: {action}.").format(action=action)]
    if is_better_than_constant or has_overflowed or not trial.train:
        return []  # The report already describes an overflow.
    return [_("The network is no better than a constant guess, and no fix helped in trial runs.")]
