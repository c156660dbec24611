"""The matrix form against its own printed numbers, and both it and the graph against independent references."""

from dataclasses import replace

import numpy as np
import pytest

from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.features import get_column_features
from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.insight.calculation.expressions import Fraction, Glyphs, Matrix, Scripts, format_plain
from perceptron_lab.insight.calculation.markup import generate_latex
from perceptron_lab.insight.calculation.matrix_worksheet import Equation, MatrixWorksheet
from perceptron_lab.insight.calculation.neuron_graph import NeuronGraph
from perceptron_lab.insight.calculation.notation import NOTATIONS
from perceptron_lab.insight.calculation.symbols import Symbols
from perceptron_lab.insight.trace import Address, Trace
from perceptron_lab.network.layer import Parameter
from perceptron_lab.network.model import Network
from perceptron_lab.training.optimizers import OPTIMIZERS
from perceptron_lab.training.settings import Settings
from tests.support import reference
from tests.support.expressions import evaluate_expression

GRADIENT_OPTIMIZERS = [name for name in OPTIMIZERS if name != "perceptron"]


def build_symbols(network, x, targets, settings):
    experiment = Experiment(network, Dataset.from_arrays(x, targets), get_column_features(x.shape[1]), settings)
    state = np.random.default_rng(0).random((2, len(network.parameters)))
    experiment = replace(experiment, progress=replace(experiment.progress, step=3, optimizer_state=state))
    return Symbols(Trace(experiment), NOTATIONS["default"], 12)


def build_random_symbols(seed, has_dropout):
    network, x, targets, loss = reference.build_random_problem(seed, 3)
    optimizer, penalty = GRADIENT_OPTIMIZERS[seed % len(GRADIENT_OPTIMIZERS)], 0.01 * (seed % 5 == 0)
    settings = Settings(loss, optimizer, 0.1, None, False, l1=penalty, l2=2 * penalty, dropout=0.3 * has_dropout)
    return build_symbols(network, x, targets, settings)


class AxisSum:
    """Σ as a prefix operator: `AxisSum(axis) ** x`."""

    def __init__(self, axis):
        self.axis = axis

    def __pow__(self, matrix):
        return matrix.sum(axis=self.axis, keepdims=True)


def convert_to_numpy(formula):
    code = ""
    for previous, node, following in zip((None, *formula), formula, (*formula[1:], None), strict=False):
        match node:
            case Matrix(rows, _name, shape):
                code += f"np.reshape({[[evaluate_expression(entry) for entry in row] for row in rows]}, {shape})"
            case Scripts((Glyphs("Σ"),), (index,)):
                code += f"AxisSum({int(index.text == 'k')}) ** "
            case Scripts(base, (), power):
                code += f"{convert_to_numpy(base)} ** ({convert_to_numpy(power)})"
            case Fraction():
                code += f"{evaluate_expression((node,))} * "
            case Glyphs("·") if isinstance(previous, Matrix) and isinstance(following, Matrix):
                code += "@"
            case _:
                code += node.text.translate(str.maketrans("−·×⊙", "-***"))
    return code


def evaluate_matrices(formula, activation=None):
    namespace = {"np": np, "AxisSum": AxisSum, "ln": np.log, "sign": np.sign, "f": activation}
    return eval(convert_to_numpy(formula), namespace)


def activate_layer(layer, sums):
    columns = [
        0 * a if unit.muted else reference.ACTIVATIONS.get(unit.activation, np.exp)(a)
        for unit, a in zip(layer.units, sums.T, strict=True)
    ]
    outputs = np.stack(columns, axis=1)
    return outputs / outputs.sum(axis=1, keepdims=True) if layer.units[0].activation == "softmax" else outputs


@pytest.mark.parametrize("seed", range(28))
def test_printed_matrices_evaluate_to_the_printed_result(seed):
    worksheet = MatrixWorksheet(symbols := build_random_symbols(seed, has_dropout=seed % 3 == 0))
    network = symbols.trace.network
    for index, equation in enumerate(worksheet.steps):
        step = worksheet.build_step(index)
        if isinstance(equation, Equation) and step.substitution:
            layer = network.layers[equation.layer_number - 1]
            actual = evaluate_matrices(step.substitution, lambda sums, layer=layer: activate_layer(layer, sums))
            np.testing.assert_allclose(actual, evaluate_matrices(step.result), atol=1e-8, err_msg=step.title)


@pytest.mark.parametrize("seed", range(8))
def test_matrix_gradients_match_the_reference(seed):
    worksheet = MatrixWorksheet(symbols := build_random_symbols(seed, has_dropout=False))
    trace, network = symbols.trace, symbols.trace.network
    results = {step.title: step.result for step in map(worksheet.build_step, range(len(worksheet)))}
    titles = [f"Layer {k + 1}: {kind} gradients" for k in range(len(network.layers)) for kind in ("weight", "bias")]
    actual = np.concatenate([evaluate_matrices(results[title]).ravel() for title in titles])
    expected = reference.compute_exact_gradient(
        network, network.parameters, trace.x, trace.targets, trace.settings.loss
    )
    present = np.concatenate([layer.present.ravel() for layer in network.layers])
    np.testing.assert_allclose(actual[present], expected[present], atol=1e-9)


