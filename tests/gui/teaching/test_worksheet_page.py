from perceptron_lab.lessons.lesson_file import load_lesson
from tests.support import classroom
from tests.support.pdf import extract_pages
from tests.support.teaching import click_and_answer, select_from_file_menu


def test_template_goes_from_the_form_to_paper(driver, tmp_path):
    driver.open_example("backprop-step")
    select_from_file_menu(driver, "Save as exercise…")
    form = driver.window.teaching.exercise_page
    assert not (form.locks.isVisible() or form.hidden.isVisible() or form.own_numbers.isEnabled())
    driver.click(form.templates.buttons["forward"])
    driver.enter_text(form.total_points, "12")
    click_and_answer(driver, form.save_button, tmp_path / "a.plesson")
    lesson = load_lesson(tmp_path / "a.plesson")
    assert (lesson.title, lesson.is_individual, lesson.steps[0].is_manual_calculation) == ("Forward pass", True, True)
    assert [goal.points for goal in lesson.steps[0].goals] == [1.5] * 8

    select_from_file_menu(driver, "Print worksheets…")
    page = driver.window.teaching.worksheet_page
    driver.enter_text(page.student_id, "42")
    driver.wait_until(lambda: not page.is_busy)
    assert all(preview.image for preview in page.previews)
    click_and_answer(driver, page.key_button, tmp_path / "key.pdf")
    driver.wait_until(lambda: not page.is_busy)
    assert "Answerkey·42·Forwardpass" in extract_pages((tmp_path / "key.pdf").read_bytes())[0]
    assert page.status.label.text() == "Saved as key.pdf."


def test_bad_roster_blocks_saving_and_cancel_writes_nothing(driver, tmp_path):
    exercise_path, roster_path, _zip_path = classroom.write_class(tmp_path, 7)
    roster_path.write_text("Name,ID\n" + "".join(f"Student {index},{index}\n" for index in range(2000)))
    (tmp_path / "bad.csv").write_text("only,words\n")
    select_from_file_menu(driver, "Print worksheets…")
    page = driver.window.teaching.worksheet_page
    click_and_answer(driver, page.exercise_button, exercise_path)
    click_and_answer(driver, page.roster_button, tmp_path / "bad.csv")
    driver.wait_until(lambda: not page.is_busy)
    assert "No column of IDs" in page.status.label.text() and not page.worksheet_button.isEnabled()
    click_and_answer(driver, page.roster_button, roster_path)
    driver.wait_until(lambda: not page.is_busy)
    click_and_answer(driver, page.worksheet_button, tmp_path / "all.pdf")
    driver.wait_until(lambda: "of 2000" in page.status.label.text())
    driver.click(page.status.cancel_button)
    driver.wait_until(lambda: not page.is_busy)
    assert page.status.label.text() == "Stopped." and not (tmp_path / "all.pdf").exists()
