"""The lesson panel: entering and leaving lessons, locks, and preserving the user's document."""

import pytest
from PySide6.QtCore import QPointF

from perceptron_lab.experiment import plab
from perceptron_lab.experiment.examples import example
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.lessons.controller import LessonController
from perceptron_lab.lessons.controls import CONTROLS
from tests.support.dialogs import queue_answers
from tests.support.lessons import (
    BUILTIN_LESSONS,
    enter_answers,
    get_goal_states,
    open_lesson,
    set_neuron_values,
    set_setting,
)

EXERCISE = """
format = 1
title = "<b>Quiz</b>"
hand_in = true

[[step]]
text = "<img src='x'> Press [[Train]]."
start = { example = "xor-gates" }
lock = ["data", "inputs", "wiring", "activations", "weights", "settings"]
hide = ["calculation", "verdict"]
goals = [{ kind = "figure", figure = "sum", of = "h1", row = 4 }]
"""


@pytest.fixture
def exercise(driver, tmp_path):
    path = tmp_path / "quiz.plesson"
    path.write_text(EXERCISE, encoding="utf-8")
    driver.window.open_path(path)
    driver.process_events()


def test_every_lesson_control_id_exists_in_workspace(driver):
    assert driver.ui.controls.keys() == CONTROLS.keys()


def test_leaving_restores_document_undo_history_and_path(driver, tmp_path):
    plab.save(example("or"), tmp_path / "mine.plab")
    driver.window.open_path(tmp_path / "mine.plab")
    set_neuron_values(driver, "0.25")
    user_work = driver.experiment
    open_lesson(driver, "01-a-neuron")
    assert not driver.document.can_undo
    assert not driver.ui.sidebar.isVisible()
    assert not driver.ui.toolbar.training.isVisible()
    set_neuron_values(driver, "", "", "1.5")
    driver.click(driver.ui.lesson_panel.close_button)

    assert driver.experiment is user_work
    assert driver.ui.sidebar.isVisible()
    assert not driver.ui.lesson_panel.isVisible()
    assert not driver.document.options.shows_thresholds
    driver.press_keys("Ctrl+S")
    assert plab.load(tmp_path / "mine.plab").network == user_work.network
    driver.press_keys("Ctrl+Z")
    assert driver.network == example("or").network


def test_autosave_and_save_prompt_target_user_document_during_lesson(driver, tmp_path):
    set_neuron_values(driver, "0.25")
    user_work, file_controller = driver.network, driver.window.files
    open_lesson(driver, "01-a-neuron")
    set_neuron_values(driver, "", "", "1.5")
    driver.press_keys("PgDown")
    file_controller.autosave_work()
    driver.wait_until(lambda: list((tmp_path / "unsaved").glob("open-*.plab")))
    assert [plab.load(path).network for path in (tmp_path / "unsaved").glob("open-*.plab")] == [user_work]

    prompts = queue_answers("Save", tmp_path / "kept")
    assert file_controller.confirm_leave()
    assert prompts == ["Save the work that you had open before the lesson?"]
    assert plab.load(tmp_path / "kept.plab").network == user_work
    assert file_controller.unsaved is None


def test_opening_example_closes_lesson_and_undo_restores_user_document(driver):
    set_neuron_values(driver, "0.25")
    user_work = driver.experiment
    open_lesson(driver, "01-a-neuron")
    driver.open_example("xor")
    assert not driver.ui.lesson_panel.isVisible()
    driver.press_keys("Ctrl+Z")
    assert driver.experiment is user_work


def test_steps_keep_state_and_resume_after_restart(driver):
    open_lesson(driver, "01-a-neuron")
    set_neuron_values(driver, "", "", "1.5")
    driver.press_keys("PgDown")
    enter_answers(driver, "1", "1")
    assert get_goal_states(driver) == [True, False]
    assert driver.ui.lesson_panel.goal_rows[1].feedback.text() == "Not quite. Check your working."
    driver.press_keys("PgUp")
    assert get_goal_states(driver) == [True]
    driver.click(driver.ui.lesson_panel.reset_button)
    assert get_goal_states(driver) == [False]
    driver.press_keys("Ctrl+Z")
    assert get_goal_states(driver) == [True]

    new_document = Document(example("and"))
    new_lessons = LessonController(new_document)
    new_lessons.open_lesson(BUILTIN_LESSONS["01-a-neuron"])
    assert new_lessons.state.index == 1
    new_document.close()


