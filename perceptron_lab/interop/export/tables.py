from itertools import chain

import numpy as np

from perceptron_lab.data.tables.writing import serialize_csv
from perceptron_lab.errors import LabError
from perceptron_lab.experiment.model import Experiment, Splits
from perceptron_lab.translation import _


def serialize_data(experiment: Experiment) -> bytes:
    """Return CSV of the unscaled, one-hot encoded rows, with the name of each row's split."""
    data = experiment.data
    parts = np.zeros(len(data), int)
    for index, rows in enumerate(experiment.splits):
        parts[rows] = index
    targets = data.targets if data.is_regression else np.array(data.classes, object)[data.labels]
    records = (
        [*x.tolist(), *t.tolist(), Splits._fields[part]] for x, t, part in zip(data.inputs, targets, parts, strict=True)
    )
    return serialize_csv(chain([[*data.input_names, *data.target_names, "part"]], records))


def serialize_losses(experiment: Experiment) -> bytes:
    check_trained(experiment)
    history = experiment.history
    columns = {f"{name}_loss": values for name, values in history.series.items() if np.isfinite(values).any()}
    cells = np.ma.masked_invalid(np.column_stack([history.epochs, *columns.values()]))  # Masked cells become None.
    return serialize_csv([["epoch", *columns], *cells.tolist()])


def check_trained(experiment: Experiment) -> None:
    if not experiment.history.last_epoch:
        raise LabError(_("There are no losses yet. Train the network first, then export them."))
