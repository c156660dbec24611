"""The loss surface, error analysis and training diagnostics."""

import numpy as np
import pytest
from PySide6.QtCore import QPointF

from perceptron_lab.experiment import edits
from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.hand_calculation import build_hand_calculation
from perceptron_lab.gui.views.errors.scatter import compute_positions
from perceptron_lab.network.edits import set_activation
from perceptron_lab.network.layer import Parameter


def open_tab(driver, page):
    (tab,) = [pane.tabs[page] for pane in driver.ui.panes if page in pane.tabs]
    driver.click(tab)
    return page


def wait_for_sweep(driver):
    driver.wait_until(lambda: not driver.ui.views["seeds"].worker.is_busy)


def test_analysis_tabs_are_hidden_on_first_launch(driver):
    ui = driver.ui
    tabs = ui.score_pane.tabs | ui.plane_pane.tabs
    assert not any(tabs[page].isVisible() for page in (ui.views["seeds"], ui.views["mistakes"], ui.views["surface"]))


@pytest.mark.parametrize(("rows", "targets"), [(1, 1), (1, 2), (5, 3)])
def test_every_page_renders_small_regression_data_without_test_rows(driver, rows, targets):
    sample, ui = np.random.default_rng(0).random, driver.ui
    weights = [sample((2, 2)), sample((2, targets))]
    experiment = build_hand_calculation(
        sample((rows, 2)), sample((rows, targets)), weights, [None, None], ["tanh", "linear"], learning_rate=0.1
    )
    driver.document.open_experiment(experiment, "Open")
    driver.click(open_tab(driver, ui.views["seeds"]).button)
    wait_for_sweep(driver)
    assert len(ui.views["seeds"].session.thumbnails) == 20
    ui.views["seeds"].grab()
    surface = open_tab(driver, ui.views["surface"]).map
    driver.wait_until(lambda: surface.is_finished)
    surface.grab()
    stepper = open_tab(driver, ui.calculation).stepper
    for title in stepper.mode.choices.values():
        driver.select_from_menu(stepper.mode, title)
        assert stepper.worksheet is not None
    page, last = open_tab(driver, ui.views["mistakes"]), experiment.network.outputs[-1].id
    driver.document.update_selection(units=(last,))
    page.grab()
    assert page.scatter.pairs[:, 0].tolist() == experiment.data.targets[:, -1].tolist()
    assert page.summary.text().startswith(experiment.names[last] if targets > 1 else "Off by")


def test_clicking_the_loss_surface_minimum_lowers_the_loss(driver):
    driver.open_example("slope")
    before, surface = driver.experiment, open_tab(driver, driver.ui.views["surface"]).map
    driver.wait_until(lambda: surface.is_finished)
    losses = surface.loss_grid.losses
    lowest = surface.loss_grid.bounds.build_grid(*losses.shape)[losses.argmin()]
    driver.click(surface, surface.transform.to_screen_point(lowest))
    assert [driver.network.get_value(axis) for axis in surface.axes] == pytest.approx(lowest, abs=0.03)
    assert driver.experiment.score.train.loss < 0.05 * before.score.train.loss
    driver.press_keys("Ctrl+Z")
    assert driver.experiment is before


def test_loss_surface_updates_on_link_selection_and_training(driver):
    driver.open_example("circle")
    page, link = (
        open_tab(driver, driver.ui.views["surface"]),
        Parameter(driver.find_unit_id("h₂"), driver.find_unit_id("y")),
    )
    driver.document.update_selection(link=link)
    assert page.axes[0] == link
    assert page.axis_selectors[0].text() == "h₂ → y"
    driver.train_to_completion()
    driver.wait_until(lambda: page.map.is_finished)
    losses, current = page.map.loss_grid.losses, [driver.network.get_value(axis) for axis in page.axes]
    nearest = np.linalg.norm(page.map.loss_grid.bounds.build_grid(*losses.shape) - current, axis=1).argmin()
    assert losses.flat[nearest] == pytest.approx(driver.experiment.score.train.loss, rel=0.1)


def test_a_cell_of_the_confusion_matrix_marks_its_points(driver):
    driver.open_example("circle")
    page = open_tab(driver, driver.ui.views["mistakes"])
    driver.click(page.matrix, page.matrix.matrix_layout.get_cell_rect(1, 0).center())
    data = driver.experiment.data
    error_rows = np.flatnonzero(driver.experiment.score.is_misclassified & (data.labels[:, 0] == 1) & data.is_test)
    assert driver.document.selection.marked_rows == set(error_rows) != set()
    assert page.summary.text().startswith(f"{len(error_rows)} rows of class 1")
    driver.document.update_selection(marked_rows=frozenset())  # As Escape in the plane does.
    assert page.matrix.selected_cell is None
    driver.press_keys("Right")
    assert page.matrix.selected_cell == (0, 0)
    assert driver.document.selection.marked_rows
    open_tab(driver, driver.ui.views["loss"])
    assert not driver.document.selection.marked_rows


def test_clicking_a_scatter_point_selects_its_row(driver):
    driver.open_example("hills")
    scatter = open_tab(driver, driver.ui.views["mistakes"]).scatter
    test_rows = driver.experiment.splits.test
    highest = int(test_rows[driver.experiment.data.targets[test_rows].argmax()])
    pair = [driver.experiment.data.targets[highest, 0], driver.experiment.score.outputs[highest, 0]]
    x, y = compute_positions(scatter.transform, np.array([pair]))[0]
    driver.click(scatter, QPointF(x + 3, y))
    assert driver.experiment.data.targets[driver.document.selection.row, 0] == pytest.approx(pair[0], rel=0.05)


def test_notice_highlights_and_fixes_linear_neurons(driver):
    driver.document.open_experiment(edits.on_network(set_activation, range(2, 7), "linear")(example("circle")), "Open")
    notice, highlights = driver.ui.notice, []
    notice.units_highlighted.connect(highlights.append)
    driver.train_to_completion()
    driver.wait_until(notice.button.isVisible)
    assert notice.advice.cause == "linear"
    assert highlights[-1] == set(range(2, 7))
    failed_run = driver.experiment
    driver.click(notice.button)
    assert highlights[-1] == set()
    assert notice.label.text().startswith("Activation linear")
    driver.press_keys("Ctrl+Z")
    assert driver.experiment is failed_run
    driver.wait_until(notice.button.isVisible)
    driver.click(notice.button)
    driver.train_to_completion()
    assert driver.experiment.score.test.accuracy >= 0.95


def test_diagnosis_appears_during_training_and_is_stable(driver):
    linear = edits.on_network(set_activation, range(2, 7), "linear")(example("circle"))
    driver.document.open_experiment(edits.with_settings(linear, epochs=None), "Open")
    notice, highlights, causes = driver.ui.notice, [], []
    notice.units_highlighted.connect(highlights.append)
    driver.click(driver.ui.toolbar.training.train)
    driver.wait_until(lambda: notice.advice.cause == "linear")
    notice.worker.finished.connect(lambda: causes.append(notice.advice.cause))
    driver.wait_until(lambda: len(causes) >= 3)
    assert set(causes) == {"linear"}
    assert len(highlights) == 1
