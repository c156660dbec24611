"""Selects a fix by training the candidates. docs/advice.md describes the method."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from perceptron_lab.arrays import Floats
from perceptron_lab.errors import LabError
from perceptron_lab.experiment.edits import Edit
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.score import Score, format_accuracy
from perceptron_lab.insight.diagnostics.advice import Advice
from perceptron_lab.insight.diagnostics.candidates import generate_fitting_fixes, generate_overfitting_fixes
from perceptron_lab.insight.diagnostics.checks import can_diagnose, find_symptoms
from perceptron_lab.insight.diagnostics.run_statistics import RunStatistics
from perceptron_lab.insight.diagnostics.trials import BudgetExceededError, TrialRunner, get_last_epoch
from perceptron_lab.insight.diagnostics.wiring_checks import check_completeness
from perceptron_lab.numerals import format_fixed
from perceptron_lab.training.stops import Stop
from perceptron_lab.translation import _

# Scores are accuracies or R².
GOOD_SCORE = 0.95
MIN_GAIN = 0.03
# A closer fit can lower the test score, so it needs more evidence than regularization does.
MIN_FITTING_SIGNIFICANCE, MIN_OVERFITTING_SIGNIFICANCE = 2, 1  # The validation gain, in standard errors.
MIN_FITTING_GAIN_ROWS = 10  # The validation gain, in rows. It never requires more than 10 points.
MIN_OVERFITTING_GAP = 0.08  # Training score − validation score.
# By how much a fix must beat an earlier one, which is a smaller change or has a more probable cause.
SAME_CAUSE_MARGIN, OTHER_CAUSE_MARGIN = 0.005, 0.05
_MIN_SCORE = -1.0  # R² has no lower bound.


class _Result(NamedTuple):
    advice: Advice
    rank: float  # The validation score, or the training score without validation.


def has_finished(experiment: Experiment, stop: Stop = Stop.NOT_YET) -> bool:
    """Return whether the run met a stop condition. `stop` is lost by an undo, and is not saved."""
    settings, progress = experiment.settings, experiment.progress
    is_at_limit = bool(settings.epochs and progress.epoch % settings.epochs == 0)
    has_stopped_early = bool(settings.patience and progress.epoch - progress.best_epoch >= settings.patience)
    return bool(stop) or (progress.epoch > 0 and progress.row == 0 and (is_at_limit or has_stopped_early))


def find_tested_advice(
    experiment: Experiment,
    stop: Stop = Stop.NOT_YET,
    is_allowed: Callable[[Edit], bool] = lambda fix: True,
    check_canceled: Callable[[], object] = lambda: None,
    score: Score | None = None,
) -> Advice | None:
    """Return advice whose fix `is_allowed` and improved on `experiment` in trial runs, if there is any.

    It can take seconds. `check_canceled` is called between slices of training, and may raise to abort it.
    """
    if check_completeness(experiment) or not can_diagnose(experiment):
        return None
    with np.errstate(all="ignore"):
        run = RunStatistics(experiment, score or experiment.score)
        symptoms = {symptom.cause: symptom for symptom in find_symptoms(run, stop)}
        is_finished = has_finished(experiment, stop)
        if not (is_finished or symptoms or run.has_plateaued):
            return None
        search = _Search(experiment, TrialRunner(experiment, check_canceled), is_allowed)
        with suppress(BudgetExceededError, LabError):  # LabError: the settings do not suit the network.
            search.compare_fixes(run, symptoms, is_finished)
    return search.best and search.best.advice


def _compute_min_gain(row_scores: Floats, is_overfitting: bool) -> float:
    standard_error = float(row_scores.std() / np.sqrt(len(row_scores)))
    if is_overfitting:
        return max(MIN_GAIN, MIN_OVERFITTING_SIGNIFICANCE * standard_error)
    return max(MIN_GAIN, MIN_FITTING_SIGNIFICANCE * standard_error, MIN_FITTING_GAIN_ROWS / max(100, len(row_scores)))


class _Search:
    def __init__(self, experiment: Experiment, runner: TrialRunner, is_allowed: Callable[[Edit], bool]) -> None:
        self._experiment, self._runner, self._is_allowed = experiment, runner, is_allowed
        self._good_score = 1.0 if experiment.data.is_truth_table else GOOD_SCORE
        # The baseline: the result of the user's run.
        self._network, self._last_epoch, self._training_score = experiment.network, experiment.progress.epoch, 0.0
        self.best: _Result | None = None

    def compare_fixes(self, run: RunStatistics, symptoms: dict[str, Advice], is_finished: bool) -> None:
        experiment, runner = self._experiment, self._runner
        if not is_finished:  # A fix must beat the rest of the run, not the state at which it was paused.
            self._last_epoch = get_last_epoch(experiment)
            self._network = runner.train_network(experiment, self._last_epoch)[0]
        self._training_score = max(_MIN_SCORE, runner.score_training_rows(experiment, self._network))
        if self._training_score < self._good_score:
            self._try_fixes(generate_fitting_fixes(run, symptoms), is_overfitting=False)
        if self.best and self.best.advice.cause == "history" and is_finished:
            # The user has changed something since the run. If training on recovers, no rewind is needed.
            network = runner.train_network(experiment, get_last_epoch(experiment))[0]
            if runner.score_training_rows(experiment, network) > self.best.rank - MIN_GAIN:
                self.best = None
        elif self.best is None and is_finished and self._generalization_gap >= MIN_OVERFITTING_GAP:
            self._try_fixes(generate_overfitting_fixes(experiment), is_overfitting=True)

    @cached_property
    def _generalization_gap(self) -> float:
        """The baseline's training score minus its validation score. 0 if a trial cannot reproduce the run."""
        runner, experiment = self._runner, self._experiment
        if not (runner.can_validate and runner.is_exact(experiment, self._last_epoch)):
            return 0.0
        row_scores, training_score = runner.cross_validate(experiment, max(1, self._last_epoch))
        # The folds ignore edits during the run, and the run may have been luckier than they were.
        return max(0.0, min(training_score, self._training_score) - max(_MIN_SCORE, float(row_scores.mean())))

    def _try_fixes(self, candidates: Iterable[Advice], is_overfitting: bool) -> None:
        for candidate in candidates:
            rank_to_beat = -np.inf
            if self.best:
                is_same_cause = candidate.cause == self.best.advice.cause
                rank_to_beat = self.best.rank + (SAME_CAUSE_MARGIN if is_same_cause else OTHER_CAUSE_MARGIN)
            if rank_to_beat >= 1:
                return
            assert candidate.fix
            with suppress(LabError):  # The fix does not apply to this network.
                if self._is_allowed(candidate.fix):
                    self.best = self._try_fix(candidate, rank_to_beat, is_overfitting) or self.best

    def _try_fix(self, candidate: Advice, rank_to_beat: float, is_overfitting: bool) -> _Result | None:
        assert candidate.fix
        runner, start = self._runner, candidate.fix(self._experiment)
        last_epoch = get_last_epoch(start)
        network, stop = runner.train_network(start, last_epoch)
        training_score = rank = runner.score_training_rows(start, network)
        min_score = self._training_score + (-self._generalization_gap if is_overfitting else MIN_GAIN)
        if stop == Stop.OVERFLOW or training_score < max(min_score, 0) or training_score <= rank_to_beat:
            return None
        if runner.can_validate:
            row_scores = runner.cross_validate(start, last_epoch)[0]
            rank = min(training_score, float(row_scores.mean()))
            gain, min_gain = rank - self._training_score, _compute_min_gain(row_scores, is_overfitting)
            # The gap is measured only if it decides the comparison.
            if not rank > rank_to_beat or (gain < min_gain and gain + self._generalization_gap < min_gain):
                return None
        is_exact = runner.is_exact(start, last_epoch - start.progress.epoch)
        if is_overfitting:
            result = _("Tested fix: {baseline} → {score} on validation rows.")
        elif not is_exact:
            result = _("Tested fix: {score} in a shortened run.")
        elif start.settings.epochs is None:
            result = _("Tested fix: {score} on training rows at epoch {epoch:,}.")
        else:
            result = _("Tested fix: {score} on training rows.")
        score = training_score if is_exact and not is_overfitting else rank
        baseline = self._format_score(start, self._training_score - self._generalization_gap) if is_overfitting else ""
        result = result.format(score=self._format_score(start, score), baseline=baseline, epoch=last_epoch)
        return _Result(candidate._replace(text=f"{candidate.text} {result}", trial_score=score), rank)

    def _format_score(self, start: Experiment, score: float) -> str:
        if start.data.is_regression:
            return f"R² {format_fixed(score, 2)}"
        row_count = len(self._runner.get_training_rows(start))
        return format_accuracy(round(score * row_count), row_count)
