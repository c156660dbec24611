"""No save, close, crash or second window discards work without a question that names it."""

import os
import shutil

import pytest

from perceptron_lab.experiment import plab
from perceptron_lab.experiment.examples import example
from perceptron_lab.gui import app
from perceptron_lab.gui.core import dialogs
from perceptron_lab.gui.persistence import autosave_store, file_controller
from perceptron_lab.lessons import catalog, lesson_file, submission
from perceptron_lab.lessons.exercise import build_exercise, build_start
from perceptron_lab.lessons.goals import AnswerGoal, Attempt
from perceptron_lab.lessons.network_goals import TruthTableGoal
from perceptron_lab.lessons.submission import Student
from tests.support.dialogs import press_and_answer, queue_answers, set_weight
from tests.support.teaching import drop_files, fill_exercise_form


def write_exercise(directory, title):
    lesson = build_exercise(title, "Make AND.", build_start(example("and"), "zeros"), [TruthTableGoal()], ["data"])
    lesson_file.save_lesson(lesson, path := directory / f"{title}.plesson")
    return path


def simulate_crash(driver, expected_file_count):
    """Leave the window's autosaves as a killed process would: present, with no lock held."""
    driver.window.files.autosave_timer.start(0)
    driver.wait_until(
        lambda: len(list(autosave_store.get_default_directory().glob("open-*.plab"))) == expected_file_count
    )
    for path in list(autosave_store.get_default_directory().glob("open-*.plab")):
        shutil.copy2(path, path.with_stem(path.stem + "-dead"))
    driver.window.shut_down()
    driver.window.hide()


def list_unsaved_entries(driver):
    driver.window.recent_menu.aboutToShow.emit()
    return [action for action in driver.window.recent_menu.actions() if "Unsaved work" in action.text()]


def set_threshold(driver, text):
    """Enter `text` as the threshold in the first step of the first lesson, whose weights are frozen."""
    driver.enter_text(driver.ui.neuron.rows[2].field, text)


def get_threshold(path):
    return -plab.load(path).network.parameters[2]


def get_first_weight(path):
    return plab.load(path).network.parameters[0]


@pytest.mark.parametrize("is_background_save", [False, True])
@pytest.mark.parametrize("answer", ["Keep both", "Replace", "Cancel"])
def test_save_asks_about_a_file_changed_elsewhere(driver, tmp_path, monkeypatch, answer, is_background_save):
    monkeypatch.setattr(file_controller, "_BACKGROUND_SAVE_CELLS", 0 if is_background_save else 10**9)
    plab.save(example("and"), path := tmp_path / "mine.plab")
    (tmp_path / "mine (2).plab").write_text("unrelated")
    drop_files(driver, path)
    set_weight(driver, "0.25")
    plab.save(example("moons"), path)
    questions = queue_answers(answer)
    driver.press_keys("Ctrl+S")
    driver.wait_until(lambda: questions)

    assert "mine.plab" in questions[0] and "mine (3).plab" in questions[0]
    assert plab.load(path).data.source == ("and" if answer == "Replace" else "moons")
    assert (tmp_path / "mine (2).plab").read_text() == "unrelated"
    expected_title = {"Keep both": "mine (3).plab –", "Replace": "mine.plab –", "Cancel": "mine.plab •"}
    assert driver.window.windowTitle().startswith(expected_title[answer])
    if answer == "Keep both":
        assert get_first_weight(tmp_path / "mine (3).plab") == 0.25


def test_canceled_conflict_dialog_keeps_window_open(driver, tmp_path):
    press_and_answer(driver, "Ctrl+S", path := tmp_path / "mine.plab")
    set_weight(driver, "0.25")
    plab.save(example("moons"), path)
    press_and_answer(driver, "Ctrl+Q", "Save", "Cancel")
    assert driver.window.isVisible() and plab.load(path).data.source == "moons"


def test_touched_or_deleted_file_is_no_conflict(driver, tmp_path, monkeypatch):
    press_and_answer(driver, "Ctrl+S", path := tmp_path / "mine.plab")
    monkeypatch.setattr(dialogs, "ask_question", lambda *arguments: pytest.fail(arguments[1]))
    for change_file, weight in ((lambda: os.utime(path, (1, 1)), 0.25), (path.unlink, 0.5)):
        change_file()
        set_weight(driver, str(weight))
        driver.press_keys("Ctrl+S")
        assert get_first_weight(path) == weight


def test_reopening_a_file_shows_the_changes_just_saved_to_it(driver, tmp_path):
    press_and_answer(driver, "Ctrl+S", path := tmp_path / "mine.plab")
    set_weight(driver, "0.25")
    press_and_answer(driver, "Ctrl+O", path, "Save")
    assert driver.network.parameters[0] == get_first_weight(path) == 0.25


