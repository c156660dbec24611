"""Graph edits build the same network in any order, and undo reverts each one."""

from functools import partial
from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose

from perceptron_lab import LabError
from perceptron_lab.experiment import edits, graph_edits
from perceptron_lab.experiment.edits import on_network
from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.training import Training
from perceptron_lab.gui.core.undo import UndoStack
from perceptron_lab.network import connections, growth
from perceptron_lab.network.activations import ACTIVATIONS
from perceptron_lab.network.builder import get_next_id
from perceptron_lab.network.edits import freeze_neurons, set_activation, update_units
from perceptron_lab.network.gates import GATES
from perceptron_lab.network.layer import Parameter
from tests.support.networks import get_parameter_states

CORNERS = [[0, 0], [0, 1], [1, 0], [1, 1]]


def build_gate_network(gates, links):
    """Gates are (name, kind), and links are pairs of names."""
    experiment, ids = graph_edits.clear_neurons(example("xor-gates")), {"x": 0, "y": 1}
    for name, kind in gates:
        ids[name] = get_next_id(experiment.network)
        experiment = graph_edits.add_neuron(experiment, kind)
    for source, target in links:
        experiment = on_network(connections.add_link, ids[source], ids[target])(experiment)
    return experiment


@pytest.mark.parametrize(
    ("gates", "links", "shape"),
    [
        ({"a": "NAND", "b": "OR", "c": "AND"}, "xa ya xb yb ac bc", [2, 2, 1]),
        (dict.fromkeys("abcd", "NAND"), "xa ya xb ab yc ac bd cd", [2, 1, 2, 1]),
    ],
)
def test_xor_is_independent_of_wiring_order(gates, links, shape):
    rng = np.random.default_rng(0)
    for order in permutations(gates.items()):
        for _shuffle in range(5):
            experiment = build_gate_network(order, rng.permutation(links.split()).tolist())
            network = experiment.network
            assert network.predict(CORNERS).tolist() == [[0], [1], [1], [0]]
            assert [len(units) for units in network.layer_units] == shape
            assert experiment.fits_data
            assert not graph_edits.find_unconnected_units(network, network.locations)


def test_unconnected_units_report_their_missing_links():
    network = build_gate_network([("a", "AND"), ("b", "NOT"), ("c", "OR")], ["xa", "xb"]).network
    assert graph_edits.find_unconnected_units(network, network.locations) == {
        2: "needs 1 link in",
        3: "needs a link out",
        4: "needs 2 links in",
    }


def compute_reference_outputs(network, x):
    """Evaluate `network` on `x` recursively from its links, ignoring its layers."""
    known = {unit.id: x[:, i] for i, unit in enumerate(network.inputs)}

    def compute_output(unit_id):
        if unit_id not in known:
            unit = network.get_unit(unit_id)
            terms = [
                network.get_value(parameter)
                * (np.ones(len(x)) if parameter.source is None else compute_output(parameter.source))
                for parameter in network.get_parameters(unit_id)
            ]
            known[unit_id] = ACTIVATIONS[unit.activation].function(sum(terms)) * (not unit.muted)
        return known[unit_id]

    return np.reshape([compute_output(unit.id) for unit in network.outputs], (-1, len(x))).T


def choose_random_edit(rng, experiment, earlier):
    """Return a random edit, and the one link that it may replace."""

    def choose_one(options):
        return list(options)[rng.integers(len(options))]

    network = experiment.network
    a, b, gate = choose_one(network.locations), choose_one(network.locations), choose_one(["", *GATES])
    choices = [
        *[on_network(connections.add_link, a, b)] * 4,
        *[partial(graph_edits.add_neuron, gate=gate, position=choose_one([None, (0.5, 0.5)]))] * 2,
        graph_edits.add_output,
        graph_edits.reset_arrangement,
        partial(graph_edits.move_units, positions={a: (0.2, 0.3)}),
        partial(graph_edits.paste_neurons, original=earlier, ids={a, b, a + 1}),
        on_network(connections.delete_units, {a}),
        on_network(connections.convert_to_output, a),
        on_network(connections.convert_to_hidden, a),
        on_network(growth.add_neuron, network.locations[a][0]),
        on_network(update_units, [a], muted=True),
        on_network(set_activation, [a], choose_one(ACTIVATIONS)),
    ]
    link = None
    if links := [parameter for parameter in get_parameter_states(network) if parameter.source is not None]:
        link = choose_one(links)
        choices += [
            on_network(connections.remove_link, link),
            on_network(connections.move_link, link, a, link.target),
            on_network(connections.move_link, link, link.source, b),
            partial(graph_edits.add_neuron, gate=gate, link=link),
        ]
    return choose_one(choices), link


@pytest.mark.parametrize("seed", range(20))
def test_any_edits_keep_the_network_valid_and_undo_restores_it(seed):
    rng = np.random.default_rng(seed)
    experiment = example(["xor-gates", "xor", "pinwheel", "moons"][seed % 4])
    experiment = on_network(freeze_neurons, [experiment.network.layer_units[1][0].id])(experiment)
    if seed % 5 == 0:
        experiment = graph_edits.clear_neurons(experiment)
    elif seed % 4:
        training = Training(experiment)
        training.advance(1)
        experiment = training.experiment
    undo_stack, states = (
        UndoStack(experiment),
        [(experiment, get_parameter_states(experiment.network), dict(experiment.positions))],
    )
    for _step in range(40):
        edit, link = choose_random_edit(rng, experiment, states[rng.integers(len(states))][0])
        try:
            experiment = edit(experiment)
        except LabError:
            continue
        if experiment is undo_stack.current:
            continue
        undo_stack.push_state(experiment, "")
        network, current = experiment.network, get_parameter_states(experiment.network)
        old_steps = {unit.id for unit in states[-1][0].network.neurons if unit.activation == "step"}
        softened = old_steps & {unit.id for unit in network.neurons if unit.activation == "sigmoid"}  # Rescaled.
        for parameter, expected in states[-1][1].items():
            if parameter.target in softened:
                continue
            if parameter != link and {parameter.source, parameter.target} <= {None, *network.locations}:
                assert current[parameter] == expected
        assert len(network.locations) == len(network.units) == len(experiment.names)
        assert all(network.layer_units[:-1])
        assert experiment.positions.keys() <= network.locations.keys()
        assert edits.restore_initial_weights(experiment).network.has_same_structure(network)
        if "softmax" not in network.layers[-1].activations:
            x = rng.normal(size=(3, len(network.inputs)))
            if not any(unit.activation == "step" for unit in network.units):  # Those have a rule for ties.
                assert_allclose(network.predict(x), compute_reference_outputs(network, x), atol=1e-12)
            assert network.predict(x).shape == (3, len(network.outputs))
        states.append((experiment, current, dict(experiment.positions)))
    assert len(states) > 10
    for before, numbers, positions in reversed(states[:-1]):
        assert undo_stack.undo() is before
        assert (get_parameter_states(before.network), before.positions) == (numbers, positions)


def test_removing_softmax_outputs_falls_back_to_sigmoid():
    network = example("pinwheel").network
    first, *rest = (unit.id for unit in network.outputs)
    assert connections.convert_to_hidden(network, first).get_unit(first).activation == "sigmoid"
    alone = connections.delete_units(network, rest)
    assert alone.outputs[0].activation == "sigmoid"
    assert alone.get_value(Parameter(None, first)) == network.get_value(Parameter(None, first))
