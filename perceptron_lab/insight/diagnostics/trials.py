"""Trial runs of bounded cost. They never read a test row."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from perceptron_lab.arrays import Floats, Ints
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.training import DEFAULT_EPOCH_LIMIT, get_engine_settings
from perceptron_lab.network.model import Network
from perceptron_lab.training.classification import classify_outputs
from perceptron_lab.training.engine import TrainingData, TrainingEngine, TrainingState
from perceptron_lab.training.passes import evaluate_rows
from perceptron_lab.training.stops import Stop

MAX_ROWS, MAX_CELLS = 20_000, 2_000_000
# A cost is a number of parameters times a number of row visits. Unlike a timeout, it is deterministic.
MAX_TRIAL_COST, MAX_TOTAL_COST = 3e9, 6e10
MIN_ROWS_FOR_VALIDATION = 20
FOLD_COUNT = 5
ENOUGH_VALIDATION_ROWS = 750  # The remaining folds are skipped.
_STEP_COST_ROWS = 8  # An update costs about as much as this many rows.
_SLICE_SECONDS = 0.02  # Between cancellation checks.


class BudgetExceededError(Exception):
    """`MAX_TOTAL_COST` is spent."""


def get_last_epoch(experiment: Experiment) -> int:
    """Return the epoch at which training from `experiment` next reaches its epoch limit."""
    limit = experiment.settings.epochs or DEFAULT_EPOCH_LIMIT
    return (experiment.progress.epoch // limit + 1) * limit


def _count_completed_steps(engine: TrainingEngine) -> int:
    return (engine.epoch + 1) * engine.steps_per_epoch - engine.steps_left_in_epoch


class TrialRunner:
    """Trains and scores variants of `experiment` on its non-test rows, or on a sample of a large table.

    A row's score is 1 or 0 for classification. For regression, the mean of the rows' scores is R².
    The engine is used directly: a `Dataset` per fold would evict the window's data from the encoding caches.
    """

    def __init__(self, experiment: Experiment, check_canceled: Callable[[], object]) -> None:
        self._experiment, self._check_canceled = experiment, check_canceled
        self._remaining_cost = MAX_TOTAL_COST
        data = experiment.data
        self.rows = np.flatnonzero(~data.is_test)
        max_rows = min(MAX_ROWS, MAX_CELLS // max(data.inputs.shape[1], len(experiment.features), data.output_count))
        self._is_sampled = len(self.rows) > max_rows
        if self._is_sampled:
            self.rows = np.sort(np.random.default_rng(0).choice(self.rows, max_rows, replace=False))
        # Without test rows, a generated or drawn data set is a pattern to fit exactly, like a truth table.
        is_population_sample = data.provenance is not None or bool(data.is_test.any())
        self.can_validate = is_population_sample and len(self.rows) >= MIN_ROWS_FOR_VALIDATION

    @cached_property
    def folds(self) -> list[Ints]:
        """Disjoint, stratified subsets of `rows`. They have one size, so that they share a kernel."""
        rows = np.random.default_rng(1).permutation(self.rows)[: len(self.rows) // FOLD_COUNT * FOLD_COUNT]
        rows = rows[np.argsort(self._experiment.data.strata[rows], kind="stable")]
        count = min(FOLD_COUNT, -(-ENOUGH_VALIDATION_ROWS * FOLD_COUNT // len(rows)))
        return [rows[index::FOLD_COUNT] for index in range(count)]

    def is_exact(self, start: Experiment, epoch_count: int) -> bool:
        """Return whether a trial of `epoch_count` epochs from `start` reproduces the real run."""
        return not self._is_sampled and self._estimate_cost(start, epoch_count) <= MAX_TRIAL_COST

    def _estimate_cost(self, start: Experiment, epoch_count: int) -> float:
        row_cost = 1 + _STEP_COST_ROWS / start.settings.get_batch_size(len(self.rows))
        return len(start.network.parameters) * len(self.rows) * row_cost * epoch_count

    def train_network(self, start: Experiment, last_epoch: int, held_out: Ints | None = None) -> tuple[Network, Stop]:
        """Train `start` without the `held_out` rows until it stops, reaches `last_epoch` or spends `MAX_TRIAL_COST`."""
        self._check_canceled()
        rows = self.rows if held_out is None else np.setdiff1d(self.rows, held_out)
        is_validation = np.isin(rows, start.splits.validation)  # For early stopping.
        rows = np.concatenate([rows[~is_validation], rows[is_validation]])
        data = TrainingData(
            start.encode_rows(rows), start.targets[rows], int(is_validation.sum()), 0, start.is_multiclass
        )
        progress = replace(start.progress, row=0) if self._is_sampled else start.progress
        engine = TrainingEngine(start.network, data, replace(get_engine_settings(start), epochs=last_epoch), progress)
        epoch_count = last_epoch - progress.epoch
        cost = self._estimate_cost(start, epoch_count)
        epoch_limit = progress.epoch + epoch_count * min(1, MAX_TRIAL_COST / cost)  # May be fractional.
        step_limit = int(epoch_limit * engine.steps_per_epoch)
        self._remaining_cost -= min(cost, MAX_TRIAL_COST)
        if self._remaining_cost < 0:
            raise BudgetExceededError
        stop, slice_size = Stop.NOT_YET, engine.estimate_steps(_SLICE_SECONDS)
        while not stop and (step_count := step_limit - _count_completed_steps(engine)) > 0:
            self._check_canceled()
            stop = engine.run_steps(min(slice_size, step_count)).stop
        return engine.network, stop

    def score_rows(self, start: Experiment, network: Network, rows: Ints) -> Floats:
        """Return the score on each of `rows` of `network`, which was trained from `start`."""
        self._check_canceled()
        targets = start.targets[rows]
        y = evaluate_rows(network, start.encode_rows(rows), targets, start.settings.get_effective().loss)[0]
        if not start.data.is_regression:
            is_correct = classify_outputs(network, y, start.is_multiclass) == start.data.labels[rows]
            return np.asarray(is_correct.all(axis=1), float)
        variance = start.targets[self.get_training_rows(start)].var(axis=0).sum()
        return np.asarray(np.nan_to_num(1 - np.square(y - targets).sum(axis=1) / variance, nan=-np.inf))

    def get_training_rows(self, start: Experiment) -> Ints:
        return np.setdiff1d(self.rows, start.splits.validation)

    def score_training_rows(self, start: Experiment, network: Network) -> float:
        return float(self.score_rows(start, network, self.get_training_rows(start)).mean())

    def cross_validate(self, start: Experiment, last_epoch: int) -> tuple[Floats, float]:
        """Train once per fold from the initial weights. Return the held-out rows' scores and the training score."""
        start = replace(start, network=start.initial_network or start.network, progress=TrainingState())
        row_scores, training_scores = [], []
        for fold in self.folds:
            network = self.train_network(start, last_epoch, fold)[0]
            row_scores.append(self.score_rows(start, network, fold))
            training_rows = np.setdiff1d(self.get_training_rows(start), fold)
            training_scores.append(self.score_rows(start, network, training_rows).mean())
        return np.concatenate(row_scores), float(np.mean(training_scores))
