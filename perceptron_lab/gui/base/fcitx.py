"""Text input with Fcitx 5. PySide6 has no plugin for it, so Qt's IBus plugin connects to its IBus interface."""

from collections.abc import MutableMapping

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QGuiApplication, QInputMethodEvent, QKeyEvent

_MODIFIER_KEYS = (Qt.Key.Key_Shift, Qt.Key.Key_Control, Qt.Key.Key_Alt, Qt.Key.Key_Meta)


def add_ibus_fallback(environment: MutableMapping[str, str]) -> bool:
    """If `environment` selects Fcitx, append IBus to Qt's input method modules and return True."""
    modules = environment.get("QT_IM_MODULES") or environment.get("QT_IM_MODULE") or "wayland"
    if "fcitx" not in modules + environment.get("XMODIFIERS", ""):
        return False
    environment["QT_IM_MODULES"] = f"{modules};ibus"  # Qt uses the first module that loads.
    environment["IBUS_USE_PORTAL"] = "1"  # Otherwise the plugin requires an ibus-daemon executable.
    return True


class KeyOrderFilter(QObject):
    """Defers a key that ends a composition until the text is committed. Fcitx's IBus interface sends the key first."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._is_composing = False
        self._deferred_keys: list[QKeyEvent] = []

    def watch_object(self, focus_object: QObject | None) -> None:
        self._is_composing, self._deferred_keys = False, []
        if focus_object:
            focus_object.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QInputMethodEvent):
            self._is_composing = bool(event.preeditString())
            if self._deferred_keys and not self._is_composing:
                keys, self._deferred_keys = self._deferred_keys, []
                for item in (event, *keys):
                    QGuiApplication.sendEvent(watched, item)
                return True
        elif (
            self._is_composing
            and isinstance(event, QKeyEvent)
            and event.type() == QEvent.Type.KeyPress
            and event.key() not in _MODIFIER_KEYS
        ):
            self._deferred_keys.append(QKeyEvent(event.type(), event.key(), event.modifiers(), event.text()))
            return True
        return False
