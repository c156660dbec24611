"""Link geometry: cubic Bézier curves, shape (links, 4, 2), routed around the units."""

from functools import lru_cache

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainterPath

from perceptron_lab.arrays import Bools, Floats

SAMPLE_TS = np.linspace(0, 1, 33)
_MAX_DETOURS = 32  # Routing more links would not make a dense diagram clearer.
# Vertical offsets of the two inner control points, as fractions of the canvas height.
_STEPS = np.linspace(-0.9, 0.9, 25)
_JOINT_BENDS = np.column_stack([_STEPS, _STEPS])
_INDEPENDENT_BENDS = np.stack(np.meshgrid(_STEPS, _STEPS), axis=-1).reshape(-1, 2)


def build_curves(starts: Floats, ends: Floats) -> Floats:
    dx = ends[:, 0] - starts[:, 0]
    bend = np.column_stack([np.where(dx > 0, dx / 2, 40 - dx / 3), 0 * dx])
    return np.stack([starts, starts + bend, ends - bend, ends], axis=1)


def _compute_basis(t: Floats) -> Floats:
    return np.column_stack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])


def evaluate_curves(curves: Floats, t: Floats) -> Floats:
    """Return the points of `curves` at the parameter values `t`, shape (links, len(t), 2)."""
    return np.asarray(_compute_basis(t) @ curves)


@lru_cache(maxsize=2048)  # While a neuron is dragged, only its own links change.
def build_path(*coordinates: float) -> QPainterPath:
    """Build a path from the x and y `coordinates` of four control points."""
    path = QPainterPath(QPointF(*coordinates[:2]))
    path.cubicTo(*coordinates[2:])
    return path


def route_around(curves: Floats, route_mask: Bools, boxes: Floats, caption_height: float, area: QRectF) -> None:
    """Bend the `curves` in `route_mask` in place, minimally, to avoid `boxes` (left, top, right, bottom).

    If possible, also avoid the captions, which extend `caption_height` above and below each box.
    """
    indices = np.flatnonzero(route_mask)[:_MAX_DETOURS]
    selected, padding = curves[indices], np.array([0, -caption_height, 0, caption_height])
    xs, basis = selected[..., 0], _compute_basis(SAMPLE_TS)
    is_near = (boxes[:, 2] > xs.min(axis=1)[:, None]) & (boxes[:, 0] < xs.max(axis=1)[:, None])
    obstacle_masks = is_near & ~_test_containment(selected[:, ::3], boxes).any(axis=2).T
    for i, is_obstacle in zip(indices, obstacle_masks, strict=True):
        obstacles = boxes[is_obstacle]
        if not _test_containment(basis @ curves[i], obstacles + padding).any():
            continue
        bends = area.height() * (_INDEPENDENT_BENDS if len(indices) * len(obstacles) <= 48 else _JOINT_BENDS)
        candidates = np.repeat(curves[i : i + 1], len(bends), axis=0)
        candidates[:, 1:3, 0] += (candidates[:, ::3, 0] - candidates[:, 1:3, 0]) / 2  # Widen the arc.
        candidates[:, 1:3, 1] += bends
        points = basis @ candidates
        is_outside = (points[..., 1] < area.top()) | (points[..., 1] > area.bottom())
        on_box = _test_containment(points, obstacles).any(axis=0)
        on_caption = _test_containment(points, obstacles + padding).any(axis=0) if caption_height else on_box
        costs = 20 * (on_box | is_outside) + on_caption
        curves[i] = candidates[(costs.sum(axis=1) + abs(bends).sum(axis=1) / area.height()).argmin()]


def count_overlaps(curves: Floats, ts: Floats, size: tuple[float, float]) -> Floats:
    """Count the curves under a label of `size` at each of `ts` on each curve, shape (links, len(ts))."""
    labels, points = evaluate_curves(curves, ts)[:, :, None, None], evaluate_curves(curves, SAMPLE_TS[::2])
    dx, dy = abs(labels[..., 0] - points[..., 0]), abs(labels[..., 1] - points[..., 1])
    is_under = (dx < size[0] / 2) & (dy < size[1] / 2 + 2)
    return np.asarray(is_under.any(axis=3).sum(axis=2), float)


def _test_containment(points: Floats, boxes: Floats) -> Bools:
    """Return whether each of `boxes` contains each of `points`, shape (len(boxes), *points.shape[:-1])."""
    x, y = points[..., 0].copy(), points[..., 1].copy()  # Contiguous arrays compare several times faster.
    left, top, right, bottom = boxes.T.reshape(4, len(boxes), *[1] * x.ndim)
    return np.asarray((left <= x) & (x <= right) & (top <= y) & (y <= bottom))


def compute_distances(points: Floats, position: QPointF) -> Floats:
    """Return the distance from `position` to each polyline in `points`, shape (links, samples, 2)."""
    starts, steps = points[:, :-1] - (position.x(), position.y()), np.diff(points, axis=1)
    ts = (-(starts * steps).sum(axis=2) / (np.square(steps).sum(axis=2) + 1e-9)).clip(0, 1)
    return np.asarray(np.linalg.norm(starts + ts[..., None] * steps, axis=2).min(axis=1))
