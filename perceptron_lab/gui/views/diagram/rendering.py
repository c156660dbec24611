from functools import cache, lru_cache

from PySide6.QtCore import QPoint, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QBrush, QColor, QImage, QPainter, QPainterPath, QPen, QTransform

from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import (
    LEFT,
    NO_BRUSH,
    RIGHT,
    draw_pill,
    draw_rounded_rect,
    draw_text,
    get_pixel_ratio,
    make_pen,
    measure_text,
    render_image,
)
from perceptron_lab.gui.base.theme import Theme
from perceptron_lab.gui.views.diagram import image_blocks, overlays
from perceptron_lab.gui.views.diagram.blocks import paint_blocks
from perceptron_lab.gui.views.diagram.image_layout import has_names
from perceptron_lab.gui.views.diagram.layout import get_name_font
from perceptron_lab.gui.views.diagram.links import DIM_OPACITY, compute_link_styles, paint_links
from perceptron_lab.gui.views.diagram.scene import DiagramScene, format_brief, get_active_units
from perceptron_lab.network.layer import Parameter
from perceptron_lab.numerals import format_fixed
from perceptron_lab.translation import _

_MAX_TAGS = 12
_ELIDE_MIDDLE = Qt.TextElideMode.ElideMiddle  # Names from one table often differ only at the end.


def paint_network(painter: QPainter, scene: DiagramScene) -> None:
    paint_blocks(painter, scene.experiment.network, scene.layout, scene.signals)
    paint_links(painter, scene.layout, compute_link_styles(scene))
    paint_units_and_labels(painter, scene)


def paint_units_and_labels(painter: QPainter, scene: DiagramScene, shows_ports: bool = False) -> None:
    layout, highlight = scene.layout, scene.selection.highlight
    highlighted_ids = highlight and highlight.units.union(*highlight.links)
    radius, ratio = overlays.get_corner_radius(layout), get_pixel_ratio(painter)
    # A cached border misaligns at fractional pixel ratios, and cannot mask corners when translucent.
    can_blit = scene.is_coarse and ratio.is_integer() and not highlighted_ids
    for unit_id, box in layout.visible_boxes.items():
        if highlighted_ids:
            painter.setOpacity(1 if unit_id in highlighted_ids else 1.6 * DIM_OPACITY)
        is_plain = unit_id not in layout.unconnected_units and not layout.network.get_unit(unit_id).muted
        if can_blit and is_plain and unit_id not in layout.positions:  # Positioned units may overlap.
            _blit_unit(painter, box, scene.heatmaps[unit_id], radius, ratio)
        else:
            _paint_unit(painter, scene, unit_id, radius)
        _paint_captions(painter, scene, unit_id)
    painter.setOpacity(1)
    overlays.paint_rings(painter, scene)
    if shows_ports:
        overlays.paint_ports(painter, layout, scene.hovered_unit)
    _paint_name_tags(painter, scene)
    _paint_weights(painter, scene)
    overlays.paint_locks(painter, scene)
    overlays.paint_signals(painter, scene)
    overlays.paint_notes(painter, scene)


def paint_names(painter: QPainter, scene: DiagramScene) -> None:
    """Paint the names and biases without the units."""
    for unit_id in scene.layout.visible_boxes:
        _paint_captions(painter, scene, unit_id)
    _paint_name_tags(painter, scene)


def _paint_weights(painter: QPainter, scene: DiagramScene) -> None:
    layout, highlight = scene.layout, scene.selection.highlight
    active_links = filter(None, (scene.selection.link, scene.hovered_parameter))
    for link in dict.fromkeys([*layout.labels, *(link for link in active_links if link in layout.link_indices)]):
        if highlight and link in highlight.notes:
            continue
        weight = scene.experiment.network.get_value(link)
        painter.setOpacity(1.6 * DIM_OPACITY if highlight and link not in highlight.links else 1)
        color = theme.get_theme().get_sign_color(weight)
        draw_pill(painter, layout.get_label_center(link), format_brief(weight), color)
    painter.setOpacity(1)


