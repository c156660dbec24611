from typing import NamedTuple

import numpy as np
from PySide6.QtCore import Qt

from perceptron_lab.arrays import Floats
from perceptron_lab.gui.plotting.axes import PlotTransform
from perceptron_lab.gui.plotting.markers import find_nearest_row
from perceptron_lab.gui.views.plane.lines import Segment, get_visible_line_ids
from perceptron_lab.gui.views.plane.scene import PlotScene
from perceptron_lab.insight.geometry.decision_lines import compute_line

_LINE_TOLERANCE, _HANDLE_TOLERANCE = 6, 10


class HitResult(NamedTuple):
    """A click selects `row`. A drag moves the probe, the line or, with auto-retrain, the row."""

    row: int | None = None
    is_probe: bool = False
    unit_id: int | None = None
    segment: Segment | None = None
    pivot: Floats | None = None  # The opposite handle, if a handle was hit.
    can_move_row: bool = False

    @property
    def cursor(self) -> Qt.CursorShape:
        if self.is_probe or self.can_move_row or self.pivot is not None:
            return Qt.CursorShape.OpenHandCursor
        if self.segment:
            return Qt.CursorShape.SizeAllCursor
        return Qt.CursorShape.ArrowCursor if self.row is None else Qt.CursorShape.PointingHandCursor


def hit_test(scene: PlotScene, transform: PlotTransform, positions: Floats, position: Floats) -> HitResult:
    def is_near(point: Floats) -> bool:
        return bool(np.hypot(*(point - position)) <= _HANDLE_TOLERANCE)

    row = find_nearest_row(positions, transform, position)
    segments = {
        unit_id: segment
        for unit_id in get_visible_line_ids(scene.experiment, scene.selected_ids, scene.options.shows_lines)
        if (segment := Segment.from_line(compute_line(scene.experiment, scene.input_slice, unit_id), transform))
    }
    if scene.line_unit in segments and scene.line_unit is not None and not scene.is_curve:
        handles = segments[scene.line_unit].handles
        for handle, other in zip(handles, handles[::-1], strict=True):
            if is_near(handle):
                return HitResult(row, False, scene.line_unit, segments[scene.line_unit], other)
    if row is not None and scene.options.auto_retrain and scene.experiment.data.inputs.shape[1] == 2:
        return HitResult(row, can_move_row=True)
    if (probe := scene.probe) is not None and is_near(transform.to_screen(probe)):
        return HitResult(row, is_probe=True)
    distances = {unit_id: segment.compute_distance(position) for unit_id, segment in segments.items()}
    nearby_ids = [unit_id for unit_id in segments if distances[unit_id] <= _LINE_TOLERANCE]
    if not nearby_ids:
        return HitResult(row)
    unit_id = min(nearby_ids, key=lambda candidate: (candidate != scene.line_unit, distances[candidate]))
    return HitResult(row, False, unit_id, segments[unit_id])
