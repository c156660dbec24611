from dataclasses import dataclass
from itertools import chain

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter

from perceptron_lab.arrays import Floats
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import (
    draw_rounded_rect,
    draw_text,
    make_centered_rect,
    make_pen,
    make_polyline_path,
    measure_text,
)
from perceptron_lab.gui.plotting.axes import PlotTransform
from perceptron_lab.gui.views.plane.overlays import clamp_rect
from perceptron_lab.gui.views.plane.scene import PlotScene
from perceptron_lab.insight.diagnostics.gates import identify_gates
from perceptron_lab.insight.geometry.decision_lines import Line, compute_decision_paths, compute_line, find_line_units

MAX_LINE_COUNT, _MAX_LABEL_COUNT, _ARROW_LENGTH, _MIN_HANDLE_LENGTH = 32, 4, 28, 60
_MAX_OBSTACLE_COUNT, _CLEARANCE = 300, 13  # Points that a label avoids, and the margin in pixels.
_LABEL_FRACTIONS = (0.35, 0.65, 0.27, 0.73, 0.43, 0.57, 0.2, 0.8, 0.07, 0.93)  # In order of preference.


@dataclass(frozen=True)
class Segment:
    """The visible part of a line, in pixels."""

    start: Floats
    end: Floats
    normal: Floats  # Unit vector toward the positive side.

    @classmethod
    def from_line(cls, line: Line | None, transform: PlotTransform) -> Segment | None:
        ends = None if line is None else line.clip_to_bounds(transform.bounds)
        if line is None or ends is None:
            return None
        normal = np.array(line[:2]) / max(abs(line.a), abs(line.b)) / transform.scale
        start, end = sorted(transform.to_screen(ends), key=lambda point: point[0] + 2 * point[1])
        return cls(start, end, normal / np.hypot(*normal))

    def get_point(self, fraction: float) -> Floats:
        return self.start + (self.end - self.start) * fraction

    @property
    def handles(self) -> list[Floats]:
        """Positions inset from the ends, where they do not cover a truth table's points."""
        length = np.hypot(*(self.end - self.start))
        return [self.get_point(0.15), self.get_point(0.85)] if length > _MIN_HANDLE_LENGTH else []

    def compute_distance(self, position: Floats) -> float:
        return abs(float((position - self.start) @ self.normal))


def get_visible_line_ids(experiment: Experiment, selected_ids: set[int], shows_all: bool) -> list[int]:
    """Return the ids of the neurons whose lines are painted, with `selected_ids` last."""
    ids = find_line_units(experiment)
    others = [unit_id for unit_id in ids[:MAX_LINE_COUNT] if unit_id not in selected_ids] if shows_all else []
    return [*others, *[unit_id for unit_id in ids if unit_id in selected_ids][:MAX_LINE_COUNT]]


def paint_lines(painter: QPainter, scene: PlotScene, transform: PlotTransform) -> None:
    experiment, input_slice, selected_ids = scene.experiment, scene.input_slice, scene.selected_ids
    colors, ids = theme.get_theme(), get_visible_line_ids(experiment, selected_ids, scene.options.shows_lines)
    faint_pen = make_pen(theme.with_alpha(colors.text, 0.55 if len(ids) <= 3 else 0.22), 0)
    for is_selected, line_pen in ((False, faint_pen), (True, make_pen(colors.accent, 2.4))):
        group = [unit_id for unit_id in ids if (unit_id in selected_ids) == is_selected]
        paths = (compute_decision_paths(experiment, input_slice, transform.bounds, unit_id) for unit_id in group)
        painter.strokePath(make_polyline_path(map(transform.to_screen, chain.from_iterable(paths))), line_pen)


def format_line_label(experiment: Experiment, unit_id: int) -> str:
    name, gate = experiment.names[unit_id], identify_gates(experiment).get(unit_id)
    return f"{name} · {gate}" if gate and gate != name else name


