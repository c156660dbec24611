import math
import sys
from collections.abc import Callable, Mapping
from typing import Any

from PySide6.QtCore import QPoint, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QAction, QFocusEvent, QKeyEvent, QKeySequence, QPainter, QPaintEvent, QShowEvent
from PySide6.QtWidgets import QCheckBox, QMenu, QPushButton, QSizePolicy, QStyle, QStyleOptionButton, QWidget

from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import (
    ANTIALIASING,
    CENTER,
    LEFT,
    NO_BRUSH,
    create_painter,
    draw_circle,
    draw_icon,
    draw_rounded_rect,
    draw_text,
    make_centered_rect,
    make_pen,
    measure_text,
)
from perceptron_lab.gui.widgets.keys import ENTER, is_keyboard_focus
from perceptron_lab.gui.widgets.labels import format_tooltip
from perceptron_lab.translation import _

_ICON_SIZE = 16


def escape_mnemonics(text: str) -> str:
    """Escape each & in `text`, which Qt would treat as a mnemonic marker."""
    return text.replace("&", "&&")


def translate_choices(titles: Mapping[str, str]) -> dict[str, str]:
    return {value: _(title) for value, title in titles.items()}


class BaseButton(QPushButton):
    """A button that Enter activates and that does not take the focus on a click."""

    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER:
            self.click()
        else:
            super().keyPressEvent(event)


class Button(BaseButton):
    """`kind` is "plain", "primary", "soft", "quiet" or "link". Without `text`, `tooltip` is the accessible name."""

    def __init__(
        self,
        text: str = "",
        on_click: Callable[[], object] | None = None,
        *,
        icon: str = "",
        tooltip: str = "",
        kind: str = "plain",
        height: int = 28,
    ) -> None:
        super().__init__()
        self._label, self._icon, self._kind, self._height = "", icon, kind, height
        self.trailing_icon = ""
        self.is_caption = False  # Whether the label names the content beside it, so that a picture keeps it as text.
        self.setProperty("kind", kind)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.setToolTip(format_tooltip(tooltip))
        self.setAccessibleName("" if text else tooltip)
        self.set_label(text)
        self._callback = on_click
        self.clicked.connect(self._invoke_callback)

    def _invoke_callback(self) -> None:
        if self._callback:
            self._callback()

    @property
    def label(self) -> str:
        return self._label

    def set_label(self, text: str, icon: str | None = None) -> None:
        icon = self._icon if icon is None else icon
        if (text, icon) != (self._label, self._icon):
            self._label, self._icon = text, icon
            self.setText(escape_mnemonics(text))
            self.updateGeometry()
            self.update()

    def bind_action(self, action: QAction) -> Button:
        """Trigger `action` on a click, and mirror its enabled state and tooltip."""
        self._callback = action.trigger
        self.setEnabled(action.isEnabled())
        action.enabledChanged.connect(self.setEnabled)
        self._action = action
        self._update_tooltip()
        action.changed.connect(self._update_tooltip)
        self.setAccessibleName("" if self._label else action.iconText())
        return self

    def _update_tooltip(self) -> None:
        name, shortcut = self._action.text(), self._action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        self.setToolTip(format_tooltip(f"{name}  ({shortcut})" if shortcut else name))

    def _measure_parts(self) -> tuple[float, float, float]:
        font = theme.get_font(bold=self._kind == "primary" or self.isCheckable())
        icon = (_ICON_SIZE + (5 if self._label else 0)) if self._icon else 0
        return icon, measure_text(self._label, font), 13 if self.trailing_icon and self._label else 0

    def sizeHint(self) -> QSize:
        padding = 14 if self._kind in ("quiet", "link") else 20
        return QSize(math.ceil(sum(self._measure_parts())) + padding if self._label else self._height, self._height)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint().boundedTo(QSize(self._height if self._icon else 64, self._height))

    def focusInEvent(self, event: QFocusEvent) -> None:
        if is_keyboard_focus(event) and not self.property("keyboard"):
            self.setProperty("keyboard", True)
            self.style().polish(self)
        super().focusInEvent(event)

    def get_text_color(self) -> str:
        colors = theme.get_theme()
        if self._kind == "primary":
            return colors.on_accent
        if not self.isEnabled():
            return colors.faint
        if self.isChecked() or self._kind in ("soft", "link"):
            return colors.accent
        return colors.muted if self._kind == "quiet" else colors.text

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, option = QPainter(self), QStyleOptionButton()
        self.initStyleOption(option)
        self.style().drawControl(QStyle.ControlElement.CE_PushButtonBevel, option, painter, self)
        painter.setRenderHints(ANTIALIASING)
        self.paint_content(painter)

    def paint_content(self, painter: QPainter) -> None:
        icon, text, arrow = self._measure_parts()
        label, available_width = self._label, self.width() - icon - arrow - 6
        if self._icon and text > available_width:  # Show only the icon instead of elided text.
            label, icon = "", _ICON_SIZE
        text = min(text, available_width) if label else 0
        left, center_y, color = (self.width() - icon - text - arrow) / 2, self.height() / 2, self.get_text_color()
        if self._icon:
            icon_rect = QRectF(round(left), center_y - _ICON_SIZE / 2, _ICON_SIZE, _ICON_SIZE)
            draw_icon(painter, self._icon, icon_rect, color)
        font = theme.get_font(bold=self._kind == "primary" or self.isChecked())
        draw_text(painter, QRectF(left + icon, 0, text, self.height()), label, color, font, CENTER)
        if arrow:
            arrow_rect = make_centered_rect(QPointF(left + icon + text + 9, center_y), _ICON_SIZE, _ICON_SIZE)
            draw_icon(painter, self.trailing_icon, arrow_rect, color)


