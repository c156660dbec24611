"""The NumPy and compiled passes, and every optimizer, against tests/support/reference.py."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import perceptron_lab as lab
from perceptron_lab.training.engine import TrainingData, TrainingEngine, select_dtype
from perceptron_lab.training.passes import run_passes
from perceptron_lab.training.settings import Settings
from tests.support import reference as textbook
from tests.support.reference import build_random_problem


@pytest.mark.parametrize("seed", range(60))
def test_gradients_match_finite_differences(seed):
    network, x, t, loss = build_random_problem(seed)
    expected = textbook.compute_finite_differences(network, x, t, loss)
    trainable = network.trainable_mask
    assert_allclose(network.predict(x), textbook.compute_outputs(network, network.parameters, x).T, atol=1e-13)

    passes = run_passes(network, x, t, Settings(loss=loss))
    assert passes.loss == pytest.approx(textbook.compute_loss(network, network.parameters, x, t, loss), abs=1e-12)
    assert_allclose(passes.gradient[trainable], expected[trainable], atol=1e-7)

    # `lab.train` rejects the step outputs that some of these networks have.
    engine = TrainingEngine(network, TrainingData(x, t), Settings(loss=loss, learning_rate=1, batch_size=None))
    engine.run_steps(1)
    assert_allclose(network.parameters - engine.network.parameters, expected * trainable, atol=1e-7)


def assert_trains_like_the_reference(problem, **options):
    network, x, t, loss = problem
    expected, losses = textbook.train_network(*problem, **options)
    run = lab.train(network, x, t, loss=loss, shuffle=False, **options)
    assert_allclose(run.network.parameters, expected, rtol=0, atol=1e-9)
    assert_allclose(run.losses, losses, rtol=0, atol=1e-9)
    frozen = ~network.trainable_mask
    assert np.array_equal(run.network.parameters[frozen], network.parameters[frozen])


@pytest.mark.parametrize("optimizer", ["sgd", "momentum", "adam"])
@pytest.mark.parametrize(("l1", "l2"), [(0, 0), (0.01, 0), (0, 0.05), (0.02, 0.03)])
def test_steps_match_the_reference(optimizer, l1, l2):
    for seed in range(100, 108):
        options = {"optimizer": optimizer, "learning_rate": 0.02, "batch_size": 3, "epochs": 3}
        assert_trains_like_the_reference(build_random_problem(seed), l1=l1, l2=l2, **options)


def test_adam_matches_the_reference_over_a_long_run():
    problem = build_random_problem(1, row_count=4, sizes=[2, 1])
    assert_trains_like_the_reference(problem, optimizer="adam", learning_rate=0.001, batch_size=2, epochs=300)


@pytest.mark.parametrize(
    ("sizes", "rows", "batch_size"),
    [
        ([1, 1, 2], 1, 1),
        ([3, 7, 2], 5, 1),
        ([9, 17, 3], 19, 9),
        ([2, 33, 2], 26, 25),
        ([17, 2, 9], 41, 40),
        ([2, 4, 5, 2], 129, 129),
        ([2, 8, 3], 300, 257),
    ],
)
def test_any_width_and_batch_size(sizes, rows, batch_size):
    for seed in range(2):
        problem = build_random_problem(seed + rows, rows, sizes)
        options = {"optimizer": "momentum", "learning_rate": 0.05, "batch_size": batch_size, "epochs": 1}
        assert_trains_like_the_reference(problem, **options)


@pytest.mark.parametrize("seed", range(4))
def test_large_network_trains_in_float32_and_preserves_frozen_values(seed):
    network, x, t, loss = build_random_problem(seed, 150, [19, 37, 21, 3], ["tanh", "sigmoid", "sin", "linear"])
    assert select_dtype(network, TrainingData(x, t)) == np.float32
    trainable = network.trainable_mask
    gradient = run_passes(network, x, t, Settings(loss=loss)).gradient
    after = lab.train(network, x, t, loss=loss, learning_rate=1, batch_size=None, epochs=1).network.parameters
    assert after.dtype == np.float64
    assert_allclose(after, network.parameters - gradient * trainable, atol=2e-6)
    assert np.array_equal(after[~trainable], network.parameters[~trainable])


def test_float32_requires_a_large_smooth_network_and_moderate_magnitudes():
    rows = TrainingData(np.ones((1, 2)), np.ones((1, 1)))
    assert select_dtype(lab.Network.dense([2, 249, 1]), rows) == np.float64  # 997 parameters
    assert select_dtype(lab.Network.dense([2, 250, 1]), rows) == np.float32
    assert select_dtype(lab.Network.dense([2, 250, 1], output="step"), rows) == np.float64
    assert select_dtype(lab.Network.dense([2, 250, 1]), rows._replace(x=1e30 * rows.x)) == np.float64


def test_shuffling_visits_every_row_once_in_an_order_that_follows_the_seed():
    network = lab.Network.from_arrays([np.zeros((23, 1))], None, ["linear"])

    def train_weights(seed):
        run = lab.train(network, np.eye(23), np.ones((23, 1)), batch_size=1, epochs=1, seed=seed)
        return run.network.to_arrays()[0][0].ravel()

    # The bias takes up more of the error at each step, so a row's weight tells when it was visited.
    assert_allclose(np.sort(train_weights(0))[::-1], 0.03 * 0.97 ** np.arange(23))
    assert np.array_equal(train_weights(0), train_weights(0))
    assert not np.array_equal(train_weights(0), train_weights(1))


@pytest.mark.parametrize("is_dense", [True, False])
@pytest.mark.parametrize("batch_size", [1, 2, 8, 9, 12, 13, 16, 17, 32, 33, 50])
def test_compiled_updates_match_numpy_at_any_block_width(batch_size, is_dense):
    """Each width of block, with a last batch of one row, in both precisions."""
    rng = np.random.default_rng(batch_size)
    # Each case compiles a kernel. The last has enough parameters for float32.
    for min_width, max_width, min_depth in [(2, 6, 2), (2, 20, 2), (50, 80, 3)]:
        seed, sizes = int(rng.integers(1000)), rng.integers(min_width, max_width, rng.integers(min_depth, 5)).tolist()
        network, x, t, loss = build_random_problem(seed, 2 * batch_size + 1, sizes, ["tanh", "sigmoid", "sin"])
        if is_dense:
            sizes[-1] = rng.choice([1, sizes[-1]])
            network, t, loss = lab.Network.dense(sizes), rng.random((len(x), sizes[-1])), "cross_entropy"
        options = {"loss": loss, "learning_rate": 0.1, "batch_size": batch_size}
        run = lab.train(network, x, t, epochs=1, shuffle=False, **options)
        is_float32 = select_dtype(network, TrainingData(x, t)) == np.float32
        assert is_float32 or min_width < 50
        tolerance = 1e-5 if is_float32 else 1e-12
        for first in range(0, len(x), batch_size):
            batch = slice(first, first + batch_size)
            gradient = run_passes(network, x[batch], t[batch], Settings(**options)).gradient
            network = network.with_parameters(network.parameters - 0.1 * gradient * network.trainable_mask)
        assert_allclose(run.network.parameters, network.parameters, rtol=0, atol=tolerance)
