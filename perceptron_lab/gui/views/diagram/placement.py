import math
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QPointF

from perceptron_lab.experiment.graph_edits import Position, move_units
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.views.diagram.layout import NetworkLayout

_SEARCH_OFFSETS = sorted(((x / 3, y / 3) for x in range(-7, 8) for y in range(-7, 8)), key=lambda xy: math.hypot(*xy))


def find_free_position(layout: NetworkLayout, point: QPointF, unit_id: int | None = None) -> Position:
    """Return the position nearest to `point` where `unit_id` (or a new unit) overlaps no other."""
    size = layout.boxes[unit_id].width() if unit_id in layout.boxes else layout.unit_size
    dx, dy = size / 2 + 4, size / 2 + (14 if unit_id in layout.captioned_ids or layout.has_captions else 1)
    obstacles = [
        layout.get_outer_box(other_id).adjusted(-dx, -dy, dx, dy) for other_id in layout.boxes if other_id != unit_id
    ]
    for x, y in _SEARCH_OFFSETS:
        position = layout.to_position(point + QPointF(x, y) * layout.max_unit_size)
        center = layout.to_point(position)
        if not any(box.contains(center) for box in obstacles):
            return position
    return layout.to_position(point)


def arrange_units(before: Experiment, after: Experiment, old_layout: NetworkLayout, reflows: bool) -> Experiment:
    """Return `after` with the names of `before` and, unless `reflows`, the sizes and positions of `old_layout`.

    Columns reflow anyway if a new unit finds no free space, or has no position while nothing is pinned.
    """
    follow_edit = partial(before.arrangement.follow_edit, before.network, after.network)
    reflowed = replace(after, arrangement=follow_edit(()))
    new_ids = [unit.id for unit in after.network.units if unit.id not in before.network.locations]
    has_positions = old_layout.is_pinned or after.positions.keys() >= set(new_ids)
    if has_positions and not (reflows or old_layout.blocks):
        layout = NetworkLayout.from_experiment(reflowed, old_layout.area, old_layout.viewport)
        positions = {unit_id: layout.to_position(layout.get_box(unit_id).center()) for unit_id in new_ids}
        pinned = replace(after, arrangement=follow_edit(old_layout.columns), positions={**positions, **after.positions})
        if placed := _place_new_units(pinned, new_ids, old_layout):
            return placed
    return _resolve_overlaps(reflowed, old_layout)


def _place_new_units(experiment: Experiment, new_ids: list[int], old_layout: NetworkLayout) -> Experiment | None:
    """Move each of `new_ids` off the other units. Return None if there is no space for one."""
    layout = NetworkLayout.from_experiment(experiment, old_layout.area, old_layout.viewport)
    new_boxes = {unit_id: layout.boxes.pop(unit_id) for unit_id in new_ids if unit_id in layout.boxes}
    for unit_id, box in new_boxes.items():
        position = find_free_position(layout, box.center())
        box.moveCenter(layout.to_point(position))
        if any(map(box.intersects, layout.boxes.values())):
            return None
        layout.boxes[unit_id] = box
        experiment = move_units(experiment, {unit_id: position})
    return experiment


def _resolve_overlaps(experiment: Experiment, old_layout: NetworkLayout) -> Experiment:
    """Move the units that overlap a manually positioned one after the columns reflow."""
    if not experiment.positions:
        return experiment
    layout = NetworkLayout.from_experiment(experiment, old_layout.area, old_layout.viewport)
    positioned_ids = experiment.positions.keys() & layout.boxes.keys()
    for unit_id in sorted(layout.boxes.keys() - (positioned_ids & old_layout.network.locations.keys()), reverse=True):
        box = layout.boxes[unit_id]
        if any(box.intersects(layout.get_outer_box(other_id)) for other_id in positioned_ids - {unit_id}):
            position = find_free_position(layout, box.center(), unit_id)
            box.moveCenter(layout.to_point(position))
            experiment = move_units(experiment, {unit_id: position})
    return experiment
