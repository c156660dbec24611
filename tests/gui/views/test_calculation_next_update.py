"""The calculation page shows the update that Step takes, and Apply advances to the following one."""

import numpy as np
import pytest

from perceptron_lab.experiment import edits
from perceptron_lab.insight import trace
from perceptron_lab.insight.trace import Address
from tests.support.teaching import fill_exercise_form

XOR_ROWS = [([0, 0], 0), ([0, 1], 1), ([1, 0], 1), ([1, 1], 0)]


def train_reference():
    """Return the weights and biases after one online epoch of the XOR exercise."""
    w1, b1, w2, b2 = np.array([[0.5, -0.3], [0.4, 0.8]]), np.array([0.1, -0.2]), np.array([0.7, -0.6]), 0.05
    for x, target in XOR_ROWS:
        hidden = 1 / (1 + np.exp(-(x @ w1 + b1)))
        y = 1 / (1 + np.exp(-(hidden @ w2 + b2)))
        output_delta = (y - target) * y * (1 - y)
        hidden_delta = output_delta * w2 * hidden * (1 - hidden)
        w1, b1 = w1 - 0.5 * np.outer(x, hidden_delta), b1 - 0.5 * hidden_delta
        w2, b2 = w2 - 0.5 * output_delta * hidden, b2 - 0.5 * output_delta
    return w1, w2, b1, b2


def fill_online_form(driver):
    driver.press_keys("Ctrl+Shift+H")
    form = driver.ui.calculation.form
    for field, text in (
        (form.inputs, "0 0; 0 1; 1 0; 1 1"),
        (form.targets, "0; 1; 1; 0"),
        (form.layers[0].weights, "[[0.5, -0.3], [0.4, 0.8]]"),
        (form.layers[0].biases, "0.1 -0.2"),
        (form.layers[1].weights, "0.7; -0.6"),
        (form.layers[1].biases, "0.05"),
    ):
        driver.enter_text(field, text)
    driver.select_from_menu(form.batch_size, "After each row (online)")
    return form


def open_calculation(driver, example_name, **settings):
    driver.open_example(example_name)
    driver.document.apply_edit(lambda experiment: edits.with_settings(experiment, **settings), "Settings")
    driver.click(driver.find_button("Forward and backward"))
    return driver.ui.calculation.stepper


def take_update(driver, button):
    step_count = driver.experiment.progress.step
    driver.click(button)
    driver.wait_until(lambda: driver.experiment.progress.step == step_count + 1)
    driver.process_events()


def test_four_online_updates_of_xor_match_the_reference(driver):
    driver.click(fill_online_form(driver).start)
    stepper = driver.ui.calculation.stepper
    for row_number in (1, 2, 3, 4):
        assert stepper.rows.text() == f"Next: row {row_number}"
        assert stepper.card.step.title == f"Row {row_number}: Sum into h₁"
        take_update(driver, stepper.apply)
    weights, biases = driver.network.to_arrays()
    assert round(biases[0][0], 4) == 0.0966
    for actual, expected in zip((*weights, *biases), train_reference(), strict=True):
        np.testing.assert_allclose(actual.ravel(), np.ravel(expected), rtol=0, atol=1e-12)
    assert (driver.experiment.progress.epoch, stepper.rows.text()) == (1, "Next: row 1")
    assert len(driver.experiment.history.series["train"]) == 1
    driver.press_keys("Ctrl+Z")
    assert stepper.rows.text() == "Next: row 4"


@pytest.mark.parametrize(
    ("example_name", "settings", "step_size"),
    [
        ("xor", {"batch_size": 1, "shuffle": True}, "One batch"),
        ("xor", {"batch_size": 3, "shuffle": False}, "One batch"),
        ("circle", {"batch_size": 64, "shuffle": True, "optimizer": "adam"}, "One batch"),
        ("circle", {"batch_size": 10, "shuffle": True}, "One row"),
        ("first-neuron", {}, "One batch"),
    ],
)
def test_step_and_apply_both_take_the_update_shown(driver, example_name, settings, step_size):
    stepper, transport = open_calculation(driver, example_name, **settings), driver.ui.toolbar.training
    driver.select_from_menu(transport.step_size, step_size)
    for button in (transport.step, stepper.apply, stepper.apply) * 2:
        shown = stepper.trace
        take_update(driver, button)
        expected = [shown.value(Address("update", shown.get_parameter(index))) for index in shown.offsets]
        np.testing.assert_allclose(driver.network.parameters[shown.offsets], expected, rtol=0, atol=1e-10)


def test_a_selected_row_lasts_until_the_next_update(driver):
    stepper = open_calculation(driver, "xor", batch_size=1, shuffle=False)
    driver.select_from_menu(stepper.rows, "Row 3")
    assert stepper.rows.text() == "Row 3"
    take_update(driver, stepper.apply)
    assert stepper.rows.text() == "Next: row 1"
    driver.select_from_menu(stepper.rows, "Row 4")
    take_update(driver, driver.ui.toolbar.training.step)
    assert stepper.rows.text() == "Next: row 2"
    driver.select_from_menu(stepper.rows, "All the training rows")
    assert stepper.trace.rows == [0, 1, 2, 3]
    driver.select_from_menu(stepper.rows, "The next update")
    assert stepper.trace.rows == [1]


def test_batch_over_limit_is_rejected_instead_of_truncated(driver, monkeypatch):
    monkeypatch.setattr(trace, "_MAX_SIGNALS", 1)
    stepper = open_calculation(driver, "circle", batch_size=64)
    assert "takes 64 rows" in stepper.message.text() and not stepper.apply.isVisible()
    assert stepper.rows.isVisible()


def test_ambiguous_answer_requests_more_decimals(driver):
    stepper = open_calculation(driver, "backprop-step")
    driver.select_from_menu(stepper.counter, "Updates")
    while stepper.card.step.title != "Update x₁ → h₁":
        driver.click(stepper.next)
    driver.enter_text(stepper.answer, "0.150")
    assert stepper.card.note == "Too few decimals to check. Give 5."
    driver.enter_text(stepper.answer, "0.1498")
    assert stepper.card.note.startswith("Yours agrees.")


def test_exercise_prompt_states_required_decimals(driver):
    form = fill_exercise_form(driver, "backprop-step")
    driver.click(form.goals.answers.switch)
    driver.click(form.goals.quantities.buttons["update"])
    driver.click(form.preview_button)
    prompts = [goal.field.accessibleName() for goal in driver.ui.lesson_panel.goal_rows if goal.field]
    assert sum(prompt.endswith("to 5 decimals") for prompt in prompts) == 4
