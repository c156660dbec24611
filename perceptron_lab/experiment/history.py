"""The losses and checkpoints of a run so far, in bounded memory."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol, Self

import numpy as np

from perceptron_lab.arrays import Bools, Floats, Ints, make_read_only
from perceptron_lab.network.model import Network
from perceptron_lab.training.engine import TrainingState
from perceptron_lab.training.losses import LOSS_NAMES

MAX_POINTS = 2048
MAX_CHECKPOINTS = 64
MAX_SCORE_POINTS = 512
_MAX_CHECKPOINT_BYTES = 64 << 20


class Snapshot(Protocol):
    @property
    def network(self) -> Network: ...
    @property
    def progress(self) -> TrainingState: ...
    def to_checkpoint(self) -> Self: ...


@dataclass(frozen=True, eq=False)
class History[Checkpoint: Snapshot]:
    """A long run is downsampled to its first and last epochs, and every 2nd, 4th, … in between."""

    epochs: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    # For each of `LOSS_NAMES`, one value per entry of `epochs`. NaN where it was not measured.
    series: Mapping[str, Floats] = field(default_factory=lambda: dict.fromkeys(LOSS_NAMES, np.empty(0)))
    checkpoints: tuple[Checkpoint, ...] = ()  # Oldest first, each with an empty history.
    # For each checkpoint, the last epoch that a replay from it reproduces. An edit followed that epoch.
    valid_until_epochs: tuple[float, ...] = ()
    # Rows of (epoch, training score, test score): accuracy, or R² for regression. Far sparser than the losses.
    scores: Floats = field(default_factory=lambda: np.empty((0, 3)))
    # The parts of the state at which the run was paused, by identity. It is not saved.
    paused_state: tuple[object, ...] = ()

    def __post_init__(self) -> None:
        make_read_only(self.epochs, self.scores, *self.series.values())

    @property
    def last_epoch(self) -> int:
        return int(self.epochs[-1]) if len(self.epochs) else 0

    @property
    def training_curve(self) -> Floats:
        """The training loss that is comparable with the held-out losses: `train_end` where measured, else `train`."""
        return np.where(np.isnan(self.series["train_end"]), self.series["train"], self.series["train_end"])

    def truncate_after(self, epoch: int, row: float = math.inf) -> History[Checkpoint]:
        """Return the history without the losses and checkpoints after `epoch` and `row`."""
        kept = self.epochs <= epoch
        count = sum(
            (checkpoint.progress.epoch, checkpoint.progress.row) <= (epoch, row) for checkpoint in self.checkpoints
        )
        valid_until_epochs = tuple(min(valid_until, epoch) for valid_until in self.valid_until_epochs[:count])
        series = {name: values[kept] for name, values in self.series.items()}
        scores = self.scores[self.scores[:, 0] <= epoch]
        return History(self.epochs[kept], series, self.checkpoints[:count], valid_until_epochs, scores)

    def with_scores(self, epoch: int, train: float, test: float) -> History[Checkpoint]:
        """Append a row to `scores`, in place of any from `epoch` on. When full, drop every second row."""
        earlier = self.scores[self.scores[:, 0] < epoch]
        earlier = earlier[:: 1 if len(earlier) < MAX_SCORE_POINTS else 2]
        return replace(self, scores=np.concatenate([earlier, [(epoch, train, test)]]))

    def with_losses(self, losses: Floats, last_epoch: int) -> History[Checkpoint]:
        """Append `losses`, whose columns are `LOSS_NAMES` and whose last row is that of `last_epoch`."""
        if not len(losses):
            return self
        previous_epoch = last_epoch - len(losses)
        history = self if self.last_epoch <= previous_epoch else self.truncate_after(previous_epoch)
        stride = _compute_stride(last_epoch)
        between = range(previous_epoch + stride - previous_epoch % stride, last_epoch, stride)
        new_epochs = sorted(
            {*between, last_epoch} if len(history.epochs) else {previous_epoch + 1, *between, last_epoch}
        )
        kept = history._select_points(stride)
        columns = zip(LOSS_NAMES, losses[np.subtract(new_epochs, previous_epoch + 1)].T, strict=True)
        series = {name: np.concatenate([history.series[name][kept], column]) for name, column in columns}
        return replace(history, epochs=np.concatenate([history.epochs[kept], new_epochs]), series=series)

    def _select_points(self, stride: int) -> slice | Bools:
        """Index the points kept at `stride`. It runs every frame, so it returns a slice where possible."""
        if len(self.epochs) < 2:
            return slice(None)
        if stride == _compute_stride(self.last_epoch):
            return slice(-1 if self.last_epoch % stride else None)
        return np.asarray((self.epochs % stride == 0) | (self.epochs == self.epochs[0]))

    def with_checkpoint(self, snapshot: Checkpoint) -> History[Checkpoint]:
        """Append `snapshot` as a checkpoint. When full, evict the one whose neighbors are closest."""
        checkpoints = [*self.checkpoints, snapshot.to_checkpoint()]
        valid_until_epochs = [*self.valid_until_epochs, math.inf]
        times = [(checkpoint.progress.epoch, checkpoint.progress.row) for checkpoint in checkpoints]
        if len(times) > 1 and times[-2] == times[-1]:
            del checkpoints[-2], valid_until_epochs[-2], times[-2]
        size = 1 + 5 * snapshot.network.parameters.nbytes  # Two weight copies and the optimizer state.
        while len(checkpoints) > max(2, min(MAX_CHECKPOINTS, _MAX_CHECKPOINT_BYTES // size)):
            redundant = min(range(1, len(times) - 1), key=lambda i: times[i + 1][0] - times[i - 1][0])
            del checkpoints[redundant], valid_until_epochs[redundant], times[redundant]
        return replace(self, checkpoints=tuple(checkpoints), valid_until_epochs=tuple(valid_until_epochs))

    def select_checkpoints(self, indices: Sequence[int]) -> History[Checkpoint]:
        checkpoints = tuple(self.checkpoints[index] for index in indices)
        return replace(
            self, checkpoints=checkpoints, valid_until_epochs=tuple(self.valid_until_epochs[index] for index in indices)
        )

    def drop_replayable_checkpoints(self) -> History[Checkpoint]:
        """Drop the checkpoints that a replay from the previous one passes, except the last."""
        checkpoints, limits = self.checkpoints, self.valid_until_epochs
        kept = [
            index
            for index, checkpoint in enumerate(checkpoints)
            if index in (0, len(checkpoints) - 1) or not checkpoint.progress.epoch < limits[index - 1] == limits[index]
        ]
        return self.select_checkpoints(kept)


def _compute_stride(last_epoch: int) -> int:
    return 1 << ((last_epoch - 1) // MAX_POINTS).bit_length()
