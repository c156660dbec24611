"""Single updates: predicting the next batch, and training on chosen rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from perceptron_lab.errors import LabError
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.timeline import add_checkpoint
from perceptron_lab.training.engine import TrainingData, TrainingEngine
from perceptron_lab.training.row_order import compute_batch_rows
from perceptron_lab.training.stops import Stop
from perceptron_lab.translation import _


def get_next_rows(experiment: Experiment, batch_size: int | None = None) -> list[int]:
    """Return the data row indices of training's next update. `batch_size` overrides that of the settings."""
    settings, progress, train = experiment.settings, experiment.progress, experiment.splits.train
    default_size = settings.get_batch_size(len(train))
    start = progress.row if progress.row < len(train) else 0
    batch = slice(start, start + (batch_size or default_size))
    if settings.shuffle and default_size < len(train):
        return list(train[compute_batch_rows(len(train), settings.seed, progress.epoch, batch)].tolist())
    return list(train[batch].tolist())


def train_one_step(experiment: Experiment, rows: Sequence[int]) -> Experiment:
    """Apply one update on the data's `rows`. A batch of all training rows counts as an epoch."""
    indices, before = list(rows), experiment.progress
    if not np.isin(indices, experiment.splits.train).all():
        raise LabError(_("This row is held back to test the network. Pick a training row to learn from."))
    is_epoch = before.row == 0 and indices == experiment.splits.train.tolist()
    if is_epoch:
        data = experiment.build_training_data()
    else:
        data = TrainingData(experiment.encode_training_rows(indices), experiment.targets[indices])
    settings = replace(experiment.settings, batch_size=None, shuffle=False, patience=None)
    # Always use float64, to match the worked calculation.
    engine = TrainingEngine(experiment.network, data, settings, replace(before, row=0, running_loss=0.0, bits=64))
    result = engine.run_steps(1)
    if result.stop == Stop.OVERFLOW:
        raise LabError(_("This step makes the numbers overflow. Try a smaller learning rate."))
    after = engine.progress
    # A replay would not reproduce this step, so it gets a checkpoint before and after.
    history = add_checkpoint(experiment).history.truncate_after(before.epoch, before.row)
    updated = replace(
        experiment,
        network=engine.network,
        initial_network=experiment.initial_network or experiment.network,
        progress=replace(before, epoch=before.epoch + is_epoch, step=after.step, optimizer_state=after.optimizer_state),
        history=history.with_losses(result.losses, after.epoch) if is_epoch else history,
        rule_step=None,
    )
    return add_checkpoint(updated) if is_epoch else updated
