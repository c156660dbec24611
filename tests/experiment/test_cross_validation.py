import json
from dataclasses import replace

import numpy as np
import pytest

import perceptron_lab as lab
from perceptron_lab.cli.main import main
from perceptron_lab.data.catalog import DATASETS
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.tables.reading import read_text
from perceptron_lab.data.tables.selection import suggest_target
from perceptron_lab.experiment import edits
from perceptron_lab.experiment.cross_validation import _assign_folds, tune_settings
from perceptron_lab.experiment.defaults import build_experiment
from perceptron_lab.experiment.table_defaults import describe_cross_validation


def build_csv(noise):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100, 3))
    labels = np.where(rng.random(100) < noise, rng.random(100) < 0.5, x[:, 0] * x[:, 1] > 0)
    return "a,b,c,label\n" + "".join(f"{a},{b},{c},{label}\n" for (a, b, c), label in zip(x, labels, strict=True))


def test_reported_accuracy_is_that_of_separate_runs_on_the_folds():
    start = lab.from_table(read_text(build_csv(0)), "label")
    settings, rows, folds = start.settings, start.splits.train, _assign_folds(start)
    options = {name: getattr(settings, name) for name in ("optimizer", "learning_rate", "batch_size", "l2", "epochs")}
    correct_count = 0
    for fold in range(5):
        train, validation = rows[folds != fold], rows[folds == fold]
        network = lab.train(start.network, start.inputs[train], start.targets[train], **options).network
        correct_count += ((network.predict(start.inputs[validation]) > 0.5) == start.targets[validation]).sum()
    assert settings.cross_validation.score == correct_count / len(rows) > 0.8


def test_test_rows_do_not_affect_the_choice():
    start = lab.from_table(read_text(build_csv(0.2)), "label", cross_validate=False)
    data = start.data
    flipped = replace(data, targets=np.where(data.is_test[:, None], 1 - data.targets, data.targets))
    assert vars(tune_settings(start).settings) == vars(tune_settings(replace(start, data=flipped)).settings)


def test_command_line_agrees_with_python_and_keeps_explicit_settings(tmp_path, capsys):
    (path := tmp_path / "t.csv").write_text(build_csv(0.2))
    expected = lab.trained(lab.from_table(lab.read_table(path), "label", l2=0.02))
    main(["train", str(path), "--target", "label", "--l2", "0.02", "--json", "--out", str(tmp_path / "t.plab")])
    assert json.loads(capsys.readouterr().out)["test_loss"] == expected.score.test.loss
    saved = lab.load(tmp_path / "t.plab")
    assert (saved.settings.l2, saved.settings.cross_validation.names) == (0.02, ("epochs",))
    assert f"{saved.settings.epochs}\N{NO-BREAK SPACE}epochs" in describe_cross_validation(saved)
    assert not describe_cross_validation(edits.with_settings(saved, epochs=7))
    assert not describe_cross_validation(edits.with_data(saved, DATASETS["circle"].create_dataset()))


@pytest.mark.parametrize("shape", [(20, 3), (6000, 3), (900, 1500)])
def test_tiny_and_large_tables_are_not_cross_validated(shape):
    start = build_experiment(Dataset.from_labels(np.zeros(shape), np.arange(shape[0]) % 2))
    assert tune_settings(start) is start


@pytest.mark.parametrize(
    ("header", "expected"),
    [("Class,a,b", 0), ("a,churnLabel,b", 1), ("target,class_size,b", 0), ("x,y,z", None), ("a,classic,y", 2)],
)
def test_target_is_suggested_by_name(header, expected):
    assert suggest_target(read_text(header + "\n1,2,3\n4,5,6")) == expected