@pytest.mark.parametrize(
    ("typed", "suggestion", "expected"),
    [
        ("spiral lr0.03", "network.plab", "spiral lr0.03.plab"),
        ("week 1.2", "a.plesson", "week 1.2.plesson"),
        ("data.csv", "network.plab", "data.csv.plab"),
        ("plot.PNG", "plot.png", "plot.PNG"),
    ],
)
def test_save_dialog_returns_the_suffix_of_the_format(driver, tmp_path, typed, suggestion, expected):
    queue_answers(tmp_path / typed)
    assert dialogs.ask_save_path(driver.window, "Save", "All (*)", suggestion) == tmp_path / expected


def test_appended_suffix_requires_overwrite_confirmation(driver, tmp_path):
    (path := tmp_path / "lr0.03.plab").write_text("earlier")
    questions = press_and_answer(driver, "Ctrl+S", tmp_path / "lr0.03", "Cancel", tmp_path / "lr0.04")
    assert questions == ["lr0.03.plab already exists. Replace it?"]
    assert path.read_text() == "earlier" and (tmp_path / "lr0.04.plab").exists()


def test_saved_work_opens_without_its_suffix(driver, tmp_path):
    plab.save(example("spiral"), path := tmp_path / "spiral lr0.03")
    drop_files(driver, path)
    assert driver.experiment.data.source == "spiral" and not driver.window.importer.isVisible()


def test_lesson_draft_persists_after_close(driver, open_window):
    lesson = catalog.load_lessons()[0]
    driver.ui.lesson_panel.controller.open_lesson(lesson)
    set_threshold(driver, "0.25")
    assert driver.window.close()

    for expected, edited in ((0.25, "0.6"), (0.6, "0.75")):
        other = open_window()
        other.ui.lesson_panel.controller.open_lesson(lesson)
        other.ui.lesson_panel.controller.move_step(-other.ui.lesson_panel.controller.state.index)
        assert -other.network.parameters[2] == expected
        set_threshold(other, edited)
        assert other.window.close()
    assert len(autosave_store.AutosaveStore().list_backups()) == 1


@pytest.mark.parametrize("lesson", [*catalog.load_lessons(), *catalog.load_challenges()], ids=lambda x: x.identity)
def test_every_builtin_step_is_restored_from_draft(driver, open_window, lesson):
    controller, expected = driver.ui.lesson_panel.controller, []
    controller.open_lesson(lesson)
    for step in lesson.steps:
        controller.set_answer(next((goal.key for goal in step.goals if isinstance(goal, AnswerGoal)), "unused"), "0.5")
        expected.append((driver.network, controller.step_state.answers, controller.get_results()))
        controller.move_step(1)
    assert driver.window.close()

    other = open_window()
    controller = other.ui.lesson_panel.controller
    controller.open_lesson(lesson)
    controller.move_step(-controller.state.index)
    for state in expected:
        assert (other.network, controller.step_state.answers, controller.get_results()) == state
        assert not controller.step.find_violated_locks(other.experiment)
        controller.move_step(1)
    list_unsaved_entries(other)[0].trigger()
    assert len(controller.states) == 1


def test_two_windows_write_separate_lesson_drafts(driver, open_window):
    driver.ui.lesson_panel.controller.open_lesson(catalog.load_lessons()[0])
    set_threshold(driver, "0.25")
    driver.window.files.autosave_timer.stop()
    other = open_window()
    other.ui.lesson_panel.controller.open_lesson(catalog.load_lessons()[0])
    set_threshold(other, "0.6")
    assert other.window.close() and driver.window.close()
    assert sorted(map(get_threshold, autosave_store.AutosaveStore().list_backups())) == [0.25, 0.6]


def test_closing_asks_about_a_lesson_step_changed_since_save_as(driver, tmp_path):
    driver.ui.lesson_panel.controller.open_lesson(catalog.load_lessons()[0])
    press_and_answer(driver, "Ctrl+Shift+S", tmp_path / "step")
    set_threshold(driver, "0.25")
    driver.click(driver.ui.lesson_panel.close_button)
    assert press_and_answer(driver, "Ctrl+Q", "Save") == ["Save the changes to step.plab?"]
    assert get_threshold(tmp_path / "step.plab") == 0.25


def test_closing_asks_about_a_lesson_that_cannot_be_autosaved(driver):
    autosave_store.get_default_directory().touch()
    driver.ui.lesson_panel.controller.open_lesson(catalog.load_lessons()[0])
    set_threshold(driver, "0.25")
    assert "could not be autosaved" in press_and_answer(driver, "Ctrl+Q", "Cancel")[0]
    assert driver.window.isVisible()


def test_closing_asks_about_replaced_work_that_cannot_be_autosaved(driver, tmp_path):
    autosave_store.get_default_directory().touch()
    set_weight(driver, "0.25")
    driver.open_example("circle")
    assert "AND" in press_and_answer(driver, "Ctrl+Q", "Save", tmp_path / "kept")[0]
    assert get_first_weight(tmp_path / "kept.plab") == 0.25


