from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QPoint, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter
from PySide6.QtWidgets import QHeaderView, QMenu, QTableView

from perceptron_lab.gui.base import painting, theme
from perceptron_lab.gui.table_import.jobs import TableSummary
from perceptron_lab.gui.table_import.roles import CATEGORIES, EXCLUDED, INPUT, TARGET, ColumnRoles
from perceptron_lab.gui.widgets.buttons import add_menu_item
from perceptron_lab.gui.widgets.keys import ENTER_OR_SPACE
from perceptron_lab.gui.widgets.labels import format_tooltip
from perceptron_lab.translation import _

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
_PREVIEW_ROWS, _MAX_INVALID_PER_COLUMN, _MAX_TEXT_LENGTH = 200, 20, 200
_HEADER_HEIGHT, _MIN_WIDTH, _MAX_WIDTH = 92, 112, 220


class _PreviewModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.summary: TableSummary | None = None
        self.roles = ColumnRoles()
        self._row_indices: list[int] = []

    def set_summary(self, summary: TableSummary | None) -> None:
        """Show the first rows of `summary`, then rows that have invalid cells."""
        self.beginResetModel()
        self.summary, self.roles, self._row_indices = summary, ColumnRoles(), []
        if summary:
            first = np.arange(min(len(summary.table), _PREVIEW_ROWS))
            invalid_rows = [column.invalid_cells[:_MAX_INVALID_PER_COLUMN] for column in summary.table.columns]
            self._row_indices = np.unique(np.concatenate([first, *invalid_rows])).tolist()
        self.endResetModel()

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self._row_indices)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.summary.table.columns) if self.summary else 0

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if not self.summary or role not in (Role.DisplayRole, Role.ForegroundRole, Role.BackgroundRole):
            return None
        column, row = self.summary.table.columns[index.column()], self._row_indices[index.row()]
        text, column_role, colors = column.get_text(row), self.roles.get_role(index.column()), theme.get_theme()
        if role == Role.DisplayRole:
            return text[:_MAX_TEXT_LENGTH] or _("missing")
        if role == Role.BackgroundRole:
            return theme.mix_colors(colors.card, colors.accent_soft, 0.6) if column_role == TARGET else None
        if not text or column_role == EXCLUDED:
            return QColor(colors.faint)
        is_invalid = column.numbers is not None and np.isnan(column.numbers[row]) and column_role != CATEGORIES
        return QColor(colors.bad if is_invalid else colors.text)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if not self.summary:
            return None
        table = self.summary.table
        if orientation == Qt.Orientation.Vertical:
            return str(table.row_numbers[self._row_indices[section]]) if role == Role.DisplayRole else None
        name = table.columns[section].name
        if role == Role.ToolTipRole:
            return format_tooltip(f"{name}\n{self.summary.contents[section]}")
        is_accessible_text = role == Role.AccessibleTextRole
        return f"{name}, {_(self.roles.get_role(section))}" if is_accessible_text else None


class _RoleHeader(QHeaderView):
    def __init__(self, model: _PreviewModel) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self._model = model
        self.setSectionsClickable(True)
        self.setFixedHeight(_HEADER_HEIGHT)
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)

    def paintSection(self, painter: QPainter, rect: QRect, index: int) -> None:
        summary, colors = self._model.summary, theme.get_theme()
        if not summary:
            return
        column, role = summary.table.columns[index], self._model.roles.get_role(index)
        painter.setPen(painting.make_pen(colors.border))
        painter.drawLine(rect.bottomLeft(), rect.bottomRight())
        painter.setRenderHints(painting.ANTIALIASING)
        styles = {TARGET: (colors.accent, colors.on_accent), EXCLUDED: (colors.raised, colors.muted)}
        fill, text_color = styles.get(role, (colors.accent_soft, colors.accent))
        left, width, font = rect.left() + 4, rect.width() - 12, theme.get_font(12, bold=True)
        pill = QRectF(left - 2, 6, min(width, painting.measure_text(_(role), font) + 32), 24)
        painting.draw_rounded_rect(painter, pill, 7, fill)
        painting.draw_text(painter, pill.adjusted(9, 0, -21, 0), _(role), text_color, font, painting.LEFT)
        painting.draw_icon(painter, "down", QRectF(pill.right() - 21, pill.center().y() - 8, 16, 16), text_color)

        kind = _("text") if column.numbers is None else _("numbers")
        if column.missing_count:
            kind = _("{kind}, {count:,} missing").format(kind=kind, count=column.missing_count)
        for top, text, color, font in (
            (35, column.name, colors.muted if role == EXCLUDED else colors.text, theme.get_font(bold=True)),
            (54, kind, colors.bad if len(column.invalid_cells) else colors.muted, theme.get_font(11)),
            (69, summary.contents[index], colors.muted, theme.get_font(11)),
        ):
            painting.draw_text(painter, QRectF(left, top, width, 18), text, color, font, painting.LEFT)


class TablePreview(QTableView):
    role_selected = Signal(int, str)

    def __init__(self) -> None:
        super().__init__()
        self._model = _PreviewModel()
        self._model.setParent(self)
        self.setModel(self._model)
        self.setHorizontalHeader(_RoleHeader(self._model))
        self.menu = QMenu(self)
        self.setAccessibleName(_("The table's first rows. Press Space to change what a column is for."))
        self.setFont(theme.get_number_font())
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setCornerButtonEnabled(False)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setStyleSheet("QAbstractScrollArea::corner { border: none; }")
        self.verticalHeader().setStyleSheet("QHeaderView::section { border: none; padding: 0 14px 0 4px; }")
        self.verticalHeader().setDefaultSectionSize(25)
        self.verticalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.horizontalHeader().sectionClicked.connect(self._show_role_menu)

    def show_summary(self, summary: TableSummary, roles: ColumnRoles) -> None:
        if summary is not self._model.summary:
            self._model.set_summary(summary)
            bold, small = theme.get_font(bold=True), theme.get_font(11)
            for index, column in enumerate(summary.table.columns):
                width = max(
                    painting.measure_text(column.name, bold), painting.measure_text(summary.contents[index], small)
                )
                self.setColumnWidth(index, round(min(max(width + 20, _MIN_WIDTH), _MAX_WIDTH)))
        if roles.target not in (None, self._model.roles.target):
            self.scrollTo(self._model.index(max(0, self.rowAt(0)), roles.target or 0))
        self._model.roles = roles
        self.viewport().update()
        self.horizontalHeader().viewport().update()

    @property
    def row_count(self) -> int:
        return self._model.rowCount()

    def clear_table(self) -> None:
        self._model.set_summary(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER_OR_SPACE:
            self._show_role_menu(max(0, self.currentIndex().column()))
        else:
            super().keyPressEvent(event)

    def _show_role_menu(self, index: int) -> None:
        summary, header = self._model.summary, self.horizontalHeader()
        if summary:
            is_text = summary.table.columns[index].numbers is None
            self.menu.clear()
            for role in (INPUT, TARGET, EXCLUDED) if is_text else (INPUT, CATEGORIES, TARGET, EXCLUDED):
                select = partial(self.role_selected.emit, index, role)
                add_menu_item(self.menu, _(role), select, role == self._model.roles.get_role(index))
            self.menu.popup(header.mapToGlobal(QPoint(max(0, header.sectionViewportPosition(index)), 32)))
