"""A read-only table of colored text."""

from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QTableView

from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import LEFT
from perceptron_lab.gui.widgets.labels import format_tooltip

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
Cell = tuple[str, str]  # Text and theme color role.
_ROOT, _CELL_PADDING = QModelIndex(), 14


class _TextModel(QAbstractTableModel):
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.titles: list[str] = []
        self.rows: list[list[Cell]] = []

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.titles)

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        text, color_role = self.rows[index.row()][index.column()]
        if role == Role.ForegroundRole:
            return QColor(getattr(theme.get_theme(), color_role))
        return _get_role_data(text, role)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        return _get_role_data(self.titles[section], role) if orientation == Qt.Orientation.Horizontal else None


def _get_role_data(text: str, role: int) -> str | None:
    return text if role == Role.DisplayRole else format_tooltip(text) if role == Role.ToolTipRole else None


class TextTable(QTableView):
    def __init__(self, name: str) -> None:
        super().__init__(showGrid=False)
        self.setTabKeyNavigation(False)
        self.setAlternatingRowColors(True)
        self._model = _TextModel(self)
        self.setModel(self._model)
        self.setAccessibleName(name)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        header = self.horizontalHeader()
        header.setDefaultAlignment(LEFT)
        header.setHighlightSections(False)
        header.setStretchLastSection(True)

    def set_cells(self, titles: list[str], rows: list[list[Cell]], max_widths: list[int]) -> None:
        """Show `rows`. Each column fits its longest text, up to its entry in `max_widths`."""
        self._model.beginResetModel()
        self._model.titles, self._model.rows = titles, rows
        self._model.endResetModel()
        for column, max_width in enumerate(max_widths):
            # `resizeColumnsToContents` would call the Python model several times for each cell.
            texts = sorted({cells[column][0] for cells in rows}, key=len)[-20:]
            width = max((self.fontMetrics().horizontalAdvance(text) + _CELL_PADDING for text in texts), default=0)
            width = max(width, self.horizontalHeader().sectionSizeHint(column))
            self.setColumnWidth(column, min(width + _CELL_PADDING, max_width))
