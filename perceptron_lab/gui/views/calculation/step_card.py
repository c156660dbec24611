from PySide6.QtCore import QPointF, QRectF, QSize, QSizeF, Qt, Signal
from PySide6.QtGui import QColor, QFontMetricsF, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.memo import Memo
from perceptron_lab.gui.base.painting import LEFT, create_painter, draw_text, measure_text
from perceptron_lab.gui.base.typesetting import draw_box, typeset_formula
from perceptron_lab.gui.views.calculation.step_layout import StepLayout, draw_step, fit_matrix_step, fit_step
from perceptron_lab.gui.widgets.labels import format_tooltip
from perceptron_lab.gui.widgets.layouts import build_hbox, build_vbox
from perceptron_lab.insight.calculation.expressions import Matrix, flatten_fractions, format_plain, parse_tex
from perceptron_lab.insight.calculation.worksheet import Worksheet, WorksheetStep

_HEADER_HEIGHT, _MARGIN, _MAX_OFFSET = 24, 6, 1 << 30
# The step offset of each navigation key.
KEY_OFFSETS: dict[int, int] = {
    **dict.fromkeys((Qt.Key.Key_Left, Qt.Key.Key_Up), -1),
    **dict.fromkeys((Qt.Key.Key_Right, Qt.Key.Key_Down), 1),
    Qt.Key.Key_PageUp: -10,
    Qt.Key.Key_PageDown: 10,
    Qt.Key.Key_Home: -_MAX_OFFSET,
    Qt.Key.Key_End: _MAX_OFFSET,
}


class StepCard(QWidget):
    moved = Signal(int)

    def __init__(self, corner_widget: QWidget) -> None:
        super().__init__()
        self.step: WorksheetStep | None = None
        self.note, self._color_role = "", "muted"
        self._source: tuple[Worksheet, int] | None = None
        self._corner_widget, self._layout_cache = corner_widget, Memo[StepLayout]()
        self.setLayout(build_vbox(build_hbox(None, corner_widget), None))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)

    def sizeHint(self) -> QSize:
        return QSize(400, 100)

    def show_step(self, worksheet: Worksheet, step_index: int, feedback: tuple[str, str] | None = None) -> None:
        """Show step `step_index` of `worksheet`. `feedback` (text, color role) replaces the step's note."""
        self._source, self.step = (worksheet, step_index), worksheet.build_step(step_index, 9)
        self.note, self._color_role = feedback or (self.step.note, self.step.color_role)
        self.setAccessibleName(f"{self.step.title}. {format_plain(self.step.equation)}. {self.note}")
        self.setToolTip(format_tooltip(self.note))
        self.update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if offset := KEY_OFFSETS.get(event.key()):
            self.moved.emit(offset)
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not (self.step and self._source):
            return
        painter, colors, font = create_painter(self), theme.get_theme(), theme.get_font(12)
        header = QRectF(_MARGIN, 0, self._corner_widget.x() - 2 * _MARGIN, _HEADER_HEIGHT)
        draw_text(painter, header, self.step.title, colors.text, theme.get_font(bold=True), LEFT)
        header.adjust(measure_text(self.step.title, theme.get_font(bold=True)) + 10, 0, 0, 0)
        area = QRectF(self.rect()).adjusted(_MARGIN, _HEADER_HEIGHT, -_MARGIN, 0)
        color = getattr(colors, self._color_role)
        if self.step.result and isinstance(self.step.result[0], Matrix):
            self._draw_matrix_step(painter, self.step, self._source, header, area)
            return
        if measure_text(self.note, font) <= header.width():
            draw_text(painter, header, self.note, color, font, LEFT)
        elif self.note:
            flags = Qt.AlignmentFlag.AlignBottom | Qt.TextFlag.TextWordWrap
            painter.setFont(font)
            painter.setPen(QColor(color))
            painter.drawText(area, flags, self.note)
            area.adjust(0, 0, 0, -QFontMetricsF(font).boundingRect(area, flags, self.note).height())
        worksheet, step_index = self._source
        font_sizes = (22, 19, 17, 15) if area.height() > 90 else (19, 17, 15, 14)
        layout = self._layout_cache.get_or_compute(
            (self._source, area), lambda: fit_step(worksheet, step_index, area.size(), font_sizes)
        )
        draw_step(painter, layout, area, colors.accent_soft if self.hasFocus() else None)

    def _draw_matrix_step(
        self, painter: QPainter, step: WorksheetStep, source: tuple[Worksheet, int], header: QRectF, area: QRectF
    ) -> None:
        """Draw the formula in `header` if it fits, and the matrices in `area`. The note needs spare room."""
        colors, font = theme.get_theme(), theme.get_font(12)
        formula = typeset_formula(flatten_fractions(step.symbol + parse_tex("=") + step.formula), 16)
        if 0.75 * formula.width > header.width():
            header = QRectF(area.topLeft(), QSizeF(area.width(), _HEADER_HEIGHT))
            area.setTop(header.bottom())
        scale = min(1, header.width() / formula.width)
        painter.save()
        painter.translate(header.left(), header.bottom() - 7)
        painter.scale(scale, scale)
        draw_box(painter, formula, QPointF())
        painter.restore()
        header.adjust(formula.width + 12, 0, 0, 0)
        if measure_text(self.note, font) <= header.width():
            draw_text(painter, header, self.note, colors.muted, font, LEFT)
        elif self.note and area.height() > 120:
            area.adjust(0, 0, 0, -18)
            draw_text(painter, QRectF(area.bottomLeft(), QSizeF(area.width(), 18)), self.note, colors.muted, font, LEFT)
        layout = self._layout_cache.get_or_compute((source, area), lambda: fit_matrix_step(*source, area.size()))
        draw_step(painter, layout, area, colors.accent_soft if self.hasFocus() else None)
