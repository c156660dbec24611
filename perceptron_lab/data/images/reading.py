"""Reads labeled images to train on, and new images to predict."""

import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from gzip import BadGzipFile
from lzma import LZMAError
from pathlib import Path
from tokenize import TokenError
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from perceptron_lab.arrays import Ints, encode_labels
from perceptron_lab.data.images import pictures
from perceptron_lab.data.images.centering import infer_format
from perceptron_lab.data.images.dataset import PIXEL_SCALE, ImageDataset, ImageFormat, ImageShape, Pixels
from perceptron_lab.data.images.directory import is_picture, list_pictures, prefix_errors, read_directory, sample_files
from perceptron_lab.data.images.idx import has_idx_name, has_idx_signature, read_idx
from perceptron_lab.data.images.npz import read_npz
from perceptron_lab.data.images.pixel_csv import PixelLayout, detect_layout, read_pixel_csv
from perceptron_lab.data.images.stack import ImageStack, open_decompressed
from perceptron_lab.data.tables.limits import MAX_CELLS
from perceptron_lab.data.tables.table import OnProgress
from perceptron_lab.errors import LabError
from perceptron_lab.files import as_path
from perceptron_lab.numerals import format_exact
from perceptron_lab.translation import _, ngettext

IMAGE_SET_SUFFIXES = (".npz", ".gz", "ubyte", ".idx")
MAX_CLASSES = 1000
_HEAD_BYTES = 1 << 18
_DAMAGE_ERRORS = (BadGzipFile, BadZipFile, EOFError, LZMAError, zlib.error)


class LoadedImages(NamedTuple):
    data: ImageDataset
    notes: tuple[str, ...]  # What was converted or left out.


class NewImages(NamedTuple):
    pixels: Pixels  # A row per image.
    file_names: list[str]  # Empty unless each image is a file.
    notes: tuple[str, ...]


def _ignore_progress(fraction: float) -> None:
    pass


def is_image_source(path: Path) -> bool:
    """Return whether `path` holds images, judging by its name and its first bytes."""
    if path.is_dir():
        return any(has_idx_name(file) if file.parent == path else is_picture(file) for file in sample_files(path))
    if is_picture(path) or has_idx_name(path) or path.suffix.lower() == ".npz":
        return True
    return has_idx_signature(_read_head(path)) or find_pixel_layout(path) is not None


def find_pixel_layout(path: Path) -> PixelLayout | None:
    """Return the layout of `path` if it is a CSV file of pixels."""
    return detect_layout(_read_head(path))


def read_images(path: str | os.PathLike[str], *, on_progress: OnProgress = _ignore_progress) -> ImageDataset:
    """Read IDX files, an .npz file, a CSV file of pixels, or a directory with a subdirectory for each class."""
    return load_images(as_path(path), on_progress).data


def load_images(path: Path, on_progress: OnProgress = _ignore_progress) -> LoadedImages:
    """As `read_images`, with notes on how `path` was read. `on_progress` may raise to cancel."""
    name = path.absolute().name.encode(errors="replace").decode()
    with _report_errors(path):
        if is_picture(path) and path.is_file():
            raise LabError(
                _("This is a single picture. To train, open a directory with a subdirectory for each class.")
            )
        images, labels, is_test, notes = _read_stack(path, True, on_progress) or read_directory(path, on_progress)
        if labels is None:
            raise LabError(_("There are pixels but no labels. Put the labels in the first or last column."))
        classes, indices = _encode_classes(labels)
        if (shape := pictures.limit_shape(ImageShape(*images.shape[1:]))) != images.shape[1:]:
            images = _convert_images(images, lambda picture: pictures.fit_picture(picture, shape), on_progress)
            notes += (pictures.describe_resizing(shape),)
        data = ImageDataset.from_pixels(images, indices, classes, infer_format(images), is_test)
    return LoadedImages(replace(data, name=name), notes)


def read_new_images(path: Path, image_format: ImageFormat, on_progress: OnProgress = _ignore_progress) -> NewImages:
    """Read a picture, a directory of pictures or an image set at `path`, converted to `image_format`."""
    with _report_errors(path):
        if not is_picture(path) and (stack := _read_stack(path, False, on_progress)):
            images, notes = stack.images, stack.notes
            if images.shape[1:] != image_format.shape:
                images = _convert_images(images, lambda item: pictures.prepare_picture(item, image_format), on_progress)
                notes += (pictures.describe_resizing(image_format.shape),)
            elif {infer_format(images).background, image_format.background} == {"dark", "light"}:
                images = PIXEL_SCALE - images
                notes += (_("The images are inverted to match the background of the training images."),)
            return NewImages(images.reshape(len(images), -1), [], notes)
        if not (paths := list_pictures(path)[0] if path.is_dir() else [path]):
            raise LabError(_("There are no images in it."))
        pictures.check_pixel_count(len(paths) * image_format.shape.height * image_format.shape.width)
    pixels = np.empty((len(paths), image_format.shape.size), np.uint8)
    for index, file in enumerate(paths):
        with prefix_errors(file):
            pixels[index] = pictures.prepare_picture(pictures.load_picture(file), image_format).ravel()
        on_progress(index / len(paths))
    blank_paths = [paths[index] for index in np.flatnonzero(np.ptp(pixels, axis=1) == 0) if image_format.is_centered]
    notes = tuple(_("{name} is blank, so its prediction is meaningless.").format(name=file) for file in blank_paths)
    return NewImages(pixels, [str(file).encode(errors="replace").decode() for file in paths], notes)


