import os
import signal
import sys
from functools import partial
from importlib import import_module
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication

from perceptron_lab.experiment.examples import FIRST_EXAMPLE, example
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.about import load_app_icon
from perceptron_lab.gui.base import fcitx, preferences, theme
from perceptron_lab.gui.base.garbage_collector import GarbageCollector
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.crash import CrashHandler
from perceptron_lab.gui.main_window import MainWindow

_PRELOAD_DELAY_MS = 250


class FileOpenFilter(QObject):
    """Opens the files that macOS passes as application events instead of command-line arguments."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent):
            self._window.open_path(Path(event.file()))
            return True
        return False


def list_qt_arguments() -> list[str]:
    """Return Qt's `argv`. Cocoa resends the process's arguments as file-open events, and Qt drops those in `argv`."""
    arguments = sys.orig_argv[1:] if sys.platform == "darwin" else []
    return ["perceptron-lab", *(item for item in arguments if not item.startswith("-"))]  # Qt would parse options.


def create_application() -> QApplication:
    uses_fcitx = fcitx.add_ibus_fallback(os.environ)
    app = QApplication(list_qt_arguments())
    if uses_fcitx:
        app.focusObjectChanged.connect(fcitx.KeyOrderFilter(app).watch_object)
    app.setDesktopFileName("perceptron-lab")  # Wayland finds the icon by this name.
    app.setWindowIcon(load_app_icon())
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Qt's event loop does not run Python's signal handler.
    sys.setswitchinterval(0.0003)  # The GUI thread waits this long for the GIL, many times per frame.
    return app


def show_window(app: QApplication, experiment: Experiment | None = None) -> MainWindow:
    preferences.apply_preferred_language()
    theme.apply_theme(preferences.get_preferred_theme())
    document = Document(experiment or example(FIRST_EXAMPLE))
    window = MainWindow(document)
    preferences.restore_window_size(window)
    window.show()
    document.changed.connect(GarbageCollector(app).schedule_collection)
    app.aboutToQuit.connect(window.shut_down)
    QTimer.singleShot(_PRELOAD_DELAY_MS, document.trainer.ensure_started)
    QTimer.singleShot(_PRELOAD_DELAY_MS, limit_blas_threads)
    QTimer.singleShot(_PRELOAD_DELAY_MS, partial(import_module, "perceptron_lab.gui.views.loss.chart"))
    return window


def limit_blas_threads() -> None:
    """Use one BLAS thread: the matrices are small, and threads that wait for a busy core delay a frame."""
    import threadpoolctl

    threadpoolctl.threadpool_limits(1, "blas")


def run_app(experiment: Experiment | None = None, path: Path | None = None, presents: bool = False) -> int:
    """Run the event loop and return its exit code. `path` is opened as by File, Open; `presents` presents it."""
    app = create_application()
    window = show_window(app, experiment)
    CrashHandler(window)
    if app.platformName() == "cocoa":  # The filter runs for every event, so only macOS installs it.
        app.installEventFilter(FileOpenFilter(window))
    QTimer.singleShot(0, partial(_open_startup_file, window, path, experiment is not None, presents))
    return app.exec()


def _open_startup_file(
    window: MainWindow, path: Path | None, has_experiment: bool = False, presents: bool = False
) -> None:
    if path:
        window.open_path(path)
    is_other_page = window.pages.current is not window.pages.home  # macOS passes files as events, not as `path`.
    window.files.recover_work(keep_view=has_experiment or path is not None or is_other_page)
    if presents and not is_other_page:
        window.presenter.toggle_presentation()
