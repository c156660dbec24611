import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import (
    NO_BRUSH,
    draw_circle,
    draw_icon,
    draw_pill,
    draw_rounded_rect,
    draw_text,
    make_centered_rect,
    make_pen,
    measure_text,
)
from perceptron_lab.gui.views.diagram.layout import NetworkLayout
from perceptron_lab.gui.views.diagram.scene import DiagramScene, format_brief, get_active_units
from perceptron_lab.network.layer import Parameter
from perceptron_lab.numerals import format_fixed
from perceptron_lab.translation import _

_MAX_MARKERS = 48


def get_corner_radius(layout: NetworkLayout) -> float:
    return min(10.0, layout.unit_size / 5)


def draw_ring(painter: QPainter, layout: NetworkLayout, unit_id: int, color: QColor | str, width: float) -> None:
    margin = width / 2 - 0.5
    radius = get_corner_radius(layout) + margin if unit_id in layout.boxes else 1
    box = layout.get_box(unit_id).adjusted(-margin, -margin, margin, margin)
    draw_rounded_rect(painter, box, radius, NO_BRUSH, make_pen(color, width))


def draw_dot(painter: QPainter, point: QPointF, radius: float, border: str, fill: str) -> None:
    draw_circle(painter, point, radius, fill, make_pen(border, 1.2))


def paint_rings(painter: QPainter, scene: DiagramScene) -> None:
    colors, layout = theme.get_theme(), scene.layout
    for unit_id in scene.flagged_ids & layout.visible_boxes.keys():
        draw_ring(painter, layout, unit_id, theme.with_alpha(colors.bad, 0.3), min(7.0, layout.unit_size / 5))
    current_id = scene.selection.get_active_unit(scene.experiment)
    selected_ids, highlight = get_active_units(scene.selection, scene.experiment), scene.selection.highlight
    if highlight and highlight.units:
        selected_ids = tuple(highlight.units & layout.network.locations.keys())
    for unit_id in selected_ids:
        if unit_id in layout.boxes or len(selected_ids) <= _MAX_MARKERS or unit_id == current_id:
            draw_ring(painter, layout, unit_id, colors.accent, 3 if layout.unit_size > 24 else 2)


def paint_ports(painter: QPainter, layout: NetworkLayout, hovered: int | None) -> None:
    """Paint the ports that start a link drag. Small units show them only while `hovered`."""
    colors = theme.get_theme()
    for unit_id, box in layout.visible_boxes.items():
        is_hovered = unit_id == hovered
        if is_hovered or box.width() >= 40:
            border, radius = (colors.accent, 5.0) if is_hovered else (colors.muted, 4.5)
            radius = min(radius, box.width() / 6 + 1)
            draw_dot(painter, layout.get_port(unit_id), radius, border, colors.card)
            if layout.network.locations[unit_id][0] and (is_hovered or unit_id in layout.unconnected_units):
                draw_dot(painter, layout.get_port(unit_id, False), radius, border, colors.card)


def paint_locks(painter: QPainter, scene: DiagramScene) -> None:
    layout, network = scene.layout, scene.layout.network
    size = min(16.0, max(10.0, layout.unit_size / 2))
    points = []
    for unit_id, box in layout.visible_boxes.items() if any(layer.frozen.any() for layer in network.layers) else ():
        if unit_id in layout.frozen_neurons:
            points.append(box.topRight() + QPointF(-2, 2))
        elif network.locations[unit_id][0] and network.is_frozen(Parameter(None, unit_id)):
            points.append(box.bottomRight() + QPointF(-2, -4))
    for layer_index, block in layout.blocks.items():
        if network.layer_units[layer_index][0].id in layout.frozen_neurons:
            points.append(block.topRight())
    for i in np.flatnonzero(~network.trainable_mask[layout.link_offsets]).tolist():
        link = layout.links[i]
        if link.target not in layout.frozen_neurons:
            points.append(layout.get_label_center(link) - QPointF(26 * (link in layout.labels), 0))
    for point in points[: 2 * _MAX_MARKERS]:
        draw_dot(painter, point, size / 2 + 1, theme.get_theme().border, theme.get_theme().card)
        draw_icon(painter, "lock", make_centered_rect(point, size - 3, size - 3), theme.get_theme().text)


