"""NumPy ufuncs that have no LLVM instruction or ONNX operator, in terms of those that do."""

from collections.abc import Callable
from typing import Any

import numpy as np

DECOMPOSITIONS: dict[Any, Callable[..., Any]] = {
    np.square: lambda x: x * x,
    np.expm1: lambda x: np.tanh(x / 2) * (np.exp(x) + 1),  # exp(x) − 1 would cancel near 0.
    np.logaddexp: lambda x, y: np.maximum(x, y) + np.log1p(np.exp(-abs(x - y))),
}
