"""A student's own numbers, and the teacher's review, in the window."""

from perceptron_lab.gui.persistence import autosave_store
from perceptron_lab.lessons import lesson_file, submission
from perceptron_lab.lessons.marking import mark_class
from tests.support import classroom
from tests.support.dialogs import queue_answers
from tests.support.teaching import click_and_answer, click_grade_row, drop_files, select_from_file_menu


def test_numbers_follow_the_id_and_a_correction_keeps_the_answers(driver, tmp_path):
    lesson, teaching = classroom.build_backpropagation_exercise(), driver.window.teaching
    lesson_file.save_lesson(lesson, tmp_path / "hw.plesson")
    drop_files(driver, tmp_path / "hw.plesson")
    page = teaching.identity_page
    assert page.isVisible() and not driver.ui.isVisible()
    driver.press_keys("Escape")
    assert driver.ui.isVisible() and driver.window.lessons.state is None

    drop_files(driver, tmp_path / "hw.plesson")
    driver.click(page.submit_button)
    assert "both your name and your ID" in page.warning.text()
    driver.enter_text(page.name, "김민준")
    driver.enter_text(page.student_id, "a7")
    assert driver.ui.isVisible() and driver.network == lesson.build_variant("A7").steps[0].experiment.network
    driver.enter_text(driver.ui.lesson_panel.goal_rows[0].field, "0.25")
    driver.click(teaching.student_button)
    driver.enter_text(page.student_id, "A8")
    assert driver.network == lesson.build_variant("A8").steps[0].experiment.network
    assert driver.ui.lesson_panel.goal_rows[0].field.text() == "0.25" and "answers are kept" in driver.popover_text

    driver.click(teaching.submit_button)
    assert "18 answers have no number" in teaching.submission_page.warning.text()
    driver.enter_text(teaching.submission_page.student_id, "A9")  # Another ID shows its numbers and saves nothing.
    assert driver.ui.isVisible() and teaching.student_button.text() == "Numbers for ID A9"
    driver.click(teaching.submit_button)
    click_and_answer(driver, teaching.submission_page.submit_button, tmp_path / "mine")
    (grade,) = mark_class(tmp_path / "hw.plesson", [tmp_path / "mine.plab"]).grades
    assert (grade.owner.id, grade.goals[0].answer, grade.violated_locks) == ("A9", "0.25", ())

    (tmp_path / "other.plab").write_bytes(classroom.build_submission(lesson, submission.Student("Ann", "B1")))
    drop_files(driver, tmp_path / "other.plab")
    assert driver.ui.isVisible() and teaching.student_button.text() == "Numbers for ID B1"
    assert driver.window.lessons.state.lesson == lesson.build_variant("B1") and not driver.document.can_undo


def test_draft_restores_the_students_numbers(driver, tmp_path):
    lesson, student = classroom.build_backpropagation_exercise(), submission.Student("Ann", "B1")
    lesson_file.save_lesson(lesson, tmp_path / "hw.plesson")
    directory = autosave_store.get_default_directory()
    directory.mkdir(exist_ok=True)
    (directory / "open-by-a-dead-window.plab").write_bytes(
        classroom.build_submission(lesson, student, {"sum h1 row 1": "3"})
    )
    drop_files(driver, tmp_path / "hw.plesson")
    driver.window.files.recover_work()
    driver.process_events()
    assert driver.ui.isVisible() and driver.ui.lesson_panel.goal_rows[0].field.text() == "3"
    assert driver.network == lesson.build_variant("B1").steps[0].experiment.network


def test_review_stores_overrides_and_comments_for_the_gradebook(driver, tmp_path):
    exercise, roster, archive = classroom.write_class(tmp_path, 9)
    teaching = driver.window.teaching
    page, panel = teaching.grading_page, teaching.marks_panel
    select_from_file_menu(driver, "Mark hand-ins…")
    drop_files(driver, exercise, roster, archive)
    driver.wait_until(lambda: not page.is_busy)
    driver.click(page.summary_tab)
    assert [page.summary_table.model().index(0, column).data() for column in (0, 2)] == ["δ of y", "4 of 7"]
    driver.click(page.students_tab)

    click_grade_row(driver, 7)
    row = panel.rows[7]
    assert row.symbol.text() == "✗" and "should be" in row.answer.text() and "sign" in row.explanation.text()
    assert panel.rows[8].symbol.text() == "↳" and panel.total.value == 18
    driver.enter_text(row.points, "2")
    assert "from 0 to 1" in panel.error.text() and row.points.value == 0
    driver.enter_text(row.points, "0.5")
    driver.click(row.comment_button)
    driver.wait_until(lambda: row.comment.visibleRegion().boundingRect() == row.comment.rect(), timeout=10)
    driver.enter_text(row.comment, "Mind the sign.")
    driver.click(teaching.banner.next_button)
    assert (panel.total.value, row.comment.text()) == (18, "")
    driver.click(teaching.banner.back_button)
    assert page.table.model().index(7, 2).data() == "18.5 / 19 *"

    click_grade_row(driver, classroom.MISPLACED)
    assert "the exercise itself" in page.marks_panel.note.text()
    driver.enter_text(page.marks_panel.total, "3")
    queue_answers(tmp_path / "gradebook")
    driver.select_from_menu(page.save_button, "Gradebook for Moodle…")
    lines = (tmp_path / "gradebook.csv").read_text("utf-8").splitlines()
    assert lines[8].endswith(",18.5,97.37,δ of y: Mind the sign.") and ",최민준,3,15.79," in lines[4]
    assert [grade.points for grade in mark_class(exercise, [archive], roster).grades[7:]] == [18.5, 18]

    (tmp_path / "feedback").mkdir()
    queue_answers(tmp_path / "feedback")
    driver.select_from_menu(page.save_button, "Feedback PDFs…")
    driver.wait_until(lambda: "Saved 9 PDFs" in page.export_status.label.text())
    assert len(list(tmp_path.glob("feedback/*.pdf"))) == 9
