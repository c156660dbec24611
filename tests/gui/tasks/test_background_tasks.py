import os
import threading
import time
from concurrent.futures import CancelledError
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QLabel

from perceptron_lab.errors import LabError
from perceptron_lab.experiment import edits, graph_edits, model, plab, speed
from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.training import trained
from perceptron_lab.gui.core import dialogs, score_cache
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.main_window import MainWindow
from perceptron_lab.gui.persistence import file_controller
from perceptron_lab.gui.tasks.child_process import call_in_child
from perceptron_lab.gui.tasks.worker import Worker
from perceptron_lab.lessons import catalog
from perceptron_lab.training.engine import TrainingEngine


def test_worker_runs_tasks_in_order_and_close_waits(driver):
    worker, cancel_event, results = Worker(driver.window, 5), threading.Event(), []
    worker.submit_task(lambda: results.append(cancel_event.wait()), cancel_event)
    worker.submit_task(lambda: results.append("second"))
    worker.close()
    assert results == [True, "second"]
    assert worker.run_blocking(lambda: 7) == 7


def test_child_process_returns_result_raises_lab_error_and_is_cancelable(tmp_path):
    assert call_in_child(os.getpid) != os.getpid()
    with pytest.raises(LabError, match="could not be opened"):
        call_in_child(partial(plab.load, tmp_path / "absent.plab"))
    cancel_event = threading.Event()
    cancel_event.set()
    with pytest.raises(CancelledError):
        call_in_child(partial(time.sleep, 600), cancel_event)


def test_child_exception_is_reported_without_repeating_the_call(tmp_path):
    # A second call would raise FileExistsError instead.
    source = f"import os; os.mkdir({str(tmp_path / 'output')!r}); 1 / 0"
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        call_in_child(partial(exec, source, {}))


def test_child_exit_is_reported_with_its_code():
    source = f"import os; os.getpid() == {os.getpid()} or os._exit(3)"
    with pytest.raises(LabError, match="exit code 3"):
        call_in_child(partial(exec, source, {}))


def test_compile_failure_is_reported_and_training_can_be_retried(driver, monkeypatch):
    def fail_to_compile(engine):
        raise LabError("No kernel.")

    driver.open_example("circle")
    with monkeypatch.context() as patch:
        patch.setattr(TrainingEngine, "compile_kernel", fail_to_compile)
        driver.press_keys("F5")
        driver.wait_until(lambda: driver.popover_text)
        assert "No kernel." in driver.popover_text and not driver.document.is_training
    driver.press_keys("F5")
    driver.wait_until(lambda: driver.experiment.progress.epoch > 0)


def test_edit_in_mid_run_does_not_wait_for_compilation(driver, monkeypatch):
    is_compiling, may_finish, compile_kernel = threading.Event(), threading.Event(), TrainingEngine.compile_kernel

    def compile_when_released(engine):
        is_compiling.set()
        assert may_finish.wait(60)
        compile_kernel(engine)

    monkeypatch.setattr(TrainingEngine, "compile_kernel", compile_when_released)
    driver.open_example("circle")
    layer_count = len(driver.network.layers)
    driver.press_keys("F5")
    driver.wait_until(is_compiling.is_set)
    driver.click(driver.ui.layer_count.add_button)
    assert (len(driver.network.layers), driver.experiment.progress.epoch) == (layer_count + 1, 0)
    may_finish.set()
    driver.wait_until(lambda: driver.experiment.progress.epoch > 0)
    assert len(driver.network.layers) == layer_count + 1


def test_large_file_loads_in_child_process(driver, tmp_path, monkeypatch):
    monkeypatch.setattr(file_controller, "_CHILD_PROCESS_BYTES", 0)
    plab.save(trained(edits.with_settings(example("iris"), epochs=5)), path := tmp_path / "big.plab")
    monkeypatch.chdir(tmp_path)
    driver.window.open_path(path.relative_to(tmp_path))
    opened, saved = driver.experiment, plab.load(path)
    assert (opened.network, opened.settings, opened.score.test) == (
        saved.network,
        saved.settings,
        saved.score.test,
    )
    np.testing.assert_equal(opened.history.series, saved.history.series)
    assert not (driver.experiment.data.inputs.flags.writeable or driver.network.layers[0].values.flags.writeable)
    assert driver.window.files.unsaved is None


def test_large_experiment_saves_in_background(driver, tmp_path, monkeypatch):
    monkeypatch.setattr(file_controller, "_BACKGROUND_SAVE_CELLS", 0)
    messages, document = [], driver.document
    monkeypatch.setattr(dialogs, "show_message", lambda _parent, text: messages.append(text))
    document.undo_stack.file_state.path = path = tmp_path / "usb" / "mine.plab"
    document.apply_edit(edits.restarted, "")
    driver.press_keys("Ctrl+S")
    driver.wait_until(lambda: messages)
    assert "could not be saved" in messages[0] and driver.window.files.unsaved

    path.parent.mkdir()
    requested = driver.experiment
    driver.window.files.save_document()
    document.apply_edit(edits.restarted, "")
    driver.wait_until(lambda: document.undo_stack.file_state.saved is requested)
    assert plab.load(path).network == requested.network
    assert driver.window.files.unsaved is driver.experiment


