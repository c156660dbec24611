"""Time each frame of one update played in the window. 60 frames a second allows 16.7 ms.

python benchmarks/playback.py
"""

import time

import numpy as np
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from window import build_spiral, open_window

FRAME_RATE = 60


def measure_frame_times(player) -> np.ndarray:
    """Return the milliseconds of the GUI thread's CPU time for each frame."""
    player.toggle_playing()
    player.seek_time(0)
    QTest.qWait(1000)  # Let the other views finish refining their heatmaps.
    playback, times = player.playback, []
    for position in np.linspace(0, playback.duration, round(FRAME_RATE * playback.duration * playback.phase_seconds)):
        start_time = time.thread_time()
        player.seek_time(float(position))
        QApplication.processEvents()
        times.append(1e3 * (time.thread_time() - start_time))
    return np.array(times)


def main() -> None:
    driver = open_window()
    print(
        "| Network | Frames | Median, ms | 99th percentile, ms | Worst, ms | Over 16.7 ms |\n|---|---|---|---|---|---|"
    )
    for hidden in ([2], [8, 8], [8] * 6, [128, 64]):
        driver.document.open_experiment(build_spiral(hidden), "")
        times = measure_frame_times(driver.ui.diagram.player)
        cells = [len(times), *np.percentile(times, [50, 99, 100]).round(1), (times > 1e3 / FRAME_RATE).sum()]
        print(f"| 2-{'-'.join(map(str, hidden))}-1 | {' | '.join(map(str, cells))} |")
    driver.window.shut_down()


if __name__ == "__main__":
    main()
