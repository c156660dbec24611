"""The locks that a step can set, each with a predicate that detects violations."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from perceptron_lab.experiment.model import Experiment
from perceptron_lab.network.model import Network
from perceptron_lab.translation import N_


@dataclass(frozen=True)
class Lock:
    name: str
    title: str
    message: str
    is_satisfied: Callable[[Experiment, Experiment], bool]  # (start, current)


def _has_same_data(start: Experiment, current: Experiment) -> bool:
    a, b, blocks = start.data, current.data, start.network.split_rows(len(start.data))
    return a is b or (
        len(a.classes) == len(b.classes)
        and np.array_equal(a.inputs, b.inputs, equal_nan=True)
        and np.array_equal(a.targets, b.targets)
        and np.array_equal(a.is_test, b.is_test)
        and all(np.array_equal(a.scale_inputs(a.inputs[rows]), b.scale_inputs(b.inputs[rows])) for rows in blocks)
    )


def _get_topology(network: Network) -> object:
    neurons = [[(unit.id, unit.muted) for unit in units] for units in network.layer_units]
    return neurons, [(layer.first_source, layer.present.tobytes()) for layer in network.layers]


def _has_same_activations(start: Experiment, current: Experiment) -> bool:
    """Return whether existing neurons keep their activations and new ones use only those of `start`."""
    initial = {unit.id: unit.activation for layer in start.network.layers for unit in layer.units}
    used = set(initial.values())
    return all(
        unit.activation == initial[unit.id] if unit.id in initial else unit.activation in used or not used
        for layer in current.network.layers
        for unit in layer.units
    )


def _has_same_frozen_values(start: Experiment, current: Experiment) -> bool:
    a, b = start.network, current.network
    neurons = [
        unit.id for layer in a.layers for unit, frozen in zip(layer.units, layer.frozen.T, strict=True) if frozen.any()
    ]
    return all(
        b.find_parameter(parameter) and b.is_frozen(parameter) and a.get_value(parameter) == b.get_value(parameter)
        for unit_id in neurons
        for parameter in a.get_parameters(unit_id)
        if a.is_frozen(parameter)
    )


LOCKS = {
    lock.name: lock
    for lock in (
        Lock("data", N_("Data"), N_("The data is locked in this step. Change the network instead."), _has_same_data),
        Lock(
            "inputs",
            N_("Inputs"),
            N_("The inputs are locked in this step. Work with the ones that are there."),
            lambda start, current: start.features == current.features,
        ),
        Lock(
            "wiring",
            N_("Neurons and links"),
            N_("The neurons and links are locked in this step. Work with the ones that are there."),
            lambda start, current: _get_topology(start.network) == _get_topology(current.network),
        ),
        Lock(
            "activations",
            N_("Activations"),
            N_("The activations are locked in this step. Keep the ones that it began with."),
            _has_same_activations,
        ),
        Lock(
            "weights",
            N_("Weights and biases"),
            N_("The weights and biases are locked in this step. Work with them as they are."),
            lambda start, current: np.array_equal(start.network.parameters, current.network.parameters),
        ),
        Lock(
            "frozen",
            N_("Frozen values"),
            N_("The frozen values are locked in this step. Change one that has no lock."),
            _has_same_frozen_values,
        ),
        Lock(
            "settings",
            N_("Training settings"),
            N_("The training settings are locked in this step. Train with them as they are."),
            lambda start, current: start.settings == replace(current.settings, seed=start.settings.seed),
        ),
        Lock(
            "training",
            N_("Training"),
            N_("Training is locked in this step. Set the weights by hand."),
            lambda start, current: current.progress.step <= start.progress.step,
        ),
    )
}


def find_violated_locks(names: Iterable[str], start: Experiment, current: Experiment) -> list[Lock]:
    return [LOCKS[name] for name in names if not LOCKS[name].is_satisfied(start, current)]


def find_training_lock(names: Iterable[str]) -> Lock | None:
    return next((LOCKS[name] for name in names if name in ("training", "weights")), None)
