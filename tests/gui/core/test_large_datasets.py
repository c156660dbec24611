"""Background computation on large datasets and networks gives the same results as synchronous computation."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QPointF

from perceptron_lab import Network
from perceptron_lab.data.catalog import DATASETS
from perceptron_lab.experiment import edits
from perceptron_lab.experiment.examples import example
from perceptron_lab.gui.base import theme
from perceptron_lab.insight.geometry.hidden_space import compute_hidden_space

ROW_COUNT = 80_000


def open_circle(driver, data=None):
    data = data or DATASETS["circle"].create_dataset(ROW_COUNT)
    driver.document.open_experiment(edits.with_rows(example("circle"), data), "")
    driver.process_events()
    return driver.ui.data


def wait_for_rows(driver):
    driver.wait_until(lambda: not driver.ui.data.updater.is_busy)


def test_queued_transforms_apply_as_separate_undo_entries(driver):
    panel = open_circle(driver)
    panel.noise.entered.emit(0.1)
    driver.enter_text(panel.test_percent, "40")
    wait_for_rows(driver)

    data, expected = driver.experiment.data, DATASETS["circle"].create_dataset(ROW_COUNT, noise=0.1, test_share=0.4)
    assert np.array_equal(data.inputs, expected.inputs)
    assert np.array_equal(data.is_test, expected.is_test)
    assert driver.document.score.test == replace(driver.experiment).score.test
    driver.document.undo()
    assert (driver.experiment.data.noise, driver.experiment.data.test_share) == (0.1, 0.2)


def test_edit_during_transform_is_preserved_and_scored(driver):
    open_circle(driver).noise.entered.emit(0.1)
    driver.document.apply_edit(edits.restarted, "")
    network = driver.network
    wait_for_rows(driver)
    driver.wait_until(lambda: driver.document.score_cache.is_current)
    assert (driver.network, driver.experiment.data.noise) == (network, 0.1)
    assert driver.document.score.train == replace(driver.experiment).score.train


def test_pending_transform_is_dropped_when_dataset_is_replaced(driver):
    panel = open_circle(driver)
    panel.noise.entered.emit(0.1)
    panel.tiles["xor"].click()
    wait_for_rows(driver)
    assert driver.experiment.data.source == "xor"


def test_row_count_above_limit_is_rejected(driver):
    panel, errors = open_circle(driver), []
    driver.document.rejected.connect(errors.append)
    panel.row_count.entered.emit(2_000_000)
    wait_for_rows(driver)
    assert len(driver.experiment.data) == ROW_COUNT
    assert "1,000,000" in errors[0]


def test_outlier_in_large_dataset_is_drawn_and_selectable(driver):
    data = DATASETS["circle"].create_dataset(ROW_COUNT)
    inputs, outlier = data.inputs.copy(), ROW_COUNT - 7
    inputs[outlier] = 5.5, 5.5
    open_circle(driver, replace(data, inputs=inputs))
    driver.document.set_options(shows_mistakes=False, shows_lines=False)
    plot = driver.ui.plane.plot
    position = QPointF(*plot.positions[outlier].astype(int).tolist())
    assert plot.grab().toImage().pixelColor(position.toPoint()) == theme.get_theme().get_class_color(
        data.labels[outlier, 0]
    )
    driver.click(plot, position)
    assert driver.document.selection.row == outlier


def test_hidden_space_of_large_network_updates_after_edit(driver):
    driver.document.open_experiment(replace(example("circle"), network=Network.dense([2, 500, 500, 1])), "")
    driver.ui.plane_pane.show_page(driver.ui.views["hidden-space"])
    plot = driver.ui.views["hidden-space"].plot
    driver.wait_until(lambda: plot.space)
    driver.document.apply_edit(edits.restarted, "")
    expected = compute_hidden_space(
        driver.experiment, driver.document.input_slice, plot.pair, driver.document.active_unit
    )
    assert not np.array_equal(plot.space.points[1], expected.points[1])
    driver.wait_until(lambda: np.array_equal(plot.space.points[1], expected.points[1]), timeout=20)
