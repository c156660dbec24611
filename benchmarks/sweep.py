"""Time a sweep of 100 spiral runs on one core and on two, and with --window the stalls of the event loop."""

import argparse
import time

import numpy as np
from threadpoolctl import threadpool_limits

import perceptron_lab as lab
from perceptron_lab.experiment.examples import example

VARY, SEED_COUNT = {"optimizer": ["sgd", "momentum", "rmsprop", "adam"]}, 25


def measure_sweep(worker_count):
    start_time = time.perf_counter()
    lab.sweep(example("spiral"), seeds=SEED_COUNT, workers=worker_count, **VARY)
    return time.perf_counter() - start_time


def measure_window():
    """Print the intervals of a 16 ms timer during the Width × depth sweep, which compiles 16 kernels."""
    from PySide6.QtCore import QEventLoop, Qt, QTimer

    from perceptron_lab.gui import app

    window = app.show_window(app.create_application())
    window.document.open_experiment(example("spiral"), "")
    page, loop, times = window.workspace.views["seeds"], QEventLoop(), []
    while True:  # Wait until the process is idle: opening the example imports SciPy on a worker.
        start_time = time.process_time()
        QTimer.singleShot(700, loop.quit)
        loop.exec()
        if time.process_time() - start_time < 0.05:
            break
    timer = QTimer(interval=16, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: times.append((time.perf_counter(), time.thread_time())))
    timer.start()
    page.worker.finished.connect(loop.quit)
    times.append((time.perf_counter(), time.thread_time()))
    page.start_preset(["width", "depth"])
    loop.exec()
    intervals, cpu_times = 1000 * np.diff(times, axis=0).T
    median, high, longest = np.quantile(intervals, [0.5, 0.95, 1])
    print(f"{page.sweep.run_count} runs in {intervals.sum() / 1000:.1f} s")
    print(f"frame interval: median {median:.0f} ms, 95% {high:.0f} ms, longest {longest:.0f} ms (goal under 100)")
    print(f"CPU time of the GUI thread in one interval: at most {cpu_times.max():.0f} ms")
    window.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--window", action="store_true")
    options = parser.parse_args()
    if options.window:
        measure_window()
        return
    threadpool_limits(1, "blas")
    print(f"first sweep, with compilation  {measure_sweep(2):.2f} s")
    one_core_time, two_core_time = np.min(
        [[measure_sweep(1), measure_sweep(2)] for _repeat in range(options.repeats)], axis=0
    )
    print(f"100 runs, one core             {one_core_time:.2f} s")
    print(f"100 runs, two cores            {two_core_time:.2f} s  ({one_core_time / two_core_time:.2f}×, goal 1.7×)")


if __name__ == "__main__":
    main()
