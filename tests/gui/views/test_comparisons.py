"""Kept runs and the sweep page."""

import os
import sys
import threading
from xml.etree import ElementTree

import pytest
from PIL import Image
from PySide6.QtCore import QPoint

from perceptron_lab.experiment import edits
from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.sweeps import runner
from perceptron_lab.experiment.training import trained
from perceptron_lab.gui.core import dialogs
from perceptron_lab.gui.core.commands import TRAINING
from perceptron_lab.gui.export import view_figure
from perceptron_lab.gui.views.plane.scene import PlotScene
from perceptron_lab.view_registry import VIEWS


def open_sweep(driver, name, **settings):
    driver.document.open_experiment(edits.with_settings(example(name), **settings), "Open")
    driver.click(driver.find_button("Sweep"))
    return driver.ui.views["seeds"]


def wait_for_sweep(driver):
    driver.wait_until(lambda: not driver.ui.views["seeds"].worker.is_busy)
    driver.process_events()


def click_cell(driver, picker, index):
    driver.click(picker, picker.boxes[index].center())


def test_kept_runs_are_named_loaded_removed_and_survive_undo(driver):
    driver.document.open_experiment(edits.with_settings(example("circle"), epochs=30), "Open")
    start, page = driver.network, driver.ui.views["loss"]
    for rate in ("0.01", "0.05"):
        driver.enter_text(driver.ui.settings.controls["learning_rate"], rate)
        driver.train_to_completion()
        driver.click(driver.find_button("Keep run"))
        assert driver.network == start
    runs, run_list = driver.experiment.kept_runs, page.comparison.run_list
    click_cell(driver, run_list, 0)
    assert (driver.network, driver.experiment.settings.learning_rate) == (runs[0].network, 0.01)
    assert [series.name for series in page.chart.series] == ["η 0.01", "η 0.05"]
    driver.select_from_menu(page.comparison.metric_selector, "Test accuracy")
    assert [series.values[-1] for series in page.chart.series] == [run.score.test.accuracy for run in runs]

    driver.click(run_list, run_list.get_remove_box(1).center())
    assert driver.experiment.kept_runs == runs[:1]
    driver.press_keys(*["Ctrl+Z"] * 8)
    assert driver.experiment.settings.learning_rate == example("circle").settings.learning_rate
    assert set(driver.experiment.kept_runs) == set(runs)
    run_list.setFocus()
    driver.press_keys("Up", "Up", "Del", "Del")
    assert not driver.experiment.kept_runs and driver.network == start
    assert page.train.isVisible() and not run_list.isVisible()


def test_thumbnail_loads_its_seed_and_an_edit_marks_the_sweep_stale(driver):
    page = open_sweep(driver, "xor")
    before = driver.experiment
    driver.click(page.button)
    wait_for_sweep(driver)
    assert page.status.text == "20 of 20 succeed"
    click_cell(driver, page.grid, 7)
    assert driver.network == trained(edits.restarted(before, 7)).network
    assert (page.grid.current_index, page.grid.is_stale) == (7, False)
    driver.press_keys("Ctrl+Z")
    assert driver.experiment is before

    page.grid.setFocus()
    driver.press_keys("Right", "Right", "Return")
    assert driver.experiment.seed == 2
    driver.enter_text(driver.ui.settings.controls["learning_rate"], "0.5")
    assert page.grid.is_stale
    assert "Out of date" in page.status.text
    driver.open_example("circle")
    assert page.placeholder.isVisible() and not page.results.isVisible()


def test_menu_command_opens_and_starts_the_seed_sweep(driver):
    driver.open_example("xor")
    bar, menu = driver.window.menuBar(), driver.window.menus.menus[TRAINING]
    driver.click(bar, bar.actionGeometry(menu.menuAction()).center())
    driver.click_menu_item(menu, "Train many seeds")
    wait_for_sweep(driver)
    assert driver.ui.views["seeds"].isVisible()
    assert driver.ui.views["seeds"].status.text == "20 of 20 succeed"


def test_rate_sweep_fills_the_window_sorts_loads_and_saves(driver, tmp_path, monkeypatch):
    page = open_sweep(driver, "slope", epochs=5)
    driver.click(driver.find_button("Learning rates"))
    wait_for_sweep(driver)
    assert driver.ui.score_pane.is_maximized
    driver.enter_text(page.form.fields[0], "30, 0.0001, 0.01")
    wait_for_sweep(driver)
    assert [series.name for series in page.chart.series][-2:] == ["0.0001", "0.01"]
    header = page.table.horizontalHeader()
    driver.click(header.viewport(), QPoint(header.sectionPosition(1) + 20, 8))
    assert [page.table.item(row, 0).text() for row in range(3)] == ["0.01", "0.0001", "30"]
    driver.click(page.table.viewport(), page.table.visualItemRect(page.table.item(0, 0)).center())
    assert driver.experiment.settings.learning_rate == 0.01
    assert driver.experiment.score.train.r2 > 0.95 and not page.grid.is_stale

    sweep = page.sweep
    driver.enter_text(page.form.fields[0], "fast")
    wait_for_sweep(driver)
    assert "learning_rate" in driver.popover_text and page.sweep is sweep
    monkeypatch.setattr(dialogs, "ask_save_path", lambda *args: tmp_path / args[-1])
    driver.click(page.csv_button)
    driver.wait_until(lambda: not page.exporter.is_busy)
    assert len((tmp_path / "sweep.csv").read_bytes().splitlines()) == 1 + 3 * 5


