"""The list of a worksheet's steps. Only visible rows are laid out."""

import time
from collections.abc import Mapping

from PySide6.QtCore import QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QFontMetricsF, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea, QFrame

from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import (
    LEFT,
    create_painter,
    draw_icon,
    draw_rounded_rect,
    draw_text,
    make_centered_rect,
    make_pen,
    measure_text,
)
from perceptron_lab.gui.views.calculation.step_card import KEY_OFFSETS
from perceptron_lab.gui.views.calculation.step_layout import StepLayout, draw_step, fit_step
from perceptron_lab.insight.calculation.legend import Legend
from perceptron_lab.insight.calculation.worksheet import Worksheet, WorksheetStep
from perceptron_lab.translation import _

_SLICE_SECONDS = 0.025
_WIDE_WIDTH, _TITLE_WIDTH, _SYMBOL_WIDTH = 900, 270, 110


def _draw_note(painter: QPainter, step: WorksheetStep, areas: list[QRectF]) -> None:
    """Draw the note of `step` in the first of `areas` that fits it, if any."""
    flags, font = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextWordWrap, theme.get_font(12)
    for area in areas:
        if area.width() > 60 and area.contains(QFontMetricsF(font).boundingRect(area, flags, step.note)):
            painter.setFont(font)
            painter.setPen(QColor(getattr(theme.get_theme(), step.color_role)))
            painter.drawText(area, flags, step.note)
            return


class StepList(QAbstractScrollArea):
    selected = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._worksheet: Worksheet | None = None
        self._step_index = -1
        self._marks: Mapping[int, bool] = {}
        self._row_cache: dict[int, tuple[WorksheetStep, StepLayout]] = {}
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.viewport().setAutoFillBackground(False)
        self.setAccessibleName(_("All the steps"))
        self.setMinimumHeight(40)

    @property
    def _is_legend(self) -> bool:
        return isinstance(self._worksheet, Legend)

    @property
    def row_height(self) -> int:
        return 32 if self._is_legend else 54 if self.width() >= _WIDE_WIDTH else 68

    def show_worksheet(self, worksheet: Worksheet, index: int, marks: Mapping[int, bool]) -> None:
        has_moved = (type(worksheet), index) != (type(self._worksheet), self._step_index)
        if worksheet is not self._worksheet:
            self._row_cache.clear()
        self._worksheet, self._step_index, self._marks = worksheet, index, marks
        self._update_scroll_bar(scroll_to_current=has_moved)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._row_cache.clear()
        self._update_scroll_bar(scroll_to_current=True)

    def _update_scroll_bar(self, scroll_to_current: bool) -> None:
        bar, height, viewport_height = self.verticalScrollBar(), self.row_height, self.viewport().height()
        bar.setRange(0, max(0, len(self._worksheet or ()) * height - viewport_height))
        bar.setSingleStep(height // 2)
        bar.setPageStep(viewport_height)
        if scroll_to_current:
            top = self._step_index * height
            bar.setValue(min(max(bar.value(), top + height - viewport_height), top))
        self.viewport().update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        index = int(event.position().y() + self.verticalScrollBar().value()) // self.row_height
        if index < len(self._worksheet or ()):
            self.selected.emit(index)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if (offset := KEY_OFFSETS.get(event.key())) and not self._is_legend:
            self.selected.emit(self._step_index + offset)
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._worksheet is None:
            return
        painter, height, top = create_painter(self.viewport()), self.row_height, self.verticalScrollBar().value()
        visible = range(top // height, min(len(self._worksheet), (top + self.viewport().height()) // height + 1))
        self._row_cache = {index: entry for index, entry in self._row_cache.items() if index in visible}
        deadline = None
        for index in visible:
            if index not in self._row_cache:
                deadline = deadline or time.perf_counter() + _SLICE_SECONDS
                if time.perf_counter() > deadline:  # Slow rows, such as gradient checks, continue in the next frame.
                    QTimer.singleShot(0, self, self.viewport().update)
                    continue
            row_rect = QRectF(0, index * height - top, self.viewport().width() - 2, height)
            self._draw_row(painter, self._worksheet, index, row_rect)

    def _draw_row(self, painter: QPainter, worksheet: Worksheet, index: int, row_rect: QRectF) -> None:
        colors, content = theme.get_theme(), row_rect.adjusted(8, 2, -30, -2)
        if self._is_legend:
            area, title_area = QRectF(content), content.adjusted(_SYMBOL_WIDTH, 0, 26, 0)
            area.setWidth(_SYMBOL_WIDTH - 6)
        elif self.width() >= _WIDE_WIDTH:
            area, title_area = content.adjusted(_TITLE_WIDTH, 0, 0, 0), QRectF(content)
            title_area.setWidth(_TITLE_WIDTH - 10)
        else:
            area, title_area = content.adjusted(0, 18, 0, 0), QRectF(content)
            title_area.setHeight(20)
        if index not in self._row_cache:
            step = worksheet.build_step(index, 1)
            self._row_cache[index] = step, fit_step(worksheet, index, area.size(), (17, 14), True)
        step, layout = self._row_cache[index]

        is_current = index == self._step_index and not self._is_legend
        if is_current:
            draw_rounded_rect(painter, row_rect, 7, colors.accent_soft)
        elif index != self._step_index + 1 and not self._is_legend:
            painter.setPen(make_pen(colors.border))
            painter.drawLine(row_rect.topLeft() + QPointF(6, 0.5), row_rect.topRight() + QPointF(-6, 0.5))
        title = step.title if self._is_legend else f"{index + 1}   {step.title}"
        draw_text(painter, title_area, title, colors.accent if is_current else colors.muted, theme.get_font(12), LEFT)
        draw_step(painter, layout, area, colors.card if is_current else None)
        areas = [area.adjusted(layout.box.width + 20, 0, 0, 0)]
        if self.width() < _WIDE_WIDTH:
            areas.insert(0, title_area.adjusted(measure_text(title, theme.get_font(12)) + 12, 0, 0, 0))
        _draw_note(painter, step, areas)
        if (is_correct := self._marks.get(index, {"good": True, "bad": False}.get(step.color_role))) is not None:
            icon_rect = make_centered_rect(QPointF(row_rect.right() - 16, row_rect.center().y()), 16, 16)
            draw_icon(painter, "tick" if is_correct else "close", icon_rect, colors.good if is_correct else colors.bad)
