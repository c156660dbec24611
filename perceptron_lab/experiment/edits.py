"""Edits, `Experiment → Experiment`. Each keeps the network, the data and the settings consistent."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from perceptron_lab.arrays import round_up
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.features import Feature, get_available_features, get_column_features
from perceptron_lab.data.images.dataset import ImageDataset
from perceptron_lab.errors import LabError
from perceptron_lab.experiment.history import History
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.table_defaults import reset_table_defaults
from perceptron_lab.network import growth
from perceptron_lab.network.activations import LINEAR, SIGMOID, SOFTMAX, STEP
from perceptron_lab.network.builder import NetworkBuilder, transfer_values
from perceptron_lab.network.model import Network
from perceptron_lab.training.engine import TrainingState
from perceptron_lab.training.losses import CROSS_ENTROPY, SQUARED_ERROR
from perceptron_lab.training.optimizers import PERCEPTRON, SGD
from perceptron_lab.training.schedules import COSINE
from perceptron_lab.training.settings import (
    MAX_COUNT,
    Settings,
    check_ranges,
    get_default_loss,
    has_probability_outputs,
)
from perceptron_lab.translation import _

Edit = Callable[[Experiment], Experiment]


def on_network(change: Callable[..., Network], *arguments: Any, **options: Any) -> Edit:
    """Return the edit that calls `change(network, *arguments, **options)`."""

    def apply_edit(experiment: Experiment) -> Experiment:
        network = change(experiment.network, *arguments, **options)
        if SOFTMAX.name in network.layers[-1].activations and experiment.data.targets.shape[1] > 1:
            _reject_new_softmax(experiment.network)
        if experiment.initial_network and not network.has_same_structure(experiment.network):
            # Apply the same change to the initial network, so that moved links keep their initial weights.
            experiment = replace(experiment, initial_network=change(experiment.initial_network, *arguments, **options))
        return with_network(experiment, network)

    return apply_edit


def _reject_new_softmax(before: Network) -> None:
    if SOFTMAX.name not in before.layers[-1].activations:
        raise LabError(_("Softmax makes the outputs add up to 1, but here each has its own target. Choose sigmoid."))


def with_network(experiment: Experiment, network: Network, added: tuple[Feature, ...] = ()) -> Experiment:
    """Replace the network. `added` holds the features of its new inputs, in order."""
    old = experiment.network
    if network == old:
        return experiment
    if network.has_same_structure(old):
        return replace(experiment, network=network)
    known = dict(zip((unit.id for unit in old.inputs), experiment.features, strict=True))
    new = iter(added)
    features = tuple(known[unit.id] if unit.id in known else next(new) for unit in network.inputs)
    if isinstance(experiment.data, ImageDataset) and not experiment.data.supports_features(features):
        raise LabError(_("With images, the inputs are the pixels, so they cannot be added or removed."))
    return replace(
        experiment,
        network=network,
        features=features,
        settings=_adapt_settings(experiment, network),
        initial_network=experiment.initial_network and transfer_values(experiment.initial_network, network),
        progress=_reset_optimizer(experiment.progress),
        positions={id_: position for id_, position in experiment.positions.items() if id_ in network.locations},
    )


def _adapt_settings(experiment: Experiment, network: Network) -> Settings:
    """Return settings whose loss and optimizer suit the output activation of `network`."""
    settings, outputs = experiment.settings, network.layers[-1].activations
    if not outputs or outputs == experiment.network.layers[-1].activations:
        return settings
    if outputs == [STEP.name]:
        return replace(settings, optimizer=PERCEPTRON.name, loss=SQUARED_ERROR.name)
    if settings.is_perceptron:
        epochs = settings.epochs and max(settings.epochs, 1000)
        settings = replace(settings, optimizer=SGD.name, loss=SQUARED_ERROR.name, epochs=epochs)
    if has_probability_outputs(network) != has_probability_outputs(experiment.network):
        is_regression = experiment.data.is_regression
        if settings.loss == CROSS_ENTROPY.name or (settings.loss == SQUARED_ERROR.name and not is_regression):
            settings = replace(settings, loss=get_default_loss(network))
    return settings


def _reset_optimizer(progress: TrainingState) -> TrainingState:
    """Return `progress` at the same epoch and row, without the optimizer state."""
    return TrainingState(progress.epoch, progress.row, progress.running_loss)


def with_settings(experiment: Experiment, **changes: Any) -> Experiment:
    check_ranges(changes, use_titles=True)
    epochs = changes.get("epochs", experiment.settings.epochs)
    if epochs and changes.get("schedule") == COSINE.name != experiment.settings.schedule:
        # By default, the annealing ends at the epoch where training next stops.
        changes = {"t_max": min(round_up(experiment.progress.epoch + 1, epochs), MAX_COUNT)} | changes
    old, settings = experiment.settings, replace(experiment.settings, **changes)
    if settings == old:
        return experiment
    if (settings.loss, settings.optimizer) != (old.loss, old.optimizer) and experiment.network.outputs:
        settings.check_network(experiment.network)
        if settings.loss == CROSS_ENTROPY.name and experiment.data.is_regression:
            raise LabError(_("Cross-entropy is for classes. This data has numbers as targets: use squared error."))
    table_defaults = tuple((name, value) for name, value in old.table_defaults if name not in changes)
    settings = replace(settings, table_defaults=table_defaults)
    progress = experiment.progress
    if settings.optimizer != old.optimizer:
        progress = _reset_optimizer(progress)
    if (settings.patience, settings.loss) != (old.patience, old.loss):
        progress = replace(progress, best_loss=math.inf)
    return replace(experiment, settings=settings, progress=progress)


def with_rows(experiment: Experiment, data: Dataset) -> Experiment:
    """Replace the data with other rows of the same problem, continuing the run."""
    progress = replace(experiment.progress, best_loss=math.inf)
    return _adapt_outputs(_adapt_inputs(replace(experiment, progress=progress), data), experiment.data)


def with_data(experiment: Experiment, data: Dataset) -> Experiment:
    """Replace the data and start a new run. The network's inputs and outputs adapt to `data`.

    Settings that the app chose for the previous table are reset.
    """
    settings = reset_table_defaults(experiment.settings)
    return with_rows(start_new_run(replace(experiment, settings=settings)), data)


def _adapt_inputs(experiment: Experiment, data: Dataset) -> Experiment:
    if isinstance(data, ImageDataset):
        return _adapt_to_pixels(experiment, data)
    old_count, column_count = experiment.data.inputs.shape[1], data.inputs.shape[1]
    pairs = zip(experiment.network.inputs, experiment.features, strict=True)
    removed_ids = [unit.id for unit, feature in pairs if max(feature.columns) >= column_count]
    experiment = replace(experiment, data=data)
    if removed_ids:
        experiment = with_network(experiment, growth.remove_units(experiment.network, removed_ids))
    for feature in get_column_features(column_count)[old_count:]:
        experiment = with_feature(experiment, feature, True)
    return experiment


def _adapt_to_pixels(experiment: Experiment, data: ImageDataset) -> Experiment:
    """Give the network one input for each pixel. New inputs have weights of 0."""
    features, builder = get_column_features(len(data.input_names)), NetworkBuilder(experiment.network)
    units = dict(zip(experiment.features, experiment.network.inputs, strict=True))
    builder.remove_units(units[feature].id for feature in units.keys() - features)
    added = tuple(feature for feature in features if feature not in units)
    builder.add_links([builder.add_unit(0) for _feature in added], builder.get_ids(1), 0.0)
    units |= zip(added, builder.layer_units[0][len(features) - len(added) :], strict=True)
    builder.layer_units[0] = [units[feature] for feature in features]
    return with_network(replace(experiment, data=data), builder.build_network(), added)


def _adapt_outputs(experiment: Experiment, before: Dataset) -> Experiment:
    data, network = experiment.data, experiment.network
    if not network.outputs:
        return experiment
    activation = network.outputs[0].activation
    is_invalid_softmax = activation == SOFTMAX.name and data.targets.shape[1] > 1  # Multi-label targets.
    if experiment.fits_data and data.is_regression == before.is_regression and not is_invalid_softmax:
        return experiment
    if data.is_regression:
        activation = LINEAR.name
    elif len(data.classes) > 2:
        activation = SOFTMAX.name
    elif before.is_regression or activation == SOFTMAX.name:
        activation = SIGMOID.name
    return with_network(experiment, growth.resize_outputs(network, data.output_count, activation))


def with_feature(experiment: Experiment, feature: Feature, is_used: bool) -> Experiment:
    """Add `feature` as an input with weights of 0, or remove it if not `is_used`."""
    network, features = experiment.network, experiment.features
    if is_used == (feature in features):
        return experiment
    if is_used:
        available = get_available_features(experiment.data.inputs.shape[1])
        index = len(set(available[: available.index(feature)]) & set(features))
        return with_network(experiment, growth.add_input(network, index), (feature,))
    if len(features) == 1:
        raise LabError(_("The network needs at least one input. Turn another on first."))
    return with_network(experiment, growth.remove_units(network, [network.inputs[features.index(feature)].id]))


def start_new_run(experiment: Experiment) -> Experiment:
    """Make the current weights the initial weights of a new run."""
    return replace(experiment, initial_network=None, progress=TrainingState(), history=History())


def restore_initial_weights(experiment: Experiment) -> Experiment:
    """Restore the weights that the run started with, and clear its history."""
    if experiment.initial_network is None:
        return experiment
    return start_new_run(replace(experiment, network=transfer_values(experiment.initial_network, experiment.network)))


def restarted(experiment: Experiment, seed: int | None = None, start: str | None = None) -> Experiment:
    """Reinitialize the weights and the row order from `seed` (default: the next seed)."""
    seed = (experiment.seed + 1) % 2**32 if seed is None else seed
    start = start or experiment.initializer
    network, settings = experiment.network.restarted(seed, start), replace(experiment.settings, seed=seed)
    return start_new_run(replace(experiment, network=network, settings=settings, seed=seed, initializer=start))
