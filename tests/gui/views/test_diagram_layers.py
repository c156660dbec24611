"""Typed layer sizes, the layer headers and their tooltips."""

from PySide6.QtCore import QEvent, QPoint
from PySide6.QtGui import QHelpEvent
from PySide6.QtWidgets import QApplication, QToolTip

from tests.support.diagram import type_and_confirm


def test_architecture_and_layer_size_are_typed(driver):
    control, headers = driver.ui.layer_count, driver.ui.diagram.headers
    assert not control.parameter_count.isVisible()
    driver.open_example("moons")
    driver.click(control.sizes_button)
    type_and_confirm(driver, "3000, 3000")
    assert "at most 5,000,000 weights" in driver.popover_text
    driver.press_keys("Ctrl+A")
    type_and_confirm(driver, "16, 16")
    assert control.parameter_count.text() == f"{3 * 16 + 17 * 16 + 17} parameters"
    driver.select_from_menu(headers[0].activation, "Type the size…")
    type_and_confirm(driver, "32")
    assert driver.network.shape == "2-32-16-1"
    driver.press_keys("Ctrl+Z")
    assert driver.network.shape == "2-16-16-1"
    driver.click(control.sizes_button)
    type_and_confirm(driver, "8 8 8 8 8 8")
    assert [header.activation.text() for header in headers if header.isVisible()] == ["8 × tanh"] * 6


def test_layer_added_to_a_perceptron_on_a_point_cloud_reports_the_softening(driver):
    driver.click(driver.ui.data.tiles["circle"])
    driver.click(driver.ui.layer_count.add_button)
    assert [layer.activations for layer in driver.network.layers] == [["tanh"], ["sigmoid"]]
    assert "now sigmoid and the optimizer is Adam" in driver.popover_text


def test_tooltips_open_below_the_toolbar_and_the_layer_headers(driver):
    ui = driver.ui
    for button, bar in ((ui.toolbar.undo, ui.toolbar), (ui.layer_count.add_button, ui.diagram.inputs_button)):
        QApplication.sendEvent(button, QHelpEvent(QEvent.Type.ToolTip, QPoint(1, 1), button.mapToGlobal(QPoint(1, 1))))
        (tooltip,) = [w for w in QApplication.topLevelWidgets() if w.inherits("QTipLabel") and w.isVisible()]
        assert tooltip.y() >= bar.mapToGlobal(bar.rect().bottomLeft()).y()
    QToolTip.hideText()
