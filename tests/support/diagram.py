"""Helpers that edit a network on the diagram."""

from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

CORNERS = [[0, 0], [0, 1], [1, 0], [1, 1]]
X1, X2 = 0, 1
NAND, OR, AND = 2, 3, 4  # In the example "xor-gates".


def predict_truth_table(driver):
    return driver.network.predict(CORNERS)[:, 0].tolist()


def get_canvas_point(diagram, x, y):
    return diagram.network_layout.to_point((x, y))


def get_unit_center(diagram, unit_id):
    return diagram.network_layout.get_box(unit_id).center()


def drop_part(driver, part, point, release=True):
    driver.drag(driver.ui.parts.buttons[part], None, point, target=driver.ui.diagram, release=release)
    return driver.document.active_unit


def drag_link(driver, source, target):
    diagram = driver.ui.diagram
    driver.drag(diagram, diagram.network_layout.get_port(source), get_unit_center(diagram, target))


def type_and_confirm(driver, text):
    QTest.keyClicks(QApplication.focusWidget(), text)
    driver.press_keys("Return")
