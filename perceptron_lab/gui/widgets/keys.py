from PySide6.QtCore import Qt
from PySide6.QtGui import QFocusEvent

# The main keyboard and the numeric keypad.
ENTER = (Qt.Key.Key_Return, Qt.Key.Key_Enter)
ENTER_OR_SPACE = (*ENTER, Qt.Key.Key_Space)
# (dx, dy) for each arrow key.
ARROWS: dict[int, tuple[int, int]] = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}


def is_keyboard_focus(event: QFocusEvent) -> bool:
    """Return whether `event` was caused by Tab or Shift+Tab."""
    return event.reason() in (Qt.FocusReason.TabFocusReason, Qt.FocusReason.BacktabFocusReason)
