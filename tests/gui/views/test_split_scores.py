"""Test and training scores are shown separately, and automatic settings are visible."""

import numpy as np

from perceptron_lab.experiment.defaults import build_experiment
from perceptron_lab.experiment.examples import example
from perceptron_lab.gui.views.errors.page import ErrorsPage
from perceptron_lab.gui.views.notice import NoticeBar
from perceptron_lab.gui.views.settings import SettingsPanel


def test_toolbar_and_confusion_matrix_show_test_rows_first(driver):
    driver.click(driver.ui.data.tiles["spiral"])
    data, board = driver.experiment.data, driver.ui.toolbar.metrics
    (weights,), (biases,) = driver.network.to_arrays()
    is_correct = (data.inputs @ weights + biases > 0) == data.labels
    test_count, train_count = is_correct[data.is_test].sum(), is_correct[~data.is_test].sum()
    assert board.test_accuracy.toolTip() == f"{test_count} of 80"
    assert board.train_accuracy.toolTip() == f"{train_count} of 320"
    assert board.test_accuracy.x() < board.train_accuracy.x() and not board.correct.isVisible()

    driver.click(driver.find_button("Confusion matrix"))
    page = driver.window.findChild(ErrorsPage)
    assert (page.matrix.counts.sum(), np.trace(page.matrix.counts)) == (80, test_count)
    driver.select_from_menu(page.split_selector, "Training rows")
    assert (page.matrix.counts.sum(), np.trace(page.matrix.counts)) == (320, train_count)


def test_automatic_settings_are_visible_until_a_tile_resets_them(driver):
    driver.document.open_experiment(build_experiment(example("iris").data), "Import")
    driver.process_events()
    panel = driver.window.findChild(SettingsPanel)
    note = panel.automatic_note
    assert note.isVisible() and all(word in note.text() for word in ("L2", "overfitting"))
    driver.click(panel.more.button)
    driver.enter_text(panel.controls["l2"], "0.25")
    assert "L2" not in note.text()
    driver.click(driver.ui.data.tiles["circle"])
    assert (driver.experiment.settings.l1, driver.experiment.settings.l2) == (0, 0.25)
    assert not note.isVisible()


def test_hidden_layer_hint_stays_during_and_after_training(driver):
    notice = driver.window.findChild(NoticeBar)
    driver.click(driver.ui.data.tiles["spiral"])
    driver.wait_until(notice.button.isVisible)
    driver.click(driver.ui.toolbar.training.train)
    assert "needs a hidden layer" in notice.label.text() and notice.button.isVisible()
    driver.wait_for_training()
    assert "needs a hidden layer" in notice.label.text() and notice.button.isVisible()
