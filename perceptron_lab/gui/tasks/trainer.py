"""The training thread. The GUI thread assigns it a job and polls the job once per frame."""

import math
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from PySide6.QtCore import QThread

from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.speed import MAX_SPEED, compute_step_rate
from perceptron_lab.experiment.timeline import RecordedTraining, add_checkpoint, count_steps_until
from perceptron_lab.experiment.training import Training
from perceptron_lab.training.jit.codegen.target import get_host_target
from perceptron_lab.training.stops import Stop

SLICE_SECONDS = 0.012  # Slightly less than a frame, so that every frame has a new snapshot.
_SLEEP_SECONDS = 0.008  # Between slices, when the step budget is used up.
_SNAPSHOT_DELAY_SECONDS = 0.2  # A recomputation publishes no intermediate snapshot before this.


class JobKind(Enum):
    RUN = "run"
    ROW = "row"
    BATCH = "batch"
    EPOCH = "epoch"
    RETRAIN = "retrain"  # From the initial weights to the last epoch, for automatic retraining.
    REPLAY = "replay"  # From a checkpoint to an earlier epoch of the run.


class Snapshot(NamedTuple):
    experiment: Experiment
    stop_reason: Stop = Stop.NOT_YET
    is_final: bool = False


@dataclass
class TrainingJob:
    """The trainer replaces `latest` once it equals `consumed`. Dropping a job loses only undisplayed steps."""

    kind: JobKind
    start: Experiment
    speed: int = MAX_SPEED
    last_epoch: int = 0  # For RETRAIN and REPLAY.
    latest: Snapshot | None = None
    consumed: Snapshot | None = None
    step_budget: float = 1.0  # Steps that `speed` has allowed and that have not run yet.
    error: Exception | None = None

    @property
    def is_recomputation(self) -> bool:
        return self.kind in (JobKind.RETRAIN, JobKind.REPLAY)


class Trainer(QThread):
    def __init__(self) -> None:
        super().__init__()
        self.job: TrainingJob | None = None
        self._wake_event, self._close_event = threading.Event(), threading.Event()

    def set_job(self, job: TrainingJob | None) -> None:
        """Replace the current job with `job`. None makes the thread idle."""
        self.job = job
        self._wake_event.set()
        if job is not None:
            self.ensure_started()

    def ensure_started(self) -> None:
        if not self._close_event.is_set():
            self.start()

    def close(self) -> None:
        self._close_event.set()
        self.set_job(None)
        self.wait()

    def run(self) -> None:
        finished_job = None
        with suppress(Exception):  # A failure recurs in the first job, which reports it.
            get_host_target()  # Loads LLVM ahead of the first Train.
        while not self._close_event.is_set():
            self._wake_event.clear()
            job = self.job
            if job is None or job is finished_job:
                if not self._close_event.is_set():
                    self._wake_event.wait()
            else:
                try:
                    self._run_job(job)
                except Exception as error:  # The GUI thread reports it.
                    job.error = error
                finished_job = job

    def _run_job(self, job: TrainingJob) -> None:
        training = Training(add_checkpoint(job.start)) if job.is_recomputation else RecordedTraining(job.start)
        engine = training.engine
        if job.kind is not JobKind.ROW:
            engine.compile_kernel()  # Before the clock starts, or the step budget would count it.
        step_counts = {
            JobKind.RUN: math.inf,
            JobKind.ROW: 1,
            JobKind.BATCH: 1,
            JobKind.EPOCH: engine.steps_left_in_epoch,
        }
        remaining = count_steps_until(training, job.last_epoch) if job.is_recomputation else step_counts[job.kind]
        max_steps, budget_time = engine.estimate_steps(SLICE_SECONDS), time.perf_counter()
        first_snapshot_time = budget_time + _SNAPSHOT_DELAY_SECONDS * job.is_recomputation
        has_new_steps = False  # Since the latest snapshot.

        while self.job is job:
            start_time = time.perf_counter()
            rate = compute_step_rate(job.start, job.speed) if job.kind is JobKind.RUN else math.inf
            job.step_budget = min(job.step_budget + rate * (start_time - budget_time + 1e-9), 2.0 * max_steps)
            budget_time = start_time
            step_count = int(min(job.step_budget, max_steps, remaining))
            if step_count:
                stop_reason = training.advance(step_count, 1 if job.kind is JobKind.ROW else None)
                job.step_budget, remaining = job.step_budget - step_count, remaining - step_count
                has_new_steps = True
                if stop_reason or remaining == 0:
                    job.latest = Snapshot(training.experiment, stop_reason, is_final=True)
                    return
            if has_new_steps and job.latest is job.consumed and start_time >= first_snapshot_time:
                job.latest, has_new_steps = Snapshot(training.experiment), False
            elapsed = time.perf_counter() - start_time
            if step_count == max_steps or elapsed > SLICE_SECONDS:
                max_steps = max(1, min(4 * max_steps, int(step_count * SLICE_SECONDS / elapsed)))
            if job.step_budget < 1:
                time.sleep(max(0.0, _SLEEP_SECONDS - elapsed))
