"""Experiments for a network that was trained elsewhere: its weights are kept and its inputs are not standardized."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeGuard

import numpy as np

from perceptron_lab.arrays import Floats, Ints
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.features import get_column_features
from perceptron_lab.data.images.dataset import PIXEL_SCALE, ImageDataset
from perceptron_lab.data.tables.schema import CategoryLookup
from perceptron_lab.errors import LabError
from perceptron_lab.experiment.edits import with_data
from perceptron_lab.experiment.model import Encoding, Experiment
from perceptron_lab.network.activations import ACTIVATIONS, LINEAR, SIGMOID, SOFTMAX, STEP
from perceptron_lab.network.model import Network
from perceptron_lab.numerals import format_exact
from perceptron_lab.training.classification import classify_outputs
from perceptron_lab.training.losses import SQUARED_ERROR
from perceptron_lab.training.optimizers import PERCEPTRON
from perceptron_lab.training.settings import Settings, get_default_loss
from perceptron_lab.translation import _

_MAX_SAMPLE_ROWS, _MAX_LISTED_NAMES = 500, 12
_BATCH_SIZE, _MIN_EPOCHS, _ROW_VISITS = 32, 20, 32_000
_MAX_LEARNING_RATE = 0.005
_MAX_STEP_FRACTION = 0.03  # Of the standard deviation of a layer's pre-activations.


def attach_data(network: Network, data: Dataset) -> Experiment:
    """Return an experiment that continues to train `network` on `data`. Columns are taken in order."""
    if len(network.inputs) != len(data.input_names):
        message = _("The network has {expected:,} inputs, but the data has {count:,}: {names}.")
        names = _join_names(data.input_names)
        raise LabError(message.format(expected=len(network.inputs), count=len(data.input_names), names=names))
    if not data.is_regression and data.targets.shape[1] == 1 and not data.source:
        data = _reorder_classes(data, network)
    if not isinstance(data, ImageDataset) and (data.inputs > 1).any():  # Otherwise pixels are already from 0 to 1.
        network = _fold_pixel_scaling(network)
    if data.scaling and not isinstance(data, ImageDataset):
        data = replace(data, scaling=replace(data.scaling, is_applied=False)).fit_scaling()
    experiment = Experiment(network, data, get_column_features(len(network.inputs)))
    if not experiment.fits_data:
        message = _("The data needs {expected} outputs, and the network has {count}.")
        raise LabError(message.format(expected=data.output_count, count=len(network.outputs)))
    if data.is_regression and network.layers[-1].activations == [SOFTMAX.name]:
        raise LabError(_("The network has softmax outputs, so it needs classes as targets."))
    rows = np.random.default_rng(0).permutation(experiment.splits.train)[:_MAX_SAMPLE_ROWS]
    x = experiment.encode_rows(rows)
    if isinstance(data, ImageDataset):
        network = _match_pixel_range(experiment, x, data.labels[rows])
    if not data.is_regression:
        network = _activate_logits(network, x, data.targets[rows], experiment.is_multiclass)
    epochs = round(_ROW_VISITS // max(len(experiment.splits.train), _BATCH_SIZE), -1)
    chosen: dict[str, Any] = {"learning_rate": _choose_learning_rate(network, x), "epochs": max(_MIN_EPOCHS, epochs)}
    settings = replace(choose_settings(network, data), table_defaults=tuple(chosen.items()), **chosen)
    return replace(experiment, network=network, settings=settings)


def describe_attachment(network: Network, experiment: Experiment) -> list[str]:
    """Return notes on what `attach_data` chose for `network`."""
    note = _("The network keeps its weights. A safe learning rate for values of this size is {rate}.")
    notes, data = [note.format(rate=format_exact(experiment.settings.learning_rate))], experiment.data
    if not isinstance(data, ImageDataset):
        notes.append(_("Its inputs are, in order: {names}.").format(names=_join_names(data.input_names)))
    if not data.is_regression:
        notes.append(_("Its classes are, in order: {names}.").format(names=_join_names(data.classes)))
    if (activation := experiment.network.outputs[0].activation) != network.outputs[0].activation:
        note = _("Its linear outputs are logits, so their activation is now {activation}.")
        notes.append(note.format(activation=_(ACTIVATIONS[activation].title)))
    if data.is_test.any():
        notes.append(_("If it was trained on these rows before, the test score is too high."))
    return notes


def _join_names(names: tuple[str, ...]) -> str:
    return ", ".join(names[:_MAX_LISTED_NAMES]) + ", …" * (len(names) > _MAX_LISTED_NAMES)


def choose_settings(network: Network, data: Dataset) -> Settings:
    """Return settings without penalties, which would distort weights that have a scaler folded in."""
    if network.layers[-1].activations == [STEP.name]:
        return Settings(loss=SQUARED_ERROR.name, optimizer=PERCEPTRON.name)
    loss = SQUARED_ERROR.name if data.is_regression else get_default_loss(network)
    return Settings(loss=loss, optimizer="adam", learning_rate=_MAX_LEARNING_RATE, batch_size=_BATCH_SIZE)


def format_class_labels(network: Network) -> tuple[str, ...]:
    """Return the `class_labels` of `network` as text, or else its class indices."""
    class_count = max(2, len(network.outputs))
    labels = network.class_labels if len(network.class_labels) == class_count else range(class_count)
    return tuple(str(label).removesuffix(".0") if isinstance(label, float) else str(label) for label in labels)


def _reorder_classes(data: Dataset, network: Network) -> Dataset:
    """Return `data` with the class of each output of `network` at that output's index."""
    labels = format_class_labels(network)
    lookup = CategoryLookup(labels)
    matches = [lookup.find_category(name) for name in data.classes]
    indices = [labels.index(match) for match in matches if match is not None]
    if len(set(indices)) == len(data.classes):
        names = dict(enumerate(labels)) | dict(zip(indices, data.classes, strict=True))
        return replace(data, classes=tuple(names.values()), targets=np.array(indices, float)[data.labels])
    if labels == tuple(map(str, range(len(data.classes)))):
        return data  # Class indices follow the sorted labels, as with scikit-learn's LabelEncoder.
    message = _("The network has the classes {expected}, but the target “{name}” has {actual}.")
    expected, actual = _join_names(labels), _join_names(data.classes)
    raise LabError(message.format(expected=expected, name=data.target_names[0], actual=actual))


