"""Arrays named W1, b1, W2, b2, …, as textbook code keeps them in a dict or an `.npz` file."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from itertools import pairwise
from lzma import LZMAError
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from perceptron_lab.arrays import Floats, as_finite_array
from perceptron_lab.errors import LabError, get_entry
from perceptron_lab.files import read_bytes
from perceptron_lab.network.activations import ACTIVATIONS
from perceptron_lab.network.model import Network
from perceptron_lab.translation import _

MAX_BYTES = 250_000_000
_KEY_PATTERN = re.compile(r"([wb])_?(\d{1,4})", re.IGNORECASE)
_ZIP_ERRORS = (EOFError, RuntimeError, OSError, zipfile.BadZipFile, zlib.error, LZMAError)
_HEADER_ERRORS = (ValueError, TypeError, SyntaxError, TokenError, OverflowError, MemoryError)  # From a damaged .npy.


def has_weight_keys(keys: Iterable[str]) -> bool:
    return any((match := _KEY_PATTERN.fullmatch(key)) and match[1] in "wW" for key in keys)


def load_arrays(path: Path) -> dict[str, Any]:
    try:
        stream = io.BytesIO(read_bytes(path, MAX_BYTES))
        with np.lib.npyio.NpzFile(stream) as archive:  # Refuses pickles.
            if sum(member.file_size for member in zipfile.ZipFile(stream).infolist()) > MAX_BYTES:
                message = _("{path} is larger than the limit of {maximum:,} MB.")
                raise LabError(message.format(path=path, maximum=MAX_BYTES // 10**6))
            return {key: archive[key] if _KEY_PATTERN.fullmatch(key) else None for key in archive}
    except LabError:
        raise
    except _ZIP_ERRORS + _HEADER_ERRORS:
        message = _("{path} is damaged, or holds Python objects. Save it with np.savez(path, W1=…, b1=…).")
        raise LabError(message.format(path=path)) from None


def import_arrays(arrays: Mapping[str, Any], hidden: str | None, output: str | None) -> Network:
    """Build a network. The defaults are sigmoid units, and softmax for several outputs."""
    weights: dict[int, Floats] = {}
    biases: dict[int, Floats] = {}
    for key in arrays:
        if match := _KEY_PATTERN.fullmatch(str(key)):
            (weights if match[1] in "wW" else biases)[int(match[2])] = as_finite_array(arrays[key], key)
    numbers = sorted(weights)
    if not weights or numbers[-1] - numbers[0] >= len(numbers) or (biases and biases.keys() != weights.keys()):
        message = _("The arrays must be named W1, b1, W2, b2 and so on; got: {names}.")
        raise LabError(message.format(names=", ".join(map(str, list(arrays)[:20]))))
    matrices = [weights[number].reshape(-1, 1) if weights[number].ndim == 1 else weights[number] for number in numbers]
    vectors = [biases[number] for number in sorted(biases)]
    transposed = [matrix.T for matrix in matrices]
    # Where both orientations fit, a bias that is a column vector implies W @ x + b.
    is_column_form = any(vector.ndim == 2 and len(vector) > 1 for vector in vectors)
    candidates = (transposed, matrices) if is_column_form else (matrices, transposed)
    oriented = next((candidate for candidate in candidates if _has_matching_shapes(candidate, vectors)), None)
    if oriented is None:
        shapes = ", ".join(f"{key} {np.shape(arrays[key])}" for key in arrays if _KEY_PATTERN.fullmatch(str(key)))
        raise LabError(_("The shapes do not form a network: {shapes}.").format(shapes=shapes))
    hidden = get_entry(ACTIVATIONS, hidden or "sigmoid", "hidden").name
    output = get_entry(ACTIVATIONS, output or ("softmax" if oriented[-1].shape[1] > 1 else "sigmoid"), "output").name
    return Network.from_arrays(oriented, vectors or None, [*[hidden] * (len(oriented) - 1), output])


def _has_matching_shapes(matrices: list[Floats], biases: list[Floats]) -> bool:
    return (
        all(matrix.ndim == 2 for matrix in matrices)
        and all(first.shape[1] == len(second) for first, second in pairwise(matrices))
        and all(matrix.shape[1] == bias.size for matrix, bias in zip(matrices, biases, strict=False))
    )
