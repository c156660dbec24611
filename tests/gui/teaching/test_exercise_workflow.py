"""Creating, submitting and grading an exercise."""

import csv
import json

import pytest

from perceptron_lab.experiment import plab
from perceptron_lab.experiment.examples import example
from perceptron_lab.lessons import lesson_file, submission
from perceptron_lab.lessons.exercise import build_exercise, build_start
from perceptron_lab.lessons.goals import Attempt
from perceptron_lab.lessons.network_goals import TruthTableGoal
from perceptron_lab.lessons.submission import Student
from tests.support.dialogs import press_and_answer, queue_answers, set_weight
from tests.support.teaching import (
    click_and_answer,
    click_grade_row,
    drop_files,
    fill_exercise_form,
    select_from_file_menu,
)


@pytest.fixture
def exercise(tmp_path):
    lesson = build_exercise("AND", "Make AND.", build_start(example("and"), "zeros"), [TruthTableGoal()], ["data"])
    lesson_file.save_lesson(lesson, tmp_path / "and.plesson")
    return lesson


def test_create_preview_and_save_exercise(driver, tmp_path):
    form, teaching = fill_exercise_form(driver, "xor-gates"), driver.window.teaching
    solution = driver.experiment
    driver.select_from_menu(form.start, "Exactly what is on screen")
    driver.click(form.preview_button)
    assert form.isVisible() and "already a solution" in form.status.text()

    driver.select_from_menu(form.start, "These neurons, with weights of 0")
    driver.click(form.goals.size_goal.switch)
    driver.click(form.hidden.buttons["parts"])
    driver.click(form.preview_button)
    assert driver.ui.lesson_panel.isVisible() and teaching.submit_button.isVisible()
    assert not driver.ui.parts.isVisible() and not driver.network.parameters.any()
    assert driver.window.size().toTuple() == (1280, 640)
    set_weight(driver, "3")
    driver.click(teaching.banner.back_button)
    assert form.isVisible() and driver.experiment is solution

    click_and_answer(driver, form.save_button, tmp_path / "xor")
    (step,) = lesson_file.load_lesson(tmp_path / "xor.plesson").steps
    assert step.format_labels() == ["Every row of the truth table is right", "Neurons: at most 3"]
    assert (step.text, step.lock, step.hide) == ("Make it work.", ["data", "inputs"], ["data", "parts"])
    assert not step.experiment.network.parameters.any()
    driver.press_keys("Escape")
    assert driver.ui.isVisible() and teaching.confirm_close()


def test_typed_answers_are_submitted_and_can_be_resumed(driver, tmp_path):
    form, teaching = fill_exercise_form(driver, "and"), driver.window.teaching
    driver.click(form.goals.answers.switch)
    click_and_answer(driver, form.save_button, tmp_path / "sums")
    press_and_answer(driver, "Ctrl+O", tmp_path / "sums.plesson")
    assert not driver.ui.calculation.isVisible() and not driver.ui.views["truth-table"].isVisible()
    driver.enter_text(driver.ui.lesson_panel.goal_rows[0].field, "-0.7")

    driver.click(teaching.submit_button)
    page = teaching.submission_page
    assert "1 answer has no number" in page.warning.text()
    driver.click(page.submit_button)
    assert "both your name and your ID" in page.warning.text()
    driver.enter_text(page.name, "김민준")
    queue_answers(tmp_path / "mine")
    driver.enter_text(page.student_id, "007")
    driver.window.activateWindow()
    assert "Send that file" in driver.popover_text and teaching.confirm_close()

    driver.enter_text(driver.ui.lesson_panel.goal_rows[0].field, "5")
    prompts = queue_answers("Cancel")
    assert not driver.window.close() and "in no file yet" in prompts[0]
    driver.window.activateWindow()
    driver.click(driver.ui.lesson_panel.close_button)
    queue_answers("Open")
    drop_files(driver, tmp_path / "mine.plab")
    driver.window.activateWindow()
    assert driver.ui.lesson_panel.goal_rows[0].field.text() == "-0.7"
    driver.click(teaching.submit_button)
    assert (page.name.text(), page.student_id.text()) == ("김민준", "007")


