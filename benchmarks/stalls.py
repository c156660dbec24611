"""Measure the longest event-loop stall of each expensive action. Called by runtime.py."""

import tempfile
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PySide6.QtCore import QEventLoop, QPointF, Qt, QTimer

from perceptron_lab.data.features import Feature
from perceptron_lab.experiment import edits, graph_edits, speed
from perceptron_lab.experiment.examples import example
from perceptron_lab.gui.core import dialogs
from perceptron_lab.network.edits import set_values

TABLES = {"A small table": (400, 2, 2), "1,000,000 × 4": (1_000_000, 4, 2), "5,000 × 784": (5000, 784, 10)}


def run_event_loop(seconds):
    loop = QEventLoop()
    QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec()


def wait_until(condition):
    while not condition():
        run_event_loop(0.02)


def measure_longest_stall(action):
    """Return the longest interval of a 2 ms timer, from the start of `action` until 0.6 s after it returns."""
    timestamps, timer = [time.perf_counter()], QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: timestamps.append(time.perf_counter()))
    timer.start()
    action()
    run_event_loop(0.6)
    timer.stop()
    return np.diff(timestamps).max()


def write_table(path, row_count, column_count, class_count):
    rng = np.random.default_rng(0)
    x = rng.integers(256, size=(row_count, column_count))
    labels = np.minimum(x[:, :2].sum(axis=1) * class_count // 510, class_count - 1)
    names = ",".join([*(f"c{i}" for i in range(column_count)), "class"])
    np.savetxt(path, np.column_stack([x, labels]), "%d", ",", header=names, comments="")


def enter_data_value(driver, field, value):
    panel = driver.ui.data
    getattr(panel, field).entered.emit(value)
    wait_until(lambda: not panel.updater.is_busy)


def generate_view_actions(driver):
    """Yield (name, action) for the actions that leave the experiment unchanged."""
    ui, document = driver.ui, driver.document
    plot = ui.plane.plot
    yield "Swap the axes", lambda: document.set_options(axes=document.input_slice.axes[::-1])
    yield "Point at the plot", partial(driver.move_mouse, plot)
    yield "Click a point", lambda: driver.click(plot, QPointF(*plot.positions[0].tolist()))
    yield "Zoom", partial(plot.move_camera, 2, QPointF(plot.rect().center()), QPointF())
    yield "Fit", plot.fit_view
    for pane in ui.panes[1:]:
        for page in pane.available_pages[::-1]:
            yield f"Tab: {pane.tabs[page].text()}", partial(pane.show_page, page)


def generate_actions(driver, table):
    """Yield (name, action) in the order of a typical session with `table`."""
    window, document = driver.window, driver.document
    saved_path = table.with_suffix(".plab")

    def open_table():
        window.open_path(table)
        wait_until(lambda: not window.importer.is_busy)

    def choose_target():
        target = window.importer.target_form.target
        target.selected.emit(len(target.choices) - 1)
        wait_until(lambda: not window.importer.is_busy)

    def start_training():
        document.set_options(speed=speed.MAX_SPEED)
        document.apply_edit(partial(edits.with_settings, epochs=None, patience=None), "")
        document.start_training()
        wait_until(lambda: driver.experiment.history.last_epoch > 1)

    def set_weight():
        weight = driver.network.get_parameters(driver.network.outputs[0].id)[0]
        document.apply_edit(edits.on_network(set_values, {weight: 0.5}), "")

    def save_file():
        document.undo_stack.file_state.path = saved_path
        window.files.save_document()
        wait_until(lambda: window.files.unsaved is None)

    def write_autosave():
        window.files.autosave_work()
        window.files.populate_recent_menu(window.recent_menu)  # Blocks until the write finishes.

    def run_export(*titles):
        button = driver.ui.toolbar.export
        menu = button.button.menu()
        menu.aboutToShow.emit()
        for title in titles:
            item = next(action for action in menu.actions() if action.text().startswith(title))
            menu = item.menu()
        with (
            patch.object(dialogs, "ask_save_path", lambda *arguments: table.with_name(arguments[-1])),
            patch.object(dialogs, "ask_open_path", lambda *_arguments: table),
        ):
            item.trigger()
        wait_until(lambda: not button.exporter.is_busy)

    yield "Read the table", open_table
    yield "Choose its target", choose_target
    yield "Use it", lambda: window.importer.accept_button.click()
    yield "Start training", start_training
    yield "Set a weight mid-training", set_weight
    yield "Add a neuron mid-training", lambda: document.apply_edit(graph_edits.add_neuron, "")
    yield "Pause", document.pause_training
    yield "Undo", document.undo
    yield "Go back in time", lambda: document.seek_epoch(1)
    yield "Change the test share", partial(enter_data_value, driver, "test_percent", 30)
    for name, is_used in (("Add a feature", True), ("Remove the feature", False)):
        edit = partial(edits.with_feature, feature=Feature("sine", (0,)), is_used=is_used)
        yield name, partial(document.apply_edit, edit, "")
    yield "Stop early", partial(document.apply_edit, partial(edits.with_settings, patience=5), "")
    yield from generate_view_actions(driver)
    for name in ("Present", "Stop presenting"):
        yield name, lambda: window.menus.actions["present"].trigger()
    yield "Autosave", write_autosave
    yield "Save", save_file
    yield "Open an example", lambda: document.open_experiment(example("and"), "")
    yield "Open the saved file", partial(window.open_path, saved_path)
    for name in ("Dark theme", "Light theme"):
        yield name, lambda: window.menus.actions["dark"].trigger()
    for name, code in (("Korean", "ko"), ("English", "en")):
        yield name, partial(window.switch_language, code)
    for figure in ("Diagram", "Plot", "Loss curve"):
        for kind in ("Copy", "PNG", "SVG"):
            yield f"{figure}: {kind}", partial(run_export, figure, kind)
    for kind in ("GIF", "NumPy", "PyTorch", "ONNX", "Data", "Predict"):
        yield f"Export: {kind}", partial(run_export, kind)


def measure_stalls(driver):
    cells = {}
    with tempfile.TemporaryDirectory() as directory:
        for index, shape in enumerate(TABLES.values()):
            table = Path(directory) / f"table-{index}.csv"
            write_table(table, *shape)
            for name, action in generate_actions(driver, table):
                cells.setdefault(name, ["–"] * len(TABLES))[index] = f"{1e3 * measure_longest_stall(action):.0f}"
    print(f"| Longest stall, ms | {' | '.join(TABLES)} |\n|---{'|---:' * len(TABLES)}|")
    for name, row in cells.items():
        print(f"| {name} | {' | '.join(row)} |")
