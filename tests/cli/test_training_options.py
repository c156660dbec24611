"""The options of `train` that override training settings."""

import json

import pytest

import perceptron_lab as lab
from perceptron_lab.cli.main import main
from perceptron_lab.experiment import edits, plab
from perceptron_lab.experiment.examples import example


def test_options_train_like_the_same_settings(tmp_path):
    options = "--optimizer adamw --batch-size all --dropout 0.2 --schedule cosine --initializer normal:0.5 --epochs 4"
    assert main(["train", "circle", *options.split(), "--out", str(tmp_path / "run.plab")]) == 0
    settings = {"optimizer": "adamw", "batch_size": None, "dropout": 0.2, "schedule": "cosine", "t_max": 4, "epochs": 4}
    expected = lab.trained(edits.with_settings(edits.restarted(example("circle"), 0, "normal:0.5"), **settings))
    assert lab.load(tmp_path / "run.plab").network == expected.network


@pytest.mark.parametrize(
    ("option", "value", "expected"),
    [("--dropout", "1", "dropout"), ("--momentum", "0.5", "does not apply"), ("--initializer", "x", "--initializer")],
)
def test_invalid_option_exits_with_its_name(capsys, option, value, expected):
    assert main(["train", "circle", option, value]) == 2
    assert expected in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("circle --l2 10", "The L2 penalty is too strong. Tested fix:"),
        ("slope --optimizer sgd --learning-rate 1000", "Suggested fix: Rewind with rate"),
        ("circle --l2 10 --json", ""),
        ("xor --hidden 0", "(2-6-1)."),
        ("circle", ""),
    ],
)
def test_failed_run_prints_tested_advice(capsys, arguments, expected):
    assert main(["train", *arguments.split()]) == 0
    messages = capsys.readouterr().err
    assert expected in messages and bool(messages) == bool(expected)


def test_file_without_the_newer_settings_gets_advice(tmp_path, capsys):
    path = tmp_path / "run.plab"
    lab.save(edits.with_settings(example("circle"), l2=10.0), path)
    content = plab.parse_content(path.read_bytes(), path.name)
    content["experiment"]["present"]["settings"].pop("dropout", None)
    path.write_text(json.dumps(content))
    assert main(["train", str(path)]) == 0
    assert "The L2 penalty is too strong." in capsys.readouterr().err
