"""Undo restores a lesson's typed answers, and autosave restores the text of the exercise form."""

import pytest

from perceptron_lab.gui.base import preferences
from tests.support.dialogs import queue_answers
from tests.support.lessons import open_lesson
from tests.support.teaching import click_and_answer, fill_exercise_form


def get_answers(driver):
    return [goal.field.text() for goal in driver.ui.lesson_panel.goal_rows if goal.field]


@pytest.mark.parametrize("button_text", ["Show me", "Start over"])
@pytest.mark.parametrize("edits_experiment", [False, True])
def test_one_undo_restores_replaced_answers(driver, button_text, edits_experiment):
    if edits_experiment:  # In this step, Show me also applies a weight update.
        open_lesson(driver, "10-backpropagation")
        driver.press_keys("PgDown", "PgDown")
        driver.click(driver.find_button("Show me"))
        driver.wait_until(lambda: driver.experiment.progress.has_started and not driver.document.trainer.job, 25)
    else:
        open_lesson(driver, "01-a-neuron")
        driver.press_keys("PgDown")
    driver.enter_text(driver.ui.lesson_panel.goal_rows[0].field, "42")
    expected_answers = get_answers(driver)
    expected_experiment, entry_count = driver.experiment, len(driver.document.undo_stack.undo_entries)
    driver.click(driver.find_button(button_text))
    driver.wait_for_training()
    replaced_experiment, replaced_answers = driver.experiment, get_answers(driver)
    assert replaced_answers[0] != "42"
    assert (replaced_experiment is not expected_experiment) == edits_experiment
    assert len(driver.document.undo_stack.undo_entries) == entry_count + 1

    driver.press_keys("Ctrl+Z")
    assert get_answers(driver) == expected_answers and driver.experiment is expected_experiment
    driver.press_keys("Ctrl+Shift+Z")
    assert get_answers(driver) == replaced_answers and driver.experiment is replaced_experiment


@pytest.mark.parametrize("action", ["save", "discard"])
def test_form_text_is_restored_until_saved_or_discarded(driver, open_window, tmp_path, action):
    form = fill_exercise_form(driver, "xor-gates")
    driver.enter_text(form.title, "Gates, 1")
    driver.enter_text(form.task, "@Build XOR,\n두 번째 줄")
    expected_texts = form.title.text(), form.task.toPlainText()
    driver.window.hide()  # Simulates a crash: no close event is delivered.

    user = open_window()
    user.open_example("xor-gates")
    user.window.menus.actions["save_exercise"].trigger()
    form = user.window.teaching.exercise_page
    assert (form.title.text(), form.task.toPlainText()) == expected_texts
    assert preferences.load_exercise_draft() == expected_texts
    if action == "save":
        click_and_answer(user, form.save_button, tmp_path / "gates.plesson")
    else:
        queue_answers("Don't save")
        assert user.window.close()
    assert preferences.load_exercise_draft() == ("", "")
