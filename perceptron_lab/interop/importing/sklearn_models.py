"""Fitted scikit-learn estimators and pipelines."""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn import linear_model, model_selection, pipeline, preprocessing
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from perceptron_lab.errors import LabError
from perceptron_lab.interop.importing.tracer import NetworkTracer, Signal, UnsupportedLayerError
from perceptron_lab.network.model import Network
from perceptron_lab.translation import _

ACTIVATION_NAMES = {"identity": "linear", "logistic": "sigmoid", "tanh": "tanh", "relu": "relu", "softmax": "softmax"}
_SCALERS = (
    preprocessing.StandardScaler,
    preprocessing.MinMaxScaler,
    preprocessing.MaxAbsScaler,
    preprocessing.RobustScaler,
)


def import_estimator(estimator: Any) -> Network:
    *scalers, model = steps = _flatten_steps(estimator)
    try:
        check_is_fitted(model)
    except NotFittedError:
        raise LabError(_("source is not fitted. Call its fit method first.")) from None
    layers, input_names = _get_layers(model), getattr(steps[0], "feature_names_in_", ())
    tracer = NetworkTracer(len(layers[0][0]))
    signal = tracer.inputs
    for scaler in scalers:
        signal = _apply_scaler(signal, scaler)
    for weights, biases, name in layers:
        signal = tracer.apply_activation(tracer.apply_dense(signal, weights, biases, "coef_"), name)
    network = tracer.build_network(signal, list(map(str, input_names)))
    is_multilabel = len(network.outputs) > 1 and layers[-1][2] == "sigmoid"
    labels = np.array(() if is_multilabel else getattr(model, "classes_", ()))
    return replace(network, class_labels=tuple(labels.tolist()))


def _flatten_steps(estimator: Any) -> list[Any]:
    if isinstance(estimator, pipeline.Pipeline):
        steps = [step for _name, step in estimator.steps if step not in (None, "passthrough")]
        return [inner for step in steps for inner in _flatten_steps(step)]
    if isinstance(estimator, model_selection.GridSearchCV | model_selection.RandomizedSearchCV):
        return _flatten_steps(estimator.best_estimator_) if hasattr(estimator, "best_estimator_") else [estimator]
    return [estimator]


def _apply_scaler(signal: Signal, scaler: Any) -> Signal:
    if type(scaler) not in _SCALERS or getattr(scaler, "clip", False):
        raise UnsupportedLayerError(repr(scaler) if type(scaler) in _SCALERS else type(scaler).__name__)
    # Without column names, `transform` accepts the probes as a plain array.
    unnamed = copy(scaler)
    vars(unnamed).pop("feature_names_in_", None)
    return signal.apply_function(lambda samples: unnamed.transform(samples.copy()), type(scaler).__name__)


def _get_layers(model: Any) -> list[tuple[Any, Any, str]]:
    """Return the weights, biases and activation name of each layer of `model`."""
    if isinstance(model, linear_model.LogisticRegression | linear_model.Perceptron):
        outputs = ("step", "linear") if isinstance(model, linear_model.Perceptron) else ("sigmoid", "softmax")
        return [(csr_array(model.coef_).toarray().T, model.intercept_, outputs[len(model.classes_) > 2])]
    if not (hasattr(model, "coefs_") and hasattr(model, "out_activation_")):
        raise UnsupportedLayerError(type(model).__name__)
    names = [*[model.activation] * (len(model.coefs_) - 1), model.out_activation_]
    names = [ACTIVATION_NAMES.get(name, name) for name in names]
    return list(zip(model.coefs_, model.intercepts_, names, strict=True))
