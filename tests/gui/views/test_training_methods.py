"""Hyperparameters in the settings panel, dropped units on the diagram, and the optimizer race."""

import numpy as np
import pytest

from perceptron_lab.experiment import plab
from perceptron_lab.insight.geometry.optimizer_race import STEP_COUNT
from perceptron_lab.network.edits import set_values


def open_tab(driver, page):
    (tab,) = [pane.tabs[page] for pane in driver.ui.panes if page in pane.tabs]
    driver.click(tab)
    return page


def test_settings_show_only_the_hyperparameters_that_apply(driver):
    driver.open_example("circle")
    panel = driver.ui.settings
    controls, before = panel.controls, driver.experiment
    driver.click(panel.more.button)
    assert controls["beta1"].isVisible()
    assert not any(control.isVisible() for control in (controls["alpha"], controls["t_max"], panel.std))
    driver.select_from_menu(controls["optimizer"], "AdaGrad")
    assert controls["eps"].value == 1e-10 and not controls["beta1"].isVisible()
    driver.select_from_menu(controls["schedule"], "Cosine")
    assert controls["t_max"].value == before.settings.epochs
    driver.enter_text(controls["epochs"], "7")
    driver.enter_text(controls["dropout"], "1")
    assert "less than 1" in driver.popover_text
    driver.enter_text(controls["dropout"], "0.25")
    driver.select_from_menu(panel.initializer, "Normal")
    unscaled = driver.network.parameters
    driver.enter_text(panel.std, "0.01")
    assert driver.network.parameters == pytest.approx(0.01 * unscaled)
    reopened = plab.from_bytes(plab.to_bytes(driver.experiment), "run.plab")
    assert (reopened.settings.t_max, reopened.settings.dropout, reopened.initializer) == (7, 0.25, "normal:0.01")


def test_stepping_marks_the_units_that_the_update_drops(driver):
    driver.open_example("circle")
    panel = driver.ui.settings
    driver.click(panel.more.button)
    driver.enter_text(panel.controls["batch_size"], "1")
    driver.enter_text(panel.controls["dropout"], "0.5")
    stepper, before = open_tab(driver, driver.ui.calculation).stepper, driver.network
    dropped = driver.document.selection.highlight.dropped_units
    driver.click(stepper.apply)
    driver.wait_until(lambda: driver.network != before)
    is_unchanged = (driver.network.layers[0].values == before.layers[0].values).all(axis=0)
    assert dropped == {unit.id for unit in np.array(before.layers[0].units, object)[is_unchanged]} != set()


def test_race_descends_the_plotted_surface_without_editing_the_network(driver):
    driver.open_example("slope")
    before, page = driver.experiment, open_tab(driver, driver.ui.views["surface"])
    driver.click(page.race_button)
    driver.select_from_menu(page.race.selector, "RMSprop")
    driver.wait_until(lambda: len(page.race.paths) == 5 and page.map.is_finished)
    assert driver.experiment is before
    assert page.map.format_legend() == ("Loss, log scale", "All training rows · other parameters held fixed")
    x, targets = before.inputs[before.splits.train], before.targets[before.splits.train]
    for path in page.race.paths:
        assert path.points[0].tolist() == [before.network.get_value(axis) for axis in page.axes]
        moved = set_values(before.network, dict(zip(page.axes, path.points[STEP_COUNT], strict=True)))
        assert path.losses[-1] == pytest.approx(0.5 * np.mean((moved.predict(x) - targets) ** 2))
    minimum = np.linalg.lstsq(x, targets[:, 0] - before.network.layers[0].biases)[0]
    assert page.race.paths[0].points[-1] == pytest.approx(minimum)

    driver.enter_text(page.race.rate, "5")
    driver.wait_until(lambda: page.race.paths and page.race.paths[0].has_diverged)
    assert not page.race.paths[-1].has_diverged
    page.race.animation.setCurrentTime(page.race.animation.duration())
    page.grab()
    driver.click(page.race_button)
    assert not page.race.paths
