"""Inverted dropout. A mask is a hash of the seed, the step, the row's index in its batch and the unit's index."""

import numpy as np

from perceptron_lab.arrays import Floats
from perceptron_lab.network.activations import Values
from perceptron_lab.network.model import Network
from perceptron_lab.training.row_order import compute_swap_seed

_HASH_BITS = 24  # Integers of this size are exact in float32.


def compute_mask_key(seed: Values, step: Values) -> Values:
    """Return the key of the masks of update `step`. The offset separates it from the row order's seeds."""
    return compute_swap_seed(seed + (1 << 32), step) >> (64 - _HASH_BITS)


def compute_hash(key: Values, row: Values, unit: Values) -> Values:
    """Return a uniform integer of `_HASH_BITS` bits from three uint32 values, with the lowbias32 mixing function."""
    state = (key << 8) + row * 0x9E3779B1 + unit * 0x85EBCA77
    state = (state ^ (state >> 16)) * 0x7FEB352D
    state = (state ^ (state >> 15)) * 0x846CA68B
    return (state ^ (state >> 16)) >> (32 - _HASH_BITS)


def compute_mask(hashes: Values, probability: Values) -> Values:
    """Return 0 for each dropped unit, and 1 / (1 − `probability`) for each kept one."""
    return np.where(hashes < np.floor(probability * 2.0**_HASH_BITS), 0.0, 1 / (1 - probability))


def build_masks(network: Network, row_count: int, probability: float, seed: int, step: int) -> Floats:
    """Return the masks [unit, row] that the compiled loop uses after `step` updates. Inputs and outputs have 1."""
    masks = np.ones((len(network.units), row_count))
    hidden = masks[len(network.inputs) : network.layer_offsets[-2]]
    key = compute_mask_key(np.array([seed], np.uint64), np.uint64(step)).astype(np.uint32)
    units, rows = np.indices(hidden.shape, np.uint32, sparse=True)
    hidden[:] = compute_mask(compute_hash(key, rows, units), probability)
    return masks
