"""The registry of non-image exports, shared by the Export menu and the `export` command."""

from collections.abc import Callable
from typing import NamedTuple

from perceptron_lab.experiment.model import Experiment
from perceptron_lab.interop.export.numpy_code import generate_numpy_code
from perceptron_lab.interop.export.tables import serialize_data, serialize_losses
from perceptron_lab.interop.export.torch_code import generate_torch_code
from perceptron_lab.translation import N_


class Library(NamedTuple):
    name: str
    generate_code: Callable[[Experiment, bool, bool], str]  # (experiment, shows_thresholds, is_preview)


class Format(NamedTuple):
    title: str
    file_name: str
    serialize: Callable[[Experiment, bool], bytes]  # (experiment, shows_thresholds)


def _export_onnx(experiment: Experiment, _thresholds: bool) -> bytes:
    from perceptron_lab.interop.export.onnx_model import serialize_onnx

    return serialize_onnx(experiment)


LIBRARIES = {"numpy": Library("NumPy", generate_numpy_code), "torch": Library("PyTorch", generate_torch_code)}
# The first format with a given suffix is its default.
FORMATS = {
    "numpy": Format(N_("NumPy code"), "network.py", lambda *args: generate_numpy_code(*args).encode()),
    "torch": Format(N_("PyTorch code"), "network_torch.py", lambda *args: generate_torch_code(*args).encode()),
    "onnx": Format(N_("ONNX model"), "network.onnx", _export_onnx),
    "data": Format(N_("Data as CSV"), "data.csv", lambda experiment, _thresholds: serialize_data(experiment)),
    "losses": Format(N_("Losses as CSV"), "losses.csv", lambda experiment, _thresholds: serialize_losses(experiment)),
}
