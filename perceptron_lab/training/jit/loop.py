"""Traces the training loop: shuffling, batches, updates, epoch losses and stop conditions."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np

from perceptron_lab.network.activations import STEP
from perceptron_lab.training.jit import records
from perceptron_lab.training.jit.batch import Frame, emit_block
from perceptron_lab.training.jit.codegen.builder import DOUBLE, INTEGER, POINTER, Builder, Specialization
from perceptron_lab.training.jit.codegen.control import (
    define_function,
    emit_if,
    emit_loop,
    emit_return,
    flush_subnormals,
)
from perceptron_lab.training.jit.codegen.memory import load_scalar, offset_pointer, store_scalar
from perceptron_lab.training.jit.codegen.tensors import assign_all
from perceptron_lab.training.jit.codegen.values import SimdValue
from perceptron_lab.training.jit.records import KernelArguments, KernelSpec
from perceptron_lab.training.losses import LOSS_NAMES
from perceptron_lab.training.optimizers import OPTIMIZERS, add_penalties
from perceptron_lab.training.row_order import compute_swap_index, compute_swap_seed
from perceptron_lab.training.schedules import SCHEDULES
from perceptron_lab.training.stops import Stop

ENTRY_POINT = "train"
_POINTERS = [POINTER] * len(KernelArguments._fields)
# (start, count, row_weight, is_training) -> the loss of those rows
type RowRunner = Callable[..., SimdValue]


def emit_kernel(builder: Builder, spec: KernelSpec) -> int:
    """Define `train(*KernelArguments, steps) -> Stop`, and return the number of scratch elements that it needs."""
    frames = []

    def trace_block(*parameters: SimdValue) -> None:
        *pointers, start, count, row_weight, is_training = parameters
        frames.append(Frame(spec, KernelArguments(*pointers)))
        emit_return(builder, emit_block(frames[0], start, count, row_weight, is_training))

    def trace_loop(*parameters: SimdValue) -> None:
        *pointers, steps = parameters
        frame = Frame(spec, KernelArguments(*pointers))

        def run_rows(start: Any, count: SimdValue, row_weight: SimdValue, is_training: int) -> Any:
            frame.progress.loss = 0
            for index in emit_loop(builder, (count + (spec.block_size - 1)) // spec.block_size):
                offset = index * spec.block_size
                size = np.minimum(count - offset, spec.block_size)
                frame.progress.loss = (
                    call_block(*pointers, offset + start, size, row_weight, is_training) + frame.progress.loss
                )
            return frame.progress.loss

        _emit_steps(frame, steps, run_rows)

    def trace_entry(*parameters: SimdValue) -> None:
        # The optimizer state of a dead ReLU decays into subnormals, but a step unit depends on their sign.
        has_step_units = any(STEP in layer.activations for layer in spec.layout.layers)
        with nullcontext() if has_step_units else flush_subnormals(builder):
            stop = call_loop(*parameters)
        emit_return(builder, stop)

    # A function without a loop, or LLVM would copy every constant to the stack on each call.
    call_block = define_function(builder, trace_block, [*_POINTERS, INTEGER, INTEGER, DOUBLE, INTEGER], DOUBLE)
    if builder.specialization is Specialization.UNROLLED:  # Unrolling the update would gain nothing.
        builder.specialization = Specialization.INLINE
    call_loop = define_function(builder, trace_loop, [*_POINTERS, INTEGER], INTEGER)
    define_function(builder, trace_entry, [*_POINTERS, INTEGER], INTEGER, ENTRY_POINT)
    return frames[0].scratch.size


def _emit_steps(frame: Frame, steps: SimdValue, run_rows: RowRunner) -> None:
    builder, options, progress = frame.builder, frame.options, frame.progress
    hyperparameters = {name: getattr(options, name) for name in OPTIMIZERS[frame.spec.optimizer].hyperparameters}
    for value in hyperparameters.values():
        np.log(value)  # Hoists Adam's ln β: the loop reuses this expression, and LLVM drops the unused ones.
    _emit_learning_rate(frame)
    for index in emit_loop(builder, steps):
        with emit_if((options.shuffle != 0) & (progress.ordered_epoch != progress.epoch)):
            _emit_shuffle(frame)
        count = np.minimum(options.batch_size, options.train_count - progress.row)
        loss = run_rows(progress.row, count, options.loss_factor * np.where(options.sum_rows != 0, 1.0, 1 / count), 1)
        with emit_if(np.isfinite(loss) == 0):
            emit_return(builder, Stop.OVERFLOW.value)
        progress.step, progress.step_count = progress.step + 1, index + 1
        # The perceptron rule changes nothing on a correct row, and its rounding is slow.
        with emit_if(options.updates_in_place == 0 if OPTIMIZERS[frame.spec.optimizer].has_loss else loss != 0):
            _emit_update(frame, hyperparameters)
        progress.running_loss = progress.running_loss + loss * (count / options.train_count)
        progress.row = progress.row + count
        with emit_if(progress.row == options.train_count):
            _emit_epoch_end(frame, run_rows)
    emit_return(builder, Stop.NOT_YET.value)


def _emit_learning_rate(frame: Frame) -> None:
    options, schedule = frame.options, SCHEDULES[frame.spec.schedule]
    values = {name: getattr(options, name) for name in schedule.hyperparameters}
    frame.progress.learning_rate = schedule.compute_rate(options.learning_rate, frame.progress.epoch, **values)


def _emit_shuffle(frame: Frame) -> None:
    """An inside-out Fisher–Yates shuffle. It depends only on the seed and the epoch, so a run can resume anywhere."""
    order, seed = frame.arguments.order, compute_swap_seed(frame.options.seed, frame.progress.epoch)
    for i in emit_loop(frame.builder, frame.options.train_count):
        j = compute_swap_index(seed, i + 1)
        store_scalar(order, INTEGER, i, load_scalar(order, INTEGER, j))
        store_scalar(order, INTEGER, j, i)
    frame.progress.ordered_epoch = frame.progress.epoch


def _emit_update(frame: Frame, hyperparameters: dict[str, SimdValue]) -> None:
    options, optimizer = frame.options, OPTIMIZERS[frame.spec.optimizer]
    first = 0 if optimizer.trains_hidden_layers else frame.spec.layout.layers[-1].offset

    def view_state(row: int) -> Any:
        return frame.view_state(row)[first:]

    w, gradient = view_state(records.PARAMETERS), view_state(records.GRADIENT)
    with emit_if((options.l1 > 0) | (options.l2 > 0)):
        gradient[:] = add_penalties(w, gradient, view_state(records.WEIGHT_MASK), options.l1, options.l2)
    with emit_if(options.has_frozen):
        gradient[:] = np.where(view_state(records.TRAINABLE_MASK), gradient, 0)
    state = [view_state(records.FIRST_MOMENT + index) for index in range(len(optimizer.state))]
    rate, step = frame.progress.learning_rate, frame.progress.step
    new_w, *new_state = optimizer.update(w, gradient, rate, step, *state, **hyperparameters)
    if "weight_decay" in hyperparameters:  # It would change a frozen parameter despite its zero gradient.
        new_w = np.where(view_state(records.TRAINABLE_MASK), new_w, w)
    assign_all([w, *state, gradient], [new_w, *new_state, 0])


def _emit_epoch_end(frame: Frame, run_rows: RowRunner) -> None:
    builder, options, progress = frame.builder, frame.options, frame.progress
    losses = offset_pointer(frame.arguments.losses, DOUBLE, progress.epoch_count * len(LOSS_NAMES))
    train_loss = progress.running_loss
    store_scalar(losses, DOUBLE, LOSS_NAMES.index("train"), train_loss)
    progress.epoch, progress.row, progress.running_loss = progress.epoch + 1, 0, 0
    progress.epoch_count = progress.epoch_count + 1
    _emit_learning_rate(frame)

    def score_rows(start: Any, count: SimdValue) -> SimdValue:
        return run_rows(start, count, options.loss_factor * (1 / count), 0)

    def record_loss(name: str, start: Any, count: SimdValue, condition: SimdValue) -> None:
        with emit_if(condition):
            store_scalar(losses, DOUBLE, LOSS_NAMES.index(name), score_rows(start, count))

    def stop_if(condition: SimdValue, stop: Stop) -> None:
        with emit_if(condition):
            emit_return(builder, stop.value)

    record_loss("train_end", 0, options.train_count, options.scores_train_rows)
    record_loss("validation", options.train_count, options.validation_count, options.validation_count)
    record_loss("test", options.train_count + options.validation_count, options.test_count, options.test_count)

    validation_loss = load_scalar(losses, DOUBLE, LOSS_NAMES.index("validation"))
    with emit_if((options.patience != 0) & (validation_loss <= math.inf)):
        parameters, best = frame.view_state(records.PARAMETERS), frame.view_state(records.BEST_PARAMETERS)
        with emit_if(validation_loss < progress.best_loss):
            progress.best_loss, progress.best_epoch, best[:] = validation_loss, progress.epoch, parameters
        with emit_if((progress.epoch - progress.best_epoch >= options.patience) & (progress.best_loss < math.inf)):
            progress.best_loss, parameters[:] = math.inf, best
            emit_return(builder, Stop.EARLY.value)
    if frame.spec.until_solved:
        # The perceptron rule has converged only after an epoch without a mistake.
        with emit_if(train_loss <= (math.inf if OPTIMIZERS[frame.spec.optimizer].has_loss else 0)):
            progress.error_rate = 0
            score_rows(0, options.train_count)
            stop_if(progress.error_rate == 0, Stop.SOLVED)
    stop_if(train_loss <= options.target_loss, Stop.TARGET_LOSS)
    with emit_if(options.epochs):
        stop_if(progress.epoch % options.epochs == 0, Stop.EPOCHS)
    stop_if(progress.epoch_count == records.MAX_EPOCHS_PER_CALL, Stop.NOT_YET)
