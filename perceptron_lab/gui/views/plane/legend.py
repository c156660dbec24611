import math
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, QSize
from PySide6.QtGui import QColor, QPainter, QPaintEvent

from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import LEFT, create_painter, draw_text, get_level_color, make_pen, measure_text
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.plotting.markers import paint_marker, paint_ring
from perceptron_lab.gui.views.plane.scene import PlotScene
from perceptron_lab.insight.geometry.heatmaps import get_output_range
from perceptron_lab.numerals import format_significant
from perceptron_lab.translation import _

LEGEND_HEIGHT, INDENT = 22, 6
_DASH, _RING, _NO_MARK, _CURVE, _THIN_CURVES = -1, -2, -3, -4, -5  # Sentinel values of `shape`.
_MARK_WIDTH, _GAP = 15, 10


class LegendEntry(NamedTuple):
    text: str
    shape: int
    color: QColor
    is_hollow: bool = False

    @property
    def mark_width(self) -> int:
        return 0 if self.shape == _NO_MARK else _MARK_WIDTH


def build_entries(scene: PlotScene, reserves_errors: bool = False) -> list[LegendEntry]:
    experiment, output = scene.experiment, scene.output
    data, colors, outputs = experiment.data, theme.get_theme(), experiment.network.outputs
    entries = []
    if len(outputs) > 1 and not experiment.is_multiclass:
        text = _("Showing {output}:").format(output=experiment.names[outputs[output].id])
        entries.append(LegendEntry(text, _NO_MARK, QColor()))
    if data.is_regression and data.inputs.shape[1] == 1:
        entries.append(LegendEntry(_("data"), 1, get_level_color(1)))
    elif data.is_regression:
        low, high = map(format_significant, get_output_range(experiment, output))
        entries += [LegendEntry(low, 1, get_level_color(-1)), LegendEntry(high, 1, get_level_color(1))]
    entries += [LegendEntry(label, n, colors.get_class_color(n)) for n, label in enumerate(data.classes)]
    if scene.options.shows_test_rows and data.is_test.any():
        entries.append(LegendEntry(_("test"), 1, QColor(colors.muted), True))
    if data.inputs.shape[1] == 1 and outputs:
        color = QColor(colors.muted if experiment.is_multiclass else colors.text)
        entries.append(LegendEntry(_("output"), _CURVE, color))
        if scene.options.shows_lines and len(experiment.network.layers) > 1:
            entries.append(LegendEntry(_("each neuron's part"), _THIN_CURVES, QColor()))
    if scene.pinned:
        entries.append(LegendEntry(_("kept run"), _DASH, QColor(colors.text)))
    # Last, so that the other entries do not shift when it appears.
    has_errors = reserves_errors or (scene.score is not None and scene.score.is_misclassified.any())
    if has_errors and scene.options.shows_mistakes and not data.is_regression:
        entries.append(LegendEntry(_("mistake"), _RING, QColor(colors.bad)))
    return entries


def paint_legend(painter: QPainter, scene: PlotScene, box: QRectF) -> None:
    paint_entries(painter, build_entries(scene), box)


def paint_entries(painter: QPainter, entries: list[LegendEntry], box: QRectF) -> None:
    colors, font = theme.get_theme(), theme.get_font(12)
    widths = [measure_text(entry.text, font) for entry in entries]
    available_width, max_width = box.width() - sum(entry.mark_width + _GAP for entry in entries), max(widths)
    while max_width > 12 and sum(min(width, max_width) for width in widths) > available_width:
        max_width -= 4
    x = box.left()
    for entry, width in zip(entries, widths, strict=True):
        text, shape, color, is_hollow = entry
        position, width = QPointF(x + 6, box.center().y()), min(width, max_width)
        x += entry.mark_width
        if x + width > box.right():
            break
        if shape == _RING:
            paint_ring(painter, position, 5, colors.bad)
        elif shape == _DASH:
            painter.setPen(make_pen(color, 1.4))
            for side in (-1, 1):
                painter.drawLine(position + QPointF(2 * side, 0), position + QPointF(6 * side, 0))
        elif shape == _CURVE:
            _paint_stroke(painter, position, color, 2.2)
        elif shape == _THIN_CURVES:
            for i in range(3):
                _paint_stroke(painter, position + QPointF(0, 3 * i - 3), colors.get_class_color(2 + i), 1)
        elif shape != _NO_MARK:
            paint_marker(painter, position, shape, color, 4.4, is_hollow)
        draw_text(painter, QRectF(x, box.top(), width, box.height()), text, colors.muted, font, LEFT)
        x += width + _GAP


def _paint_stroke(painter: QPainter, position: QPointF, color: QColor, width: float) -> None:
    painter.setPen(make_pen(color, width))
    painter.drawLine(position - QPointF(5, 0), position + QPointF(5, 0))


class Legend(View):
    @property
    def entries(self) -> list[LegendEntry]:
        return build_entries(PlotScene.from_document(self.document))

    @property
    def full_width(self) -> int:
        """The width including the error entry, so that the layout is stable without it."""
        entries = build_entries(PlotScene.from_document(self.document), reserves_errors=True)
        widths = (entry.mark_width + measure_text(entry.text, theme.get_font(12)) + _GAP for entry in entries)
        return INDENT + math.ceil(sum(widths))

    def get_state_key(self) -> object:
        return self.entries

    def sizeHint(self) -> QSize:
        return QSize(self.full_width, LEGEND_HEIGHT)

    def minimumSizeHint(self) -> QSize:
        return QSize(40, LEGEND_HEIGHT)

    def paintEvent(self, event: QPaintEvent) -> None:
        painter = create_painter(self)
        paint_legend(painter, PlotScene.from_document(self.document), QRectF(self.rect()).adjusted(INDENT, 0, 0, 0))
