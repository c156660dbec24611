"""Every example converges with its default settings, from nearly any initial weights."""

import pytest

from perceptron_lab.experiment.edits import restarted
from perceptron_lab.experiment.examples import EXAMPLES, example
from perceptron_lab.experiment.training import trained

# A run of digits takes seconds, so test_image_experiments.py trains it once.
TRAINABLE_EXAMPLES = [name for name, entry in EXAMPLES.items() if entry.is_for_training and name != "digits"]


def meets_threshold(experiment):
    score = experiment.score.test or experiment.score.train
    return (score.r2 if experiment.data.is_regression else score.accuracy) >= 0.95


@pytest.mark.parametrize("name", TRAINABLE_EXAMPLES)
def test_example_converges_from_its_own_seed_and_95_of_100_others(name):
    start = example(name)
    assert meets_threshold(trained(start))
    assert sum(meets_threshold(trained(restarted(start, seed))) for seed in range(100)) >= 95


@pytest.mark.parametrize("name", ["and", "nand", "or", "xor-gates"])
def test_gate_examples_classify_every_row(name):
    assert example(name).score.train.accuracy == 1


def test_first_neuron_example_misclassifies_one_row():
    assert example("first-neuron").score.is_misclassified.tolist() == [False, False, True, False]
