"""Collapsed layers, drawn as heatmaps of their weights with one row per neuron."""

from functools import lru_cache

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPolygonF

from perceptron_lab.arrays import Floats
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import NO_BRUSH, NO_PEN, colorize_levels, convert_to_image, draw_text, make_pen
from perceptron_lab.gui.views.diagram import image_blocks
from perceptron_lab.gui.views.diagram.layout import NetworkLayout
from perceptron_lab.network.model import Network
from perceptron_lab.translation import _, ngettext

_MAX_CELLS = 160  # Per heatmap axis.


def paint_blocks(painter: QPainter, network: Network, layout: NetworkLayout, signals: Floats | None) -> None:
    colors = theme.get_theme()
    painter.save()
    painter.setPen(NO_PEN)
    painter.setBrush(theme.with_alpha(colors.faint, 0.2))
    for band in build_bands(layout).values():
        painter.drawPolygon(band)
    painter.setBrush(NO_BRUSH)
    for layer_index, block in layout.blocks.items():
        if not block.intersects(layout.viewport):
            continue
        if layout.images and layer_index in layout.grids:
            outputs = None if signals is None else signals[slice(*network.layer_offsets[layer_index : layer_index + 2])]
            if layer_index:
                image_blocks.paint_weights(painter, layout, layout.images, network.layers[0].weights, outputs)
            else:
                image_blocks.paint_input(painter, layout.images, block, outputs)
        elif layer_index:
            paint_heatmap(painter, block, network.layers[layer_index - 1].weights.T)
        elif signals is not None:  # Inputs have no weights, so they show the selected row.
            paint_heatmap(painter, block, signals[: len(network.inputs), None])
        else:
            painter.fillRect(block, QColor(colors.raised))
        if block.width() > 12 and layer_index not in layout.grids:
            painter.setPen(make_pen(colors.faint))
            painter.drawRect(block)
        if layout.gap > 84 or (layer_index in layout.grids and block.width() > 60):
            count = len(network.layer_units[layer_index])
            if layer_index:
                caption = ngettext("{n} neuron", "{n} neurons", count)
            else:
                caption = ngettext("{n} input", "{n} inputs", count)
            below = QRectF(block.center().x() - 42, block.bottom() + 4, 84, 15)
            draw_text(painter, below, caption.format(n=count), colors.muted, theme.get_number_font(12))
    painter.restore()


def get_hint_at(layout: NetworkLayout, point: QPointF) -> str:
    """Return the hint for collapsed links at `point`, or ""."""
    if layout.images and layout.blocks[0].contains(point):
        return _("Each pixel is an input. Pick an image in the gallery, or draw one.")
    if 1 in layout.grids and layout.blocks[1].contains(point):
        return _("Each image is the weights of one neuron, a weight for each pixel.")
    if layout.images and any(box.contains(point) for box in layout.visible_boxes.values()):
        return _("With no image picked, it shows the pixels that its output rises with.")
    if any(layer_index and block.contains(point) for layer_index, block in layout.blocks.items()):
        return _("Each line is a neuron. Click one to list its links in the Neuron tab.")
    if layout.blocks and any(
        band.containsPoint(point, Qt.FillRule.OddEvenFill) for band in build_bands(layout).values()
    ):
        return _("Click a neuron to the right to list these links in the Neuron tab.")
    return ""


def paint_heatmap(painter: QPainter, block: QRectF, values: Floats) -> None:
    row_step, column_step = (-(-size // _MAX_CELLS) for size in values.shape)
    sampled = values[::row_step, ::column_step]
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
    painter.drawImage(block, convert_to_image(colorize_levels(sampled / (abs(sampled).max() or 1.0), 1.0)))
    painter.restore()


@lru_cache(maxsize=1)
def build_bands(layout: NetworkLayout) -> dict[int, QPolygonF]:
    """Return one polygon for all the links between each block and an adjacent layer, by the left layer's index."""

    def get_bounds(layer_index: int) -> QRectF:
        if layer_index in layout.blocks:
            return layout.blocks[layer_index]
        bounds = QRectF()
        for unit in layout.network.layer_units[layer_index]:
            bounds |= layout.boxes[unit.id]
        return bounds

    bands = {}
    for k, layer in enumerate(layout.network.layers):
        if {k, k + 1} & layout.blocks.keys() and layer.present[:-1].any():
            left, right = get_bounds(k), get_bounds(k + 1)
            corners: list[QPointF] = [left.topRight(), right.topLeft(), right.bottomLeft(), left.bottomRight()]
            bands[k] = QPolygonF(corners)
    return bands
