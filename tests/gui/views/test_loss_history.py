from dataclasses import replace
from functools import partial

import pytest
from PySide6.QtCore import QPointF

from perceptron_lab.experiment import edits, graph_edits
from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.training import trained
from perceptron_lab.numerals import format_significant


def drag_to_epoch(driver, epoch):
    chart = driver.ui.views["loss"].chart
    driver.drag(
        chart, QPointF(chart.epoch_to_x(driver.experiment.progress.epoch), 30), QPointF(chart.epoch_to_x(epoch), 30)
    )
    driver.wait_for_training()


def test_chart_drag_seeks_to_an_epoch_and_training_resumes_from_it(driver):
    driver.open_example("spiral")
    driver.train_to_completion()
    end = driver.experiment
    drag_to_epoch(driver, 300)
    epoch = driver.experiment.progress.epoch
    assert abs(epoch - 300) < 5
    assert driver.network == trained(edits.with_settings(example("spiral"), epochs=epoch)).network
    assert driver.experiment.history.last_epoch == 800

    driver.press_keys("Ctrl+Z")
    assert driver.experiment is end
    driver.press_keys("Ctrl+Shift+Z")
    assert driver.experiment.progress.epoch == epoch
    driver.train_to_completion()
    assert driver.network == end.network


def test_keys_seek_to_first_last_and_adjacent_epochs(driver):
    driver.open_example("moons")
    start = driver.network
    driver.train_to_completion()
    end = driver.network
    driver.ui.views["loss"].chart.setFocus()
    visited = []
    for key in ("Left", "Home", "Right", "End"):
        driver.press_keys(key)
        driver.wait_for_training()
        visited.append((driver.experiment.progress.epoch, driver.network))
    assert [epoch for epoch, _network in visited] == [199, 0, 1, 200]
    assert (visited[1][1], visited[3][1]) == (start, end)


def test_auto_retrain_uses_initial_weights_and_is_one_undo_step(driver):
    driver.open_example("circle")
    driver.click(driver.ui.toolbar.training.auto_retrain)
    driver.wait_for_training()
    fitted = driver.experiment
    assert fitted.network == trained(example("circle")).network

    driver.enter_text(driver.ui.settings.controls["learning_rate"], "0.05")
    driver.wait_for_training()
    assert driver.network == trained(edits.with_settings(example("circle"), learning_rate=0.05)).network
    driver.press_keys("Ctrl+Z")
    assert driver.experiment is fitted

    driver.click(driver.ui.data.tiles["spiral"])
    driver.wait_for_training()
    assert driver.network == trained(replace(example("circle"), data=driver.experiment.data)).network


def test_auto_retrain_preserves_a_manually_edited_weight(driver):
    driver.open_example("circle")
    driver.click(driver.ui.toolbar.training.auto_retrain)
    driver.wait_for_training()
    row = driver.ui.neuron.rows[0]
    driver.enter_text(row.field, "7")
    driver.wait_for_training()
    assert driver.network.get_value(row.parameter) == 7


def test_neuron_drag_discards_a_pending_replay_with_a_different_structure(driver):
    document, diagram = driver.document, driver.ui.diagram
    driver.open_example("spiral")
    driver.train_to_completion()
    document.apply_edit(graph_edits.add_neuron, "")
    document.apply_edit(partial(edits.with_settings, epochs=900), "")
    driver.train_to_completion()
    network = driver.network

    document.seek_epoch(301)
    document._frame_timer.stop()  # The replay ends between two frames.
    driver.wait_until(lambda: document.trainer.job.latest)
    start = diagram.network_layout.get_box(network.hidden[0].id).center()
    driver.drag(diagram, start, start + QPointF(25, 25))
    assert not document.is_changing
    assert driver.network == network
    assert list(driver.experiment.positions) == [network.hidden[0].id]


def test_wheel_and_keys_zoom_and_hovering_shows_the_losses(driver):
    driver.open_example("circle")
    driver.train_to_completion()
    chart, history = driver.ui.views["loss"].chart, driver.experiment.history
    anchor, epoch_width = QPointF(chart.epoch_to_x(50), 30), chart.epoch_to_x(1) - chart.epoch_to_x(0)
    driver.scroll_wheel(chart, anchor, 10)
    assert chart.epoch_to_x(1) - chart.epoch_to_x(0) > 4 * epoch_width
    driver.move_mouse(chart, QPointF(chart.epoch_to_x(52), 30))
    train, test = (format_significant(history.series[name][51]) for name in ("train", "test"))
    assert chart.readout.isVisible()
    assert chart.readout.toPlainText() == f"Epoch 52\ntrain {train}\ntest {test}"

    chart.setFocus()
    driver.press_keys("Home")
    driver.wait_for_training()
    assert 0 < chart.epoch_to_x(0) < chart.width()
    driver.press_keys(*["-"] * 10)
    assert chart.epoch_to_x(1) - chart.epoch_to_x(0) == pytest.approx(epoch_width)
