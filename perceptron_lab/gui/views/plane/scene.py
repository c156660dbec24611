"""An immutable snapshot of the state that the plot renders."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from perceptron_lab.arrays import Floats
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.score import Score
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.options import Options
from perceptron_lab.gui.core.selection import Selection
from perceptron_lab.insight.calculation.notation import NOTATIONS
from perceptron_lab.insight.geometry.decision_lines import find_line_units
from perceptron_lab.insight.geometry.heatmaps import get_output_index, predict_points
from perceptron_lab.insight.geometry.input_slice import InputSlice
from perceptron_lab.insight.geometry.line_text import describe_ties, format_equation
from perceptron_lab.insight.geometry.projection import select_plane
from perceptron_lab.insight.geometry.separability import SeparabilityResult


@dataclass(frozen=True, eq=False)
class PlotScene:
    experiment: Experiment
    options: Options = field(default_factory=Options)
    selection: Selection = field(default_factory=Selection)
    pinned: Experiment | None = None
    overlap_proof: SeparabilityResult | None = None  # If set, its convex hulls are painted.
    cached_score: Score | None = None
    plane: InputSlice | None = None  # None selects it from `options`, which may fit a projection.

    @classmethod
    def from_document(cls, document: Document, overlap_proof: SeparabilityResult | None = None) -> PlotScene:
        if overlap_proof and overlap_proof.data is not document.experiment.data:
            overlap_proof = None
        state = document.experiment, document.options, document.selection, document.pinned
        return cls(*state, overlap_proof, document.score, document.input_slice)

    @property
    def score(self) -> Score | None:
        return self.cached_score or self.experiment.score

    @cached_property
    def input_slice(self) -> InputSlice:
        return self.plane or select_plane(self.experiment, self.options.axes, self.options.fixed_inputs)

    @cached_property
    def output(self) -> int:
        return get_output_index(self.experiment, self.selection.get_active_unit(self.experiment))

    @cached_property
    def line_unit(self) -> int | None:
        """The neuron whose line has the handles and the equation."""
        unit_id = self.selection.get_active_unit(self.experiment)
        has_selection = self.selection.units or self.selection.link
        is_enabled = not self.overlap_proof and (self.options.shows_lines or has_selection)
        return unit_id if is_enabled and unit_id in find_line_units(self.experiment) else None

    @property
    def selected_ids(self) -> set[int]:
        return {*self.selection.units, *([] if self.line_unit is None else [self.line_unit])}

    @property
    def is_curve(self) -> bool:
        return len(self.input_slice.axes) == 1

    @property
    def equation(self) -> str:
        if self.line_unit is None:
            return ""
        notation, shows_thresholds = NOTATIONS[self.options.notation], self.options.shows_thresholds
        return format_equation(self.experiment, self.input_slice, self.line_unit, notation, shows_thresholds)

    def describe_tie(self, x: Floats) -> str:
        """Describe a line that `x` lies exactly on, preferring `line_unit`; "" if there is none."""
        ids = sorted(find_line_units(self.experiment)[:8], key=lambda unit_id: unit_id != self.line_unit)
        for unit_id in ids:
            if messages := describe_ties(self.experiment, unit_id, x[None], self.options.shows_thresholds):
                return f"{self.experiment.names[unit_id]}: {messages[0]}"
        return ""

    @property
    def probe(self) -> Floats | None:
        """The selected point in plot coordinates. With one input, it lies on the output curve."""
        if self.selection.point is None:
            return None
        x = np.array([self.selection.point])
        point = self.input_slice.to_points(x)[0]
        if self.is_curve and self.experiment.network.outputs:
            point[1] = predict_points(self.experiment, self.input_slice, point[None])[0, self.output]
        return point if np.isfinite(point).all() else None

    def hide_test_rows(self, positions: Floats) -> Floats:
        """Set the `positions` of the test rows to NaN, in place, if the options hide them."""
        if not self.options.shows_test_rows:
            positions[self.experiment.data.is_test] = np.nan
        return positions

    @property
    def axis_names(self) -> list[str]:
        data = self.experiment.data
        target = data.target_names[min(self.output, len(data.target_names) - 1)]
        return [*self.input_slice.get_axis_names(data), target][:2]