def test_grading_page_opens_submissions_and_saves_csv(driver, tmp_path, exercise):
    directory, teaching, user_experiment = tmp_path / "class", driver.window.teaching, driver.experiment
    directory.mkdir()
    for name, student_id, example_name in (("김민준", "01", "and"), ("이서연", "02", "or")):
        data = submission.to_bytes(exercise, Student(name, student_id), [Attempt(example(example_name))])
        (directory / f"{student_id}.plab").write_bytes(data)
    (directory / "cut.plab").write_bytes(data[:300])
    select_from_file_menu(driver, "Mark hand-ins…")
    grading_page = teaching.grading_page
    click_and_answer(driver, grading_page.exercise_prompt, tmp_path / "and.plesson")
    driver.wait_until(grading_page.directory_prompt.isVisible)
    assert not grading_page.exercise_prompt.isVisible()
    drop_files(driver, directory)
    driver.wait_until(lambda: not grading_page.is_busy)
    model = grading_page.table.model()
    assert [[model.index(r, c).data() for c in (0, 1, 2, 3, 4, 7)] for r in range(3)] == [
        ["김민준", "01", "1 / 1", "100%", "", "✓ 4/4"],
        ["이서연", "02", "0 / 1", "0%", "Data", "✗ 2/4"],
        ["", "", "Not marked", "", "", ""],
    ]

    click_grade_row(driver, 2)
    assert grading_page.isVisible() and "damaged" in grading_page.marks_panel.note.text()
    click_grade_row(driver, 0)
    assert driver.network == example("and").network and teaching.marks_panel.rows[0].symbol.text() == "✓"
    panel = driver.ui.lesson_panel
    assert panel.counter.text() == "Student's work"
    assert not any(
        button.isVisible() for button in (panel.skip_button, panel.next_button, panel.reset_button, panel.close_button)
    )
    driver.click(teaching.banner.next_button)
    assert driver.network == example("or").network and "이서연" in teaching.banner.label.text()
    assert not teaching.banner.next_button.isEnabled() and not driver.document.can_undo
    driver.click(teaching.banner.back_button)
    assert grading_page.isVisible() and driver.experiment is user_experiment

    queue_answers(tmp_path / "marks")
    driver.select_from_menu(grading_page.save_button, "All marks as CSV…")
    driver.window.activateWindow()
    with (tmp_path / "marks.csv").open(encoding="utf-8") as saved:
        assert [row[0] for row in csv.reader(saved)] == ["\ufeffName", "김민준", "이서연", ""]
    driver.press_keys("Escape")
    drop_files(driver, tmp_path / "and.plesson")
    assert panel.counter.text() == "Exercise" and panel.close_button.isVisible()


def test_dropped_file_is_dispatched_by_type(driver, tmp_path, exercise):
    window = driver.window
    (tmp_path / "t.csv").write_text("a,b\n1,x\n2,y\n")
    plab.save(example("moons"), tmp_path / "m.plab")
    drop_files(driver, tmp_path / "t.csv")
    driver.wait_until(lambda: not window.importer.is_busy)
    assert window.importer.isVisible() and not driver.ui.isVisible()
    drop_files(driver, tmp_path / "and.plesson")
    assert driver.ui.lesson_panel.isVisible() and not window.importer.isVisible()
    drop_files(driver, tmp_path / "m.plab")
    assert driver.experiment.data.source == "moons" and not driver.ui.lesson_panel.isVisible()

    broken = json.loads(submission.to_bytes(exercise, Student("A", "1"), [Attempt(example("and"))]))
    broken["submission"]["steps"] = 3
    (tmp_path / "b.plab").write_text(json.dumps(broken))
    prompts = queue_answers("OK")
    drop_files(driver, tmp_path / "b.plab")
    assert "damaged" in prompts[0] and driver.experiment.data.source == "moons"


def test_form_state_survives_language_switch(driver):
    form = fill_exercise_form(driver, "xor-gates")
    driver.click(form.goals.loss.switch)
    driver.enter_text(form.goals.max_loss, "0.25")
    driver.window.menus.actions["ko"].trigger()
    driver.process_events()
    driver.window.menus.actions["save_exercise"].trigger()
    form = driver.window.teaching.exercise_page
    assert (form.title.text(), form.goals.loss.is_checked, form.goals.max_loss.value) == ("게이트", True, 0.25)


def test_shortcuts_do_not_edit_document_behind_another_page(driver):
    set_weight(driver, "0.25")
    select_from_file_menu(driver, "Mark hand-ins…")
    driver.press_keys("Ctrl+Z", "F5")
    assert driver.network.parameters[0] == 0.25
    assert not driver.document.is_training
    driver.press_keys("Escape", "Ctrl+Z")
    assert driver.network.parameters[0] == 0.9


def test_saving_in_exercise_writes_submission(driver, tmp_path, exercise):
    drop_files(driver, tmp_path / "and.plesson")
    assert driver.window.windowTitle() == "AND – Perceptron Lab"
    set_weight(driver, "0.25")
    assert driver.window.windowTitle() == "AND • – Perceptron Lab"

    driver.press_keys("Ctrl+S")
    page = driver.window.teaching.submission_page
    driver.enter_text(page.name, "김민준")
    queue_answers(tmp_path / "mine")
    driver.enter_text(page.student_id, "007")
    saved_submission = submission.from_bytes((tmp_path / "mine.plab").read_bytes(), "mine")
    assert saved_submission.attempts[0].experiment.network.parameters[0] == 0.25
    assert driver.window.windowTitle() == "AND – Perceptron Lab"


def test_disabling_numeric_goals_restores_start_option(driver):
    form = fill_exercise_form(driver, "and")
    starts = []
    for _click in range(2):
        driver.click(form.goals.answers.switch)
        starts.append(form.start.value)
    assert starts == ["as-is", "zeros"]
