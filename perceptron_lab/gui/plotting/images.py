"""Painting of dataset images, of signed values as images, and of grids of either."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QImage, QPainter, QPainterPath

from perceptron_lab.arrays import Floats
from perceptron_lab.data.images.dataset import PIXEL_SCALE, ImageFormat, Pixels
from perceptron_lab.gui.base import painting, theme

ColorValues = NDArray[np.uint32]


class TileGrid(NamedTuple):
    """`tile_count` cells, row by row from `origin`. Each has a tile at its top left."""

    origin: QPointF
    cell: QSizeF
    tile: QSizeF
    column_count: int
    tile_count: int

    @property
    def bounds(self) -> QRectF:
        row_count = math.ceil(self.tile_count / self.column_count)
        last = self.get_tile(row_count * self.column_count - 1)
        return QRectF(self.origin, last.bottomRight())

    def get_tile(self, index: int) -> QRectF:
        row, column = divmod(index, self.column_count)
        return QRectF(self.origin + QPointF(column * self.cell.width(), row * self.cell.height()), self.tile)

    def find_index(self, point: QPointF) -> int | None:
        offset = point - self.origin
        column, row = int(offset.x() // self.cell.width()), int(offset.y() // self.cell.height())
        index = row * self.column_count + column
        return index if 0 <= column < self.column_count and 0 <= index < self.tile_count else None

    def get_visible_range(self, area: QRectF) -> range:
        """Return the indices in the rows that `area` intersects."""
        first, last = (int((y - self.origin.y()) // self.cell.height()) for y in (area.top(), area.bottom()))
        return range(max(0, first * self.column_count), min(self.tile_count, (last + 1) * self.column_count))


def fit_image(shape: Sequence[int], area: QRectF) -> QRectF:
    """Return the largest box in the center of `area` with the aspect ratio of `shape` (height, width, …)."""
    size = QSizeF(shape[1], shape[0]).scaled(area.size(), Qt.AspectRatioMode.KeepAspectRatio)
    return painting.make_centered_rect(area.center(), size.width(), size.height())


def pack_colors(pixels: Pixels) -> ColorValues:
    """Return gray or RGB `pixels` (…, channels) in the form that `convert_to_image` takes."""
    factors = np.array([0x010101] if pixels.shape[-1] == 1 else [0x010000, 0x000100, 1], np.uint32)
    return np.asarray(pixels @ factors | np.uint32(0xFF000000))


def colorize_inputs(x: Floats, image_format: ImageFormat) -> ColorValues:
    """Return the image whose network inputs are `x`."""
    pixels = (x.reshape(image_format.shape).clip(0, 1) * PIXEL_SCALE).round().astype(np.uint8)
    return pack_colors(image_format.apply_inversion(pixels))


def colorize_weights(levels: Floats) -> ColorValues:
    """Map `levels` (…, channels) from −1 to 1: one channel from orange to blue, and RGB around mid-gray."""
    if levels.shape[-1] == 1:
        return painting.colorize_levels(levels[..., 0], 1.0)
    return pack_colors((np.fmax(np.fmin(levels, 1), -1) * 127.5 + 127.5).astype(np.uint8))


def draw_pixels(painter: QPainter, box: QRectF, image: QImage) -> None:
    """Draw `image` in `box`, with distinct pixels if each covers at least 2 device pixels."""
    hint = QPainter.RenderHint.SmoothPixmapTransform
    was_smooth = painter.testRenderHint(hint)
    painter.setRenderHint(hint, box.width() * painting.get_pixel_ratio(painter) < 2 * image.width())
    painter.drawImage(box, image, QRectF(image.rect()))  # With a source rectangle, an SVG export keeps the bitmap.
    painter.setRenderHint(hint, was_smooth)


def draw_framed_pixels(painter: QPainter, box: QRectF, values: ColorValues) -> None:
    """Draw `values` in `box` with rounded corners and a border."""
    outline, radius = QPainterPath(), min(6.0, box.width() / 9)
    outline.addRoundedRect(box, radius, radius)
    painter.save()
    painter.setClipPath(outline, Qt.ClipOperation.IntersectClip)
    draw_pixels(painter, box, painting.convert_to_image(values))
    painter.restore()
    painter.strokePath(outline, painting.make_pen(theme.get_theme().border, 1.2))  # Covers the aliased clip edge.