def test_two_factors_fill_a_matrix_of_median_runs(driver):
    page = open_sweep(driver, "circle", epochs=5)
    for selector, title in zip(page.form.selectors, ("L1 penalty", "Noise"), strict=True):
        driver.select_from_menu(selector, title)
        wait_for_sweep(driver)
    assert (len(page.grid.cells), page.grid.column_count) == (16, 4)
    click_cell(driver, page.grid, 6)
    assert (driver.experiment.settings.l1, driver.experiment.data.noise) == (0.0001, 0.1)
    assert driver.experiment.score.train.loss == sorted(trial.train_loss for trial in page.sweep.variants[6].trials)[1]


def test_sweep_stops_on_cancel_and_on_window_hide(driver):
    page = open_sweep(driver, "circle", epochs=10**9)
    driver.click(page.button)
    driver.wait_until(lambda: page.sweep and page.sweep.progress > 0)
    driver.click(driver.find_button("Cancel"))
    wait_for_sweep(driver)
    assert "Cancelled" in page.status.text
    canceled, others = page.sweep, set(threading.enumerate())
    driver.click(page.button)
    driver.wait_until(lambda: page.sweep is not canceled and page.sweep.progress > 0)
    workers = set(threading.enumerate()) - others
    driver.window.hide()
    assert page.sweep.runner.cancel_event.is_set()
    assert any(not thread.is_alive() for thread in workers)


@pytest.mark.parametrize("suffix", [".png", ".svg"])
def test_open_tab_exports_from_the_menu(driver, tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(dialogs, "ask_save_path", lambda *args: tmp_path / args[-1])
    page, export = open_sweep(driver, "xor", epochs=5), driver.ui.toolbar.export
    driver.click(page.button)
    wait_for_sweep(driver)
    size, menu = page.size(), export.button.menu()
    driver.click(export.button)
    for text in ("Picture of a tab", "Sweep"):
        (action,) = [action for action in menu.actions() if action.text() == text]
        driver.click(menu, menu.actionGeometry(action).center())
        menu = action.menu()
    driver.click_menu_item(menu, "PNG image…" if suffix == ".png" else "SVG drawing…")
    driver.wait_until(lambda: not export.exporter.is_busy)
    assert page.size() == size
    if suffix == ".png":
        with Image.open(tmp_path / "seeds.png") as image:
            assert image.size == (1920, 1080)
    else:
        texts = set(map(str.strip, ElementTree.parse(tmp_path / "seeds.svg").getroot().itertext()))
        assert {"Train loss", "Succeeded"} <= texts and texts.isdisjoint({"Train all", "Save as CSV…", "20 seeds"})


def test_every_applicable_view_has_a_picture(driver):
    driver.document.open_experiment(trained(edits.with_settings(example("circle"), epochs=5)), "Open")
    for view_id, view in driver.ui.views.items():
        if view.is_applicable():
            view.show_requested.emit()
            driver.process_events()
            svg = view_figure.encode_view(view, VIEWS[view_id].title, PlotScene.from_document(driver.document), ".svg")
            assert any(element.tag.endswith("}text") for element in ElementTree.fromstring(svg).iter()), view_id


def test_escape_and_opening_an_example_restore_the_pane_after_a_sweep(driver):
    page, pane = open_sweep(driver, "xor", epochs=5), driver.ui.score_pane
    for restore_pane in (lambda: driver.press_keys("Esc"), lambda: driver.open_example("circle")):
        driver.ui.diagram.setFocus()
        driver.select_from_menu(page.form.selectors[0], "Learning rate")
        wait_for_sweep(driver)
        assert pane.is_maximized and not driver.ui.toolbar.lessons.hasFocus()
        restore_pane()
        assert not pane.is_maximized and driver.ui.diagram.isVisible()


def test_delete_after_a_click_removes_the_kept_run_and_no_neuron(driver):
    driver.document.open_experiment(trained(edits.with_settings(example("circle"), epochs=5)), "Open")
    driver.press_keys("Ctrl+P")
    run_list, shape = driver.ui.views["loss"].comparison.run_list, driver.network.shape
    click_cell(driver, run_list, 0)
    driver.move_mouse(driver.ui.toolbar)
    driver.press_keys("Del")
    assert not driver.experiment.kept_runs and driver.network.shape == shape


def test_maximized_chart_draws_every_epoch_of_a_kept_run(driver):
    driver.document.open_experiment(trained(edits.with_settings(example("circle"), epochs=200)), "Open")
    driver.press_keys("Ctrl+P")
    driver.click(driver.ui.score_pane.maximize_button)
    chart = driver.ui.views["loss"].chart
    chart.grab()
    assert chart.curves[0].getData()[0].tolist() == chart.series[0].epochs.tolist()


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has a nice value for each thread.")
def test_sweep_trains_at_a_lower_priority_than_the_gui_thread(driver, monkeypatch):
    gui_nice_value, nice_values, run_trial = os.nice(0), set(), runner.run_trial
    monkeypatch.setattr(runner, "run_trial", lambda *args: nice_values.add(os.nice(0)) or run_trial(*args))
    page = open_sweep(driver, "xor", epochs=5)
    for _repeat in range(2):
        driver.click(page.button)
        wait_for_sweep(driver)
    assert nice_values == {min(19, gui_nice_value + 4)} and os.nice(0) == gui_nice_value


def test_picture_of_the_inside_view_has_every_layer_and_the_row_labels(driver):
    driver.document.open_experiment(example("deep-sigmoid"), "Open")
    view = driver.ui.views["inside"]
    for name in ("Inside the network", "Initializers"):
        driver.click(driver.find_button(name))
    driver.wait_until(lambda: view.measurement and view.measurement.comparison)
    svg = view_figure.encode_view(view, "", PlotScene.from_document(driver.document), ".svg")
    texts = set(map(str.strip, ElementTree.fromstring(svg).itertext()))
    assert {"Layer 1", "Layer 6", "Xavier", "Initializers"} <= texts and "Gradients" not in texts
