import sys
import threading

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication

from perceptron_lab.experiment import edits, plab
from perceptron_lab.experiment.examples import example
from perceptron_lab.gui import crash
from perceptron_lab.gui.about import AboutDialog
from perceptron_lab.gui.app import FileOpenFilter
from perceptron_lab.gui.persistence import autosave_store
from perceptron_lab.version import VERSION


@pytest.fixture
def log(tmp_path, monkeypatch):
    path = tmp_path / "logs" / "errors.log"
    monkeypatch.setattr(crash, "get_log_path", lambda: path)
    for module in (sys, threading):  # Restores the hooks at teardown.
        monkeypatch.setattr(module, "excepthook", module.excepthook)
    return path


def raise_error():
    raise RuntimeError("unexpected failure")


def get_crash_message(driver, trigger_error):
    crash.CrashHandler(driver.window)
    trigger_error()
    driver.wait_until(lambda: driver.window.findChild(crash.CrashDialog))
    driver.process_events()
    (dialog,) = driver.window.findChildren(crash.CrashDialog)
    return dialog.message.text()


def test_about_dialog_shows_version_and_notices(driver):
    menu = driver.window.menus.menus["&Help"]
    for _ in range(2):
        menu.popup(driver.window.pos())
        driver.click_menu_item(menu, "About Perceptron Lab")
    (dialog,) = driver.window.findChildren(AboutDialog)
    assert VERSION in dialog.version.text()
    for credit in ("Lesser General Public License", "Pretendard", "SIL OPEN FONT LICENSE", "Fisher"):
        assert credit in dialog.notices.toPlainText()


def test_uncaught_exception_creates_backup_and_is_logged_once(driver, log):
    driver.window.document.apply_edit(edits.restarted, "Reinitialize weights")
    message = get_crash_message(driver, lambda: [QTimer.singleShot(0, raise_error) for _ in range(3)])
    assert "is safe" in message and str(log) in message
    assert log.read_text().count("RuntimeError: unexpected failure") == 1
    (backup,) = driver.window.files.store.list_backups()
    assert plab.load(backup).network == driver.network


def test_exception_on_another_thread_is_reported(driver, log):
    assert "nothing is lost" in get_crash_message(driver, lambda: threading.Thread(target=raise_error).start())
    assert "raise_error" in log.read_text()


def test_crash_dialog_reports_failed_backup_and_log(driver, log):
    log.parent.touch()
    autosave_store.get_default_directory().touch()
    driver.window.document.apply_edit(edits.restarted, "Reinitialize weights")
    message = get_crash_message(driver, lambda: QTimer.singleShot(0, raise_error))
    assert "could not be kept" in message and "could not be written" in message


def test_file_open_event_opens_file(driver, tmp_path):
    plab.save(example("spiral"), tmp_path / "spiral.plab")
    app = QApplication.instance()
    app.installEventFilter(event_filter := FileOpenFilter(driver.window))
    app.sendEvent(app, QFileOpenEvent(str(tmp_path / "spiral.plab")))
    app.removeEventFilter(event_filter)
    assert driver.network == example("spiral").network
