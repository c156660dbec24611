"""The quantities by which runs are compared, and their curves over the epochs."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from perceptron_lab.arrays import Floats, Ints
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.experiment.history import History
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.score import Score, SplitScore, compute_r2
from perceptron_lab.network.model import Network
from perceptron_lab.numerals import format_fixed, format_significant
from perceptron_lab.training.classification import classify_outputs
from perceptron_lab.translation import N_, _

MAX_SCORED_ROWS = 2000  # Per split, for a point of an accuracy curve.
_MIN_PLOTTED_R2 = -1  # R² has no lower bound, and one diverged run would flatten the other curves.


class Metric(NamedTuple):
    split: str  # "train" or "test"
    quantity: str  # "loss", "accuracy" or "r2"
    title: str

    @property
    def name(self) -> str:
        return f"{self.split}_{self.quantity}"

    @property
    def is_loss(self) -> bool:
        return self.quantity == "loss"

    def get_value(self, train: SplitScore | None, test: SplitScore | None) -> float:
        """Return NaN if the split is empty or the value is undefined or infinite."""
        value = getattr(train if self.split == "train" else test, self.quantity, None)
        return float(value) if value is not None and math.isfinite(value) else math.nan

    def read_score(self, score: Score | None) -> float:
        return self.get_value(score.train, score.test) if score else math.nan

    def format_value(self, value: float) -> str:
        if not math.isfinite(value):
            return "–"
        if self.quantity == "accuracy":  # Rounded down, so that 100% means every row.
            return f"{math.floor(1000 * value + 1e-9) / 10:g}%"
        return format_significant(value, 2 if value < 0.1 else 3) if self.is_loss else format_fixed(value, 3)

    def get_curve(self, history: History[Experiment]) -> tuple[Ints, Floats]:
        """Return the epochs at which this metric was measured and finite, and its values there."""
        if self.is_loss:
            epochs, values = history.epochs, history.training_curve if self.split == "train" else history.series["test"]
        else:
            epochs, values = history.scores[:, 0].astype(np.int64), history.scores[:, 1 if self.split == "train" else 2]
        is_finite = np.isfinite(values)
        return epochs[is_finite], values[is_finite].clip(_MIN_PLOTTED_R2)


TRAIN_LOSS = Metric("train", "loss", N_("Train loss"))
TEST_LOSS = Metric("test", "loss", N_("Test loss"))
METRICS = (
    TRAIN_LOSS,
    TEST_LOSS,
    Metric("train", "accuracy", N_("Train accuracy")),
    Metric("test", "accuracy", N_("Test accuracy")),
    Metric("train", "r2", N_("Train R²")),
    Metric("test", "r2", N_("Test R²")),
)


def list_metrics(data: Dataset, includes_empty: bool = False) -> list[Metric]:
    """Return the metrics that apply to `data`, the losses first. `includes_empty` keeps those of an empty split."""
    excluded, has_test = "accuracy" if data.is_regression else "r2", includes_empty or data.is_test.any()
    return [metric for metric in METRICS if metric.quantity != excluded and (has_test or metric.split == "train")]


def get_metric_titles(data: Dataset) -> dict[Metric, str]:
    return {metric: _(metric.title) for metric in list_metrics(data)}


class ScoreSampler:
    """Measures the accuracy, or R² for regression, of networks trained from `experiment`."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment

    @cached_property
    def _sample(self) -> tuple[Floats, Floats | Ints, int]:
        """The inputs and expected outputs of the scored rows, and how many of them are training rows."""
        experiment, rng = self._experiment, np.random.default_rng(0)
        train, test = (
            rows if len(rows) <= MAX_SCORED_ROWS else rng.choice(rows, MAX_SCORED_ROWS, replace=False)
            for rows in (experiment.splits.train, experiment.splits.test)
        )
        rows = np.concatenate([train, test])
        expected = experiment.targets if experiment.data.is_regression else experiment.data.labels
        return experiment.encode_rows(rows), expected[rows], len(train)

    def measure_scores(self, network: Network) -> tuple[float, float]:
        """Return the training and the test score, with NaN for one that is undefined."""
        x, expected, train_count = self._sample
        y, splits = network.compute_outputs(x), (slice(train_count), slice(train_count, None))
        if self._experiment.data.is_regression:
            train, test = (compute_r2(y[rows], np.asarray(expected[rows], float)) for rows in splits)
            return math.nan if train is None else train, math.nan if test is None else test
        is_correct = (classify_outputs(network, y, self._experiment.is_multiclass) == expected).all(axis=1)
        train_correct, test_correct = (np.count_nonzero(is_correct[rows]) for rows in splits)
        return train_correct / train_count, test_correct / (len(x) - train_count or math.nan)
