"""Helpers for tests of the input plane."""

from PySide6.QtCore import QPointF

from perceptron_lab.gui.views.plane.lines import Segment
from perceptron_lab.insight.geometry.decision_lines import compute_line


def get_handles(driver):
    line = compute_line(driver.experiment, driver.document.input_slice, driver.document.active_unit)
    return [QPointF(*point) for point in Segment.from_line(line, driver.ui.plane.plot.transform).handles]
