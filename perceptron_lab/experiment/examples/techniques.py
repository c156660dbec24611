"""Examples that each show one difficulty of training. Most are meant to fail until a setting is changed."""

from dataclasses import replace
from functools import partial

from perceptron_lab.data.catalog import DATASETS
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.features import get_column_features
from perceptron_lab.experiment import edits
from perceptron_lab.experiment.examples.entry import Example
from perceptron_lab.experiment.hand_calculation import build_hand_calculation
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.network.model import Network
from perceptron_lab.training.settings import Settings
from perceptron_lab.translation import N_

TECHNIQUES = N_("Training techniques")


def _build_valley() -> Experiment:
    """The two rows make the loss w₁²/25 + w₂²."""
    rows, targets = [[0.4, 0.0], [0.0, 2.0]], [[0.0], [0.0]]
    experiment = build_hand_calculation(rows, targets, [[[-7], [2]]], [None], ["linear"], learning_rate=0.95)
    return edits.with_settings(experiment, epochs=30)


def _build_classifier(
    data: Dataset, hidden: list[int], activation: str, initializer: str, settings: Settings
) -> Experiment:
    network = Network.dense([2, *hidden, 1], activation, start=initializer)
    return Experiment(network, data, get_column_features(2), replace(settings, loss="cross_entropy"), initializer)


def _build_deep_sigmoid(hidden: list[int], initializer: str) -> Experiment:
    settings = Settings(optimizer="sgd", learning_rate=0.1, batch_size=32, epochs=100)
    return _build_classifier(DATASETS["circle"].create_dataset(), hidden, "sigmoid", initializer, settings)


def _build_overfitting() -> Experiment:
    data = DATASETS["moons"].create_dataset(size=120, noise=0.2, test_share=0.6, seed=1)
    settings = Settings(optimizer="adam", learning_rate=0.01, batch_size=None, epochs=400)
    return _build_classifier(data, [32, 32], "relu", "he", settings)


EXAMPLES = tuple(
    Example(name, TECHNIQUES, title, build, is_for_training=False)
    for name, title, build in (
        ("valley", N_("Optimizers: a narrow valley"), _build_valley),
        (
            "five-sigmoids",
            N_("Initialization: five sigmoid layers"),
            partial(_build_deep_sigmoid, [100] * 5, "normal:1"),
        ),
        (
            "deep-sigmoid",
            N_("Vanishing gradients: six sigmoid layers"),
            partial(_build_deep_sigmoid, [16] * 6, "xavier"),
        ),
        ("overfitting", N_("Overfitting: a large network, few points"), _build_overfitting),
    )
)
