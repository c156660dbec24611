from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QWidget

from perceptron_lab.gui.widgets.keys import ARROWS, ENTER_OR_SPACE


class CellPicker(QWidget):
    """The mouse and keyboard handling of a painted grid, whose cells are indexed row by row."""

    selected = Signal(int)
    hovered = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.boxes: list[QRectF] = []
        self.column_count = 1
        self.current_index: int | None = None  # The run that is loaded in the document.
        self.hovered_index: int | None = None  # Set by the mouse or the arrow keys.
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def find_cell(self, position: QPointF) -> int | None:
        return next((i for i, box in enumerate(self.boxes) if box.adjusted(-2, -2, 2, 2).contains(position)), None)

    def set_hovered(self, index: int | None) -> None:
        if index != self.hovered_index:
            self.hovered_index = index
            self.setCursor(Qt.CursorShape.ArrowCursor if index is None else Qt.CursorShape.PointingHandCursor)
            self.hovered.emit()
            self.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.set_hovered(self.find_cell(event.position()))

    def leaveEvent(self, event: object) -> None:
        self.set_hovered(None)

    def focusInEvent(self, event: QFocusEvent) -> None:
        if event.reason() != Qt.FocusReason.MouseFocusReason:
            self.set_hovered((self.current_index or 0) if self.boxes else None)

    def focusOutEvent(self, event: object) -> None:
        self.set_hovered(None)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        index = self.find_cell(event.position())
        if index is not None and event.button() == Qt.MouseButton.LeftButton:
            self.selected.emit(index)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ARROWS and self.boxes:
            dx, dy = ARROWS[event.key()]
            self.set_hovered(max(0, min((self.hovered_index or 0) + dx + dy * self.column_count, len(self.boxes) - 1)))
        elif event.key() in ENTER_OR_SPACE and self.hovered_index is not None:
            self.selected.emit(self.hovered_index)
        else:
            super().keyPressEvent(event)


def fit_square_cells(count: int, width: float, height: float, caption_height: float, gap: float) -> tuple[int, int]:
    """Return the column count and the side of the largest `count` squares, each above a caption, that fit."""

    def compute_side(column_count: int) -> int:
        row_count = -(-count // column_count)
        return int(min((width + gap) / column_count, (height + gap) / max(1, row_count) - caption_height) - gap)

    column_count = max(range(1, count + 1), key=compute_side, default=1)
    return column_count, max(2, compute_side(column_count))
