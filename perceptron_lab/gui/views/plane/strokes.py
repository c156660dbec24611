from collections.abc import Callable
from dataclasses import replace

import numpy as np

from perceptron_lab.arrays import Bools, Floats
from perceptron_lab.data import drawing
from perceptron_lab.data.drawing import Drawing
from perceptron_lab.experiment import edits
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.options import ERASE, POINT, SPRAY
from perceptron_lab.gui.plotting.axes import PlotTransform
from perceptron_lab.gui.views.plane.gestures import EditGesture
from perceptron_lab.translation import _

BRUSH_RADIUS = 20  # Pixels.
_BURST_SIZE, _BURST_SPACING = 3, 9  # Points per burst, and pixels between bursts.


def edit_drawing(document: Document, change: Callable[[Drawing], Drawing], label: str = "") -> None:
    extent = document.input_slice.extent

    def apply_edit(experiment: Experiment) -> Experiment:
        data = change(drawing.to_drawing(experiment.data, extent))
        return edits.with_rows(replace(experiment, rule_step=None), data)

    row_count = len(document.experiment.data)
    document.apply_edit(apply_edit, label)
    if len(document.experiment.data) < row_count:  # The row indices have shifted.
        document.update_selection(row=None, marked_rows=frozenset())


def begin_stroke(document: Document, transform: PlotTransform, start: Floats, row: int | None) -> EditGesture:
    """Create the current tool's gesture at `start`; `row` is the row under the pointer."""
    tool = document.options.tool
    # A label past the last class means the next new one, for the whole stroke.
    label = min(document.options.drawn_class, len(document.experiment.data.classes))
    if tool == POINT:
        return PointStroke(document, transform, start, row, label)
    if tool == SPRAY:
        return SprayStroke(document, transform, start, label)
    return BrushStroke(document, transform, start, None if tool == ERASE else label)


class PointDrag(EditGesture):
    """Moves a data point while no drawing tool is active."""

    def __init__(self, document: Document, transform: PlotTransform, row: int) -> None:
        super().__init__(document, transform, _("Move point"))
        self._row = row

    def on_move(self, position: Floats) -> None:
        point = self.transform.to_rounded_data(position)
        edit_drawing(self.document, lambda data: drawing.move_point(data, self._row, point))


class PointStroke(EditGesture):
    """Adds a point or drags an existing one. A click assigns `label` to an existing point."""

    def __init__(
        self, document: Document, transform: PlotTransform, start: Floats, row: int | None, label: int
    ) -> None:
        super().__init__(document, transform, _("Add point") if row is None else _("Change point"))
        self._row, self._label = len(document.experiment.data) if row is None else row, label
        if row is None:
            edit_drawing(document, lambda data: drawing.add_points(data, transform.to_rounded_data(start)[None], label))

    def on_move(self, position: Floats) -> None:
        if self._row < len(self.document.experiment.data):
            point = self.transform.to_rounded_data(position)
            edit_drawing(self.document, lambda data: drawing.move_point(data, self._row, point))

    def on_click(self) -> None:
        mask = np.arange(len(self.document.experiment.data)) == self._row
        if (self.document.experiment.data.labels[mask] != self._label).any():
            edit_drawing(self.document, lambda data: drawing.relabel_points(data, mask, self._label))


class SprayStroke(EditGesture):
    def __init__(self, document: Document, transform: PlotTransform, start: Floats, label: int) -> None:
        super().__init__(document, transform, _("Spray points"))
        self._last, self._label = start, label
        self._rng = np.random.default_rng(len(document.experiment.data))
        self._spray_points(start[None])

    def on_move(self, position: Floats) -> None:
        if burst_count := int(np.hypot(*(position - self._last)) / _BURST_SPACING):
            self._spray_points(np.linspace(self._last, position, burst_count + 1)[1:])
            self._last = position

    def _spray_points(self, centers: Floats) -> None:
        centers = np.repeat(centers, _BURST_SIZE, axis=0)
        radius, angle = self._rng.random((2, len(centers), 1))
        directions = np.hstack([np.cos(2 * np.pi * angle), np.sin(2 * np.pi * angle)])
        pixels = centers + BRUSH_RADIUS * radius**0.6 * directions
        points = [
            self.transform.to_rounded_data(pixel) for pixel in pixels if self.transform.box.contains(*pixel.tolist())
        ]
        if points:
            edit_drawing(self.document, lambda data: drawing.add_points(data, np.array(points), self._label))


class BrushStroke(EditGesture):
    """Assigns `label` to the rows under the brush, or erases them if `label` is None."""

    def __init__(self, document: Document, transform: PlotTransform, start: Floats, label: int | None) -> None:
        super().__init__(document, transform, _("Erase points") if label is None else _("Relabel points"))
        self._last, self._label = start, label
        self.on_move(start)

    def on_move(self, position: Floats) -> None:
        mask, label = self._compute_swept_mask(position), self._label
        self._last = position
        if label is None and mask.any():
            edit_drawing(self.document, lambda data: drawing.erase_points(data, mask))
        elif label is not None and (self.document.experiment.data.labels[mask] != label).any():
            edit_drawing(self.document, lambda data: drawing.relabel_points(data, mask, label))

    def _compute_swept_mask(self, position: Floats) -> Bools:
        offsets = self.transform.to_screen(self.document.experiment.data.inputs) - self._last
        delta = position - self._last
        fractions = (offsets @ delta / max(float(delta @ delta), 1)).clip(0, 1)
        return np.asarray(np.hypot(*(offsets - fractions[:, None] * delta).T) <= BRUSH_RADIUS)
