"""Draws on the drawing pad with the mouse."""

from PySide6.QtCore import QPointF

SEVEN = [((0.25, 0.2), (0.75, 0.2)), ((0.75, 0.2), (0.45, 0.85))]


def draw_strokes(driver, strokes):
    """Draw each (start, end) of `strokes`, in fractions of the pad, and wait until the result is selected."""
    page = driver.ui.views["drawing"]
    box = page.pad.box
    for stroke in strokes:
        driver.drag(page.pad, *(box.topLeft() + QPointF(x * box.width(), y * box.height()) for x, y in stroke))
    wait_for_drawing(driver)


def wait_for_drawing(driver):
    driver.wait_until(lambda: not driver.ui.views["drawing"]._frame_timer.isActive())