def describe_images(data: ImageDataset) -> list[str]:
    """Return lines that give the size of `data`, its classes and its split."""
    size = ngettext("{count:,} image of {shape} pixels", "{count:,} images of {shape} pixels", len(data))
    names = ", ".join([*data.classes[:12], *["…"] * (len(data.classes) > 12)])
    split = (
        _("{count:,} of them are the test set that they came with.")
        if data.has_fixed_split
        else _("{count:,} of them are drawn at random for testing.")
    )
    return [
        size.format(count=len(data), shape=data.image_format.shape),
        _("{count:,} classes: {names}").format(count=len(data.classes), names=names),
        split.format(count=int(data.is_test.sum())),
    ]


@contextmanager
def _report_errors(path: Path) -> Iterator[None]:
    with prefix_errors(path):
        try:
            yield
        except LabError:
            raise
        except (*_DAMAGE_ERRORS, OSError, ValueError, RuntimeError, SyntaxError, TokenError) as error:
            if getattr(error, "errno", None):
                raise
            message = _("The file is damaged or truncated ({cause}). Try another copy of it.")
            raise LabError(message.format(cause=str(error)[:100])) from None


def _read_head(path: Path) -> bytes:
    """Return the first decompressed bytes of `path`. A pipe has none, as reading would consume them."""
    head = b""
    with suppress(OSError, *_DAMAGE_ERRORS):
        if path.is_file():
            with open_decompressed(path) as file:
                while len(head) < _HEAD_BYTES and (chunk := file.read1(_HEAD_BYTES)):
                    head += chunk
    return head[: head.rfind(b"\n") + 1 or None] if len(head) >= _HEAD_BYTES else head


def _read_stack(path: Path, needs_labels: bool, on_progress: OnProgress) -> ImageStack | None:
    """Read `path`, or return None if it is a directory without IDX files."""
    if path.is_dir():
        has_idx_files = any(has_idx_name(file) and file.is_file() for file in path.iterdir())
        return read_idx(path, needs_labels) if has_idx_files else None
    path.stat()  # Raises for a missing file.
    if path.suffix.lower() == ".npz":
        return read_npz(path, needs_labels)
    if has_idx_name(path) or has_idx_signature(_read_head(path)):
        return read_idx(path, needs_labels)
    if layout := find_pixel_layout(path):
        return read_pixel_csv(path, layout, on_progress)
    raise LabError(_("Expected an IDX file, an .npz file, a CSV file of pixels or a directory of pictures."))


def _convert_images(images: Pixels, convert: Callable[[Image.Image], Pixels], on_progress: OnProgress) -> Pixels:
    converted = []
    for index, image in enumerate(images):
        converted.append(convert(Image.fromarray(image[..., 0] if image.shape[2] == 1 else image)))
        pictures.check_pixel_count(len(images) * converted[0][..., 0].size)
        on_progress(index / len(images))
    return np.stack(converted)


def _encode_classes(labels: NDArray[Any]) -> tuple[list[str], Ints]:
    """Return the class names, in numeric order if all are numbers, and each label's index into them."""
    values, indices = encode_labels(labels)
    names = [value if isinstance(value, str) else format_exact(float(value)) for value in values.tolist()]
    if "" in names:
        raise LabError(_("Image {number:,} has no label.").format(number=int(indices.argmin()) + 1))
    if len(names) < 2:
        raise LabError(_("Every row has the same class, “{label}”. Add rows of another class.").format(label=names[0]))
    if len(names) > (maximum := min(MAX_CLASSES, MAX_CELLS // len(labels))):
        message = _("There are {count:,} different labels, and these images can have at most {maximum:,} classes.")
        raise LabError(message.format(count=len(names), maximum=maximum))
    if all(name.isdecimal() for name in names):
        order = sorted(range(len(names)), key=lambda index: (len(names[index]), names[index]))
        return [names[index] for index in order], np.argsort(order)[indices]
    return names, indices