@pytest.fixture
def slow_score_driver(driver, monkeypatch):
    """Return the driver with the circle example open and scored in the background."""
    monkeypatch.setattr(score_cache, "_SLOW_SCORE_SECONDS", 0)
    driver.open_example("circle")
    return driver


def wait_for_loss(driver):
    driver.wait_until(lambda: driver.document.score_cache.is_current)
    assert driver.document.score.train == replace(driver.experiment).score.train
    return driver.document.score.train.loss


def test_background_score_updates_without_undo_entry(slow_score_driver):
    before, entry_count = wait_for_loss(slow_score_driver), len(slow_score_driver.document.undo_stack.undo_entries)
    slow_score_driver.document.apply_edit(edits.restarted, "")
    shown = slow_score_driver.experiment
    assert slow_score_driver.document.score.train.loss == before != replace(shown).score.train.loss
    slow_score_driver.document.apply_edit(lambda _current: shown, "")
    assert wait_for_loss(slow_score_driver) != before
    assert len(slow_score_driver.document.undo_stack.undo_entries) == entry_count + 1
    slow_score_driver.press_keys("Ctrl+Z")
    assert wait_for_loss(slow_score_driver) == before


def test_background_score_is_current_after_training(slow_score_driver):
    slow_score_driver.document.set_options(speed=speed.MAX_SPEED)
    slow_score_driver.document.start_training()
    slow_score_driver.wait_for_training()
    assert wait_for_loss(slow_score_driver) == trained(example("circle")).score.train.loss


def test_lesson_goals_do_not_use_a_stale_score(slow_score_driver):
    document, step = slow_score_driver.document, catalog.load_lessons()[0].steps[0]
    slow_score_driver.window.lessons.open_lesson(catalog.load_lessons()[0])
    assert document.apply_edit(lambda _current: step.build_solution().experiment, "")
    assert not document.score_cache.is_current and slow_score_driver.window.lessons.is_step_complete


def test_views_do_not_score_on_the_gui_thread(slow_score_driver, monkeypatch):
    wait_for_loss(slow_score_driver)
    threads, compute_score = [], model._compute_score

    def record_thread(experiment):
        threads.append(threading.current_thread())
        return compute_score(experiment)

    monkeypatch.setattr(model, "_compute_score", record_thread)
    for pane in slow_score_driver.ui.panes:
        for page in pane.available_pages:
            pane.show_page(page)
            slow_score_driver.document.apply_edit(edits.restarted, "")
            slow_score_driver.window.grab()
            slow_score_driver.wait_until(lambda: slow_score_driver.document.score_cache.is_current)
    assert threads and threading.main_thread() not in threads


def test_edit_invalidates_only_affected_caches(driver):
    driver.open_example("circle")
    document, first = driver.document, driver.experiment
    first_score, first_names = document.score, first.names
    document.apply_edit(partial(graph_edits.move_units, positions={driver.find_unit_id("h₁"): (0.5, 0.5)}), "")
    document.apply_edit(partial(edits.with_settings, learning_rate=0.5), "")
    assert driver.document.score is first_score and driver.experiment.names is first_names
    for edit in (
        partial(edits.with_settings, loss="squared_error"),
        partial(edits.with_settings, patience=3),
        partial(graph_edits.rename_unit, unit_id=driver.find_unit_id("h₁"), name="mine"),
        edits.restarted,
    ):
        document.apply_edit(edit, "")
        cached, fresh = driver.experiment, replace(driver.experiment)
        assert (document.score.train, cached.names) == (fresh.score.train, fresh.names)
        np.testing.assert_array_equal(cached.targets, fresh.targets)


def test_unpainted_window_has_all_commands(driver):
    window = MainWindow(Document(example("and")))
    assert window.importer and window.menus.actions.keys() == driver.window.menus.actions.keys()
    assert {"import", "present", "quit"} <= window.menus.actions.keys()
    window.shut_down()
    window.deleteLater()


def test_file_dialog_labels_are_translated(driver):
    labels = []

    def read_labels():
        dialog = QApplication.activeModalWidget()
        labels.extend(label.text() for label in dialog.findChildren(QLabel))
        dialog.reject()

    driver.window.switch_language("ko")
    QTimer.singleShot(0, read_labels)
    dialogs.ask_open_path(driver.window, "", "")
    driver.window.switch_language("en")
    assert len(labels) == 3 and not any(label.isascii() for label in labels)


def test_request_is_sent_although_a_cached_property_is_set_during_pickling():
    class CachingPositions(dict):
        def __reduce__(self):
            assert experiment.score  # As the GUI thread does while the worker waits for the pipe.
            return dict, ()

    experiment = replace(example("and"), positions=CachingPositions(), seed=7)
    assert call_in_child(partial(getattr, experiment, "seed")) == 7
