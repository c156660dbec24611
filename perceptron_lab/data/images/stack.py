"""What each reader returns, and the conversions and limits that the readers share."""

import gzip
import math
from collections.abc import Sequence
from io import BufferedIOBase
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from perceptron_lab.arrays import Bools
from perceptron_lab.data.dataset import MAX_ROWS
from perceptron_lab.data.images.dataset import PIXEL_SCALE, ImageShape, Pixels
from perceptron_lab.data.images.pictures import check_pixel_count
from perceptron_lab.errors import LabError
from perceptron_lab.translation import _

_BLOCK_VALUES = 1 << 20
_WHITE_LEVELS = (1, 16, PIXEL_SCALE)  # Normalized, scikit-learn's digits, and bytes.


class ImageStack(NamedTuple):
    images: Pixels  # (rows, height, width, channels)
    labels: NDArray[Any] | None = None
    is_test: Bools | None = None  # None if the source has no split.
    notes: tuple[str, ...] = ()


def open_decompressed(path: Path) -> BufferedIOBase:
    """Open `path`, through gzip if it starts with gzip's signature."""
    with path.open("rb") as file:
        is_gzip = file.read(2) == b"\x1f\x8b"
    return gzip.open(path) if is_gzip else path.open("rb")


def find_square_shape(value_count: int) -> ImageShape | None:
    """Return the square grayscale or RGB shape that has `value_count` values, if any."""
    shapes = (ImageShape(side := math.isqrt(value_count // channels), side, channels) for channels in (1, 3))
    return next((shape for shape in shapes if shape.size == value_count > 0), None)


def infer_image_shape(array_shape: Sequence[int]) -> ImageShape:
    """Return the shape of each image in an array of `array_shape`: flat, 2D, channels-last or channels-first."""
    match tuple(array_shape[1:]):
        case (value_count,):
            shape = find_square_shape(value_count)
        case (height, width):
            shape = ImageShape(height, width)
        case (height, width, 1 | 3 as channels) | (1 | 3 as channels, height, width):
            shape = ImageShape(height, width, channels)
        case _:
            shape = None
    if shape is None or min(array_shape) < 1:
        message = _(
            "An array of shape {shape} holds no images. Expected (images, height, width), with 1 or 3 channels."
        )
        raise LabError(message.format(shape=tuple(array_shape)))
    return shape


def check_array_shapes(array_shapes: Sequence[Sequence[int]]) -> None:
    """Raise LabError unless `array_shapes` hold images of one shape, within the limits."""
    shapes = {infer_image_shape(shape) for shape in array_shapes}
    if len(shapes) > 1:
        raise LabError(
            _("The training and test images differ in size: {shapes}.").format(
                shapes=", ".join(map(str, sorted(shapes)))
            )
        )
    (shape,), row_count = shapes, sum(shape[0] for shape in array_shapes)
    check_pixel_count(row_count * shape.height * shape.width)
    check_image_count(row_count)


def check_image_count(count: int) -> None:
    if count > MAX_ROWS:
        raise LabError(_("There can be at most {maximum:,} images. Use a sample of them.").format(maximum=MAX_ROWS))


def check_label_count(label_count: int, image_count: int) -> None:
    if label_count != image_count:
        message = _("The number of labels ({labels:,}) differs from the number of images ({images:,}).")
        raise LabError(message.format(labels=label_count, images=image_count))


def build_stack(arrays: Sequence[NDArray[Any]], labels: Sequence[NDArray[Any]], is_test: Sequence[bool]) -> ImageStack:
    """Concatenate the image `arrays` and their `labels`, which may be empty. `is_test` has a flag per array."""
    low, high = np.min([array.min() for array in arrays]), np.max([array.max() for array in arrays])
    if not 0 <= low <= high <= PIXEL_SCALE:
        message = _("Pixel values must be from 0 to 255, or from 0 to 1; these go from {low:g} to {high:g}.")
        raise LabError(message.format(low=float(low), high=float(high)))
    white_level = next(level for level in _WHITE_LEVELS if high <= level)
    images = np.concatenate([_convert_to_pixels(array, white_level) for array in arrays])
    test_mask = np.repeat(is_test, [len(array) for array in arrays]) if len(set(is_test)) > 1 else None
    note = _("Pixel values from 0 to {maximum} are stretched to go from 0 to 255.").format(maximum=white_level)
    notes = (note,) if white_level < PIXEL_SCALE and high else ()
    return ImageStack(_arrange_axes(images), np.concatenate(labels) if labels else None, test_mask, notes)


def _convert_to_pixels(array: NDArray[Any], white_level: int) -> Pixels:
    if array.dtype == np.uint8 and white_level == PIXEL_SCALE:
        return array
    pixels, step = np.empty(array.shape, np.uint8), 1 + _BLOCK_VALUES // array[0].size
    for start in range(0, len(array), step):
        pixels[start : start + step] = np.round(array[start : start + step].astype(float) * (PIXEL_SCALE / white_level))
    return pixels


def _arrange_axes(pixels: Pixels) -> Pixels:
    """Return `pixels` as (rows, height, width, channels)."""
    shape = infer_image_shape(pixels.shape)
    if shape.channels == 1 or pixels.shape[1:] == shape:
        return pixels.reshape(-1, *shape)
    layouts = [pixels.reshape(-1, 3, shape.height, shape.width).transpose(0, 2, 3, 1)]
    if pixels.ndim == 2:  # Flat RGB rows are stored in both orders. The correct one gives the smoother images.
        layouts.append(pixels.reshape(-1, *shape))

    def measure_roughness(images: Pixels) -> float:
        return sum(float(abs(np.diff(images[:100].astype(int), axis=axis)).sum()) for axis in (1, 2))

    return np.ascontiguousarray(min(layouts, key=measure_roughness))
