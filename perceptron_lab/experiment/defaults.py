"""The default network and settings for tabular data. benchmarks/accuracy.py measures them."""

from collections.abc import Sequence
from typing import Any

from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.features import get_column_features
from perceptron_lab.data.images.dataset import ImageDataset
from perceptron_lab.data.tables.selection import build_dataset, select_columns
from perceptron_lab.data.tables.table import Table
from perceptron_lab.experiment.cross_validation import tune_settings
from perceptron_lab.experiment.edits import with_settings
from perceptron_lab.experiment.image_defaults import from_images
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.table_defaults import mark_table_defaults
from perceptron_lab.network.model import Network
from perceptron_lab.training.settings import Settings, check_ranges, get_default_loss

# Thresholds on the number of training rows.
_SMALL_TABLE, _MEDIUM_TABLE, _LARGE_TABLE = 100, 1000, 5000
_MIN_EPOCHS, _MAX_ROW_VISITS = 20, 20_000_000


def get_default_output(data: Dataset) -> str:
    return "linear" if data.is_regression else "softmax" if data.output_count > 1 else "sigmoid"


def from_table(
    table: Table,
    target: str | int,
    inputs: Sequence[str | int] | None = None,
    *,
    hidden: Sequence[int] | None = None,
    regression: bool | None = None,
    categories: Sequence[str | int] = (),
    ignore_strays: bool = False,
    l2: float | None = None,
    epochs: int | None = None,
    cross_validate: bool = True,
) -> Experiment:
    """Build an experiment that is ready to train. Columns are given by name, or by number from 1.

    `l2` and `epochs`, where None, are chosen by cross-validation, or without `cross_validate` by the table's size.
    """
    selection = select_columns(
        table, target, inputs, regression=regression, categorical=categories, ignore_invalid=ignore_strays
    )
    fixed: dict[str, Any] = {name: value for name, value in (("l2", l2), ("epochs", epochs)) if value is not None}
    check_ranges(fixed)
    experiment = with_settings(build_experiment(build_dataset(table, selection), hidden), **fixed)
    return tune_settings(experiment, fixed) if cross_validate else experiment


def build_experiment(data: Dataset, hidden: Sequence[int] | None = None) -> Experiment:
    """Return an experiment with settings that suit the size of `data`. `tune_settings` improves them."""
    if isinstance(data, ImageDataset):
        return from_images(data, hidden=hidden)
    input_count, row_count = len(data.input_names), max(1, int((~data.is_test).sum()))
    # ReLU classifies wide tables better. tanh draws smooth curves, and does not die in a narrow layer.
    is_relu = hidden is None and input_count > 2 and not data.is_regression
    if hidden is None:
        hidden = _choose_hidden_sizes(row_count, input_count, data.output_count, is_relu)
    sizes = [input_count, *hidden, data.output_count]
    network = Network.dense(sizes, "relu" if is_relu else "tanh", get_default_output(data))
    # The risk of overfitting grows with the input count and falls with the row count.
    # A table too large to cross-validate has only L1 to suppress irrelevant inputs.
    l1 = min(input_count**2 / 300, 1.5) / row_count if row_count >= _LARGE_TABLE else 0
    l2 = min(input_count / (10 if row_count < _MEDIUM_TABLE else 6), 3) / max(row_count, _SMALL_TABLE)
    settings = Settings(
        loss=get_default_loss(network),
        optimizer="adam",
        learning_rate=0.005 if row_count < _LARGE_TABLE else 0.003,
        batch_size=32 if row_count < _MEDIUM_TABLE else 64 if row_count < _LARGE_TABLE else 128,
        l1=float(f"{l1:.2g}"),
        l2=float(f"{l2:.2g}"),
        epochs=min(300 if row_count < _MEDIUM_TABLE else 150, max(_MIN_EPOCHS, _MAX_ROW_VISITS // row_count)),
        # On a smaller table the validation rows cost more than stopping early gains.
        patience=None if row_count < _LARGE_TABLE else 20,
    )
    return Experiment(network, data, get_column_features(input_count), mark_table_defaults(settings))


def _choose_hidden_sizes(row_count: int, input_count: int, output_count: int, is_relu: bool) -> tuple[int, int]:
    if output_count > 12 or (input_count > 100 and row_count >= _MEDIUM_TABLE):
        return 64, 32
    return (32, 16) if is_relu or row_count >= _MEDIUM_TABLE else (16, 16)
