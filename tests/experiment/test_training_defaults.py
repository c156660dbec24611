"""Class labels, untrainable networks, per-table settings and scores that keep test rows separate."""

import json
from dataclasses import replace

import numpy as np
import pytest

import perceptron_lab as lab
from perceptron_lab.cli.main import main
from perceptron_lab.data.catalog import DATASETS
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.errors import LabError
from perceptron_lab.experiment import edits, plab
from perceptron_lab.experiment.defaults import build_experiment
from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.training import Training, trained
from perceptron_lab.insight.geometry.separability import check_separability
from perceptron_lab.lessons.goals import Attempt
from perceptron_lab.lessons.network_goals import AccuracyGoal
from perceptron_lab.training.engine import TrainingData, TrainingEngine

X = np.eye(3)


def train_on_labels(network, x, labels):
    return lab.train(network, x, labels, learning_rate=0.5, epochs=100).network


@pytest.mark.parametrize("labels", [[1, 2, 3], [0, 2, 7], [-1, 0, 1], ["a", "b", "c"]])
@pytest.mark.parametrize("subset", [[0, 1], [1, 2], [1]])
def test_labels_keep_their_outputs_on_a_subset(labels, subset):
    network = train_on_labels(lab.Network.dense([3, 3], output="softmax"), X, labels)
    network = train_on_labels(network, X[subset], np.array(labels)[subset])
    assert network.predict(X[subset]).argmax(axis=1).tolist() == subset


def test_one_output_keeps_its_labels_on_a_subset():
    network = train_on_labels(lab.Network.dense([3, 1]), X, [1, 2, 2])
    assert train_on_labels(network, X[:1], [1]).predict(X[:1]).item() < 0.1


@pytest.mark.parametrize(("first", "second"), [([1, 2, 3], [0, 1, 2]), ([1, 2, 2], [1, 2, 3])])
def test_labels_that_would_change_output_are_rejected(first, second):
    network = train_on_labels(lab.Network.dense([3, 3], output="softmax"), X, first)
    with pytest.raises(LabError, match="was trained on the labels"):
        train_on_labels(network, X, second)


@pytest.mark.parametrize("options", [{}, {"optimizer": "momentum"}, {"optimizer": "adam"}])
def test_gradient_descent_rejects_a_step_output(options):
    with pytest.raises(LabError, match="cannot train a step output"):
        lab.train(lab.Network.dense([3, 1], output="step"), X, [0, 1, 1], **options)


@pytest.mark.parametrize("options", [[], ["--seeds", "2"]])
def test_train_command_rejects_a_step_output(options, tmp_path, capsys):
    plab.save(edits.with_settings(example("and"), optimizer="sgd"), tmp_path / "step.plab")
    assert main(["train", str(tmp_path / "step.plab"), *options]) == 2
    captured = capsys.readouterr()
    assert "cannot train a step output" in captured.err and not captured.out


def test_table_defaults_are_reset_and_user_settings_stay(tmp_path):
    x = np.random.default_rng(0).normal(size=(6000, 4))
    experiment = build_experiment(Dataset.from_labels(x, (x[:, 0] > 0).astype(int)))
    assert experiment.settings.l1 and experiment.settings.patience
    plab.save(edits.with_settings(experiment, l2=0.25), tmp_path / "table.plab")
    settings = edits.with_data(plab.load(tmp_path / "table.plab"), DATASETS["circle"].create_dataset()).settings
    assert (settings.l1, settings.l2, settings.patience, settings.epochs) == (0, 0.25, None, 300)


@pytest.mark.parametrize("patience", [None, 50])
def test_perceptron_training_curve_is_the_loss_after_each_epoch(patience):
    start = edits.with_data(example("and"), DATASETS["spiral"].create_dataset())
    training = Training(edits.with_settings(start, patience=patience))
    for _epoch in range(3):
        training.advance(training.engine.steps_per_epoch)
        experiment = training.experiment
        (weights,), (biases,) = experiment.network.to_arrays()
        is_wrong = (experiment.data.inputs @ weights + biases > 0) != experiment.data.labels
        expected = [is_wrong[rows].mean() / 2 for rows in (experiment.splits.train, experiment.splits.test)]
        assert [experiment.history.training_curve[-1], experiment.history.series["test"][-1]] == pytest.approx(expected)


def test_unshuffled_training_curve_is_the_loss_after_each_epoch():
    experiment = trained(edits.with_settings(example("spiral"), shuffle=False, batch_size=10, epochs=5))
    assert experiment.history.training_curve[-1] == pytest.approx(experiment.score.train.loss)


def test_train_series_is_the_mean_of_batch_losses_and_both_series_are_saved():
    start = edits.with_settings(example("spiral"), shuffle=False, batch_size=10, epochs=5)
    data, experiment = start.build_training_data(), trained(start)
    training_rows = TrainingData(data.x[: data.train_count], data.targets[: data.train_count])
    expected = TrainingEngine(start.network, training_rows, start.settings).run_steps(10**6).losses[:, 0]
    assert experiment.history.series["train"].tolist() == expected.tolist()

    content = json.loads(plab.to_bytes(experiment))
    assert set(content["experiment"]["history"]) == {"epochs", "losses", "moments"}
    np.testing.assert_equal(plab.unpack_content(content, "").history.series, experiment.history.series)
    content["series"]["train_end"].pop()
    with pytest.raises(LabError, match=r"series\.train_end"):
        plab.unpack_content(content, "")
    del content["series"]
    assert plab.unpack_content(content, "").history.training_curve.tolist() == expected.tolist()


def build_split_experiment(test_inputs, test_labels):
    """Return an AND neuron with 36 training rows that it classifies correctly, plus the given test rows."""
    gate = example("and")
    inputs = np.vstack([np.tile(gate.data.inputs, (9, 1)), test_inputs])
    data = Dataset.from_labels(inputs, np.append(np.tile(gate.data.labels[:, 0], 9), test_labels))
    return replace(gate, data=replace(data, is_test=np.arange(len(inputs)) >= 36))


def test_accuracy_goal_does_not_pool_training_and_test_rows():
    experiment = build_split_experiment([[0, 0], [1, 1]], [1, 1])
    result = AccuracyGoal(at_least=0.95).evaluate_attempt(experiment, Attempt(experiment))
    assert result == (0.5, False, "test 50%, train 100%")


def test_separating_line_does_not_depend_on_test_rows():
    first, second = (check_separability(build_split_experiment([[0.7, 0.7]], [label])).line for label in (0, 1))
    assert np.array_equal(first[0], second[0]) and first[1] == second[1]
