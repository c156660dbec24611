"""Edits that keep the network's links. Each returns a new network."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

from perceptron_lab.errors import LabError, get_entry
from perceptron_lab.network.activations import ACTIVATIONS, SOFTMAX
from perceptron_lab.network.layer import Parameter, Unit
from perceptron_lab.network.model import Network
from perceptron_lab.translation import _


def set_values(network: Network, values: Mapping[Parameter, float]) -> Network:
    if not all(map(math.isfinite, values.values())):
        raise LabError(_("A weight must be a finite number."))
    return _write_elements(network, "values", values)


def set_frozen(network: Network, parameters: Iterable[Parameter], frozen: bool = True) -> Network:
    return _write_elements(network, "frozen", dict.fromkeys(parameters, frozen))


def set_activation(network: Network, ids: Collection[int], activation: str) -> Network:
    """Set the `activation` of neurons `ids`. A change to or from softmax applies to all outputs."""
    get_entry(ACTIVATIONS, activation)
    outputs = {unit.id for unit in network.outputs}
    if outputs & set(ids) and SOFTMAX.name in (activation, *network.layers[-1].activations):
        ids = outputs | set(ids)
    return update_units(network, set(ids) - {unit.id for unit in network.inputs}, activation=activation)


def update_units(network: Network, ids: Collection[int], **changes: Any) -> Network:
    def apply_changes(units: tuple[Unit, ...]) -> tuple[Unit, ...]:
        return tuple(replace(unit, **changes) if unit.id in ids else unit for unit in units)

    layers = tuple(replace(layer, units=apply_changes(layer.units)) for layer in network.layers)
    return Network(apply_changes(network.inputs), layers, encoding=network.encoding)


def _write_elements(network: Network, field_name: str, values: Mapping[Parameter, float | bool]) -> Network:
    copies: dict[int, Any] = {}
    for parameter, value in values.items():
        k, index = network.locate_parameter(parameter)
        if k not in copies:
            copies[k] = getattr(network.layers[k], field_name).copy()
        copies[k][index] = value
    layers = tuple(
        replace(layer, **{field_name: copies[k]}) if k in copies else layer for k, layer in enumerate(network.layers)
    )
    return Network(network.inputs, layers, encoding=network.encoding)


def freeze_neurons(network: Network, ids: Collection[int], frozen: bool = True) -> Network:
    layers = []
    for layer in network.layers:
        selected = layer.present & [unit.id in ids for unit in layer.units] if layer.units else layer.present
        changed = replace(layer, frozen=layer.frozen | selected if frozen else layer.frozen & ~selected)
        layers.append(changed if selected.any() else layer)
    return Network(network.inputs, tuple(layers), encoding=network.encoding)


def find_frozen_neurons(network: Network) -> set[int]:
    return {
        unit.id
        for layer in network.layers
        for unit, is_frozen in zip(layer.units, (layer.frozen == layer.present).all(axis=0), strict=True)
        if is_frozen
    }
