"""The rows of the layer grid. Each paints one cell per layer."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter

from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import LEFT, NO_PEN, RIGHT, draw_rounded_rect, draw_text, measure_text
from perceptron_lab.insight.diagnostics.layer_statistics import BIN_COUNT, Histogram, LayerStatistics
from perceptron_lab.numerals import format_significant
from perceptron_lab.translation import _

_LABEL_HEIGHT = 14
_MIN_DECADES = 3  # Gradients of similar size must not look far apart.
_MAX_BAR_WIDTH = 64


def get_layer_color(index: int, layer_count: int) -> QColor:
    """Return the color of layer `index`, on a ramp from pink at the first layer to green at the outputs."""
    colors, position = theme.get_theme(), 2 * index / max(1, layer_count - 1)
    if position <= 1:
        return theme.mix_colors(colors.extra_class_colors[1], colors.accent, position)
    return theme.mix_colors(colors.accent, colors.good, position - 1)


def _format_percent(fraction: float, digits: int = 3) -> str:
    return f"{format_significant(100 * fraction, digits)}%"


class Row(ABC):
    title = note = ""  # On one line above the cells, which is omitted without a `title`.
    min_height, stretch = 20, 0

    @abstractmethod
    def paint_cell(self, painter: QPainter, rect: QRectF, index: int, label_width: float) -> None:
        """Paint layer `index`. Its label may be `label_width` wide, and is omitted if that is 0."""

    @abstractmethod
    def describe_cell(self, index: int) -> str: ...


class HistogramRow(Row):
    min_height, stretch = 26, 3

    def __init__(self, histograms: Sequence[Histogram], title: str = "", note: str = "") -> None:
        self.histograms, self.title, self.note = histograms, title, note

    def paint_cell(self, painter: QPainter, rect: QRectF, index: int, label_width: float) -> None:
        histogram, colors, font = self.histograms[index], theme.get_theme(), theme.get_number_font(10)
        box = rect.adjusted(0, 0, 0, -_LABEL_HEIGHT)
        draw_rounded_rect(painter, box, 4, colors.raised)
        self._paint_bars(painter, box.adjusted(3, 4, -3, 0), histogram)
        if histogram.overflow_count:
            draw_text(painter, box, _("too large"), colors.bad, theme.get_font(11, bold=True))
        if not histogram.counts.any():
            return
        axis = QRectF(rect.left() + 1, box.bottom() + 1, rect.width() - 2, _LABEL_HEIGHT)
        low, high = format_significant(histogram.low), format_significant(histogram.high)
        if measure_text(low + high, font) + 4 > axis.width() and histogram.low == -histogram.high:
            draw_text(painter, axis, f"±{high}", colors.muted, font)
            return
        draw_text(painter, axis, low, colors.muted, font, LEFT)
        draw_text(painter, axis, high, colors.muted, font, RIGHT)
        summary = f"{format_significant(histogram.mean, 2)} ± {format_significant(histogram.deviation, 2)}"
        if rect.width() > 150 and measure_text(low + summary + high, font) + 24 < axis.width():
            draw_text(painter, axis, summary, colors.text, font)

    def _paint_bars(self, painter: QPainter, box: QRectF, histogram: Histogram) -> None:
        colors, width, counts = theme.get_theme(), box.width() / BIN_COUNT, histogram.counts
        if histogram.low == 0 and histogram.zero_count > counts[1:].max() and counts[-1] <= counts[1:-1].sum():
            # The zeros of a ReLU would flatten every other bar, so a label gives their share instead.
            fraction = histogram.zero_count / (counts.sum() + histogram.overflow_count)
            text = _("{percent} at 0").format(percent=_format_percent(fraction, 3 if fraction > 0.99 else 2))
            label = QRectF(box.left() + width, box.top() - 2, box.width() - width, _LABEL_HEIGHT)
            draw_text(painter, label, text, colors.muted, theme.get_number_font(10), RIGHT)
            painter.fillRect(QRectF(box.left() - 2, box.top(), 2, box.height()), QColor(colors.faint))
            counts = np.array([counts[0] - histogram.zero_count, *counts[1:]])
            box = box.adjusted(0, _LABEL_HEIGHT - 3, 0, 0)
        heights = np.maximum(1, counts / max(1, int(counts.max())) * box.height())  # A single value stays visible.
        gap = 1 if width > 5 else 0
        bars: dict[str, list[QRectF]] = {}
        for i in np.flatnonzero(counts).tolist():
            center = histogram.low * (BIN_COUNT - i - 0.5) + histogram.high * (i + 0.5)
            left, right = (round(box.left() + edge * width) for edge in (i, i + 1))
            bar = QRectF(left, box.bottom() - heights[i], right - left - gap, heights[i])
            bars.setdefault(colors.get_sign_color(center), []).append(bar)
        painter.setPen(NO_PEN)
        for color, rects in bars.items():
            painter.setBrush(QColor(color))
            painter.drawRects(rects)

    def describe_cell(self, index: int) -> str:
        histogram = self.histograms[index]
        text = _("Mean {mean}, standard deviation {deviation}, count {count:,}").format(
            mean=format_significant(histogram.mean),
            deviation=format_significant(histogram.deviation),
            count=histogram.counts.sum(),
        )
        if histogram.overflow_count:
            text += "\n" + _("Too large to show: {count:,}").format(count=histogram.overflow_count)
        return text


class GradientRow(Row):
    min_height, stretch = 22, 2

    def __init__(self, sizes: Sequence[float]) -> None:
        self.sizes, self.title, self.note = sizes, _("Gradient size"), _("log scale")
        levels = [math.log10(size) for size in sizes if 0 < size < math.inf] or [0]
        self._top = math.ceil(max(levels))
        self._bottom = min(math.floor(min(levels) - 0.3), self._top - _MIN_DECADES)
        if sizes[0] > 0 and 0 < (ratio := sizes[-1] / sizes[0]) < math.inf:
            self.note = _("log scale · outputs ÷ layer 1 = {ratio}").format(ratio=format_significant(ratio, 2))

    def paint_cell(self, painter: QPainter, rect: QRectF, index: int, label_width: float) -> None:
        size, colors = self.sizes[index], theme.get_theme()
        fraction = 1.0 if size else 0.0
        if 0 < size < math.inf:
            fraction = (math.log10(size) - self._bottom) / (self._top - self._bottom)
        height, width = max(1, fraction * (rect.height() - _LABEL_HEIGHT)), min(rect.width(), _MAX_BAR_WIDTH)
        bar = QRectF(rect.center().x() - width / 2, rect.bottom() - height, width, height)
        color = get_layer_color(index, len(self.sizes)) if math.isfinite(size) else colors.bad
        draw_rounded_rect(painter, bar, min(3, width / 3), color)
        if label_width:
            top = bar.top() - _LABEL_HEIGHT if label_width <= 2 * rect.width() else rect.top()
            label = QRectF(rect.center().x() - label_width / 2, top, label_width, _LABEL_HEIGHT)
            draw_text(painter, label, format_significant(size, 2), colors.text, theme.get_number_font(11))

    def describe_cell(self, index: int) -> str:
        text = _("Root mean square of ∂L/∂w over the weights into this layer: {size}")
        return text.format(size=format_significant(self.sizes[index]))


class InactiveRow(Row):
    def __init__(self, layers: Sequence[LayerStatistics]) -> None:
        self.layers, self.title = layers, _("Dead or saturated neurons")
        self.note = _("almost no gradient passes through them")

    def paint_cell(self, painter: QPainter, rect: QRectF, index: int, label_width: float) -> None:
        layer, colors = self.layers[index], theme.get_theme()
        fraction = (layer.dead_count + layer.saturated_count) / max(1, layer.unit_count)
        draw_rounded_rect(painter, rect, 4, colors.raised)
        if fraction:
            filled = QRectF(rect.left(), rect.top(), max(3, fraction * rect.width()), rect.height())
            draw_rounded_rect(painter, filled, 4, theme.with_alpha(colors.bad, 0.35))
        text, font = _format_percent(fraction), theme.get_number_font(11, bold=fraction > 0)
        draw_text(painter, rect, text, colors.text if fraction else colors.muted, font)

    def describe_cell(self, index: int) -> str:
        layer = self.layers[index]
        return _(
            "Dead: {dead:,} of {count:,} (a ReLU that is 0 for every sampled row)\n"
            "Saturated: {saturated:,} of {count:,} (a sigmoid or tanh that is flat for 90% of them)"
        ).format(dead=layer.dead_count, saturated=layer.saturated_count, count=layer.unit_count)
