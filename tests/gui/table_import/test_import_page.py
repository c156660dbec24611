"""Table import by mouse and keyboard."""

import threading

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt

from perceptron_lab.gui.table_import import page as page_module
from perceptron_lab.gui.table_import.page import ImportPage
from perceptron_lab.gui.views.scaling import ScalingView
from tests.support.table_import import PLANTS, accept_import, paste_table


@pytest.fixture
def page(driver):
    return driver.window.findChild(ImportPage)


def set_role(driver, page, index, role):
    header = page.preview.horizontalHeader()
    driver.click(header, QPoint(header.sectionViewportPosition(index) + 30, 18))
    driver.click_menu_item(page.preview.menu, role)
    driver.wait_until(lambda: not page.is_busy)


def test_pasted_table_is_previewed_imported_trained_and_undone(driver, page):
    before = driver.experiment
    paste_table(driver, page, PLANTS)
    assert (page.size_label.text(), page.options_form.separator.text()) == ("40 rows, 4 columns", "semicolons")
    assert page.preview.model().index(0, 1).data() == "7.5"

    driver.click(page.accept_button)  # No target is inferred, so the menu opens.
    assert driver.experiment is before
    driver.click_menu_item(page.target_form.target.menu(), "kind")
    set_role(driver, page, 3, "Left out")
    assert "2 classes from 1 input." in page.target_form.summary.text()
    accept_import(driver, page)
    assert not page.isVisible()
    assert driver.experiment.data.input_names == ("<b>height",)
    driver.train_to_completion()
    assert driver.experiment.score.test.accuracy == 1
    driver.press_keys("Ctrl+Z", "Ctrl+Z")
    assert driver.experiment is before


def test_regression_and_its_scaling_are_shown(driver, page):
    paste_table(driver, page, PLANTS)
    set_role(driver, page, 3, "Target")
    assert page.target_form.classes.isChecked()
    driver.click(page.target_form.regression)
    accept_import(driver, page)
    data, note = driver.experiment.data, driver.window.findChild(ScalingView)
    driver.click(note.disclosure.button)
    name, mean, _scale = note.table.rows[1]
    assert data.is_regression and note.table.isVisible() and note.table.rows[-1][0] == "year"
    assert (name, float(mean)) == ("<b>height", pytest.approx(data.inputs[~data.is_test, 0].mean(), abs=0.01))


def test_invalid_cell_blocks_the_import_until_ignored(driver, page):
    paste_table(driver, page, PLANTS.replace("14,5", "lots", 1))
    set_role(driver, page, 2, "Target")
    accept_import(driver, page)
    assert page.isVisible() and "Row 3, column “<b>height”: “lots”" in page.target_form.error.text()
    assert page.preview.model().index(1, 1).data(Qt.ItemDataRole.ForegroundRole).red() > 200
    driver.click(page.target_form.ignore_invalid)
    accept_import(driver, page)
    assert np.isnan(driver.experiment.data.inputs[1, 0])


def test_header_detection_is_overridden_and_roles_are_set_by_keyboard(driver, page):
    paste_table(driver, page, "7,3\n1,0\n5,1\n4,1")
    driver.click(page.options_form.header)
    driver.wait_until(lambda: not page.is_busy)
    assert page.size_label.text() == "3 rows, 2 columns"
    page.preview.setFocus()
    driver.press_keys("Right", "Space", "Down", "Down", "Down", "Return")
    assert page.target_form.target.text() == "3"


def test_malformed_file_shows_an_error_and_keeps_the_experiment(driver, page, tmp_path):
    before = driver.experiment
    (tmp_path / "bad.csv").write_text("a,b\n1,2\n3,4,5\n6,7\n8,9\n")
    driver.window.open_path(tmp_path / "bad.csv")
    driver.wait_until(lambda: not page.is_busy)
    assert page.status.isVisible() and page.status.text().startswith("bad.csv: Row 3 has 3 cells")
    driver.press_keys("Esc")
    assert not page.isVisible() and driver.experiment is before


def test_slow_read_shows_progress_and_can_be_canceled(driver, page, monkeypatch):
    def read_forever(path, on_progress, **options):
        while not threading.Event().wait(0.005):
            on_progress(0.5)

    monkeypatch.setattr(page_module, "read_table", read_forever)
    page.open_file("slow.csv")
    driver.wait_until(lambda: page.progress_bar.isVisible() and page.progress_bar.value() > 0)
    driver.click(page.cancel_button)
    driver.wait_until(lambda: not page.is_busy)
    assert not page.isVisible()
