"""The output heatmap and the decision boundaries."""

import math
from dataclasses import dataclass

from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage, QPainter, QPainterPath

from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import (
    colorize_classes,
    colorize_levels,
    convert_to_image,
    make_polyline_path,
    stroke_path,
)
from perceptron_lab.gui.plotting.axes import PlotTransform
from perceptron_lab.insight.geometry.boundaries import compute_outlines
from perceptron_lab.insight.geometry.folding import fold_network
from perceptron_lab.insight.geometry.heatmaps import compute_heatmap, predict_classes, predict_points
from perceptron_lab.insight.geometry.input_slice import InputSlice
from perceptron_lab.network.activations import STEP
from perceptron_lab.network.cost import estimate_seconds_per_row
from perceptron_lab.network.model import Network

_SHADING_SECONDS = 25e-9  # Per-point cost of positioning and coloring.
_LOW_POINT_BUDGET = 100  # With fewer, each boundary bisection costs about as much as the heatmap.


def compute_point_budget(network: Network, is_moving: bool) -> float:
    """Return how many points `network` evaluates in about 1.5 ms if `is_moving`, else 25 ms."""
    return (0.0015 if is_moving else 0.025) / (_SHADING_SECONDS + estimate_seconds_per_row(network))


@dataclass(frozen=True)
class DecisionRegions:
    box: QRectF
    image: QImage | None  # None for step outputs, whose regions are filled from `outlines`.
    outlines: dict[int, QPainterPath]

    @classmethod
    def from_experiment(
        cls, experiment: Experiment, input_slice: InputSlice, transform: PlotTransform, output: int, is_moving: bool
    ) -> DecisionRegions:
        area = transform.box.width() * transform.box.height()
        network = fold_network(experiment, input_slice) or experiment.network
        point_budget = compute_point_budget(network, is_moving)
        cell = max(3.0 if is_moving else 1.5, math.sqrt(area / point_budget))
        bisection_count = (4 if is_moving else 6) // (2 if point_budget < _LOW_POINT_BUDGET else 1)
        # The grid extends beyond the plot, so that contours close outside the clip.
        margin = 2 * cell
        box = transform.box.adjusted(-margin, -margin, margin, margin)
        bounds = transform.bounds.add_padding(*(margin / abs(transform.scale)).tolist())
        size = math.ceil(box.width() / cell), math.ceil(box.height() / cell)
        levels, classes = compute_heatmap(experiment, input_slice, bounds, size, output)

        paths = {}
        if classes is not None:
            contours = compute_outlines(
                classes,
                bounds,
                lambda points: predict_classes(experiment, predict_points(experiment, input_slice, points), output),
                bisection_count,
            )
            for class_index, loops in contours.items():
                paths[class_index] = make_polyline_path(map(transform.to_screen, loops))
            if experiment.network.outputs[output].activation == STEP.name:
                return cls(box, None, paths)
        opacity = theme.get_theme().tint_strength
        if classes is not None and experiment.is_multiclass:
            return cls(box, convert_to_image(colorize_classes(classes, levels, opacity)), paths)
        return cls(box, convert_to_image(colorize_levels(levels, opacity if classes is not None else 0.55)), paths)

    def paint_regions(self, painter: QPainter, line_width: float = 1.5) -> None:
        colors = theme.get_theme()
        if self.image is not None:
            painter.drawImage(self.box, self.image)
        else:
            painter.fillRect(self.box, theme.mix_colors(colors.card, colors.orange, colors.tint_strength))
            for class_index, path in self.outlines.items():
                color = colors.get_class_color(class_index)
                painter.fillPath(path, theme.mix_colors(colors.card, color, colors.tint_strength))
        for path in self.outlines.values() if line_width else ():
            stroke_path(painter, path, theme.mix_colors(colors.text, colors.card, 0.12).name(), line_width)
