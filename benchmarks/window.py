"""Time each gesture in the main window, from its input event to the finished paint.

python benchmarks/window.py [--scale 2] [--only TEXT]
"""

import argparse
import gc
import os
import sys
import tempfile
import time
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
from PySide6.QtCore import QPointF

from perceptron_lab import Network
from perceptron_lab.data.catalog import DATASETS
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.drawing import can_draw_on
from perceptron_lab.data.features import get_column_features
from perceptron_lab.experiment import edits, speed
from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.app import create_application, limit_blas_threads
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.main_window import MainWindow
from perceptron_lab.gui.views.plane.lines import Segment
from perceptron_lab.insight.geometry.decision_lines import compute_line

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.support.driver import Driver

EVENT_COUNT = 100


def build_spiral(hidden, point_count=400):
    network, data = Network.dense([2, *hidden, 1]), DATASETS["spiral"].create_dataset(point_count)
    experiment = replace(example("spiral"), network=network, data=data)
    return edits.with_settings(experiment, batch_size=32, learning_rate=0.003, epochs=None)


def build_mnist_sized():
    rng = np.random.default_rng(0)
    data = Dataset.from_labels(rng.random((1000, 784)), rng.integers(10, size=1000)).with_test_fraction(0.2)
    experiment = Experiment(Network.dense([784, 128, 10], "relu", "softmax"), data, get_column_features(784))
    return edits.with_settings(experiment, batch_size=32, epochs=None)


SCENES = {
    "A gate": lambda: example("and"),
    "2-8-8-8-1": lambda: build_spiral([8] * 3),
    "Six layers of 8": lambda: build_spiral([8] * 6),
    "784-128-10": build_mnist_sized,
    "100,000 points": lambda: build_spiral([8, 8], 100_000),
}


def time_action(driver, action):
    time.sleep(0.002)
    start_time = time.perf_counter()
    action()
    driver.process_events()
    return time.perf_counter() - start_time


def time_drag(driver, widget, start, offset):
    driver.drag(widget, start, start + offset / 4, release=False)
    for i in range(EVENT_COUNT):
        yield time_action(driver, lambda i=i: driver.move_mouse(widget, start + offset * (0.6 + 0.4 * np.sin(i / 4))))
    yield time_action(driver, lambda: driver.release_mouse(widget, start + offset))


def train_for(driver, seconds):
    driver.document.set_options(speed=speed.MAX_SPEED)
    driver.document.start_training()
    driver.wait_until(lambda: driver.experiment.history.last_epoch > 0)
    deadline = time.perf_counter() + seconds
    driver.wait_until(lambda: time.perf_counter() > deadline)
    driver.document.pause_training()


def time_slider_drag(driver):
    control = driver.ui.neuron.rows[0].slider
    return time_drag(driver, control, QPointF(control.width() / 4, 12), QPointF(control.width() / 2, 0))


def time_line_drag(driver):
    unit, plot = driver.network.layers[0].units[0].id, driver.ui.plane.plot
    driver.document.update_selection(units=(unit,))
    segment = Segment.from_line(compute_line(driver.experiment, driver.document.input_slice, unit), plot.transform)
    return time_drag(driver, plot, QPointF(*segment.handles[0]), QPointF(90, 70)) if segment else ()


def time_neuron_drag(driver):
    diagram = driver.ui.diagram
    return time_drag(
        driver, diagram, diagram.network_layout.get_box(driver.network.outputs[0].id).center(), QPointF(-60, 90)
    )


def time_point_painting(driver):
    if can_draw_on(driver.experiment.data):
        driver.document.set_options(tool="spray")
        plot = driver.ui.plane.plot
        driver.process_events()
        yield from time_drag(driver, plot, plot.transform.box.center(), QPointF(160, 120))
        driver.document.set_options(tool=None)


def time_timeline_drag(driver):
    driver.document.apply_edit(edits.restarted, "")
    train_for(driver, 1.0)
    driver.ui.score_pane.show_page(driver.ui.views["loss"])
    driver.process_events()
    chart = driver.ui.views["loss"].chart
    width = chart.epoch_to_x(driver.experiment.history.last_epoch) - chart.epoch_to_x(0)
    return time_drag(driver, chart, QPointF(chart.epoch_to_x(0), 40), QPointF(width, 0))


def time_undo(driver):
    driver.document.apply_edit(edits.restarted, "")
    return [
        time_action(driver, lambda i=i: driver.press_keys("Ctrl+Shift+Z" if i % 2 else "Ctrl+Z")) for i in range(30)
    ]


def time_dataset_switch(driver):
    tiles = [driver.ui.data.tiles[name] for name in ("circle", "xor", "spiral")]
    return [time_action(driver, lambda i=i: driver.click(tiles[i % 3])) for i in range(30)]


def time_calculation_step(driver):
    driver.ui.neuron_pane.show_page(driver.ui.calculation)
    yield from (time_action(driver, lambda: driver.press_keys("F8")) for _step in range(30))
    driver.ui.neuron_pane.show_page(driver.ui.neuron)


def time_training_frame(driver):
    if not driver.experiment.settings.is_perceptron:
        train_for(driver, 0)
        driver.document.start_training()
        driver.document._frame_timer.stop()  # The benchmark triggers each frame.
        for _frame in range(EVENT_COUNT):
            time.sleep(0.006)
            yield time_action(driver, driver.document._on_frame)
        driver.document.pause_training()


GESTURES = (
    time_slider_drag,
    time_line_drag,
    time_neuron_drag,
    time_point_painting,
    time_timeline_drag,
    time_undo,
    time_dataset_switch,
    time_calculation_step,
    time_training_frame,
)


def open_window(scale=1.0):
    """Return a driver for a window of the default size, isolated from the user's preferences."""
    directory = tempfile.mkdtemp()
    os.environ.update(XDG_CONFIG_HOME=directory, XDG_STATE_HOME=directory, QT_SCALE_FACTOR=str(scale))
    create_application()
    gc.disable()
    limit_blas_threads()
    theme.apply_theme(theme.LIGHT)
    window = MainWindow(Document(example("and")))
    window.resize(1440, 880)
    window.show()
    window.activateWindow()
    driver = Driver(window)
    driver.wait_until(window.isActiveWindow)
    import_module("perceptron_lab.gui.views.loss.chart")  # As the app does after its first paint.
    train_for(driver, 0)
    return driver


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--only", default="", help="run only the gestures whose names contain this text")
    options = parser.parse_args()
    driver = open_window(options.scale)
    print(f"| Median / 99th percentile, ms | {' | '.join(SCENES)} |\n|---{'|---:' * len(SCENES)}|")
    for gesture in (candidate for candidate in GESTURES if options.only in candidate.__name__):
        cells = []
        for build in SCENES.values():
            driver.document.open_experiment(build(), "")
            deadline = time.perf_counter() + 0.5
            driver.wait_until(lambda deadline=deadline: time.perf_counter() > deadline)
            times = 1e3 * np.array(list(gesture(driver)))
            cells.append(f"{np.median(times):.0f} / {np.percentile(times, 99):.0f}" if len(times) else "–")
            gc.collect()
        print(
            f"| {gesture.__name__.removeprefix('time_').replace('_', ' ').capitalize()} | {' | '.join(cells)} |",
            flush=True,
        )
    driver.window.shut_down()


if __name__ == "__main__":
    main()
