"""Chooses the L2 penalty and the epoch count by cross-validation on the training rows."""

import os
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product

import numpy as np

from perceptron_lab.arrays import Floats, Ints
from perceptron_lab.data.images.dataset import ImageDataset
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.score import compute_r2
from perceptron_lab.experiment.training import get_engine_settings
from perceptron_lab.training.classification import classify_outputs
from perceptron_lab.training.engine import TrainingData, TrainingEngine
from perceptron_lab.training.schedules import CONSTANT
from perceptron_lab.training.settings import CrossValidation

FOLD_COUNT, MIN_ROWS = 5, 50
# The candidate L2 penalties, times the training row count. A precise regression needs a weaker one.
_CLASSIFICATION_STRENGTHS, _REGRESSION_STRENGTHS = (0.1, 1, 4, 15), (0.01, 0.1, 1, 10)
_EPOCH_COUNTS = (5, 10, 20, 30, 50, 75, 100, 150, 200)
_ABSOLUTE_WEIGHT = 0.2  # Of the absolute error, beside the squared error.
# Work is row visits × (parameters + overhead). Unlike a time limit, it gives the same choice on any machine load.
_MAX_WORK, _ROW_OVERHEAD = 2.5e10, 1500


def tune_settings(
    experiment: Experiment,
    fixed_names: Collection[str] = (),
    on_progress: Callable[[float], object] = lambda _fraction: None,
) -> Experiment:
    """Return the untrained `experiment` with the `l2` and `epochs` that have the least validation error.

    Settings in `fixed_names` keep their values. A table that is too small or too large is returned unchanged.
    `on_progress` is called from several threads, and may raise an exception to cancel.
    """
    settings, rows = experiment.settings, experiment.splits.train
    is_tabular = not isinstance(experiment.data, ImageDataset)
    if not (is_tabular and settings.epochs and len(rows) >= MIN_ROWS) or settings.patience or settings.is_perceptron:
        return experiment
    names = [name for name in ("l2", "epochs") if name not in fixed_names]
    strengths = _REGRESSION_STRENGTHS if experiment.data.is_regression else _CLASSIFICATION_STRENGTHS
    penalties = [float(f"{strength / len(rows):.2g}") for strength in strengths] if "l2" in names else [settings.l2]
    if settings.schedule != CONSTANT.name and "epochs" in names:  # A schedule is laid out for the whole run.
        names.remove("epochs")
    epoch_counts = [
        *(count for count in _EPOCH_COUNTS if "epochs" in names and count < settings.epochs),
        settings.epochs,
    ]
    batch_overhead = 1 + 4 / settings.get_batch_size(len(rows))
    row_work = (len(experiment.network.parameters) + _ROW_OVERHEAD) * batch_overhead
    fold_work = len(penalties) * settings.epochs * len(rows) * (1 - 1 / FOLD_COUNT) * row_work
    fold_count = min(FOLD_COUNT, int(_MAX_WORK / fold_work))
    if not (names and fold_count):
        return experiment

    data, folds = experiment.build_training_data(), _assign_folds(experiment)
    x, targets = data.x[: len(rows)], data.targets[: len(rows)]
    runs = list(product(penalties, range(fold_count)))

    def predict_fold(run_index: int) -> Floats:
        """Return the outputs for the rows of one fold, [epoch count, row, output], trained on the other folds."""
        l2, fold = runs[run_index]
        fold_data = TrainingData(x[folds != fold], targets[folds != fold], is_multiclass=data.is_multiclass)
        engine = TrainingEngine(experiment.network, fold_data, replace(get_engine_settings(experiment), l2=l2))
        outputs, is_stopped = [], False
        for epoch_count in epoch_counts:
            while engine.epoch < epoch_count and not is_stopped:
                on_progress(run_index / len(runs))
                is_stopped = bool(engine.run_steps((epoch_count - engine.epoch) * engine.steps_per_epoch).stop)
            outputs.append(engine.network.compute_outputs(x[folds == fold]))
        return np.array(outputs)

    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        results = list(pool.map(predict_fold, range(len(runs))))
    # [penalty, epoch count, row, output], for the rows `validated`.
    y = np.array([np.hstack(results[start : start + fold_count]) for start in range(0, len(runs), fold_count)])
    validated = np.concatenate([np.flatnonzero(folds == fold) for fold in range(fold_count)])
    errors = _compute_errors(y, targets[validated])
    penalty_index, epoch_index = divmod(int(errors.argmin()), len(epoch_counts))
    l2, epochs = penalties[penalty_index], epoch_counts[epoch_index]
    score = _score_outputs(experiment, y[penalty_index, epoch_index], rows[validated])
    automatic = dict(settings.table_defaults) | {name: {"l2": l2, "epochs": epochs}[name] for name in names}
    record = CrossValidation(tuple(names), errors.size, fold_count, score)
    return replace(
        experiment,
        settings=replace(
            settings, l2=l2, epochs=epochs, table_defaults=tuple(automatic.items()), cross_validation=record
        ),
    )


def _assign_folds(experiment: Experiment) -> Ints:
    """Return the fold of each training row, stratified by class."""
    strata = experiment.data.strata[experiment.splits.train]
    shuffled = np.random.default_rng(experiment.data.seed).permutation(len(strata))
    folds = np.empty(len(strata), np.int64)
    folds[shuffled[np.argsort(strata[shuffled], kind="stable")]] = np.arange(len(strata)) % FOLD_COUNT
    return folds


def _compute_errors(y: Floats, targets: Floats) -> Floats:
    """Return the error by [penalty, epoch count], averaged with that of the adjacent epoch counts to reduce noise."""
    # Squared error is less noisy than accuracy, and unlike cross-entropy is not dominated by one mislabeled row.
    # Alone it favors a penalty so strong that it costs accuracy.
    with np.errstate(all="ignore"):
        distances = abs(y - targets)
        errors = np.pad((distances * (distances + _ABSOLUTE_WEIGHT)).sum(axis=(2, 3)), ((0, 0), (1, 1)), "edge")
        smoothed: Floats = errors[:, :-2] + 2 * errors[:, 1:-1] + errors[:, 2:]
        return np.nan_to_num(smoothed, nan=np.inf)


def _score_outputs(experiment: Experiment, y: Floats, rows: Ints) -> float | None:
    if experiment.data.is_regression:
        return compute_r2(y, experiment.targets[rows])
    labels = classify_outputs(experiment.network, y, experiment.is_multiclass)
    return float((labels == experiment.data.labels[rows]).all(axis=1).mean())
