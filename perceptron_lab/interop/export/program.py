"""The intermediate representation shared by the exporters: the forward pass as a list of assignments."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from perceptron_lab.arrays import Bools, Floats
from perceptron_lab.data.features import FEATURE_KINDS, Feature, get_column_features
from perceptron_lab.data.images.dataset import PIXEL_SCALE, ImageDataset
from perceptron_lab.errors import LabError
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.interop.export.formulas import Formula, make_variable
from perceptron_lab.network.activations import KINDS, LINEAR, STEP_KIND
from perceptron_lab.network.model import Network
from perceptron_lab.translation import _


class Assignment(NamedTuple):
    name: str
    formula: Formula
    comment: str = ""


class Weights(NamedTuple):
    """A layer's weight matrix, with the biases as the last row, and the mask of its trainable entries."""

    values: Floats
    trainable_mask: Bools


@dataclass
class Program:
    """A forward pass. Formulas use NumPy functions and these operations:

    affine(z, k) and snapped_affine(z, k) for layer k, activate(activation, a), columns(z, start, stop) and join(*z).
    """

    preprocessing: list[Assignment] = field(default_factory=list)  # Assigns the network's inputs to x.
    layers: list[Assignment] = field(default_factory=list)  # Assigns the network's outputs to y.
    postprocessing: list[Assignment] = field(default_factory=list)  # Unscales y.
    weights: dict[int, Weights] = field(default_factory=dict)  # By layer, from 1.
    constants: dict[str, Floats] = field(default_factory=dict)

    @property
    def assignments(self) -> list[Assignment]:
        return [*self.preprocessing, *self.layers, *self.postprocessing]

    def add_constant(self, name: str, values: Floats) -> Formula:
        self.constants[name] = values
        return make_variable(name)


def build_program(experiment: Experiment, exposes_logits: bool = False) -> Program:
    """Trace `experiment`. With `exposes_logits`, `layers[-2]` assigns the output pre-activations."""
    network, data, program = experiment.network, experiment.data, Program()
    if not (network.inputs and network.outputs):
        raise LabError(_("The network needs an input and an output. Add them, then export it."))
    x, y = make_variable("x"), make_variable("y")
    if isinstance(data, ImageDataset):
        pixels = PIXEL_SCALE - x if data.image_format.is_inverted else x
        program.preprocessing.append(Assignment("x", pixels / PIXEL_SCALE, _("scale the pixels")))
    elif data.scaling and not data.scaling.is_applied:
        filled = Formula("where", Formula("isnan", x), program.add_constant("MEAN", data.scaling.mean), x)
        program.preprocessing.append(Assignment("x", filled, _("fill in missing values")))
    elif scaling := data.scaling:
        mean, scale = program.add_constant("MEAN", scaling.mean), program.add_constant("SCALE", scaling.scale)
        program.preprocessing += [
            Assignment("x", Formula("where", Formula("isnan", x), mean, x), _("fill in missing values")),
            Assignment("x", (x - mean) / scale, _("standardise")),
        ]
        if data.is_regression and experiment.fits_data:
            target_scale = program.add_constant("TARGET_SCALE", scaling.target_scale)
            unscaled = y * target_scale + program.add_constant("TARGET_MEAN", scaling.target_mean)
            program.postprocessing.append(Assignment("y", unscaled, _("back to the target's own units")))
    if experiment.features != get_column_features(data.inputs.shape[1]):
        features = _build_features(experiment.features, x)
        program.preprocessing.append(Assignment("x", features, _("the network's inputs")))
    for k in range(1, len(network.layer_units)):
        _add_layer(program, network, k, exposes_logits and k == len(network.layers))
    return program


def _build_features(features: Sequence[Feature], x: Formula) -> Formula:
    parts: list[Any] = []
    for feature in features:
        part: Any = FEATURE_KINDS[feature.kind].function(*(Formula("columns", x, i, i + 1) for i in feature.columns))
        if parts and part.operation == parts[-1].operation == "columns":
            _x, start, stop = parts[-1].arguments
            if stop == part.arguments[1]:  # Merge adjacent columns into one slice.
                parts[-1] = Formula("columns", x, start, stop + 1)
                continue
        parts.append(part)
    return _join_parts(parts)


def _add_layer(program: Program, network: Network, k: int, exposes_logits: bool) -> None:
    layer = network.layers[k - 1]
    # Pad with zero weights, so that the layer takes entire earlier layers as input.
    first = min(bisect_right(network.layer_offsets, layer.first_source), k) - 1
    padding = ((layer.first_source - network.layer_offsets[first], 0), (0, 0))
    program.weights[k] = Weights(np.pad(layer.values, padding), np.pad(layer.present & ~layer.frozen, padding))
    sources = _join_parts([make_variable(f"z{j}" if j else "x") for j in range(first, k)])

    groups = [(KINDS[kind], len(list(group))) for kind, group in groupby(layer.kinds)]
    pre_activations = Formula("snapped_affine" if STEP_KIND in layer.kinds else "affine", sources, k)
    if exposes_logits or len(groups) > 1:
        program.layers.append(Assignment(f"a{k}", pre_activations))
        pre_activations = make_variable(f"a{k}")
    parts, start = [], 0
    for activation, count in groups:
        a = Formula("columns", pre_activations, start, start + count) if len(groups) > 1 else pre_activations
        parts.append(a if activation is LINEAR else Formula("activate", activation, a))
        start += count
    program.layers.append(Assignment("y" if k == len(network.layers) else f"z{k}", _join_parts(parts)))


def _join_parts(parts: Sequence[Formula]) -> Formula:
    return parts[0] if len(parts) == 1 else Formula("join", *parts)
