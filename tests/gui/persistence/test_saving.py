import subprocess
import sys

import pytest

from perceptron_lab.experiment import plab
from perceptron_lab.experiment.examples import example
from perceptron_lab.gui.persistence import autosave_store
from tests.support.dialogs import press_and_answer, set_weight


def test_save_open_and_recent(driver, tmp_path):
    set_weight(driver, "0.25")
    press_and_answer(driver, "Ctrl+S", tmp_path / "mine")
    assert driver.window.windowTitle() == "mine.plab – Perceptron Lab"
    set_weight(driver, "0.75")
    assert "•" in driver.window.windowTitle()
    driver.press_keys("Ctrl+S")
    assert plab.load(tmp_path / "mine.plab").network.parameters[0] == 0.75

    driver.open_example("circle")
    press_and_answer(driver, "Ctrl+O", tmp_path / "mine.plab")
    assert driver.network.parameters[0] == 0.75
    driver.window.recent_menu.aboutToShow.emit()
    assert driver.window.recent_menu.actions()[0].text().startswith("mine.plab")


def test_opening_example_resets_save_path(driver, tmp_path):
    press_and_answer(driver, "Ctrl+S", tmp_path / "mine")
    driver.open_example("circle")
    press_and_answer(driver, "Ctrl+S", tmp_path / "other")
    assert plab.load(tmp_path / "mine.plab").data.source == "and"
    driver.press_keys("Ctrl+Z")
    assert driver.window.windowTitle().startswith("mine.plab")


def test_closing_asks_and_a_failed_save_keeps_the_window_open(driver, tmp_path):
    (tmp_path / "usb").mkdir()
    press_and_answer(driver, "Ctrl+S", tmp_path / "usb" / "mine")
    set_weight(driver, "0.25")
    assert press_and_answer(driver, "Ctrl+Q", "Cancel") == ["Save the changes to mine.plab?"]
    (tmp_path / "usb").rename(tmp_path / "gone")
    assert "could not be saved" in press_and_answer(driver, "Ctrl+Q", "Save", "OK")[1]
    assert driver.window.isVisible()
    (tmp_path / "gone").rename(tmp_path / "usb")
    press_and_answer(driver, "Ctrl+Q", "Save")
    assert not driver.window.isVisible()
    assert plab.load(tmp_path / "usb" / "mine.plab").network.parameters[0] == 0.25


@pytest.mark.parametrize("content", [b"hello", b'{"format":"perceptron-lab","version":1}'])
def test_invalid_file_leaves_document_unchanged(driver, tmp_path, content):
    (tmp_path / "bad.plab").write_bytes(content)
    set_weight(driver, "0.25")
    before = driver.experiment
    assert "bad.plab is" in press_and_answer(driver, "Ctrl+O", tmp_path / "bad.plab", "OK")[0]
    assert driver.experiment is before


def test_replaced_work_is_listed_in_recent_menu(driver):
    set_weight(driver, "0.25")
    driver.open_example("circle")
    driver.window.recent_menu.aboutToShow.emit()
    (action,) = [candidate for candidate in driver.window.recent_menu.actions() if "Unsaved work" in candidate.text()]
    action.trigger()
    assert driver.network.parameters[0] == 0.25


def test_recovery_skips_locked_autosaves(driver):
    live = autosave_store.AutosaveStore()
    live.autosave_experiment(example("moons"))
    script = (
        "import os, pathlib, sys; from perceptron_lab.gui.persistence import autosave_store;"
        "from perceptron_lab.experiment.examples import example;"
        "autosave_store.get_default_directory = lambda: pathlib.Path(sys.argv[1]);"
        "store = autosave_store.AutosaveStore(); store.autosave_experiment(example('spiral')); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script, autosave_store.get_default_directory()]).returncode == 9
    driver.window.files.recover_work()
    assert driver.experiment.data.source == "spiral"
    assert "unsaved work" in driver.popover_text
    assert autosave_store.AutosaveStore().recover_autosaves() == []
    assert [plab.load(path).data.source for path in autosave_store.get_default_directory().glob("open-*.plab")] == [
        "moons"
    ]
    live.close()


def test_edit_is_autosaved(driver):
    set_weight(driver, "0.25")
    driver.window.files.autosave_timer.start(0)
    driver.wait_until(lambda: any(autosave_store.get_default_directory().glob("open-*.plab")))
    assert plab.load(next(autosave_store.get_default_directory().glob("open-*.plab"))).network == driver.network
