import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from perceptron_lab.arrays import Floats
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.score import format_accuracy
from perceptron_lab.gui.base import painting, theme
from perceptron_lab.gui.plotting.axes import PlotTransform
from perceptron_lab.insight.geometry.input_slice import InputSlice
from perceptron_lab.insight.geometry.projection import Projection, measure_agreement
from perceptron_lab.insight.geometry.separability import SeparabilityResult, compute_convex_hull
from perceptron_lab.numerals import format_significant
from perceptron_lab.translation import _

_INSET, _HEIGHT, _MAX_NAMED_INPUTS = 6, 22, 2
_CAPTION_HEIGHT = 15


def clamp_rect(box: QRectF, container: QRectF) -> QRectF:
    inner = container.adjusted(_INSET, _INSET, -_INSET, -_INSET)
    width = min(box.width(), inner.width())
    left = max(inner.left(), min(box.left(), inner.right() - width))
    return QRectF(left, max(inner.top(), min(box.top(), inner.bottom() - box.height())), width, box.height())


def compute_note_box(center: QPointF, text: str, container: QRectF) -> QRectF:
    width = painting.measure_text(text, theme.get_number_font(12)) + 16
    return clamp_rect(painting.make_centered_rect(center, width, _HEIGHT), container)


def paint_note(
    painter: QPainter, center: QPointF, text: str, container: QRectF, color: str, background: str = ""
) -> None:
    font, box = theme.get_number_font(12), compute_note_box(center, text, container)
    painting.draw_rounded_rect(painter, box, 7, theme.with_alpha(background or theme.get_theme().card, 0.92))
    painting.draw_text(painter, box.adjusted(7, 0, -7, 0), text, color, font)


def paint_equation(painter: QPainter, transform: PlotTransform, equation: str) -> None:
    if equation:
        paint_note(painter, transform.box.bottomLeft(), equation, transform.box, theme.get_theme().accent)


def compute_equation_boxes(transform: PlotTransform, equation: str) -> list[QRectF]:
    return [compute_note_box(transform.box.bottomLeft(), equation, transform.box)] if equation else []


def paint_callout(painter: QPainter, position: QPointF, text: str, container: QRectF) -> None:
    colors = theme.get_theme()
    side = -1 if position.y() - 48 > container.top() else 1
    painter.setPen(painting.make_pen(colors.text, 1.2))
    painter.drawLine(position + QPointF(0, 11 * side), position + QPointF(0, 20 * side))
    paint_note(painter, position + QPointF(0, 31 * side), text, container, colors.card, colors.text)


def subtract_caption(area: QRectF, input_slice: InputSlice) -> QRectF:
    """Return `area` without the caption row, which only data with more inputs than axes needs."""
    return area.adjusted(0, _CAPTION_HEIGHT if len(input_slice.fixed_values) > len(input_slice.axes) else 0, 0, 0)


def paint_caption(painter: QPainter, transform: PlotTransform, text: str) -> None:
    box = QRectF(0, -_CAPTION_HEIGHT - 2, transform.box.width(), _CAPTION_HEIGHT).translated(transform.box.topLeft())
    painting.draw_text(painter, box, text, theme.get_theme().muted, theme.get_number_font(11), painting.LEFT)


def format_caption(experiment: Experiment, input_slice: InputSlice) -> str:
    """Return how the plane relates to the inputs, or "" if it shows them all."""
    if not isinstance(input_slice, Projection):
        return _format_slice_label(experiment.data, input_slice) if input_slice.fixed_columns else ""
    if (agreement := measure_agreement(experiment, input_slice)) is None:
        return _("Projection")
    fraction, row_count = agreement
    if experiment.data.is_regression:
        template = _("Shows {percent} of the variance of the network's predictions")
    elif row_count < len(experiment.data):
        template = _("Colors match the network for {percent} of {count:,} sampled rows")
    else:
        template = _("Colors match the network for {percent} of the rows")
    return template.format(percent=format_accuracy(round(fraction * row_count), row_count), count=row_count)


def _format_slice_label(data: Dataset, input_slice: InputSlice) -> str:
    others = input_slice.fixed_columns
    if len(others) > _MAX_NAMED_INPUTS:
        return _("A slice: {count} other inputs are held still").format(count=len(others))
    values = ", ".join(f"{data.input_names[i]} = {format_significant(input_slice.fixed_values[i])}" for i in others)
    return _("Slice at {values}").format(values=values)


def _compute_hull_points(result: SeparabilityResult, input_slice: InputSlice) -> Floats:
    points = input_slice.to_points(result.data.filled_inputs)
    if len(input_slice.axes) == 1:
        points[:, 1] = 0.5 + 0.06 * (result.is_positive - 0.5)
    return points


def paint_overlap(
    painter: QPainter, result: SeparabilityResult, input_slice: InputSlice, transform: PlotTransform
) -> None:
    colors, points, fires = theme.get_theme(), _compute_hull_points(result, input_slice), result.is_positive
    painter.fillRect(transform.box, theme.with_alpha(colors.card, 0.8))
    for label in (0, 1):
        color = colors.get_class_color(label)
        painter.setPen(painting.make_pen(color, 2.2))
        painter.setBrush(theme.with_alpha(color, 0.2))
        painter.drawPolygon(painting.make_polygon(transform.to_screen(compute_convex_hull(points[fires == label]))))


def paint_cross(
    painter: QPainter, result: SeparabilityResult, input_slice: InputSlice, transform: PlotTransform
) -> None:
    """Mark a point that lies inside both convex hulls."""
    assert result.overlap is not None
    colors, (rows, coefficients) = theme.get_theme(), result.overlap
    point = coefficients @ _compute_hull_points(result, input_slice)[rows] / 2
    position = transform.to_screen_point(np.nan_to_num(point))
    painting.draw_circle(painter, position, 11, colors.card, painting.make_pen(colors.bad, 1.2))
    painter.setPen(painting.make_pen(colors.bad, 2.8))
    for arm in (QPointF(4.5, 4.5), QPointF(4.5, -4.5)):
        painter.drawLine(position - arm, position + arm)
