"""Exported code and graphs, when run, reproduce the app's outputs."""

import ast
import csv
import io
import json
import runpy
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest

from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.features import get_column_features
from perceptron_lab.data.truth_tables import build_truth_table
from perceptron_lab.errors import LabError
from perceptron_lab.experiment.edits import with_settings
from perceptron_lab.experiment.examples import EXAMPLES, example
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.training import Training, trained
from perceptron_lab.interop.export.formats import FORMATS
from perceptron_lab.interop.export.numpy_code import generate_numpy_code
from perceptron_lab.interop.export.torch_code import generate_torch_code
from perceptron_lab.network.activations import ACTIVATIONS
from perceptron_lab.network.layer import Layer, Unit
from perceptron_lab.network.model import Network
from perceptron_lab.training.classification import classify_outputs
from tests.support.experiments import build_random_experiment, build_random_graph

UNSAFE_NAMES = ("<b>x", "=1+1", '"); import os', "'''\"\"\"\\\nimport os", "꽃잎 길이")


def execute_code(code):
    namespace = {"__name__": "exported"}
    exec(code, namespace)
    return namespace


@pytest.fixture(params=["numpy", "thresholds", "torch", "onnx"])
def export_model(request):
    """Return a function that exports an experiment and returns the exported `predict`."""
    if request.param == "torch":
        pytest.importorskip("torch")

    def export_predictor(experiment):
        name = request.param.replace("thresholds", "numpy")
        content = FORMATS[name].serialize(experiment, request.param == "thresholds")
        if name != "onnx":
            return execute_code(content)["predict"]
        onnx.checker.check_model(onnx.load_from_string(content), full_check=True)
        session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
        return lambda x: session.run(None, {"x": np.asarray(x, float)})[0]

    return export_predictor


def assert_same_outputs(predict, experiment, x):
    expected, actual = experiment.predict(x), predict(x)
    assert actual.shape == expected.shape and actual.dtype == np.float64
    np.testing.assert_allclose(actual, expected, rtol=1e-9, atol=1e-9)
    if not experiment.data.is_regression:
        classes = [classify_outputs(experiment.network, y, experiment.is_multiclass) for y in (expected, actual)]
        np.testing.assert_array_equal(*classes)


@pytest.mark.parametrize("name", EXAMPLES)
def test_exported_example_matches_predictions(export_model, name):
    experiment = example(name)
    assert_same_outputs(export_model(experiment), experiment, experiment.data.inputs[:500].astype(float))


def test_exported_random_graphs_match_predictions(export_model):
    for experiment in map(build_random_experiment, range(60)):
        assert_same_outputs(export_model(experiment), experiment, experiment.data.inputs)


@pytest.mark.parametrize("is_truth_table", [True, False])
def test_step_units_apply_zero_tolerance(export_model, is_truth_table):
    data = replace(build_truth_table([0] * 8), is_truth_table=is_truth_table)
    tie = Network.from_arrays([[[0.1], [0.2], [0]]], [[-0.3]], ["step"])
    assert export_model(Experiment(tie, data, get_column_features(3)))([[1, 1, 0], [1, 1.001, 0]]).tolist() == [
        [0],
        [1],
    ]
    rng = np.random.default_rng(0)
    for _ in range(40):
        network = build_random_graph(rng, 3, 1, ["step"], lambda shape: rng.integers(-3, 4, shape) / 10)
        experiment = Experiment(network, data, get_column_features(3))
        assert_same_outputs(export_model(experiment), experiment, data.inputs)


def test_a_large_network_is_exact_and_its_preview_is_short(export_model):
    data = Dataset.from_labels(np.random.default_rng(0).random((20, 784)), np.arange(20) % 10)
    experiment = Experiment(Network.dense([784, 32, 10], output="softmax"), data, get_column_features(784))
    assert_same_outputs(export_model(experiment), experiment, data.inputs)
    assert len(generate_numpy_code(experiment, is_preview=True)) < 3000


def test_exports_trace_custom_activation(export_model, monkeypatch):
    def custom_activation(a):
        smooth = np.log(1 + np.exp(-abs(a))) / np.sqrt(1 + a**2) - (np.sin(a) - np.tanh(a))
        return np.where(a >= 1, np.minimum(a, 2), smooth * np.maximum(a, -1))

    monkeypatch.setitem(vars(ACTIVATIONS["sin"]), "function", custom_activation)
    experiment = replace(example("moons"), network=Network.dense([2, 4, 1], hidden="sin"))
    assert_same_outputs(export_model(experiment), experiment, experiment.data.inputs)


def test_saturated_sigmoids_do_not_overflow(export_model):
    experiment = example("blobs")
    assert_same_outputs(export_model(experiment), experiment, np.array([[1e9, -1e8], [-1e9, 1e8]]))


