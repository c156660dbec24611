"""Edits that add or remove neurons, layers, inputs and outputs. `layer_index` 0 is the input layer."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from perceptron_lab.arrays import Floats
from perceptron_lab.errors import LabError
from perceptron_lab.network.activations import SIGMOID, STEP, TANH
from perceptron_lab.network.builder import BIAS, NetworkBuilder, get_next_id
from perceptron_lab.network.initializers import get_initializer
from perceptron_lab.network.model import Network
from perceptron_lab.translation import _

# Near 0, sigmoid(a) is about ½ + a/4. So sigmoid(4z − 2) is about z.
_SIGMOID_INTERCEPT, _SIGMOID_SLOPE = 0.5, 0.25

# (shape, fan_in, fan_out) -> weights
type Sampler = Callable[[tuple[int, int], int, int], Floats]


def sample_small_weights(network: Network, source_count: int, unit_count: int, seed: int) -> Floats:
    """Return random weights for new links, in hundredths so that they display exactly."""
    rng = np.random.default_rng([seed, max(network.locations, default=0), source_count, unit_count])
    limit = max(2, round(100 * np.sqrt(3 / max(source_count, 3))))
    shape = source_count, unit_count
    return np.asarray(rng.integers(1, limit, shape) * rng.choice([-1, 1], shape) / 100)


def add_neuron(network: Network, layer_index: int, seed: int = 0, activation: str = "") -> Network:
    """Add a hidden neuron, by default with the layer's `activation`. Its outgoing weights are 0."""
    if not 0 < layer_index < len(network.layers):
        raise LabError(_("A neuron goes into a hidden layer. Add a layer first."))
    builder = NetworkBuilder(network)
    sources = builder.get_ids(layer_index - 1)
    new_id = builder.add_unit(layer_index, activation or network.layer_units[layer_index][-1].activation)
    builder.add_links(sources, [new_id], sample_small_weights(network, len(sources), 1, seed))
    builder.add_links([new_id], builder.get_ids(layer_index + 1), 0.0)
    return builder.build_network()


def remove_neuron(network: Network, layer_index: int) -> Network:
    """Remove the last neuron of a hidden layer, or the layer if it has only one."""
    if len(network.layer_units[layer_index]) == 1:
        return remove_layer(network, layer_index)
    builder = NetworkBuilder(network)
    builder.remove_units(builder.get_ids(layer_index)[-1:])
    return builder.build_network()


def add_layer(
    network: Network, layer_index: int | None = None, initializer: str | None = None, seed: int = 0
) -> Network:
    """Insert a hidden layer at `layer_index` (default: last) with a neuron per unit of the previous layer.

    Each new neuron takes over its source's outgoing weights. Without an `initializer` it approximates the identity.
    """
    layer_index = len(network.layers) if layer_index is None else layer_index
    if not 0 < layer_index <= len(network.layers):
        raise LabError(_("A hidden layer goes between the inputs and the outputs."))
    builder, activation = NetworkBuilder(network), choose_layer_activation(network, layer_index)
    sources, targets = builder.get_ids(layer_index - 1), builder.get_ids(layer_index)
    size, (weight, bias) = len(sources), compute_identity_parameters(activation)
    builder.layer_units.insert(layer_index, [])
    new_ids = builder.add_neurons(layer_index, size, activation, 0.0 if initializer else bias)
    id_map = np.arange(new_ids[-1] + 1)
    id_map[sources] = new_ids
    is_rerouted = np.isin(builder.links["target"], targets) & (builder.links["source"] != BIAS)
    builder.links["source"][is_rerouted] = id_map[builder.links["source"][is_rerouted]]
    if initializer:
        builder.add_links(sources, new_ids, create_sampler(network, initializer, seed)((size, size), size, size))
    else:
        builder.add_links(sources, new_ids, weight * np.eye(size))
    return builder.build_network()


def create_sampler(network: Network, initializer: str, seed: int) -> Sampler:
    rng, spec = np.random.default_rng([seed, get_next_id(network)]), get_initializer(initializer)
    return lambda shape, fan_in, fan_out: spec.std * spec.sample(rng, shape, np.full(shape[1], fan_in), fan_out)


def choose_layer_activation(network: Network, layer_index: int) -> str:
    """Return the activation of a hidden layer that is inserted at `layer_index`."""
    previous_units, next_units = network.layer_units[layer_index - 1 : layer_index + 1]
    if not previous_units:
        raise LabError(_("A layer needs something to read. Add an input first."))
    if layer_index > 1:
        return previous_units[-1].activation
    return STEP.name if {unit.activation for unit in next_units} == {STEP.name} else TANH.name


