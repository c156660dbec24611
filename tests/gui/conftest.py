import gc

import pytest
from PySide6.QtCore import QSettings

from perceptron_lab import translation
from perceptron_lab.experiment.examples import FIRST_EXAMPLE, example
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.main_window import MainWindow
from perceptron_lab.gui.persistence import autosave_store
from tests.support.driver import Driver


@pytest.fixture
def driver(qtbot, tmp_path, monkeypatch):
    """Someone who has just opened the app on a small laptop."""
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path / "settings"))
    monkeypatch.setattr(autosave_store, "get_default_directory", lambda: tmp_path / "unsaved")
    gc.disable()  # As in the app: Qt objects must not be collected on the trainer's thread.
    theme.apply_theme(theme.LIGHT)
    window = MainWindow(Document(example(FIRST_EXAMPLE)))
    window.resize(1280, 640)
    with qtbot.waitActive(window):
        window.show()
        window.activateWindow()
    window_driver = Driver(window)
    window_driver.process_events()
    yield window_driver
    window.shut_down()
    window.hide()
    assert not window.document.trainer.isRunning()
    window.deleteLater()
    translation.set_language("en")
    qtbot.wait(1)
    gc.collect(1)
    gc.enable()
