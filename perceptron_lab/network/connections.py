"""Graph edits. Neurons move between layers as their links require, so any acyclic graph can be built."""

import re
from collections.abc import Collection
from dataclasses import replace
from itertools import count

import numpy as np

from perceptron_lab.arrays import Bools
from perceptron_lab.errors import LabError
from perceptron_lab.network.activations import LINEAR, SIGMOID, SOFTMAX, STEP
from perceptron_lab.network.builder import BIAS, NetworkBuilder
from perceptron_lab.network.edits import set_activation, set_values, update_units
from perceptron_lab.network.gates import GATES
from perceptron_lab.network.growth import sample_small_weights
from perceptron_lab.network.layer import Parameter, Unit
from perceptron_lab.network.limits import MAX_UNITS
from perceptron_lab.network.model import Network
from perceptron_lab.translation import _, ngettext


def find_downstream_units(network: Network, unit_id: int) -> Bools:
    """Return a mask of the `network.units` reachable from `unit_id`, itself included."""
    reached: Bools = np.arange(len(network.units)) == network.get_index(unit_id)
    for layer, start in zip(network.layers, network.layer_offsets[1:], strict=False):
        incoming = layer.present[:-1][reached[layer.first_source : start]]
        reached[start : start + len(layer.units)] |= incoming.any(axis=0)
    return reached


def find_source_units(network: Network) -> Bools:
    """Return a mask of the `network.units` that have an outgoing link."""
    is_source = np.zeros(len(network.units), bool)
    for layer, start in zip(network.layers, network.layer_offsets[1:], strict=False):
        is_source[layer.first_source : start] |= layer.present[:-1].any(axis=1)
    return is_source


def count_missing_links(network: Network, unit_id: int) -> int:
    """Return the number of incoming links that the preset gate `unit_id` still lacks."""
    unit = network.get_unit(unit_id)
    if unit.gate not in GATES or unit.activation != STEP.name:
        return 0
    return max(0, len(GATES[unit.gate].weights) + 1 - len(network.get_parameters(unit_id)))


def get_gate_weight(network: Network, unit_id: int) -> float | None:
    """Return the weight of a new link into the gate `unit_id`, or None if it is complete and modified."""
    unit = network.get_unit(unit_id)
    if unit.gate not in GATES or unit.activation != STEP.name:
        return None
    gate = GATES[unit.gate]
    if missing_count := count_missing_links(network, unit_id):
        return gate.weights[-missing_count]
    *weights, bias = map(network.get_value, network.get_parameters(unit_id))
    return gate.weights[-1] if bias == gate.bias and set(weights) <= set(gate.weights) else None


def check_link(network: Network, source: int, target: int) -> None:
    if network.locations[target][0] == 0:
        raise LabError(_("An input takes its value from the data. End the link on a neuron."))
    if network.find_parameter(Parameter(source, target)):
        raise LabError(_("These two are already linked. Change that link's weight instead."))
    if find_downstream_units(network, target)[network.get_index(source)]:
        raise LabError(_("That would make a loop: a neuron would need its own output. Link to another neuron."))


def add_link(network: Network, source: int, target: int, weight: float | None = None) -> Network:
    """Link `source` to `target`. If `source` was an output, the sink of the new path replaces it."""
    check_link(network, source, target)
    if weight is None:
        weight = get_gate_weight(network, target)
    if weight is None:
        parameter_count = len(network.get_parameters(target))
        weight = float(sample_small_weights(network, parameter_count, 1, source * MAX_UNITS + target)[-1, 0])
    builder = NetworkBuilder(network)
    builder.add_links([source], [target], weight)
    layer_index, index = network.locations[source]
    if layer_index == len(network.layers):
        _move_to_hidden(builder, source)
        is_sink = find_downstream_units(network, target) & ~find_source_units(network)
        sinks = np.flatnonzero(is_sink[: network.layer_offsets[-2]])
        if len(sinks):
            sink = network.units[sinks[-1]]
            _move_to_outputs(builder, sink.id, index)
            if network.get_value(Parameter(None, source)) == 0:  # Otherwise it was trained or set by hand.
                _swap_role_activations(builder, network.get_unit(source), sink)
    return _build_network(builder)


