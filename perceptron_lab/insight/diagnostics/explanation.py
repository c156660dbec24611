"""Explains a result: reference scores, precision and recall, permutation importance and the wrong rows."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from perceptron_lab.arrays import Floats, Ints, sample_rows
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.images.dataset import ImageDataset
from perceptron_lab.errors import LabError
from perceptron_lab.experiment.conversion import Model, as_experiment
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.score import compute_r2
from perceptron_lab.insight.diagnostics.linear_model import predict_linear
from perceptron_lab.insight.geometry.heatmaps import predict_classes
from perceptron_lab.insight.geometry.input_slice import find_one_hot_groups
from perceptron_lab.translation import _

MAX_MISTAKE_COUNT, REPEAT_COUNT = 500, 5
_MAX_IMPORTANCE_WORK, _MAX_IMPORTANCE_ROWS, _MIN_IMPORTANCE_ROWS = 10_000_000_000, 2000, 30

type Value = str | float | None


@dataclass(frozen=True)
class ClassScore:
    label: str
    precision: float | None  # None if the class is never predicted.
    recall: float | None  # None if no row has the class.
    row_count: int


@dataclass(frozen=True)
class Importance:
    column: str
    mean: float  # The decrease in the score when the column is shuffled.
    std: float  # Over the repeats.


@dataclass(frozen=True)
class Mistake:
    index: int  # Into the rows of the data, from 0.
    target: str | float
    prediction: str | float
    inputs: dict[str, Value]  # By the table's column name. None is a missing value.


@dataclass(frozen=True)
class Explanation:
    split: str  # "test", or "train" if the data has no test rows.
    row_count: int
    metric: str  # "accuracy" or "r2"
    score: float | None  # R² is None for constant targets.
    linear_score: float | None
    baseline_score: float | None  # Of the commonest class of the non-test rows, or of their mean.
    classes: tuple[ClassScore, ...]
    importances: tuple[Importance, ...]  # The largest first.
    mistake_count: int | None  # None for regression.
    mistakes: tuple[Mistake, ...]  # The largest error first, up to `MAX_MISTAKE_COUNT`.

    def to_record(self) -> dict[str, Any]:
        return asdict(self)


_reference_cache: WeakKeyDictionary[Dataset, tuple[float | None, float | None]] = WeakKeyDictionary()


def can_explain(experiment: Experiment) -> bool:
    data = experiment.data
    has_one_target = data.targets.shape[1] == 1 and experiment.fits_data
    return has_one_target and len(data) > 0 and not isinstance(data, ImageDataset)


def explain(experiment: Model, *, on_progress: Callable[[], object] = lambda: None) -> Explanation:
    """Explain the network on the test rows, or without any on the training rows. `on_progress` may raise to cancel."""
    experiment = as_experiment(experiment)
    if not can_explain(experiment):
        raise LabError(_("An explanation needs rows of a table with one target column, and a network that fits it."))
    data, splits, score = experiment.data, experiment.splits, experiment.score
    assert score is not None
    rows = splits.test if len(splits.test) else np.flatnonzero(~data.is_test)
    y = score.outputs[rows]
    if not np.isfinite(y).all():
        message = _("The numbers overflow on data row {row}. Check that row's values.")
        raise LabError(message.format(row=rows[np.isfinite(y).all(axis=1).argmin()] + 1))
    predicted, true = _decode_predictions(experiment, experiment.decode_outputs(y)), data.targets[rows, 0]
    order = np.argsort(-np.square(y - experiment.targets[rows]).sum(axis=1), kind="stable")
    wrong = order[predicted[order] != true[order]]
    return Explanation(
        "test" if len(splits.test) else "train",
        len(rows),
        "r2" if data.is_regression else "accuracy",
        _score_predictions(data, predicted, rows),
        *_score_references(data, rows, on_progress),
        _score_classes(data, predicted, true),
        _measure_importances(experiment, rows, on_progress),
        None if data.is_regression else len(wrong),
        _list_mistakes(data, rows[wrong[:MAX_MISTAKE_COUNT]], predicted[wrong[:MAX_MISTAKE_COUNT]]),
    )


def _decode_predictions(experiment: Experiment, y: Floats) -> Floats | Ints:
    return y[:, 0] if experiment.data.is_regression else predict_classes(experiment, y)


def _score_predictions(data: Dataset, predicted: Floats | Ints, rows: Ints) -> float | None:
    true = data.targets[rows, 0]
    return compute_r2(np.asarray(predicted, float), true) if data.is_regression else float((predicted == true).mean())


def _score_references(
    data: Dataset, rows: Ints, on_progress: Callable[[], object]
) -> tuple[float | None, float | None]:
    """Return the scores of the linear model and of the baseline, which depend only on `data`."""
    if data not in _reference_cache:
        targets = data.targets[~data.is_test, 0]
        constant = targets.mean() if data.is_regression else np.bincount(targets.astype(int)).argmax()
        linear = _score_predictions(data, predict_linear(data, rows, on_progress), rows)
        _reference_cache[data] = linear, _score_predictions(data, np.full(len(rows), float(constant)), rows)
    return _reference_cache[data]


def _score_classes(data: Dataset, predicted: Floats | Ints, true: Floats) -> tuple[ClassScore, ...]:
    if data.is_regression:
        return ()
    counts = (
        np.bincount(x.astype(int), minlength=len(data.classes)).tolist()
        for x in (predicted, true, true[predicted == true])
    )
    return tuple(
        ClassScore(label, correct / predictions if predictions else None, correct / total if total else None, total)
        for label, predictions, total, correct in zip(data.classes, *counts, strict=True)
    )


def _group_columns(data: Dataset) -> list[tuple[str, range]]:
    """Return the name and the input indices of each of the table's columns."""
    groups = find_one_hot_groups(data)
    return list(dict.fromkeys(groups.get(i, (name, range(i, i + 1))) for i, name in enumerate(data.input_names)))


