import numpy as np
import pytest
from PySide6.QtCore import QBuffer, QPointF, QRectF, QSize
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgGenerator, QSvgRenderer

from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.features import get_column_features
from perceptron_lab.data.truth_tables import build_truth_table
from perceptron_lab.experiment import edits
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.views.plane.lines import format_line_label
from perceptron_lab.gui.views.plane.renderer import paint_plot
from perceptron_lab.gui.views.plane.scene import PlotScene
from perceptron_lab.network.edits import set_frozen
from perceptron_lab.network.model import Network
from tests.support.plane import get_handles


def open_neuron(driver, weights, bias, data=None, activation="step"):
    network = Network.from_arrays([np.array(weights)[:, None]], [[bias]], [activation])
    data = data or build_truth_table([0, 0, 0, 1])
    driver.document.open_experiment(Experiment(network, data, get_column_features(len(weights))), "")
    driver.process_events()
    return driver.ui.plane.plot


def freeze_parameters(driver, *indices):
    parameters = driver.network.get_parameters(driver.find_unit_id("y"))
    driver.document.apply_edit(edits.on_network(set_frozen, [parameters[i] for i in indices]), "")


def has_line_at(driver, x, y):
    corner = driver.map_to_plot(x, y) - QPointF(0.5, 0.5)  # Of the pixel that holds the point.
    return driver.get_pixel_color(driver.ui.plane.plot, corner).name() == theme.LIGHT.accent


def measure_line_distance(driver, point):
    (w1, w2, bias), transform = driver.network.parameters, driver.ui.plane.plot.transform
    return abs(transform.to_data(point) @ (w1, w2) + bias) / np.hypot(w1, w2) * transform.scale[0]


def test_translating_the_line_changes_only_the_bias_in_one_undo_step(driver):
    plot = open_neuron(driver, [1, 1], -0.5)
    before = driver.experiment
    driver.drag(plot, driver.map_to_plot(0.25, 0.25), driver.map_to_plot(0.75, 0.75))
    w1, w2, bias = driver.network.parameters
    assert (w1, w2, bias) == (1, 1, pytest.approx(-1.5, abs=0.025))
    assert bias == round(bias, 2)
    assert format_line_label(driver.experiment, driver.find_unit_id("y")) == "y · AND"
    driver.press_keys("Ctrl+Z")
    assert driver.experiment is before


def test_handle_rotates_the_line_about_the_other_handle_and_escape_cancels(driver):
    plot = open_neuron(driver, [1, 0], -0.5)
    top, bottom = get_handles(driver)
    driver.drag(plot, top, driver.map_to_plot(-0.3, 0.9), release=False)
    values = driver.network.parameters
    assert (values[:2] > 0).all() and (values == values.round(2)).all()
    assert np.hypot(*values[:2]) == pytest.approx(1, abs=0.02)
    assert max(measure_line_distance(driver, point) for point in (bottom, driver.map_to_plot(-0.3, 0.9))) < 4
    driver.press_keys("Esc")
    driver.release_mouse(plot)
    assert driver.network.parameters.tolist() == [1, 0, -0.5]


@pytest.mark.parametrize("frozen", [(0,), (2,), (0, 2), (0, 1)])
def test_line_drag_preserves_frozen_parameters(driver, frozen):
    plot = open_neuron(driver, [1, 0.5], -0.7)
    freeze_parameters(driver, *frozen)
    end = get_handles(driver)[0] + QPointF(40, 0)
    driver.drag(plot, get_handles(driver)[0], end)
    assert [driver.network.parameters[i] for i in frozen] == [(1, 0.5, -0.7)[i] for i in frozen]
    assert measure_line_distance(driver, end) < 4


def test_dragging_a_fully_frozen_line_shows_an_error(driver):
    plot = open_neuron(driver, [1, 0], -0.5)
    freeze_parameters(driver, 0, 1, 2)
    driver.drag(plot, driver.map_to_plot(0.5, 0.3), driver.map_to_plot(1, 0.3))
    assert "frozen" in driver.popover_text
    assert driver.network.parameters.tolist() == [1, 0, -0.5]


def test_keys_translate_and_rotate_the_line(driver):
    open_neuron(driver, [1, 0], -0.5).setFocus()
    driver.press_keys("Shift+Up", "Shift+Up")
    assert driver.network.parameters[:2].tolist() == [1, 0]
    assert driver.network.parameters[2] < -0.55
    driver.press_keys(*["Shift+Left"] * 18)
    assert driver.network.parameters[:2] == pytest.approx([0, 1], abs=0.08)


