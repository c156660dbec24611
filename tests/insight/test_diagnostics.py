"""Diagnosis of training failures, their fixes, and the absence of false positives."""

from dataclasses import replace

import numpy as np
import pytest

from perceptron_lab.data.catalog import DATASETS
from perceptron_lab.experiment import edits
from perceptron_lab.experiment.examples import EXAMPLES, example
from perceptron_lab.experiment.success import meets_success_threshold
from perceptron_lab.experiment.training import Training, trained
from perceptron_lab.insight.diagnostics.advisor import describe_fix, get_advice
from perceptron_lab.insight.diagnostics.search import find_tested_advice
from perceptron_lab.network import growth
from perceptron_lab.network.builder import NetworkBuilder
from perceptron_lab.network.model import Network
from perceptron_lab.training.stops import Stop


def build_circle(hidden=(6,), activation="tanh", start="xavier", **settings):
    network = Network.dense([2, *hidden, 1], activation, start=start)
    base = example("circle")
    custom_data = replace(base.data, source="")  # Without a source, no example network is offered.
    return edits.with_settings(replace(base, network=network, data=custom_data, initializer=start), **settings)


def adjust_first_layer(experiment, scale=1.0, bias=0.0):
    weights, biases = experiment.network.to_arrays()
    weights[0] *= scale
    biases[0] += bias
    activations = [layer.activations[0] for layer in experiment.network.layers]
    return replace(experiment, network=Network.from_arrays(weights, biases, activations))


def remove_links(experiment, sources, targets):
    builder = NetworkBuilder(experiment.network)
    builder.remove_links(sources, targets)
    return edits.with_network(experiment, builder.build_network())


def use_custom_data(experiment, source):
    return edits.with_data(experiment, replace(DATASETS[source].create_dataset(), source=""))


def get_tested_advice(experiment, stop=Stop.NOT_YET):
    return get_advice(experiment, stop, tested=find_tested_advice(experiment, stop))


FAILURE_CASES = {
    "high rate": (lambda: build_circle(learning_rate=10), 0),
    "low rate": (lambda: build_circle(learning_rate=1e-5), 0),
    "l1": (lambda: build_circle(l1=0.5), 0),
    "dropout": (lambda: build_circle(dropout=0.95), 0),
    "weight_decay": (lambda: build_circle(optimizer="adamw", weight_decay=10), 0),
    "schedule": (lambda: build_circle(schedule="step", step_size=1), 0),
    "epochs": (lambda: build_circle(epochs=3), 0),
    "size": (lambda: build_circle([1]), 0),
    "dead": (lambda: adjust_first_layer(build_circle(activation="relu"), bias=-20), 6),
    "initializer": (lambda: adjust_first_layer(build_circle(), scale=300), 6),
    "vanishing": (lambda: build_circle([6] * 6, "sigmoid", optimizer="sgd"), 6),
    "twins": (lambda: build_circle(activation="sigmoid", start="zeros"), 6),
    "linear": (lambda: build_circle(activation="linear"), 6),
    "steps": (lambda: build_circle(activation="step"), 6),
    "inseparable": (lambda: build_circle([]), 1),
    "unconnected output": (lambda: remove_links(build_circle(), range(2, 8), [8]), 1),
}


@pytest.mark.parametrize("cause", FAILURE_CASES)
def test_failure_is_diagnosed_and_its_fix_succeeds(cause):
    build, unit_count = FAILURE_CASES[cause]
    failed_run = trained(build())
    advice = get_tested_advice(failed_run, Stop.EPOCHS)
    assert (advice.cause, len(advice.units)) == (cause, unit_count)
    assert not meets_success_threshold(failed_run)
    fixed_run = trained(advice.fix(failed_run))
    assert meets_success_threshold(fixed_run)
    assert advice.trial_score in (None, fixed_run.score.train.accuracy)
    assert get_tested_advice(fixed_run).cause == ""


def test_symptom_has_no_fix_before_a_trial_run():
    advice = get_advice(trained(FAILURE_CASES["linear"][0]()), Stop.EPOCHS)
    assert (advice.cause, advice.fix) == ("linear", None)


def test_fix_keeps_the_seed_and_reports_its_changes():
    failed_run = trained(FAILURE_CASES["vanishing"][0]())
    advice = get_tested_advice(failed_run)
    assert "h₁, h₂, h₃ and 3 more." in advice.text
    fixed = advice.fix(failed_run)
    assert (fixed.seed, fixed.settings.seed) == (failed_run.seed, failed_run.settings.seed)
    assert all(word in describe_fix(failed_run, fixed).text for word in ("Adam", "0.008 → 0.01", "Activation"))


def test_resuming_after_overflow_keeps_the_warning_and_its_fix():
    diverged = trained(edits.with_settings(example("slope"), learning_rate=0.5))
    later = trained(edits.with_settings(diverged, learning_rate=1e-4))
    assert get_advice(later, Stop.EPOCHS).is_warning
    advice = get_tested_advice(later, Stop.EPOCHS)
    assert abs(advice.fix(later).network.parameters).max() < 10


def test_damage_from_an_earlier_rate_is_not_blamed_on_the_current_settings():
    damaged = trained(build_circle(learning_rate=100))
    later = trained(edits.with_settings(damaged, learning_rate=0.008, l2=1e-4))
    assert get_tested_advice(later, Stop.EPOCHS).cause == "history"


def test_perceptron_on_custom_xor_is_diagnosed_as_inseparable():
    failed_run = trained(use_custom_data(example("first-neuron"), "xor"))
    advice = get_tested_advice(failed_run)
    assert advice.cause == "inseparable"
    assert meets_success_threshold(trained(advice.fix(failed_run)))


def test_slow_run_on_separable_data_has_no_diagnosis():
    slow = trained(edits.with_settings(use_custom_data(build_circle([]), "and"), learning_rate=1e-7))
    assert not meets_success_threshold(slow)
    assert get_advice(slow).cause == ""


@pytest.mark.parametrize("name", [name for name, spec in EXAMPLES.items() if spec.is_for_training and name != "digits"])
def test_successful_runs_have_no_diagnosis_for_20_seeds(name):
    experiment = example(name)
    for seed in range(20):
        training = Training(edits.restarted(experiment, seed))
        while not training.stop:
            epochs = 1 + training.engine.epoch // 2
            training.advance(epochs * training.engine.steps_left_in_epoch)
            advice = get_advice(training.experiment, training.stop)
            assert advice.cause == "", (seed, training.engine.epoch, advice.text)
    assert find_tested_advice(training.experiment, training.stop) is None


@pytest.mark.parametrize("name", EXAMPLES)
def test_examples_have_no_initial_diagnosis(name):
    assert get_advice(example(name)).cause == ""


def test_incomplete_network_is_diagnosed_and_fixed():
    complete = build_circle()
    for cause, name, incomplete in (
        ("no output", "output", edits.on_network(growth.remove_units, [8])(complete)),
        ("outputs", "3", edits.on_network(growth.resize_outputs, 3, "sigmoid")(complete)),
        ("no incoming link", "h₂", remove_links(complete, [0, 1], [3])),
        ("no outgoing link", "h₃", remove_links(complete, [4], [8])),
    ):
        advice = get_advice(incomplete)
        assert advice.cause == cause
        assert name in advice.text
        fixed = advice.fix(incomplete)
        assert get_advice(fixed).cause == ""
        assert np.array_equal(fixed.network.layers[0].values[:, 0], complete.network.layers[0].values[:, 0])
        assert meets_success_threshold(trained(fixed))
