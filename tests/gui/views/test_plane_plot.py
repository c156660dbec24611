import numpy as np
import pytest
from PySide6.QtCore import QPointF

from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.features import get_column_features
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.base import painting, theme
from perceptron_lab.network.model import Network


def test_zoom_is_anchored_at_the_pointer_and_fit_resets_it(driver):
    plot, position = driver.ui.plane.plot, QPointF(driver.map_to_plot(0.25, 0.75).toPoint())
    home, point = plot.transform.bounds, plot.transform.to_data(position)
    driver.scroll_wheel(plot, position, 3)
    assert plot.transform.bounds.width < 0.7 * home.width
    assert plot.transform.to_data(position) == pytest.approx(point)
    driver.drag(plot, position, position + QPointF(-40, 30))
    assert plot.transform.to_data(position + QPointF(-40, 30)) == pytest.approx(point)
    driver.click(plot.fit_button)
    assert plot.transform.bounds == home


def test_the_readout_gives_the_row_under_the_pointer(driver):
    driver.move_mouse(driver.ui.plane.plot, driver.map_to_plot(1, 0))
    assert driver.ui.plane.plot.readout[:3] == ["x₁ = 1   x₂ = 0", "y = 1", "Training row, target 0"]


def test_seven_classes_have_distinct_colors_that_match_their_regions(driver):
    angles = 2 * np.pi * np.arange(7) / 7
    centers = np.column_stack([np.cos(angles), np.sin(angles)])
    network = Network.from_arrays([200 * centers.T], None, ["softmax"])
    driver.document.open_experiment(
        Experiment(network, Dataset.from_labels(centers, list("abcdefg")), get_column_features(2)), ""
    )
    plot, colors = driver.ui.plane.plot, theme.LIGHT
    points = [driver.get_pixel_color(plot, driver.map_to_plot(*center)) for center in centers]
    assert len({color.name() for color in points}) == 7
    for point, center in zip(points, centers, strict=True):
        region, tint = (
            driver.get_pixel_color(plot, driver.map_to_plot(*0.7 * center)),
            theme.mix_colors(colors.card, point, colors.tint_strength),
        )
        assert region.getRgb() == pytest.approx(tint.getRgb(), abs=3)


def test_slice_caption_is_above_the_plot_area(driver, monkeypatch):
    boxes = {}
    monkeypatch.setattr(painting, "draw_text", lambda painter, box, text, *style: boxes.update({text: box}))
    driver.open_example("iris")
    driver.select_from_menu(driver.ui.plane.slices.mode, "Slice")
    plot = driver.ui.plane.plot
    plot.grab()
    box = boxes["Slice at petal length = 3.76, petal width = 1.2"]
    assert box.top() >= 0 and box.bottom() <= plot.transform.box.top()
