"""Data point markers. Test rows are hollow, and misclassified rows have a ring."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize
from PySide6.QtGui import QColor, QImage, QPainter

from perceptron_lab.arrays import Bools, Floats, Ints
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.score import Score
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import (
    NO_BRUSH,
    colorize_levels,
    draw_circle,
    get_level_color,
    get_marker_path,
    get_pixel_ratio,
    make_pen,
    render_image,
)
from perceptron_lab.gui.plotting.axes import PlotTransform
from perceptron_lab.insight.geometry.heatmaps import get_output_range, normalize_values

MAX_MARKER_COUNT = 2000  # With more, rows are painted as dots.
MAX_RING_COUNT = 400
_BLOCK_SIZE = 32_768  # Rows per block, sized to fit the CPU cache.
_MAX_OPAQUE_RINGS = 40  # With more, opacity decreases so that rings do not merge.


def compute_marker_radius(row_count: int, transform: PlotTransform) -> float:
    side = min(transform.box.width(), transform.box.height())
    radius = side / 45 if row_count <= 16 else 0.17 * side / math.sqrt(row_count)
    return round(min(9.0, max(3.0 if row_count <= 600 else 2.4, radius)) * 5) / 5


def paint_marker(
    painter: QPainter,
    center: QPointF,
    shape: int,
    color: QColor,
    radius: float,
    is_test: bool = False,
    edge: QColor | None = None,
) -> None:
    colors = theme.get_theme()
    painter.setPen(make_pen(color, 1.5) if is_test else make_pen(edge or "white", 1.4 if radius > 5 else 0.8))
    painter.setBrush(QColor(colors.card) if is_test else color)
    painter.drawPath(get_marker_path(shape, radius - 0.4 * is_test).translated(center))
    if edge and is_test:
        painter.strokePath(get_marker_path(shape, radius + 0.6).translated(center), make_pen(edge, 0.6))


def _set_ring_pen(painter: QPainter, radius: float, color: QColor | str) -> None:
    painter.setPen(make_pen(color, 2 if radius > 9 else 1))
    painter.setBrush(NO_BRUSH)


def paint_ring(painter: QPainter, center: QPointF, radius: float, color: QColor | str) -> None:
    _set_ring_pen(painter, radius, color)
    painter.drawEllipse(center, radius, radius)


def _are_within(positions: Floats, box: QRectF, margin: float = 9) -> Bools:
    (x, y), box = positions.T, box.adjusted(-margin, -margin, margin, margin)
    return np.asarray((box.left() < x) & (x < box.right()) & (box.top() < y) & (y < box.bottom()))


def find_visible_rows(positions: Floats, box: QRectF) -> Ints:
    return np.flatnonzero(_are_within(positions, box))


def find_nearest_row(positions: Floats, transform: PlotTransform, position: Floats) -> int | None:
    radius = compute_marker_radius(len(positions), transform) + 3
    rows = np.flatnonzero(_are_within(positions, QRectF(position[0], position[1], 0, 0), radius + 1))
    distances = np.hypot(*(positions[rows] - position).T)
    return int(rows[distances.argmin()]) if distances.min(initial=np.inf) <= radius else None


def paint_rows(
    painter: QPainter,
    experiment: Experiment,
    positions: Floats,
    transform: PlotTransform,
    output: int,
    marked: frozenset[int],
    is_draft: bool = False,
) -> None:
    """Paint the data points. If `marked` is not empty, dim the other rows."""
    painter.save()
    if marked:
        painter.setOpacity(0.22)
        paint_points(painter, experiment, positions, transform, output, is_draft)
        painter.setOpacity(1)
        rows, all_positions = list(marked), positions
        positions = np.full_like(all_positions, np.nan)
        positions[rows] = all_positions[rows]
        radius = 1.3 * compute_marker_radius(len(positions), transform) + 3
        for x, y in positions[find_visible_rows(positions, transform.box)[:MAX_RING_COUNT]].tolist():
            paint_ring(painter, QPointF(x, y), radius, theme.get_theme().accent)
    paint_points(painter, experiment, positions, transform, output, is_draft)
    painter.restore()


def paint_selection(
    painter: QPainter, positions: Floats, transform: PlotTransform, row: int | None, point: Floats | None
) -> None:
    colors = theme.get_theme()
    if row is not None and len(find_visible_rows(positions[[row]], transform.box)):
        radius = 1.3 * compute_marker_radius(len(positions), transform) + 7
        paint_ring(painter, QPointF(*positions[row].tolist()), radius, colors.accent)
    if point is not None:
        center = transform.to_screen_point(point)
        for color, width in ((colors.card, 4.5), (colors.text, 1.5)):
            draw_circle(painter, center, 5.5, NO_BRUSH, make_pen(color, width))
            for arm in (QPointF(1, 0), QPointF(0, 1), QPointF(-1, 0), QPointF(0, -1)):
                painter.drawLine(center + arm * 5.5, center + arm * 10)


def paint_points(
    painter: QPainter,
    experiment: Experiment,
    positions: Floats,
    transform: PlotTransform,
    output: int,
    is_draft: bool = False,
) -> None:
    """Paint a marker at each of `positions`. `is_draft` blits sprites at whole pixels."""
    data, colors = experiment.data, theme.get_theme()
    is_visible, radius = _are_within(positions, transform.box), compute_marker_radius(len(data), transform)
    are_dots = np.count_nonzero(is_visible) > MAX_MARKER_COUNT
    rows = _find_topmost_rows(positions, is_visible, transform.box) if are_dots else np.flatnonzero(is_visible)
    column = min(output, data.targets.shape[1] - 1)
    levels = None
    if data.is_regression:
        levels = normalize_values(data.targets[rows, column], *get_output_range(experiment, column))
    if levels is not None and data.inputs.shape[1] == 1:  # The y axis already shows the target.
        levels, radius = np.ones(len(rows)), min(radius, 3.4)
    if are_dots:
        palette = np.array([colors.get_class_color(n).rgb() for n in range(len(data.classes))], np.uint32)
        dot_colors = palette[data.labels[rows, column]] if levels is None else colorize_levels(levels, 1)
        _paint_dots(painter, positions[rows], dot_colors, transform.box)
        return
    if is_draft and levels is None:
        kinds = 2 * data.labels[rows, column] + data.is_test[rows]
        for kind in np.unique(kinds).tolist():
            label, is_test = divmod(kind, 2)
            color = colors.get_class_color(label)
            draw = partial(paint_marker, shape=label, color=color, radius=radius, is_test=bool(is_test))
            _blit_sprite(painter, draw, 1.4 * radius + 1, positions[rows[kinds == kind]])
        return
    # Without an outline, a well-fitted point has the same color as the heatmap.
    edge = theme.with_alpha(colors.text, 0.7) if levels is not None and data.inputs.shape[1] > 1 else None
    for i, (row, (x, y)) in enumerate(zip(rows.tolist(), positions[rows].tolist(), strict=True)):
        shape = int(data.labels[row, column]) if levels is None else 1
        color = colors.get_class_color(shape) if levels is None else get_level_color(levels[i])
        paint_marker(painter, QPointF(x, y), shape, color, radius, bool(data.is_test[row]), edge)


def _blit_sprite(
    painter: QPainter, draw: Callable[[QPainter, QPointF], None], radius: float, positions: Floats
) -> None:
    """Render `draw` once and copy the image to the pixel nearest each of `positions`."""
    half, ratio = math.ceil(radius), get_pixel_ratio(painter)
    image = render_image(QSize(2 * half, 2 * half), ratio, lambda target: draw(target, QPointF(half, half)))
    for corner in map(QPointF, *(positions - half).T.tolist(), strict=True):
        painter.drawImage(corner, image)


def _compute_grid_size(box: QRectF) -> tuple[int, int]:
    return int(box.width()) + 24, int(box.height()) + 24


def _compute_pixel_indices(positions: Floats, box: QRectF) -> Ints:
    """Return the row-major pixel index of each of `positions`."""
    x, y = (positions[:, 0] - (box.left() - 10)).astype(int), (positions[:, 1] - (box.top() - 10)).astype(int)
    return np.asarray(y * _compute_grid_size(box)[0] + x)


def _find_topmost_rows(positions: Floats, is_visible: Bools, box: QRectF) -> Ints:
    """Return the index of the last row on each occupied pixel."""
    top = np.full(math.prod(_compute_grid_size(box)), -1, np.int32)
    for start in range(0, len(positions), _BLOCK_SIZE):
        block = slice(start, start + _BLOCK_SIZE)
        rows = np.flatnonzero(is_visible[block])
        top[_compute_pixel_indices(positions[block].T.take(rows, axis=1).T, box)] = start + rows
    return top[top >= 0]


def _paint_dots(painter: QPainter, positions: Floats, colors: Ints, box: QRectF) -> None:
    width, height = _compute_grid_size(box)
    pixels = np.zeros(height * width, np.uint32)
    pixels[_compute_pixel_indices(positions, box)] = colors
    for shift in (1, width):  # Each dot is two pixels wide and high.
        pixels[shift:] = np.where(pixels[shift:], pixels[shift:], pixels[:-shift])
    image = QImage(pixels.data, width, height, QImage.Format.Format_ARGB32_Premultiplied).copy()
    painter.drawImage(QPointF(box.left() - 11, box.top() - 11), image)


def paint_error_rings(
    painter: QPainter, score: Score | None, positions: Floats, transform: PlotTransform, is_draft: bool = False
) -> None:
    radius = compute_marker_radius(len(positions), transform)
    if score is None:
        return
    error_rows = np.flatnonzero(score.is_misclassified & _are_within(positions, transform.box))
    radius = 1.3 * radius + (4 if radius > 5 else 1.6)
    color = theme.with_alpha(theme.get_theme().bad, max(0.4, min(1, _MAX_OPAQUE_RINGS / max(len(error_rows), 1))))
    centers = positions[error_rows[:: len(error_rows) // MAX_RING_COUNT + 1]]
    # On a high-DPI screen, ellipses are slow and whole-pixel accuracy suffices.
    if is_draft and get_pixel_ratio(painter) > 1:
        _blit_sprite(painter, partial(paint_ring, radius=radius, color=color), radius + 2, centers)
        return
    _set_ring_pen(painter, radius, color)
    for center in map(QPointF, *centers.T.tolist(), strict=True):
        painter.drawEllipse(center, radius, radius)
