"""Measure the GUI thread's longest block while opening, training on and browsing images.

python benchmarks/image_window.py [DIRECTORY]
"""

import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QPointF, Qt, QTimer
from stalls import run_event_loop, wait_until
from window import open_window

from perceptron_lab.experiment import edits, speed


def measure_blocks(action):
    """Return the intervals of a 2 ms timer during `action`, as (wall-clock, GUI thread CPU) rows in ms."""
    timestamps, timer = [], QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)

    def record_time():
        timestamps.append((time.perf_counter(), time.thread_time()))

    timer.timeout.connect(record_time)
    record_time()
    timer.start()
    action()
    run_event_loop(0.4)
    timer.stop()
    return 1000 * np.diff(timestamps, axis=0)


def generate_actions(driver, directory):
    window, document, ui = driver.window, driver.document, driver.ui
    gallery, drawing, matrix = ui.views["gallery"], ui.views["drawing"], ui.views["mistakes"].matrix

    def read_directory():
        window.open_path(directory)
        wait_until(lambda: not window.importer.is_busy)

    def train():
        document.set_options(speed=speed.MAX_SPEED)
        document.apply_edit(partial(edits.with_settings, epochs=None), "")
        document.start_training()
        run_event_loop(3)
        document.pause_training()

    def scroll_gallery():
        bar = gallery.grid.verticalScrollBar()
        for value in np.linspace(0, bar.maximum(), 20):
            bar.setValue(int(value))
            run_event_loop(0.02)

    def draw_stroke():
        driver.drag(drawing.pad, QPointF(40, 40), QPointF(100, 150))

    def add_drawing():
        driver.select_from_menu(drawing.add_button, f"As class {document.experiment.data.classes[0]}")
        wait_until(lambda: not drawing.updater.is_busy)

    yield "Pick the Digits tile", ui.data.tiles["digits"].click
    yield "Open the digits example", partial(driver.open_example, "digits")
    yield "Train on the digits", train
    yield "Read the directory", read_directory
    yield "Use the images", partial(driver.click, window.importer.accept_button)
    yield "Train", train
    yield "Scroll the gallery", scroll_gallery
    yield "Pick an image", lambda: driver.click(gallery.grid.viewport())
    yield "Worst mistakes", partial(driver.click, gallery.mode_buttons["mistakes"])
    yield "Open the confusion matrix", partial(ui.score_pane.show_page, ui.views["mistakes"])
    yield "Click a cell", lambda: driver.click(matrix, matrix.matrix_layout.get_cell_rect(1, 1).center())
    yield "Open the drawing page", partial(ui.plane_pane.show_page, drawing)
    yield "Draw", draw_stroke
    yield "Add the drawing", add_drawing
    yield "Undo", document.undo


def main():
    driver = open_window()
    run_event_loop(1)
    directory = Path(sys.argv[1] if len(sys.argv) > 1 else "/usr/share/datasets/fashion-mnist")
    print("| Action | Longest block, ms | Its thread's longest CPU time, ms |\n|---|---|---|")
    for name, action in generate_actions(driver, directory):
        wall, cpu = measure_blocks(action).max(axis=0)
        print(f"| {name} | {wall:.0f} | {cpu:.0f} |")
    driver.window.shut_down()
    driver.window.hide()


if __name__ == "__main__":
    main()
