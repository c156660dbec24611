"""Temporarily freezing one weight during a run."""

import numpy as np

from perceptron_lab.experiment import edits, plab, timeline
from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.temporary_freeze import TemporaryFreeze
from perceptron_lab.experiment.timeline import RecordedTraining, count_steps_until


def train_until(experiment, epoch):
    training = RecordedTraining(experiment)
    training.advance(count_steps_until(training, epoch))
    return training.experiment


def start_run():
    experiment = train_until(edits.with_settings(example("circle"), optimizer="adam", epochs=None), 3)
    link = experiment.network.get_parameters(experiment.network.outputs[0].id)[0]
    return experiment, TemporaryFreeze(link, experiment.history.checkpoints)


def test_temporary_freeze_preserves_adam_state():
    experiment, freeze = start_run()
    released = freeze.release_from(timeline.add_checkpoint(freeze.apply_to(experiment)))
    assert train_until(released, 5).network == train_until(experiment, 5).network


def test_replay_after_a_temporary_freeze_matches_the_original_run():
    experiment, freeze = start_run()
    frozen = freeze.apply_to(experiment)
    released = freeze.release_from(train_until(frozen, 200))
    for requested in range(4, 200, 13):
        checkpoint, epoch = timeline.find_replay_start(released, requested)
        assert checkpoint.network.trainable_mask.all()
        expected = train_until(frozen, epoch) if epoch > 3 else experiment
        assert np.array_equal(train_until(checkpoint, epoch).network.parameters, expected.network.parameters)


def test_file_saved_during_a_temporary_freeze_loads():
    experiment, freeze = start_run()
    frozen = train_until(freeze.apply_to(experiment), 5)
    assert plab.from_bytes(plab.to_bytes(frozen), "autosave").network == frozen.network
    assert freeze.release_from(frozen).initial_network == experiment.initial_network
