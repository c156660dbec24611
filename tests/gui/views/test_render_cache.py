"""Views that cache rendering between frames must match a newly created view."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPointF
from PySide6.QtGui import QImage

from perceptron_lab.experiment import edits
from perceptron_lab.experiment.examples import example
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.views.diagram.view import Diagram
from perceptron_lab.gui.views.plane.plot import PlanePlot
from perceptron_lab.network.edits import set_values
from perceptron_lab.network.model import Network


def get_pixels(pixmap):
    image = pixmap.toImage().convertToFormat(QImage.Format.Format_RGB32)
    return np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1, 4).astype(int)


def grab_screen(driver, widget):
    """Capture `widget` without repainting it, so that stale regions remain visible."""
    driver.process_events()
    corner = widget.mapTo(driver.window, widget.rect().topLeft()).toTuple()
    return get_pixels(widget.screen().grabWindow(driver.window.winId(), *corner, *widget.size().toTuple()))


def assert_matches_new_view(driver, widget, view_class):
    def is_same():
        return abs(grab_screen(driver, widget) - get_pixels(new_view.grab())).max() <= 2

    new_view = view_class(driver.document)
    new_view.setParent(widget.parentWidget())
    new_view.setGeometry(widget.geometry().translated(0, 2000))
    new_view.show()
    driver.wait_until(is_same, timeout=60)  # Each view reaches full resolution on its own timer.
    new_view.hide()
    new_view.deleteLater()


@pytest.fixture
def deep_driver(driver):
    driver.document.open_experiment(replace(example("spiral"), network=Network.dense([2, 6, 6, 6, 1])), "")
    driver.process_events()
    return driver


def test_diagram_matches_new_view_after_drags_undo_and_theme_change(deep_driver):
    diagram, unit = deep_driver.ui.diagram, deep_driver.network.layers[1].units[2].id
    deep_driver.document.update_selection(units=(unit,))
    deep_driver.process_events()
    slider, start = deep_driver.ui.neuron.rows[1].slider, diagram.network_layout.get_box(unit).center()
    for action in (
        lambda: deep_driver.drag(slider, QPointF(slider.width() / 2, 12), QPointF(slider.width() - 14, 12)),
        lambda: deep_driver.drag(diagram, start, start + QPointF(45, 20)),
        lambda: deep_driver.press_keys("Ctrl+Z"),
        lambda: theme.apply_theme(theme.DARK),
    ):
        action()
        deep_driver.move_mouse(deep_driver.ui.toolbar)
        assert_matches_new_view(deep_driver, diagram, Diagram)


def test_accumulated_small_weight_changes_redraw_link(deep_driver):
    diagram, link = deep_driver.ui.diagram, deep_driver.network.get_parameters(deep_driver.network.outputs[0].id)[0]
    middle = diagram.network_layout.sample_link(link, np.array([0.5]))[0]
    deep_driver.document.begin_gesture("")
    sides = []
    for weights in (np.linspace(0.1, 6, 100), np.linspace(6, -6, 200)):
        for weight in weights.tolist():
            deep_driver.document.apply_edit(edits.on_network(set_values, {link: weight}), "")
            diagram.repaint()
        sides.append(deep_driver.get_pixel_class(diagram, middle))
    assert sides == [1, 0]


def test_plot_matches_new_view_after_spraying_points(deep_driver):
    plot = deep_driver.ui.plane.plot
    deep_driver.document.set_options(tool="spray")
    deep_driver.drag(plot, deep_driver.map_to_plot(-3, -3), deep_driver.map_to_plot(3, -1))
    deep_driver.document.set_options(tool=None)
    deep_driver.move_mouse(deep_driver.ui.toolbar)
    assert len(deep_driver.experiment.data) > len(example("spiral").data)
    assert_matches_new_view(deep_driver, plot, PlanePlot)


def test_link_command_is_rejected_while_diagram_is_hidden(deep_driver):
    deep_driver.click(deep_driver.ui.plane_pane.maximize_button)
    deep_driver.press_keys("Ctrl+L")
    assert "out of sight" in deep_driver.popover_text
    assert deep_driver.ui.diagram.gesture is None
