"""Dropping a gate on a neuron, and building XOR that way from the first screen."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPointF

from perceptron_lab.experiment.examples import example
from perceptron_lab.lessons import lesson_file
from perceptron_lab.lessons.exercise import build_exercise
from perceptron_lab.lessons.network_goals import TruthTableGoal
from perceptron_lab.network.edits import set_frozen
from perceptron_lab.network.layer import Parameter
from tests.support.diagram import X1, X2, drag_link, drop_part, get_canvas_point, get_unit_center, predict_truth_table
from tests.support.teaching import drop_files

Y = 2
MIDPOINT = np.array([0.5])


@pytest.fixture
def diagram(driver):
    return driver.ui.diagram


def drop_three_gates(driver, diagram):
    driver.click(driver.ui.data.tiles["xor"])
    drop_part(driver, "AND", get_unit_center(diagram, Y))
    return drop_part(driver, "NAND", get_canvas_point(diagram, 0.5, 0.1)), drop_part(
        driver, "OR", get_canvas_point(diagram, 0.5, 0.9)
    )


def test_dropped_gate_converts_neuron_in_one_undo_step(driver, diagram):
    before, point = driver.experiment, get_unit_center(diagram, Y)
    initial_color = driver.get_pixel_color(diagram, point + QPointF(-14, 14))
    drop_part(driver, "NAND", point, release=False)
    assert diagram.gesture.drop_target.label == "Turn y into NAND"
    assert driver.get_pixel_color(diagram, point + QPointF(-14, 14)) != initial_color
    driver.release_mouse(diagram, point)
    assert driver.network.parameters.tolist() == [-0.5, -0.5, 0.7]
    assert driver.document.selection.units == (Y,)
    driver.press_keys("Ctrl+Z")
    assert driver.experiment is before


def test_dropped_gate_converts_trained_sigmoid(driver, diagram):
    driver.open_example("xor-gates")
    driver.click(driver.find_button("Soften to sigmoid"))
    driver.click(driver.ui.toolbar.training.train)
    driver.wait_until(lambda: driver.experiment.progress.has_started)
    driver.document.pause_training()
    drop_part(driver, "NOR", get_unit_center(diagram, driver.find_unit_id("h₁")))
    network, unit_id = driver.network, driver.find_unit_id("h₁")
    assert [unit.activation for unit in network.neurons] == ["step", "sigmoid", "sigmoid"]
    assert [network.get_value(parameter) for parameter in network.get_parameters(unit_id)] == [-0.5, -0.5, 0.2]


def test_gate_with_too_many_links_is_rejected(driver, diagram):
    before = driver.experiment
    drop_part(driver, "NOT", get_unit_center(diagram, Y), release=False)
    assert diagram.gesture.drop_target.label == "Too many links for NOT"
    driver.release_mouse(diagram, get_unit_center(diagram, Y))
    assert driver.experiment is before and "NOT takes 1 link in, and this neuron has 2" in driver.popover_text


def test_frozen_lock_rejects_gate_drop(driver, diagram, tmp_path):
    start = example("first-neuron")
    start = replace(start, network=set_frozen(start.network, [Parameter(X1, Y)]))
    lesson_file.save_lesson(
        build_exercise("AND", "Make AND.", start, [TruthTableGoal()], ["frozen"]), tmp_path / "a.plesson"
    )
    drop_files(driver, tmp_path / "a.plesson")
    drop_part(driver, "AND", get_unit_center(diagram, Y))
    assert driver.network == start.network and "frozen values are locked" in driver.popover_text


def test_xor_from_gates_dropped_on_canvas(driver, diagram):
    for gate in drop_three_gates(driver, diagram):
        for link in ((X1, gate), (X2, gate), (gate, Y)):
            drag_link(driver, *link)
    assert "still hears x₁, x₂" in driver.ui.notice.label.text()
    driver.click(driver.find_button("Delete those links"))
    assert predict_truth_table(driver) == [0, 1, 1, 0]


def test_connect_fix_assigns_gate_weights(driver, diagram):
    drop_three_gates(driver, diagram)
    driver.click(driver.find_button("Connect them"))
    driver.click(driver.find_button("Delete those links"))
    assert predict_truth_table(driver) == [0, 1, 1, 0]


def test_xor_from_gates_dropped_on_links(driver, diagram):
    driver.click(driver.ui.data.tiles["xor"])
    drop_part(driver, "AND", get_unit_center(diagram, Y))
    nand = drop_part(driver, "NAND", diagram.network_layout.sample_link(Parameter(X1, Y), MIDPOINT)[0])
    or_gate = drop_part(driver, "OR", diagram.network_layout.sample_link(Parameter(X2, Y), MIDPOINT)[0])
    drag_link(driver, X2, nand)
    drag_link(driver, X1, or_gate)
    assert predict_truth_table(driver) == [0, 1, 1, 0]