def _swap_role_activations(builder: NetworkBuilder, old_output: Unit, new_output: Unit) -> None:
    """Swap the two activations if each is typical of the role that its neuron had."""
    typical_outputs = SIGMOID.name, SOFTMAX.name, LINEAR.name
    if old_output.activation in typical_outputs and new_output.activation not in (*typical_outputs, STEP.name):
        swapped = {
            old_output.id: replace(old_output, activation=new_output.activation),
            new_output.id: replace(new_output, activation=old_output.activation, muted=False),
        }
        builder.layer_units = [[swapped.get(unit.id, unit) for unit in units] for units in builder.layer_units]


def remove_link(network: Network, link: Parameter) -> Network:
    network.locate_parameter(link)
    assert link.source is not None
    builder = NetworkBuilder(network)
    builder.remove_links([link.source], [link.target])
    return builder.build_network()


def move_link(network: Network, link: Parameter, source: int, target: int) -> Network:
    """Move `link`. It keeps its weight, unless `target` is a preset gate that supplies one."""
    if link == (source, target):
        return network
    takes_gate_weight = target != link.target and get_gate_weight(network, target) is not None
    weight = None if takes_gate_weight else network.get_value(link)
    builder = NetworkBuilder(add_link(remove_link(network, link), source, target, weight))
    builder.set_frozen(source, target, network.is_frozen(link))
    return builder.build_network()


def create_gate_unit(gate: str) -> Unit:
    return Unit(0, STEP.name, gate=gate)


def check_gate(network: Network, unit_id: int, gate: str) -> None:
    count, max_count = len(network.get_parameters(unit_id)) - 1, len(GATES[gate].weights)
    if count > max_count:
        text = ngettext(
            "{gate} takes {n} link in, and this neuron has {count}. Click a link and press Delete first.",
            "{gate} takes {n} links in, and this neuron has {count}. Click a link and press Delete first.",
            max_count,
        )
        raise LabError(text.format(gate=gate, n=max_count, count=count))


def convert_to_gate(network: Network, unit_id: int, gate: str) -> Network:
    """Make neuron `unit_id` the preset `gate`. Its incoming links take the gate's weights."""
    check_gate(network, unit_id, gate)
    *links, bias = network.get_parameters(unit_id)
    values = {**dict(zip(links, GATES[gate].weights, strict=False)), bias: GATES[gate].bias}
    network = update_units(set_activation(network, [unit_id], STEP.name), [unit_id], gate=gate)
    return set_values(network, values)


def add_unconnected_neuron(network: Network, template: Unit, is_output: bool) -> Network:
    builder = NetworkBuilder(network)
    new_id = _add_hidden(builder, template)
    if is_output:
        _move_to_outputs(builder, new_id, len(network.outputs))
    return _build_network(builder)


def insert_on_link(network: Network, template: Unit, link: Parameter) -> Network:
    """Split `link` with a copy of `template`. The outgoing half keeps the link's weight."""
    assert link.source is not None
    builder = NetworkBuilder(remove_link(network, link))
    new_id = _add_hidden(builder, template)
    builder.add_links([link.source], [new_id], GATES[template.gate].weights[0] if template.gate else 1.0)
    builder.add_links([new_id], [link.target], network.get_value(link))
    builder.set_frozen(new_id, link.target, network.is_frozen(link))
    return _build_network(builder)


def convert_to_output(network: Network, unit_id: int) -> Network:
    layer_index = network.locations[unit_id][0]
    if layer_index == len(network.layers):
        return network
    if layer_index == 0 or find_source_units(network)[network.get_index(unit_id)]:
        raise LabError(_("An output is a neuron that feeds no other. Delete the links out of it first."))
    builder = NetworkBuilder(network)
    _move_to_outputs(builder, unit_id, len(network.outputs))
    return _build_network(builder)


