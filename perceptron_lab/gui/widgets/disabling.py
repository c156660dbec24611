"""Disables controls so that a click on one shows the reason."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtWidgets import QWidget

from perceptron_lab.gui.widgets.popover import show_popover


class _DisabledReasonFilter(QObject):
    def __init__(self, control: QWidget) -> None:
        super().__init__(control)
        self.reason = ""

    def eventFilter(self, control: QObject, event: QEvent) -> bool:
        if self.reason and isinstance(control, QWidget):
            if event.type() == QEvent.Type.MouseButtonPress:
                show_popover(control, self.reason)
                return True
            if event.type() == QEvent.Type.EnabledChange:  # For example, its bound action was enabled.
                control.setEnabled(False)
        return False


def set_disabled_reason(reason: str, *controls: QWidget) -> None:
    """Disable `controls` with `reason`, or enable them if `reason` is empty."""
    for control in controls:
        event_filter = control.findChild(_DisabledReasonFilter, options=Qt.FindChildOption.FindDirectChildrenOnly)
        if reason != (event_filter.reason if event_filter else ""):
            event_filter = event_filter or _DisabledReasonFilter(control)
            event_filter.reason = reason
            (control.installEventFilter if reason else control.removeEventFilter)(event_filter)
            control.setEnabled(not reason)
            control.setAccessibleDescription(reason)
