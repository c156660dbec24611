"""Trial runs: the fix that they select, its promised score, their cost, and their independence of the test rows."""

from concurrent.futures import CancelledError
from dataclasses import replace

import numpy as np
import pytest

from perceptron_lab.data.catalog import DATASETS
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.experiment import edits
from perceptron_lab.experiment.defaults import build_experiment
from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.training import Training, trained
from perceptron_lab.insight.diagnostics import trials
from perceptron_lab.insight.diagnostics.advisor import get_advice
from perceptron_lab.insight.diagnostics.search import find_tested_advice
from perceptron_lab.network.model import Network
from perceptron_lab.training.engine import TrainingEngine
from perceptron_lab.training.stops import Stop


def train_example(name, **settings):
    return trained(edits.with_settings(example(name), **settings))


def train_overfitted_moons():
    data = DATASETS["moons"].create_dataset(size=300, noise=0.35, test_share=0.6)
    start = edits.with_data(example("spiral"), data)
    return trained(edits.with_settings(start, epochs=1500))


def build_table_experiment(row_count, noise):
    """Return a noisy table with its default settings, and the network shape of the moons example."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(row_count, 2))
    data = Dataset.from_labels(x, x.sum(axis=1) + noise * rng.normal(size=row_count) > 0).with_test_fraction(0.2)
    return build_experiment(data, hidden=[8])


def test_strong_penalty_is_named_and_its_fix_reaches_the_promised_score():
    run = train_example("circle", l2=0.3)
    advice = find_tested_advice(run)
    assert advice.text == "The L2 penalty is too strong. Tested fix: 99.5% on training rows."
    fixed = trained(advice.fix(run))
    assert (fixed.settings.l2, fixed.score.train.accuracy, fixed.score.test.accuracy) == (0.01, 239 / 240, 1)


def test_spiral_at_rate_3_is_told_that_the_rate_is_too_high():
    run = train_example("spiral", learning_rate=3)
    advice = find_tested_advice(run, Stop.EPOCHS)
    assert advice.text.startswith("The learning rate is too high.")
    assert trained(advice.fix(run)).score.train.accuracy == advice.trial_score > 0.95


def test_noisy_spiral_with_few_training_rows_gets_no_harmful_fix():
    data = DATASETS["spiral"].create_dataset(noise=0.08, test_share=0.7)
    run = trained(edits.with_settings(edits.with_data(example("spiral"), data), epochs=3000))
    advice = find_tested_advice(run, Stop.EPOCHS)
    assert advice is None or trained(advice.fix(run)).score.test.accuracy >= run.score.test.accuracy


def test_noisy_table_at_its_defaults_gets_no_advice():
    run = trained(build_table_experiment(400, noise=2))
    assert run.score.train.accuracy < 0.8
    assert get_advice(run, Stop.EPOCHS, tested=find_tested_advice(run, Stop.EPOCHS)).text == Stop.EPOCHS.message


def test_overfitting_fix_raises_the_test_accuracy():
    run = train_overfitted_moons()
    advice = find_tested_advice(run)
    assert advice.cause == "overfitting"
    assert trained(advice.fix(run)).score.test.accuracy > run.score.test.accuracy + 0.03


@pytest.mark.parametrize(
    "train_run",
    [train_overfitted_moons, lambda: train_example("circle", l2=0.3), lambda: train_example("circle", epochs=600)],
)
def test_targets_of_test_rows_never_change_the_advice(train_run):
    run = train_run()
    data, summaries = run.data, set()
    is_flipped = np.random.default_rng(0).random(len(data)) < 0.5
    for mask in (np.zeros(len(data), bool), data.is_test, data.is_test & is_flipped):
        changed_data = replace(data, targets=np.where(mask[:, None], 1 - data.targets, data.targets))
        changed = trained(replace(edits.restore_initial_weights(run), data=changed_data))
        advice = get_advice(changed, Stop.EPOCHS, tested=find_tested_advice(changed, Stop.EPOCHS))
        summaries.add(advice._replace(fix=None))
    assert len(summaries) == 1


def test_paused_healthy_run_gets_no_advice():
    training = Training(example("circle"))
    for _epoch in range(30):
        training.advance(training.engine.steps_left_in_epoch)
        assert find_tested_advice(training.experiment) is None


def test_run_that_the_user_has_already_corrected_gets_no_advice():
    run = train_example("circle", learning_rate=1e-6)
    assert find_tested_advice(edits.with_settings(run, learning_rate=0.008)) is None


def test_disallowed_fixes_are_not_offered():
    run = train_example("circle", epochs=3)
    assert find_tested_advice(run).cause == "epochs"
    assert find_tested_advice(run, is_allowed=lambda fix: fix(run).settings.epochs == 3).cause != "epochs"
    assert find_tested_advice(run, is_allowed=lambda fix: False) is None


def test_search_is_canceled_at_any_check():
    run = train_example("circle", l2=0.3)
    for allowed_count in (0, 1, 5):
        counter = iter(range(allowed_count))

        def check_canceled(counter=counter):
            if next(counter, None) is None:
                raise CancelledError

        with pytest.raises(CancelledError):
            find_tested_advice(run, check_canceled=check_canceled)


def test_large_table_is_sampled_and_its_trials_are_shortened(monkeypatch):
    monkeypatch.setattr(trials, "MAX_ROWS", 1000)
    monkeypatch.setattr(trials, "MAX_TRIAL_COST", 3e6)
    row_counts = []

    def create_engine(network, data, *arguments):
        row_counts.append(len(data.x))
        return TrainingEngine(network, data, *arguments)

    monkeypatch.setattr(trials, "TrainingEngine", create_engine)
    start = build_table_experiment(100_000, noise=0)
    run = trained(edits.with_settings(start, learning_rate=1e-8, batch_size=32, epochs=2))
    advice = find_tested_advice(run, Stop.EPOCHS)
    assert advice.cause == "low rate" and "shortened run" in advice.text
    assert max(row_counts) == 1000
    assert trained(advice.fix(run)).score.test.accuracy >= advice.trial_score - 0.02


def test_exhausted_budget_ends_the_search_without_advice(monkeypatch):
    monkeypatch.setattr(trials, "MAX_TOTAL_COST", 1)
    assert find_tested_advice(train_example("circle", l2=0.3)) is None


def test_truth_table_in_a_local_minimum_is_solved_by_its_fix():
    runs = (trained(replace(example("xor"), network=Network.dense([2, 2, 1], seed=seed))) for seed in range(20))
    run = next(run for run in runs if not run.score.is_solved)
    assert trained(find_tested_advice(run).fix(run)).score.is_solved
