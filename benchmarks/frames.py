"""Compare the frame time at maximum training speed with the same redraws without training.

python benchmarks/frames.py
"""

import gc
import statistics
import time
from dataclasses import replace

from PySide6.QtWidgets import QApplication
from window import build_spiral, open_window

from perceptron_lab.gui.core.document import Document

FRAME_COUNT, ROUND_COUNT = 40, 4


def time_frame(document: Document, update_experiment) -> float:
    time.sleep(0.009)
    start_time = time.perf_counter()
    update_experiment()
    document.changed.emit()
    QApplication.processEvents()
    return time.perf_counter() - start_time


def measure_frame_times(document: Document) -> tuple[float, float]:
    busy, idle = [], []
    for _round in range(ROUND_COUNT):
        document.start_training()
        document._frame_timer.stop()  # The benchmark triggers each frame.
        while document.trainer.job.latest is None:
            time.sleep(0.01)
        experiments = []
        for _frame in range(FRAME_COUNT):
            busy.append(time_frame(document, document._poll_trainer))
            experiments.append(document.experiment)
        document.pause_training()
        document.begin_gesture("")  # A gesture selects the same reduced resolution as training.
        for experiment in experiments:
            uncached = replace(experiment, network=experiment.network.with_parameters(experiment.network.parameters))
            idle.append(time_frame(document, lambda uncached=uncached: setattr(document, "experiment", uncached)))
        document.end_gesture()
        gc.collect()
    return statistics.median(busy), statistics.median(idle)


def main() -> None:
    driver = open_window()
    print("| Network | Training, ms | Not training, ms | Ratio |\n|---|---|---|---|")
    for hidden in ([4, 2], [8, 8], [8, 8, 8], [8] * 6):
        driver.document.open_experiment(build_spiral(hidden), "")
        busy, idle = measure_frame_times(driver.document)
        print(f"| 2-{'-'.join(map(str, hidden))}-1 | {1e3 * busy:.1f} | {1e3 * idle:.1f} | {busy / idle:.2f} |")
    driver.window.shut_down()


if __name__ == "__main__":
    main()
