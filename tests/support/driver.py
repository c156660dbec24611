"""GUI driver: sends mouse and key events to the native window and reads back the rendered pixels."""

import time

import numpy as np
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QColor, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QScrollArea

from perceptron_lab.experiment.speed import MAX_SPEED
from perceptron_lab.gui.widgets.popover import Popover
from perceptron_lab.translation import _

LEFT, NO_MODIFIERS = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


class Driver:
    def __init__(self, window):
        self.window, self.document = window, window.document

    @property
    def ui(self):
        return self.window.workspace

    @property
    def experiment(self):
        return self.document.experiment

    @property
    def network(self):
        return self.document.experiment.network

    # Event loop

    def process_events(self):
        for _round in range(3):
            QApplication.processEvents()

    def wait_until(self, condition, timeout=120):
        deadline = time.monotonic() + timeout
        while not condition():
            assert time.monotonic() < deadline, f"condition was not met within timeout={timeout} s"
            time.sleep(0.002)  # Unlike QTest.qWait, this releases the GIL to the training thread.
            QApplication.processEvents()
        self.process_events()

    def wait_for_training(self):
        self.wait_until(lambda: self.document.trainer.job is None)

    # Mouse

    def _map_to_window(self, widget, position):
        assert widget.isVisible(), f"{widget} is not on screen"
        position = widget.rect().center() if position is None else QPointF(position).toPoint()
        return widget.window().windowHandle(), widget.mapTo(widget.window(), position)

    def scroll_to(self, widget):
        self.process_events()
        for area in self.window.findChildren(QScrollArea):
            if area.isAncestorOf(widget):
                area.ensureWidgetVisible(widget, 0, 0)

    def move_mouse(self, widget, position=None):
        QTest.mouseMove(*self._map_to_window(widget, position))
        self.process_events()

    def click(self, widget, position=None, modifiers=NO_MODIFIERS, button=LEFT):
        self.scroll_to(widget)
        handle, point = self._map_to_window(widget, position)
        QTest.mouseClick(handle, button, modifiers, point)
        self.process_events()

    def double_click(self, widget, position=None):
        handle, point = self._map_to_window(widget, position)
        QTest.mouseDClick(handle, LEFT, NO_MODIFIERS, point)
        self.process_events()

    def drag(self, widget, start, end, target=None, release=True, modifiers=NO_MODIFIERS):
        """Drag from `start` in `widget` to `end` in `target`, which defaults to `widget`."""
        self.scroll_to(widget)
        handle, first = self._map_to_window(widget, start)
        last = self._map_to_window(target or widget, end)[1]
        QTest.mouseMove(handle, first)
        QTest.mousePress(handle, LEFT, modifiers, first)
        for step in range(1, 7):
            QTest.mouseMove(handle, first + (last - first) * (step / 6))
            self.process_events()
        if release:
            self.release_mouse(target or widget, end, modifiers)

    def release_mouse(self, widget, position=None, modifiers=NO_MODIFIERS):
        handle, point = self._map_to_window(widget, position)
        QTest.mouseRelease(handle, LEFT, modifiers, point)
        self.process_events()

    def scroll_wheel(self, widget, position, notch_count):
        handle, point = self._map_to_window(widget, position)
        QTest.wheelEvent(handle, QPointF(point), QPoint(0, 120 * notch_count))
        self.process_events()

    def find_button(self, name):
        """Return the only visible button whose text or accessible name is `name`."""
        buttons = self.window.findChildren(QAbstractButton)
        (button,) = [b for b in buttons if b.isVisible() and name in (b.text(), b.accessibleName())]
        return button

    def click_menu_item(self, menu, text):
        (action,) = [action for action in menu.actions() if action.text() == text]
        QTest.mouseClick(menu, LEFT, NO_MODIFIERS, menu.actionGeometry(action).center())
        self.window.activateWindow()
        self.process_events()

    def select_from_menu(self, button, text):
        """Open the menu of `button` and click the item labeled `text`."""
        self.click(button)
        self.click_menu_item(button.menu(), text)

    # Keyboard

    def press_keys(self, *shortcuts):
        for shortcut in shortcuts:
            window = QApplication.activePopupWidget() or QApplication.activeModalWidget() or self.window
            QTest.keySequence(window.windowHandle(), QKeySequence(shortcut))
            self.process_events()

    def enter_text(self, field, text):
        """Paste `text` over the contents of `field` and press Enter."""
        self.click(field)
        QApplication.clipboard().setText(text)
        self.press_keys("Ctrl+A", "Ctrl+V" if text else "Del", "Return")

    # Application actions

    def open_example(self, name):
        from perceptron_lab.experiment.examples import EXAMPLES

        button, example = self.ui.toolbar.examples, EXAMPLES[name]
        self.click(button)
        (group,) = [action for action in button.menu().actions() if action.text() == _(example.group)]
        QTest.mouseClick(button.menu(), LEFT, NO_MODIFIERS, button.menu().actionGeometry(group).center())
        self.wait_until(lambda: QApplication.activePopupWidget() is not button.menu())
        self.click_menu_item(QApplication.activePopupWidget(), _(example.title))

    def set_speed(self, speed):
        slider = self.ui.toolbar.training.speed
        self.drag(slider, QPointF(slider.map_to_x(slider.value()), 12), QPointF(slider.map_to_x(speed), 12))

    def train_to_completion(self):
        self.set_speed(MAX_SPEED)
        self.click(self.ui.toolbar.training.train)
        self.wait_for_training()

    def find_unit_id(self, name):
        (unit_id,) = [unit_id for unit_id, unit_name in self.experiment.names.items() if unit_name == name]
        return unit_id

    # Rendered output

    @property
    def popover_text(self):
        popover = self.window.findChild(Popover)
        return popover.text() if popover and popover.isVisible() else ""

    def get_pixel_color(self, widget, position):
        self.process_events()
        image = widget.grab().toImage()
        x, y = (QPointF(position) * image.devicePixelRatio()).toTuple()
        return QColor(image.pixel(int(x), int(y)))  # Truncate: rounding could select the next pixel.

    def map_to_plot(self, x, y):
        """Map the data coordinates (`x`, `y`) to the plot's widget coordinates."""
        return self.ui.plane.plot.transform.to_screen_point(np.array([x, y], float))

    def get_pixel_class(self, widget, position):
        """Return 1 if the pixel at `position` is blue, or 0 if it is orange."""
        color = self.get_pixel_color(widget, position)
        assert abs(color.blue() - color.red()) > 12, f"{color.name()} is neither blue nor orange"
        return int(color.blue() > color.red())
