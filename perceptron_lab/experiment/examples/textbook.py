"""Networks from well-known worked examples, which reproduce the published values."""

from dataclasses import replace

from perceptron_lab.data.catalog import DATASETS
from perceptron_lab.experiment.examples.entry import Example
from perceptron_lab.experiment.hand_calculation import build_hand_calculation
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.translation import N_

TEXTBOOKS = N_("From textbooks")


def _build_backprop_step() -> Experiment:
    """Matt Mazur, A Step by Step Backpropagation Example. As there, the biases do not learn."""
    return build_hand_calculation(
        [[0.05, 0.1]],
        [[0.01, 0.99]],
        [[[0.15, 0.25], [0.2, 0.3]], [[0.4, 0.5], [0.45, 0.55]]],
        [[0.35, 0.35], [0.6, 0.6]],
        ["sigmoid", "sigmoid"],
        learning_rate=0.5,
        train_biases=False,
    )


def _build_forward_pass() -> Experiment:
    """Saito, Deep Learning from Scratch, chapter 3. The targets and the rate are ours."""
    return build_hand_calculation(
        [[1, 0.5]],
        [[0, 1]],
        [[[0.1, 0.3, 0.5], [0.2, 0.4, 0.6]], [[0.1, 0.4], [0.2, 0.5], [0.3, 0.6]], [[0.1, 0.3], [0.2, 0.4]]],
        [[0.1, 0.2, 0.3], [0.1, 0.2], [0.1, 0.2]],
        ["sigmoid", "sigmoid", "linear"],
        learning_rate=0.1,
    )


def _build_softmax() -> Experiment:
    """The pre-activations are those of Saito's softmax example. The weights are ours."""
    weights = [[1, 0, 0], [0, 1, 0], [0, 0, 1]]
    return build_hand_calculation([[0.3, 2.9, 4]], [[0, 0, 1]], [weights], [None], ["softmax"], learning_rate=0.1)


def _build_relu_xor() -> Experiment:
    """Goodfellow, Bengio and Courville, Deep Learning, section 6.1."""
    data = DATASETS["xor"].create_dataset()
    experiment = build_hand_calculation(
        data.inputs,
        data.targets,
        [[[1, 1], [1, 1]], [[1], [-2]]],
        [[0, -1], [0]],
        ["relu", "linear"],
        learning_rate=0.1,
        loss="mean_squared_error",
    )
    return replace(experiment, data=data)


EXAMPLES = tuple(
    Example(name, TEXTBOOKS, title, build, is_for_training=False)
    for name, title, build in (
        ("backprop-step", N_("One step of backpropagation (Mazur)"), _build_backprop_step),
        ("forward-pass", N_("A forward pass through three layers (Saito)"), _build_forward_pass),
        ("softmax", N_("Softmax of three sums (Saito)"), _build_softmax),
        ("relu-xor", N_("XOR from two ReLUs (Goodfellow, Bengio and Courville)"), _build_relu_xor),
    )
)
