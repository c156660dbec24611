"""Handling of uncaught exceptions: back up unsaved work, write a log and show a dialog."""

import platform
import sys
import threading
import time
import traceback
from pathlib import Path

import platformdirs
from PySide6.QtCore import QObject, Qt, QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QDialog, QWidget

from perceptron_lab.gui.main_window import MainWindow
from perceptron_lab.gui.widgets.buttons import Button
from perceptron_lab.gui.widgets.labels import Label
from perceptron_lab.gui.widgets.layouts import build_hbox, build_vbox
from perceptron_lab.translation import _
from perceptron_lab.version import VERSION


def get_log_path() -> Path:
    return platformdirs.user_log_path("perceptron-lab", False) / "errors.log"


class CrashHandler(QObject):
    """Installs itself as the exception hook of every thread."""

    _exception_logged = Signal(object)

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        self._seen_stacks: set[tuple[tuple[str, int | None], ...]] = set()
        # Queued, because the exception may have been raised during a paint event.
        self._exception_logged.connect(self._show_dialog, Qt.ConnectionType.QueuedConnection)
        sys.excepthook = lambda _type, error, _traceback: self._handle_exception(error)
        threading.excepthook = lambda arguments: self._handle_exception(arguments.exc_value)

    def _handle_exception(self, error: BaseException | None) -> None:
        if error is None:
            return
        stack = tuple((frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__))
        if stack not in self._seen_stacks:  # A broken view raises on every frame.
            self._seen_stacks.add(stack)
            traceback.print_exception(error)
            self._exception_logged.emit(_write_log(error))

    def _show_dialog(self, log_path: Path | None) -> None:
        if not any(dialog.isVisible() for dialog in self._window.findChildren(CrashDialog)):
            CrashDialog(self._window, self._back_up_work(), log_path).show()

    def _back_up_work(self) -> str:
        files = self._window.files
        files.autosave_work()
        results = files.back_up_unsaved()
        if not results:
            return _("You have no unsaved work, so nothing is lost.")
        if all(results):
            return _("A copy of your work is safe, under File, Open recent.")
        return _("A copy of your work could not be kept. Save it now, with File, Save as.")


def _write_log(error: BaseException) -> Path | None:
    path = get_log_path()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a", encoding="utf-8", errors="backslashreplace") as log:
            print(time.strftime("%Y-%m-%d %H:%M:%S"), f"Perceptron Lab {VERSION}", platform.platform(), file=log)
            print(*traceback.format_exception(error), sep="", file=log)
    except OSError:
        return None
    return path


class CrashDialog(QDialog):
    def __init__(self, parent: QWidget, backup_status: str, log_path: Path | None) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(_("Perceptron Lab"))
        if log_path:
            log_status = _("The details are in this file, which is sent to nobody:\n{path}").format(path=log_path)
        else:
            log_status = _("The details could not be written to {path}.").format(path=get_log_path())
        advice = _("You can carry on. If anything looks wrong, close the app and start it again.")
        self.message = Label("\n\n".join((backup_status, advice, log_status)), word_wrap=True)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.message.setMinimumWidth(440)
        directory_button = Button(_("Show the log's folder"), _open_log_directory, height=32)
        close = Button(_("OK"), self.close, kind="primary", height=32)
        title = Label(_("Something went wrong inside the app. It is not your fault."), bold=True)
        buttons = build_hbox(None, directory_button, close) if log_path else build_hbox(None, close)
        self.setLayout(build_vbox(title, self.message, buttons, spacing=14, margins=(20, 18, 20, 16)))
        close.setDefault(True)
        close.setFocus()


def _open_log_directory() -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(get_log_path().parent))