def paint_labels(
    painter: QPainter, scene: PlotScene, transform: PlotTransform, positions: Floats, occupied: list[QRectF]
) -> None:
    colors, font = theme.get_theme(), theme.get_font(12, bold=True)
    for unit_id, box in layout_labels(scene, transform, positions, occupied).items():
        draw_rounded_rect(painter, box, 5, theme.with_alpha(colors.card, 0.85))
        color = colors.accent if unit_id in scene.selected_ids else colors.text
        draw_text(painter, box.adjusted(4, 0, -4, 0), format_line_label(scene.experiment, unit_id), color, font)


def layout_labels(
    scene: PlotScene, transform: PlotTransform, positions: Floats, occupied: list[QRectF]
) -> dict[int, QRectF]:
    """Position each label by its line, minimizing overlap with `occupied`, `positions` and lines."""
    experiment, input_slice, selected_ids = scene.experiment, scene.input_slice, scene.selected_ids
    shows_all = scene.options.shows_lines
    has_few_lines = experiment.data.is_truth_table and len(experiment.network.layers[0].units) <= _MAX_LABEL_COUNT
    labeled_ids = get_visible_line_ids(experiment, selected_ids, shows_all and has_few_lines)[::-1][:_MAX_LABEL_COUNT]
    if not labeled_ids:
        return {}
    segments = {
        unit_id: segment
        for unit_id in get_visible_line_ids(experiment, selected_ids, shows_all)[-2 * _MAX_LABEL_COUNT :]
        if (segment := Segment.from_line(compute_line(experiment, input_slice, unit_id), transform))
    }
    handles = [
        point
        for unit_id, segment in segments.items()
        if unit_id in selected_ids
        for point in (*segment.handles, segment.get_point(0.5) + _ARROW_LENGTH / 2 * segment.normal)
    ]
    obstacles = np.vstack([positions[:: len(positions) // _MAX_OBSTACLE_COUNT + 1], *handles])
    labels: dict[int, QRectF] = {}
    for unit_id in filter(segments.__contains__, labeled_ids):
        segment = segments[unit_id]
        width = measure_text(format_line_label(experiment, unit_id), theme.get_font(12, True))
        half = np.array([min(width, 160) / 2 + 4, 8.5])
        offset = segment.normal * (abs(segment.normal) @ half + 4)
        anchors = segment.start + (segment.end - segment.start) * np.array(_LABEL_FRACTIONS)[:, None]
        candidates = (anchors[:, None] + np.array([-offset, offset])).reshape(-1, 2).tolist()
        size = (2 * half).tolist()
        boxes = [clamp_rect(make_centered_rect(QPointF(x, y), *size), transform.box) for x, y in candidates]
        centers = np.array([box.center().toTuple() for box in boxes])
        near_x, near_y = (abs(centers[:, [k]] - obstacles[:, k]) < half[k] + _CLEARANCE for k in (0, 1))
        costs = 2 * (near_x & near_y).sum(axis=1)
        for other in segments.values():
            costs += abs((centers - other.start) @ other.normal) < abs(other.normal) @ half + 1
        costs += [100 * any(map(box.intersects, [*occupied, *labels.values()])) for box in boxes]
        labels[unit_id] = boxes[int(costs.argmin())]
    return labels


def paint_arrow(painter: QPainter, segment: Segment) -> None:
    """Paint the normal of `segment` from its midpoint toward the positive side."""
    base, normal = segment.get_point(0.5), segment.normal
    tip, tangent = base + _ARROW_LENGTH * normal, np.array([normal[1], -normal[0]])
    head = np.array([tip - 7 * normal + 5 * tangent, tip, tip - 7 * normal - 5 * tangent])
    painter.strokePath(make_polyline_path([np.array([base, tip]), head]), make_pen(theme.get_theme().accent, 2))


def paint_handles(
    painter: QPainter, scene: PlotScene, transform: PlotTransform, unit_id: int, has_handles: bool
) -> None:
    if segment := Segment.from_line(compute_line(scene.experiment, scene.input_slice, unit_id), transform):
        paint_arrow(painter, segment)
        painter.setPen(make_pen(theme.get_theme().accent, 2))
        painter.setBrush(QColor("white"))
        for handle in segment.handles if has_handles and not scene.is_curve else []:
            painter.drawEllipse(QPointF(*handle.tolist()), 5.5, 5.5)
