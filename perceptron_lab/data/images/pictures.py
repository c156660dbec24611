"""Decodes picture files, and converts a picture to the format of a dataset's images."""

import math
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from perceptron_lab.data.images.centering import center_image, detect_background
from perceptron_lab.data.images.dataset import MAX_PIXELS, PIXEL_SCALE, ImageFormat, ImageShape, Pixels
from perceptron_lab.errors import LabError
from perceptron_lab.translation import _

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm", ".pbm")
MAX_IMAGE_VALUES = 4096  # Larger images are reduced, as each value is an input of the network.
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")  # Pillow's EPS decoder, for one, runs a program.
_CENTERING_SIDE = 512
_BLOCK_PIXELS = 1 << 20
# The last three come from malformed EXIF tags.
_DECODER_ERRORS = (OSError, ValueError, SyntaxError, EOFError, OverflowError, LookupError, TypeError, struct.error)


def check_pixel_count(count: int) -> None:
    if count > MAX_PIXELS:
        message = _("Images can have at most {maximum:,} pixels in all. Use fewer or smaller ones.")
        raise LabError(message.format(maximum=MAX_PIXELS))


@contextmanager
def open_picture(path: Path) -> Iterator[Image.Image]:
    """Yield the picture at `path` with only its header read. A failure to decode it raises LabError."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as picture:
            check_pixel_count(picture.width * picture.height)
            yield picture
    except Image.DecompressionBombError:
        check_pixel_count(MAX_PIXELS + 1)
    except _DECODER_ERRORS as error:
        if isinstance(error, LabError) or getattr(error, "errno", None):
            raise
        raise LabError(
            _("This picture is damaged, or its format is not one of {formats}.").format(formats=", ".join(_FORMATS))
        ) from None


def load_picture(path: Path, min_side: int = _CENTERING_SIDE) -> Image.Image:
    """Decode `path` upright. A JPEG is decoded at a fraction of its size, with sides of at least `min_side`."""
    with open_picture(path) as picture:
        picture.draft(None, (min_side, min_side))
        return ImageOps.exif_transpose(picture)


def prepare_picture(picture: Image.Image, image_format: ImageFormat) -> Pixels:
    """Return `picture` as (height, width, channels), prepared like the training images of `image_format`."""
    shape, background, is_centered = image_format
    if is_centered:
        pixels = center_image(np.asarray(flatten_picture(picture).convert("L")), shape.width)[..., None]
        is_inverted = background == "light"
    else:
        pixels = fit_picture(picture, shape)
        is_inverted = shape.channels == 1 and background not in (None, detect_background(pixels[..., 0]))
    return PIXEL_SCALE - pixels if is_inverted else pixels


def fit_picture(picture: Image.Image, shape: ImageShape) -> Pixels:
    """Resize `picture` to `shape`. To keep its aspect ratio, pad it with the median color of its border."""
    picture = flatten_picture(picture).convert("L" if shape.channels == 1 else "RGB")
    scale = min(shape.width / picture.width, shape.height / picture.height)
    width, height = (max(1, round(length * scale)) for length in picture.size)
    resized = picture.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=3)
    pixels: Pixels = np.asarray(resized).reshape(height, width, -1)
    if pixels.shape == shape:
        return pixels
    canvas = np.empty(shape, np.uint8)
    canvas[:] = np.median(np.vstack([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]]), axis=0)
    top, left = (shape.height - height) // 2, (shape.width - width) // 2
    canvas[top : top + height, left : left + width] = pixels
    return canvas


def flatten_picture(picture: Image.Image) -> Image.Image:
    """Return `picture` in mode L or RGB, over a background that keeps its opaque parts visible."""
    if picture.mode.startswith(("I", "F")):  # Pillow would clip these to 255.
        return _scale_to_bytes(picture)
    if not picture.has_transparency_data:
        return picture if picture.mode in ("L", "RGB") else picture.convert("RGB")
    picture = picture.convert("RGBA")
    gray, alpha = np.asarray(picture.resize((64, 64), Image.Resampling.BOX).convert("LA")).reshape(-1, 2).T
    if (alpha > 127).mean() > 0.6:  # The picture has its own background, so extend that.
        level = int(np.median(gray[alpha > 127]))
    else:
        level = PIXEL_SCALE * int(np.dot(gray / PIXEL_SCALE - 0.6, alpha) <= 0)
    flattened = Image.new("RGB", picture.size, (level,) * 3)
    flattened.paste(picture, mask=picture)
    return flattened


def _scale_to_bytes(picture: Image.Image) -> Image.Image:
    """Return the 16-bit, 32-bit or float `picture` in mode L. Blocks of rows bound the memory of the float copies."""

    def iterate_blocks() -> Iterator[NDArray[np.float32]]:
        row_count = 1 + _BLOCK_PIXELS // picture.width
        for top in range(0, picture.height, row_count):
            block = np.asarray(picture.crop((0, top, picture.width, min(top + row_count, picture.height))), np.float32)
            yield np.where((block > 0) & (block < np.inf), block, np.float32(0))

    maximum = max(block.max() for block in iterate_blocks())
    peak = (maximum or 1) if maximum > PIXEL_SCALE or maximum <= 1 else PIXEL_SCALE
    return Image.fromarray(np.vstack([np.round(x / peak * PIXEL_SCALE).astype(np.uint8) for x in iterate_blocks()]))


def limit_shape(shape: ImageShape) -> ImageShape:
    """Return `shape`, reduced in proportion to at most `MAX_IMAGE_VALUES` values."""
    scale = min(1, math.sqrt(MAX_IMAGE_VALUES / shape.size))
    height, width = (
        max(1, min(int(length * scale + 1e-9), MAX_IMAGE_VALUES // shape.channels)) for length in shape[:2]
    )
    return ImageShape(height, width, shape.channels)


def describe_resizing(shape: ImageShape) -> str:
    return _("The images are resized to {shape}.").format(shape=shape)
