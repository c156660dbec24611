"""Sweeps over factors and seeds."""

import csv
import statistics
from dataclasses import replace

import numpy as np
import pytest

import perceptron_lab as lab
from perceptron_lab.errors import LabError
from perceptron_lab.experiment import edits, seeds
from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.metrics import TRAIN_LOSS
from perceptron_lab.experiment.success import is_successful
from perceptron_lab.experiment.sweeps import results
from perceptron_lab.experiment.sweeps.factors import FACTORS
from perceptron_lab.experiment.sweeps.runner import Runner
from perceptron_lab.experiment.sweeps.sweep import Sweep
from perceptron_lab.experiment.training import DEFAULT_EPOCH_LIMIT, trained
from perceptron_lab.training.stops import Stop

CIRCLE = edits.with_settings(example("circle"), epochs=15)


def test_parallel_trials_match_individual_runs():
    progress = []
    trials = seeds.train_seeds(CIRCLE, [7, 0, 3, 4], progress.append, workers=3)
    assert progress == [1, 2, 3, 4]
    for seed, trial in zip([7, 0, 3, 4], trials, strict=True):
        expected = trained(edits.restarted(CIRCLE, seed))
        assert trial.experiment.network == expected.network
        np.testing.assert_equal(trial.experiment.history.series, expected.history.series)


def test_accuracy_curve_matches_runs_that_stop_at_each_epoch():
    (trial,) = Sweep(CIRCLE, {}, [1], runner=Runner(records_scores=True)).run_trials()
    scores = trial.experiment.history.scores
    assert (scores[0, 0], scores[-1, 0]) == (0, 15)
    for epoch, train, test in scores[1:]:
        score = trained(edits.restarted(edits.with_settings(CIRCLE, epochs=int(epoch)), 1)).score
        assert (train, test) == (score.train.accuracy, score.test.accuracy)


def test_trial_without_epoch_limit_terminates_and_keeps_its_settings():
    (trial,) = seeds.train_seeds(edits.with_settings(example("xor"), epochs=None), [0])
    assert trial.experiment.progress.epoch == DEFAULT_EPOCH_LIMIT
    assert trial.experiment.settings.epochs is None


def test_canceling_keeps_only_finished_trials():
    xor, runner, finished = example("xor"), Runner(), []
    for epochs, _trial in runner.run_trials([5, *[10**9] * 5], lambda count: edits.with_settings(xor, epochs=count)):
        finished.append(epochs)
        runner.cancel_event.set()
    assert finished == [5]
    assert 1 <= runner.progress < 2


def test_two_factors_give_records_a_summary_and_csv(tmp_path):
    result = lab.sweep(CIRCLE, l2=[0, 0.1], learning_rate=np.array([0.01, 0.03]), seeds=3)
    assert repr(result) == "<SweepResult 12 runs: 2 l2 × 2 learning_rate × 3 seeds>"
    for run in result.runs:
        expected = trained(edits.restarted(edits.with_settings(CIRCLE, **run["settings"]), run["seed"])).score
        assert (run["train_loss"], run["test_accuracy"]) == (expected.train.loss, expected.test.accuracy)
    losses = [run["train_loss"] for run in result.runs[:3]]
    assert results.summarize_trials(result.trials[:3], TRAIN_LOSS) == pytest.approx(
        (statistics.mean(losses), statistics.stdev(losses))
    )
    assert str(result).splitlines()[1].startswith("0 × 0.01")
    result.to_csv(tmp_path / "runs.csv")
    rows = list(csv.DictReader((tmp_path / "runs.csv").read_text("utf-8-sig").splitlines()))
    assert [(float(row["l2"]), float(row["train_loss"])) for row in rows] == [
        (run["settings"]["l2"], run["train_loss"]) for run in result.runs
    ]


@pytest.mark.parametrize("name", FACTORS)
def test_default_values_give_distinct_starts(name):
    starts = [edits.restarted(variant.experiment, 0) for variant in Sweep(CIRCLE, {name: ""}, [0]).variants]
    keys = {
        (run.settings, run.network.parameters.tobytes(), run.network.units, run.data.inputs.tobytes()) for run in starts
    }
    assert len(keys) == len(starts) >= 4


def test_architecture_factors_combine_in_any_order():
    variants = Sweep(CIRCLE, {"depth": [0, 2], "width": [3]}, [0]).variants
    assert [[len(units) for units in item.experiment.network.layer_units] for item in variants] == [
        [2, 1],
        [2, 3, 3, 1],
    ]
    (variant,) = Sweep(CIRCLE, {"activation": "relu", "hidden": "2-5"}, [0]).variants
    assert [unit.activation for unit in variant.experiment.network.neurons] == ["relu"] * 7 + ["sigmoid"]


