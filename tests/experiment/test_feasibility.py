from dataclasses import replace

import pytest

from perceptron_lab.data.truth_tables import build_bit_rows, build_truth_table
from perceptron_lab.experiment import edits
from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.training import FEASIBILITY_CHECK_EPOCH, Training
from perceptron_lab.insight.calculation.perceptron_rule import explain_last_update, train_to_next_mistake
from perceptron_lab.network.edits import set_frozen
from perceptron_lab.network.layer import Parameter
from perceptron_lab.training.stops import Stop

XOR, XNOR = [0, 1, 1, 0], [1, 0, 0, 1]


def build_unlimited_run(name, targets, **settings):
    start = edits.with_data(example(name), build_truth_table(targets))
    return edits.with_settings(start, epochs=None, **settings)


def train_to_completion(start):
    training = Training(start)
    for epoch in training.run_slices():
        assert epoch < 10_000
    return training


@pytest.mark.parametrize("targets", build_bit_rows(4).tolist())
def test_only_xor_and_xnor_are_reported_inseparable(targets):
    stop = train_to_completion(build_unlimited_run("and", targets, learning_rate=0.005)).stop
    assert stop == (Stop.INSEPARABLE if targets in (XOR, XNOR) else Stop.SOLVED)


@pytest.mark.parametrize("steps", [1, 3, 40, 41, 1000])
def test_feasibility_check_is_independent_of_slicing(steps):
    start = build_unlimited_run("and", XOR)
    training = Training(start)
    while not training.advance(steps):
        training = Training(training.experiment)
    assert (training.stop, training.engine.epoch) == (Stop.INSEPARABLE, FEASIBILITY_CHECK_EPOCH)
    assert training.experiment.network == train_to_completion(start).experiment.network


def test_feasibility_depends_on_the_output_layer_inputs():
    assert train_to_completion(build_unlimited_run("xor-gates", XNOR, learning_rate=0.005)).stop == Stop.SOLVED
    assert train_to_completion(build_unlimited_run("xor-gates", [0, 1, 0, 0])).stop == Stop.INSEPARABLE


@pytest.mark.parametrize(("targets", "stop"), [([1, 1, 1, 0], Stop.FROZEN), ([0, 1, 1, 1], Stop.SOLVED)])
@pytest.mark.parametrize("name", ["and", "or-threshold"])
def test_frozen_bias_can_prevent_convergence(name, targets, stop):
    start = build_unlimited_run(name, targets, learning_rate=0.005)
    assert train_to_completion(edits.on_network(set_frozen, [Parameter(None, 2)])(start)).stop == stop


@pytest.mark.parametrize("seed", range(10))
def test_skipping_to_the_next_mistake_matches_single_steps(seed):
    current = edits.restarted(build_unlimited_run("and", [0, 0, 0, 1, 0, 1, 1, 1], shuffle=True), seed)
    for _mistake in range(6):
        slow = Training(current)
        while not slow.advance(1) and not explain_last_update(slow.experiment).is_mistake:
            pass
        fast = train_to_next_mistake(current)
        current = fast.experiment
        assert (fast.stop, current.network) == (slow.stop, slow.experiment.network)
        assert (
            replace(current.progress, optimizer_state=None).__dict__
            == replace(slow.engine.progress, optimizer_state=None).__dict__
        )
