"""End-to-end checks that drive the real window to verify an installation."""

import io
import os
import sys
import time
import traceback
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from PySide6.QtCore import QEventLoop, QSettings, QTimer
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QDialog

from perceptron_lab import translation
from perceptron_lab.data.tables.reading import read_table
from perceptron_lab.data.tables.selection import build_dataset, select_columns
from perceptron_lab.experiment.defaults import build_experiment
from perceptron_lab.experiment.examples import EXAMPLES, example
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.predicting import predict_images
from perceptron_lab.experiment.sweeps.results import sweep
from perceptron_lab.experiment.training import trained
from perceptron_lab.gui import about, app, manual
from perceptron_lab.gui.export.figures import FIGURES
from perceptron_lab.gui.export.offscreen import render_offscreen
from perceptron_lab.gui.main_window import MainWindow
from perceptron_lab.gui.paper.worksheets import encode_worksheets
from perceptron_lab.gui.tasks.child_process import call_in_child
from perceptron_lab.gui.widgets.card import Pane
from perceptron_lab.gui.widgets.labels import Label
from perceptron_lab.interop.export.formats import FORMATS
from perceptron_lab.interop.importing.opening import open_network
from perceptron_lab.lessons.exercise import build_answer_goals, build_exercise
from perceptron_lab.lessons.roster import RosterEntry
from perceptron_lab.paths import RESOURCES
from perceptron_lab.training.separability import separating_line
from perceptron_lab.translation import N_, _

_TIMEOUT_SECONDS = 600  # Covers the first compilation on a slow, busy machine.


def assert_true(condition: object, description: str) -> None:
    if not condition:
        raise AssertionError(description)


def _process_events() -> None:
    loop = QEventLoop()
    QTimer.singleShot(30, loop.quit)
    loop.exec()


def _wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while not condition():
        assert_true(time.monotonic() < deadline, "the window responds before the timeout")
        _process_events()


def _check_examples(window: MainWindow, _directory: Path) -> None:
    _wait_until(window.windowHandle().isExposed)
    assert_true(not about.load_app_icon().pixmap(32).isNull(), "the icon can be drawn")
    assert_true("Qt" in about.read_notices(), "the notices are installed")
    assert_true(manual.show_manual(window).close(), "the manual is installed")
    for name in EXAMPLES:
        window.document.open_experiment(example(name), name)
        _process_events()


def _check_training(window: MainWindow, _directory: Path) -> None:
    document = window.document
    document.open_experiment(example("circle"), "circle")
    window.menus.actions["train"].trigger()
    _wait_until(lambda: document.experiment.progress.epoch >= 40 or not document.is_training)
    document.pause_training()
    initial_error = _compute_error(example("circle"))
    assert_true(_compute_error(document.experiment) < initial_error / 2, "training lowers the error")
    assert_true(call_in_child(os.getpid) != os.getpid(), "a child process can be started")
    assert_true(separating_line([[0, 0], [1, 1]], [0, 1]), "a line separates two points")


def _compute_error(experiment: Experiment) -> float:
    rows = experiment.build_training_data()
    return float(np.mean((experiment.network.predict(rows.x[:]) - rows.targets) ** 2))


def _check_pages(window: MainWindow, _directory: Path) -> None:
    for pane in window.workspace.findChildren(Pane):
        for page, tab in reversed(pane.tabs.items()):
            if tab.isVisible():
                tab.click()
                _process_events()
                assert_true(page.isVisible(), f"the page {tab.text()} shows")


def _check_saving(window: MainWindow, directory: Path) -> None:
    document, path = window.document, directory / "나의 network.plab"
    trained = document.experiment.network
    document.undo_stack.file_state.path = path
    window.menus.actions["save"].trigger()
    document.open_experiment(example("and"), "and")
    window.open_path(path)
    assert_true(document.experiment.network == trained, "the file holds the trained network")


def _check_languages(window: MainWindow, _directory: Path) -> None:
    original_language, titles = translation.get_language(), set()
    for code in translation.LANGUAGES:
        window.switch_language(code)
        _process_events()
        titles.add(window.menuBar().actions()[0].text())
    window.switch_language(original_language)
    assert_true(len(titles) == len(translation.LANGUAGES), "each language has its own menu titles")


def _check_tables(_window: MainWindow, directory: Path) -> None:
    iris = read_table(RESOURCES / "data" / "iris.csv")
    experiment = build_experiment(build_dataset(iris, select_columns(iris, "species")))
    assert_true(experiment.data.inputs.shape == (150, 4), "the iris table has 150 rows of 4 inputs")
    text, workbook = directory / "표.csv", directory / "표.xlsx"
    text.write_bytes("길이;종류\n1,5;사과\n2,5;배\n3,5;사과\n".encode("cp949"))
    workbook.write_bytes(_build_workbook([("길이", "종류"), ("1.5", "사과"), ("2.5", "배"), ("3.5", "사과")]))
    for path in (text, workbook):
        table = read_table(path)
        inputs = build_dataset(table, select_columns(table, "종류", ["길이"])).inputs
        assert_true(inputs.ravel().tolist() == [1.5, 2.5, 3.5], f"{path.name} is read as written")


