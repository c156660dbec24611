"""A calculation exercise shows its givens and all its answer fields without scrolling."""

import pytest

from perceptron_lab.experiment.examples import example
from perceptron_lab.lessons.controls import HIDEABLE
from perceptron_lab.lessons.exercise import build_answer_goals, build_exercise
from tests.support.lessons import open_lesson


def open_exercise(driver, kinds):
    start = example("backprop-step")
    goals = build_answer_goals(start, kinds, 1, 0.001)
    driver.window.lessons.open_lesson(build_exercise("Title", "Task", start, goals, hide=HIDEABLE))
    driver.process_events()
    driver.process_events()
    return goals


@pytest.mark.parametrize("language", ["en", "ko"])
def test_givens_and_fields_fit_together_in_calculation_order(driver, language):
    driver.window.menus.actions[language].trigger()
    driver.window.resize(1280, 640)
    driver.process_events()
    goals, panel = open_exercise(driver, ["sum", "output", "loss", "delta", "gradient"]), driver.ui.lesson_panel
    fields = [goal_row.field for goal_row in panel.goal_rows]
    assert len(fields) == 21 and driver.window.size().toTuple() == (1280, 640)
    assert all(field.visibleRegion().boundingRect() == field.rect() for field in fields)
    assert not any(area.verticalScrollBar().maximum() for area in (panel.scroll_area, panel.answer_sheet.scroll_area))
    for field in fields:
        assert field.hasFocus() and panel.prompt.text()
        driver.press_keys("1", "Return")
    assert driver.window.lessons.step_state.answers == {goal.key: "1" for goal in goals}
    assert panel.answer_count.text().count("21") == 2


def test_sheet_is_shown_only_for_fields_that_the_diagram_lacks(driver):
    panel = driver.ui.lesson_panel
    open_exercise(driver, ["sum", "output"])
    assert not panel.answer_sheet.isVisible() and all(goal_row.is_docked for goal_row in panel.goal_rows)
    open_exercise(driver, ["update"])
    assert panel.answer_sheet.isVisible()
    driver.click(panel.close_button)
    assert not panel.answer_sheet.isVisible()
    open_lesson(driver, "10-backpropagation")
    assert not panel.answer_sheet.isVisible() and panel.isAncestorOf(panel.goal_list)


def test_enter_advances_when_every_field_already_has_an_answer(driver):
    goals = open_exercise(driver, ["sum"])
    for digit in "12":
        driver.click(driver.ui.lesson_panel.goal_rows[0].field)
        driver.press_keys(*["Ctrl+A", digit, "Return"] * len(goals))
    assert driver.window.lessons.step_state.answers == {goal.key: "2" for goal in goals}
