"""Whether a run has learned its training rows. Test rows are never consulted."""

import numpy as np

from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.images.dataset import ImageDataset
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.score import Score
from perceptron_lab.translation import _

SUCCESS_ACCURACY, SUCCESS_R2 = 0.95, 0.9
MIN_BASELINE_GAIN = 0.05
_MAX_SOLVABLE_NOISE = 0.1


def is_solvable(data: Dataset) -> bool:
    """Return whether a nearly perfect fit can be expected. The best score on real or noisy data is unknown."""
    return data.provenance is None and not isinstance(data, ImageDataset) and data.noise <= _MAX_SOLVABLE_NOISE


def is_successful(experiment: Experiment, score: Score | None) -> bool:
    return (meets_success_threshold if is_solvable(experiment.data) else beats_baseline)(experiment, score)


def meets_success_threshold(experiment: Experiment, score: Score | None = None) -> bool:
    """Return whether training accuracy is 95% (100% for a truth table), or R² is 0.9 for regression."""
    score = score or experiment.score
    if score is None or (train := score.train) is None:
        return False
    if train.accuracy is not None:
        return train.accuracy >= (1 if experiment.data.is_truth_table else SUCCESS_ACCURACY)
    return train.loss < 1e-3 if train.r2 is None else train.r2 >= SUCCESS_R2


def beats_baseline(experiment: Experiment, score: Score | None = None) -> bool:
    """Return whether the squared training error is `MIN_BASELINE_GAIN` below that of the best constant output.

    Unlike accuracy, this is meaningful for regression and for rare classes too.
    """
    score = score or experiment.score
    if score is None or score.train is None:
        return False
    rows = experiment.splits.train
    targets = experiment.targets[rows]
    with np.errstate(all="ignore"):
        error, baseline = (np.square(y - targets).sum() for y in (score.outputs[rows], targets.mean(axis=0)))
    return bool(error <= (1 - MIN_BASELINE_GAIN) * baseline)


def describe_success_criterion(data: Dataset) -> str:
    if not is_solvable(data):
        template = _("A run succeeds if its squared training error is {fraction:.0%} below that of a constant guess.")
        return template.format(fraction=MIN_BASELINE_GAIN)
    if data.is_regression:
        return _("A run succeeds if its training R² is {minimum} or more.").format(minimum=SUCCESS_R2)
    if data.is_truth_table:
        return _("A run succeeds if it gets every row right.")
    return _("A run succeeds if it gets {fraction:.0%} of the training rows right.").format(fraction=SUCCESS_ACCURACY)
