"""Maps the data and the input grid to the outputs of two hidden neurons."""

from dataclasses import dataclass

import numpy as np

from perceptron_lab.arrays import Floats, Ints, sample_rows
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.insight.geometry.decision_lines import Line, get_decision_level
from perceptron_lab.insight.geometry.folding import fold_network
from perceptron_lab.insight.geometry.input_slice import Bounds, InputSlice, add_margin, project_dataset
from perceptron_lab.network.activations import ACTIVATIONS, SOFTMAX
from perceptron_lab.network.layer import Parameter
from perceptron_lab.network.model import Network
from perceptron_lab.numerals import format_significant
from perceptron_lab.translation import _

MAX_ROWS, GRID_LINES, _GRID_POINTS = 500, 9, 49
_MAX_ANNOTATED_ROWS, _MAX_PAIR_WORK = 32, 50_000_000


def find_default_pair(network: Network) -> tuple[int, int] | None:
    """Return the first two unit ids of the last hidden layer that has at least two."""
    candidates = [layer.units for layer in network.layers[:-1] if len(layer.units) > 1]
    return (candidates[-1][0].id, candidates[-1][1].id) if candidates else None


def find_informative_pair(experiment: Experiment) -> tuple[int, int] | None:
    """Return the two units in the layer of `find_default_pair` from which a linear model best predicts the targets."""
    network, rows, pair = experiment.network, experiment.splits.train, find_default_pair(experiment.network)
    if pair is None or not (experiment.fits_data and len(rows)):
        return pair
    ids = [unit.id for unit in network.layer_units[network.locations[pair[0]][0]]]
    rows = rows[sample_rows(len(rows), min(max(_MAX_PAIR_WORK // len(network.parameters), 16), MAX_ROWS))]
    z = _compute_outputs(network, experiment.encode_rows(rows))[[network.get_index(unit_id) for unit_id in ids]]
    z, targets = z - z.mean(axis=1, keepdims=True), experiment.targets[rows]
    chosen: list[int] = []
    for _axis in range(2):  # Forward selection.
        z = z / np.linalg.norm(z, axis=1, keepdims=True).clip(1e-6)
        gains = np.square(z @ targets).sum(axis=1)
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        z = z - np.outer(z @ z[chosen[-1]], z[chosen[-1]])
    return ids[min(chosen)], ids[max(chosen)]


def find_next_neuron(network: Network, pair: tuple[int, int], preferred: int | None) -> int | None:
    """Return the later neuron with the most links from `pair`; `preferred` breaks ties."""
    layer_index = max(network.locations[unit_id][0] for unit_id in pair)
    later = [unit.id for layer in network.layer_units[layer_index + 1 : layer_index + 3] for unit in layer]

    def compute_rank(unit_id: int) -> tuple[int, bool]:
        return sum(bool(network.find_parameter(Parameter(source, unit_id))) for source in pair), unit_id == preferred

    best = max(later, key=compute_rank, default=None)
    return best if best is not None and compute_rank(best)[0] else None


@dataclass(frozen=True)
class HiddenSpace:
    pair: tuple[int, int]
    next_neuron: int | None
    rows: Ints  # Indices of the sampled rows.
    points: tuple[Floats, Floats]  # In input space and in hidden space.
    grid: tuple[Floats, Floats]  # Likewise, each (lines, points, 2).
    bounds: Bounds
    line: Line | None  # The decision line of `next_neuron`.
    has_fixed_inputs: bool  # Whether `next_neuron` has other inputs, fixed at their means.


def describe_overlaps(experiment: Experiment, space: HiddenSpace) -> dict[int, str]:
    """Return a caption, by first row index, for each point of `space` that several rows map to."""
    if len(space.rows) > _MAX_ANNOTATED_ROWS:
        return {}
    rows_by_point: dict[tuple[float, ...], list[int]] = {}
    for row, point in zip(space.rows.tolist(), space.points[1].tolist(), strict=True):
        rows_by_point.setdefault(tuple(point), []).append(row)
    captions = {}
    for rows in rows_by_point.values():
        x = experiment.data.inputs[rows]
        if len(rows) == 2 and experiment.data.is_truth_table:
            first, second = (f"({', '.join(map(format_significant, values))})" for values in x)
            captions[rows[0]] = _("{first} and {second} both land here").format(first=first, second=second)
        elif len(rows) > 1:
            captions[rows[0]] = _("{count} rows land here").format(count=len(rows))
    return captions


def _compute_outputs(network: Network, inputs: Floats) -> Floats:
    return np.nan_to_num(network.run_forward(inputs)[1]).clip(-1e100, 1e100)


def compute_hidden_space(
    experiment: Experiment, input_slice: InputSlice, pair: tuple[int, int], preferred: int | None, output: int = 0
) -> HiddenSpace:
    network, data, extent = experiment.network, experiment.data, input_slice.extent
    next_id, rows = find_next_neuron(network, pair, preferred), sample_rows(len(data), MAX_ROWS)
    u, v = np.meshgrid(np.linspace(0, 1, GRID_LINES), np.linspace(0, 1, _GRID_POINTS), indexing="ij")
    fractions = np.concatenate([np.stack([u, v], axis=-1), np.stack([v, u], axis=-1)])
    grid = fractions * (extent.width, extent.height) + (extent.left, extent.bottom)
    outputs, folded = _compute_outputs(network, experiment.encode_rows(rows)), fold_network(experiment, input_slice)
    grid_points, grid_network = grid.reshape(-1, 2), folded or network
    grid_inputs = grid_points if folded else experiment.encode_inputs(input_slice.to_rows(grid_points))
    grid_outputs = _compute_outputs(grid_network, grid_inputs)[[grid_network.get_index(unit_id) for unit_id in pair]]
    mapped = np.hstack([outputs[[network.get_index(unit_id) for unit_id in pair]], grid_outputs]).T

    line, others = None, []
    if next_id is not None and network.get_unit(next_id).activation != SOFTMAX.name:
        weights = {link.source: network.get_value(link) for link in network.get_parameters(next_id)}
        offset = weights.pop(None) - get_decision_level(experiment, next_id)
        a, b = (weights.pop(unit_id, 0.0) for unit_id in pair)
        others = [(source, w) for source, w in weights.items() if w and source is not None]
        means = (outputs.sum(axis=1) / max(len(rows), 1)).tolist()
        if not (data.is_regression and network.get_unit(next_id) in network.outputs):
            line = Line(a, b, offset + sum(w * means[network.get_index(source)] for source, w in others))

    limits: list[float] = []
    for unit_id, values in zip(pair, mapped.T, strict=True):
        low, high = ACTIVATIONS[network.get_unit(unit_id).activation].bounds or (values.min(), values.max())
        limits += add_margin(*add_margin(float(low), float(high)))
    has_one_axis = len(input_slice.axes) == 1
    original = project_dataset(data, input_slice, output) if has_one_axis else input_slice.to_points(data.inputs)
    points, grids = (original[rows], mapped[: len(rows)]), (grid, mapped[len(rows) :].reshape(grid.shape))
    return HiddenSpace(pair, next_id, rows, points, grids, Bounds(*limits), line, bool(line and others))