def _is_dropped(scene: DiagramScene, unit_id: int) -> bool:
    return scene.selection.highlight is not None and unit_id in scene.selection.highlight.dropped_units


def _paint_unit(painter: QPainter, scene: DiagramScene, unit_id: int, radius: float) -> None:
    layout, heatmap = scene.layout, scene.heatmaps[unit_id]
    box, is_muted = layout.boxes[unit_id], layout.network.get_unit(unit_id).muted or _is_dropped(scene, unit_id)
    brush, scale = QBrush(heatmap), (box.width() + 2) / heatmap.width()
    brush.setTransform(QTransform(scale, 0, 0, scale, box.left() - 1, box.top() - 1))
    painter.setPen(_get_border_pen(theme.get_theme(), unit_id in layout.unconnected_units))
    has_no_inputs = unit_id in layout.unconnected_units and len(layout.network.get_parameters(unit_id)) == 1
    painter.setBrush(QColor(theme.get_theme().raised) if is_muted or has_no_inputs else brush)
    painter.drawRoundedRect(box, radius, radius)
    if is_muted:
        inset = QPointF(radius, -radius) / 3
        painter.drawLine(box.bottomLeft() + inset, box.topRight() - inset)
    if _is_dropped(scene, unit_id):  # A cross, which stays legible on a small or dimmed unit.
        cross, opacity = box.adjusted(radius / 3, radius / 3, -radius / 3, -radius / 3), painter.opacity()
        painter.setOpacity(1)
        painter.setPen(make_pen(theme.get_theme().muted, 1.5))
        painter.drawLine(cross.topLeft(), cross.bottomRight())
        painter.drawLine(cross.bottomLeft(), cross.topRight())
        painter.setOpacity(opacity)


@cache
def _get_border_pen(colors: Theme, is_dashed: bool) -> QPen:
    style = Qt.PenStyle.DashLine if is_dashed else Qt.PenStyle.SolidLine
    return make_pen(theme.mix_colors(colors.muted, colors.card, 0.2), 1, style)


def _blit_unit(painter: QPainter, box: QRectF, heatmap: QImage, radius: float, ratio: float) -> None:
    """Draw `heatmap` under a cached border: the result of `_paint_unit` in a third of the time."""
    side, corner = box.width(), QPoint(int(box.left()) - 1, int(box.top()) - 1)
    inset = heatmap.width() / (side + 2)
    painter.drawImage(box, heatmap, QRectF(inset, inset, side * inset, side * inset))
    painter.drawImage(corner, _render_border(side, box.left() - corner.x(), radius, ratio, theme.get_theme()))


@lru_cache(maxsize=16)
def _render_border(side: float, margin: float, radius: float, ratio: float, colors: Theme) -> QImage:
    def draw_border(painter: QPainter) -> None:
        box = QRectF(margin, margin, side, side)
        corners = QPainterPath()
        corners.addRect(box.adjusted(-0.5, -0.5, 0.5, 0.5))
        corners.addRoundedRect(box, radius, radius)
        painter.fillPath(corners, QColor(colors.card))
        painter.setPen(_get_border_pen(colors, False))
        painter.drawRoundedRect(box, radius, radius)

    return render_image(QSize(int(side) + 3, int(side) + 3), ratio, draw_border)


