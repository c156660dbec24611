"""A read-only table whose cells are computed on demand."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QRectF, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from perceptron_lab.gui.base import painting, theme
from perceptron_lab.gui.widgets.labels import format_tooltip

type Index = QModelIndex | QPersistentModelIndex
_PADDING, _MIN_BAR_WIDTH, _MAX_WIDTH = 8, 110, 220
_MAX_TEXT_LENGTH, _MEASURED_CELL_COUNT = 200, 1000


class Cell(NamedTuple):
    text: str
    color_role: str = "text"
    bar_fraction: float = 0.0  # The part of the width that is filled behind the text.


class _Model(QAbstractTableModel):
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.headers: Sequence[str] = ()
        self.row_count = 0
        self.get_cell: Callable[[int, int], Cell] = lambda _row, _column: Cell("")

    def rowCount(self, parent: Index | None = None) -> int:
        return self.row_count

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.headers)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role not in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole):
            return None
        text = self.get_cell(index.row(), index.column()).text[:_MAX_TEXT_LENGTH]
        return text if role == Qt.ItemDataRole.DisplayRole else format_tooltip(text)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        is_title = orientation == Qt.Orientation.Horizontal and role == Qt.ItemDataRole.DisplayRole
        return self.headers[section] if is_title else None


class _Delegate(QStyledItemDelegate):
    def __init__(self, model: _Model) -> None:
        super().__init__(model)
        self._model = model

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        cell, colors, box = self._model.get_cell(index.row(), index.column()), theme.get_theme(), QRectF(option.rect)
        painter.save()
        painter.setRenderHints(painting.ANTIALIASING)
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(box, colors.raised)
        color = getattr(colors, cell.color_role)
        if cell.bar_fraction > 0:
            bar = box.adjusted(2, 2, -2, -2)
            bar.setWidth(bar.width() * min(cell.bar_fraction, 1))
            fill = colors.accent if cell.color_role == "text" else color
            painting.draw_rounded_rect(painter, bar, 4, theme.with_alpha(fill, 0.18))
        text, text_box = cell.text[:_MAX_TEXT_LENGTH], box.adjusted(_PADDING - 1, 0, -2, 0)
        painting.draw_text(painter, text_box, text, color, theme.get_number_font(12), painting.LEFT)
        painter.restore()


class CellTable(QTableView):
    def __init__(self, name: str) -> None:
        super().__init__()
        self._model = _Model(self)
        self.setModel(self._model)
        self.setItemDelegate(_Delegate(self._model))
        self.setAccessibleName(name)
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setStyleSheet("QAbstractScrollArea::corner { border: none; }")
        self.setMinimumSize(100, 40)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(21)
        self.verticalHeader().setDefaultSectionSize(21)
        header = self.horizontalHeader()
        header.setFont(theme.get_font(12))
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setSectionsClickable(False)
        header.setStretchLastSection(True)

    def show_cells(self, headers: Sequence[str], row_count: int, get_cell: Callable[[int, int], Cell]) -> None:
        """Show `get_cell(row, column)`. With the same `headers` and `row_count`, the scroll position is kept."""
        model = self._model
        model.get_cell = get_cell
        if (headers, row_count) != (model.headers, model.row_count):
            model.beginResetModel()
            model.headers, model.row_count = headers, row_count
            model.endResetModel()
        font, rows = theme.get_number_font(12), range(min(row_count, 1 + _MEASURED_CELL_COUNT // max(len(headers), 20)))
        for column, header in enumerate(headers):
            cells = [get_cell(row, column) for row in rows]
            texts = (header, *(cell.text[:_MAX_TEXT_LENGTH] for cell in cells))
            width = max(painting.measure_text(text, font) for text in texts) + (2 if len(rows) > 2 else 4) * _PADDING
            has_bars = any(0 < cell.bar_fraction < 1 for cell in cells)
            self.setColumnWidth(column, round(min(max(width, _MIN_BAR_WIDTH * has_bars), _MAX_WIDTH)))
        self.viewport().update()
