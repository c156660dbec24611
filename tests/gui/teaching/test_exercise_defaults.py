"""With the form's defaults, an exercise hides its answers and its grades fit the viewport."""

import pytest
from PySide6.QtWidgets import QMenu

from perceptron_lab.experiment.examples import example
from perceptron_lab.gui.persistence import autosave_store
from perceptron_lab.gui.views.diagram import menus
from perceptron_lab.lessons import lesson_file, submission
from perceptron_lab.lessons.controls import HIDEABLE
from perceptron_lab.lessons.exercise import build_answer_goals, build_exercise
from perceptron_lab.lessons.goals import Attempt
from perceptron_lab.lessons.submission import Student
from tests.support.teaching import (
    click_and_answer,
    click_grade_row,
    drop_files,
    fill_exercise_form,
    select_from_file_menu,
)


@pytest.fixture
def backprop_exercise(tmp_path):
    start = example("backprop-step")
    goals = build_answer_goals(start, ["sum", "output", "delta", "update"], 1, 0.001)
    lesson = build_exercise("Backprop", "Work it out.", start, goals)
    lesson_file.save_lesson(lesson, tmp_path / "sums.plesson")
    return lesson


def test_numeric_exercise_hides_computed_values(driver):
    form, ui, actions = fill_exercise_form(driver, "backprop-step"), driver.ui, driver.window.menus.actions
    driver.click(form.goals.answers.switch)
    assert not form.goals.loss.is_checked
    driver.click(form.goals.quantities.buttons["update"])
    driver.click(form.preview_button)
    assert not any(ui.controls[name].isVisible() for name in HIDEABLE) and not ui.toolbar.export.isVisible()
    assert not any(actions[name].isEnabled() for name in ("export", "copy_plot", "next_figure", "many_seeds"))
    assert "x₁ = 0.05, x₂ = 0.1" in ui.lesson_panel.text.accessibleName()
    before = ui.diagram.grab().toImage()
    driver.document.update_selection(row=0)
    driver.process_events()
    assert ui.diagram.grab().toImage() == before
    driver.press_keys("F6")
    assert not driver.experiment.progress.has_started and not driver.document.trainer.job

    driver.click(driver.window.teaching.banner.back_button)
    driver.click(form.goals.answers.switch)
    assert (form.locks.checked_names, form.hidden.checked_names) == (["data", "inputs"], ["data"])
    driver.press_keys("Escape")
    assert ui.toolbar.export.isVisible() and actions["export"].isEnabled()


def test_locked_data_is_hidden_until_unlocked(driver):
    form, ui = fill_exercise_form(driver, "xor-gates"), driver.ui
    driver.click(form.locks.buttons["activations"])
    driver.click(form.preview_button)
    assert ui.settings.isVisible() and ui.views["truth-table"].isVisible()
    assert not any(x.isVisible() for x in (ui.data, ui.views["truth-table"].size_button, ui.settings.converter))
    driver.click(driver.window.teaching.banner.back_button)
    driver.click(form.locks.buttons["data"])
    driver.click(form.preview_button)
    assert ui.data.isVisible() and ui.views["truth-table"].size_button.isVisible()


def test_start_over_keeps_typed_answers(driver, tmp_path, backprop_exercise):
    drop_files(driver, tmp_path / "sums.plesson")
    panel = driver.ui.lesson_panel
    driver.enter_text(panel.goal_rows[0].field, "0.3775")
    driver.click(panel.reset_button)
    assert panel.goal_rows[0].field.text() == "0.3775"


def test_manual_exercise_offers_no_prebuilt_solution(driver):
    form, ui = fill_exercise_form(driver, "nand"), driver.ui
    driver.click(form.locks.buttons["training"])
    driver.click(form.preview_button)
    assert not ui.sidebar.isVisible() and not ui.plane.separability.button.isEnabled()
    menu = QMenu(ui)
    menus.fill_canvas_menu(ui.diagram, menu)
    assert [item.text() for item in menu.findChild(QMenu).actions()] == ["Neuron", "Layer", "Input"]
    assert ui.notice.label.text() == "Move the sliders below until every row is right."

    driver.press_keys("F5")
    assert "locked" in driver.popover_text
    driver.click(driver.window.teaching.submit_button)
    assert not driver.popover_text


