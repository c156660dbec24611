"""Optimizer hyperparameters, learning rate schedules, dropout and the normal initializer."""

from dataclasses import replace

import numpy as np
import pytest

import perceptron_lab as lab
from perceptron_lab.errors import LabError
from perceptron_lab.training.dropout import build_masks
from perceptron_lab.training.engine import TrainingData, TrainingEngine
from perceptron_lab.training.passes import run_passes
from perceptron_lab.training.setting_values import parse_setting
from perceptron_lab.training.settings import Settings

NETWORK = lab.Network.dense([2, 3, 1])
X = np.random.default_rng(0).normal(size=(25, 2))
TARGETS = (X[:, :1] * X[:, 1:] > 0).astype(float)


@pytest.mark.parametrize(
    ("optimizer", "torch_name", "options", "schedule"),
    [
        ("nesterov", "SGD", {"momentum": 0.7}, "constant"),
        ("adagrad", "Adagrad", {}, "constant"),
        ("adagrad", "Adagrad", {"eps": 0.01}, "constant"),
        ("rmsprop", "RMSprop", {}, "constant"),
        ("rmsprop", "RMSprop", {"alpha": 0.5, "eps": 1e-3}, "constant"),
        ("adamw", "AdamW", {}, "cosine"),
        ("adamw", "AdamW", {"betas": (0.0, 0.8), "weight_decay": 0.3}, "cosine"),
        ("sgd", "SGD", {}, "step"),
    ],
)
def test_training_matches_torch(optimizer, torch_name, options, schedule):
    torch = pytest.importorskip("torch")
    (w1, w2), (b1, b2) = ([torch.tensor(a, requires_grad=True) for a in group] for group in NETWORK.to_arrays())
    flags = {"nesterov": True} if optimizer == "nesterov" else {}
    reference = getattr(torch.optim, torch_name)([w1, b1, w2, b2], lr=0.02, **options, **flags)
    schedulers = torch.optim.lr_scheduler
    scheduler, schedule_options = {
        "constant": (schedulers.StepLR(reference, 1, 1.0), {}),
        "step": (schedulers.StepLR(reference, 7, 0.5), {"step_size": 7, "gamma": 0.5}),
        "cosine": (schedulers.CosineAnnealingLR(reference, 12, 0.001), {"t_max": 12, "eta_min": 0.001}),
    }[schedule]
    for _epoch in range(30):
        for x, t in zip(torch.tensor(X).split(10), torch.tensor(TARGETS).split(10), strict=True):
            reference.zero_grad()
            torch.nn.functional.binary_cross_entropy_with_logits(torch.tanh(x @ w1 + b1) @ w2 + b2, t).backward()
            reference.step()
        scheduler.step()
    settings = {"optimizer": optimizer, "schedule": schedule, **options, **schedule_options}
    weights, biases = lab.train(
        NETWORK, X, TARGETS, learning_rate=0.02, epochs=30, shuffle=False, **settings
    ).network.to_arrays()
    for actual, expected in zip([*weights, *biases], [w1, w2, b1, b2], strict=True):
        np.testing.assert_allclose(actual, expected.detach().numpy(), rtol=0, atol=1e-9)


def test_slicing_and_resuming_do_not_change_a_run_with_dropout_and_a_schedule():
    settings = Settings(optimizer="adamw", dropout=0.3, schedule="cosine", t_max=4, epochs=None)
    data = TrainingData(X, TARGETS)
    whole, resumed = (TrainingEngine(NETWORK, data, settings) for _index in range(2))
    whole.run_steps(20)
    for step_count in (1, 4, 8, 7):
        resumed.run_steps(step_count)
        resumed = TrainingEngine(resumed.network, data, settings, resumed.progress)
    assert resumed.network == whole.network != NETWORK


