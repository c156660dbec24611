"""Mouse gestures on the plot, from press to release. Positions are (x, y) pixels."""

import math
from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QPointF

from perceptron_lab.arrays import Floats
from perceptron_lab.experiment import edits
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.plotting.axes import PlotTransform
from perceptron_lab.gui.views.plane.lines import Segment
from perceptron_lab.insight.geometry.decision_lines import compute_line
from perceptron_lab.insight.geometry.line_edits import solve_line_parameters
from perceptron_lab.network.edits import set_values
from perceptron_lab.translation import _

_SNAP_TOLERANCE = 5  # Pixels. A line may deviate by half of this so that its parameters are round.
_KEY_OFFSET, _KEY_ANGLE = 8, math.radians(5)


class Gesture:
    def on_move(self, position: Floats) -> None:
        """Handle a drag to `position`."""

    def on_click(self) -> None:
        """Handle a release without a drag."""

    def on_end(self) -> None: ...

    def on_cancel(self) -> None: ...


class Pan(Gesture):
    def __init__(self, start: Floats, pan: Callable[[QPointF], None]) -> None:
        self._last, self._pan = start, pan

    def on_move(self, position: Floats) -> None:
        self._pan(QPointF(*(position - self._last).tolist()))
        self._last = position


def select_point(document: Document, point: Floats) -> None:
    document.update_selection(point=tuple(document.input_slice.to_rows(point[None])[0].tolist()), row=None)


class ProbeDrag(Gesture):
    def __init__(self, document: Document, transform: PlotTransform) -> None:
        self._document, self._transform, self._before = document, transform, document.selection.point

    def on_move(self, position: Floats) -> None:
        select_point(self._document, self._transform.to_rounded_data(position))

    def on_cancel(self) -> None:
        self._document.update_selection(point=self._before)


class EditGesture(Gesture):
    """A gesture that is one undo step."""

    def __init__(self, document: Document, transform: PlotTransform, label: str) -> None:
        self.document, self.transform = document, transform
        document.begin_gesture(label)

    def on_end(self) -> None:
        self.document.end_gesture()

    def on_cancel(self) -> None:
        self.document.cancel_gesture()


class LineDrag(EditGesture):
    """Translates a decision line, or rotates it about `pivot`."""

    def __init__(
        self,
        document: Document,
        transform: PlotTransform,
        unit_id: int,
        segment: Segment,
        start: Floats,
        pivot: Floats | None,
    ) -> None:
        super().__init__(document, transform, _("Slide line") if pivot is None else _("Turn line"))
        self._unit_id, self._segment, self._start, self._pivot = unit_id, segment, start, pivot
        self._before, self._is_rejected = document.experiment, False

    def on_move(self, position: Floats) -> None:
        normal, pivot = self._segment.normal, self._pivot
        self.document.update_selection(units=(self._unit_id,), link=None)
        # Preserve the pointer's initial offset from the line.
        position = position - normal * ((self._start - self._segment.start) @ normal)
        if pivot is None:
            self.move_line(position, None)
        elif np.hypot(*(position - pivot)) > 4:
            direction = self._segment.end - self._segment.start
            before = direction * np.sign(direction @ (self._start - pivot))
            delta = _compute_angle(position - pivot) - _compute_angle(before)
            self.move_line(position, _rotate_direction(normal, delta))

    def move_line(self, position: Floats, normal: Floats | None) -> None:
        transform, input_slice, before = self.transform, self.document.input_slice, self._before
        point = transform.to_data(QPointF(*position.tolist()))
        new_normal = None if normal is None else normal * transform.scale

        def apply_edit(experiment: Experiment) -> Experiment:
            tolerance = _SNAP_TOLERANCE / abs(transform.scale)
            values = solve_line_parameters(before, input_slice, self._unit_id, point, new_normal, tolerance)
            return edits.on_network(set_values, values)(experiment)

        self._is_rejected = self._is_rejected or not self.document.apply_edit(apply_edit, "")


def nudge_line(document: Document, transform: PlotTransform, unit_id: int, offset_steps: int, angle_steps: int) -> None:
    """Translate by `offset_steps` toward the positive side, or rotate by `angle_steps` clockwise."""
    if segment := Segment.from_line(compute_line(document.experiment, document.input_slice, unit_id), transform):
        midpoint = segment.get_point(0.5)
        drag = LineDrag(document, transform, unit_id, segment, midpoint, midpoint if angle_steps else None)
        new_normal = _rotate_direction(segment.normal, angle_steps * _KEY_ANGLE) if angle_steps else None
        drag.move_line(midpoint + offset_steps * _KEY_OFFSET * segment.normal, new_normal)
        drag.on_end()


def _compute_angle(direction: Floats) -> float:
    return math.atan2(direction[1], direction[0])


def _rotate_direction(direction: Floats, delta: float) -> Floats:
    angle = _compute_angle(direction) + delta
    return np.array([math.cos(angle), math.sin(angle)])
