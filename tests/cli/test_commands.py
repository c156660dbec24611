import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

import perceptron_lab as lab
from perceptron_lab.cli.main import main
from perceptron_lab.experiment import edits
from perceptron_lab.experiment.examples import EXAMPLES, example
from perceptron_lab.experiment.sweeps.runner import Trial
from perceptron_lab.experiment.training import trained

APP = [sys.executable, "-m", "perceptron_lab"]


@pytest.fixture
def get_output(capsys):
    def run_command(command_line):
        assert main(command_line.split()) == 0
        out, err = capsys.readouterr()
        assert err == ""
        return out

    return run_command


@pytest.fixture
def get_result(get_output):
    return lambda command_line: json.loads(get_output(f"train {command_line} --json"), parse_constant=pytest.fail)


def test_examples_are_listed_name_first(get_output):
    assert [command_line.split()[0] for command_line in get_output("examples").splitlines()] == list(EXAMPLES)


def test_truth_table_has_null_test_metrics(get_result):
    assert get_result("xor-gates") == {
        "rows": 4,
        "epochs": 1,
        "train_loss": 0,
        "test_loss": None,
        "train_accuracy": 1,
        "test_accuracy": None,
        "stop": "solved",
    }


def test_regression_reports_r2(get_result, get_output):
    result = get_result("slope")
    assert result["test_r2"] > 0.95
    assert "test_accuracy" not in result
    assert f"R² {result['test_r2']:.3f}" in get_output("train slope").splitlines()[-1]


def test_seed_option_matches_restarted_experiment(get_result):
    score = trained(edits.with_settings(edits.restarted(example("moons"), 7), epochs=5)).score
    result = get_result("moons --seed 7 --epochs 5")
    assert (result["epochs"], result["train_loss"]) == (5, score.train.loss)
    assert (result["test_loss"], result["test_accuracy"]) == (score.test.loss, score.test.accuracy)
    assert get_result("moons --seed 8 --epochs 5") != result


def test_zero_epochs_scores_initial_weights(get_result):
    result = get_result("first-neuron --epochs 0")
    assert (result["epochs"], result["train_accuracy"]) == (0, 0.75)


@pytest.mark.parametrize(("command_line", "sizes"), [("moons --hidden 5,3", "2-5-3-1"), ("clusters --hidden 0", "2-5")])
def test_hidden_sets_the_layers(get_output, command_line, sizes):
    assert f" {sizes} network for 1 epoch." in get_output(f"train {command_line} --epochs 1")


def test_step_network_learns_xor_only_with_hidden_layer(get_result):
    assert get_result("xor-gates --hidden 0")["train_accuracy"] < 1
    assert get_result("xor-gates --hidden 4")["train_accuracy"] == 1


def test_a_loss_that_is_not_finite_is_null():
    slope = example("slope")
    huge = replace(slope, network=slope.network.with_parameters(np.full(3, 1e200)))
    record = Trial.from_experiment(huge, lab.Stop.OVERFLOW).to_record()
    assert (record["train_loss"], record["test_r2"], record["stop"]) == (None, None, "overflow")


@pytest.mark.parametrize(
    ("command_line", "expected"),
    [
        ("sprial", "“sprial” is not known"),
        ("trian spiral", "trian"),
        ("train", "SOURCE"),
        ("train nothing", "“nothing” is not known"),
        ("train xor --fast", "--fast"),
        ("train xor --epochs -1", "--epochs"),
        ("train xor --epochs 1.5", "“1.5”"),
        ("train xor --epochs 2000000000", "1,000,000,000"),
        ("train xor --seed 4294967296", "4,294,967,295"),
        ("train xor --hidden 8,,8", "“8,,8”"),
        ("train xor --hidden 8,0", "“8,0”"),
        ("train xor --hidden 99999999999999999999", "10,000 units"),
    ],
)
def test_invalid_arguments_print_one_error_line(capsys, command_line, expected):
    assert main(command_line.split()) == 2
    out, err = capsys.readouterr()
    assert out == ""
    assert expected in err
    assert err.count("\n") == 1


@pytest.mark.parametrize(
    ("command_line", "expected"),
    [("--version", lab.__version__), ("--help", "examples"), ("train -h", "--hidden"), ("xor -h", "window")],
)
def test_help_and_version(capsys, command_line, expected):
    with pytest.raises(SystemExit) as exit_info:
        main(command_line.split())
    assert exit_info.value.code == 0
    assert expected in capsys.readouterr().out


def test_training_imports_no_qt_and_prints_in_any_locale():
    command = [sys.executable, "-X", "importtime", *APP[1:], "train", "slope"]
    process = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert "R²" in process.stdout.decode()
    assert b"llvmlite" in process.stderr
    assert b"PySide6" not in process.stderr


@pytest.mark.skipif(os.name == "nt", reason="POSIX pipes")
@pytest.mark.parametrize("argument", ["examples", "--help"])
def test_broken_pipe_exits_without_traceback(argument, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    reader, writer = os.pipe()
    os.close(reader)
    process = subprocess.run([*APP, argument], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (process.returncode, process.stderr) == (141, b"")


@pytest.mark.skipif(os.name == "nt", reason="POSIX terminals and signals")
def test_tty_shows_progress_and_sigint_saves_best_weights(tmp_path):
    import termios

    controller, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    command = [*APP, "train", "spiral", "--epochs", "1000000000", "--json", "--out", tmp_path / "m.plab"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal) as process:
        os.close(terminal)
        output = b""
        while b"Epoch" not in output:
            output += os.read(controller, 1024) or pytest.fail(f"It ended early: {output}")
        process.send_signal(signal.SIGINT)
        result = json.loads(process.stdout.read())
    with suppress(OSError):  # Linux raises EIO at the end of pty output.
        output += os.read(controller, 4096)
    os.close(controller)
    assert (process.returncode, result["stop"]) == (130, "interrupted")
    assert lab.load(tmp_path / "m.plab").score.train.loss == result["train_loss"] < 0.1
    assert b"Traceback" not in output
