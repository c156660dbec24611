"""The immutable input of diagram rendering, and its unit heatmaps."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from PySide6.QtGui import QImage

from perceptron_lab.arrays import Floats
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.base.painting import colorize_levels, convert_to_image
from perceptron_lab.gui.core.options import Options
from perceptron_lab.gui.core.selection import Selection
from perceptron_lab.gui.plotting.regions import compute_point_budget
from perceptron_lab.gui.views.diagram.image_blocks import render_responses
from perceptron_lab.gui.views.diagram.layout import NetworkLayout
from perceptron_lab.insight.calculation.notation import NOTATIONS
from perceptron_lab.insight.diagnostics.gates import identify_gates
from perceptron_lab.insight.geometry.heatmaps import compute_unit_heatmaps
from perceptron_lab.insight.geometry.input_slice import InputSlice
from perceptron_lab.network.connections import count_missing_links
from perceptron_lab.network.layer import Parameter
from perceptron_lab.numerals import format_significant


def render_heatmaps(
    experiment: Experiment, input_slice: InputSlice, layout: NetworkLayout, ratio: float, is_moving: bool
) -> dict[int, QImage]:
    if layout.images:
        return render_responses(experiment, layout.images, list(layout.visible_boxes))
    heatmaps: dict[int, QImage] = {}
    for width in {box.width() for box in layout.visible_boxes.values()}:
        ids = [unit_id for unit_id, box in layout.visible_boxes.items() if box.width() == width]
        max_resolution = min(width * ratio * (1 if is_moving else 2), 320)
        point_budget = compute_point_budget(experiment.network, is_moving)
        resolution = max(8, round(min(max_resolution, math.sqrt(point_budget / 3))))
        pixels = colorize_levels(compute_unit_heatmaps(experiment, input_slice, ids, resolution), 0.8)
        heatmaps.update(zip(ids, map(convert_to_image, pixels), strict=True))
    return heatmaps


def render_blank_heatmaps(layout: NetworkLayout) -> dict[int, QImage]:
    return dict.fromkeys(layout.visible_boxes, convert_to_image(colorize_levels(np.zeros((1, 8, 8)), 0.8)[0]))


def format_brief(value: float) -> str:
    return format_significant(value, 1 if abs(value) < 0.01 else 2 if abs(value) < 1 else 3)


def get_active_units(selection: Selection, experiment: Experiment) -> tuple[int, ...]:
    """Return the units that are outlined and that commands act on (default: the first output)."""
    if selection.link and selection.link.source is not None:
        return ()
    current_id = selection.get_active_unit(experiment)
    return selection.units or (() if current_id is None else (current_id,))


def get_display_sign(parameter: Parameter, options: Options) -> int:
    """Return −1 if `parameter` is a bias displayed as a threshold, otherwise 1."""
    return -1 if parameter.source is None and options.shows_thresholds else 1


@dataclass(frozen=True)
class DiagramScene:
    experiment: Experiment
    layout: NetworkLayout
    heatmaps: dict[int, QImage]
    selection: Selection = field(default_factory=Selection)
    options: Options = field(default_factory=Options)
    flagged_ids: frozenset[int] = frozenset()  # The neurons that the current advice refers to.
    hovered_parameter: Parameter | None = None
    hovered_unit: int | None = None
    hides_values: bool = False  # True while a student must calculate them.
    is_coarse: bool = False  # Another frame follows soon, so prefer speed to quality.

    @cached_property
    def signals(self) -> Floats | None:
        """Every unit's output for the selected row or point. None during a highlight, which has its own notes."""
        x = None if self.hides_values or self.selection.highlight else self.selection.encode_inputs(self.experiment)
        return None if x is None else self.experiment.network.run_forward(x[None])[1][:, 0]

    @cached_property
    def _gates(self) -> dict[int, str]:
        return {} if self.hides_values else identify_gates(self.experiment)

    def format_title(self, unit_id: int) -> str:
        network, name = self.experiment.network, self.experiment.names[unit_id]
        gate = network.get_unit(unit_id).gate if count_missing_links(network, unit_id) else self._gates.get(unit_id)
        return f"{name} · {gate}" if gate and gate != name else name

    def format_bias(self, unit_id: int, digits: int) -> str:
        notation, bias = NOTATIONS[self.options.notation], Parameter(None, unit_id)
        symbol = notation.threshold if self.options.shows_thresholds else notation.bias
        value = get_display_sign(bias, self.options) * self.experiment.network.get_value(bias)
        return f"{symbol} = {format_significant(value, digits)}"
