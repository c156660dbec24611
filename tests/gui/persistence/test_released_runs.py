"""Runs saved by version 0.1.0, whose engine rounds differently in the last digits.

`version-1-runs.json` holds what that version computed for each sample: the losses of epochs 1 to 12, and the
outputs for `PROBE_ROWS` after some of those epochs. Each sample was saved after 10 complete epochs.
"""

import json
from pathlib import Path

import pytest
from numpy.testing import assert_allclose, assert_array_equal

from perceptron_lab.experiment import plab
from tests.support.dialogs import press_and_answer

SAMPLES = Path(__file__).parents[2] / "support" / "samples"
PROBE_ROWS = [[1, 2], [-3, 0.5]]
SAVED_EPOCH = 10
RELATIVE_TOLERANCES = {64: 1e-11, 32: 1e-5}  # By `TrainingState.bits`.

for_each_sample = pytest.mark.parametrize("name", ["adam-mid-epoch", "float32"])


def open_sample(driver, name):
    """Open the sample `name`, and return the values that version 0.1.0 computed for it."""
    press_and_answer(driver, "Ctrl+O", SAMPLES / f"version-1-{name}.plab")
    driver.wait_until(lambda: driver.experiment.progress.epoch == SAVED_EPOCH)
    return json.loads((SAMPLES / "version-1-runs.json").read_text())[name]


def assert_stored_losses_unchanged(experiment, expected):
    for split in ("train", "test"):
        assert_array_equal(experiment.history.series[split][:SAVED_EPOCH], expected[split][:SAVED_EPOCH])


def assert_outputs_match(experiment, expected, epoch, bits):
    assert (experiment.progress.epoch, experiment.progress.row) == (epoch, 0)
    outputs = experiment.network.predict(PROBE_ROWS).ravel()
    assert_allclose(outputs, expected["outputs"][str(epoch)], rtol=RELATIVE_TOLERANCES[bits])


def train_until_epoch(driver, epoch):
    while driver.experiment.progress.epoch < epoch:
        previous_epoch = driver.experiment.progress.epoch
        driver.document.step_training("epoch")
        driver.wait_for_training()
        assert driver.experiment.progress.epoch == previous_epoch + 1


@pytest.mark.parametrize(
    ("name", "row", "bits", "checkpoint_epochs"), [("adam-mid-epoch", 224, 64, [0, 4, 8]), ("float32", 0, 32, [0, 8])]
)
def test_run_loads_and_continues_as_in_the_released_version(driver, name, row, bits, checkpoint_epochs):
    expected = open_sample(driver, name)
    saved = driver.experiment
    assert (saved.progress.row, saved.progress.bits) == (row, bits)
    assert [checkpoint.progress.epoch for checkpoint in saved.history.checkpoints] == checkpoint_epochs
    assert_stored_losses_unchanged(saved, expected)

    train_until_epoch(driver, 12)
    continued = plab.from_bytes(plab.to_bytes(driver.experiment), "")
    assert continued.progress.bits == bits
    assert_outputs_match(continued, expected, 12, bits)
    assert_stored_losses_unchanged(continued, expected)
    for split in ("train", "test"):
        assert_allclose(continued.history.series[split], expected[split], rtol=RELATIVE_TOLERANCES[bits])
    kept_checkpoints = continued.history.checkpoints[: len(checkpoint_epochs)]
    assert [kept.network for kept in kept_checkpoints] == [stored.network for stored in saved.history.checkpoints]


@for_each_sample
def test_seeking_keeps_the_stored_losses_and_final_weights(driver, name):
    expected = open_sample(driver, name)
    saved = driver.experiment
    # Epoch 8 has a checkpoint. Epochs 3 and 9 are replayed, the latter with the stored optimizer state.
    for epoch in (9, 3, 8, 0):
        driver.document.seek_epoch(epoch)
        driver.wait_for_training()
        assert_outputs_match(driver.experiment, expected, epoch, saved.progress.bits)
        assert_stored_losses_unchanged(driver.experiment, expected)

    driver.ui.views["loss"].chart.setFocus()
    driver.press_keys("End")
    driver.wait_for_training()
    assert (driver.network, driver.experiment.progress.row) == (saved.network, saved.progress.row)
    assert_stored_losses_unchanged(driver.experiment, expected)


@for_each_sample
def test_rewinding_restores_the_initial_weights_and_repeats_the_run(driver, name):
    expected = open_sample(driver, name)
    saved = driver.experiment
    driver.press_keys("Ctrl+R")
    driver.wait_for_training()
    assert driver.network == saved.history.checkpoints[0].network
    train_until_epoch(driver, 3)
    assert_outputs_match(driver.experiment, expected, 3, saved.progress.bits)
