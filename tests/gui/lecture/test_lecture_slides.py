"""Making, editing, presenting and recovering a lecture."""

import pytest
from PySide6.QtCore import QPointF

from perceptron_lab.cli.main import main
from perceptron_lab.experiment.examples import example
from perceptron_lab.gui import app
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.lecture.slide_list import ROW_HEIGHT
from perceptron_lab.gui.main_window import MainWindow
from perceptron_lab.lessons.lecture import load_lecture
from tests.support.dialogs import press_and_answer, queue_answers, set_weight
from tests.support.presentation import map_to_viewport, start_presentation


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "talk.plesson"
    assert main(["lecture", str(path), "--add", "and", "a", "--add", "circle", "b", "--add", "iris", "c"]) == 0
    return path


def get_captions(lecture):
    return [slide.caption for slide in lecture.slides]


def test_slides_restore_their_state_after_saving_and_reopening(driver, tmp_path):
    session, panel, path = driver.window.lecture, driver.window.lecture_panel, tmp_path / "new.plesson"
    assert not panel.isVisible()
    driver.press_keys("Ctrl+Shift+A", "1")
    driver.open_example("xor")
    driver.document.step_training("epoch")
    driver.wait_for_training()
    driver.document.update_selection(units=(driver.find_unit_id("h₂"),), row=2)
    driver.click(driver.ui.plane_pane.tabs[driver.ui.views["surface"]])
    network, selection = driver.network, driver.document.selection
    driver.press_keys("Ctrl+Shift+A", "2", "F9", "Ctrl+Shift+A", "3")
    press_and_answer(driver, "Ctrl+S", path)
    driver.click(panel.buttons["close_lecture"])
    assert not panel.isVisible()
    driver.window.open_path(path)
    assert get_captions(session.lecture) == ["1", "2", "3"] and driver.ui.plane.isVisible()
    driver.press_keys("PgDown")
    assert driver.network == network and driver.experiment.history.last_epoch == 1
    assert driver.document.selection == selection and driver.ui.views["surface"].isVisible()
    assert not driver.ui.diagram.player.playback
    driver.press_keys("PgDown")
    assert driver.ui.diagram.player.playback.row == 2


def test_slides_are_reordered_updated_deleted_and_restored(driver, path):
    session, panel = driver.window.lecture, driver.window.lecture_panel
    driver.window.open_path(path)
    driver.process_events()
    driver.drag(panel.slide_list, QPointF(90, 20), QPointF(90, 20 + 2 * ROW_HEIGHT))
    assert get_captions(session.lecture) == ["b", "c", "a"] and session.index == 2
    set_weight(driver, "3")
    driver.click(panel.buttons["update_slide"])
    driver.click(panel.buttons["delete_slide"])
    assert get_captions(session.lecture) == ["b", "c"]
    driver.click(panel.buttons["undo_slides"])
    driver.enter_text(panel.caption, r"$\frac{1$")
    assert panel.error.isVisible()
    driver.press_keys("Ctrl+S")
    slide = load_lecture(path).slides[2]
    assert slide.caption == r"$\frac{1$" and slide.experiment.network.parameters[0] == 3


def test_closing_asks_about_live_changes_and_unsaved_slides(driver, path):
    driver.window.open_path(path)
    driver.process_events()
    set_weight(driver, "3")
    driver.press_keys("Ctrl+Shift+PgDown")
    questions = press_and_answer(driver, "Ctrl+Q", "Don't update", "Cancel")
    assert "saved state: 2." in questions[0] and "talk.plesson" in questions[1] and driver.window.isVisible()
    path.write_bytes(content := path.read_bytes() + b"\n")
    queue_answers("Update and save", "Keep both")
    assert driver.window.files.confirm_close() and path.read_bytes() == content
    assert load_lecture(path.with_stem("talk (2)")).slides[1].experiment.network.parameters[0] == 3


def test_unsaved_slides_and_live_changes_are_recovered(driver):
    driver.press_keys("Ctrl+Shift+A", "7")
    set_weight(driver, "3")
    files = driver.window.files
    assert files.autosave_timer.isActive()
    files.autosave_work()
    files._worker.run_blocking(lambda: None)
    for store in (files.lectures._store, *files.lectures._live_stores.values()):
        store._lock.unlock()  # As after a crash.
    window = MainWindow(Document(example("or")))
    window.files.recover_work()
    assert get_captions(window.files.lectures.unsaved) == ["7"]
    assert window.document.experiment.network.parameters[0] == 3
    assert sorted(path.suffix for path in window.files.store.list_backups()) == [".plab", ".plesson"]
    window.shut_down()
    window.deleteLater()


def test_clicker_pages_through_live_slides(driver, path):
    app._open_startup_file(driver.window, path, presents=True)
    assert driver.window.presenter.presentation.slide.caption.isVisible()
    driver.window.presenter.toggle_presentation()
    driver.window.activateWindow()
    driver.process_events()
    view, session = start_presentation(driver), driver.window.lecture
    views, caption = view.slide.views, view.slide.caption
    driver.click(view.viewport(), map_to_viewport(view, views.diagram))
    keys = {"Right": 1, "Down": 2, "PgDown": 2, "Up": 1, "Left": 0, "End": 2, "Home": 0, "Space": 1}
    for key, index in keys.items():
        driver.press_keys(key)
        assert session.index == index and caption.text.accessibleName() == "abc"[index]
    driver.press_keys(".")
    assert view.blank_screen.isVisible()
    driver.press_keys("PgDown")
    assert not view.blank_screen.isVisible() and session.index == 1
    driver.press_keys("F5")
    driver.wait_until(lambda: driver.experiment.progress.epoch > 0)
    driver.press_keys("Escape")
    assert view.isVisible() and not driver.document.is_training
    trained = driver.experiment
    driver.press_keys("PgDown")
    assert views.legend.height() > views.legend.sizeHint().height()  # The class names of Iris need two rows.
    driver.press_keys("PgUp")
    assert driver.experiment is trained
    driver.click(view.viewport(), map_to_viewport(view, caption.reset_button))
    assert driver.experiment.progress.epoch == 0 and not caption.reset_button.isVisible()


def test_settings_are_changed_beside_the_boundary_and_the_loss(driver):
    driver.open_example("circle")
    view = start_presentation(driver)
    views = view.slide.views
    assert views.activations.caption.text == "tanh → sigmoid"
    driver.click(view.viewport(), map_to_viewport(view, views.setup_button))
    for name, text in (("sizes", "0.5"), ("sizes", "3-2"), ("learning_rate", "0.2"), ("l2", "0.01")):
        driver.click(view.viewport(), map_to_viewport(view, views.setup.controls[name]))
        driver.press_keys("Ctrl+A", *text, "Return")
    views.setup.data.selected.emit("moons")
    views.setup.activation.selected.emit("relu")
    settings = driver.experiment.settings
    assert (settings.learning_rate, settings.l2, driver.experiment.data.source) == (0.2, 0.01, "moons")
    assert [(len(x.units), x.activations) for x in driver.network.layers[:-1]] == [(3, ["relu"]), (2, ["relu"])]
    assert all(widget.isVisible() for widget in (views.plot, views.legend, views.loss.chart, views.notice))


def test_advice_takes_space_only_when_there_is_a_finding(driver):
    driver.open_example("xor")
    views = start_presentation(driver).slide.views
    assert views.notice.height() == 0
    views.diagram.editor.new_network()
    driver.wait_until(lambda: views.notice.height() > 0, 10)
    assert views.notice.label.text() and views.plot.height() > 3 * views.notice.height()
