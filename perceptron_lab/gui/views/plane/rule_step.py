from dataclasses import replace

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPainter

from perceptron_lab.arrays import Floats
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import NO_BRUSH, draw_pill, make_pen, make_polyline_path
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.plotting.axes import PlotTransform
from perceptron_lab.gui.plotting.markers import compute_marker_radius, paint_ring
from perceptron_lab.insight.calculation.perceptron_rule import explain_last_update
from perceptron_lab.insight.geometry.decision_lines import compute_decision_paths
from perceptron_lab.translation import _


def paint_rule_step(painter: QPainter, document: Document, transform: PlotTransform) -> None:
    """Paint the perceptron rule's last update: its row, and the line before and after it."""
    experiment, input_slice, colors = document.experiment, document.input_slice, theme.get_theme()
    update = explain_last_update(experiment, document.active_unit)
    if update is None or document.stop_reason:
        return
    painter.save()
    if update.is_mistake and len(experiment.network.layers) == 1:
        states = (replace(experiment, network=network) for network in (update.step.before, update.step.after))
        before, after = (
            [*map(transform.to_screen, compute_decision_paths(state, input_slice, transform.bounds, update.unit))]
            for state in states
        )
        painter.setBrush(NO_BRUSH)
        painter.setPen(make_pen(colors.muted, 1.6, Qt.PenStyle.DashLine))
        painter.drawPath(make_polyline_path(before))
        painter.setPen(make_pen(colors.accent, 2))
        painter.drawPath(make_polyline_path(after))
        if before and not document.is_training:  # The updated line already has a label.
            draw_pill(painter, _compute_label_position(before[0], after, transform), _("before"), colors.muted, 11)
    position = transform.to_screen_point(input_slice.to_points(experiment.data.inputs[[update.step.row]])[0])
    radius = 1.3 * compute_marker_radius(len(experiment.data), transform) + 11
    paint_ring(painter, position, radius, colors.bad if update.is_mistake else colors.good)
    painter.restore()


def _compute_label_position(path: Floats, others: list[Floats], transform: PlotTransform) -> QPointF:
    """Return a position near the midpoint of `path`, away from `others` and inside the plot."""
    midpoint = _compute_midpoint(path)
    offset = midpoint - _compute_midpoint(others[0]) if others else np.zeros(2)
    x, y = (midpoint + offset / max(np.hypot(*offset), 1e-9) * (26, 12)).tolist()
    inner = transform.box.adjusted(30, 12, -30, -12)
    return QPointF(min(max(x, inner.left()), inner.right()), min(max(y, inner.top()), inner.bottom()))


def _compute_midpoint(path: Floats) -> Floats:
    return np.asarray(path[[(len(path) - 1) // 2, len(path) // 2]].mean(axis=0))
