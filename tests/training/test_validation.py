"""Invalid arguments and exceeded limits raise a LabError that names the cause."""

import numpy as np
import pytest

from perceptron_lab import LabError, Network, train
from perceptron_lab.data.catalog import DATASETS
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.experiment.edits import with_settings
from perceptron_lab.experiment.examples import example
from perceptron_lab.network import growth
from perceptron_lab.network.edits import set_values, update_units
from perceptron_lab.network.layer import Parameter

NETWORK = Network.dense([2, 3, 1])
X, T = [[0, 0], [0, 1], [1, 0]], [0, 1, 1]


@pytest.mark.parametrize(
    ("changes", "pattern"),
    [
        ({"x": [[0, 0], [0], [1, 0]]}, "rectangular"),
        ({"x": [["a", "b"]] * 3}, "numbers"),
        ({"x": np.ones((3, 2)) * 1j}, "numbers"),
        ({"x": [[10**400, 0]] * 3}, "numbers"),
        ({"x": [[0, 0], [0, np.nan], [1, 0]]}, r"\[1, 1\]"),
        ({"x": np.ones((3, 3))}, r"needs \(rows, 2\)"),
        ({"x": np.ones((0, 2)), "targets": []}, "one or more rows"),
        ({"targets": [0, 1]}, "3 rows and targets has 2"),
        ({"targets": [0, 1, np.inf]}, "infinite"),
        ({"targets": ["a", None, "b"]}, "every row a label"),
        ({"targets": [0, 1, 2]}, "3 different values"),
        ({"targets": np.ones((3, 2))}, r"needs \(rows, 1\)"),
        ({"targets": [[0], [1], [2]]}, "from 0 to 1"),
        ({"targets": [0.1, 0.5, 0.7], "until_solved": True}, "Only classes"),
        ({"loss": "tanh"}, "squared_error"),
        ({"optimizer": ["adam"]}, "not known"),
        ({"optimizer": "perceptron"}, "step outputs"),
        ({"network": Network.dense([2, 1], output="tanh"), "loss": "cross_entropy"}, "sigmoid or softmax"),
        ({"learning_rate": -1}, "learning_rate .* got -1"),
        ({"learning_rate": np.nan}, "learning_rate .* got nan"),
        ({"l2": "1"}, "l2 .* got '1'"),
        ({"batch_size": 0}, "batch_size must be an integer from 1 to 1,000,000,000; got 0"),
        ({"epochs": 2.5}, "epochs"),
        ({"epochs": None}, "epochs"),
        ({"seed": -1}, "seed"),
        ({"patience": 3}, "validation rows"),
        ({"validation": np.ones((3, 2))}, "pair"),
    ],
)
def test_train_rejects_invalid_arguments(changes, pattern):
    with pytest.raises(LabError, match=pattern):
        train(**{"network": NETWORK, "x": X, "targets": T} | changes)


@pytest.mark.parametrize(
    ("call", "pattern"),
    [
        (lambda: Network.dense([2]), "two or more"),
        (lambda: Network.dense([2, 0, 1]), "at least 1"),
        (lambda: Network.dense([2, 1], hidden="swish"), "tanh"),
        (lambda: Network.dense([2, 2, 2], hidden="softmax"), "outputs together"),
        (lambda: Network.dense([2, 1], output="softmax"), "two or more outputs"),
        (lambda: Network.dense([1] * 66), "64 layers"),
        (lambda: Network.dense([2, 10**12, 1]), "10,000 units"),
        (lambda: Network.dense([2500, 2001]), "5,000,000 weights"),
        (lambda: growth.add_layer(Network.dense([1] * 65)), "64 layers"),
        (lambda: growth.add_neuron(Network.dense([1, 9998, 1]), 1), "10,000 units"),
        (lambda: growth.add_neuron(NETWORK, 2), "hidden layer"),
        (lambda: growth.remove_layer(Network.dense([2, 1])), "no hidden layer"),
        (lambda: Network.from_arrays([np.eye(2), np.eye(3)], None, ["tanh"] * 2), r"weights\[1\]"),
        (lambda: Network.from_arrays([np.eye(2)], [[0]], ["tanh"]), "as many biases"),
        (lambda: Network.from_arrays([np.eye(2)], None, []), "every layer"),
        (lambda: Network.from_arrays([[[1e300]]], None, ["linear"]).predict([[1e300]]), "overflow"),
        (lambda: set_values(NETWORK, {Parameter(0, 2): np.inf}), "finite"),
        (lambda: set_values(NETWORK, {Parameter(0, 5): 1}), "no longer"),
        (lambda: update_units(NETWORK, [5], muted=True), "cannot be muted"),
        (lambda: Dataset.from_arrays(X, [0, 1]), "one row for each row of targets"),
        (lambda: Dataset.from_arrays(np.zeros((1_000_001, 1)), np.zeros(1_000_001)), "1,000,000"),
        (lambda: Dataset.from_labels(X, [0, 1, np.nan]), "missing"),
        (lambda: DATASETS["moons"].create_dataset(size=10**9), "1,000,000"),
        (lambda: DATASETS["moons"].create_dataset(noise=np.nan), "Noise"),
        (lambda: DATASETS["moons"].create_dataset(test_share=1), "test share"),
        (lambda: example("spirals"), "two-spirals"),
    ],
)
def test_constructors_and_edits_reject_invalid_arguments(call, pattern):
    with pytest.raises(LabError, match=pattern):
        call()


def test_settings_edits_use_the_gui_wording():
    with pytest.raises(LabError, match="The batch size must be a whole number"):
        with_settings(example("xor"), batch_size=0)


def test_a_network_shares_nothing_with_the_callers_arrays():
    weights, x = np.ones((2, 1)), np.array(X, float)
    network = Network.from_arrays([weights], None, ["sigmoid"])
    train(network, x, T)
    weights[:] = x[:] = network.to_arrays()[0][0][:] = 7
    assert network.parameters.tolist() == [1, 1, 0]


def test_zero_epochs_leave_the_network_unchanged():
    run = train(NETWORK, X, T, epochs=0)
    assert (run.network, len(run.losses)) == (NETWORK, 0)
