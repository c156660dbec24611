"""A PyTorch `nn.Sequential`, as it computes in evaluation mode."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from torch import nn

from perceptron_lab.arrays import Floats
from perceptron_lab.errors import LabError, check_type
from perceptron_lab.interop.importing.tracer import NetworkTracer, Signal, UnsupportedLayerError
from perceptron_lab.network.activations import NEGATIVE_SLOPE
from perceptron_lab.network.model import Network
from perceptron_lab.translation import _

_ACTIVATION_NAMES = {
    nn.Identity: "linear",
    nn.Dropout: "linear",
    nn.Flatten: "linear",
    nn.Tanh: "tanh",
    nn.Sigmoid: "sigmoid",
    nn.ReLU: "relu",
    nn.LeakyReLU: "leaky_relu",
    nn.Softmax: "softmax",
}
# The attribute values that a module must have. Softmax's dim=None selects the columns of a matrix.
_REQUIRED_VALUES = {
    "negative_slope": (NEGATIVE_SLOPE,),
    "dim": (1, -1, None),
    "start_dim": (1,),
    "end_dim": (-1,),
    "track_running_stats": (True,),
}


def import_module(source: Any) -> Network:
    check_type(source, (nn.Module,), "source")
    modules = list(_flatten_modules(source))
    for module in modules:
        if next(module.children(), None) is not None:
            message = _("“{name}” is not an nn.Sequential. Save it with torch.onnx.export, and import that file.")
            raise LabError(message.format(name=type(module).__name__))
        is_known = type(module) in (*_ACTIVATION_NAMES, nn.Linear, nn.BatchNorm1d)
        if not is_known or any(getattr(module, name, ok[0]) not in ok for name, ok in _REQUIRED_VALUES.items()):
            raise UnsupportedLayerError(repr(module) if is_known else type(module).__name__)
    first_layer = next((module for module in modules if type(module) is nn.Linear), None)
    if first_layer is None:
        raise LabError(_("source has no nn.Linear layer."))
    tracer = NetworkTracer(first_layer.in_features)
    signal = tracer.inputs
    for module in modules:
        if type(module) is nn.Linear:
            signal = tracer.apply_dense(signal, _to_array(module.weight).T, _to_array(module.bias), repr(module))
        elif type(module) is nn.BatchNorm1d:
            signal = _apply_batch_norm(signal, module)
        else:
            signal = tracer.apply_activation(signal, _ACTIVATION_NAMES[type(module)])
    return tracer.build_network(signal)


def _flatten_modules(module: Any) -> Iterator[Any]:
    if isinstance(module, nn.Sequential) and type(module).forward is nn.Sequential.forward:
        for child in module:
            yield from _flatten_modules(child)
    else:
        yield module


def _apply_batch_norm(signal: Signal, module: Any) -> Signal:
    scale = _to_array(module.weight, 1) / np.sqrt(_to_array(module.running_var) + module.eps)
    return signal.apply_function(lambda a: (a - _to_array(module.running_mean)) * scale + _to_array(module.bias), "")


def _to_array(tensor: Any, default: float = 0) -> Floats:
    return np.array(default if tensor is None else tensor.detach().cpu().double().numpy(), np.float64)
