"""Format training results as JSON or as text."""

from collections.abc import Sequence

from perceptron_lab.experiment.score import SplitScore, format_accuracy
from perceptron_lab.experiment.sweeps.runner import Trial
from perceptron_lab.experiment.table_defaults import describe_cross_validation
from perceptron_lab.numerals import format_fixed
from perceptron_lab.training.stops import Stop
from perceptron_lab.translation import _, ngettext


def build_trials_record(trials: Sequence[Trial]) -> dict[str, object]:
    return {"runs": [{"seed": trial.experiment.seed} | trial.to_record() for trial in trials]}


def format_trials(trials: Sequence[Trial]) -> str:
    lines = [
        _("Seed {seed}. {scores}").format(seed=trial.experiment.seed, scores="; ".join(_format_scores(trial)))
        + (f". {_describe_stop(trial.stop)}" if trial.stop in (Stop.OVERFLOW, Stop.NOT_YET) else "")
        for trial in trials
    ]
    success_count = sum(trial.has_succeeded for trial in trials)
    template = _("{successes} of {count} runs learnt the training rows.")
    summary = template.format(successes=success_count, count=len(trials))
    return "\n".join(filter(None, [*lines, describe_cross_validation(trials[0].experiment), summary]))


def format_result(trial: Trial) -> str:
    epochs = trial.experiment.progress.epoch
    heading = ngettext(
        "Trained a {sizes} network for {epochs:,} epoch. {reason}",
        "Trained a {sizes} network for {epochs:,} epochs. {reason}",
        epochs,
    ).format(sizes=trial.experiment.network.shape, epochs=epochs, reason=_describe_stop(trial.stop))
    return "\n".join(filter(None, [heading, *_format_scores(trial), describe_cross_validation(trial.experiment)]))


def _describe_stop(stop: Stop) -> str:
    return stop.message or _("Stopped by Ctrl-C: the best weights so far are kept.")


def _format_scores(trial: Trial) -> list[str]:
    parts = zip((_("Training rows"), _("Test rows")), (trial.train, trial.test), strict=True)
    return [_format_score(name, part) for name, part in parts if part]


def _format_score(name: str, part: SplitScore) -> str:
    if part.correct_count is not None:
        line = _("{part}: loss {loss}, {correct:,} of {rows:,} right ({accuracy})")
    elif part.r2 is not None:
        line = _("{part}: loss {loss}, R² {r2}")
    else:
        line = _("{part}: loss {loss}")
    return line.format(
        part=name,
        loss=format_fixed(part.loss, 4),
        correct=part.correct_count,
        rows=part.row_count,
        accuracy=format_accuracy(part.correct_count or 0, part.row_count),
        r2=format_fixed(part.r2 or 0, 3),
    )
