from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPointF

from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.features import get_column_features
from perceptron_lab.data.truth_tables import build_truth_table
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.base import theme
from perceptron_lab.network.model import Network


def open_network(driver, network, data):
    driver.document.open_experiment(Experiment(network, data, get_column_features(data.inputs.shape[1])), "")
    driver.process_events()
    return driver.ui.plane.plot


def wait_for_separability_text(driver):
    bar = driver.ui.plane.separability
    driver.wait_until(lambda: bar.result, 30)
    return bar.label.text()


def test_separating_line_classifies_every_row_correctly(driver):
    for tile in ("and", "nand", "or"):
        driver.click(driver.ui.data.tiles[tile])
        assert wait_for_separability_text(driver) == "One line can separate this data."
        assert driver.experiment.score.is_misclassified.any()
        driver.click(driver.find_button("Place it"))
        assert not driver.experiment.score.is_misclassified.any()


def test_xor_shows_contradictory_inequalities_and_overlapping_hulls(driver):
    driver.click(driver.ui.data.tiles["xor"])
    assert wait_for_separability_text(driver) == "No single line separates this data."
    driver.click(driver.find_button("Show why"))
    sides = driver.ui.plane.separability.inequalities.columns
    assert [[text for _row, text in side] for side in sides] == [
        ["w₂ + b > 0", "w₁ + b > 0", "w₁ + w₂ + 2b > 0"],
        ["b ≤ 0", "w₁ + w₂ + b ≤ 0", "w₁ + w₂ + 2b ≤ 0"],
    ]
    assert driver.get_pixel_color(driver.ui.plane.plot, driver.map_to_plot(0.5, 0.5)).name() == theme.LIGHT.bad


def test_probe_point_is_selected_and_dragged(driver):
    plot = driver.ui.plane.plot
    driver.click(plot, driver.map_to_plot(1.3, 0.5))
    assert driver.document.selection.point == pytest.approx((1.3, 0.5), abs=0.011)
    driver.drag(plot, driver.map_to_plot(1.3, 0.5), driver.map_to_plot(-0.2, 0.3))
    assert driver.document.selection.point == pytest.approx((-0.2, 0.3), abs=0.011)
    driver.click(plot, driver.map_to_plot(1, 1))
    assert (driver.document.selection.row, driver.document.selection.point) == (3, None)


def test_unmarked_rows_are_dimmed(driver):
    driver.document.update_selection(marked_rows=frozenset({0}))
    marked, other = (driver.get_pixel_color(driver.ui.plane.plot, driver.map_to_plot(0, y)).name() for y in (0, 1))
    assert marked == theme.LIGHT.orange != other


def test_the_kept_boundary_is_dashed(driver):
    document, plot = driver.document, driver.ui.plane.plot
    run = replace(driver.experiment, network=Network.from_arrays([[[1], [0]]], [[-1.3]], ["step"]))
    document.open_experiment(replace(driver.experiment, kept_runs=(run,)), "Open")
    image, top = plot.grab().toImage(), driver.map_to_plot(1.3, 1).toPoint()
    is_dark = [image.pixelColor(top.x(), top.y() + y).lightness() < 170 for y in range(80)]
    assert np.count_nonzero(np.diff(is_dark)) > 10


def test_xor_becomes_separable_in_hidden_space(driver):
    page = driver.ui.views["hidden-space"]
    assert not page.is_applicable()
    driver.open_example("xor-gates")
    driver.click(driver.find_button("Hidden space"))
    driver.drag(page.slider, None, QPointF(0, 12))
    assert len(np.unique(page.plot.positions, axis=0)) == 4
    driver.click(page.play_button)
    driver.wait_until(lambda: page.plot.fraction == 1)
    assert page.plot.space.points[1].tolist() == [[1, 0], [1, 1], [1, 1], [0, 1]]
    assert [driver.get_pixel_class(page.plot, QPointF(x + 14, y - 14)) for x, y in page.plot.positions] == [0, 1, 1, 0]
    driver.select_from_menu(page.axis_selectors[0], "h₂")
    assert page.plot.space.points[1].tolist() == [[0, 1], [1, 1], [1, 1], [1, 0]]


