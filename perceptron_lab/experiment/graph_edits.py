"""The diagram editor's edits: adding, pasting, renaming and positioning units."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from perceptron_lab.errors import LabError
from perceptron_lab.experiment.activation_conversion import convert_steps_to_sigmoids, has_activation
from perceptron_lab.experiment.arrangement import Arrangement
from perceptron_lab.experiment.edits import Edit, on_network, start_new_run, with_network
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.truth_table_edits import with_synced_targets
from perceptron_lab.network import connections, growth
from perceptron_lab.network.activations import LINEAR, SIGMOID, STEP, TANH
from perceptron_lab.network.builder import get_next_id
from perceptron_lab.network.edits import update_units
from perceptron_lab.network.layer import Parameter, Unit
from perceptron_lab.network.model import Network
from perceptron_lab.network.resizing import resize_hidden_layers
from perceptron_lab.translation import _, ngettext

Position = tuple[float, float]  # Fractions of the canvas width and height, from the top left.
_PASTE_OFFSET = 0.07


def clear_neurons(experiment: Experiment) -> Experiment:
    """Remove all neurons, keeping the data and the inputs."""
    network = experiment.network
    inputs_only = growth.remove_units(network, [unit.id for unit in network.neurons])
    return replace(reset_arrangement(with_network(start_new_run(experiment), inputs_only)), rule_step=None)


def move_units(experiment: Experiment, positions: Mapping[int, Position]) -> Experiment:
    return replace(experiment, positions={**experiment.positions, **positions})


def is_tidy(experiment: Experiment) -> bool:
    return not (experiment.positions or experiment.arrangement)


def reset_arrangement(experiment: Experiment) -> Experiment:
    """Put every unit in the column of its layer, and number the hidden neurons in that order."""
    return experiment if is_tidy(experiment) else replace(experiment, positions={}, arrangement=Arrangement())


def with_stable_names(edit: Edit) -> Edit:
    """Wrap `edit` so that hidden neurons keep their names, unless it replaces the whole network."""

    def apply_edit(before: Experiment) -> Experiment:
        after = edit(before)
        old, new = before.network, after.network
        is_replaced = bool(old.outputs) and old.outputs[0].id not in {unit.id for unit in new.outputs}
        if is_replaced or new.has_same_structure(old):
            return after
        columns = after.arrangement.columns if new.locations.keys() <= old.locations.keys() else ()
        return replace(after, arrangement=before.arrangement.follow_edit(old, new, columns))

    return apply_edit


def add_neuron(
    experiment: Experiment, gate: str = "", position: Position | None = None, link: Parameter | None = None
) -> Experiment:
    """Add a neuron or preset `gate`, on `link` if given. Otherwise it is an output if one is missing."""
    new_id = get_next_id(experiment.network)
    is_output = link is None and len(experiment.network.outputs) < experiment.data.output_count
    if not (gate or is_output):
        layer_index = experiment.network.locations[link.target][0] if link else len(experiment.network.layers)
        experiment = _soften_layers(experiment, layer_index)
    activation = _choose_output_activation(experiment) if is_output else _choose_hidden_activation(experiment)
    template = connections.create_gate_unit(gate) if gate else Unit(new_id, activation)
    if link:
        experiment = on_network(connections.insert_on_link, template, link)(experiment)
    else:
        experiment = on_network(connections.add_unconnected_neuron, template, is_output)(experiment)
    return move_units(experiment, {new_id: position}) if position else experiment


def add_to_layer(experiment: Experiment, layer_index: int) -> Experiment:
    """Add a fully connected neuron to the hidden layer `layer_index`."""
    experiment = _soften_layers(experiment, layer_index + 1)
    activation = _choose_hidden_activation(experiment, layer_index)
    return on_network(growth.add_neuron, layer_index, experiment.seed, activation)(experiment)


def add_layer(experiment: Experiment, layer_index: int | None = None) -> Experiment:
    experiment = _soften_perceptron(experiment)
    return on_network(growth.add_layer, layer_index, _get_initializer(experiment), experiment.seed)(experiment)


def set_hidden_sizes(experiment: Experiment, sizes: Sequence[int]) -> Experiment:
    """Resize the hidden layers to `sizes`, keeping the weights between the units that remain."""
    experiment = _soften_perceptron(experiment) if sizes else experiment
    return on_network(resize_hidden_layers, sizes, _get_initializer(experiment), experiment.seed)(experiment)


def _get_initializer(experiment: Experiment) -> str | None:
    """Return the initializer for new layers, or None if the network has a function that they should preserve."""
    network = experiment.network
    # Initializers set biases to 0, so any other hidden bias was typed, or trained on earlier data.
    is_trained = experiment.initial_network or any(layer.biases.any() for layer in network.layers[:-1])
    return None if is_trained or has_activation(network, STEP) else experiment.initializer


def _soften_perceptron(experiment: Experiment) -> Experiment:
    return experiment if experiment.network.hidden else _soften_layers(experiment, 1)


def _soften_layers(experiment: Experiment, first_layer: int) -> Experiment:
    """Convert the steps from `first_layer` on to sigmoids, so that gradients pass. Truth tables keep their steps."""
    return experiment if experiment.data.is_truth_table else convert_steps_to_sigmoids(experiment, first_layer)


def add_output(experiment: Experiment) -> Experiment:
    add = on_network(growth.add_output, _choose_output_activation(experiment), experiment.seed)
    return with_synced_targets(add)(experiment)


def rename_unit(experiment: Experiment, unit_id: int, name: str) -> Experiment:
    if name == experiment.names[unit_id]:
        return experiment
    if name in experiment.names.values():
        raise LabError(_("“{name}” is already in use. Choose another name.").format(name=name))
    return on_network(update_units, [unit_id], name=name)(experiment)


def paste_neurons(experiment: Experiment, original: Experiment, ids: Collection[int]) -> Experiment:
    """Paste the neurons `ids` of `original`, offsetting those that were positioned manually."""
    first_id, output_count = get_next_id(experiment.network), experiment.data.output_count
    experiment = on_network(connections.paste_neurons, original.network, ids, output_count)(experiment)
    neurons = [unit.id for unit in original.network.neurons if unit.id in ids]
    for new_id, old_id in enumerate(neurons, start=first_id):
        if position := original.positions.get(old_id):
            while position in experiment.positions.values():
                position = position[0] + _PASTE_OFFSET, position[1] + _PASTE_OFFSET
            experiment = move_units(experiment, {new_id: position})
    return experiment


def _choose_output_activation(experiment: Experiment) -> str:
    if experiment.network.outputs:
        return experiment.network.outputs[-1].activation
    if experiment.data.is_regression:
        return LINEAR.name
    return STEP.name if experiment.settings.is_perceptron and experiment.data.is_truth_table else SIGMOID.name


def _choose_hidden_activation(experiment: Experiment, layer_index: int = -2) -> str:
    """Return the activation of the last neuron of `layer_index`. It is a step only on a truth table."""
    network = experiment.network
    if len(network.layers) > 1:
        activations = [unit.activation for unit in network.layer_units[layer_index]]
    else:
        activations = [STEP.name] if network.layers[-1].activations == [STEP.name] else []
    usable = (name for name in reversed(activations) if name != STEP.name or experiment.data.is_truth_table)
    return next(usable, TANH.name)


def find_unconnected_units(network: Network, ids: Collection[int]) -> dict[int, str]:
    """Return a message for each of the neurons `ids` that lacks an incoming or outgoing link."""
    is_source, notes = connections.find_source_units(network), {}
    for layer in network.layers:
        for unit, has_input in zip(layer.units, layer.present[:-1].sum(axis=0) > 0, strict=True):
            if unit.id not in ids:
                continue
            if count := connections.count_missing_links(network, unit.id) or int(not has_input):
                notes[unit.id] = ngettext("needs {n} link in", "needs {n} links in", count).format(n=count)
            elif layer is not network.layers[-1] and not is_source[network.get_index(unit.id)]:
                notes[unit.id] = _("needs a link out")
    return notes