def test_enter_on_last_correct_answer_focuses_next_button(driver):
    open_lesson(driver, "08-forward-pass")
    enter_answers(driver, "0.79", "0")
    driver.enter_text(driver.ui.lesson_panel.goal_rows[0].field, "0.79")
    assert "decimals" in driver.ui.lesson_panel.goal_rows[0].feedback.text()
    enter_answers(driver, "0.8", "0")
    assert driver.ui.lesson_panel.next_button.hasFocus()
    driver.press_keys("Return")
    assert driver.ui.lesson_panel.controller.state.index == 1


def test_reopening_goes_to_the_first_unfinished_step(driver):
    open_lesson(driver, "01-a-neuron")
    set_neuron_values(driver, "", "", "1.5")
    driver.press_keys("PgDown", "PgDown")
    driver.click(driver.ui.lesson_panel.close_button)
    driver.window.lessons.open_lesson(BUILTIN_LESSONS["01-a-neuron"])
    assert driver.ui.lesson_panel.controller.state.index == 1


def test_section_expanded_by_step_collapses_on_leave(driver):
    open_lesson(driver, "12-overfitting-softmax")
    driver.press_keys("PgDown")
    assert driver.ui.settings.more.isVisible()
    driver.click(driver.ui.lesson_panel.close_button)
    assert driver.ui.settings.isVisible() and not driver.ui.settings.more.isVisible()


def test_loss_surface_bounds_reset_after_rewinding_diverged_run(driver):
    open_lesson(driver, "09-gradient-descent")
    driver.press_keys("PgDown", "PgDown")
    surface = driver.ui.views["surface"].map
    before = surface.transform.bounds
    set_setting(driver, "learning_rate", "10")
    driver.train_to_completion()
    assert surface.transform.bounds.width > 1e6
    driver.click(driver.ui.toolbar.training.rewind)
    assert surface.transform.bounds.width == pytest.approx(before.width, rel=0.5)


def test_language_switch_keeps_step_and_answers(driver):
    open_lesson(driver, "08-forward-pass")
    enter_answers(driver, "0.8", "3")
    driver.window.switch_language("ko")
    assert get_goal_states(driver) == [True, False]
    assert [goal_row.field.text() for goal_row in driver.ui.lesson_panel.goal_rows] == ["0.8", "3"]
    assert "순전파" in driver.ui.lesson_panel.text.accessibleName()
    driver.press_keys("PgDown")
    assert driver.ui.lesson_panel.controller.state.index == 1


def test_locks_block_mouse_and_keyboard_edits(driver, exercise):
    ui, initial_experiment = driver.ui, driver.experiment
    slider = ui.neuron.rows[0].slider
    initial_value = slider.value()
    for attempt in (
        lambda: driver.click(ui.neuron.rows[0].field),
        lambda: driver.drag(slider, QPointF(slider.map_to_x(initial_value), 12), QPointF(5, 12)),
        lambda: driver.click(ui.data.tiles["and"]),
        lambda: driver.click(ui.parts.buttons["NAND"]),
        lambda: driver.click(ui.layer_count.add_button),
        lambda: driver.click(ui.neuron.activation),
        lambda: driver.click(ui.settings.controls["learning_rate"]),
        *(lambda keys=keys: driver.press_keys(keys) for keys in ("F5", "F6", "Ctrl+I", "Ctrl+Shift+R")),
    ):
        driver.document.edited.emit()  # Dismisses the previous rejection popover.
        attempt()
        assert "locked" in driver.popover_text
        assert driver.experiment is initial_experiment
        assert driver.document.trainer.job is None
    assert (slider.value(), ui.neuron.rows[0].field.text()) == (initial_value, "0.5")
    assert [name for name, tile in ui.data.tiles.items() if tile.isChecked()] == ["xor"]
    assert not ui.toolbar.training.auto_retrain.isChecked()
    driver.press_keys("F8")
    assert not ui.calculation.isVisible()
    assert ui.plane.separability.visibleRegion().isEmpty()


def test_exercise_escapes_html_and_hides_answer_correctness(driver, exercise):
    panel = driver.ui.lesson_panel
    assert "<img" in panel.text.get_block(300).layout.text()
    assert [span.text for span in panel.text.spans if span.is_control] == ["Train"]
    assert not panel.solution_button.isVisible()
    enter_answers(driver, "-0.3")
    assert get_goal_states(driver) == [False]
    (attempt,) = panel.controller.get_attempts()
    assert [result.is_met for result in panel.controller.step.evaluate_goals(attempt)] == [True]


def test_invalid_lesson_reports_error_and_keeps_experiment(driver, tmp_path):
    path, before = tmp_path / "bad.plesson", driver.experiment
    path.write_text(EXERCISE.replace('"h1"', '"h9"'), encoding="utf-8")
    prompts = queue_answers("OK")
    driver.window.open_path(path)
    assert "step 1, goal 1: “h9” is not known" in prompts[0]
    assert driver.experiment is before
