from dataclasses import replace

import numpy as np
import pytest

from perceptron_lab.experiment import edits
from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.history import MAX_CHECKPOINTS, MAX_POINTS
from perceptron_lab.experiment.timeline import RecordedTraining, count_steps_until, find_replay_start
from perceptron_lab.experiment.training import Training


def replay_to_epoch(experiment, epoch):
    checkpoint, reached = find_replay_start(experiment, epoch)
    training = Training(checkpoint)
    training.advance(count_steps_until(training, reached))
    return training.experiment


def test_long_run_has_bounded_evenly_spaced_checkpoints():
    training = RecordedTraining(edits.with_settings(example("xor"), epochs=None))
    for _slice in range(300):
        training.advance(1000)
    history = training.experiment.history
    assert len(history.epochs) <= MAX_POINTS + 2
    assert len(history.checkpoints) <= MAX_CHECKPOINTS
    epochs = [checkpoint.progress.epoch for checkpoint in history.checkpoints]
    assert epochs[0] == 0
    assert np.diff(epochs).max() < history.last_epoch / 16


@pytest.mark.parametrize(
    ("interruption", "is_replayable"), [("pause", True), ("edit", False), ("row", False), ("stop", False)]
)
def test_only_an_unedited_pause_needs_no_saved_checkpoint(interruption, is_replayable):
    experiment, expected = edits.with_settings(example("circle"), epochs=3 if interruption == "stop" else None), {}
    for index in range(6):
        if interruption == "edit":
            experiment = edits.with_settings(experiment, learning_rate=0.01 + index / 1000)
        training = RecordedTraining(experiment)
        if interruption == "row":
            training.advance(1, 1)
        for _epoch in range(3):
            training.advance(training.engine.steps_left_in_epoch)
            expected[training.engine.epoch] = training.experiment.network
        if interruption == "pause":
            training.advance(1)
        experiment = training.experiment
    saved = replace(experiment, history=experiment.history.drop_replayable_checkpoints())
    assert (len(saved.history.checkpoints) == 2) == is_replayable
    if interruption != "row":
        assert {epoch: replay_to_epoch(saved, epoch).network for epoch in expected} == expected


def test_replay_matches_the_original_run_across_many_edits():
    rng, experiment, expected = np.random.default_rng(0), edits.with_settings(example("circle"), epochs=None), {}
    for _edit in range(150):
        training = RecordedTraining(edits.with_settings(experiment, learning_rate=rng.uniform(0.001, 0.02)))
        for _step in range(rng.integers(1, 30)):
            training.advance(1)
            experiment = training.experiment
            expected[experiment.progress.epoch, experiment.progress.row] = experiment.network
    for epoch in range(5, experiment.progress.epoch, 7):
        replayed = replay_to_epoch(experiment, epoch)
        assert replayed.network == expected[replayed.progress.epoch, replayed.progress.row]
        assert abs(replayed.progress.epoch - epoch) <= 6
