"""Resizes hidden layers on their matrices. `NetworkBuilder` would take a second for millions of links."""

from collections.abc import Sequence
from itertools import accumulate, count

import numpy as np

from perceptron_lab.arrays import Ints
from perceptron_lab.network import growth
from perceptron_lab.network.builder import get_next_id
from perceptron_lab.network.layer import Layer, Unit
from perceptron_lab.network.limits import check_dense_size, check_size
from perceptron_lab.network.model import Network

_BLOCK_CELLS = 32_768  # Sampling in blocks keeps the temporary arrays in the cache.


def resize_hidden_layers(
    network: Network, sizes: Sequence[int], initializer: str | None = None, seed: int = 0
) -> Network:
    """Return `network` with hidden layers of `sizes`. Layers and neurons are added and removed at the end.

    New weights come from `initializer`. Without one, they are as in `growth.add_neuron` and `growth.add_layer`.
    """
    all_sizes = [len(network.inputs), *sizes, len(network.outputs)]
    check_dense_size(all_sizes)
    old_sizes = [len(layer.units) for layer in network.layers[:-1]]
    if len(old_sizes) > len(sizes):  # Removing a layer takes time for each link, so shrink the others first.
        network = resize_hidden_layers(network, [*map(min, old_sizes, sizes, strict=False), *old_sizes[len(sizes) :]])
    while len(network.layers) > len(sizes) + 1:
        network = growth.remove_layer(network)
    sample, offsets = growth.create_sampler(network, initializer or "xavier", seed), [0, *accumulate(all_sizes)]
    inserted = [None] * (len(sizes) + 1 - len(network.layers))
    layer_units, layers, weight_count = _resize_units(network, sizes), [], 0
    for k, old in enumerate([*network.layers[:-1], *inserted, network.layers[-1]], start=1):
        units, (source_count, size) = layer_units[k], all_sizes[k - 1 : k + 1]
        sources = _map_sources(network, all_sizes, k) if old else np.zeros(0, int)
        is_linked = old.present[:-1, :size].any(axis=1) & (sources >= 0) if old else np.zeros(0, bool)
        first = int(sources[is_linked].min(initial=offsets[k - 1]))
        weight_count += (offsets[k] - first) * size
        check_size(len(all_sizes) - 1, offsets[-1], weight_count)

        shape, adjacent_rows = (offsets[k] - first + 1, size), slice(offsets[k - 1] - first, -1)
        values, present, frozen = np.zeros(shape), np.zeros(shape, bool), np.zeros(shape, bool)
        present[adjacent_rows.start :] = True
        kept_count = min(size, len(old.units) if old else source_count)
        first_sampled = 0 if initializer else kept_count
        for block in np.array_split(values[adjacent_rows, first_sampled:], 1 + values.size // _BLOCK_CELLS):
            block[:] = sample((len(block), size - first_sampled), source_count, size)
        if old:
            old_rows = np.append(np.flatnonzero(sources >= first), -1)  # The last row holds the biases.
            rows = np.append(sources[old_rows[:-1]] - first, -1)
            for matrix, old_matrix in ((values, old.values), (present, old.present), (frozen, old.frozen)):
                matrix[rows, :kept_count] = old_matrix[old_rows, :kept_count]
        elif not initializer:
            weight, values[-1, :kept_count] = growth.compute_identity_parameters(units[0].activation)
            np.fill_diagonal(values[:kept_count, :kept_count], weight)
        layer = Layer(units, first, values, present, frozen)
        layers.append(old if old and old == layer else layer)  # Undo steps share the memory of unchanged layers.
    return Network(network.inputs, tuple(layers), encoding=network.encoding)


def _resize_units(network: Network, sizes: Sequence[int]) -> list[tuple[Unit, ...]]:
    """Return the units of every layer, with hidden layers of `sizes`."""
    ids, layer_units = count(get_next_id(network)), [network.inputs]
    for k, size in enumerate(sizes, start=1):
        kept = network.layer_units[k][:size] if k < len(network.layers) else ()
        if kept or k > 1:
            activation = (kept or layer_units[-1])[-1].activation
        else:
            activation = growth.choose_layer_activation(network, k)
        layer_units.append((*kept, *(Unit(next(ids), activation) for _index in range(size - len(kept)))))
    return [*layer_units, network.outputs]


def _map_sources(network: Network, all_sizes: list[int], layer_index: int) -> Ints:
    """Return the new unit index of each old source of the layer that moves to `layer_index`, or −1 if removed.

    The outputs read the last inserted layer instead of the layer that was before them.
    """
    old_index, offsets = min(layer_index, len(network.layers)), [0, *accumulate(all_sizes)]
    indices = []
    for k, units in enumerate(network.layer_units[:old_index]):
        new_index = layer_index - 1 if k == old_index - 1 else k
        positions = np.arange(len(units))
        indices.append(np.where(positions < min(all_sizes[k : new_index + 1]), offsets[new_index] + positions, -1))
    return np.concatenate(indices)[network.layers[old_index - 1].first_source :]
