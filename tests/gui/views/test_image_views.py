"""The diagram, the gallery and the drawing page for image data."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPointF

import perceptron_lab as lab
from perceptron_lab.data.catalog import DIGITS
from perceptron_lab.data.images.dataset import ImageDataset, ImageFormat, ImageShape
from perceptron_lab.experiment import plab
from perceptron_lab.gui.export import figures
from perceptron_lab.gui.views.plane.scene import PlotScene
from tests.support.drawing import SEVEN, draw_strokes, wait_for_drawing


@pytest.fixture(scope="module")
def digits():
    """A nearest-mean classifier, which needs no training."""
    data = DIGITS.create_dataset(size=300)
    means = np.array([data.pixels[data.strata == label].mean(axis=0) / 255 for label in range(10)])
    network = lab.Network.from_arrays([means.T], [-0.5 * np.square(means).sum(axis=1)], ["softmax"])
    return replace(lab.from_images(data, hidden=[]), network=network)


def open_page(driver, experiment, view_id):
    driver.document.open_experiment(experiment, "")
    driver.process_events()
    driver.click(driver.ui.plane_pane.tabs[driver.ui.views[view_id]])
    return driver.ui.views[view_id]


def get_pixel_center(box, row, column, shape):
    return box.topLeft() + QPointF(
        (column + 0.5) * box.width() / shape.width, (row + 0.5) * box.height() / shape.height
    )


def test_diagram_shows_each_weight_at_its_pixel_and_the_picked_image_as_input(driver):
    shape = ImageShape(3, 4)
    pixels = np.eye(12, dtype=np.uint8) * 255
    data = ImageDataset.from_pixels(pixels, np.arange(12) % 3, "abc", ImageFormat(shape), np.zeros(12, bool))
    weights = np.zeros((12, 40))
    weights[6, 37], weights[9, 37] = 1, -1
    network = lab.Network.from_arrays([weights, np.ones((40, 3))], [np.zeros(40), np.zeros(3)], ["relu", "softmax"])
    gallery = open_page(driver, replace(lab.from_images(data), network=network), "gallery")
    assert not {driver.ui.plane, driver.ui.views["hidden-space"]} & set(driver.ui.plane_pane.available_pages)
    diagram, unit_id = driver.ui.diagram, network.hidden[37].id
    tile = diagram.network_layout.get_box(unit_id)
    assert driver.get_pixel_class(diagram, get_pixel_center(tile, 1, 2, shape)) == 1
    assert driver.get_pixel_class(diagram, get_pixel_center(tile, 2, 1, shape)) == 0
    driver.click(diagram, tile.center())
    assert driver.document.selection.units == (unit_id,)

    driver.click(gallery.grid.viewport(), gallery.grid.grid.get_tile(6).center())
    assert driver.document.selection.row == 6
    block = diagram.network_layout.blocks[0]
    colors = [driver.get_pixel_color(diagram, get_pixel_center(block, 1, column, shape)).name() for column in (1, 2)]
    assert colors == ["#000000", "#ffffff"]


def test_gallery_lists_mistakes_and_the_rows_of_a_confusion_cell(driver, digits):
    gallery = open_page(driver, digits, "gallery")
    data = digits.data
    predicted = digits.predict(data.pixels).argmax(axis=1)
    driver.click(gallery.mode_buttons["mistakes"])
    assert sorted(gallery.grid.rows) == np.flatnonzero(data.is_test & (predicted != data.strata)).tolist()
    driver.click(gallery.grid.viewport(), gallery.grid.grid.get_tile(0).center())
    driver.press_keys("Right")
    row = gallery.grid.rows[1]
    assert driver.document.selection.row == row
    assert f"is class {data.strata[row]}. The network says {predicted[row]}" in gallery.summary.text()

    driver.click(driver.ui.data.draw_button)
    assert driver.ui.views["drawing"].isVisible()
    driver.click(driver.find_button("Confusion matrix"))
    matrix = driver.ui.views["mistakes"].matrix
    driver.click(matrix, matrix.matrix_layout.get_cell_rect(1, 1).center())
    assert gallery.isVisible()
    assert gallery.grid.rows.tolist() == np.flatnonzero(data.is_test & (predicted == 1) & (data.strata == 1)).tolist()

    driver.click(gallery.mode_buttons["samples"])
    driver.select_from_menu(gallery.split_selector, "Training rows")
    gallery.grid.setFocus()
    driver.press_keys("End")
    assert len(gallery.grid.rows) == 240
    assert gallery.grid.viewport().rect().contains(gallery.grid.grid.get_tile(239).toRect())
    driver.click(driver.ui.data.tiles["xor"])
    assert driver.ui.plane.isVisible()


def test_drawing_is_centered_classified_and_added_as_one_undo_step(driver, digits):
    page = open_page(driver, digits, "drawing")
    draw_strokes(driver, [[(0.5 * x, 0.5 * y) for x, y in stroke] for stroke in SEVEN])
    image = np.reshape(driver.document.selection.point, (28, 28))
    assert np.ptp(np.flatnonzero(image.any(axis=1))) == 19
    assert np.tensordot(np.indices((28, 28)), image) / image.sum() == pytest.approx([14, 14], abs=0.51)
    assert page.bars.scores == pytest.approx(digits.predict(image.ravel())[0])
    assert page.attribution_card.title == "Evidence for 7"
    driver.click(page.bars, page.bars.get_row_box(2).center())
    assert page.attribution_card.title == "Evidence for 2"
    assert driver.document.selection.units == (digits.network.outputs[2].id,)

    driver.select_from_menu(page.add_button, "As class 7")
    driver.wait_until(lambda: not page.updater.is_busy)
    wait_for_drawing(driver)
    assert (driver.document.selection.row, page.pad.strokes) == (300, [])
    saved = plab.from_bytes(plab.to_bytes(driver.experiment), "saved").data
    assert (saved.strata[300], saved.is_test[300]) == (7, False)
    assert np.array_equal(saved.images[300, ..., 0], image)
    driver.press_keys("Ctrl+Z")
    assert driver.experiment.data is digits.data


def test_opening_another_experiment_clears_the_pad(driver, digits):
    page = open_page(driver, digits, "drawing")
    draw_strokes(driver, SEVEN)
    driver.document.open_experiment(digits, "")
    assert not page.pad.strokes


def test_keyboard_draws_and_erases(driver, digits):
    page = open_page(driver, digits, "drawing")
    page.pad.setFocus()
    driver.press_keys(*["Shift+Down"] * 8, "Right", "Right", "Right", "Shift+Right", "Backspace")
    wait_for_drawing(driver)
    assert (len(page.pad.strokes), page.bars.scores.argmax()) == (1, 1)
    driver.press_keys("Del")
    wait_for_drawing(driver)
    assert (driver.document.selection.point, page.bars.scores) == (None, None)


def test_two_classes_of_color_images_have_opposite_evidence_and_export(driver):
    pixels = np.random.default_rng(0).integers(256, size=(20, 6, 10, 3), dtype=np.uint8)
    data = ImageDataset.from_pixels(pixels, np.arange(20) % 2, ("cat", "dog"), ImageFormat(ImageShape(6, 10, 3)), None)
    page = open_page(driver, lab.from_images(data, hidden=[6, 40, 3]), "drawing")
    draw_strokes(driver, SEVEN)
    is_blue = []
    for class_index in (0, 1):
        driver.click(page.bars, page.bars.get_row_box(class_index).center())
        values = page.attribution_card.values.astype(int)
        is_blue.append(np.sign((values & 255) - (values >> 16 & 255)))
    assert (is_blue[0] * is_blue[1] < 0).sum() > 5
    scene = PlotScene(driver.experiment)
    assert figures.encode_figure("plot", ".svg", scene).count(b"<image") == data.is_test.sum()
    assert figures.encode_figure("diagram", ".svg", scene).count(b"<image") >= 7
