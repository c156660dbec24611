import pytest

from perceptron_lab.gui.lessons.lesson_text import lay_out_text
from perceptron_lab.gui.lessons.panel import WIDTH
from perceptron_lab.lessons.text_spans import split_spans
from perceptron_lab.lessons.texts import localize_text
from tests.support.lessons import BUILTIN_LESSONS, open_lesson


@pytest.mark.parametrize("language", ["en", "ko"])
def test_each_built_in_formula_is_one_box_within_the_panel(driver, language):
    width, formula_count = WIDTH - 45, 0
    for lesson in BUILTIN_LESSONS.values():
        for text in (text for step in lesson.steps for text in (step.text, step.hint, step.after) if text):
            spans = split_spans(localize_text(text, language), lesson.has_formulas)
            block = lay_out_text(spans, 14, width, 1.25)
            assert len(block.formulas) == sum(span.formula is not None for span in spans), text
            assert all(origin.x() + box.width <= width + 1 for box, origin in block.formulas), text
            assert not any("$" in span.text for span in spans)
            formula_count += len(block.formulas)
    assert formula_count > 40


def test_formula_wider_than_the_text_wraps_after_operators(driver):
    block = lay_out_text(split_spans("😀 $" + " + ".join(["w_1 x_1"] * 20) + "$", True), 14, 200, 1.25)
    assert len(block.formulas) == 20
    assert all(origin.x() + box.width <= 201 for box, origin in block.formulas)


def test_wrong_answer_shows_its_cause_under_its_row_until_edited(driver):
    open_lesson(driver, "02-nand-or-bias")
    driver.press_keys("PgDown", "PgDown")
    (row,) = [row for row in driver.ui.lesson_panel.goal_rows if row.field]
    driver.enter_text(row.field, "1")
    assert row.feedback.isVisible() and "bias" in row.feedback.text()
    assert not row.feedback.geometry().intersects(row.field.geometry()) and not driver.popover_text
    driver.press_keys("Backspace")
    assert not row.feedback.isVisible()