def test_less_data_is_a_nested_subset_with_the_same_test_rows_and_row_visits():
    iris, previous_rows = example("iris"), set()
    for variant in Sweep(iris, {"data": "1%,25%,1"}, [0]).variants:
        data, settings = variant.experiment.data, variant.experiment.settings
        assert np.array_equal(data.inputs[data.is_test], iris.data.inputs[iris.data.is_test])
        rows = set(map(tuple, data.inputs[~data.is_test]))
        assert rows > previous_rows and len(set(data.strata[~data.is_test])) == 3
        assert settings.epochs * (~data.is_test).sum() == pytest.approx(iris.settings.epochs * len(iris.splits.train))
        previous_rows = rows


def test_tuned_rate_beats_a_bad_shared_rate_and_ignores_test_rows():
    slow = edits.with_settings(CIRCLE, learning_rate=1e-5)
    targets = np.where(slow.data.is_test[:, None], 1 - slow.data.targets, slow.data.targets)
    shared, tuned, flipped = (
        lab.sweep(source, optimizer=[slow.settings.optimizer], seeds=1, tune_rate=tune_rate).runs[0]
        for source, tune_rate in (
            (slow, False),
            (slow, True),
            (replace(slow, data=replace(slow.data, targets=targets)), True),
        )
    )
    assert tuned["train_loss"] < shared["train_loss"] / 2
    assert tuned["settings"] == flipped["settings"] != shared["settings"]


def test_overflowed_run_fails_and_is_left_out_of_the_mean():
    result = lab.sweep(edits.with_settings(example("slope"), epochs=5), learning_rate=[0.01, 30], seeds=1)
    assert [(trial.stop, trial.has_succeeded) for trial in result.trials] == [
        (Stop.EPOCHS, True),
        (Stop.OVERFLOW, False),
    ]
    assert results.summarize_trials(result.trials, TRAIN_LOSS).mean == result.runs[0]["train_loss"]
    assert "0/1 (1 overflowed)" in str(result)


def test_success_on_a_table_is_relative_to_a_constant_guess(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=400)

    def fit_linear_model(labels, weight, bias):
        (tmp_path / "t.csv").write_text("x,y\n" + "".join(f"{a},{int(b)}\n" for a, b in zip(x, labels, strict=True)))
        experiment = lab.from_table(lab.read_table(tmp_path / "t.csv"), "y", hidden=[])
        return replace(experiment, network=lab.Network.from_arrays([[[weight]]], [[bias]], ["sigmoid"]))

    noisy, imbalanced = fit_linear_model(x + rng.normal(size=400) > 0, 1.7, 0), fit_linear_model(x > 2, 0, -4)
    assert noisy.score.train.accuracy < 0.85 and is_successful(noisy, noisy.score)
    assert imbalanced.score.train.accuracy > 0.95 and not is_successful(imbalanced, imbalanced.score)


@pytest.mark.parametrize(
    ("source", "arguments", "message"),
    [
        ("xor", {"seeds": 0}, "1 to 100"),
        ("xor", {"seeds": 10**12}, "1 to 100"),
        ("xor", {"seeds": 2.5}, "seeds must"),
        ("xor", {"colour": [1]}, "“colour” is not known"),
        ("xor", {"optimizer": ["adan"]}, "optimizer: “adan”"),
        ("xor", {"l1": [0], "l2": [0], "width": [2]}, "at most two"),
        ("xor", {"hidden": [4], "depth": [2]}, "only one"),
        ("xor", {"hidden": ["8-x"]}, "hidden: .*'x'"),
        ("xor", {"width": []}, "width: Give"),
        ("xor", {"width": range(1, 10**12)}, "width: Give"),
        ("xor", {"l2": [float("nan")]}, "l2: .*nan"),
        ("xor", {"dropout": [1]}, "dropout=1"),
        ("xor", {"width": range(1, 12), "seeds": 100}, "1,000 runs"),
        ("xor", {"hidden": ["500-500"], "seeds": 100}, "20,000,000 weights"),
        ("xor", {"data": [0.5]}, "truth table"),
        ("iris", {"noise": [0.1]}, "built-in shape"),
        ("slope", {"activation": ["relu"]}, "hidden layers"),
        ("and", {"l2": [0.1]}, "perceptron rule"),
    ],
)
def test_bad_sweep_is_rejected(source, arguments, message):
    with pytest.raises(LabError, match=message):
        lab.sweep(example(source), **arguments)
