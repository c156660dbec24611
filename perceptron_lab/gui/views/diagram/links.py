"""Link rendering: color shows the weight's sign; width and opacity show its magnitude."""

from functools import lru_cache

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPen

from perceptron_lab.arrays import Bools, Ints
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import make_pen
from perceptron_lab.gui.views.diagram.layout import MAX_LABELED_LINKS, NetworkLayout
from perceptron_lab.gui.views.diagram.scene import DiagramScene

DIM_OPACITY = 0.25
_MAX_WIDE_LINKS, _MAX_FOCUSED_UNITS = 90, 4
_PLAIN, _EMPHASIZED, _SELECTED = range(3)
STYLE_TOLERANCE = np.array([0, 2, 4, 0])  # Per style column: the change that needs no redraw during motion.


def compute_link_styles(scene: DiagramScene) -> Ints:
    """Return a row per link: rank, width in tenths of a pixel (0 is a hairline), opacity in percent, sign."""
    layout, selection = scene.layout, scene.selection
    weights = np.nan_to_num(scene.experiment.network.parameters[layout.link_offsets])
    magnitudes, are_few = abs(weights), len(weights) <= MAX_LABELED_LINKS
    # tanh keeps widths bounded and comparable between frames.
    strengths = np.tanh(magnitudes / (1.2 if are_few else 3))
    widths = 1 + (min(5.0, max(1.6, layout.unit_size / 11)) - 1) * strengths
    highlight, focus = selection.highlight, () if are_few else selection.units
    base_opacity = 1.0 if are_few else 0.5 if focus or selection.link else 0.85
    opacities = np.where(magnitudes > 0, base_opacity * (0.25 + 0.75 * strengths**0.5), 0.7)
    if scene.signals is not None:  # Opacity follows the source unit's output.
        opacities *= DIM_OPACITY + (1 - DIM_OPACITY) * np.fmin(abs(scene.signals[layout.link_sources]), 1)
    if highlight and (highlight.units or highlight.links):
        opacities, focus = opacities * DIM_OPACITY, ()

    ranks = np.full(len(weights), _PLAIN)
    for unit_id in focus if len(focus) <= _MAX_FOCUSED_UNITS else ():
        ranks[layout.link_targets == layout.network.get_index(unit_id)] = _EMPHASIZED
    for link in (selection.link, scene.hovered_parameter, *(highlight.links if highlight else ())):
        if link and link in layout.link_indices:
            ranks[layout.link_indices[link]] = _SELECTED if link == selection.link else _EMPHASIZED

    # Wide curves are slow to draw, so only the largest weights get them.
    is_wide = widths > 1.25
    is_wide[np.argsort(magnitudes)[:-_MAX_WIDE_LINKS]] = False
    widths = np.where(ranks == _PLAIN, widths * is_wide, widths + 0.4)
    opacities[ranks != _PLAIN] = 1
    return np.column_stack([ranks, 10 * widths, 100 * opacities, np.sign(weights)]).round().astype(int)


def paint_links(painter: QPainter, layout: NetworkLayout, styles: Ints, mask: Bools | None = None) -> None:
    colors, paths = theme.get_theme(), layout.paths
    order = np.lexsort(styles.T[::-1])  # The strongest go on top.
    order = order if mask is None else order[mask[order]]
    sign_colors = [colors.get_sign_color(sign) for sign in (0, 1, -1)]
    for i, (rank, tenths, percent, sign) in zip(order.tolist(), styles[order].tolist(), strict=True):
        if rank == _SELECTED:
            painter.strokePath(paths[i], make_pen(theme.with_alpha(colors.accent, 0.3), tenths / 10 + 6))
        painter.strokePath(paths[i], _get_link_pen(sign_colors[sign], percent, tenths, sign == 0 and rank == _PLAIN))


@lru_cache(maxsize=2048)
def _get_link_pen(color: str, percent: int, tenths: int, is_dashed: bool) -> QPen:
    """Return a cached pen: constructing one is slower than drawing with it."""
    style = Qt.PenStyle.DashLine if is_dashed else Qt.PenStyle.SolidLine
    return QPen(theme.with_alpha(color, percent / 100), tenths / 10, style)