def test_form_resets_for_another_network(driver):
    form = fill_exercise_form(driver, "and")
    driver.click(form.goals.answers.switch)
    driver.press_keys("Escape")
    select_from_file_menu(driver, "Save as exercise…")
    assert form.title.text() == "게이트"
    driver.press_keys("Escape")
    driver.open_example("curve")
    select_from_file_menu(driver, "Save as exercise…")
    assert (form.title.text(), form.task.toPlainText(), form.hidden.checked_names) == ("", "", ["data"])
    assert form.get_options().goals.kinds == {"loss"}


def test_grades_show_counts_and_errors_and_review_shows_expected_answers(driver, tmp_path, backprop_exercise):
    directory, grading_page = tmp_path / "class", driver.window.teaching.grading_page
    directory.mkdir()
    answers = {"sum h1 row 1": "0.3775", "sum h2 row 1": "3"}
    data = submission.to_bytes(
        backprop_exercise, Student("Ann", "1"), [Attempt(backprop_exercise.steps[0].experiment, answers)]
    )
    (directory / "ann.plab").write_bytes(data)
    (directory / "cut.plab").write_bytes(data[:300])
    (directory / "plain.plab").write_bytes(data.replace(b'"submission"', b'"other"'))
    select_from_file_menu(driver, "Mark hand-ins…")
    click_and_answer(driver, grading_page.exercise_button, tmp_path / "sums.plesson")
    drop_files(driver, directory)
    driver.wait_until(lambda: not grading_page.is_busy)
    table, model = grading_page.table, grading_page.table.model()
    cells = (model.index(r, c) for r in range(3) for c in range(model.columnCount()))
    visible_texts = [x.data() for x in cells if table.viewport().rect().contains(table.visualRect(x))]
    assert "1 / 20" in visible_texts
    assert any("cut.plab" in text and "damaged" in text for text in visible_texts)
    assert any("plain.plab" in text and "no name" in text for text in visible_texts)

    click_grade_row(driver, 0)
    answers = [row.answer.text() for row in driver.window.teaching.marks_panel.rows]
    assert (answers[0], answers[2]) == ("0.3775", "3, should be 0.3925")


@pytest.mark.parametrize(("title", "answer"), [("Backprop", "0.3775"), ("Another", "")])
def test_reopening_same_exercise_after_crash_restores_answers(driver, tmp_path, backprop_exercise, title, answer):
    step = backprop_exercise.steps[0]
    crashed = build_exercise(title, "An earlier wording.", example("backprop-step"), step.goals)
    draft = submission.to_bytes(crashed, Student("?", "?"), [Attempt(step.experiment, {"sum h1 row 1": "0.3775"})])
    autosave_store.get_default_directory().mkdir(exist_ok=True)
    (autosave_store.get_default_directory() / "open-by-a-dead-window.plab").write_bytes(draft)
    drop_files(driver, tmp_path / "sums.plesson")
    driver.window.files.recover_work()
    driver.process_events()
    assert driver.ui.lesson_panel.goal_rows[0].field.text() == answer
    assert driver.ui.lesson_panel.controller.state.lesson == backprop_exercise


def test_language_switch_keeps_export_hidden(driver):
    form = fill_exercise_form(driver, "and")
    driver.click(form.goals.answers.switch)
    driver.click(form.preview_button)
    lesson = driver.ui.lesson_panel.controller.state.lesson
    driver.click(driver.window.teaching.banner.back_button)
    driver.ui.lesson_panel.controller.open_lesson(lesson)
    driver.window.menus.actions["ko"].trigger()
    driver.process_events()
    assert driver.ui.lesson_panel.isVisible() and not driver.ui.toolbar.export.isVisible()
    assert not driver.window.menus.actions["export"].isEnabled()
