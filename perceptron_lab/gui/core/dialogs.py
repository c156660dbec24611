from collections.abc import Iterable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QWidget

from perceptron_lab.gui.base import file_dialog_style, preferences
from perceptron_lab.gui.widgets.buttons import Button
from perceptron_lab.gui.widgets.labels import Label
from perceptron_lab.gui.widgets.layouts import build_hbox, build_vbox
from perceptron_lab.translation import _


def ask_open_path(parent: QWidget, title: str, file_filter: str) -> Path | None:
    """Return the selected file, or None. `file_filter` has the form "Tables (*.csv *.xlsx)"."""
    dialog = QFileDialog(parent, title, _get_last_directory(), file_filter)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    return _run_file_dialog(dialog)


def format_file_filter(title: str, suffixes: Iterable[str]) -> str:
    return f"{title} ({' '.join('*' + suffix for suffix in suffixes)});;" + _("All files") + " (*)"


def ask_save_path(parent: QWidget, title: str, file_filter: str, default_name: str) -> Path | None:
    """Return a path with the suffix of `default_name`, or None. Overwriting a file requires confirmation."""
    suffix = Path(default_name).suffix
    while True:
        dialog = QFileDialog(parent, title, _get_last_directory(), file_filter)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(suffix)
        dialog.selectFile(default_name)
        path = _run_file_dialog(dialog)
        if path is None or path.suffix.lower() == suffix.lower():
            return path
        # Qt adds no default suffix to a name that contains a dot, so it has not checked this path.
        default_name, path = path.name, path.with_name(path.name.rstrip(".") + suffix)
        question, replace = _("{name} already exists. Replace it?").format(name=path.name), _("Replace")
        if not path.exists() or ask_question(parent, question, replace, _("Cancel")) == replace:
            return path


def ask_directory(parent: QWidget, title: str) -> Path | None:
    dialog = QFileDialog(parent, title, _get_last_directory())
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    return _run_file_dialog(dialog)


def _get_last_directory() -> str:
    return str(preferences.open_settings().value("folder", str(Path.home())))


def _run_file_dialog(dialog: QFileDialog) -> Path | None:
    file_dialog_style.style_file_dialog(dialog)
    # Qt's Korean translation lacks these two labels.
    dialog.setLabelText(QFileDialog.DialogLabel.LookIn, _("&Look in:"))
    dialog.setLabelText(QFileDialog.DialogLabel.FileType, _("Files of &type:"))
    path = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
    dialog.deleteLater()
    if path:
        preferences.open_settings().setValue("folder", str(path.parent))
    return path


def ask_question(parent: QWidget, text: str, *answers: str) -> str | None:
    """Return the selected one of `answers`, or None on Escape. The last answer is the default button."""
    dialog = QDialog(parent, Qt.WindowType.Sheet)
    dialog.setWindowTitle(_("Perceptron Lab"))
    buttons = [
        Button(answer, partial(dialog.done, code), kind="primary" if code == len(answers) else "plain", height=32)
        for code, answer in enumerate(answers, start=1)
    ]
    label = Label(text, word_wrap=True)
    label.setMinimumWidth(380)
    dialog.setLayout(build_vbox(label, build_hbox(None, *buttons), spacing=18, margins=(20, 18, 20, 16)))
    buttons[-1].setDefault(True)
    buttons[-1].setFocus()
    result_code = dialog.exec()
    dialog.deleteLater()
    return answers[result_code - 1] if result_code else None


def show_message(parent: QWidget, text: str) -> None:
    ask_question(parent, text, _("OK"))
