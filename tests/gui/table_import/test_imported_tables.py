"""Pasting, slicing, recovering and predicting with an imported table."""

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication

from perceptron_lab.cli.main import main
from perceptron_lab.data.tables.reading import read_table
from perceptron_lab.experiment import plab
from perceptron_lab.experiment.defaults import from_table
from perceptron_lab.gui.core import dialogs
from perceptron_lab.gui.core.undo import FileState
from perceptron_lab.gui.views.plane.legend import Legend
from tests.support.export import run_export

ISLANDS = ("Biscoe", "Dream", "Dream", "Torgersen")
BIRDS = "bill,wing,island,kind\n" + "".join(
    f"{n}.5,{n * 7 % 11},{ISLANDS[n % 4]},{('Adelie', 'Gentoo', '<b>x')[n % 3]}\n" for n in range(40)
)


@pytest.fixture
def birds(driver, tmp_path):
    path = tmp_path / "birds.csv"
    path.write_text(BIRDS)
    driver.document.open_experiment(from_table(read_table(path), "kind", hidden=[3]), "Import", FileState(None))
    driver.process_events()
    return path


def test_ctrl_v_pastes_a_table_but_not_a_word(driver):
    QApplication.clipboard().setText("0.25")
    driver.press_keys("Ctrl+V")
    assert "no table to paste" in driver.popover_text
    QApplication.clipboard().setText(BIRDS)
    driver.press_keys("Ctrl+V")
    driver.wait_until(lambda: not driver.window.importer.is_busy)
    assert driver.window.importer.size_label.text() == "40 rows, 4 columns"


def preview_predictions(driver):
    run_export(driver, "Predict a table…")
    page = driver.ui.toolbar.export.prediction_page
    driver.wait_until(lambda: not page.worker.is_busy)
    return page


def save_predictions(driver, page):
    driver.click(page.save_button)
    driver.wait_until(lambda: not page.worker.is_busy)


def test_preview_shows_inputs_beside_predictions_and_flags_a_far_value(driver, birds, monkeypatch):
    (new_rows := birds.with_name("new.csv")).write_text("id,wing,bill,island\nA,4,3.5,Dream\n,,,\nB,4000,3.5,Dream\n")
    monkeypatch.setattr(dialogs, "ask_open_path", lambda *_arguments: new_rows)
    page = preview_predictions(driver)
    row_number, prediction, *cells = (page.table.model().index(1, column).data() for column in range(6))
    assert (row_number, cells) == ("4", ["B", "4000", "3.5", "Dream"]) and prediction in driver.experiment.data.classes
    assert [page.table.model().get_cell(row, 3).color_role for row in (0, 1)] == ["text", "bad"]
    assert "Row 4, column “wing”: 4000 is far outside the training range" in page.notes.text()
    driver.press_keys("Escape")
    assert driver.ui.isVisible() and not page.isVisible()


def test_gui_predictions_match_the_cli_and_never_overwrite_the_input(driver, birds, monkeypatch, capsys):
    monkeypatch.setattr(dialogs, "ask_open_path", lambda *_arguments: birds)
    monkeypatch.setattr(dialogs, "ask_save_path", lambda *arguments: birds.with_name(arguments[-1]))
    page = preview_predictions(driver)
    assert not birds.with_name("birds-predictions.csv").exists()
    save_predictions(driver, page)
    plab.save(driver.experiment, birds.with_suffix(".plab"))
    assert main(["predict", str(birds.with_suffix(".plab")), str(birds)]) == 0
    assert birds.with_name("birds-predictions.csv").read_text("utf-8-sig") == capsys.readouterr().out

    monkeypatch.setattr(dialogs, "ask_save_path", lambda *_arguments: birds)
    save_predictions(driver, page)
    assert "another name" in page.status.text() and birds.read_text() == BIRDS


def test_slice_fixes_one_category_of_a_one_hot_group(driver, birds):
    driver.process_events()
    driver.select_from_menu(driver.ui.plane.slices.mode, "Slice")
    slices = driver.ui.plane.slices
    slot = slices.slots[0]
    assert (slot.name.text(), slot.category.text(), slot.slider.isVisible()) == ("island", "Dream", False)
    assert driver.document.input_slice.fixed_values[2:] == (0, 1, 0) and not slices.slots[1].isVisible()
    driver.select_from_menu(slot.category, "Torgersen")
    assert driver.document.input_slice.fixed_values[2:] == (0, 0, 1)
    driver.select_from_menu(slices.axes[1], "island=Torgersen")
    ends = driver.document.input_slice.to_rows(np.array([[5.0, 0], [5, 1]]))
    assert ends[:, 2:].tolist() == [[0, 1, 0], [0, 0, 1]]


def test_unsaved_experiment_is_titled_with_its_table_name(driver, birds):
    assert driver.window.windowTitle() == "birds.csv • – Perceptron Lab"
    driver.open_example("iris")
    assert driver.window.windowTitle() == "Perceptron Lab"
    assert "Open recent" in driver.popover_text
    driver.window.recent_menu.aboutToShow.emit()
    assert driver.window.recent_menu.actions()[-1].text().endswith("(birds.csv, 5-3-3)")


def test_the_curves_are_in_the_legend(driver):
    driver.open_example("curve")
    entries = driver.ui.plane.findChild(Legend).entries
    assert [entry.text for entry in entries] == ["data", "test", "output", "each neuron's part"]


def test_the_window_keeps_a_sparse_first_row_and_reports_its_filled_cells(driver, birds, monkeypatch):
    new_rows = birds.with_name("new.csv")
    new_rows.write_text("island,bill,wing\ndream,,\nDream,3.5,4\nBiscoe,9.5,1\n")
    monkeypatch.setattr(dialogs, "ask_open_path", lambda *_arguments: new_rows)
    monkeypatch.setattr(dialogs, "ask_save_path", lambda *arguments: birds.with_name(arguments[-1]))
    page = preview_predictions(driver)
    save_predictions(driver, page)
    assert len(birds.with_name("new-predictions.csv").read_text("utf-8-sig").splitlines()) == 4
    assert "2 missing cells were filled with the training mean: “bill” in row 2" in page.notes.text()
