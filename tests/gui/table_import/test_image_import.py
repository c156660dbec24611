"""Image sets opened by the menus and by a drop."""

import numpy as np
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent

from tests.support.dialogs import press_and_answer
from tests.support.images import IMAGES, write_idx_directory, write_pictures, write_pixel_csv
from tests.support.table_import import accept_import


def drop_path(driver, path):
    content = QMimeData()
    content.setUrls([QUrl.fromLocalFile(path)])
    buttons = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    driver.window.dropEvent(QDropEvent(QPointF(300, 300), Qt.DropAction.CopyAction, content, *buttons))
    driver.wait_until(lambda: not driver.window.importer.is_busy)


def test_idx_file_is_opened_previewed_and_given_a_shift_setting(driver, tmp_path):
    page, field = driver.window.importer, driver.ui.settings.controls["max_shift"]
    assert not field.isVisible()
    press_and_answer(driver, "Ctrl+O", write_idx_directory(tmp_path, ".gz") / "train-images-idx3-ubyte.gz")
    driver.wait_until(lambda: not page.is_busy)
    assert page.image_preview.isVisible() and "40 images of 28×28" in page.size_label.text()
    accept_import(driver, page)
    np.testing.assert_array_equal(driver.experiment.data.images[..., 0], IMAGES, strict=True)
    assert "÷ 255" in driver.ui.scaling.text.text() and not driver.ui.data.test_percent.isVisible()
    driver.enter_text(field, "3")
    assert driver.experiment.settings.max_shift == 3


def test_dropped_directory_is_imported_unless_it_holds_submissions(driver, tmp_path):
    page, directory = driver.window.importer, write_pictures(tmp_path / "pictures")
    drop_path(driver, directory)
    assert page.image_preview.isVisible()
    (directory / "3/003.png").write_bytes(b"")
    drop_path(driver, directory)
    assert "003.png" in page.status.text() and page.status.isVisible() and not page.accept_button.isVisible()
    (directory / "3/student.plab").touch()
    drop_path(driver, directory)
    assert driver.window.teaching.grading_page.isVisible()


def test_pixel_csv_can_be_read_as_a_table(driver, tmp_path):
    page = driver.window.importer
    drop_path(driver, write_pixel_csv(tmp_path / "a.csv"))
    driver.click(page.table_button)
    driver.wait_until(lambda: not page.is_busy)
    assert page.preview.isVisible() and page.size_label.text().startswith("40 rows, 785 columns")


def test_digits_tile_changes_only_the_data(driver):
    driver.open_example("circle")
    hidden_units, panel = driver.network.hidden, driver.ui.data
    driver.click(panel.more.button)
    driver.click(panel.tiles["digits"])
    assert (len(driver.network.inputs), driver.network.hidden, len(driver.network.outputs)) == (784, hidden_units, 10)


def test_digits_tile_gives_a_single_neuron_the_default_image_network(driver):
    before, panel = driver.experiment, driver.ui.data
    driver.click(panel.more.button)
    driver.click(panel.tiles["digits"])
    assert (len(driver.network.hidden), driver.experiment.settings.max_shift) == (128, 1)
    assert "128 hidden neurons" in driver.popover_text
    driver.press_keys("Ctrl+Z")
    assert driver.experiment is before
