"""Reads images and labels from NumPy's .npz archives. Nothing is unpickled."""

import math
import re
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from perceptron_lab.data.images.stack import ImageStack, build_stack, check_array_shapes, check_label_count
from perceptron_lab.errors import LabError
from perceptron_lab.translation import _

_IMAGE_WORDS = {"x", "image", "images", "img", "imgs", "data", "pixels", "inputs", "features", "0"}
_LABEL_WORDS = {"y", "t", "label", "labels", "target", "targets", "1"}
_SPLIT_WORDS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_SPLIT_WORDS |= dict.fromkeys(("val", "valid", "validation"), "validation")
_MAX_LABEL_BYTES = 200_000_000


class _Member(NamedTuple):
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


def read_npz(path: Path, needs_labels: bool) -> ImageStack:
    """Read arrays named like `images` and `labels`, or like `x_train`, `y_train`, `x_test` and `y_test`."""
    with ZipFile(path) as archive:
        images, labels = _find_members(archive)
        if not images or (needs_labels and images.keys() - labels.keys()):
            message = _(
                "Expected arrays named images and labels, or x_train, y_train, x_test and y_test; got: {names}."
            )
            raise LabError(message.format(names=", ".join(Path(name).stem for name in archive.namelist()[:8])))
        splits = sorted(images, key=lambda split: split == "test")
        check_array_shapes([images[split].shape for split in splits])
        label_arrays = [
            _read_labels(archive, labels[split], images[split].shape[0]) for split in splits if needs_labels
        ]
        arrays = [_read_array(archive, images[split], "biuf") for split in splits]
    return build_stack(arrays, label_arrays, [split == "test" for split in splits])


def _find_members(archive: ZipFile) -> tuple[dict[str, _Member], dict[str, _Member]]:
    """Return the image arrays and the label arrays, each by the name of its split."""
    images: dict[str, _Member] = {}
    labels: dict[str, _Member] = {}
    for name in archive.namelist():
        words = set(re.findall(r"[a-z]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())) - {"npy", "arr"}
        split = next((_SPLIT_WORDS[word] for word in sorted(words & _SPLIT_WORDS.keys())), "train")
        if (words := words - _SPLIT_WORDS.keys()) and words <= _IMAGE_WORDS | _LABEL_WORDS:
            with archive.open(name) as file:
                is_version_1 = npy.read_magic(file) == (1, 0)
                shape, _order, dtype = (npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0)(file)
            (labels if words & _LABEL_WORDS else images).setdefault(split, _Member(name, shape, dtype))
    return images, labels


def _read_array(archive: ZipFile, member: _Member, kinds: str) -> NDArray[Any]:
    if member.dtype.kind not in kinds:
        message = _("{name} has the type {dtype}, which is not read. Save it as an array of numbers.")
        raise LabError(message.format(name=member.name, dtype=member.dtype))
    with archive.open(member.name) as file:
        return npy.read_array(file, allow_pickle=False)


def _read_labels(archive: ZipFile, member: _Member, image_count: int) -> NDArray[Any]:
    """Return a label per image, from a vector, a column or one-hot rows."""
    check_label_count(member.shape[0] if member.shape else 1, image_count)
    error = LabError(_("{name} must have one label, or one one-hot row, for each image.").format(name=member.name))
    if not 0 < math.prod(member.shape) * member.dtype.itemsize <= _MAX_LABEL_BYTES:
        raise error
    labels = _read_array(archive, member, "biufUS").reshape(image_count, -1)
    if labels.dtype.kind == "U":  # NumPy checks no code points. An invalid one raises UnicodeDecodeError.
        labels.astype(labels.dtype.newbyteorder("<")).tobytes().decode("utf-32-le")
    if labels.shape[1] == 1:
        return np.strings.decode(labels[:, 0], "utf-8", "replace") if labels.dtype.kind == "S" else labels[:, 0]
    if labels.dtype.kind in "US" or (np.count_nonzero(labels, axis=1) != 1).any():
        raise error
    return np.asarray(labels.argmax(axis=1))
