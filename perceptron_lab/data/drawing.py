"""Edits to a hand-drawn dataset of labeled 2D points."""

from dataclasses import dataclass, fields, replace
from itertools import count

import numpy as np

from perceptron_lab.arrays import Bools, Floats
from perceptron_lab.data.dataset import MAX_ROWS, Dataset
from perceptron_lab.data.split import MIN_SPLIT_ROWS
from perceptron_lab.errors import LabError
from perceptron_lab.translation import _

Bounds = tuple[float, float, float, float]  # Left, right, bottom, top.


@dataclass(frozen=True, eq=False)
class Drawing(Dataset):
    """A dataset with fixed plot `bounds`, so that the axes do not rescale during editing."""

    bounds: Bounds = (-6.0, 6.0, -6.0, 6.0)


def can_draw_on(data: Dataset) -> bool:
    return data.inputs.shape[1] == 2 and data.targets.shape[1] == 1 and not data.is_regression


def to_drawing(data: Dataset, bounds: Bounds) -> Drawing:
    if isinstance(data, Drawing):
        return data
    values = {field.name: getattr(data, field.name) for field in fields(data) if field.init}
    if data.is_placeholder:  # Its provenance is a network file, not a table.
        values["provenance"] = None
    return replace(Drawing(**values), bounds=bounds, source="", is_truth_table=False, noise=0.0)


def get_next_class_name(data: Dataset) -> str:
    return next(name for name in map(str, count(len(data.classes))) if name not in data.classes)


def _ensure_class(data: Drawing, label: int) -> tuple[Drawing, int]:
    """Append a class if `label` is out of range. Return the dataset and the valid label."""
    if label < len(data.classes):
        return data, label
    return replace(data, classes=(*data.classes, get_next_class_name(data))), len(data.classes)


def add_points(data: Drawing, points: Floats, label: int) -> Drawing:
    """Append `points`, assigning them to the test split while their class is below `data.test_share`."""
    if len(data) + len(points) > MAX_ROWS:
        raise LabError(_("A table can have at most {maximum:,} rows.").format(maximum=MAX_ROWS))
    data, label = _ensure_class(data, label)
    same_class = data.is_test[data.labels[:, 0] == label]
    row_count, test_count, is_test = len(same_class), int(same_class.sum()), []
    for i in range(1, len(points) + 1):
        is_test.append(len(data) + i >= MIN_SPLIT_ROWS and test_count + 1 <= data.test_share * (row_count + i))
        test_count += is_test[-1]
    return replace(
        data,
        inputs=np.vstack([data.inputs, points]),
        targets=np.vstack([data.targets, np.full((len(points), 1), float(label))]),
        is_test=np.append(data.is_test, np.array(is_test, bool)),
    )


def move_point(data: Drawing, row: int, point: Floats) -> Drawing:
    inputs = data.inputs.copy()
    inputs[row] = point
    return replace(data, inputs=inputs)


def relabel_points(data: Drawing, selected: Bools, label: int) -> Drawing:
    data, label = _ensure_class(data, label)
    return replace(data, targets=np.where(selected[:, None], float(label), data.targets))


def erase_points(data: Drawing, selected: Bools) -> Drawing:
    retained = ~selected
    return replace(data, inputs=data.inputs[retained], targets=data.targets[retained], is_test=data.is_test[retained])


def clear_points(data: Drawing) -> Drawing:
    return replace(erase_points(data, np.ones(len(data), bool)), classes=data.classes[:2])
