"""The fitted curve of a one-input network, and each hidden neuron's contribution."""

from typing import NamedTuple

import numpy as np

from perceptron_lab.arrays import Floats
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.insight.geometry.heatmaps import get_output_scaling, predict_points
from perceptron_lab.insight.geometry.input_slice import Bounds, InputSlice

MAX_CONTRIBUTIONS = 32


class Curves(NamedTuple):
    x: Floats
    outputs: Floats  # (outputs, points)
    contributions: dict[int, Floats]  # By hidden unit id: its output times its weight into `output`.


def compute_curves(
    experiment: Experiment, input_slice: InputSlice, bounds: Bounds, point_count: int, output: int = 0
) -> Curves:
    network, x = experiment.network, np.linspace(bounds.left, bounds.right, point_count)
    points = np.column_stack([x, np.zeros(point_count)])
    signals = network.run_forward(experiment.encode_inputs(input_slice.to_rows(points)))[1]
    links = network.get_parameters(network.outputs[output].id)
    offset, scale = get_output_scaling(experiment, output)  # The offset is the target's mean, if standardized.
    with np.errstate(all="ignore"):
        contributions = {
            link.source: offset + scale * network.get_value(link) * signals[network.get_index(link.source)]
            for link in links[:MAX_CONTRIBUTIONS]
            if link.source is not None and network.locations[link.source][0] > 0
        }
    return Curves(x, predict_points(experiment, input_slice, points).T, contributions)