def test_equation_uses_the_threshold_and_notation_options(driver):
    plot = open_neuron(driver, [0.5, -1], -0.7)
    assert plot.scene.equation == "a = 0.5 x₁ − x₂ − 0.7 = 0"
    driver.document.set_options(shows_thresholds=True, notation="graves")
    assert plot.scene.equation == "0.5 x₁ − x₂ = T = 0.7"


# Edge cases


@pytest.mark.parametrize(
    ("weights", "threshold", "table", "tie"),
    [
        ([1, 1], 1, [0, 0, 0, 1], (1, 0)),
        ([1, 1], 0, [0, 1, 1, 1], (0, 0)),
        ([-1, -1], -1, [1, 0, 0, 0], (0, 1)),
        ([0.1, 0.2], 0.3, [0, 0, 0, 0], (1, 1)),
    ],
)
def test_point_on_the_line_outputs_zero_with_an_explanation(driver, weights, threshold, table, tie):
    plot = open_neuron(driver, weights, -threshold, build_truth_table(table))
    assert not driver.experiment.score.is_misclassified.any()
    driver.move_mouse(plot, driver.map_to_plot(*tie))
    assert plot.readout[1] == "y = 0"
    assert plot.readout[-1] == "y: 0 is not above 0, so the output is 0"
    driver.document.set_options(shows_thresholds=True)
    formatted = str(threshold).replace("-", "−")
    assert plot.readout[-1] == f"y: {formatted} is not above {formatted}, so the output is 0"


def render_plot(experiment, is_svg):
    image, area = QImage(400, 400, QImage.Format.Format_RGB32), QRectF(0, 0, 400, 400)
    file, svg = QBuffer(), QSvgGenerator(size=QSize(400, 400), viewBox=area)
    svg.setOutputDevice(file)
    with QPainter(svg if is_svg else image) as painter:
        paint_plot(painter, PlotScene(experiment), area)
    if is_svg:
        with QPainter(image) as painter:
            QSvgRenderer(file.data()).render(painter)
    return image


@pytest.mark.parametrize("activation", ["step", "sigmoid"])
@pytest.mark.parametrize(("weights", "sides"), [([9, 0], [0, 1, 0, 1]), ([0, 9], [1, 1, 0, 0])])
def test_heatmaps_are_not_flipped_or_transposed(driver, weights, sides, activation):
    """`sides` are top left, top right, bottom left and bottom right."""
    plot, diagram = open_neuron(driver, weights, -4.5, activation=activation), driver.ui.diagram
    corners = [QPointF(x, y) for y in (-1, 1) for x in (-1, 1)]
    assert [driver.get_pixel_class(plot, plot.transform.box.center() + 40 * point) for point in corners] == sides
    box = diagram.network_layout.boxes[driver.find_unit_id("y")]
    assert [driver.get_pixel_class(diagram, box.center() + box.width() / 4 * point) for point in corners] == sides
    for is_svg in (False, True):
        image = render_plot(driver.experiment, is_svg)
        colors = [image.pixelColor((QPointF(217, 181) + 50 * point).toPoint()) for point in corners]
        assert [int(color.blue() > color.red()) for color in colors] == sides


def test_a_vertical_line_is_drawn_and_zero_weights_have_none(driver):
    plot = open_neuron(driver, [1, 0], -0.5)
    for y in (0.2, 0.7, 1.3):
        assert has_line_at(driver, 0.5, y)
    open_neuron(driver, [0, 0], 0)
    assert "No line" in plot.scene.equation
    assert {
        driver.get_pixel_class(plot, driver.map_to_plot(x, y)) for x in (-0.4, 0.6, 1.4) for y in (-0.15, 0.8, 1.4)
    } == {0}


def test_a_linear_output_changes_class_at_a_half(driver):
    plot = open_neuron(driver, [1], 0, build_truth_table([0, 1]), "linear")
    assert [driver.get_pixel_class(plot, driver.map_to_plot(x, 1.3)) for x in (0.25, 0.75)] == [0, 1]
    assert has_line_at(driver, 0.5, -0.1)


def test_rendering_is_independent_of_class_names(driver):
    x, images = [[0, 0], [0, 1], [1, 0], [1, 1]], []
    for negative, positive in ((-1, 1), (99, 100), ("cat", "dog")):
        plot = open_neuron(driver, [1, 1], -1.5, Dataset.from_labels(x, [negative, negative, negative, positive]))
        with_legend = render_plot(driver.experiment, is_svg=False)
        images.append(with_legend.copy(0, 0, 400, 380))
        driver.move_mouse(plot, driver.map_to_plot(0, 0))
        driver.move_mouse(plot, driver.map_to_plot(1, 1))
        assert plot.readout[-2:] == [f"The network says class {positive}", f"Training row, target {positive}"]
    assert images[0] == images[1] == images[2]