def test_a_truth_table_shows_only_the_rows_of_its_slice(driver):
    plot = open_network(
        driver, Network.from_arrays([[[0], [0], [1]]], [[-0.5]], ["step"]), build_truth_table([0, 1] * 4)
    )
    slices = driver.ui.plane.slices

    def get_visible_state():
        return np.flatnonzero(np.isfinite(plot.positions[:, 0])).tolist(), driver.get_pixel_class(
            plot, driver.map_to_plot(0.3, 0.3)
        )

    assert get_visible_state() == ([0, 2, 4, 6], 0)
    driver.click(slices.slots[0].slider, QPointF(slices.slots[0].slider.map_to_x(1), 12))
    assert get_visible_state() == ([1, 3, 5, 7], 1)
    driver.document.update_selection(row=2)
    assert get_visible_state() == ([0, 2, 4, 6], 0)
    driver.select_from_menu(slices.axes[0], "x₃")
    assert driver.document.input_slice.axes == (2, 1)
    assert [driver.get_pixel_class(plot, driver.map_to_plot(x, 0.3)) for x in (0.2, 0.8)] == [0, 1]


def test_wide_table_with_missing_values_is_sliced_in_original_units(driver):
    x = np.random.default_rng(0).normal(1000, 50, (60, 784))
    data = Dataset.from_labels(x, x[:, 0] > 1000)
    x[::7, 1] = np.nan
    plot = open_network(driver, Network.dense([784, 1]), replace(data, inputs=x))
    driver.select_from_menu(driver.ui.plane.slices.mode, "Slice")
    assert 700 < plot.transform.bounds.bottom < 1000 < plot.transform.bounds.top < 1300
    driver.enter_text(driver.ui.plane.slices.slots[1].field, "950")
    driver.click(plot, plot.transform.box.topRight() + QPointF(-9, 9))
    point = driver.document.selection.point
    assert point[2:4] == pytest.approx((x[:, 2].mean(), 950))
    driver.click(driver.ui.data.tiles["xor"])
    assert driver.document.options.fixed_inputs == () and not driver.ui.plane.slices.isVisible()


def test_one_input_shows_the_output_curve_and_hidden_contributions(driver):
    x = np.linspace(-2, 2, 9)[:, None]
    network = Network.from_arrays([[[1, -1]], [[1], [0.5]]], [[0, 0], [1]], ["relu", "linear"])
    plot = open_network(driver, network, Dataset.from_arrays(x, 3 * abs(x[:, 0])))
    driver.document.update_selection(units=(driver.find_unit_id("h₂"),))
    assert driver.get_pixel_color(plot, driver.map_to_plot(1.25, 2.25)).lightness() < 110
    assert driver.get_pixel_class(plot, driver.map_to_plot(-1.75, 0.875)) == 1  # Its contribution, in the accent color.
    assert plot.transform.to_data(QPointF(*plot.positions[0])) == pytest.approx([-2, 6])


def test_line_on_standardized_data_uses_original_units(driver):
    x = np.random.default_rng(1).normal((5000, 0.02), (300, 0.001), (80, 2))
    data = Dataset.from_labels(x, (x[:, 0] - 5000) / 300 > (x[:, 1] - 0.02) / 0.001).fit_scaling()
    plot = open_network(driver, Network.dense([2, 1], output="step"), data)
    wait_for_separability_text(driver)
    driver.click(driver.find_button("Place it"))
    assert not driver.experiment.score.is_misclassified.any()
    end = driver.map_to_plot(5300, 0.019)
    driver.drag(plot, driver.map_to_plot(5000, 0.02), end)
    points = np.array([plot.transform.to_data(end + QPointF(side, side)) for side in (-4, 4)])
    assert driver.experiment.predict(points)[:, 0].tolist() == [0, 1]


def test_standardized_curve_and_readout_use_target_units(driver):
    x = np.linspace(10, 20, 5)[:, None]
    data = Dataset.from_arrays(x, 1000 + 50 * x[:, 0]).fit_scaling()
    plot = open_network(driver, Network.from_arrays([[[1]]], None, ["linear"]), data)
    assert driver.get_pixel_color(plot, driver.map_to_plot(16, 1800)).lightness() < 110
    driver.move_mouse(plot, driver.map_to_plot(20, 2000))
    assert plot.readout[1] == "y = 2000.000"
    box = driver.ui.diagram.network_layout.boxes[driver.find_unit_id("y")]
    sides = [
        driver.get_pixel_class(driver.ui.diagram, box.center() + QPointF(sign * box.width() / 4, 0)) for sign in (-1, 1)
    ]
    assert sides == [0, 1]
