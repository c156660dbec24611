"""A run is independent of slicing, and obeys its stop conditions."""

from dataclasses import replace

import numpy as np
import pytest

import perceptron_lab as lab
from perceptron_lab import Stop
from perceptron_lab.experiment import edits
from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.history import MAX_POINTS, History
from perceptron_lab.experiment.training import Training, trained
from perceptron_lab.network.edits import set_values
from perceptron_lab.network.layer import Parameter


def build_variant(name, network=None, **settings):
    experiment = example(name)
    return edits.with_settings(replace(experiment, network=network or experiment.network), **settings)


def build_large_network(name, **options):
    return lab.Network.dense([2, 40, 30, 1], output=example(name).network.outputs[0].activation, **options)


def scale_parameters(network, factor):
    return network.with_parameters(network.parameters * factor)


RUNS = {
    "adam": (build_variant("moons", epochs=12), Stop.EPOCHS),
    "momentum": (build_variant("pinwheel", optimizer="momentum", l1=1e-3, l2=1e-3, epochs=9), Stop.EPOCHS),
    "perceptron": (build_variant("first-neuron", shuffle=True, learning_rate=0.01), Stop.SOLVED),
    "solved": (build_variant("xor", until_solved=True), Stop.SOLVED),
    "goal": (build_variant("blobs", target_loss=0.05), Stop.TARGET_LOSS),
    "early": (build_variant("hills", learning_rate=0.1, patience=3), Stop.EARLY),
    "overflow": (build_variant("slope", learning_rate=1), Stop.OVERFLOW),
    "float32": (build_variant("moons", build_large_network("moons"), epochs=5), Stop.EPOCHS),
    "float32 early": (build_variant("hills", build_large_network("hills"), learning_rate=0.05, patience=2), Stop.EARLY),
    "float32 overflow": (build_variant("slope", build_large_network("slope"), learning_rate=1), Stop.OVERFLOW),
    "float64 from tiny weights": (
        build_variant("moons", scale_parameters(build_large_network("moons"), 1e-8), epochs=5),
        Stop.EPOCHS,
    ),
}


def assert_same_run(first, second):
    assert first.network == second.network
    assert np.array_equal(first.history.epochs, second.history.epochs)
    np.testing.assert_equal(first.history.series, second.history.series)
    assert (
        replace(first.progress, optimizer_state=None).__dict__
        == replace(second.progress, optimizer_state=None).__dict__
    )
    assert np.array_equal(first.progress.optimizer_state, second.progress.optimizer_state)


def train_in_random_slices(start, max_steps, pauses):
    rng, training = np.random.default_rng(max_steps), Training(start)
    while not training.advance(int(rng.integers(1, max_steps + 1))):
        if pauses:
            training = Training(training.experiment)
    return training


@pytest.mark.parametrize("name", RUNS)
@pytest.mark.parametrize(("max_steps", "pauses"), [(1, False), (5, True), (100, True)])
def test_run_is_independent_of_slicing_and_pauses(name, max_steps, pauses):
    start, stop = RUNS[name]
    training = train_in_random_slices(start, max_steps, pauses)
    assert training.stop == stop
    assert_same_run(training.experiment, trained(start))


@pytest.mark.parametrize("seed", range(25))
def test_non_monotonic_overflow_is_independent_of_slicing(seed):
    # With small batches, the loss falls now and then on its way up.
    start = edits.restarted(build_variant("slope", learning_rate=0.3, batch_size=3), seed)
    end = trained(start)
    assert_same_run(train_in_random_slices(start, 1, False).experiment, end)
    assert np.isfinite([end.score.train.loss, end.score.test.loss]).all()
    assert np.isfinite([end.history.series["train"], end.history.series["test"]]).all()


def test_an_experiment_and_arrays_train_alike():
    start = build_variant("moons", epochs=7)
    rows = start.splits.train
    options = {"optimizer": "adam", "learning_rate": start.settings.learning_rate, "batch_size": 32}
    run = lab.train(start.network, start.inputs[rows], start.targets[rows], epochs=7, **options)
    end = trained(start)
    assert run.network == end.network
    assert np.array_equal(run.losses, end.history.series["train"])
    assert end.history.series["test"][-1] == pytest.approx(end.score.test.loss, abs=1e-12)