def test_xor_script_calls_gate_functions_and_prints_truth_table(tmp_path, capsys):
    code = generate_numpy_code(example("xor-gates"))
    assert "def AND(x1, x2):\n    w1, w2, b = 0.5, 0.5, -0.7\n" in code
    assert "def XOR(x1, x2):\n    h1 = NAND(x1, x2)\n    h2 = OR(x1, x2)\n    y = AND(h1, h2)\n" in code
    assert "w1, w2, theta = 0.5, 0.5, 0.7\n" in generate_numpy_code(example("xor-gates"), shows_thresholds=True)
    assert generate_numpy_code(example("xor-nands")).count("def NAND") == 1
    (tmp_path / "xor.py").write_text(code, encoding="utf-8")
    runpy.run_path(str(tmp_path / "xor.py"), run_name="__main__")
    assert capsys.readouterr().out.split() == ["x1", "x2", "y", *"000", *"011", *"101", *"110"]


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_numpy_script_runs(name, capsys):
    exec(generate_numpy_code(example(name)), {"__name__": "__main__"})
    assert capsys.readouterr().out


def build_unsafe_experiment():
    data = Dataset.from_arrays(np.eye(5), np.arange(5), UNSAFE_NAMES)
    data = replace(data, input_names=UNSAFE_NAMES, target_names=UNSAFE_NAMES[1:2])
    network = Network.from_arrays([np.eye(5)], None, ["softmax"])
    return Experiment(network, data, get_column_features(5))


@pytest.mark.parametrize("generate_code", [generate_numpy_code, generate_torch_code])
def test_names_are_escaped_in_code(generate_code):
    tree = ast.parse(generate_code(build_unsafe_experiment()))
    texts = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]
    assert all(texts.count(name) == 2 for name in UNSAFE_NAMES)
    assert "os" not in [node.name for node in ast.walk(tree) if isinstance(node, ast.alias)]
    assert execute_code(generate_numpy_code(build_unsafe_experiment()))["classify"](np.eye(5)) == list(UNSAFE_NAMES)


def test_names_are_escaped_in_onnx_and_csv():
    model = onnx.load_from_string(FORMATS["onnx"].serialize(build_unsafe_experiment(), False))
    assert {entry.key: json.loads(entry.value) for entry in model.metadata_props}["classes"] == list(UNSAFE_NAMES)
    rows = export_rows("data", build_unsafe_experiment())
    assert len(rows) == 6 and rows[0][0] == "<b>x" and rows[3][5] == '"); import os'
    assert not any(cell.startswith("=") for row in rows for cell in row)


def export_rows(name, experiment):
    return list(csv.reader(io.StringIO(FORMATS[name].serialize(experiment, False).decode("utf-8-sig"))))


def test_data_and_losses_round_trip():
    experiment = trained(with_settings(example("moons"), epochs=5))
    rows = export_rows("data", experiment)[1:]
    assert [[float(cell) for cell in row[:3]] for row in rows] == np.hstack(
        [experiment.data.inputs, experiment.data.targets]
    ).tolist()
    assert [row[3] == "test" for row in rows] == experiment.data.is_test.tolist()
    header, *rows = export_rows("losses", experiment)
    assert header == ["epoch", "train_loss", "test_loss"]
    assert [float(row[1]) for row in rows] == experiment.history.series["train"].tolist()
    with pytest.raises(LabError, match="Train"):
        export_rows("losses", example("moons"))


def test_network_without_outputs_is_rejected():
    empty = Layer.from_values((), 0, np.zeros((3, 0)))
    experiment = replace(example("and"), network=Network((Unit(0), Unit(1)), (empty,)))
    for name in ("numpy", "torch", "onnx"):
        with pytest.raises(LabError, match="output"):
            FORMATS[name].serialize(experiment, False)


def generate_training_cases():
    yield with_settings(example("first-neuron"), epochs=30)
    for name, optimizer in (("moons", "adam"), ("pinwheel", "momentum"), ("hills", "sgd")):
        yield with_settings(example(name), epochs=3, shuffle=False, optimizer=optimizer, l1=0.001, l2=0.01)
    for seed in (1, 2, 4, 5, 7, 8, 10, 11):
        yield with_settings(build_random_experiment(seed), epochs=3, shuffle=False, learning_rate=0.001)


@pytest.mark.parametrize("experiment", list(generate_training_cases()))
def test_the_pytorch_script_trains_as_the_app_does(experiment, capsys):
    pytest.importorskip("torch")
    namespace = {"__name__": "__main__"}
    exec(generate_torch_code(experiment), namespace)
    assert "epoch 3:" in capsys.readouterr().out
    training = Training(experiment)  # Not `trained`, which rejects the random graphs that have a step output.
    assert training.advance(1_000_000)
    assert_same_outputs(namespace["predict"], training.experiment, experiment.data.inputs)


def test_the_pytorch_script_has_every_training_row_of_a_large_table():
    # The classes alternate, so that every second row would be of one class.
    x, labels = np.random.default_rng(0).normal(size=(70_000, 2)), np.arange(70_000) % 2
    experiment = replace(example("xor"), data=Dataset.from_arrays(x, labels, ("0", "1")))
    script = generate_torch_code(experiment)
    namespace = {"np": np}
    exec(script[script.index("\nX = ") : script.index("\nif __name__")], namespace)
    np.testing.assert_array_equal(namespace["X"], x)
    np.testing.assert_array_equal(namespace["T"][:, 0], labels)
    assert "X = ...  # 70000 × 2" in generate_torch_code(experiment, is_preview=True)
