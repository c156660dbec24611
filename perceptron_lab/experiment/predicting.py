"""Predictions for new rows, in the data's original labels and units."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from perceptron_lab.arrays import Floats, as_float_array
from perceptron_lab.data.images.dataset import ImageDataset, Pixels
from perceptron_lab.data.images.reading import find_pixel_layout, is_image_source, read_new_images
from perceptron_lab.data.tables.frames import DataFrame
from perceptron_lab.data.tables.matching import emit_warnings, match_frame, match_inputs
from perceptron_lab.data.tables.ranges import FarValues
from perceptron_lab.data.tables.reading import read_new_rows
from perceptron_lab.data.tables.table import OnProgress, Table
from perceptron_lab.data.tables.writing import format_number
from perceptron_lab.errors import LabError
from perceptron_lab.experiment.conversion import Model, as_experiment
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.files import as_path
from perceptron_lab.numerals import MINUS
from perceptron_lab.training.classification import classify_outputs
from perceptron_lab.training.settings import has_probability_outputs
from perceptron_lab.translation import _

Cell = str | float
_BLOCK_ROWS = 10_000


class Predictions(NamedTuple):
    rows: Iterator[Sequence[Cell | None]]  # A header, then one per table row, empty rows included.
    notes: tuple[str, ...]  # What was skipped or filled in, or is far outside the training range.
    far_values: tuple[FarValues, ...] = ()


class PredictionList(list[Cell | None]):
    """A prediction for each row, with the `notes` on what was skipped or filled in."""

    def __init__(self, values: Iterable[Cell | None] = (), notes: tuple[str, ...] = ()) -> None:
        super().__init__(values)
        self.notes = notes


def predict_table(
    experiment: Model, table: Table | DataFrame | Floats | str | os.PathLike[str], *, ignore_strays: bool = False
) -> PredictionList:
    """Return each row's class or number, or None for a row of empty cells.

    `table` is read by the schema of `experiment`. Each note is also issued as a `PredictionWarning`.
    """
    experiment = as_experiment(experiment)
    if isinstance(table, np.ndarray):
        matrix = np.atleast_2d(as_float_array(table, "table"))
        predictions = Predictions(_generate_rows(experiment, matrix), ())
    elif isinstance(table, DataFrame):
        inputs, notes = match_frame(table, experiment.data, ignore_strays)
        predictions = Predictions(_generate_rows(experiment, inputs), notes)
    else:
        if isinstance(table, str | os.PathLike):
            table = read_new_rows(table, experiment.data)
        elif not isinstance(table, Table):
            message = _("table must be a path, a table or a data frame; got {type}.")
            raise LabError(message.format(type=type(table).__name__))
        elif table.reread:
            table = table.reread(experiment.data)
        predictions = compute_predictions(experiment, table, ignore_strays)
    emit_warnings(predictions.notes)
    _header, *rows = predictions.rows
    return PredictionList((row[0] for row in rows), predictions.notes)


def compute_predictions(
    experiment: Experiment,
    table: Table,
    ignore_invalid: bool = False,
    invalid_cell_advice: str = "",
    with_inputs: bool = False,
) -> Predictions:
    """Predict the rows of `table`, as `read_new_rows` returned it. `with_inputs` appends its columns."""
    matched = match_inputs(table, experiment.data, ignore_invalid, invalid_cell_advice)
    rows = _generate_rows(experiment, matched.inputs)
    if with_inputs:
        cells = ([column.get_text(index) for column in table.columns] for index in range(len(table)))
        inputs = chain([[column.name for column in table.columns]], cells)
        rows = ([*row, *values] for row, values in zip(rows, inputs, strict=True))
    header = next(rows)
    is_empty = np.argsort(np.concatenate([table.row_numbers, table.empty_rows])) >= len(table)
    aligned = ([None] * len(header) if is_empty_row else next(rows) for is_empty_row in is_empty.tolist())
    return Predictions(chain([header], aligned), (*matched.notes, *table.notes), matched.far_values)


def predict_images(experiment: Experiment, path: str | os.PathLike[str]) -> PredictionList:
    """Return the class of a picture, of each picture under a directory in path order, or of each image in a set."""
    predictions = compute_image_predictions(as_experiment(experiment), as_path(path))
    emit_warnings(predictions.notes)
    _header, *rows = predictions.rows
    return PredictionList((row[0] for row in rows), predictions.notes)


def takes_images(experiment: Experiment, path: Path) -> bool:
    """Return whether to predict `path` as images. A CSV file of pixels is a table to a network trained on one."""
    if isinstance(experiment.data, ImageDataset):
        return path.is_dir() or is_image_source(path)
    return is_image_source(path) and find_pixel_layout(path) is None


def compute_image_predictions(
    experiment: Experiment, path: Path, on_progress: OnProgress = lambda _fraction: None
) -> Predictions:
    """Predict the images at `path`. The pictures of a directory get a last column, "file"."""
    if not isinstance(data := experiment.data, ImageDataset):
        raise LabError(_("{name} holds images, and this network was not trained on images.").format(name=path))
    pixels, file_names, notes = read_new_images(path, data.image_format, on_progress)
    rows = _generate_rows(experiment, pixels)
    if file_names and path.is_dir():
        rows = ([*row, name] for row, name in zip(rows, ["file", *file_names], strict=True))
    return Predictions(rows, notes)


def _generate_rows(experiment: Experiment, x: Floats | Pixels) -> Iterator[Sequence[Cell]]:
    """Return a header, then each row's prediction with its class probabilities or separate outputs."""
    data, network = experiment.data, experiment.network
    if not experiment.fits_data:
        raise LabError(_("The network's outputs do not fit its data. Open it in the window and mend them."))
    with np.errstate(all="ignore"):
        y = np.vstack([experiment.predict(x[rows]) for rows in network.split_rows(max(1, len(x)))])
    if not np.isfinite(y).all():
        message = _("The numbers overflow on data row {row}. Check that row's values.")
        raise LabError(message.format(row=int((~np.isfinite(y)).any(axis=1).argmax()) + 1))
    names, details = [], y[:, :0]
    if len(data.target_names) > 1:
        names, details = [experiment.names[unit.id] for unit in network.outputs], y
    elif not data.is_regression and has_probability_outputs(network):
        names = [f"p({label})" for label in data.classes]
        details = y if experiment.is_multiclass else np.hstack([1 - y, y])
    rows = (
        [prediction, *values]
        for block in (slice(start, start + _BLOCK_ROWS) for start in range(0, len(y), _BLOCK_ROWS))
        for prediction, values in zip(_decode_predictions(experiment, y[block]), details[block].tolist(), strict=True)
    )
    return chain([["prediction", *names]], rows)


def _decode_predictions(experiment: Experiment, y: Floats) -> list[Cell]:
    """Return each row's prediction. Those of several outputs are joined by spaces."""
    data = experiment.data
    if data.is_regression:
        return [row[0] if len(row) == 1 else " ".join(map(format_number, row)) for row in y.tolist()]
    classes = data.classes if data.provenance else [label.replace(MINUS, "-") for label in data.classes]
    labels = classify_outputs(experiment.network, y, experiment.is_multiclass)
    return [" ".join(classes[label] for label in row) for row in labels.tolist()]
