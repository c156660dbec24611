import numpy as np
import pytest

from perceptron_lab.experiment import edits
from perceptron_lab.experiment.examples import example


def select_tool(driver, tool=None, label=None):
    plot = driver.ui.plane.plot
    if not plot.drawing_toolbar.isVisible():
        driver.click(driver.ui.data.draw_button)
    if tool:
        driver.click(plot.drawing_toolbar.tools[tool])
    if label is not None:
        driver.click(plot.drawing_toolbar.chips[label])
    return plot


def test_each_point_edit_is_one_undo_step_and_keeps_the_viewport(driver):
    table, transform = driver.experiment.data, driver.ui.plane.plot.transform
    plot = select_tool(driver)
    driver.click(plot, driver.map_to_plot(0.4, 0.6))
    data = driver.experiment.data
    assert (data.source, data.is_truth_table, data.labels[4, 0]) == ("", False, 1)
    assert data.inputs[4] == pytest.approx([0.4, 0.6], abs=0.011)
    driver.drag(plot, driver.map_to_plot(0.4, 0.6), driver.map_to_plot(1.7, 0.5))
    assert driver.experiment.data.inputs[4] == pytest.approx([1.7, 0.5], abs=0.011)
    driver.click(select_tool(driver, label=0), driver.map_to_plot(1.7, 0.5))
    assert driver.experiment.data.labels[:, 0].tolist() == [0, 0, 0, 1, 0]
    driver.drag(select_tool(driver, "relabel", 1), driver.map_to_plot(-0.3, 0), driver.map_to_plot(1.3, 0))
    assert driver.experiment.data.labels[:, 0].tolist() == [1, 0, 1, 1, 0]
    driver.drag(select_tool(driver, "erase"), driver.map_to_plot(1, -0.2), driver.map_to_plot(1, 1))
    assert driver.experiment.data.inputs[:, 0].round(1).tolist() == [0, 0, 1.7]
    assert plot.transform == transform
    driver.press_keys(*["Ctrl+Z"] * 5)
    assert driver.experiment.data is table
    assert plot.transform == transform


def test_spraying_a_third_class_during_training_keeps_the_split_and_the_run(driver):
    driver.document.open_experiment(edits.with_settings(example("moons"), epochs=None), "Open")
    driver.process_events()
    before, plot = driver.experiment.data, select_tool(driver, "spray", 2)
    transform = plot.transform
    driver.document.start_training()
    driver.wait_until(lambda: driver.experiment.progress.has_started)
    driver.drag(plot, driver.map_to_plot(-5, -4.5), driver.map_to_plot(5, -4.5))
    data, epoch = driver.experiment.data, driver.experiment.progress.epoch
    assert data.classes == ("0", "1", "2") and len(driver.network.outputs) == 3
    assert np.array_equal(data.is_test[: len(before)], before.is_test)
    assert data.is_test[len(before) :].mean() == pytest.approx(0.2, abs=0.03)
    driver.wait_until(lambda: driver.experiment.progress.epoch > epoch)
    driver.drag(select_tool(driver, "erase"), driver.map_to_plot(-5, 0), driver.map_to_plot(5, 0))
    assert len(driver.experiment.data) < len(data)
    assert plot.transform == transform
    driver.click(plot.drawing_toolbar.clear_button)
    driver.wait_for_training()
    assert len(driver.experiment.data) == 0 and "no rows" in driver.popover_text
    assert not driver.window.grab().isNull()


def test_keyboard_draws_points_on_an_empty_dataset(driver):
    driver.press_keys("F4")
    plot = driver.ui.plane.plot
    driver.click(plot.drawing_toolbar.clear_button)
    plot.setFocus()
    driver.press_keys("Space", "Space", "Shift+Right", "Shift+Right", *["Up"] * 4, "Space")
    first, second = driver.experiment.data.inputs
    assert first[0] > 0.6 and first[1] == 0.5
    assert second[0] == first[0] and second[1] > 0.7
    driver.press_keys("Esc")
    assert not plot.drawing_toolbar.isVisible() and not driver.ui.data.draw_button.isChecked()


def test_drawing_on_regression_data_shows_an_error(driver):
    select_tool(driver)
    driver.click(driver.ui.data.more.button)
    driver.click(driver.ui.data.tiles["hills"])
    assert not driver.ui.plane.plot.drawing_toolbar.isVisible()
    driver.click(driver.ui.data.draw_button)
    assert "Drawing needs" in driver.popover_text and not driver.ui.data.draw_button.isChecked()
