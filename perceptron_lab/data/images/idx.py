"""Reads MNIST's IDX format: 0, 0, a type code, the number of dimensions, their big-endian sizes, then the values."""

import math
import re
from io import BufferedIOBase
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from perceptron_lab.data.images.stack import (
    ImageStack,
    build_stack,
    check_array_shapes,
    check_label_count,
    open_decompressed,
)
from perceptron_lab.errors import LabError
from perceptron_lab.translation import _

_DTYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_SUFFIX = re.compile(r"([-._](idx\d?|ubyte)){1,2}(\.gz)?$", re.IGNORECASE)


def has_idx_name(path: Path) -> bool:
    return bool(_SUFFIX.search(path.name))


def has_idx_signature(head: bytes) -> bool:
    return len(head) >= 4 and head[:2] == b"\0\0" and head[2] in _DTYPES and 1 <= head[3] <= 4


def read_idx(path: Path, needs_labels: bool) -> ImageStack:
    """Read an IDX file or a directory of them. With `needs_labels`, training images bring their test images."""
    directory = path if path.is_dir() else path.parent
    # Sorted in reverse, so that a plain file replaces its gzipped copy.
    siblings = sorted(filter(Path.is_file, filter(has_idx_name, directory.iterdir())), reverse=True)
    files = {_get_key(file): file for file in (*siblings, *([] if path.is_dir() else [path]))}
    key = _find_training_key(list(files)) if path.is_dir() else _get_key(path).replace("labels", "images")
    keys = [key]
    if "train" in key and (needs_labels or path.is_dir()):
        keys += [name for word in ("t10k", "test") if (name := key.replace("train", word)) in files][:1]
    image_paths = [_find_file(files, name) for name in keys]
    shapes = [_read_shape(file) for file in image_paths]
    check_array_shapes(shapes)
    labels = []
    for name, shape in zip(keys, shapes, strict=True) if needs_labels else ():
        labels_path = _find_file(files, name.replace("images", "labels") if "images" in name else name + "-labels")
        check_label_count(math.prod(_read_shape(labels_path)), shape[0])
        labels.append(_read_array(labels_path).ravel())
    return build_stack([_read_array(file) for file in image_paths], labels, [False, True][: len(keys)])


def _get_key(path: Path) -> str:
    return _SUFFIX.sub("", path.name).lower()


def _find_training_key(keys: list[str]) -> str:
    image_keys = [key for key in keys if "labels" not in key] or [keys[0].replace("labels", "images")]
    candidates = [key for key in image_keys if "train" in key] or image_keys
    if len(candidates) > 1:
        message = _("There are several sets of IDX files here: {names}. Open one of these files.")
        raise LabError(message.format(names=", ".join(sorted(candidates)[:8])))
    return candidates[0]


def _find_file(files: dict[str, Path], key: str) -> Path:
    if key not in files:
        name = key + ("-idx1-ubyte" if "labels" in key else "-idx3-ubyte")
        raise LabError(_("{name} is missing. Keep the images and their labels in one directory.").format(name=name))
    return files[key]


def _read_header(file: BufferedIOBase, name: str) -> tuple[np.dtype[Any], list[int]]:
    head = file.read(4)
    if not has_idx_signature(head) or len(sizes := file.read(4 * head[3])) < 4 * head[3]:
        raise LabError(_("{name} has no IDX header.").format(name=name))
    return np.dtype(_DTYPES[head[2]]), np.frombuffer(sizes, ">u4").tolist()


def _read_shape(path: Path) -> list[int]:
    with open_decompressed(path) as file:
        return _read_header(file, path.name)[1]


def _read_array(path: Path) -> NDArray[Any]:
    with open_decompressed(path) as file:
        dtype, shape = _read_header(file, path.name)
        byte_count = math.prod(shape) * dtype.itemsize
        content = file.read(byte_count + 1)  # Reaching the end also verifies gzip's checksum.
    if len(content) != byte_count:
        message = _("The length of {name} does not match the shape {shape} in its header. Try another copy of it.")
        raise LabError(message.format(name=path.name, shape=tuple(shape)))
    return np.frombuffer(content, dtype).reshape(shape)
