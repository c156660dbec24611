"""The fitted curve of a network with one input, and the pinned run's curve or boundary."""

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPainter

from perceptron_lab.arrays import Floats
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import draw_text, make_centered_rect, make_pen, make_polyline_path, stroke_path
from perceptron_lab.gui.plotting.axes import PlotTransform
from perceptron_lab.gui.plotting.regions import DecisionRegions, compute_point_budget
from perceptron_lab.gui.views.plane.overlays import clamp_rect
from perceptron_lab.gui.views.plane.scene import PlotScene
from perceptron_lab.insight.geometry.curves import Curves, compute_curves
from perceptron_lab.insight.geometry.input_slice import InputSlice

_MAX_LABEL_COUNT = 8
_CONTRIBUTION_COLORS = (2, 3, 4, 5, 7)  # Class color indices that the data and output do not use.


def _sample_curves(experiment: Experiment, input_slice: InputSlice, transform: PlotTransform, output: int) -> Curves:
    count = min(transform.box.width() / 2, compute_point_budget(experiment.network, True))
    return compute_curves(experiment, input_slice, transform.bounds, max(16, int(count)), output)


def _to_screen(transform: PlotTransform, x: Floats, y: Floats) -> Floats:
    bounds = transform.bounds.add_padding(0, transform.bounds.height)
    return transform.to_screen(np.column_stack([x, np.nan_to_num(y).clip(bounds.bottom, bounds.top)]))


def paint_curves(painter: QPainter, scene: PlotScene, transform: PlotTransform) -> None:
    experiment, input_slice = scene.experiment, scene.input_slice
    output, selected_ids = scene.output, scene.selected_ids
    colors, (x, outputs, contributions) = theme.get_theme(), _sample_curves(experiment, input_slice, transform, output)
    for i, (unit_id, contribution) in enumerate(contributions.items()):
        if not (scene.options.shows_lines or unit_id in selected_ids):
            continue
        points = _to_screen(transform, x, contribution)
        color = colors.get_class_color(_CONTRIBUTION_COLORS[i % len(_CONTRIBUTION_COLORS)]).name()
        color = colors.accent if unit_id in selected_ids else color
        stroke_path(painter, make_polyline_path([points]), color, 2.2 if unit_id in selected_ids else 1)
        if unit_id in selected_ids or len(contributions) <= _MAX_LABEL_COUNT:
            position = QPointF(*points[int(len(x) * (i + 0.5) / len(contributions))].tolist()) - QPointF(0, 9)
            box = clamp_rect(make_centered_rect(position, 70, 14), transform.box)
            draw_text(painter, box, experiment.names[unit_id], color, theme.get_font(11, True))
    for k in range(len(outputs)) if experiment.is_multiclass else [output]:
        color = colors.get_class_color(k).name() if experiment.is_multiclass else colors.text
        stroke_path(painter, make_polyline_path([_to_screen(transform, x, outputs[k])]), color, 2.2)


def paint_pinned(
    painter: QPainter, pinned: Experiment, input_slice: InputSlice, transform: PlotTransform, output: int
) -> None:
    if len(input_slice.axes) == 1:
        x, outputs, _contributions = _sample_curves(pinned, input_slice, transform, output)
        paths = [make_polyline_path([_to_screen(transform, x, outputs[output])])]
    else:
        regions = DecisionRegions.from_experiment(pinned, input_slice, transform, output, is_moving=True)
        paths = list(regions.outlines.values())
    for path in paths:
        painter.strokePath(path, make_pen(theme.get_theme().text, 1.4, Qt.PenStyle.DashLine))