def _activate_logits(network: Network, x: Floats, targets: Floats, is_multiclass: bool) -> Network:
    """Give linear outputs a softmax or sigmoid, unless they were fitted to targets of 0 and 1."""
    last = network.layers[-1]
    if last.activations != [LINEAR.name]:
        return network
    if not is_multiclass:
        y = network.compute_outputs(x)
        is_midpoint_better = ((y > 0.5) == targets).sum() > ((y > 0) == targets).sum()
        if is_midpoint_better and np.square(y - targets).mean() < 0.25:
            return network
    units = tuple(replace(unit, activation=(SOFTMAX if is_multiclass else SIGMOID).name) for unit in last.units)
    return replace(network, layers=(*network.layers[:-1], replace(last, units=units)))


def _match_pixel_range(experiment: Experiment, x: Floats, labels: Ints) -> Network:
    """Return the network for the inputs `x`. One that expects 0 to 255 gets larger input weights."""
    network = experiment.network
    rescaled = fold_input_scaling(network, np.zeros(x.shape[1]), np.full(x.shape[1], 1 / PIXEL_SCALE))
    if _has_inverted_pixels(experiment.data):
        network, rescaled = _fold_inversion(network), _fold_inversion(rescaled)

    def count_correct(candidate: Network) -> int:
        return int(
            (classify_outputs(candidate, candidate.compute_outputs(x), experiment.is_multiclass) == labels).sum()
        )

    # The wrong range either saturates the units or leaves only the biases, so a small gain is noise.
    return rescaled if count_correct(rescaled) > count_correct(network) + 0.1 * len(x) else network


def _choose_learning_rate(network: Network, x: Floats) -> float:
    """Return a rate at which no Adam step, which moves each weight by about the rate, shifts a unit far."""
    pre_activations, outputs = network.run_forward(x)
    rate = _MAX_LEARNING_RATE
    with np.errstate(all="ignore"):
        magnitudes = np.sqrt(np.square(outputs).mean(axis=1))
        for layer, start in zip(network.layers, network.layer_offsets[1:], strict=False):
            deviation = min(1.0, pre_activations[start : start + len(layer.units)].std(axis=1).mean()) or 1.0
            rate = min(rate, float(_MAX_STEP_FRACTION * deviation / (1 + magnitudes[layer.first_source : start].sum())))
    return float(f"{rate:.1g}")


