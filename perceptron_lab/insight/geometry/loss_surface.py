"""The training loss as a function of two parameters."""

from collections.abc import Iterator
from heapq import nlargest

import numpy as np

from perceptron_lab.arrays import Floats, Ints
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.insight.geometry import input_slice
from perceptron_lab.insight.geometry.input_slice import Bounds
from perceptron_lab.network.builder import NetworkBuilder
from perceptron_lab.network.edits import set_values
from perceptron_lab.network.layer import Parameter
from perceptron_lab.network.model import Network
from perceptron_lab.training.passes import evaluate_rows

Axes = tuple[Parameter, Parameter]
_MAX_MAGNITUDE = 1e100
_MANY_INPUTS = 64


def find_default_axes(network: Network) -> Axes | None:
    """Return the first two parameters of `network`, or None if it has fewer.

    With many inputs, return the first output's two largest: the first pixels of an image rarely affect the loss.
    """
    if len(network.inputs) >= _MANY_INPUTS and network.outputs:
        largest = nlargest(2, network.get_parameters(network.outputs[0].id), lambda item: abs(network.get_value(item)))
        if len(largest) == 2:
            return largest[0], largest[1]
    parameters: list[Parameter] = []
    for unit in network.neurons:
        parameters += network.get_parameters(unit.id)[:2]
        if len(parameters) > 1:
            return parameters[0], parameters[1]
    return None


def compute_loss_rows(
    experiment: Experiment, axes: Axes, bounds: Bounds, resolution: int, rows: Ints
) -> Iterator[Floats]:
    """Yield the mean loss of `rows` over a square grid on `bounds`, one grid row at a time.

    Each grid row takes one forward pass: the varying term w·z enters through an extra input of weight 1.
    """
    x_axis, y_axis = axes
    grid = bounds.build_grid(resolution, resolution).reshape(resolution, resolution, 2)
    builder = NetworkBuilder(set_values(experiment.network, {x_axis: 0.0}))
    builder.add_links([builder.add_unit(0)], [x_axis.target], 1.0)
    probe = builder.build_network()
    x = np.tile(np.column_stack([experiment.encode_rows(rows), np.zeros(len(rows))]), (resolution, 1))
    targets, loss = np.tile(experiment.targets[rows], (resolution, 1)), experiment.settings.get_effective().loss
    for grid_row in grid:
        network = set_values(probe, {y_axis: float(grid_row[0, 1])})
        with np.errstate(all="ignore"):
            if x_axis.source is None:
                z = np.ones(len(rows))
            else:
                z = network.run_forward(x[: len(rows)])[1][network.get_index(x_axis.source)]
            varied = np.column_stack([x[:, :-1], np.outer(grid_row[:, 0], z).ravel()])
            losses = evaluate_rows(network, varied, targets, loss)[1].reshape(resolution, -1).mean(axis=1)
        yield losses


def get_surface_key(network: Network, axes: Axes) -> bytes:
    """Return a cache key of all parameters except `axes`."""
    return set_values(network, dict.fromkeys(axes, 0.0)).parameters.tobytes()


def get_descent_path(experiment: Experiment, axes: Axes) -> Floats:
    """Return the values of `axes` initially, at each earlier checkpoint and now, with shape (points, 2)."""
    checkpoints, epoch = experiment.history.checkpoints, experiment.progress.epoch
    earlier = [checkpoint.network for checkpoint in checkpoints if checkpoint.progress.epoch <= epoch]
    networks = [*filter(None, [experiment.initial_network]), *earlier, experiment.network]
    cells = ((network, [network.find_parameter(axis) for axis in axes]) for network in networks)
    points = [
        [network.layers[cell[0]].values[cell[1]] for cell in axis_cells if cell]
        for network, axis_cells in cells
        if all(axis_cells)
    ]
    return np.array(points).clip(-_MAX_MAGNITUDE, _MAX_MAGNITUDE)


def compute_path_bounds(path: Floats, scale: float = 1.0, min_radius: float = 2.0) -> Bounds:
    """Return square bounds around `path`. Their half-width is at least `scale` times its extent."""
    low, high = path.min(axis=0), path.max(axis=0)
    radius = max(min_radius, scale * float((high - low).max()), 1e-3 * float(abs(path).max()))
    x, y = ((low + high) / 2).tolist()
    return Bounds(x, x, y, y).add_padding(radius, radius)


def round_to_pixel(value: float, bounds: Bounds) -> float:
    """Round `value` to about one pixel of `bounds`."""
    return input_slice.round_to_step(value, min(bounds.width, bounds.height) / 100)
