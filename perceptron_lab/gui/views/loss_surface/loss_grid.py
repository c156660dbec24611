"""The loss surface as a filled contour image, with the descent path and a color bar."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter

from perceptron_lab.arrays import Floats
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import (
    LEFT,
    RIGHT,
    draw_circle,
    draw_rounded_rect,
    draw_text,
    make_pen,
    make_polygon,
    measure_text,
)
from perceptron_lab.gui.plotting.axes import PlotTransform
from perceptron_lab.insight.geometry.input_slice import Bounds
from perceptron_lab.numerals import format_significant

BAND_COUNT = 16
_BAND_WIDTH = 4  # In the legend.
_MIN_LOSS_RATIO = 1e-5  # Relative to the maximum, so that a zero loss does not stretch the log scale.


@dataclass(frozen=True, eq=False)
class LossGrid:
    bounds: Bounds
    losses: Floats  # Row 0 is the top of the plot.

    @cached_property
    def range(self) -> tuple[float, float]:
        finite = self.losses[np.isfinite(self.losses)]
        high = max(float(finite.max(initial=0)), 1e-290)
        return max(float(finite.min(initial=high)), _MIN_LOSS_RATIO * high), high

    def render_image(self, size: QSize) -> QImage:
        """Upsample the log losses to `size` before quantizing, so that contours are smooth."""
        low, high = self.range
        heights = np.log(np.nan_to_num(self.losses, nan=high).clip(low, high) / low)
        levels = (heights * ((BAND_COUNT - 0.01) / max(math.log(high / low), 1e-9))).astype(np.float32)
        rows, columns = (_build_interpolation(len(levels), count) for count in (size.height(), size.width()))
        bands = (rows @ levels @ columns.T).astype(np.uint8)
        is_contour = (bands[1:, 1:] != bands[:-1, 1:]) | (bands[1:, 1:] != bands[1:, :-1])
        bands[1:, 1:] += is_contour * np.uint8(BAND_COUNT)
        image = QImage(bands.data, size.width(), size.height(), size.width(), QImage.Format.Format_Indexed8)
        image.setColorTable(_build_color_table(theme.get_theme()))
        return image.convertToFormat(QImage.Format.Format_RGB32)


def _build_interpolation(cell_count: int, pixel_count: int) -> Floats:
    """Return the matrix [pixel, cell] that interpolates linearly between cell centers."""
    positions = ((np.arange(pixel_count) + 0.5) * cell_count / pixel_count - 0.5).clip(0, cell_count - 1)
    weights: Floats = (1 - abs(positions[:, None] - np.arange(cell_count))).clip(0).astype(np.float32)
    return weights


def _compute_color(colors: theme.Theme, band: int) -> QColor:
    """Return the color of `band`, from near the text color at the lowest loss, through the accent, to the card's."""
    depth = 1 - band / (BAND_COUNT - 1)
    tint = theme.mix_colors(colors.card, colors.accent, min(1.0, 0.03 + 1.3 * depth))
    return theme.mix_colors(tint, colors.text, max(0.0, 2.4 * (depth - 0.75)))


@cache
def _build_color_table(colors: theme.Theme) -> list[int]:
    """Return the color of each band, and then that of each band's contour line."""
    fills = [_compute_color(colors, band) for band in range(BAND_COUNT)]
    return [color.rgb() for color in (*fills, *(theme.mix_colors(fill, colors.card, 0.35) for fill in fills))]


def paint_paths(
    painter: QPainter, transform: PlotTransform, paths: Mapping[str, Floats], is_recorded: bool = True
) -> None:
    """Paint `paths`, keyed by color, from a hollow start marker to a solid end marker; dotted unless `is_recorded`."""
    colors, style = theme.get_theme(), Qt.PenStyle.SolidLine if is_recorded else Qt.PenStyle.DotLine
    polygons = {color: make_polygon(transform.to_screen(path).clip(-1e4, 1e4)) for color, path in paths.items()}
    painter.setPen(make_pen(colors.card, 4))  # An outline, as the surface spans light and dark.
    for polygon in polygons.values():
        painter.drawPolyline(polygon)
    for color, polygon in polygons.items():
        painter.setPen(make_pen(color, 1.8, style))
        painter.drawPolyline(polygon)
        draw_circle(painter, polygon.first(), 3.5, colors.card, make_pen(colors.text, 1.6))
    for color, polygon in polygons.items():
        draw_circle(painter, polygon.last(), 5.5, color, make_pen(colors.card, 2))


def paint_legend(painter: QPainter, box: QRectF, grid: LossGrid, title: str, note: str) -> None:
    """Paint `title` and the loss range of `grid` around its bands, and `note` on a second line."""
    colors, font = theme.get_theme(), theme.get_number_font(11)
    digits = 2 if grid.range[1] > 1.2 * grid.range[0] else 5
    low, high = (format_significant(loss, digits) for loss in grid.range)
    low = f"≤ {low}"  # The minimum may lie between grid points, or below the scale.
    line = box.adjusted(0, 0, 0, -box.height() / 2)
    draw_text(painter, line.translated(0, line.height()), note, colors.muted, font, LEFT)
    draw_text(painter, line, high, colors.muted, font, RIGHT)
    left = line.right() - measure_text(high, font) - 5 - _BAND_WIDTH * BAND_COUNT
    strip = QRectF(round(left), round(line.center().y() - 4), _BAND_WIDTH * BAND_COUNT, 8)
    draw_rounded_rect(painter, strip.adjusted(-1, -1, 1, 1), 1, colors.border)
    for band in range(BAND_COUNT):
        painter.fillRect(strip.adjusted(band * _BAND_WIDTH, 0, 0, 0), _compute_color(colors, band))
    line.setRight(strip.left() - 5)
    draw_text(painter, line, low, colors.muted, font, RIGHT)
    draw_text(painter, line.adjusted(0, 0, -measure_text(low, font) - 8, 0), title, colors.text, font, LEFT)
