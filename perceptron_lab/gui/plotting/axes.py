import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSizeF
from PySide6.QtGui import QPainter

from perceptron_lab.arrays import Floats
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import (
    CENTER,
    NO_BRUSH,
    RIGHT,
    draw_text,
    make_centered_rect,
    make_pen,
    measure_text,
)
from perceptron_lab.insight.geometry.input_slice import Bounds, round_to_step
from perceptron_lab.numerals import format_significant

AXIS_WIDTH, AXIS_HEIGHT, _TITLE_WIDTH = 36, 20, 18


@dataclass(frozen=True)
class PlotTransform:
    box: QRectF  # The plot area, excluding the axes.
    bounds: Bounds
    title_width: int = 0  # The margin to the left of the tick labels, for a long y axis name.

    @classmethod
    def from_area(cls, area: QRectF, bounds: Bounds, y_name: str = "") -> PlotTransform:
        """Map `bounds` to a square, extended along the longer side of `area`. A long `y_name` gets a margin."""
        title_width = 0 if _is_short_name(y_name) else _TITLE_WIDTH
        box = area.adjusted(AXIS_WIDTH + title_width, 2, -2, -AXIS_HEIGHT)
        box.setSize(box.size().expandedTo(QSizeF(8, 8)))
        side = min(box.width(), box.height())
        extra = (box.width() / side - 1) / 2, (box.height() / side - 1) / 2
        return cls(box, bounds.add_padding(bounds.width * extra[0], bounds.height * extra[1]), title_width)

    @cached_property
    def scale(self) -> Floats:
        """Pixels per data unit along x and y."""
        return np.array([self.box.width() / self.bounds.width, -self.box.height() / self.bounds.height])

    def to_screen(self, points: Floats, out: Floats | None = None) -> Floats:
        positions: Floats = np.subtract(points, (self.bounds.left, self.bounds.top), out=out)
        positions *= self.scale
        positions += self.box.left(), self.box.top()
        return positions

    def to_data(self, position: QPointF) -> Floats:
        pixels = np.array([position.x() - self.box.left(), position.y() - self.box.top()])
        return np.asarray(pixels / self.scale + (self.bounds.left, self.bounds.top))

    def to_rounded_data(self, pixels: Floats) -> Floats:
        """Map `pixels`, clamped to the plot, to data coordinates rounded to about 4 pixels."""
        box = self.box
        point = self.to_data(QPointF(*pixels.clip((box.left(), box.top()), (box.right(), box.bottom())).tolist()))
        return np.array(list(map(round_to_step, point, 4 / abs(self.scale), strict=True)))

    def to_screen_point(self, point: Floats | tuple[float, float]) -> QPointF:
        (x, y), box, (left, right, bottom, top) = point, self.box, self.bounds
        x_scale, y_scale = box.width() / (right - left), box.height() / (bottom - top)
        return QPointF((x - left) * x_scale + box.left(), (y - top) * y_scale + box.top())


def _is_short_name(name: str) -> bool:
    return not name or measure_text(name, theme.get_font(12, bold=True)) < AXIS_WIDTH - 6


def to_array(position: QPointF) -> Floats:
    return np.array([position.x(), position.y()])


def paint_border(painter: QPainter, transform: PlotTransform) -> None:
    painter.setPen(make_pen(theme.with_alpha(theme.get_theme().text, 0.08)))
    painter.setBrush(NO_BRUSH)
    painter.drawRect(transform.box.adjusted(0.5, 0.5, -0.5, -0.5))


def compute_ticks(low: float, high: float, max_count: float) -> list[float]:
    """Return at most about `max_count` round values from `low` to `high`."""
    min_step = (high - low) / max(max_count, 2)
    power = 10.0 ** math.floor(math.log10(min_step))
    step = next(power * size for size in (1, 2, 5, 10) if power * size >= min_step)
    return [i * step for i in range(math.ceil(low / step), math.floor(high / step) + 1)]


def paint_axes(painter: QPainter, transform: PlotTransform, names: list[str]) -> None:
    """Paint tick labels and axis `names`. With one name, paint only the x axis."""
    box, bounds, colors = transform.box, transform.bounds, theme.get_theme()
    font, bold = theme.get_font(11), theme.get_font(12, bold=True)
    name_width = min(measure_text(names[0], bold), box.width() / 2)
    name_box = QRectF(box.right() - name_width, box.bottom() + 2, name_width, AXIS_HEIGHT - 2)
    draw_text(painter, name_box, names[0], colors.text, bold, RIGHT)
    for value in compute_ticks(bounds.left, bounds.right, box.width() / 55):
        text = format_significant(value, 7)
        x = transform.to_screen_point((value, 0)).x()
        label = make_centered_rect(QPointF(x, name_box.center().y()), measure_text(text, font), 14)
        if label.right() + 6 < name_box.left():
            draw_text(painter, label, text, colors.muted, font)
    if len(names) < 2:
        return

    # A long name is rotated. Without a margin of its own, it replaces the tick labels that it overlaps.
    has_margin, is_short = transform.title_width > 0, _is_short_name(names[1])
    name_width = min(measure_text(names[1], bold), box.height() / (1 if has_margin else 2))
    painter.save()
    painter.translate(box.left() - (AXIS_WIDTH + 2 if has_margin else 6), box.top())
    if is_short:
        draw_text(painter, QRectF(-name_width, 0, name_width, 16), names[1], colors.text, bold, CENTER)
    else:
        painter.rotate(-90)
        draw_text(painter, QRectF(-name_width, -16, name_width, 16), names[1], colors.text, bold, CENTER)
    painter.restore()
    for value in compute_ticks(bounds.bottom, bounds.top, box.height() / (45 if is_short else 26)):
        y, text = transform.to_screen_point((0, value)).y(), format_significant(value, 7)
        if y - 8 > box.top() + (-2 if has_margin else 16 if is_short else name_width):
            size = 11 if measure_text(text, font) < AXIS_WIDTH - 4 else 9
            label = QRectF(box.left() - AXIS_WIDTH - 4, y - 7, AXIS_WIDTH, 14)
            draw_text(painter, label, text, colors.muted, theme.get_font(size), RIGHT)
