"""The training engine: it runs the compiled loop in resumable slices, and stops it before an overflow."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from perceptron_lab.arrays import Floats, Ints, compute_max_abs, make_read_only
from perceptron_lab.data.images.dataset import PixelRows
from perceptron_lab.network.activations import ACTIVATIONS, STEP
from perceptron_lab.network.model import Network
from perceptron_lab.training.jit import records
from perceptron_lab.training.jit.buffers import Checkpoint, KernelBuffers
from perceptron_lab.training.jit.kernel import build_spec, load_kernel
from perceptron_lab.training.losses import LOSSES
from perceptron_lab.training.optimizers import HYPERPARAMETER_NAMES, SGD
from perceptron_lab.training.passes import evaluate_rows
from perceptron_lab.training.settings import Settings
from perceptron_lab.training.stops import Stop

FLOAT32_THRESHOLD = 1000  # parameters
_PROGRESS_FIELDS = ("epoch", "row", "running_loss", "step", "best_epoch", "best_loss")
_OPTIMIZER_ROWS = slice(records.FIRST_MOMENT, records.BEST_PARAMETERS + 1)
_SINGLE_STEPS_PER_CALL = 256
_NEAR_OVERFLOW = 1e290
_SAFE_MAGNITUDE = 1e135  # Its square, summed over all rows and outputs, stays below _NEAR_OVERFLOW.


@dataclass(frozen=True, eq=False)
class TrainingState:
    """The state, apart from the parameters, that resumes a run exactly."""

    epoch: int = 0
    row: int = 0  # Rows completed in the current epoch.
    running_loss: float = 0.0
    step: int = 0  # Updates since the optimizer was reset.
    best_epoch: int = 0
    best_loss: float = math.inf
    # The optimizer's two moment estimates and the best parameters so far: (3, parameters).
    optimizer_state: Floats | None = field(default=None, repr=False)
    bits: int | None = None  # Floating-point precision: 32 or 64.

    @property
    def has_started(self) -> bool:
        return self.epoch > 0 or self.row > 0


class TrainingData(NamedTuple):
    """The training rows, then the validation rows, then the test rows."""

    x: Floats | PixelRows
    targets: Floats
    validation_count: int = 0
    test_count: int = 0
    is_multiclass: bool = False

    @property
    def train_count(self) -> int:
        return len(self.x) - self.validation_count - self.test_count


class AdvanceResult(NamedTuple):
    losses: Floats  # A row per epoch and a column for each of `LOSS_NAMES`. NaN where not measured.
    stop: Stop


def select_dtype(network: Network, data: TrainingData, bits: int | None = None) -> type[np.floating[Any]]:
    """Return float32 for a large network with no step units and moderate magnitudes, otherwise float64.

    A resumed run keeps its `bits` whatever its weights have become, so that pausing has no effect.
    """
    is_large = sum(int(layer.present.sum()) for layer in network.layers) > FLOAT32_THRESHOLD
    if bits == 64 or not is_large or any(STEP.name in layer.activations for layer in network.layers):
        return np.float64
    max_input = 1.0 if isinstance(data.x, PixelRows) else compute_max_abs(data.x)
    magnitudes = [max_input, compute_max_abs(data.targets), compute_max_abs(network.parameters)]
    if bits == 32 and magnitudes[-1] <= float(np.finfo(np.float32).max):
        magnitudes.pop()
    return np.float32 if all(magnitude == 0 or 1e-6 < magnitude < 1e6 for magnitude in magnitudes) else np.float64


def needs_epoch_scoring(settings: Settings, data: TrainingData) -> bool:
    """Return whether the mean of an epoch's batch losses is not comparable with the held-out losses.

    On unshuffled rows the weights track the current class, so each batch's loss understates the loss on all
    rows. The perceptron rule does not converge to a minimum, `sum_rows` changes the scale, and dropout and
    shifts add noise.
    """
    is_ordered = not settings.shuffle and settings.get_batch_size(data.train_count) < data.train_count
    is_distorted = not settings.optimizer_spec.has_loss or settings.sum_rows or settings.dropout > 0
    is_shifted = isinstance(data.x, PixelRows) and settings.max_shift > 0
    return data.train_count < len(data.x) and (is_distorted or is_shifted or is_ordered)


class TrainingEngine:
    """Trains a network. The result is bit-identical however the steps are split across `run_steps` calls."""

    def __init__(self, network: Network, data: TrainingData, settings: Settings, progress: TrainingState | None = None):
        settings.check_network(network)
        self._initial_network, self._data, self._settings = network, data, settings.get_effective()
        self.batch_size = settings.get_batch_size(data.train_count)
        progress = progress or TrainingState()
        self._dtype = select_dtype(network, data, progress.bits)
        self._trainable_mask = settings.get_trainable_mask(network)
        self._has_updated = False
        self._unbounded_layer_count = 1 + sum(
            any(ACTIVATIONS[name].bounds is None for name in layer.activations) for layer in network.layers
        )
        self._buffers = self._create_buffers(network, progress, self.batch_size)

    def _create_buffers(self, network: Network, progress: TrainingState, batch_size: int) -> KernelBuffers:
        data, settings = self._data, self._settings
        spec = build_spec(network, settings, self._dtype, batch_size, data.is_multiclass)
        if isinstance(data.x, PixelRows):
            spec = spec._replace(image_format=data.x.image_format)
        buffers = KernelBuffers(spec, network, self._trainable_mask, data.x, data.targets)
        has_penalty = settings.l1 or settings.l2
        is_plain_sgd = settings.optimizer == SGD.name and not has_penalty and not buffers.has_frozen
        buffers.set_options(
            batch_size=batch_size,
            train_count=data.train_count,
            validation_count=data.validation_count,
            test_count=data.test_count,
            seed=settings.seed,
            epochs=settings.epochs or 0,
            patience=settings.patience or 0,
            shuffle=settings.shuffle and self.batch_size < data.train_count,  # A full batch needs no order.
            sum_rows=settings.sum_rows,
            has_frozen=buffers.has_frozen,
            updates_in_place=is_plain_sgd and batch_size <= spec.block_size,
            scores_train_rows=needs_epoch_scoring(settings, data),
            learning_rate=settings.learning_rate,
            l1=settings.l1,
            l2=settings.l2,
            loss_factor=LOSSES[settings.loss].factor(len(network.outputs)),
            target_loss=-1 if settings.target_loss is None else settings.target_loss,
            **{name: getattr(settings, name) for name in ("dropout", "step_size", "gamma", "t_max", "eta_min")},
            max_shift=settings.max_shift,
            **dict.fromkeys(HYPERPARAMETER_NAMES, 0.0) | settings.hyperparameters,
        )
        if progress.row >= data.train_count:
            progress = replace(progress, row=0, running_loss=0.0)
        for name in _PROGRESS_FIELDS:
            buffers.progress[name] = getattr(progress, name)
        if progress.optimizer_state is not None:
            buffers.state[_OPTIMIZER_ROWS, buffers.indices] = progress.optimizer_state
        return buffers

    def compile_kernel(self) -> None:
        """Compile now, instead of in the first call of `run_steps`."""
        load_kernel(self._buffers.spec)

    @property
    def network(self) -> Network:
        if not self._has_updated:
            return self._initial_network
        trained = self._buffers.state[records.PARAMETERS].take(self._buffers.indices)
        return self._initial_network.with_parameters(
            np.where(self._trainable_mask, trained, self._initial_network.parameters)
        )

    @property
    def progress(self) -> TrainingState:
        buffers = self._buffers
        optimizer_state = buffers.state[_OPTIMIZER_ROWS].take(buffers.indices, axis=1)
        optimizer_state = np.nan_to_num(optimizer_state, copy=False).astype(float, copy=False)
        make_read_only(optimizer_state)
        fields = {name: buffers.progress[name].item() for name in _PROGRESS_FIELDS}
        return TrainingState(**fields, optimizer_state=optimizer_state, bits=8 * buffers.state.itemsize)

    @property
    def epoch(self) -> int:
        return int(self._buffers.progress["epoch"])

    @property
    def steps_per_epoch(self) -> int:
        return -(-self._data.train_count // self.batch_size)

    @property
    def steps_left_in_epoch(self) -> int:
        return -(-(self._data.train_count - int(self._buffers.progress["row"])) // self.batch_size)

    @property
    def visited_rows(self) -> Ints:
        """The training row indices visited so far in the last step's epoch, in order."""
        return self._buffers.order[: int(self._buffers.progress["row"]) or self._data.train_count]

    def estimate_steps(self, seconds: float) -> int:
        """Return a conservative estimate of the number of steps that take `seconds`."""
        return max(1, int(seconds * 1e9 / (500 + len(self._trainable_mask) * (self.batch_size + 8))))

    def run_steps(self, steps: int, batch_size: int | None = None) -> AdvanceResult:
        """Run up to `steps` updates; fewer on a stop condition, near overflow, or past `MAX_EPOCHS_PER_CALL`."""
        batch_size = batch_size or self.batch_size
        if batch_size != self._buffers.options["batch_size"]:
            self._buffers = self._create_buffers(self.network, self.progress, batch_size)
        buffers = self._buffers
        checkpoint = buffers.create_checkpoint()
        stop, step_count, losses = buffers.run_steps(steps)
        self._has_updated = self._has_updated or step_count > 0
        if self._is_loss_below(_NEAR_OVERFLOW):
            return AdvanceResult(losses, stop)

        # Near the limit, the loss can overflow and recover. Only single steps detect the first overflow.
        _stop, step_count, losses = buffers.run_steps(self._find_last_safe_step(checkpoint, step_count))
        stop = Stop.NOT_YET
        for _step in range(min(steps - step_count, _SINGLE_STEPS_PER_CALL)):
            checkpoint = buffers.create_checkpoint()
            stop, _step_count, new_losses = buffers.run_steps(1)
            if not self._is_loss_below(math.inf):
                buffers.restore_checkpoint(checkpoint)
                return AdvanceResult(losses, Stop.OVERFLOW)
            losses = np.concatenate([losses, new_losses])
            if stop:
                break
        return AdvanceResult(losses, stop)

    def _is_loss_below(self, limit: float) -> bool:
        """Return whether the parameters are finite and the total loss of all rows is below `limit`."""
        weights = self._buffers.state[records.PARAMETERS]
        with np.errstate(all="ignore"):
            # Each layer amplifies its inputs by at most `gain`. This bound usually avoids a forward pass.
            gain = np.float64(compute_max_abs(weights) + 1) * len(self._initial_network.units)
            if self._buffers.max_magnitude * gain**self._unbounded_layer_count < _SAFE_MAGNITUDE:
                return True
            network, data = self.network, self._data
            if not np.isfinite(network.parameters).all():
                return False
            return bool(evaluate_rows(network, data.x, data.targets, self._settings.loss)[1].sum() < limit)

    def _find_last_safe_step(self, checkpoint: Checkpoint, steps: int) -> int:
        """Bisect for the last of `steps` whose loss is below `_NEAR_OVERFLOW`, and restore `checkpoint`."""
        low, high = 0, steps
        while high - low > 1:
            middle = (low + high) // 2
            self._buffers.restore_checkpoint(checkpoint)
            self._buffers.run_steps(middle)
            low, high = (middle, high) if self._is_loss_below(_NEAR_OVERFLOW) else (low, middle)
        self._buffers.restore_checkpoint(checkpoint)
        return low
