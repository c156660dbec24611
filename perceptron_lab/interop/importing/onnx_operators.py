"""ONNX operators as NumPy functions. Each takes the node's inputs, and its attributes as keywords."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import helper

from perceptron_lab.network.activations import sigmoid

type Array = NDArray[Any]


def _cast_array(x: Array, to: int, **_options: Any) -> Array:
    dtype = helper.tensor_dtype_to_np_dtype(to)
    return x.astype(np.float64 if dtype.kind == "f" else dtype)


def _clip_array(x: Array, low: Array | None = None, high: Array | None = None, **limits: float) -> Array:
    return np.clip(x, limits.get("min", low), limits.get("max", high))  # Before opset 11 they are attributes.


def _normalize_batch(x: Array, *statistics: Array, epsilon: float = 1e-5, **options: Any) -> Array:
    if options.get("training_mode"):
        raise NotImplementedError("training_mode=1")
    scale, bias, mean, variance = (values.reshape(-1, *[1] * (x.ndim - 2)) for values in statistics)
    return np.asarray((x - mean) / np.sqrt(variance + epsilon) * scale + bias)


def _drop_out(x: Array, _ratio: Any = None, training_mode: Any = False, **_options: Any) -> Array:
    if training_mode:
        raise NotImplementedError("training_mode=1")
    return x


def _reshape_array(x: Array, shape: Array, allowzero: int = 0) -> Array:
    return x.reshape([x.shape[i] if size == 0 and not allowzero else int(size) for i, size in enumerate(shape)])


def _slice_array(x: Array, starts: Array, ends: Array, axes: Array | None = None, steps: Array | None = None) -> Array:
    index = [slice(None)] * x.ndim
    for i, axis in enumerate(range(len(starts)) if axes is None else axes):
        index[axis] = slice(starts[i], ends[i], None if steps is None else steps[i])
    return x[tuple(index)]


ELEMENTWISE_OPERATORS: dict[str, Callable[..., Any]] = {
    "Abs": np.abs,
    "Add": np.add,
    "BatchNormalization": _normalize_batch,
    "Cast": _cast_array,
    "Clip": _clip_array,
    "Div": lambda a, b: np.trunc(a / b).astype(a.dtype) if a.dtype.kind == "i" else a / b,
    "Dropout": _drop_out,
    "Exp": np.exp,
    "Greater": np.greater,
    "Identity": lambda x: x,
    "IsNaN": np.isnan,
    "LeakyRelu": lambda x, alpha=0.01: np.where(x < 0, alpha * x, x),
    "Less": np.less,
    "LessOrEqual": np.less_equal,
    "Max": lambda *values: reduce(np.maximum, values),
    "Mul": np.multiply,
    "Neg": np.negative,
    "Reciprocal": np.reciprocal,
    "Relu": lambda x: np.maximum(x, 0),
    "Scaler": lambda x, offset=0, scale=1: (x - offset) * scale,
    "Sigmoid": sigmoid,
    "Sin": np.sin,
    "Sqrt": np.sqrt,
    "Sub": np.subtract,
    "Tanh": np.tanh,
    "Where": np.where,
}
# These rearrange the elements of their first input.
INDEXING_OPERATORS: dict[str, Callable[..., Any]] = {
    "Flatten": lambda x, axis=1: x.reshape(math.prod(x.shape[:axis]), -1),
    "Gather": lambda x, indices, axis=0: np.take(x, indices, axis),
    "Reshape": _reshape_array,
    "Slice": _slice_array,
    "Squeeze": lambda x, axes=None: np.squeeze(x, None if axes is None else tuple(axes)),
    "Transpose": lambda x, perm=None: np.transpose(x, perm),
    "Unsqueeze": lambda x, axes: np.expand_dims(x, tuple(axes)),
}
