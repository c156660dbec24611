from functools import partial

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPaintEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QMenu, QScrollBar

from perceptron_lab.data.truth_tables import MAX_INPUTS, MAX_OUTPUTS
from perceptron_lab.experiment.truth_table_edits import flip_target, set_input_count, set_output_count
from perceptron_lab.gui.base.memo import Memo
from perceptron_lab.gui.base.painting import create_painter
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.views.truth_table.layout import (
    STATUS_WIDTH,
    TruthTableLayout,
    count_hidden_units,
    draw_truth_table,
)
from perceptron_lab.gui.widgets.buttons import MenuButton, add_menu_item
from perceptron_lab.gui.widgets.keys import ENTER_OR_SPACE
from perceptron_lab.gui.widgets.labels import format_tooltip
from perceptron_lab.translation import _, ngettext

_SCROLLBAR_SIZE = 9
Key = Qt.Key


class TruthTablePage(View):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.setAccessibleName(_("Truth table"))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self.size_button = MenuButton(
            "", self._populate_size_menu, icon="dots", tooltip=_("How many inputs and outputs"), kind="quiet", height=22
        )
        self.size_button.setParent(self)
        self._vertical_bar = QScrollBar(Qt.Orientation.Vertical, self)
        self._horizontal_bar = QScrollBar(Qt.Orientation.Horizontal, self)
        for bar in (self._vertical_bar, self._horizontal_bar):
            bar.valueChanged.connect(lambda: self.update())
        self._layout_cache: Memo[TruthTableLayout] = Memo()
        self._target = 0  # Index of the target column that Space flips.
        self._hovered_cell: tuple[int, int] | None = None
        self._last_selection: object = None
        self._was_perceptron = self._is_perceptron()
        document.changed.connect(self._activate_on_perceptron)

    def is_applicable(self) -> bool:
        return self.document.experiment.data.is_truth_table

    def _is_perceptron(self) -> bool:
        return self.is_applicable() and self.document.experiment.settings.is_perceptron

    def _activate_on_perceptron(self) -> None:
        was_perceptron, self._was_perceptron = self._was_perceptron, self._is_perceptron()
        if self._was_perceptron and not was_perceptron:
            self.show_requested.emit()

    @property
    def table_layout(self) -> TruthTableLayout:
        box = QRectF(0, 0, self.width() - _SCROLLBAR_SIZE, self.height() - _SCROLLBAR_SIZE)
        key = self.document.experiment, box, self._vertical_bar.value(), self._horizontal_bar.value()
        return self._layout_cache.get_or_compute(key, lambda: TruthTableLayout.from_experiment(*key))

    def get_state_key(self) -> object:
        return super().get_state_key(), self.document.permissions

    def refresh_view(self) -> None:
        if not self.is_applicable():
            return
        experiment, layout = self.document.experiment, self.table_layout
        row, unit_id = self.document.selection.row, self.document.active_unit
        self._target = min(self._target, experiment.data.targets.shape[1] - 1)
        is_new, self._last_selection = (row, unit_id) != self._last_selection, (row, unit_id)
        network = experiment.network
        hidden_index = None if unit_id is None else network.get_index(unit_id) - len(network.inputs)
        for bar, count, visible, index in (
            (self._vertical_bar, len(experiment.data), layout.rows, row),
            (self._horizontal_bar, count_hidden_units(experiment), layout.hidden, hidden_index),
        ):
            bar.setRange(0, count - len(visible))
            bar.setPageStep(len(visible))
            bar.setVisible(count > len(visible))
            if is_new and index is not None and 0 <= index < count:
                bar.setValue(min(max(visible.start, index - len(visible) + 1), index))
        top = round(layout.row_height)
        right, bottom = self.width() - _SCROLLBAR_SIZE, self.height() - _SCROLLBAR_SIZE
        self._vertical_bar.setGeometry(right, top, _SCROLLBAR_SIZE, bottom - top)
        self._horizontal_bar.setGeometry(0, bottom, right, _SCROLLBAR_SIZE)
        self.size_button.setGeometry(round(layout.edges[-1]) + (STATUS_WIDTH - 30) // 2, (top - 20) // 2, 30, 20)
        self.size_button.setVisible("data" not in self.document.permissions.locks)
        self.setAccessibleDescription(
            "" if row is None else ", ".join(f"{column.title} {column.format_cell(row)}" for column in layout.columns)
        )
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self.isVisible():
            self.refresh_view()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.is_applicable():
            return
        painter, document = create_painter(self), self.document
        row, link = document.selection.row, document.selection.link
        focused = self._hovered_cell or ((row, self._target) if self.hasFocus() and row is not None else None)
        units = (link.target,) if link else document.selection.units
        draw_truth_table(painter, document.experiment, document.score, self.table_layout, row, units, focused)

    def _populate_size_menu(self, menu: QMenu) -> None:
        data = self.document.experiment.data
        for count in range(1, MAX_INPUTS + 1):
            text = ngettext("{count} input", "{count} inputs", count).format(count=count)
            resize = partial(self.document.apply_edit, partial(set_input_count, input_count=count), _("Resize table"))
            add_menu_item(menu, text, resize, count == data.inputs.shape[1])
        menu.addSeparator()
        for count in range(1, MAX_OUTPUTS + 1):
            text = ngettext("{count} output", "{count} outputs", count).format(count=count)
            resize = partial(self.document.apply_edit, partial(set_output_count, output_count=count), _("Resize table"))
            add_menu_item(menu, text, resize, count == data.targets.shape[1])

    def _flip_target(self, row: int, target: int) -> None:
        self._target = target
        self.document.apply_edit(partial(flip_target, row=row, output=target), _("Flip target"))

    def _find_target(self, position: QPointF) -> tuple[int, int] | None:
        row, column = self.table_layout.find_row(position), self.table_layout.find_column(position)
        return None if row is None or column is None or column.target is None else (row, column.target)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            return
        position = event.position()
        row, column = self.table_layout.find_row(position), self.table_layout.find_column(position)
        if target := self._find_target(position):
            self._flip_target(*target)
        elif self.table_layout.get_row_rect(None).contains(position) and column and column.unit is not None:
            self.document.update_selection(units=(column.unit,), link=None)
        else:
            self.document.update_selection(row=None if row == self.document.selection.row else row, point=None)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._set_hovered_cell(self._find_target(event.position()))

    def leaveEvent(self, event: QEvent) -> None:
        self._set_hovered_cell(None)

    def _set_hovered_cell(self, target: tuple[int, int] | None) -> None:
        if target != self._hovered_cell:
            self._hovered_cell = target
            self.setCursor(Qt.CursorShape.PointingHandCursor if target else Qt.CursorShape.ArrowCursor)
            self.setToolTip(format_tooltip(_("Click to flip this target") if target else ""))
            self.update()

    def wheelEvent(self, event: QWheelEvent) -> None:
        is_horizontal = abs(event.angleDelta().x()) > abs(event.angleDelta().y())
        (self._horizontal_bar if is_horizontal or self._vertical_bar.isHidden() else self._vertical_bar).event(event)
        event.accept()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, data, row = event.key(), self.document.experiment.data, self.document.selection.row
        self._set_hovered_cell(None)
        if key in (Key.Key_Up, Key.Key_Down):
            new_row = 0 if row is None else row + (1 if key == Key.Key_Down else -1)
            self.document.update_selection(row=new_row % len(data), point=None)
        elif key in (Key.Key_Left, Key.Key_Right):
            self._target = (self._target + (1 if key == Key.Key_Right else -1)) % data.targets.shape[1]
            self.update()
        elif key in ENTER_OR_SPACE and row is not None:
            self._flip_target(row, self._target)
        elif key == Key.Key_Escape:
            self.document.update_selection(row=None)
        else:
            super().keyPressEvent(event)
