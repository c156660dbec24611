"""Controls are visible only when applicable; locked controls are disabled and report the reason."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPointF

from perceptron_lab.data.features import get_column_features
from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.lessons import catalog
from perceptron_lab.network.model import Network


@pytest.fixture
def open_locked_lesson(driver, tmp_path):
    def open_lesson(*locks):
        path = tmp_path / "locked.plesson"
        path.write_text(
            f'format = 1\ntitle = "Locks"\n[[step]]\ntext = "Look."\nlock = {list(locks)}\n'
            'start = { example = "xor", frozen = ["bias>y"] }'
        )
        driver.window.open_path(path)
        driver.process_events()

    return open_lesson


def open_wide_network(driver, *sizes):
    data = example("blobs").data
    inputs = np.random.default_rng(0).normal(size=(len(data), sizes[0]))
    data = replace(data, inputs=inputs, input_names=tuple(f"c{i}" for i in range(sizes[0])), source="")
    driver.document.open_experiment(Experiment(Network.dense([*sizes, 1]), data, get_column_features(sizes[0])), "")
    driver.process_events()


def test_locked_controls_are_hidden_or_disabled_until_lesson_closes(driver, open_locked_lesson):
    open_locked_lesson("inputs", "wiring", "activations", "weights", "settings")
    ui, initial_experiment = driver.ui, driver.experiment
    controls, header, row = ui.diagram.controls, ui.diagram.headers[0], ui.neuron.rows[0]
    hidden = controls.inputs, controls.outputs, header.remove_button, header.add_button, ui.neuron.freeze_button
    assert not any(control.isVisible() for control in hidden)
    disabled = {
        header.activation: "The activations",
        ui.neuron.activation: "The activations",
        row.slider: "The weights",
        row.field: "The weights",
        ui.toolbar.training.train: "The weights",
        ui.layer_count.add_button: "The neurons and links",
        ui.parts.buttons["AND"]: "The neurons and links",
        ui.settings.controls["learning_rate"]: "The training settings",
    }
    for control, subject in disabled.items():
        driver.document.edited.emit()  # Dismisses the previous rejection popover.
        driver.click(control)
        assert not control.isEnabled() and driver.popover_text.startswith(subject) and "locked" in driver.popover_text
    assert driver.experiment is initial_experiment
    driver.open_example("xor")
    assert all(control.isVisible() and control.isEnabled() for control in (*hidden, *disabled))
    driver.enter_text(row.field, "3")
    assert driver.network.get_value(row.parameter) == 3


def test_only_locked_controls_are_disabled(driver, open_locked_lesson):
    open_locked_lesson("frozen", "wiring")
    weight, *_others, bias = (row for row in driver.ui.neuron.rows if row.isVisible())
    driver.click(bias.slider)
    assert driver.popover_text.startswith("The frozen values are locked")
    driver.enter_text(weight.field, "3")
    assert driver.network.get_value(weight.parameter) == 3
    outputs = driver.ui.diagram.controls.outputs
    driver.select_from_menu(outputs, "tanh")
    assert driver.network.outputs[0].activation == "tanh"
    assert "Add an output" not in [action.text() for action in outputs.menu().actions()]


def test_locked_train_button_stays_disabled_after_page_switch(driver, open_locked_lesson):
    open_locked_lesson("training")
    driver.window.teaching.grading_page.open_page()
    driver.window.pages.show_home()
    driver.click(driver.ui.toolbar.training.train)
    assert driver.popover_text.startswith("Training is locked") and not driver.ui.toolbar.training.train.isEnabled()


def test_plain_gate_hides_derivative_and_input_output_menus(driver):
    controls, plot = driver.ui.diagram.controls, driver.ui.neuron.plot

    def get_visibility():
        return controls.inputs.isVisible(), controls.outputs.isVisible(), plot.response.shows_derivative

    assert get_visibility() == (False, False, False)
    driver.open_example("half-adder")
    assert get_visibility() == (False, True, False)
    driver.open_example("blobs")
    assert get_visibility() == (True, True, True)


def test_visible_weight_rows_are_contiguous_with_overflow_indicator(driver):
    open_wide_network(driver, 8)
    neuron = driver.ui.neuron

    def get_visible_rows():
        return [n for n, row in enumerate(neuron.rows[:8], start=1) if not row.visibleRegion().isEmpty()]

    assert get_visible_rows() == [1, 2, 3, 4] and neuron.scroll_hint.isVisible()
    driver.scroll_wheel(neuron.rows[0].label, None, -5)
    assert get_visible_rows() == [5, 6, 7, 8]
    driver.open_example("and")
    assert not neuron.scroll_hint.isVisible()


def test_collapsed_layer_hint_explains_link_access(driver):
    open_wide_network(driver, 4, 40)
    diagram = driver.ui.diagram
    block = diagram.network_layout.blocks[1]
    driver.move_mouse(diagram, QPointF(block.left() - 10, block.center().y()))
    assert diagram.hint.startswith("Click a neuron to the right")
    driver.move_mouse(diagram, block.center())
    assert diagram.hint.startswith("Each line is a neuron")
    driver.click(diagram, block.center())
    row = driver.ui.neuron.rows[0]
    driver.enter_text(row.field, "3")
    assert driver.network.locations[row.parameter.target][0] == 1 and driver.network.get_value(row.parameter) == 3
    assert diagram.hint == ""


def test_descent_lesson_minimum_is_inside_loss_surface(driver):
    driver.window.lessons.open_lesson(catalog.load_lessons()[8])
    driver.press_keys("PgDown")
    surface = driver.ui.views["surface"].map
    driver.wait_until(lambda: surface.is_finished)
    losses = surface.loss_grid.losses
    assert all(0.2 < index / len(losses) < 0.8 for index in np.unravel_index(losses.argmin(), losses.shape))