class IconButton(Button):
    """A button with no text. `tooltip` is its accessible name."""

    def __init__(
        self, icon: str, tooltip: str, on_click: Callable[[], object], *, kind: str = "quiet", height: int = 26
    ) -> None:
        super().__init__("", on_click, icon=icon, tooltip=tooltip, kind=kind, height=height)


class _ButtonMenu(QMenu):
    def showEvent(self, event: QShowEvent) -> None:
        """Position the menu in a scaled proxy widget, where Qt offsets it by the button's unscaled height."""
        button = self.parentWidget()
        if button and (frame := button.window()).graphicsProxyWidget():
            corner, max_offset = button.mapTo(frame, button.rect().bottomLeft()), frame.size() - self.size()
            x, y = min(corner.x(), max_offset.width()), min(corner.y() + 1, max_offset.height())
            self.move(frame.mapToGlobal(QPoint(max(0, x), max(0, y))))


class MenuButton(Button):
    """A button whose menu is rebuilt by `populate` each time it opens."""

    def __init__(self, text: str, populate: Callable[[QMenu], object], **style: Any) -> None:
        super().__init__(text, **style)
        self._populate, self.trailing_icon = populate, "down"
        self.setMenu(_ButtonMenu(self))
        self.menu().aboutToShow.connect(self._rebuild_menu)
        self.menu().aboutToHide.connect(self._clear_hover)

    def _rebuild_menu(self) -> None:
        self.menu().clear()
        for submenu in self.menu().findChildren(QMenu):  # `clear` does not delete them.
            submenu.deleteLater()
        self._populate(self.menu())

    def _clear_hover(self) -> None:
        """Reset the hover state: the open menu grabbed the mouse, so the button received no leave event."""
        self.setAttribute(Qt.WidgetAttribute.WA_UnderMouse, False)


def append_menu_hint(text: str, hint: str) -> str:
    """Return `text` with `hint` in the shortcut column, or on macOS in parentheses: Cocoa binds what follows a tab."""
    return f"{text} ({hint})" if sys.platform == "darwin" else f"{text}\t{hint}"


def add_menu_item(menu: QMenu, text: str, callback: Callable[[], object], is_checked: bool | None = None) -> QAction:
    action = menu.addAction(escape_mnemonics(text))
    if is_checked is not None:
        action.setCheckable(True)
        action.setChecked(is_checked)
    action.triggered.connect(lambda: callback())
    return action


class Dropdown(MenuButton):
    """Shows one of `choices` (value → text). A selection only emits `selected`; the owner calls `show_value`."""

    selected = Signal(object)

    def __init__(self, name: str, choices: Mapping[Any, str], **style: Any) -> None:
        super().__init__("", self._populate_menu, **{"height": 26, "tooltip": name, **style})
        self.choices, self.is_caption = dict(choices), True
        self.value: Any = None

    def show_value(self, value: Any, text: str | None = None) -> None:
        self.value = value
        self.set_label(text or self.choices.get(value, str(value)))

    def _populate_menu(self, menu: QMenu) -> None:
        for value, text in self.choices.items():
            add_menu_item(menu, text, lambda value=value: self.selected.emit(value), value == self.value)  # type: ignore[misc]


class StatefulDropdown(Dropdown):
    """A dropdown that stores its selection. It starts at `value`, or else at the first choice."""

    def __init__(self, name: str, choices: Mapping[Any, str], value: Any = None, **style: Any) -> None:
        super().__init__(name, choices, **style)
        self.show_value(next(iter(choices)) if value is None else value)
        self.selected.connect(self.show_value)


class Switch(QCheckBox):
    """A labeled toggle switch. Connect to `clicked`, which only user input emits."""

    def __init__(self, text: str, parent: QWidget | None = None) -> None:
        super().__init__(text, parent)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def sizeHint(self) -> QSize:
        return QSize(math.ceil(measure_text(self.text(), theme.get_font())) + 40, 26)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint().boundedTo(QSize(120, 26))

    def hitButton(self, position: QPoint) -> bool:
        return self.rect().contains(position)

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, colors = create_painter(self), theme.get_theme()
        track = QRectF(self.width() - 31, self.height() / 2 - 8, 28, 16)
        label_rect = QRectF(0, 0, track.left() - 4, self.height())
        draw_text(painter, label_rect, self.text(), colors.muted, theme.get_font(), LEFT)
        painter.setOpacity(1 if self.isEnabled() else 0.4)
        draw_rounded_rect(painter, track, 8, colors.accent if self.isChecked() else colors.faint)
        draw_circle(painter, track.center() + QPointF(6 if self.isChecked() else -6, 0), 6, "white")
        if self.hasFocus():
            draw_rounded_rect(painter, track.adjusted(-2, -2, 2, 2), 10, NO_BRUSH, make_pen(colors.accent))