def fold_input_scaling(network: Network, mean: Floats, scale: Floats) -> Network:
    """Return the network that computes from x what `network` computes from (x − mean) / scale."""
    layers = []
    for layer in network.layers:
        values, columns = layer.values.copy(), slice(layer.first_source, None)
        count = len(mean[columns])
        values[:count] /= scale[columns, None]
        values[-1] -= mean[columns] @ values[:count]
        layers.append(layer.with_values(values))
    return replace(network, layers=tuple(layers), encoding=None)


def _has_inverted_pixels(data: Dataset) -> TypeGuard[ImageDataset]:
    return isinstance(data, ImageDataset) and data.image_format.is_inverted


def _fold_inversion(network: Network) -> Network:
    """Return the network that computes from x what `network` computes from 1 − x."""
    ones = np.ones(len(network.inputs))
    return fold_input_scaling(network, ones, -ones)


def _fold_pixel_scaling(network: Network) -> Network:
    """Return `network` for pixels from 0 to 255, if it belongs to an experiment on images."""
    if not (isinstance(network.encoding, Encoding) and isinstance(network.encoding.schema, ImageDataset)):
        return network
    return fold_input_scaling(network, np.zeros(len(network.inputs)), np.full(len(network.inputs), PIXEL_SCALE))


def apply_encoding(network: Network, keep_pixel_range: bool = False) -> Network:
    """Return `network` for unscaled columns: as `extract_network`, if it was taken from an experiment."""
    if isinstance(network.encoding, Encoding):
        network = extract_network(Experiment(network, *network.encoding))
    return network if keep_pixel_range else _fold_pixel_scaling(network)


def extract_network(experiment: Experiment) -> Network:
    """Return the network of `experiment` for unscaled columns, with its input names and class labels.

    A network for images still takes pixels from 0 (black) to 1 (white).
    """
    network, data, scaling = experiment.network, experiment.data, experiment.data.scaling
    has_column_inputs = experiment.features == get_column_features(len(data.input_names))
    if not (has_column_inputs and len(network.inputs) == len(data.input_names) and experiment.fits_data):
        raise LabError(_("The network must have one input for each column of its data, and outputs that fit it."))
    if scaling and scaling.is_applied and not isinstance(data, ImageDataset):
        network = fold_input_scaling(network, scaling.mean, scaling.scale)
        if data.is_regression:
            last = network.layers[-1]
            if last.activations != [LINEAR.name]:
                raise LabError(_("A network with a standardized target must have linear outputs to be reused."))
            values = last.values * scaling.target_scale
            values[-1] += scaling.target_mean
            network = replace(network, layers=(*network.layers[:-1], last.with_values(values)))
    if _has_inverted_pixels(data):
        plain = replace(data, image_format=data.image_format._replace(background=None)).fit_scaling()
        network = replace(_fold_inversion(network), encoding=Encoding(plain.schema, experiment.features))
    if data.provenance and data.provenance.has_header:
        inputs = tuple(replace(unit, name=name) for unit, name in zip(network.inputs, data.input_names, strict=True))
        network = replace(network, inputs=inputs)
    return replace(network, class_labels=data.classes if len(data.target_names) == 1 else ())


def has_given_network(experiment: Experiment) -> bool:
    """Return whether the network of `experiment` came from elsewhere, so that new data should keep it."""
    data = experiment.data
    return data.is_placeholder or (data.scaling is not None and not data.scaling.is_applied)


def select_data(experiment: Experiment, data: Dataset) -> Experiment:
    """As `edits.with_data`, but a given network that fits `data` also gets outputs and settings that suit it."""
    if has_given_network(experiment) and experiment.features == get_column_features(len(data.input_names)):
        with suppress(LabError):
            attached = attach_data(experiment.network, data)
            return replace(attached, positions=experiment.positions, arrangement=experiment.arrangement)
    return with_data(experiment, data)
