"""Measure the app's time to first paint, idle CPU, training speed, auto-retrain rate, stalls and memory.

python benchmarks/runtime.py [--minutes 10] [--only TEXT]
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QPointF
from stalls import measure_stalls, run_event_loop
from window import open_window

import perceptron_lab as lab
from perceptron_lab.experiment import edits, speed
from perceptron_lab.experiment.examples import EXAMPLES, example
from perceptron_lab.gui.base.garbage_collector import GarbageCollector

# Each program ends as soon as its window has been painted.
EXIT_AFTER_PAINT = """
import os
from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtWidgets import QMainWindow
class PaintFilter(QObject):
    def eventFilter(self, watched, event):
        if event.type() == QEvent.Type.Expose:  # Qt paints as it handles this.
            QTimer.singleShot(0, lambda: os._exit(0))
        return False
paint_filter, show = PaintFilter(), QMainWindow.show
QMainWindow.show = lambda self: (show(self), self.windowHandle().installEventFilter(paint_filter))
"""
BASELINE_PROGRAM = """
from PySide6.QtWidgets import QApplication
import pyqtgraph
app, window = QApplication([]), QMainWindow()
window.setCentralWidget(pyqtgraph.PlotWidget())
window.resize(1440, 880)
window.show()
app.exec()
"""
APP_PROGRAM = "from perceptron_lab.cli.main import main; main([])"


def measure_first_paint():
    times = {BASELINE_PROGRAM: [], APP_PROGRAM: []}
    for program in [BASELINE_PROGRAM, APP_PROGRAM] * 9:
        with tempfile.TemporaryDirectory() as directory:
            environment = os.environ | {"XDG_CONFIG_HOME": directory, "XDG_STATE_HOME": directory}
            environment.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed app has its bytecode.
            start_time = time.perf_counter()
            subprocess.run([sys.executable, "-c", EXIT_AFTER_PAINT + program], check=True, env=environment, timeout=60)
            times[program].append(time.perf_counter() - start_time)
    baseline, actual = map(statistics.median, times.values())
    print(f"First paint: {actual:.2f} s, against {baseline:.2f} s for a bare window: {actual / baseline:.2f}×")


def measure_idle_cpu(driver):
    run_event_loop(5)
    start_time = time.process_time()
    run_event_loop(5)
    print(f"Idle: {1e3 * (time.process_time() - start_time):.0f} ms of CPU in 5 s")


def start_endless_run(driver, experiment):
    driver.document.open_experiment(edits.with_settings(experiment, epochs=None), "")
    driver.document.set_options(speed=speed.MAX_SPEED)
    driver.document.start_training()


def measure_max_speed(driver):
    for hidden in ([4, 2], [8] * 6):
        experiment = replace(example("spiral"), network=lab.Network.dense([2, *hidden, 1]))
        experiment = edits.with_settings(experiment, optimizer="sgd", batch_size=10, learning_rate=0.003)
        start_endless_run(driver, experiment)
        run_event_loop(1)
        first_epoch, start_time = driver.experiment.progress.epoch, time.perf_counter()
        run_event_loop(3)
        epochs, seconds = driver.experiment.progress.epoch - first_epoch, time.perf_counter() - start_time
        driver.document.pause_training()
        run_event_loop(0.5)
        rows, start_time = experiment.build_training_data(), time.perf_counter()
        x, targets = rows.x[: rows.train_count], rows.targets[: rows.train_count]
        lab.train(experiment.network, x, targets, batch_size=10, learning_rate=0.003, epochs=epochs)
        fraction = (time.perf_counter() - start_time) / seconds
        print(f"Maximum speed in the window, {experiment.network}: {fraction:.0%} of lab.train")


def measure_auto_retrain(driver):
    driver.document.open_experiment(example("circle"), "")
    driver.document.set_auto_retrain(True)
    run_event_loop(0.5)
    plot, fits = driver.ui.plane.plot, set()
    train = driver.experiment.splits.train
    start = QPointF(*plot.positions[train[driver.experiment.data.labels[train, 0].argmax()]].tolist())
    driver.drag(plot, start, start + QPointF(20, 0), release=False)
    start_time = time.perf_counter()
    while (elapsed := time.perf_counter() - start_time) < 3:
        driver.move_mouse(plot, start + QPointF(60 * np.cos(3 * elapsed), 60 * np.sin(3 * elapsed)))
        run_event_loop(0.008)  # A mouse reports 125 times a second.
        fits.add(driver.network.parameters.tobytes())
    driver.release_mouse(plot)
    print(f"Instant mode, dragging a point of the circle: {len(fits) / 3:.0f} refits a second")


def get_resident_megabytes():
    with open("/proc/self/statm") as status:  # noqa: PTH123
        return int(status.read().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def measure_memory(driver, minutes):
    for name in EXAMPLES:
        start_endless_run(driver, example(name))
        run_event_loop(0.4)
    print(f"Memory after training every example: {get_resident_megabytes():.0f} MB")
    start_endless_run(driver, example("spiral"))
    sizes = []
    for _tenth in range(10):
        run_event_loop(6 * minutes)
        sizes.append(f"{get_resident_megabytes():.0f}")
    epochs = driver.experiment.progress.epoch
    print(f"Memory through {minutes:g} minutes ({epochs:,} epochs): {', '.join(sizes)} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10, help="duration of the memory run (Linux); 0 skips it")
    parser.add_argument("--only", default="", help="run only the measurements whose names contain this text")
    options = parser.parse_args()
    if options.only in measure_first_paint.__name__:
        measure_first_paint()
    driver = open_window()
    driver.document.changed.connect(GarbageCollector(driver.window).schedule_collection)
    for measure in (measure_idle_cpu, measure_max_speed, measure_auto_retrain):
        if options.only in measure.__name__:
            measure(driver)
    if options.minutes and options.only in measure_memory.__name__:
        measure_memory(driver, options.minutes)
    if options.only in measure_stalls.__name__:  # Last, because its large tables stay on the undo stack.
        measure_stalls(driver)
    driver.window.shut_down()


if __name__ == "__main__":
    main()
