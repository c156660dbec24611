"""A transient message next to the widget that it concerns."""

from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtGui import QAccessible, QAccessibleAnnouncementEvent, QCursor
from PySide6.QtWidgets import QApplication, QWidget

from perceptron_lab.gui.base.painting import measure_text
from perceptron_lab.gui.widgets.labels import Label

_MAX_WIDTH, _GAP = 340, 8


class Popover(Label):
    def __init__(self, window: QWidget) -> None:
        super().__init__(color_role="popover", word_wrap=True)
        self.setParent(window)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self.hide)

    def show_text(self, text: str, anchor: QPoint) -> None:
        window = self.window()
        self.setText(text)
        self.ensurePolished()
        width = min(_MAX_WIDTH, round(measure_text(text, self.font())) + 34)
        self.resize(width, self.heightForWidth(width))
        x = max(_GAP, min(anchor.x() - width // 2, window.width() - width - _GAP))
        fits_below = anchor.y() + self.height() + 2 * _GAP < window.height()
        self.move(x, anchor.y() + _GAP if fits_below else anchor.y() - self.height() - 5 * _GAP)
        self.show()
        self.raise_()
        self._timer.start(2500 + 45 * len(text))
        QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(self, text))


def _find_popover(window: QWidget) -> Popover | None:
    """Return the popover of `window`. Called on every edit, so it searches direct children only."""
    return window.findChild(Popover, options=Qt.FindChildOption.FindDirectChildrenOnly)


def show_popover(widget: QWidget, text: str, position: QPoint | None = None) -> None:
    """Show `text` below `widget`, or below `position` in its coordinates."""
    window = widget.window()
    anchor = widget.mapTo(window, QPoint(widget.width() // 2, widget.height()) if position is None else position)
    (_find_popover(window) or Popover(window)).show_text(text, anchor)


def show_popover_at_focus(window: QWidget, text: str) -> None:
    """Show `text` below the focused control if it is small, or else at the mouse cursor."""
    focused, pointer = QApplication.focusWidget(), window.mapFromGlobal(QCursor.pos())
    hovered = window.childAt(pointer)
    is_on_button = hovered is not None and hovered.focusPolicy() == Qt.FocusPolicy.TabFocus
    if focused is not None and focused.height() < 60 and not is_on_button:
        show_popover(focused, text)
    else:
        show_popover(window, text, pointer + QPoint(0, 12) if hovered else window.rect().center())


def hide_popover(window: QWidget) -> None:
    if popover := _find_popover(window):
        popover.hide()
