"""The kept runs: rows that serve as the chart's legend, or boundaries side by side where they fit."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from perceptron_lab.gui.base import painting, theme
from perceptron_lab.gui.plotting.thumbnails import Thumbnail, paint_thumbnail
from perceptron_lab.gui.widgets.cell_picker import CellPicker, fit_square_cells
from perceptron_lab.gui.widgets.labels import format_tooltip
from perceptron_lab.translation import _

_ROW_HEIGHT, _CAPTION_HEIGHT, _GAP = 25, 38, 10
_MIN_CARD_SIDE, _MAX_CARD_SIDE = 110, 280


class RunEntry(NamedTuple):
    name: str
    score: str
    thumbnail: Thumbnail | None
    is_kept: bool  # False for the current run, which cannot be loaded or removed.


class RunList(CellPicker):
    """The content of a scroll area."""

    removed = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.entries: Sequence[RunEntry] = ()
        self._has_cards = False
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)  # After a click, Delete must not delete the selected neurons.
        self.setAccessibleName(_("Kept runs"))
        self.hovered.connect(self._describe_hovered)

    def set_entries(self, entries: Sequence[RunEntry]) -> None:
        needs_layout, self.entries = len(entries) != len(self.entries), entries
        if needs_layout:
            self.hovered_index = min(self.hovered_index or 0, len(entries) - 1) if self.hasFocus() else None
            self._arrange_cells()
        self.update()

    def resizeEvent(self, event: QEvent) -> None:
        self._arrange_cells()

    def _arrange_cells(self) -> None:
        viewport, count = self.parentWidget() or QWidget(), len(self.entries)
        column_count, side = fit_square_cells(count, self.width() - 4, viewport.height() - 4, _CAPTION_HEIGHT, _GAP)
        self._has_cards = side >= _MIN_CARD_SIDE or viewport.height() > 3 * _MIN_CARD_SIDE
        if side < _MIN_CARD_SIDE:  # The cards scroll.
            column_count = max(1, self.width() // (_MIN_CARD_SIDE + _GAP))
            side = (self.width() - 4 + _GAP) // column_count - _GAP
        side, self.column_count = min(side, _MAX_CARD_SIDE), column_count if self._has_cards else 1
        size = QSize(side, side + _CAPTION_HEIGHT) if self._has_cards else QSize(self.width() - 4, _ROW_HEIGHT)
        gap = _GAP * self._has_cards
        self.boxes = [
            QRectF(QPointF(2 + column * (size.width() + gap), 2 + row * (size.height() + gap)), size)
            for row, column in (divmod(index, self.column_count) for index in range(count))
        ]
        self.setMinimumHeight(round(self.boxes[-1].bottom()) if count else 0)

    def get_remove_box(self, index: int) -> QRectF:
        box = self.boxes[index]
        return QRectF(box.right() - 20, box.bottom() - (20 if self._has_cards else 22.5), 20, 20)

    def paintEvent(self, event: QPaintEvent) -> None:
        painter = painting.create_painter(self)
        for index, box in enumerate(self.boxes):
            if box.intersects(QRectF(event.rect())):
                self._paint_entry(painter, index, box)

    def _paint_entry(self, painter: QPainter, index: int, box: QRectF) -> None:
        colors, entry, font = theme.get_theme(), self.entries[index], theme.get_number_font(12)
        color, is_current = colors.get_series_color(index), index == self.current_index
        if is_current or index == self.hovered_index:
            background = box.adjusted(-2, -2, 2, 0) if self._has_cards else box
            painting.draw_rounded_rect(painter, background, 6, colors.accent_soft if is_current else colors.raised)
        if self._has_cards:
            picture = QRectF(box.left(), box.top(), box.width(), box.width())
            name_box = QRectF(box.left() + 4, picture.bottom() + 2, box.width() - 6, 18)
            score_box = name_box.translated(0, 16).adjusted(15, 0, -18, 0)
        else:
            picture, score_width = (
                QRectF(box.left() + 2, box.top() + 2, 21, 21),
                painting.measure_text(entry.score, font),
            )
            score_box = QRectF(box.right() - 20 - score_width, box.top(), score_width, box.height())
            name_box = QRectF(QPointF(picture.right() + 5, box.top()), score_box.bottomLeft() - QPointF(4, 0))
        paint_thumbnail(painter, picture, entry.thumbnail)
        painting.draw_rounded_rect(painter, QRectF(name_box.left(), name_box.center().y() - 1.5, 11, 3), 1.5, color)
        name_font = theme.get_font(12, is_current)
        painting.draw_text(painter, name_box.adjusted(15, 0, 0, 0), entry.name, color, name_font, painting.LEFT)
        painting.draw_text(painter, score_box, entry.score, colors.text, font, painting.LEFT)
        if entry.is_kept and index == self.hovered_index:
            painting.draw_icon(painter, "close", self.get_remove_box(index).adjusted(3, 3, -3, -3), colors.muted)

    def _describe_hovered(self) -> None:
        entry = None if self.hovered_index is None else self.entries[self.hovered_index]
        hint = _("Click to load this run. × or Delete removes it.") if entry and entry.is_kept else _("The current run")
        text = f"{entry.name}: {entry.score}\n{hint}" if entry else ""
        self.setToolTip(format_tooltip(text))
        self.setAccessibleDescription(text)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        index, is_left = self.find_cell(event.position()), event.button() == Qt.MouseButton.LeftButton
        if index is not None and is_left and self.get_remove_box(index).contains(event.position()):
            self.removed.emit(index)
        else:
            super().mousePressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """Ignore it, since it would remove the next run too."""

    def event(self, event: QEvent) -> bool:
        is_delete = isinstance(event, QKeyEvent) and event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace)
        if not is_delete or event.type() == QEvent.Type.KeyRelease:
            return super().event(event)
        index = self.current_index if self.hovered_index is None else self.hovered_index
        if event.type() == QEvent.Type.KeyPress and index is not None:
            self.removed.emit(index)
        event.accept()  # As a ShortcutOverride, this keeps the key from deleting the selected neurons.
        return True