def test_training_again_runs_as_many_epochs_again():
    twice = trained(trained(build_variant("moons", epochs=4)))
    assert_same_run(twice, trained(build_variant("moons", epochs=8)))


def test_target_loss_stops_at_the_first_epoch_that_meets_it():
    losses = trained(RUNS["goal"][0]).history.series["train"]
    assert losses[-1] <= 0.05 < losses[:-1].min()


@pytest.mark.parametrize("name", ["xor", "clusters"])
def test_until_solved_stops_at_the_first_epoch_with_full_accuracy(name):
    end = trained(build_variant(name, until_solved=True, epochs=5000))
    assert end.score.train.accuracy == 1
    assert trained(build_variant(name, epochs=end.progress.epoch - 1)).score.train.accuracy < 1


def test_solved_means_either_side_of_the_midpoint_of_the_callers_targets():
    network = lab.Network.from_arrays([[[0.1]]], [[0.0]], ["linear"])
    run = lab.train(network, [[0], [1]], [[10], [20]], until_solved=True, epochs=5000)
    low, high = run.network.predict([[0], [1]]).ravel()
    assert run.stop == Stop.SOLVED
    assert low <= 15 < high


def test_regression_is_never_solved():
    assert trained(build_variant("slope", until_solved=True, epochs=300)).progress.epoch == 300


def test_mid_epoch_edit_does_not_stop_the_perceptron_rule_early():
    training = Training(example("or"))
    training.advance(3)
    modified = edits.on_network(set_values, {Parameter(None, 2): 0.3})(training.experiment)
    assert trained(modified).score.train.accuracy == 1


def test_the_perceptron_rule_never_solves_xor_with_one_neuron():
    assert (
        train_in_random_slices(edits.with_data(example("and"), example("xor").data), 1000, False).stop
        == Stop.INSEPARABLE
    )


def test_early_stopping_restores_the_best_weights_and_ignores_test_rows():
    start = RUNS["early"][0]
    end = trained(start)
    best = int(end.history.series["validation"].argmin()) + 1
    assert end.progress.epoch == best + 3
    assert end.network == trained(edits.with_settings(start, epochs=best)).network
    assert sorted(np.concatenate(start.splits)) == list(range(len(start.data)))
    modified = replace(start.data, targets=np.where(start.data.is_test[:, None], 9.0, start.data.targets))
    assert trained(edits.with_rows(start, modified)).network == end.network


def test_validation_rows_given_as_arrays():
    network = lab.Network.from_arrays([[[0.0]]], None, ["linear"])
    run = lab.train(network, [[1]], [[2]], validation=([[1]], [[1]]), patience=4)
    assert run.stop == Stop.EARLY
    assert len(run.losses) == run.validation_losses.argmin() + 5
    assert run.network.predict([[1]]).item() == pytest.approx(1, abs=0.04)


def test_advance_can_override_the_batch_size():
    training = Training(example("moons"))
    training.advance(1, batch_size=1)
    assert training.experiment.progress.row == 1
    training.advance(training.engine.steps_left_in_epoch)
    assert (training.experiment.progress.epoch, training.experiment.progress.row) == (1, 0)


def test_a_long_run_has_a_loss_for_every_epoch_and_a_bounded_history():
    start = build_variant("xor", epochs=40_000)
    assert len(lab.train(start.network, start.inputs, start.targets, epochs=40_000).losses) == 40_000
    epochs = trained(start).history.epochs
    assert (epochs[0], epochs[-1]) == (1, 40_000)
    assert MAX_POINTS / 2 <= len(epochs) <= MAX_POINTS + 2


def test_downsampled_history_keeps_each_loss_with_its_epoch():
    history = History()
    for last in range(777, 20_000, 777):
        history = history.with_losses(np.arange(last - 776.0, last + 1)[:, None].repeat(4, axis=1), last)
    assert np.array_equal(history.series["train"], history.epochs)
