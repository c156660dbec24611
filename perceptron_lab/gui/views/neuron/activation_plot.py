"""Plots a neuron's activation function and derivative, with a marker for each sampled row."""

from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from perceptron_lab.arrays import Floats, Ints
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import (
    LEFT,
    NO_BRUSH,
    NO_PEN,
    RIGHT,
    create_painter,
    draw_rounded_rect,
    draw_text,
    get_marker_path,
    make_pen,
    make_polygon,
)
from perceptron_lab.gui.views.neuron.weight_row import compute_range_limit
from perceptron_lab.gui.widgets.labels import format_tooltip
from perceptron_lab.network.activations import ACTIVATIONS, SOFTMAX, STEP, Activation
from perceptron_lab.numerals import format_significant
from perceptron_lab.translation import _

_MAX_ROWS, _CURVE_POINTS, _MAX_MAGNITUDE = 48, 49, 1e100


class NeuronResponse(NamedTuple):
    """A neuron's pre-activations and outputs for a sample of the rows."""

    activation: Activation
    pre_activations: Floats
    outputs: Floats
    classes: Ints | None
    selected: tuple[float, float] | None
    threshold: float  # Offset of the axis labels, which exclude the bias in threshold form.
    shows_derivative: bool

    @classmethod
    def from_experiment(
        cls, experiment: Experiment, unit_id: int, selected: Floats | None, threshold: float
    ) -> NeuronResponse:
        network, data = experiment.network, experiment.data
        rows = slice(None, None, 1 + len(data) // _MAX_ROWS)
        x = experiment.encode_rows(rows) if selected is None else np.vstack([experiment.encode_rows(rows), selected])
        a, z = (
            np.nan_to_num(values[network.get_index(unit_id)]).clip(-_MAX_MAGNITUDE, _MAX_MAGNITUDE)
            for values in network.run_forward(x)
        )
        layer_index, index = network.locations[unit_id]
        is_output = layer_index == len(network.layers)
        column = index if is_output and experiment.fits_data and not experiment.is_multiclass else 0
        count = len(x) - (selected is not None)
        return cls(
            ACTIVATIONS[network.get_unit(unit_id).activation],
            a[:count],
            z[:count],
            None if data.is_regression else data.labels[rows, column],
            None if selected is None else (float(a[-1]), float(z[-1])),
            threshold,
            not experiment.settings.is_perceptron,  # The perceptron rule uses no derivative.
        )


def draw_response(painter: QPainter, response: NeuronResponse, area: QRectF, caption: str) -> None:
    colors, activation, font = theme.get_theme(), response.activation, theme.get_number_font(10)
    draw_rounded_rect(painter, area, 7, theme.with_alpha(colors.raised, 0.7))
    box = area.adjusted(9, 24, -9, -20)
    magnitude = max(abs(response.pre_activations).max(initial=0), abs(response.selected[0]) if response.selected else 0)
    limit = compute_range_limit(max(float(magnitude), 0 if activation is STEP else 4))
    a = np.array([-limit, 0, 1e-9, limit]) if activation is STEP else np.linspace(-limit, limit, _CURVE_POINTS)
    z = activation.function(a)
    low, high = activation.bounds or (min(z.min(), 0), z.max())

    def to_pixels(xs: Floats, ys: Floats) -> Floats:
        dx, dy = (xs / limit + 1) / 2, (ys - low) / (high - low)
        return np.column_stack([box.left() + dx * box.width(), box.bottom() - dy * box.height()])

    origin = QPointF(*to_pixels(np.zeros(1), np.zeros(1))[0].tolist())
    painter.setPen(make_pen(colors.border))
    painter.drawLine(QPointF(box.left(), origin.y()), QPointF(box.right(), origin.y()))
    painter.drawLine(QPointF(origin.x(), box.top()), QPointF(origin.x(), box.bottom()))
    has_curve = activation is not SOFTMAX  # Softmax depends on the other units' pre-activations too.
    if has_curve:
        painter.setPen(make_pen(colors.muted, 1))
        painter.drawPolyline(make_polygon(to_pixels(a, z)))
    if has_curve and response.shows_derivative:
        painter.setPen(make_pen(colors.accent, 1, Qt.PenStyle.DashLine))
        painter.drawPolyline(make_polygon(to_pixels(a, activation.derivative(a, z))))

    radius = min(6, box.height() / 14) if len(response.pre_activations) <= 16 else min(3.5, box.height() / 22)
    painter.setPen(NO_PEN)
    for i, (x, y) in enumerate(to_pixels(response.pre_activations, response.outputs).tolist()):
        class_index = 1 if response.classes is None else int(response.classes[i])
        painter.setBrush(QColor(colors.muted) if response.classes is None else colors.get_class_color(class_index))
        painter.drawPath(get_marker_path(class_index, round(radius, 1)).translated(x, y))
    if response.selected:
        painter.setPen(make_pen(colors.accent, 1.5))
        painter.setBrush(NO_BRUSH)
        center = to_pixels(*np.array(response.selected)[:, None])[0].tolist()
        painter.drawEllipse(QPointF(*center), radius + 3.5, radius + 3.5)

    top = QRectF(box.left() - 2, area.top() + 2, box.width() + 4, 14)
    bottom = top.translated(0, area.height() - 17)
    draw_text(painter, top, caption or _(activation.title), colors.text if caption else colors.muted, font, LEFT)
    if has_curve and response.shows_derivative and (not caption or area.width() > 220):
        draw_text(painter, top, _("- - slope"), colors.accent, font, RIGHT)
    for value, align in ((-limit, LEFT), (0, Qt.AlignmentFlag.AlignCenter), (limit, RIGHT)):
        draw_text(painter, bottom, format_significant(value + response.threshold, 2), colors.muted, font, align)


class ActivationPlot(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.response: NeuronResponse | None = None
        self.caption = ""
        self.setAccessibleName(_("Activation and slope"))
        self._tooltips = (
            format_tooltip(_("The neuron's output for each sum. The marks are the data.")),
            format_tooltip(_("The neuron's output (solid) and slope (dashed) for each sum. The marks are the data.")),
        )

    def set_response(self, response: NeuronResponse, caption: str) -> None:
        self.response, self.caption = response, caption
        self.setAccessibleDescription(caption)
        self.setToolTip(self._tooltips[response.shows_derivative])
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.response:
            draw_response(create_painter(self), self.response, QRectF(self.rect()), self.caption)
