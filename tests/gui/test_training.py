import numpy as np
import pytest

from perceptron_lab.experiment import speed
from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.training import trained
from perceptron_lab.network.layer import Parameter
from perceptron_lab.training.stops import Stop


def start_endless_run(driver):
    driver.open_example("circle")
    driver.click(driver.ui.settings.more.button)
    driver.enter_text(driver.ui.settings.controls["epochs"], "")
    driver.click(driver.ui.toolbar.training.train)
    wait_for_epochs(driver)


def wait_for_epochs(driver, epoch_count=2):
    target_epoch = driver.experiment.progress.epoch + epoch_count
    driver.wait_until(lambda: driver.experiment.progress.epoch >= target_epoch)


def test_spiral_trains_after_applying_suggested_fix(driver):
    driver.click(driver.ui.data.tiles["spiral"])
    assert "hidden layer" in driver.ui.notice.label.text()
    driver.wait_until(driver.ui.notice.button.isVisible)
    driver.click(driver.ui.notice.button)
    driver.train_to_completion()
    assert driver.experiment.score.test.accuracy >= 0.95
    train, test = (np.log10(series.values) for series in driver.ui.views["loss"].chart.series)
    assert train[-1] < train[0] - 1
    assert len(test) > 10
    assert driver.ui.toolbar.training.train.text() == "Train"


def test_speed_pauses_and_steps_do_not_change_result(driver):
    driver.open_example("circle")
    controls = driver.ui.toolbar.training
    for _step in range(3):
        driver.click(controls.step)
        driver.wait_for_training()
    driver.click(controls.train)
    wait_for_epochs(driver)
    driver.click(controls.train)
    assert not driver.document.is_training
    driver.train_to_completion()
    expected = trained(example("circle"))
    assert driver.network == expected.network
    np.testing.assert_equal(driver.experiment.history.series, expected.history.series)


def test_step_advances_one_row_batch_or_epoch(driver):
    driver.open_example("circle")
    controls, batch = driver.ui.toolbar.training, driver.experiment.settings.batch_size
    for size, expected in [("One row", (0, 1)), ("One batch", (0, 1 + batch)), ("One epoch", (1, 0))]:
        driver.select_from_menu(controls.step_size, size)
        driver.click(controls.step)
        driver.wait_for_training()
        assert (driver.experiment.progress.epoch, driver.experiment.progress.row) == expected


def test_run_is_one_undo_entry_and_repeats_after_rewind(driver):
    driver.open_example("moons")
    start = driver.network
    driver.train_to_completion()
    end = driver.network
    driver.press_keys("Ctrl+Z")
    assert driver.network == start
    driver.press_keys("Ctrl+Shift+Z")
    driver.click(driver.ui.toolbar.training.rewind)
    assert driver.network == start
    driver.train_to_completion()
    assert driver.network == end
    driver.click(driver.ui.toolbar.training.reinitialize)
    assert driver.network not in (start, end)
    assert not driver.experiment.progress.has_started


def test_edits_during_training_keep_weights_and_are_undoable(driver):
    start_endless_run(driver)
    width = len(driver.network.layers[0].units)
    driver.click(driver.ui.diagram.headers[0].add_button)
    wait_for_epochs(driver)
    assert driver.document.is_training
    assert driver.window.menus.actions["undo"].text() == "Undo: Add neuron"
    driver.press_keys("Ctrl+Z")
    assert not driver.document.is_training
    assert len(driver.network.layers[0].units) == width
    edit_epoch = driver.experiment.progress.epoch
    assert [driver.window.menus.actions[name].text() for name in ("undo", "redo")] == [
        "Undo: Train",
        "Redo: Add neuron",
    ]
    driver.press_keys("Ctrl+Y")
    assert len(driver.network.layers[0].units) == width + 1
    assert driver.experiment.progress.epoch > edit_epoch >= 2


def test_setting_and_weight_edits_apply_during_training(driver):
    start_endless_run(driver)
    driver.enter_text(driver.ui.settings.controls["learning_rate"], "0")
    bias = Parameter(None, driver.find_unit_id("y"))
    driver.enter_text(driver.ui.neuron.get_row(bias).field, "2.5")
    edited_network = driver.network
    wait_for_epochs(driver)
    assert driver.network == edited_network
    assert edited_network.get_value(bias) == 2.5


def test_rewind_restores_initial_weights_after_layer_edits(driver):
    driver.open_example("circle")
    start = driver.network
    driver.train_to_completion()
    first = driver.network.layers[0]
    driver.click(driver.ui.layer_count.add_button)
    assert driver.network.layers[0] == first
    driver.click(driver.ui.toolbar.training.rewind)
    driver.click(driver.ui.layer_count.remove_button)
    assert driver.network == start


def test_an_extra_input_lets_one_neuron_learn_the_circle(driver):
    driver.open_example("circle")
    driver.click(driver.ui.layer_count.remove_button)
    for name in ("x₁²", "x₂²"):
        driver.select_from_menu(driver.ui.diagram.inputs_button, name)
    driver.train_to_completion()
    assert driver.experiment.score.test.accuracy >= 0.95


def test_overflow_stops_training_with_reason_and_fix(driver):
    driver.open_example("slope")
    driver.enter_text(driver.ui.settings.controls["learning_rate"], "0.5")
    driver.train_to_completion()
    assert driver.document.stop_reason == Stop.OVERFLOW
    assert "too high" in driver.ui.notice.label.text()
    assert np.isfinite(driver.experiment.score.train.loss)
    driver.wait_until(driver.ui.notice.button.isVisible)
    driver.click(driver.ui.notice.button)
    driver.train_to_completion()
    assert driver.experiment.score.test.r2 > 0.95


def test_incompatible_optimizer_is_rejected_with_reason(driver):
    driver.open_example("circle")
    driver.select_from_menu(driver.ui.settings.controls["optimizer"], "Perceptron rule")
    assert "step outputs" in driver.popover_text
    assert driver.ui.settings.controls["optimizer"].text() == "Adam"


@pytest.mark.parametrize("speed", [speed.MIN_SPEED, speed.MAX_SPEED])
def test_closing_during_training_stops_thread(driver, speed):
    start_endless_run(driver)
    driver.set_speed(speed)
    driver.document.close()
    assert driver.document.trainer.isFinished()


def test_train_button_keeps_geometry_when_metrics_widen(driver):
    driver.open_example("spiral")
    controls = driver.ui.toolbar.training
    before = controls.train.geometry()
    driver.select_from_menu(controls.step_size, "One row")
    driver.click(controls.step)
    driver.wait_for_training()
    assert driver.ui.toolbar.metrics.epoch.caption == "Epoch + 1 row"
    assert controls.train.geometry() == before and driver.window.width() == 1280
