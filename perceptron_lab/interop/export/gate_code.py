"""Export a network of step neurons as one Python function per logic gate."""

import numpy as np

from perceptron_lab.data.features import get_column_features
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.insight.diagnostics.gates import identify_gates
from perceptron_lab.interop.export import source
from perceptron_lab.interop.export.source import format_function, format_number
from perceptron_lab.network.activations import STEP
from perceptron_lab.translation import _

_MAX_NEURONS = 24  # A larger network is exported as matrices.
_PARITIES = {"XOR": 1, "XNOR": 0}


def is_circuit(experiment: Experiment) -> bool:
    data, network = experiment.data, experiment.network
    neurons = network.neurons
    return (
        data.is_truth_table
        and data.scaling is None
        and experiment.features == get_column_features(data.inputs.shape[1])
        and len(neurons) <= _MAX_NEURONS
        and all(unit.activation == STEP.name for unit in neurons)
    )


def generate_gate_code(experiment: Experiment, shows_thresholds: bool) -> str:
    network = experiment.network
    inputs, outputs = _build_names("x", len(network.inputs)), _build_names("y", len(network.outputs))
    outputs = ["y"] if len(outputs) == 1 else outputs
    signals = [*inputs, *(f"h{n}" for n in experiment.arrangement.number_units(network.hidden).values()), *outputs]
    gates: dict[tuple[str, tuple[float, ...]], str] = {}  # Neurons with equal parameters share a function.
    calls = []
    for unit, signal in list(zip(network.units, signals, strict=True))[len(inputs) :]:
        if unit.muted:
            calls.append(f"{signal} = 0  # {_('muted')}")
            continue
        kind = identify_gates(experiment).get(unit.id, "neuron")
        *links, bias = network.get_parameters(unit.id)
        links = [link for link in links if kind == "neuron" or network.get_value(link)]
        variant_count = sum(other == kind for other, _values in gates)
        key = kind, tuple(map(network.get_value, (*links, bias)))
        name = gates.setdefault(key, f"{kind}_{variant_count + 1}" if variant_count else kind)
        arguments = (signals[network.get_index(link.source)] for link in links if link.source is not None)
        calls.append(f"{signal} = {name}({', '.join(arguments)})")

    blocks = [_format_gate(name, values, shows_thresholds) for (_kind, values), name in gates.items()]
    row, entry_name = ", ".join(inputs), next(iter(gates.values()))
    if calls != [f"y = {entry_name}({row})"]:
        entry_name = _get_circuit_name(experiment)
        blocks.append(format_function(f"{entry_name}({row})", [*calls, f"return {', '.join(outputs)}"]))
    result = f"{entry_name}(*row)" if len(outputs) > 1 else f"[{entry_name}(*row)]"
    return source.format_module(
        source.format_comment(_("Logic gates from Perceptron Lab. Run this file to print the truth table."))
        + "\nfrom itertools import product\n\nimport numpy as np",
        *blocks,
        format_function(
            "sum_exceeds(terms, level)",
            [
                source.format_tolerance_comment(),
                f"return np.sum(terms) - level > {source.ZERO_TOLERANCE} * (np.sum(np.abs(terms)) + abs(level))",
            ],
        ),
        format_function(
            "predict(x)",
            ["rows = np.array(x, dtype=float, ndmin=2)", f"return np.array([{result} for row in rows], dtype=float)"],
        ),
        source.format_main(
            [
                f'print("{" ".join(f"{name:>2}" for name in (*inputs, *outputs))}")',
                f"for row in product([0, 1], repeat={len(inputs)}):",
                f'    print(*(f"{{bit:2}}" for bit in (*row, {"*" * (len(outputs) > 1)}{entry_name}(*row))))',
            ]
        ),
    )


def _format_gate(name: str, values: tuple[float, ...], shows_thresholds: bool) -> str:
    *weights, bias = values
    xs, ws = _build_names("x", len(weights)), _build_names("w", len(weights))
    terms = [f"{w} * {x}" for w, x in zip(ws, xs, strict=True)]
    last, value = ("theta", -bias) if shows_thresholds else ("b", bias)
    condition = f"[{', '.join(terms)}], theta" if shows_thresholds else f"[{', '.join([*terms, 'b'])}], 0"
    assignment = f"{', '.join([*ws, last])} = {', '.join(map(format_number, [*weights, value]))}"
    return format_function(f"{name}({', '.join(xs)})", [assignment, f"return 1 if sum_exceeds({condition}) else 0"])


def _get_circuit_name(experiment: Experiment) -> str:
    rows = experiment.data.inputs
    outputs, parity = experiment.predict(rows), rows.sum(axis=1, keepdims=True) % 2
    names = (name for name, odd in _PARITIES.items() if np.array_equal(outputs, parity == odd))
    return next(names, "circuit") if rows.shape[1] > 1 else "circuit"


def _build_names(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{i + 1}" for i in range(count)]
