"""Centers and scales a handwritten symbol as MNIST does: a 20×20 box, with its center of mass in the middle."""

import numpy as np
from PIL import Image

from perceptron_lab.arrays import Floats
from perceptron_lab.data.images.dataset import PIXEL_SCALE, Background, ImageFormat, ImageShape, Pixels

BOX_FRACTION = 20 / 28
_STROKE_FRACTION = 0.11  # Of the box. Thinner strokes are widened to this, which is typical of MNIST.
_MAX_WORKING_SIDE, _STROKE_BOX_SIDE = 512, 100
_MIN_CONTRAST = 12  # Gray levels. A picture with less is blank.
_MIN_COMPONENT_FRACTION = 0.04  # Of the largest connected component. Smaller ones are specks.
_SAMPLE_COUNT, _MIN_AGREEMENT = 500, 0.9
_MAX_FLOAT_PIXELS = 25_000_000


def center_image(gray: Pixels, side: int = 28) -> Pixels:
    """Return the symbol in `gray` (height, width) as a light-on-dark `side`×`side` image. It is all 0 if blank.

    `gray` may have any size, either polarity, uneven lighting and specks.
    """
    foreground = _extract_foreground(gray)
    canvas = np.zeros((side, side), np.uint8)
    if not foreground.any():
        return canvas
    box = _resize_longest_side(_widen_strokes(_crop_to_content(foreground)), round(side * BOX_FRACTION))
    box = (box / box.max()).clip(0)
    center = _compute_centers_of_mass(box[None])[0]
    top, left = np.clip(np.round(side / 2 - center), 0, np.subtract(side, box.shape)).astype(int)
    canvas[top : top + box.shape[0], left : left + box.shape[1]] = np.round(box * PIXEL_SCALE)
    return canvas


def detect_background(gray: Pixels | Floats) -> Background:
    """Return whether the border of `gray` is nearer to its lightest or to its darkest value."""
    return "light" if _compute_border_medians(gray[None])[0] > (float(gray.min()) + float(gray.max())) / 2 else "dark"


def infer_format(images: Pixels) -> ImageFormat:
    """Return what a sample of `images` (rows, height, width, channels) has in common."""
    shape = ImageShape(*images.shape[1:])
    sample = images[np.linspace(0, len(images) - 1, min(len(images), _SAMPLE_COUNT)).astype(int)].min(axis=3)
    medians = _compute_border_medians(sample)
    is_dark, is_light = (np.mean(mask) >= _MIN_AGREEMENT for mask in (medians < 100, medians > 155))
    if shape.channels > 1 or not (is_dark or is_light):
        return ImageFormat(shape, "light" if is_light else None)
    foreground = sample if is_dark else PIXEL_SCALE - sample
    side, tolerance = shape.width, 1.5 * shape.width / 28
    box_sides = np.array([max(_crop_to_content(image > 32).shape) for image in foreground])
    offsets = abs(_compute_centers_of_mass(foreground.astype(float)) - side / 2).max(axis=1)
    matches = (abs(box_sides - side * BOX_FRACTION) <= tolerance) & (offsets <= tolerance)
    is_centered = shape.height == side and bool(matches.mean() >= _MIN_AGREEMENT)
    return ImageFormat(shape, "dark" if is_dark else "light", is_centered)


def _extract_foreground(gray: Pixels) -> Floats:
    """Return the strokes of `gray`, from 0 for the background to 1."""
    from scipy import ndimage

    factor = 1 + gray.size // _MAX_FLOAT_PIXELS  # Reducing the bytes first bounds the memory of the float copies.
    values: Floats = np.asarray(Image.fromarray(gray).reduce(factor) if factor > 1 else gray, np.float32)
    if max(gray.shape) > _MAX_WORKING_SIDE:
        values = _resize_longest_side(values, _MAX_WORKING_SIDE, Image.Resampling.BOX)
    if detect_background(values) == "light":
        values = PIXEL_SCALE - values
    # The top-hat transform subtracts whatever is wider than a stroke: the paper, with its shadows.
    size = max(values.shape) // 2 | 1
    values = ndimage.white_tophat(np.pad(values, size, "edge"), size)[size:-size, size:-size]
    noise = 2 * np.percentile(values, 40)
    if (contrast := values.max() - noise) < _MIN_CONTRAST / 2 or np.ptp(gray) < _MIN_CONTRAST:
        return np.zeros_like(values)
    foreground = ((values - noise) / contrast).clip(0)
    components = ndimage.label(foreground > 0.25, np.ones((3, 3)))[0]
    masses = np.bincount(components.ravel(), foreground.ravel())
    masses[0] = 0
    is_stroke = (masses >= _MIN_COMPONENT_FRACTION * masses.max())[components]
    return np.where(ndimage.maximum_filter(is_stroke, 3), foreground / foreground[is_stroke].max(), 0)


def _widen_strokes(foreground: Floats) -> Floats:
    """Widen thin strokes, which would fade when a large picture is reduced."""
    from scipy import ndimage

    if max(foreground.shape) < _STROKE_BOX_SIDE / 3:
        return foreground
    values = _resize_longest_side(foreground, _STROKE_BOX_SIDE, Image.Resampling.BILINEAR)
    values = (values / np.percentile(values[values > 0.25 * values.max()], 50)).clip(0, 1)
    perimeter = np.hypot(*np.gradient(np.pad(values, 1))).sum()
    radius = round((_STROKE_FRACTION * _STROKE_BOX_SIDE - 2 * values.sum() / perimeter) / 2)
    if radius < 1:
        return values
    disk = np.hypot(*np.ogrid[-radius : radius + 1, -radius : radius + 1]) <= radius + 0.25
    return np.asarray(ndimage.maximum_filter(np.pad(values, radius), footprint=disk))


def _crop_to_content[Matrix: np.ndarray](values: Matrix) -> Matrix:
    rows, columns = np.nonzero(values)
    return values[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1] if len(rows) else values


def _resize_longest_side(values: Floats, side: int, method: Image.Resampling = Image.Resampling.BICUBIC) -> Floats:
    height, width = (max(1, round(length * side / max(values.shape))) for length in values.shape)
    return np.asarray(Image.fromarray(values.astype(np.float32)).resize((width, height), method))


def _compute_border_medians(images: Pixels | Floats) -> Floats:
    borders = np.hstack([images[:, 0], images[:, -1], images[:, :, 0], images[:, :, -1]])
    return np.asarray(np.median(borders, axis=1))


def _compute_centers_of_mass(images: Floats) -> Floats:
    """Return each image's (row, column)."""
    moments = np.tensordot(images, np.indices(images.shape[1:]), ((1, 2), (1, 2)))
    return np.asarray(moments / np.maximum(images.sum(axis=(1, 2)), 1e-9)[:, None])
