"""An ONNX file of dense layers, traced node by node."""

import json
import math
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import NodeProto, external_data_helper, helper, numpy_helper

from perceptron_lab.errors import LabError
from perceptron_lab.files import read_bytes
from perceptron_lab.interop.importing.onnx_operators import ELEMENTWISE_OPERATORS, INDEXING_OPERATORS
from perceptron_lab.interop.importing.tracer import PROBES, NetworkTracer, Signal, UnsupportedLayerError
from perceptron_lab.interop.importing.weight_arrays import MAX_BYTES
from perceptron_lab.network.forward import ZERO_TOLERANCE
from perceptron_lab.network.limits import MAX_WEIGHTS, check_size
from perceptron_lab.network.model import Network
from perceptron_lab.translation import _

MAX_NODES = 100_000
_MAX_ELEMENTS = 10 * MAX_WEIGHTS  # Over all computed constants.
_SYMBOLIC_BATCH_SIZE = 3
_LABEL_TYPES = (onnx.TensorProto.INT32, onnx.TensorProto.INT64, onnx.TensorProto.STRING)
_L1_NORM = {"norm": b"L1"}
_POST_TRANSFORMS = {b"NONE": "linear", b"LOGISTIC": "sigmoid", b"SOFTMAX": "softmax"}
_MALFORMED_ERRORS = (ArithmeticError, AttributeError, LookupError, MemoryError, OSError, TypeError, ValueError)


class _Tensor(NamedTuple):
    """A value that depends on the graph's input."""

    signal: Signal
    row_shape: tuple[int, ...]

    @classmethod
    def from_signal(cls, signal: Signal) -> _Tensor:
        return cls(signal, (signal.width,))

    def get_matrix(self) -> Signal:
        if len(self.row_shape) != 1:
            raise NotImplementedError(f"rank {len(self.row_shape) + 1}")
        return self.signal


def import_onnx(source: Any) -> Network:
    """Import `source`: a path, or a `ModelProto`."""
    is_file = isinstance(source, Path)
    path, content = (source, read_bytes(source, MAX_BYTES)) if is_file else (Path("source"), source.SerializeToString())
    try:
        model = onnx.load_model_from_string(content)
        check_size(0, 0, sum(math.prod(tensor.dims) for tensor in model.graph.initializer if len(tensor.dims) > 1))
        external_data_helper.load_external_data_for_model(model, str(path.parent))  # Stays inside that directory.
        metadata = {entry.key: entry.value for entry in model.metadata_props}
        names, targets, classes = (
            list(map(str, json.loads(metadata[key]))) if model.producer_name == "Perceptron Lab" else []
            for key in ("inputs", "targets", "classes")
        )
        with np.errstate(all="ignore"):
            network = _GraphTracer(model.graph).build_network(names)
        has_labels = len(targets) == 1 and len(classes) == max(2, len(network.outputs))
        return replace(network, class_labels=tuple(classes)) if has_labels else network
    except LabError as error:
        raise LabError(f"{path}: {error}") from None
    except (*_MALFORMED_ERRORS, DecodeError, onnx.checker.ValidationError) as error:
        raise LabError(_("{path} is not a valid ONNX model: {cause}").format(path=path, cause=error)) from None


def _to_array(value: Any) -> Any:
    array = numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)
    return array if array.dtype.kind in "biuO" else array.astype(np.float64)