@pytest.mark.parametrize(
    ("sizes", "hidden", "row_count", "tolerance"),
    [
        ([2, 3, 5, 1], "sigmoid", 1, 1e-12),
        ([2, 3, 5, 1], "tanh", 7, 1e-12),
        ([2, 9, 11, 9, 7, 1], "relu", 131, 1e-12),  # Several blocks, in shared loops.
        ([2, 40, 30, 1], "tanh", 10, 1e-5),  # float32
    ],
)
def test_compiled_dropout_matches_the_numpy_passes(sizes, hidden, row_count, tolerance):
    network, x = lab.Network.dense(sizes, hidden), np.random.default_rng(1).normal(size=(row_count, 2))
    targets, settings = (x[:, :1] > 0).astype(float), Settings(dropout=0.4, batch_size=None, seed=2**32 - 1)
    engine = TrainingEngine(network, TrainingData(np.r_[x, x], np.r_[targets, targets], 0, row_count), settings)
    for step in range(3):
        before = engine.network
        expected = run_passes(before, x, targets, settings, build_masks(before, row_count, 0.4, settings.seed, step))
        train_loss, _validation_loss, test_loss, _end_loss = engine.run_steps(1).losses[0]
        assert train_loss == pytest.approx(expected.loss, abs=tolerance)
        assert engine.network.parameters == pytest.approx(before.parameters - 0.03 * expected.gradient, abs=tolerance)
        assert test_loss == pytest.approx(run_passes(engine.network, x, targets, settings).loss, abs=tolerance)


def test_dropout_masks_have_mean_one_and_are_uncorrelated():
    network = lab.Network.dense([2, 100, 100, 1])
    masks = np.array([[build_masks(network, 50, 0.25, seed, step) for step in range(10)] for seed in range(4)])
    assert (masks[:, :, [0, 1, -1]] == 1).all()
    hidden = masks[:, :, 2:-1]
    assert set(np.unique(hidden)) == {0, 1 / 0.75} and hidden.mean() == pytest.approx(1, abs=0.005)
    for axis in range(4):
        assert abs(np.corrcoef(hidden.ravel(), np.roll(hidden, 1, axis).ravel())[0, 1]) < 0.01


def test_adamw_does_not_decay_frozen_parameters():
    first, last = NETWORK.layers
    network = replace(NETWORK, layers=(replace(first, frozen=np.ones_like(first.frozen)), last))
    options = {"optimizer": "adamw", "weight_decay": 1.0, "epochs": 5}
    (w1, w2), (b1, b2) = network.to_arrays()
    expected = lab.train(lab.Network.from_arrays([w2], [b2], ["sigmoid"]), np.tanh(X @ w1 + b1), TARGETS, **options)
    assert lab.train(network, X, TARGETS, **options).losses == pytest.approx(expected.losses)


def test_normal_initializer_has_the_chosen_standard_deviation():
    for name, expected in (("normal", 1), ("normal:0.01", 0.01)):
        weights = lab.Network.dense([100, 100], start=name).to_arrays()[0][0]
        assert weights.std() == pytest.approx(expected, rel=0.03)
    with pytest.raises(LabError, match="σ"):
        lab.Network.dense([2, 1], start="normal:-1")


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"dropout": 1}, "dropout"),
        ({"dropout": float("nan")}, "dropout"),
        ({"optimizer": "adam", "eps": 0}, "eps"),
        ({"optimizer": "adam", "betas": 0.9}, "betas"),
        ({"optimizer": "adam", "weight_decay": 0.1}, "weight_decay does not apply"),
        ({"gamma": 0.5}, "gamma does not apply"),
        ({"schedule": "step", "step_size": 0}, "step_size"),
        ({"schedule": "linear"}, "schedule"),
    ],
)
def test_invalid_options_are_named(options, name):
    with pytest.raises(LabError, match=name):
        lab.train(NETWORK, X, TARGETS, **options)


def test_parse_setting_converts_and_validates():
    cases = [("batch_size", "all"), ("batch_size", "32"), ("l2", "1e-3"), ("shuffle", "no"), ("optimizer", "adamw")]
    assert [parse_setting(*case) for case in cases] == [None, 32, 0.001, False, "adamw"]
    for name, text in (("batch_size", "2.5"), ("l2", "none"), ("optimizer", "lion"), ("dropout", "2")):
        with pytest.raises(LabError, match=name):
            parse_setting(name, text)
