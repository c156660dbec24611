"""The view of each layer's activations, weights and gradients."""

import numpy as np
import pytest
from PySide6.QtCore import QPointF

from perceptron_lab import Network
from perceptron_lab.experiment import edits
from perceptron_lab.experiment.examples import example
from perceptron_lab.gui.base import theme
from perceptron_lab.insight.diagnostics.layer_statistics import measure_gradients
from tests.support.diagram import drop_part, get_canvas_point


def wait_for_measurement(driver):
    page = driver.ui.views["inside"]
    driver.wait_until(lambda: not page.worker.is_busy)
    assert page.measurement.experiment is driver.experiment
    return page


def open_mode(driver, title):
    driver.click(driver.find_button("Inside the network"))
    driver.click(driver.find_button(title))
    assert driver.find_button(title).isChecked()
    return wait_for_measurement(driver)


def get_cell_rect(grid, row_index, layer_index):
    return grid.get_cell_rect(grid.compute_row_rects()[row_index], layer_index)


def test_tab_needs_a_hidden_layer_and_yields_to_a_dragged_part(driver):
    tab = driver.ui.network_pane.tabs[driver.ui.views["inside"]]
    assert not tab.isVisible()
    driver.click(driver.ui.layer_count.add_button)
    position = get_canvas_point(driver.ui.diagram, 0.5, 0.9)
    page = open_mode(driver, "Histograms")
    assert page.grid.names == ["Layer 1", "Outputs"]
    driver.click(driver.ui.parts.buttons["AND"])
    assert driver.ui.diagram.isVisible()
    assert drop_part(driver, "OR", position) in driver.network.locations


def test_initializers_are_compared_side_by_side_and_applied_by_a_click(driver):
    driver.open_example("five-sigmoids")
    page = open_mode(driver, "Initializers")
    assert page.grid.names == [f"Layer {k}" for k in range(1, 6)]
    assert page.scroll_area.horizontalScrollBar().maximum() == page.scroll_area.verticalScrollBar().maximum() == 0

    def has_bar(row_index, x_fraction):
        cell = get_cell_rect(page.grid, row_index, 4).adjusted(3, 0, -3, 0)
        position = QPointF(cell.left() + x_fraction * cell.width(), cell.center().y())
        return driver.get_pixel_color(page.grid, position).name() == theme.get_theme().blue

    assert [has_bar(0, x) for x in (0.02, 0.5, 0.98)] == [True, False, True]
    assert [has_bar(1, x) for x in (0.02, 0.5, 0.98)] == [False, True, False]
    expected = page.grid.rows[2].histograms
    driver.click(page.initializer_buttons["xavier"])
    driver.click(page.mode_buttons["histograms"])
    actual = wait_for_measurement(driver).grid.rows[0].histograms
    assert np.array_equal([item.counts for item in actual[:-1]], [item.counts for item in expected])
    driver.press_keys("Ctrl+Z")
    assert driver.experiment.initializer == "normal:1"


def test_gradients_follow_training_and_the_timeline(driver):
    driver.open_example("deep-sigmoid")
    page = open_mode(driver, "Gradients")
    initial_sizes = page.grid.rows[0].sizes
    driver.train_to_completion()
    wait_for_measurement(driver)
    assert [series.values[0] for series in page.chart.series] == initial_sizes
    assert [series.values[-1] for series in page.chart.series] == measure_gradients(driver.experiment)
    driver.click(page.chart, QPointF(page.chart.epoch_to_x(41), 40))
    driver.wait_for_training()
    assert driver.experiment.progress.epoch == 41
    assert wait_for_measurement(driver).grid.rows[0].sizes == measure_gradients(driver.experiment)
    assert page.chart.series[0].epochs[-1] == 100
    driver.click(driver.ui.layer_count.remove_button)
    assert [series.epochs.tolist() for series in wait_for_measurement(driver).chart.series] == [[41]] * 6
    driver.click(page.mode_buttons["histograms"])
    assert not wait_for_measurement(driver).chart.isVisible()
    driver.click(driver.ui.network_pane.maximize_button)
    assert wait_for_measurement(driver).chart.isVisible()


@pytest.mark.parametrize("weight", [0, 1e100])
def test_64_layers_scroll_and_show_no_nan(driver, weight):
    weights = [np.full((2, 2), weight)] * 63 + [np.ones((2, 1))]
    network = Network.from_arrays(weights, None, ["relu"] * 63 + ["sigmoid"])
    driver.document.open_experiment(edits.with_network(example("circle"), network), "deep")
    page = open_mode(driver, "Histograms")
    assert page.scroll_area.horizontalScrollBar().maximum() > 0
    texts = [page.grid.describe_position(get_cell_rect(page.grid, row, 62).center()) for row in range(4)]
    assert all(text.startswith("Layer 63") and "nan" not in text for text in texts)
    assert "Too large to show" in texts[0] if weight else "Dead: 2 of 2" in texts[3]
