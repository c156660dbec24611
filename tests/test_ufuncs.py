"""The ufuncs of common activations give the same values in the compiled loop and in every export."""

import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose

from perceptron_lab.interop.export.formats import FORMATS
from perceptron_lab.network.activations import SIN
from tests.support.experiments import build_experiment, execute_export
from tests.support.jit import apply_compiled

FUNCTIONS = {
    "square": np.square,
    "sign": np.sign,
    "expm1": np.expm1,
    "log1p": lambda a: np.log1p(np.maximum(a, -0.9)),
    "log-sqrt": lambda a: np.log(np.sqrt(abs(a)) + 2),
    "cos": np.cos,
    "logaddexp": lambda a: np.logaddexp(a, -a),
    "logaddexp-constant-first": lambda a: np.logaddexp(0, a),
    "maximum-constant-first": lambda a: np.maximum(0, a),
    "minimum-constant-first": lambda a: np.minimum(0.5, a),
}
pytestmark = pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)


@pytest.fixture
def experiment(monkeypatch, function):
    """An experiment whose hidden activation is `function`."""
    monkeypatch.setitem(vars(SIN), "function", function)
    return build_experiment(activation=SIN.name)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_compiled_function_matches_numpy(function, dtype):
    magnitudes = np.append(np.geomspace(1e-15, 80, 511), 0)
    x = np.concatenate([magnitudes, -magnitudes]).astype(dtype)
    assert_allclose(apply_compiled(function, x), function(x), rtol=8 * np.finfo(dtype).eps)


def test_numpy_and_onnx_exports_match_predictions(experiment):
    x = experiment.data.inputs
    session = onnxruntime.InferenceSession(FORMATS["onnx"].serialize(experiment, False))
    for actual in (execute_export(experiment, "numpy")["predict"](x), session.run(None, {"x": x})[0]):
        assert_allclose(actual, experiment.predict(x), atol=1e-12)


def test_torch_export_matches_predictions(experiment):
    pytest.importorskip("torch")
    x = experiment.data.inputs
    assert_allclose(execute_export(experiment, "torch")["predict"](x), experiment.predict(x), atol=1e-12)
