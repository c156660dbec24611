"""The geometry of a network for images: the input is an image, and the first layer a grid of weight images."""

import math
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, QSizeF

from perceptron_lab.data.images.dataset import ImageShape
from perceptron_lab.gui.base.painting import make_centered_rect
from perceptron_lab.gui.plotting.images import TileGrid, fit_image

NAME_HEIGHT = 16
_MAX_NAMED_TILES, _MIN_NAMED_SIDE, _CAPTION_HEIGHT = 24, 26, 20


class ImageColumns(NamedTuple):
    xs: list[float]
    gap: float  # Between the columns after the first layer.
    grids: dict[int, TileGrid]  # By layer index. The input's tiles are its pixels.


def place_image_columns(shape: ImageShape, sizes: list[int], area: QRectF, right_margin: float) -> ImageColumns:
    """Lay out columns of `sizes` units in `area`. The last one is `right_margin` from its edge."""
    width, later_count = area.width(), len(sizes) - 2
    inner = area.adjusted(6, 4, -6, -_CAPTION_HEIGHT)
    inner.setHeight(max(inner.height(), _CAPTION_HEIGHT))
    image = fit_image(shape, QRectF(inner.left(), inner.top(), max(1, round(0.19 * width)), inner.height()))
    pixel = QSizeF(image.width() / shape.width, image.height() / shape.height)
    grids = {0: TileGrid(QPointF(image.topLeft().toPoint()), pixel, pixel, shape.width, shape.width * shape.height)}
    gap = width * min(0.2, 0.42 / max(1, later_count))
    later_xs = [area.right() - right_margin - k * gap for k in reversed(range(later_count))]
    inner.setLeft(image.right() + 0.05 * width)
    if later_xs:
        inner.setRight(max(inner.left() + 8, later_xs[0] - max(0.55 * gap, 14)))
    if sizes[1]:
        grids[1] = _fit_tiles(shape, sizes[1], inner, 0.3 * width)
    return ImageColumns([image.center().x(), inner.center().x(), *later_xs], gap, grids)


def has_names(grid: TileGrid) -> bool:
    return grid.cell.height() - grid.tile.height() >= NAME_HEIGHT


def _fit_tiles(shape: ImageShape, tile_count: int, area: QRectF, max_side: float) -> TileGrid:
    """Return the grid with the largest tiles that fits in `area`, with a name under each if there are few."""
    aspect = shape.height / shape.width

    def find_best_fit(name_height: int) -> tuple[float, int]:
        """Return the cell width and the column count."""
        width, negated_count = max(
            (min(area.width() / n, (area.height() / math.ceil(tile_count / n) - name_height) / aspect, max_side), -n)
            for n in range(1, min(tile_count, 400) + 1)
        )
        return width, -negated_count

    is_named = tile_count <= _MAX_NAMED_TILES and find_best_fit(NAME_HEIGHT)[0] >= _MIN_NAMED_SIDE
    width, column_count = find_best_fit(NAME_HEIGHT * is_named)
    width = math.floor(width) if width >= 8 else width
    spacing = min(8, round(width / 11))
    tile = QSizeF(width - spacing, (width - spacing) * aspect)
    cell = QSizeF(width, tile.height() + min(spacing, spacing * aspect) + NAME_HEIGHT * is_named)
    grid = TileGrid(QPointF(), cell, tile, column_count, tile_count)
    bounds = make_centered_rect(area.center(), grid.bounds.width(), grid.bounds.height() + NAME_HEIGHT * is_named)
    return grid._replace(origin=QPointF(bounds.topLeft().toPoint()))
