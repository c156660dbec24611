"""Helpers for driving presentation mode."""

from PySide6.QtCore import QPointF


def start_presentation(driver):
    driver.press_keys("F11")
    assert driver.window.isFullScreen()
    driver.window.showNormal()  # The test screen differs from the projector's size.
    driver.window.resize(1024, 768)
    driver.window.activateWindow()
    driver.process_events()
    assert driver.window.size().toTuple() == (1024, 768)
    return driver.window.presenter.presentation


def map_to_viewport(view, widget, position=None):
    position = QPointF(widget.rect().center() if position is None else position)
    return view.viewportTransform().map(widget.mapTo(view.slide, position))