def convert_to_hidden(network: Network, unit_id: int) -> Network:
    if network.locations[unit_id][0] < len(network.layers):
        return network
    builder = NetworkBuilder(network)
    _move_to_hidden(builder, unit_id)
    return _build_network(builder)


def delete_units(network: Network, ids: Collection[int]) -> Network:
    if all(unit.id in ids for unit in network.inputs):
        raise LabError(_("The network needs at least one input. Leave one out of the selection."))
    builder = NetworkBuilder(network)
    builder.remove_units(ids)
    return _build_network(builder)


def paste_neurons(network: Network, original: Network, ids: Collection[int], required_output_count: int = 0) -> Network:
    """Copy the neurons `ids` of `original`, in order, with those incoming links whose sources exist."""
    builder, links = NetworkBuilder(network), NetworkBuilder(original).links
    neurons = [unit for unit in original.neurons if unit.id in ids]
    # Maps ids in `original` to ids in the result. BIAS (-1) indexes the extra last element.
    absent = BIAS - 1
    id_map = np.full(max(original.locations) + 2, absent)
    id_map[BIAS] = BIAS
    for unit in network.units[: network.layer_offsets[-2]]:
        is_input = network.locations[unit.id][0] == 0
        if unit.id in original.locations and is_input == (original.locations[unit.id][0] == 0):
            id_map[unit.id] = unit.id
    builder.layer_units.insert(-1, [])
    names = {unit.name for unit in network.units}
    for unit in neurons:
        layer_index = original.locations[unit.id][0]
        is_output = layer_index == len(original.layers) and len(builder.layer_units[-1]) < required_output_count
        copy = replace(unit, name=_make_unique_name(unit.name, names))
        names.add(copy.name)
        id_map[unit.id] = builder.add_copy(copy, -1 if is_output else min(layer_index, len(network.layers)))
    copies = links[np.isin(links["target"], [unit.id for unit in neurons])]
    copies["source"], copies["target"] = id_map[copies["source"]], id_map[copies["target"]]
    builder.remove_links([BIAS], np.unique(copies["target"]).tolist())
    builder.links = np.concatenate([builder.links, copies[copies["source"] != absent]])
    return _build_network(builder)


def _make_unique_name(name: str, used_names: Collection[str]) -> str:
    """Return `name`, numbered ("gate 2", "gate 3") if it is in `used_names`."""
    if not name or name not in used_names:
        return name
    stem = re.sub(r" \d+$", "", name)
    return next(candidate for number in count(2) if (candidate := f"{stem} {number}") not in used_names)


def _add_hidden(builder: NetworkBuilder, template: Unit) -> int:
    builder.layer_units.insert(-1, [])
    return builder.add_copy(template, 1, GATES[template.gate].bias if template.gate else 0.0)


def _move_to_hidden(builder: NetworkBuilder, unit_id: int) -> None:
    builder.layer_units.insert(-1, [])
    builder.layer_units[1].append(builder.pop_unit(unit_id))


def _move_to_outputs(builder: NetworkBuilder, unit_id: int, index: int) -> None:
    unit = replace(builder.pop_unit(unit_id), muted=False)
    builder.layer_units[-1].insert(index, unit)


def _build_network(builder: NetworkBuilder) -> Network:
    """Sort and build. Softmax must cover all of two or more outputs; elsewhere it becomes sigmoid."""
    outputs = builder.layer_units[-1]
    is_softmax = len(outputs) > 1 and any(unit.activation == SOFTMAX.name for unit in outputs)
    for units in builder.layer_units[1:]:
        for index, unit in enumerate(units):
            if is_softmax and units is outputs:
                units[index] = replace(unit, activation=SOFTMAX.name)
            elif unit.activation == SOFTMAX.name:
                units[index] = replace(unit, activation=SIGMOID.name)
    builder.sort_topologically()
    return builder.build_network()
