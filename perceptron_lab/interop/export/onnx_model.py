"""Export a network as a float64 ONNX graph, from unscaled inputs `x` to outputs `y`."""

import json
from itertools import count
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from perceptron_lab.experiment.model import Experiment
from perceptron_lab.interop.export.formulas import Formula, make_variable
from perceptron_lab.interop.export.program import Program, build_program
from perceptron_lab.network.activations import SOFTMAX
from perceptron_lab.network.forward import snap_to_zero
from perceptron_lab.ufuncs import DECOMPOSITIONS
from perceptron_lab.version import VERSION

OPSET = 17
# Any other NumPy function maps to the ONNX operator with its capitalized name.
_OPERATORS = {
    "absolute": "Abs",
    "divide": "Div",
    "greater_equal": "GreaterOrEqual",
    "isnan": "IsNaN",
    "less_equal": "LessOrEqual",
    "maximum": "Max",
    "minimum": "Min",
    "multiply": "Mul",
    "negative": "Neg",
    "power": "Pow",
    "subtract": "Sub",
}
_DECOMPOSITIONS = {ufunc.__name__: rule for ufunc, rule in DECOMPOSITIONS.items()} | {"log1p": lambda x: np.log(1 + x)}


def serialize_onnx(experiment: Experiment) -> bytes:
    data, graph = experiment.data, _GraphBuilder(build_program(experiment))
    x = helper.make_tensor_value_info("x", TensorProto.DOUBLE, ["rows", data.inputs.shape[1]])
    y = helper.make_tensor_value_info("y", TensorProto.DOUBLE, ["rows", len(experiment.network.outputs)])
    opsets = [helper.make_opsetid("", OPSET)]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "network", [x], [y], graph.constants),
        opset_imports=opsets,
        ir_version=helper.find_min_ir_version_for(opsets),
        producer_name="Perceptron Lab",
        producer_version=VERSION,
    )
    names = {"inputs": data.input_names, "targets": data.target_names, "classes": data.classes}
    helper.set_model_props(model, {key: json.dumps(texts) for key, texts in names.items()})
    return bytes(model.SerializeToString())


class _GraphBuilder:
    def __init__(self, program: Program) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._counter = count(1)
        self._cache: dict[int, tuple[Formula, str]] = {}  # Shared subexpressions are emitted once.
        self._variables = {"x": "x"}
        for name, values in program.constants.items():
            self._variables[name] = self._add_constant(values, name)
        for k, weights in program.weights.items():
            self._variables[f"W{k}"] = self._add_constant(weights.values[:-1], f"W{k}")
            self._variables[f"b{k}"] = self._add_constant(weights.values[-1], f"b{k}")
        for assignment in program.assignments:
            self._variables[assignment.name] = self._emit_formula(assignment.formula)
        self.nodes.append(helper.make_node("Identity", [self._variables["y"]], ["y"]))

    def _emit_formula(self, formula: Any) -> str:
        if not isinstance(formula, Formula):
            return self._add_constant(np.array(formula, np.float64))
        if formula.operation == "variable":
            return self._variables[formula.arguments[0]]
        if id(formula) not in self._cache:
            self._cache[id(formula)] = formula, self._emit_operation(formula.operation, *formula.arguments)
        return self._cache[id(formula)][1]

    def _emit_operation(self, operation: str, *arguments: Any) -> str:
        if operation in ("affine", "snapped_affine"):
            terms = arguments[0], make_variable(f"W{arguments[1]}"), make_variable(f"b{arguments[1]}")
            product = Formula("gemm", *terms)
            if operation == "affine":
                return self._emit_formula(product)
            return self._emit_formula(snap_to_zero(product, Formula("gemm", *map(abs, terms))))
        if operation == "activate":
            activation, a = arguments
            return self._emit_formula(Formula("softmax", a) if activation is SOFTMAX else activation.function(a))
        if operation in _DECOMPOSITIONS:
            return self._emit_formula(_DECOMPOSITIONS[operation](*arguments))
        if operation == "columns":
            start, stop, axis = (self._add_constant(np.array([i], np.int64)) for i in (*arguments[1:], 1))
            return self._add_node("Slice", [self._emit_formula(arguments[0]), start, stop, axis])
        values = [self._emit_formula(argument) for argument in arguments]
        if operation == "join":
            return self._add_node("Concat", values, axis=1)
        return self._add_node(_OPERATORS.get(operation, operation.capitalize()), values)

    def _add_node(self, operator: str, values: list[str], **attributes: Any) -> str:
        name = f"{operator.lower()}_{next(self._counter)}"
        self.nodes.append(helper.make_node(operator, values, [name], name, **attributes))
        return name

    def _add_constant(self, values: Any, name: str = "") -> str:
        name = name or f"constant_{next(self._counter)}"
        self.constants.append(numpy_helper.from_array(values, name))
        return name
