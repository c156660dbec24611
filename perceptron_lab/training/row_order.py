"""The order of the rows in an epoch: a Fisher–Yates shuffle that draws from SplitMix64."""

from functools import lru_cache

import numpy as np

from perceptron_lab.arrays import Ints
from perceptron_lab.network.activations import Values


def _mix_bits(state: Values) -> Values:
    state = (state ^ (state >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> 27)) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> 31)


def compute_swap_seed(seed: Values, epoch: Values) -> Values:
    return _mix_bits(_mix_bits(seed) + epoch)


def compute_swap_index(swap_seed: Values, count: Values) -> Values:
    """Return the random index below `count` that the shuffle's step number `count` swaps with."""
    return (_mix_bits(swap_seed + count * np.uint64(0x9E3779B97F4A7C15)) >> 32) * count >> 32


@lru_cache(maxsize=1)
def _compute_swaps(row_count: int, seed: int, epoch: int) -> tuple[Ints, Ints]:
    """Return the position that each step swaps with, and the sorted keys `position * row_count + step`."""
    counts = np.arange(1, row_count + 1, dtype=np.uint64)
    swaps = compute_swap_index(compute_swap_seed(np.array([seed], np.uint64), np.uint64(epoch)), counts).astype(
        np.int64
    )
    return swaps, np.sort(swaps * row_count + np.arange(row_count))


def compute_batch_rows(row_count: int, seed: int, epoch: int, batch: slice) -> Ints:
    """Return the `batch` slice of the permutation of `row_count` rows that training uses in `epoch`.

    Step i of the shuffle copies position `swaps[i]` to position i, and writes i to `swaps[i]`. Tracing only
    the batch's positions back through those steps avoids a Python loop over a large table.
    """
    swaps, keys = _compute_swaps(row_count, seed, epoch)
    positions: Ints = np.arange(*batch.indices(row_count))
    rows, pending = np.empty_like(positions), np.arange(len(positions))
    step_limits = np.full_like(positions, row_count)
    while len(pending):
        last_keys = keys[np.searchsorted(keys, positions * row_count + step_limits) - 1]
        written_positions, steps = np.divmod(last_keys, row_count)
        is_copied = written_positions != positions
        rows[pending] = steps
        pending, step_limits = pending[is_copied], positions[is_copied]
        positions = swaps[step_limits]
    return rows
