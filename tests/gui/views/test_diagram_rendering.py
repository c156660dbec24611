"""Rendering of the diagram and the neuron panel: highlights, clipping and resolution."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF
from PySide6.QtGui import QColor

from perceptron_lab import Network
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.experiment import edits
from perceptron_lab.experiment.examples import example
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import measure_text
from perceptron_lab.gui.views.diagram.layout import get_name_font
from perceptron_lab.network.edits import set_values, update_units


def open_dense(driver, *sizes):
    driver.document.open_experiment(replace(example("circle"), network=Network.dense(sizes)), "")
    driver.process_events()


def has_ring(driver, unit_id):
    box = driver.ui.diagram.network_layout.get_box(unit_id)
    image, point = driver.ui.diagram.grab().toImage(), QPointF(box.center().x(), box.top() - 1).toPoint()
    return image.pixelColor(point * image.devicePixelRatio()) == QColor(theme.get_theme().accent)


def test_selection_ring_tracks_calculation_step(driver):
    open_dense(driver, 2, 2, 1)
    hidden, output = driver.network.layers[0].units[0].id, driver.network.outputs[0].id
    assert (has_ring(driver, hidden), has_ring(driver, output)) == (False, True)
    driver.press_keys("F8")
    assert driver.document.selection.highlight.units == {hidden}
    assert (has_ring(driver, hidden), has_ring(driver, output)) == (True, False)


def test_flow_dots_are_drawn_below_weight_labels(driver):
    driver.press_keys("F8")
    diagram = driver.ui.diagram
    driver.wait_until(lambda: diagram.flow.dots)
    label, images = next(iter(diagram.network_layout.labels.values())), []
    inside, overlap_count = label.adjusted(17, 6, -17, -6), 0
    for time_ms in range(0, diagram.flow.duration(), 20):
        diagram.flow.setCurrentTime(time_ms)
        overlap_count += any(map(inside.contains, diagram.flow.dots))
        images.append(diagram.grab(inside.toRect()).toImage())
    assert overlap_count
    assert all(image == images[0] for image in images)


def test_heatmaps_reach_full_resolution_when_idle(driver):
    open_dense(driver, 2, 8, 1)
    diagram, output = driver.ui.diagram, driver.network.outputs[0].id
    driver.document.apply_edit(edits.restarted, "")
    coarse = diagram.heatmaps.get_images(diagram.network_layout, diagram.devicePixelRatioF())[output].width()
    driver.wait_until(lambda: diagram.heatmaps.is_full_resolution)
    assert diagram.heatmaps.get_images(diagram.network_layout, diagram.devicePixelRatioF())[output].width() > coarse


def test_inline_field_shows_all_digits_of_long_weight(driver):
    link = driver.network.get_parameters(driver.network.outputs[0].id)[0]
    driver.document.apply_edit(edits.on_network(set_values, {link: -0.012345678901234567}), "")
    diagram = driver.ui.diagram
    driver.double_click(diagram, diagram.network_layout.get_label_center(link))
    field = diagram.inline_field
    assert field.cursorPositionAt(QPoint(1, 13)) == 0
    assert field.cursorPositionAt(QPoint(field.width() - 1, 13)) == len(field.text()) > 18


def test_long_input_name_is_not_clipped(driver):
    driver.document.open_experiment(
        edits.with_data(example("and"), Dataset.from_labels(np.eye(9), np.arange(9) % 2)), ""
    )
    first = driver.network.inputs[0].id
    driver.document.apply_edit(edits.on_network(update_units, [first], name="island=Dream"), "")
    box = driver.ui.diagram.network_layout.get_name_box(first)
    assert box.left() >= 0
    assert box.width() >= measure_text("island=Dream", get_name_font())


@pytest.mark.parametrize("height", [640, 700, 720, 760])
def test_neuron_panel_does_not_clip_rows(driver, height):
    driver.window.resize(1280, height)
    open_dense(driver, 2, 16, 1)
    heights = [(row.visibleRegion().boundingRect().height(), row.height()) for row in driver.ui.neuron.rows]
    assert {visible for visible, _full in heights} == {0, heights[0][1]}


def test_small_weight_is_formatted_without_exponent(driver):
    row = driver.ui.neuron.rows[0]
    driver.document.apply_edit(edits.on_network(set_values, {row.parameter: -0.0042137}), "")
    assert row.field.text() == "−0.0042"


def test_slider_drag_leaves_no_frozen_parameter_in_checkpoints(driver):
    document = driver.document
    document.open_experiment(edits.with_settings(example("circle"), epochs=None, optimizer="adam"), "")
    document.start_training()
    driver.wait_until(lambda: driver.experiment.progress.epoch > 0)
    row, step = driver.ui.neuron.rows[0], driver.experiment.progress.step
    driver.drag(row.slider, None, QPointF(30, 12), release=False)
    driver.wait_until(lambda: not driver.experiment.history.checkpoints[-1].network.trainable_mask.all())
    driver.release_mouse(row.slider)
    document.pause_training()
    assert driver.experiment.progress.step > step
    for checkpoint in driver.experiment.history.checkpoints:
        assert checkpoint.network.trainable_mask.all()
        assert (checkpoint.initial_network or checkpoint.network).trainable_mask.all()
