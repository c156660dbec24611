"""Entering a hand calculation exercise and stepping through it."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QApplication

from perceptron_lab.gui.views.calculation.exercise_form import ExerciseForm
from perceptron_lab.insight.calculation.expressions import format_plain
from perceptron_lab.network.layer import Parameter
from tests.support.dialogs import press_and_answer

# Matt Mazur's example, recomputed.
EXPECTED_VALUES = {
    "Sum into h₁": 0.3775,
    "Sum into h₂": 0.3925,
    "Output of h₁": 0.593269992,
    "Output of h₂": 0.596884378,
    "Sum into y₁": 1.105905967,
    "Sum into y₂": 1.224921404,
    "Output of y₁": 0.751365070,
    "Output of y₂": 0.772928465,
    "Loss at y₁": 0.274811083,
    "Loss at y₂": 0.023560026,
    "Loss": 0.298371109,
    "Delta of y₁": 0.138498562,
    "Delta of y₂": -0.038098237,
    "Delta of h₁": 0.008771355,
    "Delta of h₂": 0.009954255,
    "Loss after the update": 0.291027774,
}
GRADIENTS_AND_WEIGHTS = {
    "x₁ → h₁": (0.000438568, 0.149780716),
    "x₂ → h₁": (0.000877135, 0.199561432),
    "x₁ → h₂": (0.000497713, 0.249751144),
    "x₂ → h₂": (0.000995425, 0.299502287),
    "h₁ → y₁": (0.082167041, 0.358916480),
    "h₂ → y₁": (0.082667628, 0.408666186),
    "h₁ → y₂": (-0.022602540, 0.511301270),
    "h₂ → y₂": (-0.022740242, 0.561370121),
}


@pytest.fixture
def stepper(driver):
    driver.open_example("backprop-step")
    driver.click(driver.find_button("Forward and backward"))
    return driver.ui.calculation.stepper


def fill_mazur_form(driver, first_weights="0.15 0.25\n0.2 0.3"):
    driver.press_keys("Ctrl+Shift+H")
    form = driver.ui.calculation.form
    driver.enter_text(form.sizes, "2, 2, 2")
    first, second = form.layers
    for field, text in (
        (form.inputs, "0.05 0.1"),
        (form.targets, "0.01, 0.99"),
        (first.weights, first_weights),
        (first.biases, "0.35 0.35"),
        (second.weights, "[[0.4, 0.5], [0.45, 0.55]]"),
        (second.biases, "0.6"),
    ):
        driver.enter_text(field, text)
    driver.click(form.train_biases)
    return form


def read_every_step(driver, stepper):
    values = {}
    while True:
        values[stepper.card.step.title] = float(format_plain(stepper.card.step.result).replace("−", "-"))
        if not stepper.next.isEnabled():
            return values
        driver.click(stepper.next)


def apply_update(driver, stepper):
    before = driver.experiment
    driver.click(stepper.apply)
    driver.wait_until(lambda: driver.experiment is not before)


def test_mazur_example_matches_reference_over_two_updates(driver):
    driver.click(fill_mazur_form(driver).start)
    stepper = driver.ui.calculation.stepper
    assert driver.ui.diagram.isVisible()
    driver.document.set_options(decimals=9)
    expected = dict(EXPECTED_VALUES)
    for link, (gradient, weight) in GRADIENTS_AND_WEIGHTS.items():
        expected |= {f"Gradient of {link}": gradient, f"Update {link}": weight}
    values = read_every_step(driver, stepper)
    assert {title: values[title] for title in expected} == pytest.approx(expected, abs=1e-12)

    apply_update(driver, stepper)
    first = driver.network
    assert first.get_value(Parameter(0, 2)) == pytest.approx(0.149780716, abs=1e-9)
    second_values = read_every_step(driver, stepper)
    assert second_values["Loss"] == 0.291027774
    assert second_values["Loss after the update"] < second_values["Loss"]
    apply_update(driver, stepper)
    assert driver.network.get_value(Parameter(2, 4)) == pytest.approx(second_values["Update h₁ → y₁"], abs=1e-9)
    assert driver.network.get_value(Parameter(None, 4)) == 0.6
    driver.press_keys("Ctrl+Z")
    assert driver.network == first


def test_form_reports_invalid_matrix_and_keeps_input(driver):
    before, form = driver.experiment, fill_mazur_form(driver, "0.15 0.2 0.25")
    driver.click(form.start)
    assert form.error_label.text().startswith("Weights of layer 1: This is 1 × 3")
    assert driver.popover_text.startswith("This is 1 × 3")
    assert "½" in form.loss.text()
    assert driver.experiment is before
    driver.select_from_menu(form.row_per_source, "A line per neuron (W·x)")
    driver.enter_text(form.layers[0].weights, "0.15 0.2; 0.25 0.3")
    driver.click(form.start)
    assert driver.network.to_arrays()[0][0].tolist() == [[0.15, 0.25], [0.2, 0.3]]


def test_first_wrong_answer_is_marked(driver, stepper):
    for index, answer in enumerate(("0.3775", "0.593")):
        driver.enter_text(stepper.answer, answer)
        assert (stepper.step_index, stepper.card.note) == (index, "Yours agrees. Enter goes on.")
        driver.press_keys("Return")
    driver.enter_text(stepper.answer, "0.41")
    driver.press_keys("Return")
    assert stepper.marks == {0: True, 1: True, 2: False}
    assert stepper.card.note == "Yours is the first value that differs."
    driver.press_keys("F8")
    assert stepper.card.note == "Your values first differ at step 3."
    driver.press_keys("F7")
    driver.enter_text(stepper.answer, "oops")
    assert "not a number" in driver.popover_text
    driver.enter_text(stepper.answer, "0.3925")
    assert all(stepper.marks.values())


def test_answers_are_undoable_and_saved_with_file(driver, stepper, tmp_path):
    driver.enter_text(stepper.answer, "0.3775")
    assert driver.window.files.unsaved is driver.experiment
    driver.select_from_menu(stepper.counter, "Gradients")
    gradient = stepper.step_index
    driver.enter_text(stepper.answer, "1/3")
    driver.press_keys("Ctrl+Z")
    assert stepper.marks == {0: True} and stepper.answer.text() == ""
    driver.press_keys("Ctrl+Y")
    press_and_answer(driver, "Ctrl+S", tmp_path / "mine")
    driver.open_example("backprop-step")
    assert stepper.marks == {}
    driver.click(driver.ui.neuron_pane.tabs[driver.ui.neuron])
    driver.window.open_path(tmp_path / "mine.plab")
    driver.process_events()
    assert stepper.isVisible()
    assert stepper.marks == {0: True, gradient: False} and stepper.answer.text() == "0.3775"
    driver.select_from_menu(stepper.more, "Clear my values")
    assert stepper.marks == {} and stepper.answer.text() == ""


def test_answer_persists_per_checkpoint_until_data_changes(driver, stepper):
    driver.press_keys("F6")
    driver.wait_for_training()
    driver.click(stepper.answer)
    driver.press_keys("7", "F8", "F7")
    assert stepper.answer.text() == "7" and stepper.marks == {0: False}
    driver.document.seek_epoch(0)
    assert stepper.marks == {}
    driver.document.seek_epoch(1)
    assert stepper.marks == {0: False}
    driver.click(driver.ui.data.tiles["xor"])
    assert driver.experiment.current_answers == {}


def test_highlight_tracks_step_while_page_is_visible(driver, stepper):
    assert driver.document.selection.highlight.direction == 1
    driver.select_from_menu(stepper.counter, "Backward pass")
    assert driver.document.selection.highlight.direction == -1
    driver.click(driver.ui.neuron_pane.tabs[driver.ui.neuron])
    assert driver.document.selection.highlight is None
    driver.click(driver.find_button("Forward and backward"))
    assert driver.document.selection.highlight.units == {driver.find_unit_id("y₁")}


def test_clicked_link_shows_chain_rule_and_gradient_check_passes(driver, stepper):
    diagram, link = driver.ui.diagram, Parameter(driver.find_unit_id("x₁"), driver.find_unit_id("h₁"))
    driver.click(diagram, diagram.network_layout.sample_link(link, np.array([0.4]))[0])
    assert list(read_every_step(driver, stepper).items()) == [
        ("Path 1: x₁ → h₁ → y₁", 0.000668),
        ("Path 2: x₁ → h₁ → y₂", -0.00023),
        ("All paths from x₁ → h₁", 0.000439),
    ]
    driver.select_from_menu(stepper.mode, "Gradient check")
    assert stepper.summary.text() == "12 of 12 agree"
    driver.click(driver.find_button("Chain rule"))
    assert stepper.card.step.title == "All paths from x₁ → h₁"


def test_opening_example_resets_stepper(driver, stepper):
    driver.press_keys("F8", "F8")
    driver.select_from_menu(stepper.mode, "Gradient check")
    driver.open_example("relu-xor")
    assert (stepper.mode.value, stepper.card.step.title) == ("steps", "Row 1: Sum into h₁")


def test_copying_legend_includes_calculation(driver, stepper):
    driver.select_from_menu(stepper.mode, "Symbols")
    driver.select_from_menu(stepper.more, "Copy as Markdown")
    driver.wait_until(lambda: driver.popover_text == "Copied.")
    text = QApplication.clipboard().text()
    assert text.index("Sum into h₁") < text.index("Loss after the update") < text.index("The learning rate")


def test_notation_applies_to_step_and_copied_text(driver, stepper):
    driver.select_from_menu(stepper.more, "z is the sum, a the output")
    assert stepper.card.accessibleName().startswith("Sum into h₁. z_h_1 = ")
    driver.select_from_menu(stepper.more, "Copy as LaTeX")
    driver.wait_until(lambda: driver.popover_text == "Copied.")
    assert r"= 0.15 \cdot 0.05 + 0.2 \cdot 0.1 + 0.35 \\" in QApplication.clipboard().text()


def test_maximized_pane_shows_step_list(driver, stepper):
    assert not stepper.list.isVisible()
    driver.click(driver.ui.neuron_pane.maximize_button)
    driver.click(stepper.list.viewport(), QPoint(50, int(2.5 * stepper.list.row_height)))
    assert stepper.card.step.title == "Sum into h₂"
    driver.press_keys("End")
    assert stepper.card.step.title == "Loss after the update"


def test_row_is_selectable_and_training_hides_steps(driver, stepper):
    driver.open_example("xor")
    driver.select_from_menu(stepper.rows, "Row 3")
    assert stepper.card.step.title == "Row 3: Sum into h₁"
    driver.press_keys("F5")
    assert stepper.message.isVisible()
    assert driver.document.selection.highlight is None
    driver.press_keys("F5")
    assert stepper.trace.experiment is driver.experiment


def test_the_form_is_autosaved_until_start(driver):
    form = fill_mazur_form(driver)
    driver.select_from_menu(form.batch_size, "After each row (online)")
    driver.select_from_menu(form.layers[1].activation, form.layers[1].activation.choices["tanh"])
    driver.enter_text(form.sizes, "2, 2,")
    restored = ExerciseForm()
    assert (restored.sizes.text(), restored.targets.toPlainText()) == ("2, 2,", "0.01, 0.99\n")
    assert (restored.batch_size.value, restored.train_biases.isChecked()) == (1, False)
    assert [
        (layer.weights.toPlainText(), layer.biases.text(), layer.activation.value) for layer in restored.layers
    ] == [
        ("0.15 0.25\n0.2 0.3\n", "0.35 0.35", "sigmoid"),
        ("[[0.4, 0.5], [0.45, 0.55]]\n", "0.6", "tanh"),
    ]
    driver.enter_text(form.sizes, "2, 2, 2")
    driver.click(form.start)
    restored = ExerciseForm()
    assert restored.targets.toPlainText() == ""
