"""Gradient descent on a loss surface: only its two parameters move, and every step uses all of its rows."""

import threading
from concurrent.futures import CancelledError
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from perceptron_lab.arrays import Floats, Ints
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.insight.geometry.loss_surface import Axes
from perceptron_lab.training.passes import run_passes

STEP_COUNT = 200
_MAX_RELATIVE_DISTANCE = 1000  # From the start, in units of its magnitude. A path that goes further has diverged.


class DescentPath(NamedTuple):
    optimizer: str
    points: Floats  # (steps + 1, 2). It ends early if the optimizer diverges.
    losses: Floats  # At each point.

    @property
    def has_diverged(self) -> bool:
        return len(self.points) <= STEP_COUNT


def compute_descent(
    experiment: Experiment, axes: Axes, rows: Ints, optimizer: str, rate: float, cancel_event: threading.Event
) -> DescentPath:
    """Run `optimizer` for `STEP_COUNT` steps from the current values of `axes`, on the mean loss of `rows`.

    Like the surface, the loss has no penalties or dropout. `rate` is constant.
    """
    network, settings = experiment.network, replace(experiment.settings, optimizer=optimizer, sum_rows=False)
    x, targets = experiment.encode_rows(rows), experiment.targets[rows]
    offsets, spec = [network.get_offset(axis) for axis in axes], settings.optimizer_spec
    point, state = network.parameters[offsets], [0.0] * len(spec.state)
    max_magnitude = _MAX_RELATIVE_DISTANCE * max(1.0, float(abs(point).max()))
    points, losses = [], []
    for step in range(1, STEP_COUNT + 2):
        if cancel_event.is_set():
            raise CancelledError
        parameters = network.parameters.copy()
        parameters[offsets] = point
        loss, _buffers, gradient = run_passes(network.with_parameters(parameters), x, targets, settings)
        points.append(point)
        losses.append(loss)
        with np.errstate(all="ignore"):
            point, *state = spec.update(point, gradient[offsets], rate, step, *state, **settings.hyperparameters)
        if not (np.isfinite(loss) and (abs(point) <= max_magnitude).all()):
            break
    return DescentPath(optimizer, np.array(points), np.array(losses))