def paint_signals(painter: QPainter, scene: DiagramScene) -> None:
    colors, layout = theme.get_theme(), scene.layout
    if scene.signals is None:
        return
    for unit_id, box in layout.visible_boxes.items():
        value = float(scene.signals[layout.network.get_index(unit_id)])
        text = format_brief(value) if abs(value) >= 0.01 or not value else format_fixed(round(value, 2))
        if box.width() >= 44:
            draw_pill(painter, box.center(), text, colors.get_sign_color(value), 14 if box.width() > 56 else 12)
            continue
        fill = theme.mix_colors(colors.card, colors.get_sign_color(value), 0.55 * min(1.0, abs(value)))
        draw_rounded_rect(painter, box.adjusted(1, 1, -1, -1), get_corner_radius(layout), fill)
        if box.width() >= 22:
            short_text = format_fixed(round(value, 1), 1)
            draw_text(painter, box.adjusted(-4, 0, 4, 0), short_text, colors.text, theme.get_number_font(10))


def paint_notes(painter: QPainter, scene: DiagramScene) -> None:
    highlight, layout, accent = scene.selection.highlight, scene.layout, theme.get_theme().accent
    if not highlight:
        return
    size = 12 if layout.unit_size >= 40 else 10
    links = [key for key in highlight.notes if isinstance(key, tuple) and key in layout.link_indices]
    if links := links[:_MAX_MARKERS]:
        max_width = max(measure_text(highlight.notes[link], theme.get_number_font(size)) for link in links)
        for link, box in layout.place_labels(links, (max_width + size, size + 8)).items():
            draw_pill(painter, box.center(), highlight.notes[link], accent, size)
    for key, note in highlight.notes.items():
        if isinstance(key, int) and key in layout.visible_boxes:
            point = layout.boxes[key].center()
        elif isinstance(key, Parameter) and key.source is None and key.target in layout.visible_boxes:
            point = layout.get_label_center(key)
        else:
            continue
        half_width, area = (measure_text(note, theme.get_number_font(size)) + size) / 2 + 1, layout.area
        point.setX(min(max(point.x(), area.left() + half_width), area.right() - half_width))
        point.setY(min(point.y(), area.bottom() - size / 2 - 5))  # A bias note is below its unit.
        draw_pill(painter, point, note, accent, size)


def paint_hint(painter: QPainter, viewport: QRectF, text: str) -> None:
    draw_pill(painter, QPointF(viewport.center().x(), viewport.bottom() - 12), text, theme.get_theme().accent)


def paint_focus(painter: QPainter, viewport: QRectF) -> None:
    pen = make_pen(theme.with_alpha(theme.get_theme().accent, 0.6), 1.5)
    draw_rounded_rect(painter, viewport.adjusted(1, 1, -1, -1), 10, NO_BRUSH, pen)


def paint_placeholder(painter: QPainter, layout: NetworkLayout, has_parts: bool) -> None:
    box = layout.viewport.adjusted(0, 20, -16, -20)
    box.setLeft(layout.column_xs[0] + layout.unit_size / 2 + 50)
    draw_rounded_rect(painter, box, 14, NO_BRUSH, make_pen(theme.get_theme().border, 1.5, Qt.PenStyle.DashLine))
    text = _("Drag a neuron or a gate here from Parts.") if has_parts else _("Right-click to add a neuron.")
    painter.setFont(theme.get_font(14))
    painter.setPen(make_pen(theme.get_theme().muted))
    painter.drawText(box.adjusted(8, 0, -8, 0), Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, text)
