"""A network: any feed-forward graph, as an immutable value."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from perceptron_lab.arrays import Bools, Floats, as_finite_array, make_read_only
from perceptron_lab.errors import LabError, check_type, get_entry
from perceptron_lab.network.activations import ACTIVATIONS, SOFTMAX
from perceptron_lab.network.forward import forward
from perceptron_lab.network.initializers import check_seed, get_initializer
from perceptron_lab.network.layer import Layer, Parameter, Unit
from perceptron_lab.network.layout import PackedLayout, build_layout
from perceptron_lab.network.limits import check_size
from perceptron_lab.translation import _

# Rows are processed in blocks of about this many values, which bounds memory use.
BLOCK_ELEMENTS = 1 << 17


@dataclass(frozen=True, repr=False)
class Network:
    """Inputs, then layers. The last layer holds the outputs; only it may be empty."""

    inputs: tuple[Unit, ...]
    layers: tuple[Layer, ...]
    # The label of each class index, as recorded by `lab.train`. Empty until it has been given labels.
    class_labels: tuple[float | str, ...] = field(default=(), compare=False)
    # The `Encoding` of the experiment that holds this network, if its data has a scaling. `predict` does not apply it.
    encoding: object = field(default=None, compare=False)

    def __post_init__(self) -> None:
        softmax_layers = [layer for layer in self.layers if SOFTMAX.name in layer.activations]
        if any(layer is not self.layers[-1] or len(layer.activations) > 1 for layer in softmax_layers):
            raise LabError(_("Softmax is for all the outputs together. Choose another activation here."))
        if softmax_layers and len(self.outputs) < 2:
            raise LabError(_("Softmax needs two or more outputs. For one output, choose sigmoid."))
        if any(unit.muted for unit in self.outputs):
            raise LabError(_("An output cannot be muted. Mute a hidden neuron instead."))

    @classmethod
    def dense(
        cls, sizes: Sequence[int], hidden: str = "tanh", output: str = "sigmoid", seed: int = 0, start: str = "xavier"
    ) -> Network:
        """Build a fully connected network with `sizes` units per layer, inputs first."""
        check_type(sizes, (Sequence, np.ndarray), "sizes")
        if len(sizes) < 2 or not all(isinstance(size, int | np.integer) and size > 0 for size in sizes):
            raise LabError(_("sizes must be two or more integers, each at least 1; got {sizes!r}.").format(sizes=sizes))
        shapes = list(pairwise(map(int, sizes)))
        check_size(len(shapes), sum(sizes), sum(sources * units for sources, units in shapes))
        get_entry(ACTIVATIONS, hidden, "hidden")
        get_entry(ACTIVATIONS, output, "output")
        blank = cls.from_arrays([np.zeros(shape) for shape in shapes], None, [hidden] * (len(shapes) - 1) + [output])
        return blank.restarted(seed, start)

    @classmethod
    def from_arrays(
        cls,
        weights: Sequence[ArrayLike],
        biases: Sequence[ArrayLike] | None,
        activations: Sequence[str | Sequence[str]],
    ) -> Network:
        """Build a fully connected network. `weights[k]` is (inputs, units), as in `x @ W + b`.

        `activations[k]` is a name for the whole layer, or a name for each of its units.
        """
        check_type(weights, (list, tuple, np.ndarray), "weights")
        check_type(() if biases is None else biases, (list, tuple, np.ndarray), "biases")
        activations = [activations] * len(weights) if isinstance(activations, str) else activations
        check_type(activations, (Sequence, np.ndarray), "activations")
        matrices = [as_finite_array(matrix, f"weights[{k}]") for k, matrix in enumerate(weights)]
        lengths = [len(matrices), len(matrices if biases is None else biases), len(activations)]
        if not matrices or len(set(lengths)) > 1:
            message = _("weights, biases and activations must have an entry for every layer; got lengths {lengths}.")
            raise LabError(message.format(lengths=lengths))
        for k, matrix in enumerate(matrices):
            if matrix.ndim != 2 or not matrix.size or (k and len(matrix) != matrices[k - 1].shape[1]):
                raise LabError(
                    _(
                        "weights[{k}] has the shape {shape}. It needs a row for each unit of the layer "
                        "before, and a column for each of its own."
                    ).format(k=k, shape=matrix.shape)
                )
        offsets = [0, *accumulate([len(matrices[0]), *(matrix.shape[1] for matrix in matrices)])]
        check_size(len(matrices), offsets[-1], sum(matrix.size for matrix in matrices))

        layers = []
        for k, (matrix, activation) in enumerate(zip(matrices, activations, strict=True)):
            width = matrix.shape[1]
            bias = np.zeros(width) if biases is None else as_finite_array(biases[k], f"biases[{k}]").ravel()
            names: Any = activation if isinstance(activation, list | tuple | np.ndarray) else [activation] * width
            if not len(bias) == len(names) == width:
                message = _("weights[{k}] has {width} columns, so that layer needs as many biases and activations.")
                raise LabError(message.format(k=k, width=width))
            entries = (get_entry(ACTIVATIONS, name, "activations") for name in names)
            units = [Unit(offsets[k + 1] + i, entry.name) for i, entry in enumerate(entries)]
            layers.append(Layer.from_values(units, offsets[k], np.vstack([matrix, bias], dtype=np.float64)))
        return cls(tuple(map(Unit, range(offsets[1]))), tuple(layers))

    def to_arrays(self) -> tuple[list[Floats], list[Floats]]:
        """Return copies of each layer's weights and biases. Skip links prepend rows for earlier units."""
        weights = [layer.weights.copy() for layer in self.layers]
        return weights, [layer.biases.copy() for layer in self.layers]

    def predict(self, x: ArrayLike) -> Floats:
        """Return the outputs (rows, outputs) for `x` (rows, inputs)."""
        y = self.compute_outputs(self.check_inputs(x))
        if not np.isfinite(y).all():
            raise LabError(_("The outputs overflow. Use smaller inputs or weights."))
        return y

    def check_inputs(self, x: ArrayLike) -> Floats:
        """Return `x` as a matrix. The columns of a data frame are matched to named inputs."""
        if hasattr(x, "columns") and all(names := [unit.name for unit in self.inputs]):
            frame: Any = x
            if set(names) <= set(frame.columns):
                x = frame[names]
            elif missing := set(names) & set(frame.columns) and set(names) - set(frame.columns):
                raise LabError(_("x has no column “{name}”, which this network needs.").format(name=min(missing)))
        rows = np.atleast_2d(as_finite_array(x, "x"))
        if rows.ndim != 2 or rows.shape[1] != len(self.inputs):
            message = _("x has the shape {shape}, but this network needs (rows, {inputs}).")
            raise LabError(message.format(shape=np.shape(x), inputs=len(self.inputs)))
        return rows

    def run_forward(self, x: Floats, masks: Floats | None = None) -> tuple[Floats, Floats]:
        """Return the pre-activations and outputs of all `units` for `x`, each indexed [unit, row]."""
        pre_activations, outputs = np.empty((2, len(self.units), len(x)))
        pre_activations[: len(self.inputs)] = outputs[: len(self.inputs)] = x.T
        with np.errstate(all="ignore"):
            forward(self.layout, self.parameters, pre_activations, outputs, masks)
        return pre_activations, outputs

    def compute_outputs(self, x: Floats) -> Floats:
        """Return the same as `predict`, without validation."""
        y = np.empty((len(x), len(self.outputs)))
        for rows in self.split_rows(len(x)):
            y[rows] = self.run_forward(x[rows])[1][self.layer_offsets[-2] :].T
        return y

    def split_rows(self, row_count: int) -> list[slice]:
        size = max(64, BLOCK_ELEMENTS // max(1, len(self.units)))
        return [slice(first, first + size) for first in range(0, row_count, size)]

    @cached_property
    def layer_units(self) -> tuple[tuple[Unit, ...], ...]:
        """The units by layer, with the inputs as layer 0."""
        return (self.inputs, *(layer.units for layer in self.layers))

    @cached_property
    def units(self) -> tuple[Unit, ...]:
        return tuple(unit for units in self.layer_units for unit in units)

    @property
    def neurons(self) -> tuple[Unit, ...]:
        return self.units[len(self.inputs) :]

    @property
    def hidden(self) -> tuple[Unit, ...]:
        return self.units[len(self.inputs) : self.layer_offsets[-2]]

    @property
    def shape(self) -> str:
        """The layer sizes, such as 2-8-1."""
        return "-".join(str(len(units)) for units in self.layer_units)

    @property
    def outputs(self) -> tuple[Unit, ...]:
        return self.layers[-1].units

    @cached_property
    def layer_offsets(self) -> tuple[int, ...]:
        """The index in `units` at which each layer starts, then the unit count."""
        return (0, *accumulate(map(len, self.layer_units)))

    @cached_property
    def locations(self) -> dict[int, tuple[int, int]]:
        """Each unit's (layer index, index within the layer), by id."""
        return {unit.id: (k, i) for k, units in enumerate(self.layer_units) for i, unit in enumerate(units)}

    def get_index(self, unit_id: int) -> int:
        """Return the index of `unit_id` in `units`, and so in every [unit, row] matrix."""
        layer_index, index = self.locations[unit_id]
        return self.layer_offsets[layer_index] + index

    def get_unit(self, unit_id: int) -> Unit:
        return self.units[self.get_index(unit_id)]

    def find_parameter(self, parameter: Parameter) -> tuple[int, tuple[int, int]] | None:
        """Return the index in `layers` and the (row, column) of `parameter`, or None if it is absent."""
        layer_index, index = self.locations.get(parameter.target, (0, 0))
        if layer_index == 0 or not (parameter.source is None or parameter.source in self.locations):
            return None
        layer = self.layers[layer_index - 1]
        if parameter.source is None:
            return layer_index - 1, (len(layer.weights), index)
        row = self.get_index(parameter.source) - layer.first_source
        linked = 0 <= row < len(layer.weights) and layer.present[row, index]
        return (layer_index - 1, (row, index)) if linked else None

    def locate_parameter(self, parameter: Parameter) -> tuple[int, tuple[int, int]]:
        location = self.find_parameter(parameter)
        if location is None:
            raise LabError(_("That link or neuron is no longer in the network."))
        return location

    def get_offset(self, parameter: Parameter) -> int:
        """Return the index of `parameter` in `parameters`."""
        k, (row, column) = self.locate_parameter(parameter)
        layout = self.layout.layers[k]
        return layout.offset + row * layout.stride + column

    def get_value(self, parameter: Parameter) -> float:
        k, index = self.locate_parameter(parameter)
        return float(self.layers[k].values[index])

    def is_frozen(self, parameter: Parameter) -> bool:
        k, index = self.locate_parameter(parameter)
        return bool(self.layers[k].frozen[index])

    def get_parameters(self, unit_id: int) -> list[Parameter]:
        """Return the incoming weights of `unit_id`, then its bias. An input has neither."""
        layer_index, index = self.locations[unit_id]
        if layer_index == 0:
            return []
        layer = self.layers[layer_index - 1]
        sources = (layer.first_source + np.flatnonzero(layer.present[:-1, index])).tolist()
        return [*(Parameter(self.units[i].id, unit_id) for i in sources), Parameter(None, unit_id)]

    @cached_property
    def layout(self) -> PackedLayout:
        return self.build_aligned_layout(1, 1)

    def build_aligned_layout(self, lanes: int, unit_alignment: int) -> PackedLayout:
        layers = [(layer.first_source, layer.kinds) for layer in self.layers]
        return build_layout(len(self.inputs), layers, lanes, unit_alignment)

    @cached_property
    def parameters(self) -> Floats:
        """All the layers' values in one vector."""
        flat = np.concatenate([layer.values.ravel() for layer in self.layers])
        make_read_only(flat)
        return flat

    @cached_property
    def trainable_mask(self) -> Bools:
        """Which of `parameters` training may change."""
        flat = np.concatenate([(layer.present & ~layer.frozen).ravel() for layer in self.layers])
        make_read_only(flat)
        return flat

    @property
    def weight_mask(self) -> Bools:
        """Which of `parameters` are weights and not biases."""
        return np.concatenate([np.arange(layer.values.size) < layer.weights.size for layer in self.layers])

    def split_by_layer(self, flat: Floats) -> list[Floats]:
        """Split `flat`, which is laid out like `parameters`, into one matrix per layer."""
        return [
            flat[layout.offset : layout.offset + layer.values.size].reshape(layer.values.shape)
            for layout, layer in zip(self.layout.layers, self.layers, strict=True)
        ]

    def with_parameters(self, flat: Floats) -> Network:
        layers = tuple(map(Layer.with_values, self.layers, self.split_by_layer(flat), strict=True))
        return Network(self.inputs, layers, self.class_labels, self.encoding)

    def restarted(self, seed: int = 0, start: str = "xavier") -> Network:
        """Return the network reinitialized by the initializer named `start`. Frozen values are kept."""
        rng = np.random.default_rng(check_seed(seed))
        initializer = get_initializer(start, "start")
        layers = []
        for layer in self.layers:
            fan_in = np.maximum(layer.present[:-1].sum(axis=0), 1)
            initial = np.zeros(layer.values.shape)
            initial[:-1] = initializer.std * initializer.sample(rng, layer.weights.shape, fan_in, len(layer.units))
            layers.append(layer.with_values(np.where(layer.present & ~layer.frozen, initial, layer.values)))
        return Network(self.inputs, tuple(layers), encoding=self.encoding)

    def has_same_structure(self, other: Network) -> bool:
        return (
            self.inputs == other.inputs
            and len(self.layers) == len(other.layers)
            and all(map(Layer.has_same_structure, self.layers, other.layers, strict=True))
        )

    def __repr__(self) -> str:
        return f"<Network {self.shape}>"
