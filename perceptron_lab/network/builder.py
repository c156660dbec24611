"""A mutable form of a network: units by layer and a table of links, both keyed by unit id."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike

from perceptron_lab.arrays import Ints
from perceptron_lab.network.layer import Layer, Unit
from perceptron_lab.network.limits import check_size
from perceptron_lab.network.model import Network

# A bias is a link from this source, which every neuron has.
BIAS = -1
LINK = np.dtype([("source", np.int32), ("target", np.int32), ("weight", np.float64), ("frozen", np.bool_)])


def get_next_id(network: Network) -> int:
    return max(network.locations, default=-1) + 1


class NetworkBuilder:
    """Modify `layer_units` and `links`, then call `build_network`. Links must point to later layers."""

    def __init__(self, network: Network) -> None:
        self._original = network
        self.layer_units = [list(units) for units in network.layer_units]
        self._next_id = get_next_id(network)
        ids = _to_id_array(network.units)
        tables = []
        for layer, start in zip(network.layers, network.layer_offsets[1:], strict=False):
            rows, columns = np.nonzero(layer.present)
            table = np.empty(len(rows), LINK)
            table["source"] = np.concatenate([ids[layer.first_source : start], [BIAS]])[rows]
            table["target"] = ids[start + columns]
            table["weight"], table["frozen"] = layer.values[layer.present], layer.frozen[layer.present]
            tables.append(table)
        self.links = np.concatenate(tables)

    def get_ids(self, layer_index: int) -> list[int]:
        return [unit.id for unit in self.layer_units[layer_index]]

    def add_unit(self, layer_index: int, activation: str = "linear", bias: float = 0.0, name: str = "") -> int:
        """Append an unconnected unit to layer `layer_index`, and return its id."""
        return self.add_copy(Unit(0, activation, name), layer_index, bias)

    def add_copy(self, template: Unit, layer_index: int, bias: float = 0.0) -> int:
        unit = replace(template, id=self._next_id)
        self._next_id += 1
        self.layer_units[layer_index].append(unit)
        if self.layer_units[layer_index] is not self.layer_units[0]:
            self.add_links([BIAS], [unit.id], bias)
        return unit.id

    def add_neurons(self, layer_index: int, count: int, activation: str, bias: float = 0.0) -> list[int]:
        """Append `count` unconnected neurons to layer `layer_index`, and return their ids."""
        ids = list(range(self._next_id, self._next_id + count))
        self._next_id += count
        self.layer_units[layer_index] += [Unit(unit_id, activation) for unit_id in ids]
        self.add_links([BIAS], ids, bias)
        return ids

    def remove_units(self, ids: Iterable[int]) -> None:
        removed = set(ids)
        self.layer_units = [[unit for unit in units if unit.id not in removed] for units in self.layer_units]
        touched = np.isin(self.links["source"], list(removed)) | np.isin(self.links["target"], list(removed))
        self.links = self.links[~touched]

    def add_links(self, sources: Sequence[int], targets: Sequence[int], weights: ArrayLike) -> None:
        """Link each of `sources` to each of `targets`, replacing any existing links between them."""
        self.remove_links(sources, targets)
        table = np.zeros((len(sources), len(targets)), LINK)
        table["source"], table["target"], table["weight"] = np.reshape(sources, (-1, 1)), targets, weights
        self.links = np.concatenate([self.links, table.ravel()])

    def remove_links(self, sources: Sequence[int], targets: Sequence[int]) -> None:
        between = np.isin(self.links["source"], sources) & np.isin(self.links["target"], targets)
        self.links = self.links[~between]

    def set_frozen(self, source: int, target: int, frozen: bool) -> None:
        self.links["frozen"][(self.links["source"] == source) & (self.links["target"] == target)] = frozen

    def pop_unit(self, unit_id: int) -> Unit:
        layer, unit = next((units, unit) for units in self.layer_units for unit in units if unit.id == unit_id)
        layer.remove(unit)
        return unit

    def sort_topologically(self) -> None:
        """Move hidden neurons to later layers until all links point forward. The graph must be acyclic."""
        depths = np.zeros(self._next_id + 1, int)  # BIAS (-1) indexes the extra last element.
        for depth, units in enumerate(self.layer_units[:-1]):
            depths[_to_id_array(units)] = depth
        hidden_links = self.links[~np.isin(self.links["target"], self.get_ids(-1))]
        sources, targets = hidden_links["source"], hidden_links["target"]
        while (backward := depths[sources] >= depths[targets]).any():
            np.maximum.at(depths, targets[backward], depths[sources[backward]] + 1)
        hidden: list[list[Unit]] = [[] for _depth in range(depths.max())]
        for units in self.layer_units[1:-1]:
            for unit in units:
                hidden[depths[unit.id] - 1].append(unit)
        self.layer_units[1:-1] = hidden

    def build_network(self) -> Network:
        """Return the network, omitting empty hidden layers."""
        layer_units = [self.layer_units[0], *filter(None, self.layer_units[1:-1]), self.layer_units[-1]]
        offsets = [0, *accumulate(map(len, layer_units))]
        index = np.full(self._next_id + 1, offsets[-1])  # BIAS (-1) indexes the extra last element.
        index[_to_id_array([unit for units in layer_units for unit in units])] = np.arange(offsets[-1])
        sources, targets = index[self.links["source"]], index[self.links["target"]]

        spans = []
        for previous_start, start, stop in zip(offsets, offsets[1:], offsets[2:], strict=False):
            incoming = np.flatnonzero((start <= targets) & (targets < stop))
            spans.append((int(sources[incoming].min(initial=previous_start)), start, stop, incoming))
        weight_count = sum((start - first) * (stop - start) for first, start, stop, _incoming in spans)
        check_size(len(spans), offsets[-1], weight_count)

        layers = []
        for units, (first, start, stop, incoming) in zip(layer_units[1:], spans, strict=True):
            assert ((sources[incoming] < start) | (sources[incoming] == offsets[-1])).all(), "a link points backwards"
            shape = (start - first + 1, stop - start)
            values, present, frozen = np.zeros(shape), np.zeros(shape, bool), np.zeros(shape, bool)
            cell = np.minimum(sources[incoming], start) - first, targets[incoming] - start
            links = self.links[incoming]
            values[cell], present[cell], frozen[cell] = links["weight"], True, links["frozen"]
            layer = Layer(tuple(units), first, values, present, frozen)
            # Reuse unchanged layers, so that undo steps share their memory.
            layers.append(next((old for old in self._original.layers if old == layer), layer))
        return Network(tuple(layer_units[0]), tuple(layers), encoding=self._original.encoding)


def _to_id_array(units: Sequence[Unit]) -> Ints:
    return np.array([unit.id for unit in units], dtype=np.int32)


def transfer_values(source: Network, target: Network) -> Network:
    """Return `target` with the values of `source` for every shared parameter that is not frozen."""
    if source.has_same_structure(target):
        return target.with_parameters(np.where(target.trainable_mask, source.parameters, target.parameters))
    old, new = NetworkBuilder(source), NetworkBuilder(target)
    keys = [builder.links["target"].astype(np.int64) * 2**32 + builder.links["source"] for builder in (old, new)]
    _shared, old_indices, new_indices = np.intersect1d(keys[0], keys[1], assume_unique=True, return_indices=True)
    is_trainable = ~new.links["frozen"][new_indices]
    new.links["weight"][new_indices[is_trainable]] = old.links["weight"][old_indices[is_trainable]]
    return new.build_network()
