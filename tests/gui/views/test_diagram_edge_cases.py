"""Edge cases of selection and of interacting edits in the diagram and the neuron panel."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QApplication

from perceptron_lab import Network
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.experiment import edits, graph_edits
from perceptron_lab.experiment.activation_conversion import convert_steps_to_sigmoids
from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.truth_table_edits import set_input_count
from perceptron_lab.gui.views.neuron.formula import format_coefficient
from perceptron_lab.insight.calculation.perceptron_rule import explain_last_update
from perceptron_lab.network.layer import Parameter
from tests.support.diagram import AND, NAND, X1, drop_part, get_unit_center, type_and_confirm


def open_experiment(driver, experiment):
    driver.document.open_experiment(experiment, "")
    driver.ui.diagram.setFocus()
    driver.process_events()
    return driver.ui.diagram


def test_link_prompt_reflects_gesture_state(driver):
    diagram = open_experiment(driver, example("xor-gates"))
    driver.press_keys("Ctrl+Shift+L")
    assert diagram.gesture.get_prompt().startswith("New link into y")
    driver.press_keys("Return")
    assert diagram.gesture.get_prompt().startswith("First go to another neuron")
    driver.press_keys("Left", "Left", "Return")
    assert driver.network.find_parameter(Parameter(X1, AND))
    driver.press_keys("Ctrl+K", "Ctrl+L")
    assert diagram.gesture.get_prompt().startswith("Moving the end of x₁ → y")
    driver.press_keys("Esc", "Esc")
    assert driver.document.selection.units == (AND,)


def test_commands_apply_to_default_output_and_keep_names_unique(driver):
    open_experiment(driver, example("xor-gates"))
    driver.press_keys("F2")
    type_and_confirm(driver, "my gate")
    driver.press_keys("Ctrl+D", "Ctrl+D", "F2")
    type_and_confirm(driver, "my gate")
    assert "already in use" in driver.popover_text
    names = sorted(name for name in driver.experiment.names.values() if "gate" in name)
    assert names == ["my gate", "my gate 2", "my gate 3"]


def test_adding_or_deleting_output_updates_target_columns(driver):
    diagram = open_experiment(driver, example("xor-gates"))
    drop_part(driver, "Neuron", get_unit_center(diagram, AND) + QPointF(0, 90))
    assert driver.experiment.data.targets.shape == (4, 2)
    assert not driver.experiment.score.is_misclassified.any()
    driver.press_keys("Del")
    assert driver.experiment.data.targets.tolist() == [[0], [1], [1], [0]]
    open_experiment(driver, example("half-adder"))
    driver.press_keys("Del")
    assert driver.experiment.data.targets.tolist() == [[0], [0], [0], [1]]
    assert driver.experiment.names[driver.network.outputs[0].id] == "carry"


def test_adding_second_output_shows_explanation(driver):
    diagram = open_experiment(driver, example("circle"))
    driver.select_from_menu(diagram.controls.outputs, "Add an output")
    assert "Each class now has its own output" in driver.popover_text


def test_added_neuron_does_not_overlap_positioned_neuron(driver):
    diagram = open_experiment(driver, graph_edits.move_units(example("xor-gates"), {NAND: (0.48, 0.8)}))
    for _neuron in range(2):
        driver.click(diagram.headers[0].add_button)
        assert not any(a.intersects(b) for a, b in combinations(diagram.network_layout.boxes.values(), 2))


def test_input_part_disables_used_features(driver):
    driver.click(driver.ui.parts.buttons["Input"])
    menu = QApplication.activePopupWidget()
    enabled_items = [action.text() for action in menu.actions() if action.isEnabled()]
    menu.close()
    assert "x₁²" in enabled_items and "x₁" not in enabled_items


def test_large_layer_does_not_shrink_other_layers(driver):
    layout = open_experiment(driver, set_input_count(example("xor-gates"), 4)).network_layout
    assert {NAND, AND} <= layout.captioned_ids
    assert len(layout.labels) == len(layout.links)
    layout = open_experiment(driver, replace(example("circle"), network=Network.dense([2, 18, 1]))).network_layout
    assert layout.boxes[X1].width() > 3 * layout.unit_size


def test_narrow_header_adds_neuron_from_menu(driver):
    diagram = open_experiment(driver, replace(example("circle"), network=Network.dense([2, *[3] * 9, 1])))
    driver.select_from_menu(diagram.headers[4].activation, "Add a neuron")
    assert len(driver.network.layer_units[5]) == 4


def test_many_sliders_keep_minimum_width_and_bias_visible(driver):
    open_experiment(driver, example("spiral"))
    rows = [row for row in driver.ui.neuron.rows if row.isVisible()]
    assert min(row.slider.width() for row in rows) >= 95
    assert rows[-1].parameter.source is None
    assert rows[-1].visibleRegion().boundingRect() == rows[-1].rect()


def test_opening_example_resets_slider_range(driver):
    row = driver.ui.neuron.rows[0]
    default_maximum = row.slider.maximum()
    driver.enter_text(row.field, "4")
    assert row.slider.maximum() != default_maximum
    open_experiment(driver, example("and"))
    assert row.slider.maximum() == default_maximum


def test_undo_during_slider_drag_leaves_parameter_unfrozen(driver):
    open_experiment(driver, edits.with_settings(convert_steps_to_sigmoids(example("xor-gates")), epochs=None))
    driver.document.start_training()
    row = driver.ui.neuron.rows[0]
    driver.drag(row.slider, None, QPointF(30, 12), release=False)
    assert driver.network.is_frozen(row.parameter)
    driver.press_keys("Ctrl+Z")
    driver.release_mouse(row.slider)
    assert driver.document.can_redo
    driver.document.redo()
    assert not driver.network.is_frozen(row.parameter)


def test_next_mistake_search_runs_in_background_for_large_data(driver):
    x = np.random.default_rng(0).normal(size=(3000, 2))
    open_experiment(driver, edits.with_data(example("and"), Dataset.from_labels(x, (x[:, 0] > 0).astype(int))))
    driver.document.step_training("row")
    driver.wait_for_training()
    before = driver.experiment
    driver.ui.rule.next_mistake.click()
    assert driver.experiment is before
    driver.wait_until(lambda: not driver.ui.rule.worker.is_busy)
    assert explain_last_update(driver.experiment).is_mistake


@pytest.mark.parametrize(("value", "text"), [(0.1234567, "0.12"), (7.4123e-4, "0.001"), (3.1e-9, "0.00")])
def test_coefficient_is_formatted_without_exponent(value, text):
    assert format_coefficient(value) == text


def test_adding_and_removing_sigmoid_layer_preserves_score(driver):
    circle = example("circle")
    open_experiment(driver, replace(circle, network=Network.dense([2, 6, 1], hidden="sigmoid")))
    driver.train_to_completion()
    trained = driver.experiment
    assert trained.score.train.accuracy == 1
    driver.click(driver.ui.layer_count.add_button)
    assert driver.experiment.score.train.accuracy > 0.9
    driver.click(driver.ui.layer_count.remove_button)
    assert driver.experiment.score.train.loss == pytest.approx(trained.score.train.loss)


def test_empty_field_restores_previous_value(driver):
    field, before = driver.ui.settings.controls["learning_rate"], driver.experiment
    driver.enter_text(field, "")
    assert (field.text(), driver.popover_text) == ("0.1", "") and driver.experiment is before
