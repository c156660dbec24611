"""The data that the engine and the compiled loop share."""

from typing import NamedTuple

import numpy as np

from perceptron_lab.data.images.dataset import ImageFormat
from perceptron_lab.network.layout import PackedLayout
from perceptron_lab.training.jit.codegen.target import Target
from perceptron_lab.training.optimizers import HYPERPARAMETER_NAMES

MAX_EPOCHS_PER_CALL = 1 << 14
# The rows of the state matrix, each laid out like the parameters. Those before GRADIENT persist between updates.
PARAMETERS, FIRST_MOMENT, SECOND_MOMENT, BEST_PARAMETERS, GRADIENT, TRAINABLE_MASK, WEIGHT_MASK = range(7)


class KernelSpec(NamedTuple):
    """Everything that a kernel's code depends on."""

    target: Target
    dtype: np.dtype[np.floating]
    layout: PackedLayout
    block_size: int  # The rows that go through the passes together.
    optimizer: str
    is_cross_entropy: bool
    until_solved: bool
    is_multiclass: bool
    schedule: str
    has_dropout: bool
    image_format: ImageFormat | None = None  # If set, the table holds each row's inputs as bytes.


class KernelArguments[Buffer](NamedTuple):
    options: Buffer  # An OPTIONS record.
    progress: Buffer  # A PROGRESS record.
    state: Buffer
    table: Buffer  # Each row's targets, then its inputs.
    order: Buffer  # The row indices: training rows in this epoch's order, then validation and test rows.
    thresholds: Buffer  # Each output's decision threshold.
    losses: Buffer  # A row of LOSS_NAMES for each epoch that a call completes.
    scratch: Buffer


def _build_record(integer_fields: str, float_fields: str) -> np.dtype[np.void]:
    return np.dtype(
        [*((name, "i8") for name in integer_fields.split()), *((name, "f8") for name in float_fields.split())]
    )


# Settings that can change without recompiling. `updates_in_place` adds plain SGD's steps directly to the parameters.
OPTIONS = _build_record(
    "batch_size train_count validation_count test_count seed epochs patience step_size t_max max_shift"
    " shuffle sum_rows has_frozen updates_in_place scores_train_rows",
    "learning_rate l1 l2 loss_factor target_loss dropout gamma eta_min " + " ".join(HYPERPARAMETER_NAMES),
)
# `ordered_epoch` is the epoch that `order` was shuffled for. The fields after it are results of the latest call.
PROGRESS = _build_record(
    "epoch row step best_epoch ordered_epoch step_count epoch_count",
    "running_loss best_loss loss error_rate learning_rate",
)
