"""The notice bar's background search for a fix."""

import threading
from functools import partial

import pytest

from perceptron_lab.experiment import edits
from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.training import trained
from perceptron_lab.gui.views import notice as notice_module
from perceptron_lab.insight.diagnostics.advice import Advice
from perceptron_lab.insight.diagnostics.fixes import widen_layers
from perceptron_lab.lessons.exercise import build_exercise
from perceptron_lab.lessons.network_goals import AccuracyGoal
from perceptron_lab.network.model import Network


def open_strong_penalty(driver):
    driver.document.open_experiment(trained(edits.with_settings(example("circle"), l2=0.3)), "Open")
    return driver.ui.notice


def test_fix_reaches_the_score_that_the_notice_promised(driver):
    notice = open_strong_penalty(driver)
    driver.wait_until(notice.button.isVisible)
    assert notice.label.text().startswith("The L2 penalty is too strong.") and "99.5%" in notice.label.text()
    promised_score = notice.advice.trial_score
    driver.click(notice.button)
    assert "0.3 → 0.01" in notice.label.text() and not notice.button.isVisible()
    driver.train_to_completion()
    driver.wait_until(lambda: not notice.search.is_busy)
    assert driver.experiment.score.train.accuracy == promised_score
    assert not notice.advice.cause


@pytest.mark.parametrize("locks", [(), ("settings", "wiring")])
def test_locked_settings_get_no_fix_that_changes_them(driver, locks):
    start, notice = edits.with_settings(example("circle"), l2=0.3), driver.ui.notice
    driver.window.lessons.open_lesson(build_exercise("Title", "Task", start, [AccuracyGoal(at_least=0.9)], locks))
    driver.process_events()
    driver.train_to_completion()
    driver.wait_until(lambda: notice.search.has_result, timeout=30)
    assert notice.button.isVisible() == (not locks)


def test_training_cancels_the_search(driver, monkeypatch):
    started, ended = threading.Event(), threading.Event()

    def search_until_canceled(experiment, stop, is_allowed, check_canceled, score):
        started.set()
        try:
            while not ended.wait(0.005):
                check_canceled()
        finally:
            ended.set()

    monkeypatch.setattr(notice_module, "find_tested_advice", search_until_canceled)
    notice = open_strong_penalty(driver)
    driver.wait_until(started.is_set)
    driver.click(driver.ui.toolbar.training.train)
    driver.wait_until(ended.is_set)
    assert not notice.button.isVisible()


def test_fix_keeps_the_names_of_hidden_neurons(driver, monkeypatch):
    advice = Advice("Too few neurons.", "Widen", partial(widen_layers, 4))
    monkeypatch.setattr(notice_module, "get_advice", lambda *_arguments, **_options: advice)
    network = Network.dense([2, 2, 2, 1])
    before = edits.with_network(example("circle"), network)
    driver.document.open_experiment(before, "Open")
    driver.wait_until(driver.ui.notice.button.isVisible)
    driver.click(driver.ui.notice.button)
    assert len(driver.network.hidden) == 8
    assert before.names.items() <= driver.experiment.names.items()
    assert len(set(driver.experiment.names.values())) == len(driver.network.units)