def test_closing_asks_about_each_unsaved_exercise(driver, tmp_path):
    for title in ("First", "Second"):
        drop_files(driver, write_exercise(tmp_path, title))
        set_weight(driver, "0.25")
    questions = press_and_answer(driver, "Ctrl+Q", "Don't save", "Cancel")
    assert "Second" in questions[0] and "First" in questions[1] and driver.window.isVisible()


def test_closing_asks_about_an_exercise_that_is_being_written(driver):
    form = fill_exercise_form(driver, "xor-gates")
    driver.click(form.close_button)
    assert "게이트" in press_and_answer(driver, "Ctrl+Q", "Back to the form")[0]
    assert form.isVisible()


def test_user_work_and_all_exercises_are_recovered_after_crash(driver, tmp_path, open_window):
    set_weight(driver, "0.125")
    paths = {weight: write_exercise(tmp_path, f"Exercise {weight}") for weight in (0.25, 0.5)}
    for weight, path in paths.items():
        drop_files(driver, path)
        set_weight(driver, str(weight))
    simulate_crash(driver, expected_file_count=3)

    other = open_window()
    other.window.files.recover_work()
    for weight, path in paths.items():
        drop_files(other, path)
        assert other.network.parameters[0] == weight and "•" in other.window.windowTitle()
    other.click(other.window.teaching.submit_button)
    assert other.window.teaching.submission_page.name.text() == ""
    assert other.window.files.unsaved.network.parameters[0] == 0.125


def test_recovered_exercise_is_opened(driver, tmp_path, open_window):
    drop_files(driver, write_exercise(tmp_path, "AND"))
    set_weight(driver, "0.25")
    simulate_crash(driver, expected_file_count=1)
    other = open_window()
    other.window.files.recover_work()
    assert other.network.parameters[0] == 0.25 and "This is your unsaved work" in other.popover_text


def test_opening_older_submission_backs_up_newer_answers(driver, tmp_path):
    lesson = lesson_file.load_lesson(path := write_exercise(tmp_path, "AND"))
    attempt = Attempt(lesson.steps[0].experiment, {"sum": "1"})
    (submission_path := tmp_path / "old.plab").write_bytes(submission.to_bytes(lesson, Student("A", "1"), [attempt]))
    controller = driver.ui.lesson_panel.controller
    drop_files(driver, path)
    controller.set_answer("sum", "2")
    for answer, expected in (("Cancel", "2"), ("Open", "1")):
        questions = queue_answers(answer)
        drop_files(driver, submission_path)
        assert "“AND”" in questions[0] and controller.step_state.answers == {"sum": expected}
    (entry,) = list_unsaved_entries(driver)
    assert "(AND)" in entry.text()
    entry.trigger()
    assert controller.step_state.answers == {"sum": "2"} and "•" in driver.window.windowTitle()


def test_recovery_keeps_startup_table_visible(driver, tmp_path, open_window):
    set_weight(driver, "0.25")
    simulate_crash(driver, expected_file_count=1)
    (table := tmp_path / "t.csv").write_text("a,b\n1,x\n2,y\n")
    other = open_window()
    app._open_startup_file(other.window, table)
    other.wait_until(lambda: not other.window.importer.is_busy)
    assert other.window.importer.isVisible() and "Open recent" in other.popover_text
    list_unsaved_entries(other)[0].trigger()
    assert other.network.parameters[0] == 0.25


def test_old_unsaved_work_is_deleted_only_on_request(driver):
    for _index in range(12):
        driver.window.files.store.save_backup(example("xor"))
    assert len(list_unsaved_entries(driver)) == 10
    submenu = driver.window.recent_menu.actions()[-1].menu()
    submenu.aboutToShow.emit()
    assert sum("Unsaved work" in action.text() for action in submenu.actions()) == 2
    questions = queue_answers("Delete")
    submenu.actions()[0].trigger()
    assert "2 entries" in questions[0] and len(autosave_store.AutosaveStore().list_backups()) == 10


def test_crash_on_another_host_is_recovered_and_an_old_live_lock_is_respected(driver):
    live = autosave_store.AutosaveStore()
    live.autosave_experiment(example("moons"))
    plab.save(example("spiral"), autosave_store.get_default_directory() / "open-remote.plab")
    (autosave_store.get_default_directory() / "open-remote.lock").write_text(
        "4242\npython\nother-host\nother-id\nother-boot\n"
    )
    for path in autosave_store.get_default_directory().glob("*.lock"):
        os.utime(path, (1, 1))
    assert [plab.load(path).data.source for path in autosave_store.AutosaveStore().recover_autosaves()] == ["spiral"]
    live.close()
