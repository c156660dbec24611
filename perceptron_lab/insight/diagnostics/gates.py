from functools import cache, lru_cache

import numpy as np

from perceptron_lab.arrays import Bools, Floats
from perceptron_lab.data.images.dataset import PixelRows
from perceptron_lab.data.truth_tables import MAX_INPUTS, build_bit_rows
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.network.activations import SIGMOID, STEP
from perceptron_lab.network.forward import snap_to_zero

_MAX_UNITS = 64  # Larger networks are not analyzed.
_MIN_MARGIN = 0.1  # Minimum distance from ½ for a sigmoid output to count as binary.
_get_bit_rows = cache(build_bit_rows)


@lru_cache(maxsize=2)
def identify_gates(experiment: Experiment) -> dict[int, str]:
    """Return gate names by unit id. Each describes a neuron on its own binarized inputs, so none is XOR."""
    network = experiment.network
    if len(network.units) > _MAX_UNITS:
        return {}
    is_binary = np.array([unit.activation == STEP.name and not unit.muted for unit in network.units], bool)
    is_binary[: len(network.inputs)] = _find_binary_inputs(experiment)
    if not (is_binary.any() or experiment.data.is_truth_table):
        return {}
    table = network.run_forward(experiment.inputs)[1] if experiment.data.is_truth_table else None
    if table is not None:
        is_sigmoid = np.array([unit.activation == SIGMOID.name and not unit.muted for unit in network.units])
        is_binary |= is_sigmoid & (abs(table - 0.5) >= _MIN_MARGIN).all(axis=1)
    names = {}
    for layer in network.layers:
        for unit, values in zip(layer.units, layer.values.T, strict=True):
            (nonzero,) = values[:-1].nonzero()
            sources, index = layer.first_source + nonzero, network.get_index(unit.id)
            if unit.muted or unit.activation not in (STEP.name, SIGMOID.name):
                continue
            if not (0 < len(nonzero) <= MAX_INPUTS and is_binary[sources].all()):
                continue
            outputs = _compute_outputs(unit.activation, values[nonzero], values[-1])
            if table is not None:  # Binarizing the inputs must not change the output on any row.
                rows = 2 ** np.arange(len(nonzero))[::-1] @ (table[sources] > 0.5)
                if not np.array_equal(outputs[rows] > 0.5, table[index] > 0.5):
                    continue
            if name := _match_gate(outputs):
                names[unit.id], is_binary[index] = name, True
    return names


def _find_binary_inputs(experiment: Experiment) -> Bools:
    """Return a mask of the 0/1 inputs. Checking 64 rows first usually avoids scanning a large table."""

    def find_binary_columns(rows: Floats) -> Bools:
        return np.asarray(((rows == 0) | (rows == 1)).all(axis=0))

    head_mask = find_binary_columns(experiment.encode_rows(slice(64)))
    if isinstance(inputs := experiment.input_rows, PixelRows):  # Pixels are intensities, even where all are 0.
        return np.zeros_like(head_mask)
    return find_binary_columns(inputs) if head_mask.any() else head_mask


def _compute_outputs(activation: str, weights: Floats, bias: float) -> Floats:
    bits = _get_bit_rows(len(weights))
    with np.errstate(all="ignore"):
        pre_activations = snap_to_zero(bits @ weights + bias, bits @ abs(weights) + abs(bias))
        return np.asarray((STEP if activation == STEP.name else SIGMOID).function(pre_activations))


def _match_gate(outputs: Floats) -> str | None:
    if not abs(outputs - 0.5).min() >= _MIN_MARGIN:
        return None
    return _build_truth_tables(len(outputs).bit_length() - 1).get((outputs > 0.5).tobytes())


@cache
def _build_truth_tables(input_count: int) -> dict[bytes, str]:
    ones = build_bit_rows(input_count).sum(axis=1)
    if input_count == 1:
        return {(ones == 0).tobytes(): "NOT"}
    tables = {"AND": ones == input_count, "NAND": ones < input_count, "OR": ones > 0, "NOR": ones == 0}
    if input_count == 3:
        tables["MAJORITY"] = ones > 1
    return {table.tobytes(): name for name, table in tables.items()}
