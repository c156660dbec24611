"""`lab.import_network`: dispatch on the kind of source. Each library is imported only for a source of its own."""

import os
import zipfile
from collections.abc import Mapping
from pathlib import Path

from perceptron_lab.errors import LabError
from perceptron_lab.interop.importing.weight_arrays import has_weight_keys, import_arrays, load_arrays
from perceptron_lab.network.model import Network
from perceptron_lab.translation import _


def import_network(source: object, *, hidden: str | None = None, output: str | None = None) -> Network:
    """Return the network that computes what `source` does, on the same unscaled inputs.

    `source` is a scikit-learn estimator, a PyTorch `nn.Sequential`, an ONNX model, an `.onnx` or `.npz` path,
    or a dict of arrays. Arrays store no activations, so `hidden` and `output` name them.
    """
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    if path and path.suffix.lower() == ".npz":
        source = load_arrays(path)
    if isinstance(source, Mapping):
        return import_arrays(source, hidden, output)
    if hidden or output:
        raise LabError(_("hidden and output apply only to arrays; this source has its own activations."))
    libraries = {cls.__module__.partition(".")[0] for cls in type(source).__mro__}
    if path.suffix.lower() == ".onnx" if path else type(source).__name__ == "ModelProto":
        from perceptron_lab.interop.importing.onnx_graph import import_onnx

        return import_onnx(path or source)
    if "keras" in libraries or (path and path.suffix.lower() in (".keras", ".h5")):
        message = _('source is a Keras model. Call model.export("model.onnx", format="onnx"), and import that file.')
        raise LabError(message)
    if "sklearn" in libraries:
        from perceptron_lab.interop.importing.sklearn_models import import_estimator

        return import_estimator(source)
    if "torch" in libraries:
        from perceptron_lab.interop.importing.torch_modules import import_module

        return import_module(source)
    message = _(
        "source must be a scikit-learn estimator, a PyTorch nn.Sequential, or an .onnx or .npz file; got {value}. "
        "Pickles are never loaded: export the model as ONNX."
    )
    raise LabError(message.format(value=path or type(source).__name__))


def is_network_file(path: Path) -> bool:
    """Return whether `path` is for `import_network`. An `.npz` file may instead hold data."""
    if path.suffix.lower() != ".npz":
        return path.suffix.lower() == ".onnx"
    try:
        with zipfile.ZipFile(path) as archive:
            return has_weight_keys(name.removesuffix(".npy") for name in archive.namelist())
    except OSError, ValueError, NotImplementedError, zipfile.BadZipFile:
        return False
