"""Wheel, touchpad and keyboard zoom, shared by the plot and the diagram."""

from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QGuiApplication, QInputDevice, QKeyEvent, QNativeGestureEvent, QWheelEvent

_KEY_ZOOM_FACTORS = {Qt.Key.Key_Plus: 1.25, Qt.Key.Key_Equal: 1.25, Qt.Key.Key_Minus: 0.8}


def parse_zoom_event(event: QEvent, center: QPointF) -> tuple[float, QPointF, QPointF] | None:
    """Return (zoom factor, anchor, pan offset) for `event`, or None. Key presses zoom around `center`."""
    if isinstance(event, QWheelEvent):
        if _is_touchpad_scroll(event) and not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            offset = QPointF(event.pixelDelta()) or QPointF(event.angleDelta()) / 4
            return 1.0, event.position(), offset
        return 1.0015 ** event.angleDelta().y(), event.position(), QPointF()
    if isinstance(event, QNativeGestureEvent) and event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture:
        return max(0.1, 1 + event.value()), event.position(), QPointF()
    if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress and event.key() in _KEY_ZOOM_FACTORS:
        return _KEY_ZOOM_FACTORS[Qt.Key(event.key())], center, QPointF()
    return None


def _is_touchpad_scroll(event: QWheelEvent) -> bool:
    """X11 reports no scroll phase, and Wayland reports a mouse wheel's device as a touchpad (QTBUG-112432)."""
    if QGuiApplication.platformName() == "xcb":
        return event.deviceType() == QInputDevice.DeviceType.TouchPad
    return event.phase() != Qt.ScrollPhase.NoScrollPhase