class _GraphTracer:
    """Each value is an array, a `_Tensor`, or the error to raise if the output depends on it."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self._graph, self._element_count = graph, 0
        self._values: dict[str, Any] = {"": None} | {tensor.name: _to_array(tensor) for tensor in graph.initializer}
        inputs = [value for value in graph.input if value.name not in self._values]
        sizes = [dimension.dim_value for value in inputs for dimension in value.type.tensor_type.shape.dim]
        if len(inputs) != 1 or len(sizes) < 2 or min(sizes[1:]) < 1:
            raise LabError(_("The model must have one input of shape (rows, columns), with a fixed column count."))
        if len(graph.node) > MAX_NODES:
            raise LabError(_("The model can have at most {maximum:,} nodes.").format(maximum=MAX_NODES))
        self._batch_size, self._tracer = max(sizes[0], 0) or _SYMBOLIC_BATCH_SIZE, NetworkTracer(math.prod(sizes[1:]))
        self._values[inputs[0].name] = _Tensor(self._tracer.inputs, tuple(sizes[1:]))
        self._producers = {name: node for node in graph.node for name in node.output}
        self._use_counts = Counter(name for node in graph.node for name in node.input)
        self._class_labels: list[Any] = []

    def build_network(self, input_names: list[str]) -> Network:
        for node in self._graph.node:
            attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
            try:
                result = self._trace_node(node, [self._values[name] for name in node.input], attributes)
            except UnsupportedLayerError as error:
                result = error
            except NotImplementedError as error:
                result = UnsupportedLayerError(f"{node.op_type} ({error})" if error.args else node.op_type)
            self._values |= dict.fromkeys(node.output, UnsupportedLayerError(node.op_type))
            self._values[node.output[node.op_type == "LinearClassifier"]] = result  # Its first output is the label.
        # A classifier's label output precedes its scores.
        outputs = sorted(self._graph.output, key=lambda value: value.type.tensor_type.elem_type in _LABEL_TYPES)
        output = self._values[outputs[0].name]
        if not isinstance(output, _Tensor):
            raise output if isinstance(output, LabError) else UnsupportedLayerError("Constant")
        network = self._tracer.build_network(output.signal, input_names)
        labels = [label.decode() if isinstance(label, bytes) else label for label in self._class_labels]
        return replace(network, class_labels=tuple(labels) if len(labels) == max(2, len(network.outputs)) else ())

    def _trace_node(self, node: NodeProto, inputs: list[Any], attributes: dict[str, Any]) -> Any:
        operator = node.op_type if node.domain in ("", "ai.onnx", "ai.onnx.ml") else f"{node.domain}.{node.op_type}"
        if self._is_snap_to_zero(node):
            return inputs[2]
        if error := next((value for value in inputs if isinstance(value, LabError)), None):
            return error
        for key in attributes.keys() & {"classlabels_ints", "classlabels_int64s", "classlabels_strings"}:
            self._class_labels = attributes[key]
        if operator in ELEMENTWISE_OPERATORS:
            return self._trace_elementwise(node, inputs, attributes)
        match operator, inputs:
            case "Constant", []:
                return _to_array(*attributes.values())
            case "Shape", [x]:
                shape = (self._batch_size, *x.row_shape) if isinstance(x, _Tensor) else x.shape
                return np.array(shape[attributes.get("start", 0) : attributes.get("end")])
            case _, [x, *rest] if operator in INDEXING_OPERATORS and not _has_tensor(rest):
                return self._trace_indexing(operator, x, rest, attributes)
            case "Concat", _ if not _has_tensor(inputs):
                self._reserve_elements(sum(x.size for x in inputs))
                return np.concatenate(inputs, attributes["axis"])
            case "Concat", _ if attributes["axis"] in (1, -1) and all(isinstance(x, _Tensor) for x in inputs):
                return _Tensor.from_signal(self._tracer.concatenate_signals([x.get_matrix() for x in inputs]))
            case "Gemm" | "MatMul", [_Tensor() as x, weights, *rest] if not _has_tensor(inputs[1:]):
                if attributes.get("transA"):
                    raise NotImplementedError("transA=1")
                matrix = attributes.get("alpha", 1) * (weights.T if attributes.get("transB") else weights)
                matrix = matrix[:, None] if weights.ndim == 1 else matrix
                biases = attributes.get("beta", 1) * (0 if not rest or rest[0] is None else rest[0])
                biases = np.broadcast_to(biases, (1, matrix.shape[-1]))[0]
                signal = self._tracer.apply_dense(x.get_matrix(), matrix, biases, node.input[1])
                return _Tensor(signal, matrix.shape[1 : weights.ndim])
            case "LinearClassifier" | "LinearRegressor", [_Tensor() as x]:
                return _Tensor.from_signal(self._trace_linear_model(x.get_matrix(), attributes))
            case "Softmax", [_Tensor() as x]:
                if (axis := attributes.get("axis", -1)) not in (1, -1):
                    raise NotImplementedError(f"axis={axis}")
                return _Tensor.from_signal(self._tracer.apply_activation(x.get_matrix(), "softmax"))
            case "Normalizer", [_Tensor() as x] if attributes == _L1_NORM and self._tracer.has_softmax(x.signal):
                return x
            case "ZipMap", [x]:
                return x
        raise UnsupportedLayerError(operator)

    def _is_snap_to_zero(self, node: NodeProto) -> bool:
        """Return whether `node` is `snap_to_zero` as this app exports it. A step unit applies it by itself."""
        for operator, index in (("Where", 0), ("LessOrEqual", 0), ("Sub", 1)):
            if node.op_type != operator or node.input[index] not in self._producers:
                return False
            node = self._producers[node.input[index]]
        factor = self._values[node.input[0]] if node.op_type == "Mul" else None
        return isinstance(factor, np.ndarray) and np.array_equal(factor, ZERO_TOLERANCE)

    def _trace_elementwise(self, node: NodeProto, inputs: list[Any], attributes: dict[str, Any]) -> Any:
        tensors = [x for x in inputs if isinstance(x, _Tensor)]
        arrays = [x.signal.samples.reshape(len(PROBES), *x.row_shape) if isinstance(x, _Tensor) else x for x in inputs]
        shapes = [np.shape(x) for x in arrays[: 1 if node.op_type == "BatchNormalization" else None]]
        shape = np.broadcast_shapes(*shapes)
        if not tensors:
            self._reserve_elements(math.prod(shape))
            return np.asarray(ELEMENTWISE_OPERATORS[node.op_type](*arrays, **attributes))
        signal, row_shape = tensors[0]
        if any(x.signal.sums is not signal.sums for x in tensors) or shape != (len(PROBES), *row_shape):
            raise NotImplementedError
        samples = ELEMENTWISE_OPERATORS[node.op_type](*arrays, **attributes).reshape(signal.samples.shape)
        name = node.op_type + (f" (alpha={attributes['alpha']:g})" if "alpha" in attributes else "")
        result = Signal(signal.sums, samples, signal.operation_name or name)
        # Operands that meet again, as in max(a, 0.01·a), must keep the same sums.
        names = [name for name, x in zip(node.input, inputs, strict=True) if isinstance(x, _Tensor)]
        is_only_use = all(self._use_counts[name] == names.count(name) for name in names)
        return _Tensor(result.fold_if_linear() if is_only_use and samples.dtype.kind == "f" else result, row_shape)

    def _trace_indexing(self, operator: str, x: Any, arguments: list[Any], attributes: dict[str, Any]) -> Any:
        function = INDEXING_OPERATORS[operator]
        shape = (self._batch_size, *x.row_shape) if isinstance(x, _Tensor) else x.shape
        self._reserve_elements(math.prod(shape) * (arguments[0].size if operator == "Gather" else 1))
        if not isinstance(x, _Tensor):
            return np.asarray(function(x, *arguments, **attributes))
        # The operator is applied to each element's index; every row must receive the same columns of itself.
        indices = function(np.arange(math.prod(shape)).reshape(shape), *arguments, **attributes)
        if indices.shape[:1] != shape[:1]:
            if self._batch_size > 1:
                raise NotImplementedError
            indices = indices[None]
        columns = indices.reshape(shape[0], -1) - x.signal.width * np.arange(shape[0])[:, None]
        if (columns != columns[0]).any() or columns.max() >= x.signal.width:
            raise NotImplementedError
        check_size(0, columns.shape[1], 0)
        return _Tensor(x.signal.select_columns(columns[0]), indices.shape[1:])

    def _trace_linear_model(self, signal: Signal, attributes: dict[str, Any]) -> Signal:
        weights = np.reshape(attributes["coefficients"], (-1, signal.width)).T
        biases = np.broadcast_to(attributes.get("intercepts", 0), weights.shape[1])
        transform = attributes.get("post_transform", b"NONE")
        if transform == b"LOGISTIC" and len(biases) == 2 and not (weights.sum(axis=1).any() or biases.sum()):
            weights, biases = weights[:, 1:], biases[1:]  # The outputs are 1 − p and p.
        signal = self._tracer.apply_dense(signal, weights, biases, "coefficients")
        return self._tracer.apply_activation(signal, _POST_TRANSFORMS.get(transform, transform.decode()))

    def _reserve_elements(self, count: int) -> None:
        self._element_count += count
        if self._element_count > _MAX_ELEMENTS:
            check_size(0, 0, self._element_count)


def _has_tensor(values: list[Any]) -> bool:
    return any(isinstance(value, _Tensor) for value in values)
