"""Small pictures of a trained network's decision regions, or for images its confusion matrix."""

import math
from functools import lru_cache

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath

from perceptron_lab.data.images.dataset import ImageDataset
from perceptron_lab.experiment.metrics import MAX_SCORED_ROWS
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.base import painting, theme
from perceptron_lab.gui.base.memo import Memo
from perceptron_lab.gui.plotting.axes import PlotTransform
from perceptron_lab.gui.plotting.markers import paint_marker
from perceptron_lab.gui.plotting.regions import compute_point_budget
from perceptron_lab.insight.geometry.heatmaps import Heatmap, compute_heatmap
from perceptron_lab.insight.geometry.input_slice import Bounds, InputSlice
from perceptron_lab.training.classification import classify_outputs

_FEW_POINT_COUNT, _MAX_POINT_COUNT = 16, 400


class Thumbnail:
    """The constructor uses no Qt, so it can run on a worker thread."""

    def __init__(self, experiment: Experiment, input_slice: InputSlice, max_side: int, is_moving: bool = False) -> None:
        data, self.bounds = experiment.data, input_slice.extent
        side = max(12, min(max_side, int(math.sqrt(compute_point_budget(experiment.network, is_moving)))))
        if isinstance(data, ImageDataset):  # A plane through two pixels would show nothing.
            self._heatmap = _compute_confusion_heatmap(experiment, side * side)
        else:
            self._heatmap = compute_heatmap(experiment, input_slice, self.bounds, (side, side))
        self._is_multiclass, self._image = experiment.is_multiclass, Memo[QImage]()
        # (x, y, class) of some training rows. With more inputs, the rows do not lie in the pictured plane.
        self.points = b""
        if data.inputs.shape[1] == 2 and not data.is_regression:
            rows = np.flatnonzero(~data.is_test)
            rows = rows[:: max(1, math.ceil(len(rows) / _MAX_POINT_COUNT))]
            points = np.column_stack([input_slice.to_points(data.filled_inputs[rows]), data.labels[rows, 0]])
            self.points = points.astype(float).tobytes()  # Hashable, so that equal points share one cached image.

    @property
    def image(self) -> QImage:
        return self._image.get_or_compute(theme.get_theme(), self._render_image)

    def _render_image(self) -> QImage:
        levels, classes = self._heatmap
        if classes is not None and self._is_multiclass:
            return painting.convert_to_image(painting.colorize_classes(classes, levels, 0.55))
        return painting.convert_to_image(painting.colorize_levels(levels, 0.55))


def _compute_confusion_heatmap(experiment: Experiment, row_count: int) -> Heatmap:
    """Return the confusion matrix of about `row_count` training rows, with several pixels for each entry."""
    rows, network, class_count = experiment.splits.train, experiment.network, len(experiment.data.classes)
    rows = rows[:: max(1, len(rows) // min(row_count, MAX_SCORED_ROWS))]
    predicted = classify_outputs(
        network, network.compute_outputs(experiment.encode_rows(rows)), experiment.is_multiclass
    )
    counts = np.zeros((class_count, class_count))
    np.add.at(counts, (experiment.data.labels[rows, 0], predicted[:, 0].astype(int)), 1)
    levels = np.sqrt(counts / counts.sum(axis=1, keepdims=True).clip(1)) * (2 * np.eye(class_count) - 1)
    return Heatmap(np.kron(levels, np.ones((max(1, 120 // class_count),) * 2)), None)


def paint_thumbnail(painter: QPainter, box: QRectF, thumbnail: Thumbnail | None) -> None:
    """Paint `thumbnail` in the square `box`, or a placeholder if it is None."""
    colors, outline, radius = theme.get_theme(), QPainterPath(), min(6.0, box.width() / 6)
    outline.addRoundedRect(box, radius, radius)
    if thumbnail is None:
        painter.fillPath(outline, QColor(colors.raised))
        return
    painter.save()
    painter.setClipPath(outline, Qt.ClipOperation.IntersectClip)
    painter.drawImage(box, thumbnail.image)
    if thumbnail.points and box.width() >= (28 if len(thumbnail.points) <= 24 * _FEW_POINT_COUNT else 72):
        side, ratio = round(box.width()), painting.get_pixel_ratio(painter)
        painter.drawImage(box, _render_points(thumbnail.points, thumbnail.bounds, side, ratio, colors))
    painter.restore()
    painter.strokePath(outline, painting.make_pen(colors.border, 1.2))  # Covers the aliased clip edge.


@lru_cache(maxsize=16)
def _render_points(packed: bytes, bounds: Bounds, side: int, ratio: float, colors: theme.Theme) -> QImage:
    points = np.frombuffer(packed).reshape(-1, 3)
    positions = PlotTransform(QRectF(0, 0, side, side), bounds).to_screen(points[:, :2])

    def paint_points(painter: QPainter) -> None:
        for (x, y), label in zip(positions.tolist(), points[:, 2].astype(int).tolist(), strict=True):
            color = colors.get_class_color(label)
            if len(points) <= _FEW_POINT_COUNT:
                paint_marker(painter, QPointF(x, y), label, color, min(6, 1.4 + side / 36))
            else:
                painter.fillPath(painting.get_marker_path(label, 0.5 + side / 150).translated(x, y), color.darker(115))

    return painting.render_image(QSize(side, side), ratio, paint_points)
