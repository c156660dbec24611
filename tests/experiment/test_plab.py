import dataclasses
import errno
import json
import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.features import get_column_features
from perceptron_lab.errors import LabError
from perceptron_lab.experiment import edits, plab
from perceptron_lab.experiment.examples import EXAMPLES, example
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.timeline import RecordedTraining
from perceptron_lab.experiment.training import trained
from perceptron_lab.network.model import Network

SAMPLES = Path(__file__).parents[1] / "support" / "samples"


def assert_same(first, second, path="experiment"):
    """Field by field, so that a field added to the model but not to the file fails here."""
    if dataclasses.is_dataclass(first):
        for field in dataclasses.fields(first):
            if field.name not in ("rule_step", "paused_state"):
                assert_same(getattr(first, field.name), getattr(second, field.name), f"{path}.{field.name}")
    elif isinstance(first, np.ndarray):
        np.testing.assert_array_equal(first, second, path, strict=True)
    elif isinstance(first, dict):
        assert_same(tuple(sorted(first.items())), tuple(sorted(second.items())), path)
    elif isinstance(first, tuple):
        assert len(first) == len(second), path
        for pair in zip(first, second, strict=True):
            assert_same(*pair, path)
    else:
        assert first == second, path


def train_partially(name, steps=21):
    training = RecordedTraining(example(name))
    training.advance(steps)
    return training.experiment


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_example_round_trips(name, tmp_path):
    for experiment in (example(name), train_partially(name)):
        plab.save(experiment, tmp_path / "한글 이름.plab")
        assert_same(experiment, plab.load(tmp_path / "한글 이름.plab"))


def test_reloaded_run_resumes_bit_identically():
    reopened = plab.from_bytes(plab.to_bytes(train_partially("circle")), "")
    assert trained(reopened).network == trained(example("circle")).network


def test_large_arrays_missing_values_and_positions_round_trip():
    x = np.random.default_rng(0).normal(size=(3000, 40))
    data = Dataset.from_arrays(x, x[:, 0])
    data = dataclasses.replace(data, inputs=np.where(x > 2, np.nan, x)).fit_scaling().with_test_fraction(0.2)
    network = Network.dense([40, 200, 1], output="linear")
    experiment = Experiment(network, data, get_column_features(40), positions={41: (0.25, 0.5)})
    assert_same(experiment, plab.from_bytes(plab.to_bytes(experiment), ""))


def test_version_1_file_loads_completely():
    experiment = plab.load(SAMPLES / "version-1.plab")
    assert experiment.data.classes == ("낮음", "높음")
    assert experiment.progress.epoch == experiment.history.last_epoch == 3
    assert experiment.history.checkpoints[0].network == experiment.initial_network
    expected = json.loads((SAMPLES / "version-1.outputs.json").read_text())
    np.testing.assert_allclose(experiment.predict(experiment.data.inputs), expected, rtol=1e-12)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_again_by_a_text_editor_opens(encoding):
    text = json.dumps(json.loads(plab.to_bytes(example("xor"))), indent=2).replace("\n", "\r\n")
    assert_same(example("xor"), plab.from_bytes(text.encode(encoding), ""))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data[: len(data) // 2], "a.plab is damaged.*line 1"),
        (lambda data: b"", "not a Perceptron Lab file"),
        (lambda data: b"\x89PNG\r\n", "not a Perceptron Lab file"),
        (lambda data: b"[" * 100_000, "not a Perceptron Lab file"),
        (lambda data: b'{"cells": []}', "not a Perceptron Lab file"),
        (lambda data: data.replace(b'"version":1', b'"version":99'), "newer"),
        (lambda data: data.replace(b"[0.5]", b"[NaN]", 1), r"layers\[0\].values.*missing or infinite"),
        (lambda data: data.replace(b'"step"', b'"stpe"'), "stpe"),
    ],
)
def test_a_bad_file_gets_a_message_that_names_the_cause(change, message):
    with pytest.raises(LabError, match=message):
        plab.from_bytes(change(plab.to_bytes(example("and"))), "a.plab")


def walk_json(node):
    for key in node if isinstance(node, dict) else range(min(len(node), 3)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from walk_json(node[key])


def test_any_corrupted_field_raises_or_loads_a_valid_experiment():
    rng, data = random.Random(0), (SAMPLES / "version-1.plab").read_bytes()
    invalid_values = [
        None,
        -1,
        0,
        1,
        3,
        10**30,
        0.5,
        1e308,
        "",
        "x",
        True,
        [],
        [[]],
        [1],
        {},
        {"shape": [9], "base64": ""},
    ]
    opened_count = 0
    for _round in range(1500):
        content = json.loads(data)
        node, key = rng.choice(list(walk_json(content)))
        node[key] = rng.choice(invalid_values)
        try:
            experiment = plab.from_bytes(json.dumps(content).encode(), "a.plab")
            opened_count += len(experiment.names) > 0 and experiment.score is not None
            trained(edits.with_settings(experiment, epochs=2))
        except LabError:
            continue
    assert opened_count > 50


def test_file_over_the_size_limit_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(plab, "MAX_BYTES", 10**6)
    (tmp_path / "big.plab").write_bytes(bytes(10**6 + 1))
    with pytest.raises(LabError, match="limit of 1 MB"):
        plab.load(tmp_path / "big.plab")


@pytest.mark.parametrize(("call", "code"), [("fsync", errno.ENOSPC), ("replace", errno.EROFS)])
def test_full_disk_or_read_only_directory_preserves_the_old_file(tmp_path, monkeypatch, call, code):
    def raise_error(*_arguments):
        raise OSError(code, os.strerror(code))

    plab.save(example("and"), tmp_path / "a.plab")
    monkeypatch.setattr(os, call, raise_error)
    with pytest.raises(LabError, match=os.strerror(code)):
        plab.save(example("spiral"), tmp_path / "a.plab")
    assert [path.name for path in tmp_path.iterdir()] == ["a.plab"]
    assert_same(example("and"), plab.load(tmp_path / "a.plab"))


def test_a_kill_in_the_middle_of_a_save_leaves_the_old_file(tmp_path):
    plab.save(example("and"), tmp_path / "a.plab")
    script = (
        "import os, sys; from perceptron_lab.experiment import plab, examples;"
        "os.fsync = lambda file: os._exit(9); plab.save(examples.example('spiral'), sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "a.plab"]).returncode == 9
    assert_same(example("and"), plab.load(tmp_path / "a.plab"))