def _measure_importances(
    experiment: Experiment, rows: Ints, on_progress: Callable[[], object]
) -> tuple[Importance, ...]:
    data, rng, columns = experiment.data, np.random.default_rng(0), _group_columns(experiment.data)
    max_count = _MAX_IMPORTANCE_WORK // (REPEAT_COUNT * len(columns) * len(experiment.network.parameters))
    rows = rows[sample_rows(len(rows), min(max(max_count, _MIN_IMPORTANCE_ROWS), _MAX_IMPORTANCE_ROWS))]
    x = data.inputs[rows]

    def score_inputs() -> float:
        on_progress()
        with np.errstate(all="ignore"):
            return _score_predictions(data, _decode_predictions(experiment, experiment.predict(x)), rows) or 0.0

    original, importances = score_inputs(), []
    for name, group in columns:
        values, decreases = x[:, group], []
        for _repeat in range(REPEAT_COUNT):
            x[:, group] = rng.permutation(values)  # A one-hot group moves as a whole.
            decreases.append(original - score_inputs())
        x[:, group] = values
        importances.append(Importance(name, float(np.mean(decreases)), float(np.std(decreases))))
    return tuple(sorted(importances, key=lambda importance: -importance.mean))


def _list_mistakes(data: Dataset, rows: Ints, predicted: Floats | Ints) -> tuple[Mistake, ...]:
    columns, one_hot = _group_columns(data), find_one_hot_groups(data)

    def decode_target(value: float) -> str | float:
        return float(value) if data.is_regression else data.classes[int(value)]

    def decode_input(row: list[float], name: str, group: range) -> Value:
        index = max(group, key=row.__getitem__)
        if math.isnan(row[index]):
            return None
        return data.input_names[index].removeprefix(name + "=") if index in one_hot else row[index]

    return tuple(
        Mistake(
            index,
            decode_target(data.targets[index, 0]),
            decode_target(prediction),
            {name: decode_input(row, name, group) for name, group in columns},
        )
        for index, prediction, row in zip(rows.tolist(), predicted.tolist(), data.inputs[rows].tolist(), strict=True)
    )
