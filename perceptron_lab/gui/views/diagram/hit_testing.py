from typing import NamedTuple

from PySide6.QtCore import QLineF, QPointF, Qt

from perceptron_lab.gui.base.painting import make_centered_rect
from perceptron_lab.gui.views.diagram import curves
from perceptron_lab.gui.views.diagram.layout import NetworkLayout
from perceptron_lab.network.layer import Parameter


class HitResult(NamedTuple):
    unit: int | None = None
    parameter: Parameter | None = None
    # For a port or link handle: the fixed unit of the drag, and whether the link is outgoing from it.
    anchor: tuple[int, bool] | None = None

    @property
    def cursor(self) -> Qt.CursorShape:
        if self.anchor:
            return Qt.CursorShape.CrossCursor
        if self.parameter:
            return Qt.CursorShape.SizeVerCursor
        return Qt.CursorShape.ArrowCursor if self.unit is None else Qt.CursorShape.OpenHandCursor


def hit_test(layout: NetworkLayout, position: QPointF, selected_link: Parameter | None) -> HitResult:
    if port := _find_port_at(layout, position):
        return HitResult(port[0], anchor=port)
    if (unit_id := find_unit_at(layout, position)) is not None:
        return HitResult(unit_id)
    if parameter := _find_label_at(layout, position):
        return HitResult(parameter=parameter)
    nearest = find_link_at(layout, position)
    for link in (selected_link, nearest):  # The selected link's handles take priority.
        if link and link.source is not None:
            anchors = (link.target, False), (link.source, True)
            for handle, anchor in zip(layout.get_handles(link), anchors, strict=False):
                if QLineF(handle, position).length() <= 9:
                    return HitResult(parameter=link, anchor=anchor)
    if selected_link and selected_link in layout.link_indices:
        is_on_label = QLineF(layout.get_label_center(selected_link), position).length() <= 14
        return HitResult(parameter=selected_link if is_on_label else nearest)
    return HitResult(parameter=nearest)


def find_unit_at(layout: NetworkLayout, position: QPointF, tolerance: float = 0) -> int | None:
    search_box = make_centered_rect(position, 2 * tolerance + 0.01, 2 * tolerance + 0.01)
    for unit_id, box in reversed(layout.visible_boxes.items()):  # The last drawn is on top.
        if box.intersects(search_box):
            return unit_id
    for layer_index, block in layout.blocks.items():
        if block.contains(position):
            units = layout.network.layer_units[layer_index]
            if grid := layout.grids.get(layer_index):
                tile = grid.find_index(position)
                return None if tile is None else units[tile * layout.count_units_per_tile(layer_index)].id
            index = int((position.y() - block.top()) / block.height() * len(units))
            return units[min(index, len(units) - 1)].id
    return None


def _find_port_at(layout: NetworkLayout, position: QPointF) -> tuple[int, bool] | None:
    """Return (unit_id, is_outgoing) of the port at `position`, if any."""
    tolerance = min(10.0, layout.unit_size / 3)
    unit_id = find_unit_at(layout, position, tolerance)
    if unit_id not in layout.boxes or unit_id is None:
        return None
    for is_outgoing in (True, False) if layout.network.locations[unit_id][0] else (True,):
        if QLineF(layout.get_port(unit_id, is_outgoing), position).length() <= tolerance:
            return unit_id, is_outgoing
    return None


def _find_label_at(layout: NetworkLayout, position: QPointF) -> Parameter | None:
    for link, box in layout.labels.items():
        if box.contains(position):
            return link
    for unit_id in layout.visible_boxes.keys() & layout.captioned_ids:
        if layout.network.locations[unit_id][0] and layout.get_bias_box(unit_id).contains(position):
            return Parameter(None, unit_id)
    return None


def find_link_at(layout: NetworkLayout, position: QPointF, tolerance: float = 6) -> Parameter | None:
    if not layout.links:
        return None
    distances = curves.compute_distances(curves.evaluate_curves(layout.curves, curves.SAMPLE_TS[::2]), position)
    return layout.links[int(distances.argmin())] if distances.min() <= tolerance else None
