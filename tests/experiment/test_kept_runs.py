import json
import threading
from dataclasses import replace

import numpy as np
import pytest

from perceptron_lab.errors import LabError
from perceptron_lab.experiment import edits, kept_runs, plab
from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.sweeps.runner import run_trial
from perceptron_lab.insight.diagnostics.differences import name_runs


@pytest.fixture(scope="module")
def experiment():
    """Three kept runs: two on other data than the current, and one on the current data."""
    current = edits.with_settings(example("circle"), epochs=8)
    other = replace(current, data=example("moons").data)
    for start in (other, edits.with_settings(other, l2=0.01), current):
        current = kept_runs.keep_run(
            kept_runs.load_run(current, run_trial(start, threading.Event(), records_scores=True).experiment)
        )
    return current


def test_runs_are_named_by_what_differs(experiment):
    first, second, _third = experiment.kept_runs
    assert name_runs(experiment.kept_runs) == ["L2 0, Moons", "L2 0.01, Moons", "L2 0, Circle"]
    assert name_runs([first, first, second]) == ["L2 0", "Run 2, L2 0", "L2 0.01"]


def test_kept_runs_reopen_with_each_dataset_stored_once(experiment):
    content = plab.to_bytes(experiment)
    opened = plab.from_bytes(content, "")
    assert content.count(b'"input_names"') == 2
    assert kept_runs.find_kept_index(opened) == 2 and not kept_runs.can_keep_run(opened)
    for run, expected in zip(opened.kept_runs, experiment.kept_runs, strict=True):
        assert (run.network, run.settings, run.score.test) == (expected.network, expected.settings, expected.score.test)
        np.testing.assert_equal(
            (run.history.series, run.history.scores), (expected.history.series, expected.history.scores)
        )


@pytest.mark.parametrize(
    "change",
    [
        {"data_from": 2},
        {"data_from": -1},
        {"data_from": None},
        {"experiment": 3},
        {"scores": [[None, 1, 1]]},
        {"scores": [[1]]},
    ],
)
def test_damaged_run_is_reported(experiment, change):
    content = json.loads(plab.to_bytes(experiment))
    content["runs"][1] |= change
    with pytest.raises(LabError, match="damaged"):
        plab.from_bytes(json.dumps(content).encode(), "file")