def _build_workbook(rows: list[tuple[str, str]]) -> bytes:
    """Return a minimal .xlsx file that contains `rows`."""
    cell = '<c t="inlineStr"><is><t>{}</t></is></c>'
    cells = "".join(f"<row>{''.join(map(cell.format, row))}</row>" for row in rows)
    namespace = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = f'<Relationships><Relationship Id="r" Type="{namespace}/{{}}" Target="{{}}"/></Relationships>'
    parts = {
        "_rels/.rels": link.format("officeDocument", "xl/workbook.xml"),
        "xl/_rels/workbook.xml.rels": link.format("worksheet", "worksheets/sheet1.xml"),
        "xl/workbook.xml": f'<workbook><sheets><sheet xmlns:r="{namespace}" name="s" r:id="r"/></sheets></workbook>',
        "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{cells}</sheetData></worksheet>",
    }
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return content.getvalue()


def _check_exports(window: MainWindow, _directory: Path) -> None:
    experiment = window.document.experiment
    outputs = {name: exporter.serialize(experiment, False) for name, exporter in FORMATS.items()}
    assert_true(all(outputs.values()), "no export is empty")
    program: dict[str, Any] = {"__name__": "exported"}
    exec(outputs["numpy"], program)
    inputs = experiment.data.inputs
    assert_true(np.allclose(program["predict"](inputs), experiment.predict(inputs)), "the exported code matches")
    for name, suffix in [*((name, suffix) for name in FIGURES for suffix in (".png", ".svg")), ("run", ".gif")]:
        image = QImage.fromData(render_offscreen(experiment, name, suffix, False, False))
        assert_true(not image.isNull(), f"{name}{suffix} is a valid image")


def _check_network_import(window: MainWindow, directory: Path) -> None:
    experiment, path = window.document.experiment, directory / "network.onnx"
    path.write_bytes(FORMATS["onnx"].serialize(experiment, False))
    imported, _notes = open_network(path)
    inputs = experiment.data.inputs
    is_equal = np.allclose(imported.network.predict(inputs), experiment.predict(inputs), atol=1e-4)
    assert_true(is_equal, "the imported ONNX network predicts as the exported one")


def _check_sweeps(_window: MainWindow, _directory: Path) -> None:
    result = sweep(_limit_epochs(example("circle"), 5), seeds=2, learning_rate=[0.01, 0.1])
    errors = {_compute_error(trial.experiment) for trial in result.trials}
    assert_true(len(errors) == 4, "2 seeds and 2 learning rates give 4 different networks")


def _limit_epochs(experiment: Experiment, epoch_count: int) -> Experiment:
    return replace(experiment, settings=replace(experiment.settings, epochs=epoch_count))


def _check_digits(window: MainWindow, directory: Path) -> None:
    experiment = trained(_limit_epochs(example("digits"), 3))
    window.document.open_experiment(experiment, "digits")
    _check_pages(window, directory)
    picture = Image.new("L", (120, 120), "white")
    picture.paste("black", (55, 20, 65, 100))
    for suffix in (".png", ".jpg", ".bmp", ".gif", ".tiff", ".webp"):
        picture.save(path := directory / f"one{suffix}")
        assert_true(predict_images(experiment, path) == ["1"], f"the vertical stroke in {path.name} is read as 1")


def _check_pdfs(_window: MainWindow, _directory: Path) -> None:
    start = example("xor")
    lesson = build_exercise("XOR", "$z = wx + b$", start, build_answer_goals(start, ["sum", "output"], 1, 0.01))
    for is_key in (False, True):
        content = encode_worksheets(lesson, [RosterEntry("김하나", "1")], is_key)
        assert_true(content.startswith(b"%PDF") and b"/FontFile" in content, "the PDF embeds its fonts")


def _check_lessons(window: MainWindow, _directory: Path) -> None:
    paths = sorted(RESOURCES.glob("lessons/*.plesson"))
    assert_true(paths, "the lessons are installed")
    for path in paths:
        before = window.document.permissions
        window.open_path(path)
        _process_events()
        assert_true(window.document.permissions is not before, f"{path.name} opens")


CHECKS = {
    N_("Open the window and every example"): _check_examples,
    N_("Train a network"): _check_training,
    N_("Show every page"): _check_pages,
    N_("Save and reopen"): _check_saving,
    N_("Switch the language"): _check_languages,
    N_("Read tables"): _check_tables,
    N_("Run each export"): _check_exports,
    N_("Import a network"): _check_network_import,
    N_("Run a sweep"): _check_sweeps,
    N_("Recognize handwritten digits"): _check_digits,
    N_("Make a worksheet as a PDF"): _check_pdfs,
    N_("Lessons"): _check_lessons,
}


def run_checks(directory: Path) -> Iterator[tuple[str, str]]:
    """Yield each check's title and its tracebacks, if any. Files and preferences are written to `directory`."""
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(directory))
    errors: list[str] = []
    sys.excepthook = lambda _type, error, _traceback: errors.extend(traceback.format_exception(error))
    window = app.show_window(app.create_application())
    dialog_timer = QTimer(window, interval=200)
    dialog_timer.timeout.connect(_reject_modal_dialog)
    dialog_timer.start()
    try:
        for title, check in CHECKS.items():
            try:
                check(window, directory)
            except Exception:
                errors.append(traceback.format_exc())
            yield _(title), "".join(errors)
            errors.clear()
    finally:
        window.hide()
        window.shut_down()


def _reject_modal_dialog() -> None:
    """Close any modal dialog and raise its text: it indicates a failure and would block the test."""
    if isinstance(dialog := QApplication.activeModalWidget(), QDialog):
        dialog.reject()
        raise AssertionError(" ".join(label.text() for label in dialog.findChildren(Label)))
