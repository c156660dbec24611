"""Conversion of a bare network or a `lab.train` run to an experiment."""

from dataclasses import replace

import numpy as np

from perceptron_lab.data.dataset import MAX_TEST_FRACTION, Dataset, build_names
from perceptron_lab.data.features import get_column_features
from perceptron_lab.data.provenance import InputColumn, Provenance
from perceptron_lab.errors import check_type
from perceptron_lab.experiment.given_network import apply_encoding, choose_settings, format_class_labels
from perceptron_lab.experiment.history import History
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.network_columns import list_input_columns
from perceptron_lab.network.activations import ACTIVATIONS, SOFTMAX
from perceptron_lab.network.model import Network
from perceptron_lab.training.classification import get_negative_targets
from perceptron_lab.training.engine import TrainingState
from perceptron_lab.training.losses import LOSS_NAMES
from perceptron_lab.training.train import Run, RunSetup
from perceptron_lab.translation import _

type Model = Experiment | Network | Run


def as_experiment(model: Model) -> Experiment:
    check_type(model, (Experiment, Network, Run), "experiment")
    if isinstance(model, Run):
        return _convert_run(model, model.setup) if model.setup else wrap_network(model.network)
    return wrap_network(apply_encoding(model)) if isinstance(model, Network) else model


def wrap_network(network: Network, name: str = "") -> Experiment:
    """Return an experiment whose data has no rows, only the columns and classes that `network` implies."""
    input_count, output_count = len(network.inputs), len(network.outputs)
    named = list_input_columns(network)
    columns = named or tuple(InputColumn(text, index) for index, text in enumerate(build_names("x", input_count)))
    target_count, classes = output_count, tuple[str, ...]()
    if network.class_labels or network.layers[-1].activations == [SOFTMAX.name]:
        target_count, classes = 1, format_class_labels(network)
    elif all(ACTIVATIONS[unit.activation].bounds for unit in network.outputs):
        classes = ("0", "1")
    data = replace(
        Dataset.from_arrays(np.empty((0, input_count)), np.empty((0, max(1, target_count))), classes),
        input_names=tuple(text for column in columns for text in column.input_names),
        provenance=Provenance(name or _("No data"), columns, bool(named), len(columns) + target_count),
    )
    return Experiment(network, data, get_column_features(input_count), choose_settings(network, data))


def _convert_run(run: Run, setup: RunSetup) -> Experiment:
    """Return `run` with its rows, settings and losses. The validation rows become the test rows."""
    network, (x, targets, validation_count, _test_count, is_multiclass) = run.network, setup.data
    is_positive, classes = targets == 1, tuple[str, ...]()
    if (is_positive | (targets == get_negative_targets(network))).all():
        if is_multiclass and (is_positive.sum(axis=1) == 1).all():
            targets, classes = targets.argmax(axis=1).astype(float), format_class_labels(network)
        else:
            targets = is_positive.astype(float)
            classes = format_class_labels(network) if len(network.outputs) == 1 else ("0", "1")
    blank = wrap_network(network).data
    data = replace(
        Dataset.from_arrays(x[:], targets, classes),
        is_test=np.arange(len(x)) >= len(x) - validation_count,
        test_share=min(round(validation_count / len(x), 3), MAX_TEST_FRACTION),
        input_names=blank.input_names,
    )
    losses = np.full((len(run.losses), len(LOSS_NAMES)), np.nan)
    losses[:, LOSS_NAMES.index("train")] = run.losses
    if run.validation_losses is not None:
        losses[:, LOSS_NAMES.index("test")] = run.validation_losses
    return Experiment(
        network,
        data,
        get_column_features(len(network.inputs)),
        replace(setup.settings, patience=None),  # An experiment would hold out validation rows of its own.
        initial_network=setup.network if len(losses) else None,
        progress=TrainingState(len(losses)),
        history=History[Experiment]().with_losses(losses, len(losses)),
    )