def compute_identity_parameters(activation: str) -> tuple[float, float]:
    """Return the weight and the bias with which a neuron with `activation` approximates the identity."""
    intercept, slope = _get_linearization(activation)
    return 1 / slope, (0 - intercept) / slope


def _get_linearization(activation: str) -> tuple[float, float]:
    """Return the intercept and slope of the linear approximation of `activation` at 0."""
    return (_SIGMOID_INTERCEPT, _SIGMOID_SLOPE) if activation == SIGMOID.name else (0.0, 1.0)


def remove_layer(network: Network, layer_index: int | None = None) -> Network:
    """Remove the hidden layer `layer_index` (default: last). Each path through it becomes one link."""
    layer_index = len(network.layers) - 1 if layer_index is None else layer_index
    if not 0 < layer_index < len(network.layers):
        raise LabError(_("There is no hidden layer to remove."))
    removed = network.layers[layer_index - 1]
    intercepts, slopes = np.transpose([_get_linearization(unit.activation) for unit in removed.units])
    linearized = removed.values * slopes
    linearized[-1] += intercepts
    linearized *= [not unit.muted for unit in removed.units]
    first, start = network.layer_offsets[layer_index], network.layer_offsets[layer_index + 1]
    builder = NetworkBuilder(network)
    sources = np.array([*(unit.id for unit in network.units[removed.first_source : first]), BIAS])
    builder.remove_units(builder.get_ids(layer_index))
    for later in network.layers[layer_index:]:
        if later.first_source >= start:
            continue
        skipped = max(0, later.first_source - first)
        rows = slice(first + skipped - later.first_source, start - later.first_source)
        linked = removed.present[:, skipped:].astype(float) @ later.present[rows] > 0
        with np.errstate(all="ignore"):
            composed = np.nan_to_num(linearized[:, skipped:] @ later.values[rows])
        for index, unit in enumerate(later.units):
            _add_to_links(builder, sources[linked[:, index]].tolist(), unit.id, composed[linked[:, index], index])
    return builder.build_network()


def _add_to_links(builder: NetworkBuilder, sources: list[int], target: int, weights: Floats) -> None:
    """Add `weights` to the links from `sources` to `target`. Create absent links and skip frozen ones."""
    extra = dict(zip(sources, weights.tolist(), strict=True))
    for index in np.flatnonzero(builder.links["target"] == target):
        link = builder.links[index]
        weight = extra.pop(int(link["source"]), 0.0)
        if not link["frozen"]:
            link["weight"] = np.nan_to_num(float(link["weight"]) + weight)
    builder.add_links(list(extra), [target], np.reshape(list(extra.values()), (-1, 1)))


def add_input(network: Network, index: int | None = None) -> Network:
    """Insert an input at `index` (default: last), linked to the first layer with weights of 0."""
    builder = NetworkBuilder(network)
    builder.add_links([builder.add_unit(0)], builder.get_ids(1), 0.0)
    if index is not None:
        builder.layer_units[0].insert(index, builder.layer_units[0].pop())
    return builder.build_network()


def remove_units(network: Network, ids: list[int]) -> Network:
    builder = NetworkBuilder(network)
    builder.remove_units(ids)
    return builder.build_network()


def add_output(network: Network, activation: str, seed: int = 0) -> Network:
    """Add an output that is linked to every unit of the previous layer."""
    builder = NetworkBuilder(network)
    sources = builder.get_ids(-2)
    builder.add_links(sources, [builder.add_unit(-1, activation)], sample_small_weights(network, len(sources), 1, seed))
    return builder.build_network()


def resize_outputs(network: Network, count: int, activation: str, seed: int = 0) -> Network:
    """Resize the output layer to `count` units with `activation`. Existing outputs keep their weights."""
    builder = NetworkBuilder(network)
    builder.remove_units(builder.get_ids(-1)[count:])
    builder.layer_units[-1] = [replace(unit, activation=activation) for unit in builder.layer_units[-1]]
    new_ids = [builder.add_unit(-1, activation) for _missing in range(count - len(builder.layer_units[-1]))]
    sources = builder.get_ids(-2)
    builder.add_links(sources, new_ids, sample_small_weights(network, len(sources), len(new_ids), seed))
    return builder.build_network()