def test_large_matrices_are_elided_and_keep_their_shapes():
    rng = np.random.default_rng(0)
    symbols = build_symbols(Network.dense([64, 32, 1]), rng.random((20, 64)), rng.random((20, 1)), Settings())
    step = MatrixWorksheet(symbols).build_step(0, 3)
    assert format_plain(step.formula) == "X · W^((1)) + B^((1))"
    matrices = [node for node in (*step.substitution, *step.result) if isinstance(node, Matrix)]
    assert [matrix.shape for matrix in matrices] == [(20, 64), (64, 32), (1, 32), (20, 32)]
    assert [format_plain(entry) for entry in matrices[0].rows[2]] == ["⋮", "⋮", "⋱", "⋮"]
    assert evaluate_expression(matrices[0].rows[-1][-1]) == pytest.approx(symbols.trace.x[-1, -1])
    latex = "".join(generate_latex(MatrixWorksheet(symbols)))
    assert latex.isascii() and r"\underset{64 \times 32}" in latex

    graph = NeuronGraph(symbols, 64, 0, 3, pinned_link=Parameter(5, 64))
    assert Parameter(5, 64) in [term.link for term in graph.terms] and graph.omitted_count == 61
    addends = [*(term.product for term in graph.terms), graph.remainder, graph.bias]
    assert sum(edge.value for edge in addends) == pytest.approx(graph.stages[0].output.value)


def test_perceptron_rule_has_matrices_and_a_graph():
    experiment = example("and")
    trace = Trace(replace(experiment, settings=replace(experiment.settings, optimizer="perceptron")), [1])
    worksheet = MatrixWorksheet(symbols := Symbols(trace, NOTATIONS["graves"], 12))
    step = worksheet.build_step(worksheet.section_starts["Updates"])
    np.testing.assert_allclose(evaluate_matrices(step.substitution), evaluate_matrices(step.result))
    unit_id = trace.network.outputs[0].id
    assert NeuronGraph(symbols, unit_id, 1, 9).bias.derivative == trace.value(Address("delta", unit_id))


def run_reference_graph(trace, row, perturbed_key=None):
    """Return every edge's value by (name, subject), with an imaginary step added to the edge `perturbed_key`."""
    network, values = trace.network, {}

    def record_edge(name, subject, value):
        values[name, subject] = np.complex128(value + 1e-30j * ((name, subject) == perturbed_key))
        return values[name, subject]

    outputs = {unit.id: x for unit, x in zip(network.inputs, trace.x[row], strict=True)}
    for layer in network.layers:
        sums = []
        for unit in layer.units:
            *links, bias = network.get_parameters(unit.id)
            total = record_edge("bias", unit.id, network.get_value(bias))
            for link in links:
                source = record_edge("source", link, outputs[link.source])
                total += record_edge("product", link, source * record_edge("weight", link, network.get_value(link)))
            sums.append(record_edge("sum", unit.id, total))
        for unit, z in zip(layer.units, activate_layer(layer, np.array([sums]))[0], strict=True):
            masked = trace.get_mask(unit.id, row) * record_edge("activation", unit.id, z)
            outputs[unit.id] = record_edge("dropout", unit.id, masked)
    y, t = np.array([outputs[unit.id] for unit in network.outputs]), trace.targets[row]
    terms = (y - t) ** 2 / 2
    if trace.is_cross_entropy:
        terms = -t * np.log(y) - (network.outputs[0].activation != "softmax") * (1 - t) * np.log(1 - y)
    record_edge("loss", None, terms.sum())
    return values


@pytest.mark.parametrize("seed", range(8))
def test_every_graph_edge_matches_the_reference(seed):
    symbols, row = build_random_symbols(seed, has_dropout=seed % 3 == 0), 1
    trace = symbols.trace
    values = run_reference_graph(trace, row)
    for unit in trace.network.neurons:
        graph = NeuronGraph(symbols, unit.id, row, 99)
        edges = {(name, x.link): getattr(x, name) for x in graph.terms for name in ("source", "weight", "product")}
        edges |= {(stage.kind.replace("softmax", "activation"), unit.id): stage.output for stage in graph.stages[:-1]}
        edges |= {("bias", unit.id): graph.bias, ("loss", None): graph.stages[-1].output}
        for key, edge in edges.items():
            derivative = run_reference_graph(trace, row, key)["loss", None].imag / 1e-30
            assert edge[1:] == pytest.approx((values[key].real, derivative), abs=1e-10), key
        assert graph.stages[0].output[1:] == tuple(trace.value(Address(x, unit.id, row)) for x in ("sum", "delta"))