def _paint_name_tags(painter: QPainter, scene: DiagramScene) -> None:
    """Label hidden neurons that lack captions: all if space allows, otherwise the active ones."""
    colors, layout, font = theme.get_theme(), scene.layout, theme.get_font(11, bold=True)
    network, highlight = layout.network, scene.selection.highlight
    active_ids = {scene.hovered_unit, scene.selection.get_active_unit(scene.experiment)}
    for link in filter(None, (scene.selection.link, scene.hovered_parameter)):
        active_ids.update(link)
    selected_ids = get_active_units(scene.selection, scene.experiment)
    for group in (selected_ids, scene.flagged_ids, highlight and highlight.units):
        active_ids.update(sorted(group or ())[:_MAX_TAGS])
    tags_all = layout.unit_size >= 13 and layout.gap - layout.unit_size >= 64
    if 1 in layout.grids:
        image_blocks.paint_tile_names(painter, layout, _list_tile_names(scene))
        if has_names(layout.grids[1]):
            active_ids -= {unit.id for unit in network.layers[0].units}
    default_ids = layout.visible_boxes.keys() & (layout.boxes if tags_all else layout.tagged_ids)
    for unit_id in active_ids.union(default_ids) - layout.captioned_ids:
        if unit_id is None or not 0 < network.locations.get(unit_id, (0, 0))[0] < len(network.layers):
            continue
        name, tag = scene.experiment.names[unit_id], layout.get_name_box(unit_id)
        tag.setWidth(min(measure_text(name, font) + 6, 120 if unit_id in active_ids else max(26, layout.gap / 2)))
        draw_rounded_rect(painter, tag, 4, theme.with_alpha(colors.card, 0.85))
        draw_text(painter, tag, name, colors.accent if unit_id in active_ids else colors.text, font)
    painter.setBrush(NO_BRUSH)


def _list_tile_names(scene: DiagramScene) -> list[str]:
    """Return the names of the first layer's neurons, with their outputs for the selected image."""
    network = scene.layout.network
    names = [scene.experiment.names[unit.id] for unit in network.layers[0].units]
    if scene.signals is None:
        return names
    outputs = scene.signals[len(network.inputs) :].tolist()
    return [f"{name} = {format_fixed(round(z, 2))}" for name, z in zip(names, outputs, strict=False)]


def _paint_captions(painter: QPainter, scene: DiagramScene, unit_id: int) -> None:
    colors, layout, network = theme.get_theme(), scene.layout, scene.layout.network
    layer_index = network.locations[unit_id][0]
    if unit_id not in layout.captioned_ids and 0 < layer_index < len(network.layers):
        return
    box, name = layout.boxes[unit_id], scene.experiment.names[unit_id]
    bold = theme.get_font(14 if layout.unit_size > 50 else 13, bold=True)
    if unit_id not in layout.captioned_ids:
        align = LEFT if layer_index else RIGHT
        draw_text(painter, layout.get_name_box(unit_id), name, colors.text, get_name_font(), align, _ELIDE_MIDDLE)
        return
    width = layout.get_caption_width(unit_id)
    above = QRectF(box.center().x() - width / 2, box.top() - 21, width, 18)
    title = scene.format_title(unit_id)
    title = title if measure_text(title, bold) <= width else name
    draw_text(painter, above, title, colors.text, bold, elide_mode=_ELIDE_MIDDLE)
    if layer_index:
        note = _("muted") if network.get_unit(unit_id).muted else layout.unconnected_units.get(unit_id)
        note = _("dropped") if _is_dropped(scene, unit_id) else note
        is_hovered = scene.hovered_parameter == Parameter(None, unit_id)
        color = colors.accent if is_hovered or note else colors.muted
        below = QRectF(above.left(), box.bottom() + 3, width, 15)
        text = note if note and not is_hovered else _fit_bias_text(scene, unit_id, width)
        draw_text(painter, below, text, color, theme.get_number_font(12))


def _fit_bias_text(scene: DiagramScene, unit_id: int, width: float) -> str:
    """Format the bias of `unit_id` with as many digits as fit in `width`, and without spaces if that is narrow."""
    width, font = min(width, scene.layout.gap - 14), theme.get_number_font(12)
    has_spaces = measure_text("b = −0.00", font) <= width
    for digits in (3, 2, 1):
        text = scene.format_bias(unit_id, digits)
        if measure_text(text := text if has_spaces else text.replace(" ", ""), font) <= width:
            break
    return text
