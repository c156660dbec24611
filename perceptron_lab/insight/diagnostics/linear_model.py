"""The linear model that a network's score is compared with."""

from collections.abc import Callable

import numpy as np

from perceptron_lab.arrays import Floats, Ints, sample_rows
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.scaling import compute_mean_and_scale

_MAX_CELLS, _MAX_ITERATIONS = 4_000_000, 200


def predict_linear(data: Dataset, rows: Ints, on_iteration: Callable[[], object]) -> Floats | Ints:
    """Fit logistic or ridge regression, both with an L2 penalty of ½‖w‖², to the non-test rows, and predict `rows`."""
    train = np.flatnonzero(~data.is_test)
    train = train[sample_rows(len(train), _MAX_CELLS // max(len(data.input_names), len(data.classes)))]
    x, is_fitted = data.inputs[train], np.ones(len(train), bool)
    mean, scale = (data.scaling.mean, data.scaling.scale) if data.scaling else compute_mean_and_scale(x, is_fitted)

    def encode_rows(indices: Ints) -> Floats:
        return np.column_stack([np.nan_to_num((data.inputs[indices] - mean) / scale), np.ones(len(indices))])

    x = encode_rows(train)
    is_penalized = np.arange(x.shape[1]) < x.shape[1] - 1  # Not the intercept.
    if data.is_regression:
        coefficients = np.linalg.solve(x.T @ x + np.diag(is_penalized), x.T @ data.targets[train, 0])
        return np.asarray(encode_rows(rows) @ coefficients)

    from scipy.optimize import minimize
    from scipy.special import log_softmax

    targets = data.labels[train] == np.arange(len(data.classes))
    # Two softmax outputs each carry half of the one weight vector of binary logistic regression.
    penalties = is_penalized[:, None] * (2.0 if len(data.classes) == 2 else 1.0)

    def compute_loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        on_iteration()
        weights = parameters.reshape(x.shape[1], -1)
        log_probabilities = log_softmax(x @ weights, axis=1)
        loss = (penalties * weights * weights).sum() / 2 - log_probabilities[targets].sum()
        return loss / len(x), (x.T @ (np.exp(log_probabilities) - targets) + penalties * weights).ravel() / len(x)

    start = np.zeros(x.shape[1] * targets.shape[1])
    result = minimize(
        compute_loss_and_gradient, start, jac=True, method="L-BFGS-B", options={"maxiter": _MAX_ITERATIONS}
    )
    return np.asarray((encode_rows(rows) @ result.x.reshape(x.shape[1], -1)).argmax(axis=1))
