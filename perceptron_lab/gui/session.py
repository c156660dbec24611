"""The window of `lab.show`, in a child process whose parent waits for the experiment."""

import os
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtWidgets import QApplication

from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.app import create_application, show_window
from perceptron_lab.gui.crash import CrashHandler
from perceptron_lab.gui.main_window import MainWindow
from perceptron_lab.gui.tasks.child_process import is_parent_waiting

_POLL_MS = 100


class Session(QObject):
    """Backs up the work instead of asking to save it, and quits when the parent stops waiting."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        window.installEventFilter(self)
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self._poll_parent)
        self._timer.start()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Close:
            self._window.setFocus()  # Commits a field that is being edited.
            self._window.document.pause_training()
            file_state, experiment = self._window.files.user_work
            # The backup protects a result that the caller does not assign. A named file still gets its question.
            if self._window.files.unsaved and not file_state.path and self._window.files.store.save_backup(experiment):
                file_state.saved = experiment
        return False

    def _poll_parent(self) -> None:
        if not is_parent_waiting():
            self._timer.stop()
            self._window.document.pause_training()
            self._window.files.back_up_unsaved()
            QApplication.exit()


def run_session(experiment: Experiment, directory: Path) -> Experiment | None:
    """Run the window with its file dialogs in `directory`. Return the user's experiment, or None if unchanged."""
    os.chdir(directory)
    app = create_application()
    window = show_window(app, experiment)
    CrashHandler(window)
    Session(window)
    QTimer.singleShot(0, lambda: window.files.recover_work(keep_view=True))
    app.exec()
    _file_state, result = window.files.user_work
    return None if result is experiment else result
