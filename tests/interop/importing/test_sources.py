"""Imported networks agree with the libraries that produced them."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from onnx import TensorProto, helper, numpy_helper
from sklearn import decomposition, linear_model, neural_network, preprocessing
from sklearn.datasets import load_iris
from sklearn.pipeline import make_pipeline

import perceptron_lab as lab
from perceptron_lab.data.features import get_column_features
from perceptron_lab.experiment.examples import example
from perceptron_lab.interop.export.onnx_model import serialize_onnx
from tests.support.experiments import build_random_experiment

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, LABELS = load_iris(return_X_y=True)
W = np.random.default_rng(0).normal(size=(4, 4))
MODELS = {
    "multiclass": lambda: (neural_network.MLPClassifier((5, 3), max_iter=5), LABELS),
    "binary": lambda: (neural_network.MLPClassifier(5, "logistic", max_iter=5), np.array(["b", "a"])[LABELS % 2]),
    "regression": lambda: (
        neural_network.MLPRegressor(hidden_layer_sizes=5, activation="identity", max_iter=5),
        X[:, 0],
    ),
    "logistic": lambda: (linear_model.LogisticRegression(), LABELS % 2),
    "softmax": lambda: (linear_model.LogisticRegression(), LABELS),
    "perceptron": lambda: (linear_model.Perceptron(), LABELS),
}
SCALERS = [preprocessing.StandardScaler, preprocessing.MinMaxScaler, preprocessing.RobustScaler]


def import_model(model, tmp_path):
    (path := tmp_path / "model.onnx").write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
    return lab.import_network(path)


def build_model(*nodes, shape=("rows", 4), **constants):
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, shape if name == "x" else None) for name in "xy")
    constants = {"W": W.astype(np.float32), "b": W[0].astype(np.float32)} | constants
    initializers = [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()]
    nodes = [helper.make_node(name, inputs.split(), [output], **dict(*rest)) for name, inputs, output, *rest in nodes]
    graph = helper.make_graph(nodes, "graph", [x], [y], initializers)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.parametrize(("index", "name"), list(enumerate(MODELS)))
def test_scikit_learn_pipeline_and_its_onnx_file(index, name, tmp_path):
    model, y = MODELS[name]()
    pipeline = make_pipeline(SCALERS[index % 3](), model).fit(X, y)
    method = next(method for method in ("predict_proba", "decision_function", "predict") if hasattr(model, method))
    expected = getattr(pipeline, method)(X).reshape(len(X), -1)
    converted = import_model(pytest.importorskip("skl2onnx").to_onnx(pipeline, X[:1].astype(np.float32)), tmp_path)
    for network, tolerance in ((lab.import_network(pipeline), 1e-10), (converted, 1e-4)):
        assert_allclose(network.predict(X), expected[:, expected.shape[1] == 2 :], atol=tolerance)
        assert len(network.layers) == len(getattr(model, "coefs_", [0]))
        assert list(network.class_labels) == list(getattr(model, "classes_", ()))


def test_onnx_model_in_memory():
    assert_allclose(lab.import_network(build_model(("Gemm", "x W b", "y"))).predict(X), X @ W + W[0], atol=1e-5)


def test_errors_for_log_softmax_and_keras_files_say_what_to_do():
    with pytest.raises(lab.LabError, match=r"“LogSoftmax”.*replace it with Softmax"):
        lab.import_network(build_model(("Gemm", "x W b", "a"), ("LogSoftmax", "a", "y")))
    with pytest.raises(lab.LabError, match=r"model\.export"):
        lab.import_network("model.keras")


def test_binary_perceptron_is_a_step_unit_with_named_inputs():
    frame = pd.DataFrame(X, columns=list("abcd"))
    pipeline = make_pipeline(preprocessing.MaxAbsScaler(), "passthrough", linear_model.Perceptron())
    network = lab.import_network(pipeline.fit(frame, LABELS == 2))
    assert network.predict(X)[:, 0].tolist() == pipeline.predict(frame).tolist()
    assert [unit.name for unit in network.inputs] == list("abcd")


@pytest.mark.parametrize(
    ("step", "pattern"), [(decomposition.PCA(), "“PCA”"), (preprocessing.MinMaxScaler(clip=True), "clip=True")]
)
def test_unsupported_pipeline_step_is_refused_by_name(step, pattern):
    with pytest.raises(lab.LabError, match=pattern):
        lab.import_network(make_pipeline(step, linear_model.Perceptron()).fit(X, LABELS))


@pytest.mark.parametrize("name", ["xor-gates", "half-adder", "iris", "hills", "relu-xor"])
def test_exported_example_imports_with_its_structure(name, tmp_path):
    experiment = example(name)
    network, x = import_model(serialize_onnx(experiment), tmp_path), experiment.data.inputs
    assert_allclose(network.predict(x), experiment.predict(x), atol=1e-9)
    assert network.shape == experiment.network.shape
    assert [unit.activation for unit in network.neurons] == [unit.activation for unit in experiment.network.neurons]


def test_exported_random_graphs_import(tmp_path):
    for experiment in map(build_random_experiment, range(40)):
        if experiment.data.is_regression and experiment.network.outputs[0].activation == "softmax":
            continue  # Unscaling the targets would need a layer after the softmax.
        experiment = replace(experiment, features=get_column_features(1) * len(experiment.features))
        x = experiment.data.filled_inputs
        assert_allclose(import_model(serialize_onnx(experiment), tmp_path).predict(x), experiment.predict(x), atol=1e-8)


@pytest.mark.parametrize(
    "nodes",
    [
        [("Gemm", "x W b", "a", {"alpha": 0.5, "beta": -2.0, "transB": 1}), ("LeakyRelu", "a", "y")],
        [("Gemm", "x W", "a"), ("Clip", "a zero", "z"), ("Softmax", "z", "y", {"axis": 1})],
        [("Transpose", "W", "V"), ("MatMul", "x V", "a"), ("Mul", "b a", "c"), ("Tanh", "c", "z"), ("Mul", "z b", "y")],
        [("MatMul", "x W", "a"), ("Relu", "a", "z"), ("Concat", "z x", "y", {"axis": -1})],
        [("MatMul", "x b", "a"), ("Sigmoid", "a", "y")],
    ],
)
def test_operator_attributes_match_onnxruntime(nodes, tmp_path):
    model = build_model(*nodes, zero=np.float32(0))
    (expected,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": X.astype(np.float32)})
    assert_allclose(import_model(model, tmp_path).predict(X), expected.reshape(len(X), -1), atol=1e-5)


@pytest.mark.parametrize(
    ("node", "pattern"),
    [
        (("Elu", "a", "y"), "“Elu”"),
        (("LeakyRelu", "a", "y", {"alpha": 0.2}), r"LeakyRelu \(alpha=0.2\)"),
        (("Clip", "a zero six", "y"), "“Clip”"),
        (("Softmax", "a", "y", {"axis": 0}), "axis=0"),
        (("Gemm", "a W", "y", {"transA": 1}), "transA"),
        (("Transpose", "a", "y"), "“Transpose”"),
        (("Mul", "a x", "y"), "“Mul”"),
        (("Relu", "absent", "y"), "not a valid ONNX"),
    ],
)
def test_unsupported_operator_is_refused_by_name(node, pattern, tmp_path):
    with pytest.raises(lab.LabError, match=pattern):
        import_model(build_model(("MatMul", "x W", "a"), node, zero=np.float32(0), six=np.float32(6)), tmp_path)


def test_external_data_outside_the_directory_is_refused(tmp_path):
    (tmp_path / "weights").write_bytes(W.astype(np.float32).tobytes())
    (tmp_path / "inner").mkdir()
    model = build_model(("MatMul", "x W", "y"))
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], "../weights")
    with pytest.raises(lab.LabError, match="not a valid ONNX"):
        import_model(model, tmp_path / "inner")


def test_corrupted_onnx_imports_or_raises_lab_error(tmp_path):
    content, rng, outcomes = serialize_onnx(example("xor-gates")), np.random.default_rng(0), set()
    for index in rng.integers(len(content), size=300):
        try:
            outcomes.add(type(import_model(content[:index] + rng.bytes(1) + content[index + 1 :], tmp_path)))
        except lab.LabError:
            outcomes.add(lab.LabError)
    assert outcomes == {lab.Network, lab.LabError}


@pytest.mark.parametrize("is_column_form", [False, True])
def test_arrays_import_in_either_orientation(is_column_form, tmp_path):
    arrays = {"W1": W, "b1": W[0], "w2": W.T, "B2": W[1]}
    expected = np.maximum(X @ W + W[0], 0) @ W.T + W[1]
    np.savez(tmp_path / "a.NPZ.npz", **{k: np.atleast_2d(v).T if is_column_form else v for k, v in arrays.items()})
    assert_allclose(lab.import_network(tmp_path / "a.NPZ.npz", hidden="relu", output="linear").predict(X), expected)
    assert [layer.activations for layer in lab.import_network(arrays).layers] == [["sigmoid"], ["softmax"]]


@pytest.mark.parametrize(
    ("arrays", "pattern"),
    [
        ({"W1": np.array([print], object)}, "Python objects"),
        ({"W1": W, "W3": W}, "named W1, b1"),
        ({"W1": W, "b1": W[0, :3]}, r"b1 \(3,\)"),
        ({"W1": W * np.nan}, "W1 has a missing"),
    ],
)
def test_invalid_arrays_are_refused(arrays, pattern, tmp_path):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(lab.LabError, match=pattern):
        lab.import_network(tmp_path / "a.npz")


@pytest.mark.parametrize(
    ("source", "pattern"), [("model.pkl", "never loaded"), (3, "got int"), (linear_model.Perceptron(), "not fitted")]
)
def test_invalid_source_is_refused(source, pattern):
    with pytest.raises(lab.LabError, match=pattern):
        lab.import_network(source)


def test_importing_the_package_loads_no_optional_library():
    script = "import sys, perceptron_lab; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"sklearn", "torch", "pandas", "polars", "onnx"} & set(loaded)


@pytest.mark.filterwarnings("ignore")
def test_torch_sequential_and_its_onnx_files(tmp_path):
    torch = pytest.importorskip("torch")
    nn, x = torch.nn, torch.tensor(X, dtype=torch.float32).reshape(-1, 2, 2)
    block = nn.Sequential(nn.Linear(4, 5), nn.BatchNorm1d(5), nn.LeakyReLU(), nn.Dropout())
    model = nn.Sequential(nn.Flatten(), block, nn.Linear(5, 3, bias=False), nn.Softmax(1))
    model(x)  # Updates the running statistics.
    networks = [lab.import_network(model)]
    for uses_dynamo in (False, True):
        torch.onnx.export(model.eval(), (x[:1],), tmp_path / "model.onnx", dynamo=uses_dynamo)
        networks.append(lab.import_network(tmp_path / "model.onnx"))
    for network in networks:
        assert network.shape == "4-5-3"
        assert_allclose(network.predict(X), model(x).detach().numpy(), atol=1e-5)
    for module, pattern in ((nn.GELU(), "“GELU”"), (nn.LeakyReLU(0.2), "negative_slope=0.2"), (nn.Softmax(0), "dim=0")):
        with pytest.raises(lab.LabError, match=pattern):
            lab.import_network(nn.Sequential(nn.Linear(2, 2), module))
    with pytest.raises(lab.LabError, match=r"“LogSoftmax”.*model\[:-1\]"):
        lab.import_network(nn.Sequential(nn.Linear(2, 2), nn.LogSoftmax(1)))
    with pytest.raises(lab.LabError, match=r"“ModuleList”.*torch\.onnx\.export"):
        lab.import_network(nn.ModuleList([nn.Linear(2, 2)]))
    assert lab.import_network({"W1": torch.ones(4, 2, requires_grad=True)}).shape == "4-2"


@pytest.mark.filterwarnings("ignore")
def test_keras_onnx_file_from_the_torch_backend(tmp_path, monkeypatch):
    monkeypatch.setenv("KERAS_BACKEND", "torch")
    monkeypatch.setenv("KERAS_HOME", str(tmp_path))
    keras = pytest.importorskip("keras")
    layers = keras.layers
    hidden = [layers.Rescaling(0.5), layers.Flatten(), layers.Dense(5, "relu"), layers.BatchNormalization()]
    model = keras.Sequential([keras.Input((2, 2)), *hidden, layers.Dense(3, "softmax")])
    expected = model.predict(X.reshape(-1, 2, 2), verbose=0)
    model.export(tmp_path / "model.onnx", format="onnx")
    assert_allclose(lab.import_network(tmp_path / "model.onnx").predict(X), expected, atol=1e-5)
