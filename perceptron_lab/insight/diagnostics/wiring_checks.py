from functools import partial
from itertools import compress

import numpy as np

from perceptron_lab.experiment import edits
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.insight.diagnostics.advice import Advice, format_unit_names
from perceptron_lab.insight.diagnostics.fixes import choose_output_activation
from perceptron_lab.network import growth
from perceptron_lab.network.builder import NetworkBuilder
from perceptron_lab.network.connections import find_source_units, get_gate_weight
from perceptron_lab.network.gates import GATES
from perceptron_lab.network.model import Network
from perceptron_lab.translation import _, ngettext


def check_completeness(experiment: Experiment) -> Advice | None:
    network, required_count = experiment.network, experiment.data.output_count
    if not network.inputs:
        return Advice(_("The network has no input yet. Add one."), cause="no input")
    if not network.outputs:
        text = _("The network has no output yet, so it gives no answer.")
        action = _("Add an output") if required_count == 1 else _("Add the outputs")
        return Advice(text, action, _match_outputs_to_data, cause="no output")
    if not experiment.fits_data:
        text = ngettext(
            "The data needs {required} output, and the network has {count}.",
            "The data needs {required} outputs, and the network has {count}.",
            required_count,
        )
        return Advice(
            text.format(required=required_count, count=len(network.outputs)),
            _("Match the data"),
            _match_outputs_to_data,
            frozenset(unit.id for unit in network.outputs),
            cause="outputs",
        )
    if not len(experiment.data):
        return Advice(_("There are no rows to learn from. Pick or draw some data."), cause="no rows")
    return _check_connectivity(experiment)


def check_redundant_links(experiment: Experiment) -> Advice | None:
    """Detect a preset gate that is linked both to its sources and to their sources."""
    network = experiment.network

    def get_sources(unit_id: int) -> set[int]:
        return {link.source for link in network.get_parameters(unit_id) if link.source is not None}

    for unit in network.neurons:
        if not unit.gate or get_gate_weight(network, unit.id) is None:
            continue
        source_ids = get_sources(unit.id)
        direct = source_ids & set().union(*map(get_sources, source_ids))
        if direct and len(source_ids - direct) == len(GATES[unit.gate].weights):
            text = _("{name} has too many links for {gate}: it still hears {names} directly.")
            names = format_unit_names(experiment, direct)
            return Advice(
                text.format(name=experiment.names[unit.id], gate=unit.gate, names=names),
                ngettext("Delete that link", "Delete those links", len(direct)),
                partial(_remove_links, sorted(direct), unit.id),
                frozenset({unit.id}),
                cause="leftover links",
            )
    return None


def _remove_links(sources: list[int], target: int, experiment: Experiment) -> Experiment:
    builder = NetworkBuilder(experiment.network)
    builder.remove_links(sources, [target])
    return edits.with_network(experiment, builder.build_network())


def describe_output_change(before: Experiment, after: Experiment) -> str:
    """Return a notice if `after` has one output per class where `before` had a single binary output."""
    if len(before.network.outputs) != 1 or len(after.network.outputs) != 2:
        return ""
    if not (after.is_multiclass and after.fits_data):
        return ""
    first, second = (after.names[unit.id] for unit in after.network.outputs)
    if (first, second) == after.data.classes:  # The output names already identify the classes.
        return ""
    return _(
        "Each class now has its own output, and the larger one wins: {first} stands for “{a}” and "
        "{second} for “{b}”. Train again, or undo to go back to one output."
    ).format(first=first, second=second, a=after.data.classes[0], b=after.data.classes[1])


def _check_connectivity(experiment: Experiment) -> Advice | None:
    no_input_ids, no_output_ids = _find_unconnected_units(experiment.network)
    outputs = [unit.id for unit in experiment.network.outputs if unit.id in no_input_ids]
    if outputs:
        ids, cause = outputs, "unconnected output"
        text = ngettext(
            "No link leads into the output {names}, so its answer ignores the inputs.",
            "No link leads into the outputs {names}, so their answers ignore the inputs.",
            len(ids),
        )
    elif no_input_ids:
        ids, cause = no_input_ids, "no incoming link"
        text = ngettext(
            "No link leads into {names} yet. Drag one to it from an earlier unit.",
            "No link leads into {names} yet. Drag one to each from an earlier unit.",
            len(ids),
        )
    elif no_output_ids:
        ids, cause = no_output_ids, "no outgoing link"
        text = ngettext(
            "{names} feeds nothing yet. Drag a link from it to a later neuron.",
            "{names} feed nothing yet. Drag a link from each to a later neuron.",
            len(ids),
        )
    else:
        return None
    action = ngettext("Connect it", "Connect them", len(ids))
    text = text.format(names=format_unit_names(experiment, ids))
    return Advice(text, action, _connect_units, frozenset(ids), cause=cause)


def _find_unconnected_units(network: Network) -> tuple[list[int], list[int]]:
    """Return the ids of neurons without incoming links, and of hidden neurons without outgoing links."""
    has_input = np.concatenate([layer.present[:-1].any(axis=0) for layer in network.layers])
    first, stop = network.layer_offsets[1], network.layer_offsets[-2]
    ids = [unit.id for unit in network.units[first:]]
    return list(compress(ids, ~has_input)), list(compress(ids, ~find_source_units(network)[first:stop]))


def _connect_units(experiment: Experiment) -> Experiment:
    """Fully connect each unconnected neuron to the adjacent layer."""
    network = experiment.network
    builder, (no_input_ids, no_output_ids) = NetworkBuilder(network), _find_unconnected_units(network)
    links = [(builder.get_ids(network.locations[unit_id][0] - 1), [unit_id], unit_id) for unit_id in no_input_ids]
    links += [([unit_id], builder.get_ids(network.locations[unit_id][0] + 1), unit_id) for unit_id in no_output_ids]
    for sources, targets, seed in links:
        builder.add_links(sources, targets, growth.sample_small_weights(network, len(sources), len(targets), seed))
        for target in targets:
            if (weight := get_gate_weight(network, target)) is not None:
                builder.add_links(sources, [target], weight)
    return edits.with_network(experiment, builder.build_network())


def _match_outputs_to_data(experiment: Experiment) -> Experiment:
    required_count = experiment.data.output_count
    is_gate = experiment.settings.is_perceptron and not experiment.data.is_regression
    activation = "step" if is_gate else choose_output_activation(experiment)
    return edits.with_network(experiment, growth.resize_outputs(experiment.network, required_count, activation))
