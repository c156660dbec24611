"""Whether the perceptron rule, which trains only the output layer, can converge."""

import numpy as np

from perceptron_lab.arrays import Bools, Floats
from perceptron_lab.data.images.dataset import PixelRows
from perceptron_lab.data.tables.limits import MAX_CELLS
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.training.separability import separating_line
from perceptron_lab.training.stops import Stop


def check_perceptron_feasibility(experiment: Experiment) -> Stop:
    """Return `Stop.NOT_YET` if the trainable output weights can classify every training row correctly."""
    network, rows = experiment.network, experiment.splits.train
    layer, inputs = network.layers[-1], experiment.input_rows
    if isinstance(inputs, PixelRows) and len(rows) * len(layer.values) > MAX_CELLS:  # The solver needs gigabytes.
        return Stop.NOT_YET
    sources = slice(layer.first_source, network.layer_offsets[-2])
    layer_inputs = np.ones((len(rows), len(layer.values)))  # The last column is the bias's input.
    for block in network.split_rows(len(rows)):
        layer_inputs[block, :-1] = network.run_forward(inputs[rows[block]])[1][sources].T
    if not np.isfinite(layer_inputs).all():
        return Stop.NOT_YET
    for index, fires in enumerate(experiment.targets[rows].T > 0):
        present, frozen = layer.present[:, index], layer.frozen[:, index]
        if separating_line(layer_inputs[:, present], fires) is None:
            return Stop.INSEPARABLE
        offset = layer_inputs[:, frozen] @ layer.values[frozen, index]
        if frozen.any() and not _is_feasible_with_offset(layer_inputs[:, present & ~frozen], offset, fires):
            return Stop.FROZEN
    return Stop.NOT_YET


def _is_feasible_with_offset(free_inputs: Floats, offset: Floats, fires: Bools) -> bool:
    """Return whether some w makes free_inputs·w + offset positive on exactly the rows in `fires`.

    Then (w, 1) has a positive dot product with each signed row and with the last axis, so a hyperplane
    separates them all from the origin.
    """
    signed = np.column_stack([free_inputs, offset]) * np.where(fires, 1, -1)[:, None]
    signed = signed[fires | signed.any(axis=1)]  # An all-zero negative row is always correct.
    points = np.vstack([np.zeros(signed.shape[1]), np.eye(signed.shape[1])[-1], signed])
    return separating_line(points, np.arange(len(points)) > 0) is not None
