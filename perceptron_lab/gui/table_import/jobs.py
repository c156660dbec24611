"""The import steps that run on a worker thread."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.images.reading import describe_images, load_images
from perceptron_lab.data.tables.selection import ColumnSelection, build_dataset, get_default_inputs, is_class_column
from perceptron_lab.data.tables.summary import describe_column, describe_invalid_columns, describe_selection
from perceptron_lab.data.tables.table import OnProgress, ReadOptions, Table
from perceptron_lab.experiment.cross_validation import tune_settings
from perceptron_lab.experiment.defaults import build_experiment
from perceptron_lab.experiment.given_network import attach_data, describe_attachment, extract_network
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.network_columns import build_network_dataset
from perceptron_lab.gui.core.state import warm_caches
from perceptron_lab.gui.tasks.worker import Job
from perceptron_lab.network.model import Network

TableReader = Callable[[ReadOptions, OnProgress], Table]


class TableSummary(NamedTuple):
    """A table and the per-column summaries that the preview shows."""

    table: Table
    contents: list[str]
    is_categorical: list[bool]
    default_inputs: tuple[int, ...]
    invalid_cell_notes: list[str]


class ImportResult(NamedTuple):
    experiment: Experiment
    notes: list[str]


def summarize_table(reader: TableReader, options: ReadOptions, job: Job[Any]) -> TableSummary:
    table = reader(options, lambda fraction: job.report_progress(0.8 * fraction))
    contents, is_categorical = [], []
    for index, column in enumerate(table.columns):
        job.report_progress(0.8 + 0.2 * index / len(table.columns))
        contents.append(describe_column(column))
        is_categorical.append(is_class_column(table, index))
    notes = list(describe_invalid_columns(table))
    return TableSummary(table, contents, is_categorical, get_default_inputs(table, None), notes)


def prepare_import(table: Table, selection: ColumnSelection, given: Experiment | None, job: Job[Any]) -> ImportResult:
    """Build the experiment for `table`, with the network of `given` if that is not None."""
    if given:
        network = extract_network(given)
        data = build_network_dataset(table, selection, network, has_chosen_inputs=True)
        return _attach_network(network, data, describe_selection(table, selection))
    data = build_dataset(table, selection)
    job.report_progress(0.5)
    experiment = tune_settings(build_experiment(data), on_progress=lambda fraction: job.report_progress())
    return ImportResult(warm_caches(experiment), list(describe_selection(table, selection)))


def prepare_images(path: Path, given: Experiment | None, job: Job[Any]) -> ImportResult:
    data, notes = load_images(path, lambda fraction: job.report_progress(0.8 * fraction))
    job.report_progress(0.8)
    if given:
        return _attach_network(extract_network(given), data, [*describe_images(data), *notes])
    return ImportResult(warm_caches(build_experiment(data)), [*describe_images(data), *notes])


def _attach_network(network: Network, data: Dataset, notes: Iterable[str]) -> ImportResult:
    experiment = warm_caches(attach_data(network, data))
    return ImportResult(experiment, [*notes, *describe_attachment(network, experiment)])
