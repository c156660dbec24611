"""What the lessons on training techniques say is true of the runs that they start."""

import threading

import numpy as np
import pytest

from perceptron_lab.experiment import edits
from perceptron_lab.experiment.training import trained
from perceptron_lab.insight.diagnostics.layer_statistics import measure_activations, measure_gradients, measure_layers
from perceptron_lab.insight.geometry.loss_surface import find_default_axes
from perceptron_lab.insight.geometry.optimizer_race import compute_descent
from perceptron_lab.insight.trace import Trace
from tests.support.lessons import BUILTIN_LESSONS

OPTIMIZER_STEPS = BUILTIN_LESSONS["13-optimizers"].steps
INITIALIZATION_STEPS = BUILTIN_LESSONS["14-initialization"].steps
REGULARIZATION_STEPS = BUILTIN_LESSONS["15-regularization"].steps


def train_solution(step):
    return trained(step.build_solution().experiment)


def train_weights(experiment, epochs):
    return trained(edits.with_settings(experiment, epochs=epochs)).network.parameters[:2]


def collect_weights(experiment):
    return np.concatenate([weights.ravel() for weights in experiment.network.to_arrays()[0]])


def measure_initializer(experiment, name):
    return measure_activations(edits.restarted(experiment, experiment.seed, name))


def test_sgd_zigzags_in_the_stated_valley():
    start = OPTIMIZER_STEPS[0].experiment
    assert start.score.train.loss == pytest.approx(7**2 / 25 + 2**2)
    path = np.array([train_weights(start, epochs) for epochs in range(1, 7)])
    assert np.sign(path[:, 1]).tolist() == [-1, 1] * 3
    assert (np.diff(path[:, 0]) > 0).all()


def test_momentum_reaches_the_stated_loss_where_sgd_crawls():
    step = OPTIMIZER_STEPS[1]
    assert all(train_weights(step.experiment, epochs)[1] > 0 for epochs in (1, 2, 3))
    assert round(trained(step.experiment).score.train.loss, 1) == 1.2
    assert round(train_solution(step).score.train.loss, 3) == 0.009


def test_first_adagrad_step_moves_both_weights_by_the_rate():
    start = OPTIMIZER_STEPS[2].experiment
    assert start.network.parameters[:2].tolist() == [-7, 2]
    assert Trace(start).gradient[:2] == pytest.approx([-0.56, 4])
    assert train_weights(start, 1) == pytest.approx([-5.5, 0.5])


@pytest.mark.parametrize(("rate", "first", "last"), [(0.1, "momentum", "adagrad"), (0.9, "adam", "adagrad")])
def test_order_of_the_race_depends_on_the_rate(rate, first, last):
    start = OPTIMIZER_STEPS[3].experiment

    def count_steps(name):
        axes = find_default_axes(start.network)
        losses = compute_descent(start, axes, start.splits.train, name, rate, threading.Event()).losses
        return np.flatnonzero(losses < 0.1).min(initial=len(losses))

    order = sorted(("sgd", "momentum", "adagrad", "adam"), key=count_steps)
    assert (order[0], order[-1]) == (first, last)


def test_adam_learns_the_spiral_and_sgd_does_not():
    sgd, adam = trained(OPTIMIZER_STEPS[4].experiment).score, train_solution(OPTIMIZER_STEPS[4]).score
    assert max(sgd.train.accuracy, sgd.test.accuracy) < 0.7
    assert min(adam.train.accuracy, adam.test.accuracy) > 0.95


def test_sigmoid_activations_pile_up_collapse_or_spread():
    start = INITIALIZATION_STEPS[0].experiment
    for large, small, xavier in zip(
        measure_activations(start),
        *(measure_initializer(start, name) for name in ("normal:0.01", "xavier")),
        strict=True,
    ):
        assert min(large.counts[[0, -1]]) > 2 * max(large.counts[2:-2])
        assert abs(small.mean - 0.5) < 0.01 and small.deviation < 0.02
        assert xavier.deviation > 0.1 and xavier.counts[[0, -1]].sum() == 0


def test_gradient_vanishes_and_the_first_layer_hardly_moves():
    start = INITIALIZATION_STEPS[1].experiment
    sizes, result = measure_gradients(start), trained(start)
    assert start.initializer == "xavier" and sizes == sorted(sizes) and sizes[0] < sizes[-1] / 10_000
    assert abs(result.network.layers[0].weights - start.network.layers[0].weights).max() < 0.001
    assert result.score.test.accuracy == pytest.approx(0.5, abs=0.05)


def test_relu_activations_fade_or_explode_and_he_learns():
    step = INITIALIZATION_STEPS[2]
    assert (np.diff([item.mean for item in measure_activations(step.experiment)]) < 0).all()
    first, *_others, last = measure_initializer(step.experiment, "normal:1")
    assert last.mean > 50 * first.mean
    assert trained(step.experiment).score.test.accuracy < 0.6
    assert train_solution(step).score.test.accuracy >= 0.95


def test_large_rate_kills_a_whole_layer_and_a_few_dead_neurons_are_harmless():
    step = INITIALIZATION_STEPS[3]
    failed, solved = trained(step.experiment), train_solution(step)
    assert any(layer.dead_count == layer.unit_count for layer in measure_layers(failed))
    assert np.ptp(failed.score.outputs) < 1e-9
    assert any(layer.dead_count for layer in measure_layers(solved)) and solved.score.test.accuracy >= 0.95


def test_decay_and_dropout_reduce_overfitting_and_only_decay_shrinks_weights():
    start = REGULARIZATION_STEPS[0].experiment
    plain, decay, dropout = (train_solution(REGULARIZATION_STEPS[index]) for index in (0, 2, 3))
    assert len(collect_weights(start)) > 1000 and len(start.splits.train) == 48
    assert plain.score.train.accuracy == 1
    assert plain.history.series["test"].min() < min(start.score.test.loss, plain.score.test.loss) / 2
    assert collect_weights(plain).std() > 1.3 * collect_weights(start).std()
    assert np.median(abs(collect_weights(decay))) < 0.1 * np.median(abs(collect_weights(start)))
    assert decay.score.train.loss > plain.score.train.loss
    assert max(decay.score.test.loss, dropout.score.test.loss) < plain.score.test.loss / 4
    assert collect_weights(dropout).std() > collect_weights(start).std()


def test_sgd_with_l2_decays_the_weight_by_the_stated_formula():
    start = REGULARIZATION_STEPS[1].experiment
    assert (start.network.parameters[1], Trace(start).gradient[1]) == pytest.approx((2, 4))
    assert train_weights(start, 1)[1] == pytest.approx(0.95 * 2 - 0.1 * 4)
