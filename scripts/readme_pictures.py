"""Record the README's images from the main window.

python scripts/readme_pictures.py
"""

import os
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from PIL import Image

from perceptron_lab.gui import app
from perceptron_lab.gui.base import theme

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))
from tests.support.drawing import draw_strokes  # noqa: E402
from tests.support.driver import Driver  # noqa: E402

OUTPUT_DIRECTORY = ROOT / "docs" / "pictures"
DIGIT_POINTS = [
    *((0.3, 0.22), (0.44, 0.15), (0.6, 0.17), (0.66, 0.3), (0.59, 0.42), (0.45, 0.48)),
    *((0.62, 0.53), (0.7, 0.66), (0.62, 0.8), (0.45, 0.85), (0.28, 0.78)),
]


def capture_frame(driver, delay=0.0):
    deadline = time.monotonic() + delay
    driver.wait_until(lambda: time.monotonic() > deadline)
    image = driver.window.grab().toImage()
    return Image.frombytes("RGB", image.size().toTuple(), bytes(image.constBits()), "raw", "BGRX")


def open_tab(driver, pane, view_id):
    driver.click(pane.tabs[driver.ui.views[view_id]])


def record_spiral_training(driver):
    driver.open_example("spiral")
    driver.train_to_completion()
    last_epoch = driver.experiment.progress.epoch
    yield capture_frame(driver, 1.0), 1200  # The first frame is also the still preview.
    for epoch in [0, *range(120, 400, 40), 480, last_epoch]:
        driver.document.seek_epoch(epoch)
        driver.wait_for_training()
        yield capture_frame(driver, 0.3), 1200 if epoch == last_epoch else 170


def record_update(driver):
    driver.open_example("backprop-step")
    driver.ui.network_pane.toggle_maximized()
    driver.press_keys("F9", "F9")
    player = driver.ui.diagram.player
    for tick in range(4 * player.playback.duration):
        player.seek_time(tick / 4)
        yield capture_frame(driver, 0.05), 190
    player.seek_time(player.playback.duration)
    yield capture_frame(driver, 0.05), 1500
    driver.ui.network_pane.toggle_maximized()


def record_sweep(driver):
    driver.open_example("spiral")
    open_tab(driver, driver.ui.score_pane, "seeds")
    driver.click(driver.find_button("Optimizers"))
    driver.wait_until(lambda: not driver.ui.views["seeds"].worker.is_busy)
    yield capture_frame(driver, 2.0), 2500
    driver.ui.score_pane.toggle_maximized()
    open_tab(driver, driver.ui.score_pane, "loss")


def record_digit(driver):
    driver.open_example("digits")
    driver.train_to_completion()
    yield capture_frame(driver, 1.0), 1500
    open_tab(driver, driver.ui.plane_pane, "drawing")
    for stroke in pairwise(DIGIT_POINTS):
        draw_strokes(driver, [stroke])
        yield capture_frame(driver, 0.2), 2500 if stroke[1] == DIGIT_POINTS[-1] else 150


def main():
    directory = tempfile.mkdtemp()  # Isolates the user's preferences and autosaves.
    os.environ.update(XDG_CONFIG_HOME=directory, XDG_STATE_HOME=directory, LANGUAGE="en")
    window = app.show_window(app.create_application())
    window.resize(1280, 680)
    window.activateWindow()
    driver = Driver(window)
    driver.wait_until(window.isActiveWindow)
    scenes = record_spiral_training, record_update, record_sweep, record_digit
    frames, durations = zip(*(frame for record_scene in scenes for frame in record_scene(driver)), strict=True)
    frames[0].save(
        OUTPUT_DIRECTORY / "tour.webp",
        save_all=True,
        append_images=frames[1:],
        duration=durations,
        quality=80,
        kmax=0,  # No key frames, so each frame stores only what changed.
    )

    theme.apply_theme(theme.DARK)
    window.switch_language("ko")
    capture_frame(driver, 1.0)
    open_tab(driver, driver.ui.plane_pane, "gallery")
    capture_frame(driver, 1.0).save(OUTPUT_DIRECTORY / "korean.png", optimize=True)
    window.shut_down()


if __name__ == "__main__":
    main()
