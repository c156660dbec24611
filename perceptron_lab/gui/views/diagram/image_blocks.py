"""Paints the input image, and the first layer's weights as images."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QImage, QPainter

from perceptron_lab.arrays import Floats
from perceptron_lab.data.images.dataset import ImageDataset
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.base import painting, theme
from perceptron_lab.gui.plotting import images
from perceptron_lab.gui.views.diagram.image_layout import NAME_HEIGHT, has_names
from perceptron_lab.gui.views.diagram.layout import NetworkLayout
from perceptron_lab.insight.images import compute_responses, list_samples, reshape_weights, scale_to_levels
from perceptron_lab.network.model import Network

_MOSAIC_SIDE, _MIN_OPACITY, _MAGNIFIED_SIDE = 3, 0.16, 112


def paint_input(painter: QPainter, data: ImageDataset, block: QRectF, x: Floats | None) -> None:
    """Paint the network inputs `x`, or a mosaic of training images if it is None."""
    shape = data.image_format.shape
    if x is None:
        rows = np.resize(list_samples(data, False)[: _MOSAIC_SIDE**2], (_MOSAIC_SIDE, _MOSAIC_SIDE))
        values = images.pack_colors(data.images[rows]).swapaxes(1, 2).reshape(_MOSAIC_SIDE * shape.height, -1)
    else:
        values = images.colorize_inputs(x, data.image_format)
    images.draw_framed_pixels(painter, block, values)


def paint_weights(
    painter: QPainter, layout: NetworkLayout, data: ImageDataset, weights: Floats, outputs: Floats | None
) -> None:
    """Paint a tile for each column of `weights`. It fades with its neuron's magnitude in `outputs`, if given."""
    grid, shape = layout.grids[1], data.image_format.shape
    visible = grid.get_visible_range(layout.viewport)
    step = max(1, int(shape.width / (grid.tile.width() * painting.get_pixel_ratio(painter))))
    levels = scale_to_levels(reshape_weights(weights, shape)[:, ::step, ::step])[visible.start : visible.stop]
    opacities: Floats = np.ones(grid.tile_count)
    if outputs is not None:
        magnitudes = np.nan_to_num(abs(outputs))
        opacities = _MIN_OPACITY + (1 - _MIN_OPACITY) * np.sqrt(magnitudes / max(1.0, float(magnitudes.max())))
    tiles = [grid.get_tile(index) for index in visible]
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    for index, tile, values in zip(visible, tiles, images.colorize_weights(levels), strict=True):
        painter.setOpacity(opacities[index])
        images.draw_pixels(painter, tile, painting.convert_to_image(values))
    painter.setOpacity(1)
    if tiles and grid.tile.width() >= 8:
        painter.setPen(painting.make_pen(theme.get_theme().border))
        painter.setBrush(painting.NO_BRUSH)
        painter.drawRects(tiles)
    painter.restore()


def paint_tile_names(painter: QPainter, layout: NetworkLayout, names: list[str]) -> None:
    """Paint `names` under the first layer's tiles, if the grid has space for them."""
    grid = layout.grids[1]
    for index, name in enumerate(names if has_names(grid) else ()):
        tile, font = grid.get_tile(index), theme.get_number_font(11, bold=True)
        box = QRectF(tile.left() - 2, tile.bottom() + 1, tile.width() + 4, NAME_HEIGHT)
        name = name if painting.measure_text(name, font) <= box.width() else name.partition(" = ")[0]
        painting.draw_text(painter, box, name, theme.get_theme().text, font)


def paint_magnified_tile(painter: QPainter, network: Network, layout: NetworkLayout, unit_id: int | None) -> None:
    """Paint the weights of `unit_id` enlarged beside its tile, if it has a small one."""
    if layout.images is None or unit_id is None or network.locations[unit_id][0] != 1:
        return
    tile, shape, viewport = layout.get_box(unit_id), layout.images.image_format.shape, layout.viewport
    if tile.width() > 0.6 * _MAGNIFIED_SIDE:
        return
    box = images.fit_image(shape, QRectF(0, 0, _MAGNIFIED_SIDE, _MAGNIFIED_SIDE))
    left = tile.right() + 34 if tile.right() + 40 + box.width() < viewport.right() else tile.left() - 14 - box.width()
    top = min(max(tile.center().y() - box.height() / 2, viewport.top() + 6), viewport.bottom() - box.height() - 30)
    box.moveTopLeft(QPointF(round(left), round(top)))
    colors, index = theme.get_theme(), network.locations[unit_id][1]
    painting.draw_rounded_rect(painter, box.adjusted(-4, -4, 4, 4), 9, colors.card, painting.make_pen(colors.accent))
    painting.draw_rounded_rect(painter, tile, 2, painting.NO_BRUSH, painting.make_pen(colors.accent, 1.5))
    levels = scale_to_levels(reshape_weights(network.layers[0].weights[:, index : index + 1], shape))
    images.draw_framed_pixels(painter, box, images.colorize_weights(levels[0]))


def render_responses(experiment: Experiment, data: ImageDataset, ids: list[int]) -> dict[int, QImage]:
    """Return, for each of `ids`, a square image of the pixels that its output rises and falls with."""
    height, width, _channels = shape = data.image_format.shape
    levels, side = compute_responses(experiment, ids).reshape(-1, *shape), max(height, width)
    padding = [((side - length) // 2, (side - length + 1) // 2) for length in (height, width)]
    values = images.colorize_weights(np.pad(levels, [(0, 0), *padding, (0, 0)]))
    return dict(zip(ids, map(painting.convert_to_image, values), strict=True))
