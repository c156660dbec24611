"""Training of many experiments on all cores. Threads suffice, since the compiled loop releases the GIL."""

import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from perceptron_lab.experiment import edits
from perceptron_lab.experiment.metrics import list_metrics
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.score import SplitScore
from perceptron_lab.experiment.success import is_successful
from perceptron_lab.experiment.timeline import add_checkpoint, count_steps_until
from perceptron_lab.experiment.training import DEFAULT_EPOCH_LIMIT, Training
from perceptron_lab.training.stops import Stop

INTERRUPTED = Stop.NOT_YET
# Scoring holds the GIL, so the accuracy curve is optional and has few points.
_MAX_SCORE_POINTS, _MIN_SCORE_INTERVAL = 14, 2
_SLICE_SECONDS = 0.3  # For `estimate_steps`, which overestimates the time several times over.


@dataclass(frozen=True, eq=False, repr=False)
class Trial:
    """A finished run. It holds the scores without the outputs, whose size grows with the data."""

    experiment: Experiment
    stop: Stop
    train: SplitScore | None
    test: SplitScore | None
    has_succeeded: bool

    @classmethod
    def from_experiment(cls, experiment: Experiment, stop: Stop) -> Trial:
        score = replace(experiment).score  # The copy takes the cached outputs with it.
        train, test = (score.train, score.test) if score else (None, None)
        return cls(
            experiment, stop, train, test, bool(score) and stop != Stop.OVERFLOW and is_successful(experiment, score)
        )

    @property
    def train_loss(self) -> float:
        """Infinite after an overflow, so that such a run ranks last."""
        is_valid = self.train and self.stop != Stop.OVERFLOW and math.isfinite(self.train.loss)
        return self.train.loss if self.train and is_valid else math.inf

    def to_record(self) -> dict[str, object]:
        """Return the JSON record. A metric is None if its split is empty or its value is not finite."""
        data = self.experiment.data
        record: dict[str, object] = {"rows": len(data), "epochs": self.experiment.progress.epoch}
        for metric in list_metrics(data, includes_empty=True):
            value = metric.get_value(self.train, self.test)
            record[metric.name] = None if math.isnan(value) else value
        return record | {"stop": self.stop.name.lower() if self.stop else "interrupted"}

    def __repr__(self) -> str:
        return f"<Trial {self.experiment.network.shape}, seed {self.experiment.seed}, train loss {self.train_loss:.3g}>"


def get_epoch_count(start: Experiment) -> int:
    return start.settings.epochs or DEFAULT_EPOCH_LIMIT


def run_trial(
    start: Experiment,
    cancel_event: threading.Event,
    on_slice: Callable[[Training], object] | None = None,
    keeps_unfinished: bool = False,
    records_scores: bool = False,
) -> Trial | None:
    """Train `start` for `start.settings.epochs` more epochs, calling `on_slice` several times a second.

    Once `cancel_event` is set, return None, or with `keeps_unfinished` the lowest-loss state so far.
    `records_scores` adds the curve of accuracy or R² to the history.
    """
    if cancel_event.is_set():
        return None
    start.settings.check_network(start.network)
    start.settings.check_trainable(start.network)
    first_epoch, epoch_count = start.progress.epoch, get_epoch_count(start)
    # With a checkpoint at its start, the window can go back to any epoch of the run.
    bounded = edits.with_settings(add_checkpoint(start), epochs=first_epoch + epoch_count)
    training, best, best_loss = Training(bounded), start, math.inf
    engine = training.engine
    for epoch in _list_score_epochs(epoch_count) if records_scores else [epoch_count]:
        while not training.stop and engine.epoch < first_epoch + epoch:
            training.advance(
                min(count_steps_until(training, first_epoch + epoch), engine.estimate_steps(_SLICE_SECONDS))
            )
            if keeps_unfinished and (training.latest_loss < best_loss or best_loss == math.inf):
                best, best_loss = training.experiment, training.latest_loss
            if on_slice:
                on_slice(training)
            if cancel_event.is_set() and not training.stop:
                unfinished = replace(best, settings=start.settings)
                return Trial.from_experiment(unfinished, INTERRUPTED) if keeps_unfinished else None
        if records_scores:
            training.record_scores()
        if training.stop:
            break
    return Trial.from_experiment(replace(training.experiment, settings=start.settings, rule_step=None), training.stop)


def _list_score_epochs(epoch_count: int) -> list[int]:
    """Return epochs from 0 to `epoch_count`, closer together at the start, where the score changes fastest."""
    point_count = max(1, min(_MAX_SCORE_POINTS, epoch_count // _MIN_SCORE_INTERVAL))
    return sorted({math.ceil(epoch_count * (index / point_count) ** 1.5) for index in range(point_count + 1)})


class Runner:
    """Trains experiments in parallel. Any thread may read `progress` and set `cancel_event`."""

    def __init__(
        self,
        workers: int | None = None,
        keeps_unfinished: bool = False,
        records_scores: bool = False,
        cancel_event: threading.Event | None = None,
    ) -> None:
        self.cancel_event = cancel_event or threading.Event()
        self._worker_count, self._keeps_unfinished = workers or os.process_cpu_count() or 1, keeps_unfinished
        self._records_scores = records_scores
        self._fractions: list[float] = []

    @property
    def progress(self) -> float:
        """The number of runs done so far, including fractions of those under way."""
        return sum(self._fractions)

    def run_trials[Item](
        self, items: Sequence[Item], build_start: Callable[[Item], Experiment]
    ) -> Iterator[tuple[Item, Trial]]:
        """Yield each of `items` with the trial of `build_start(item)`, in order. Canceled trials are skipped."""
        first_index = len(self._fractions)
        self._fractions += [0.0] * len(items)

        def run_item(index: int, item: Item) -> Trial | None:
            if self.cancel_event.is_set():
                return None
            start = build_start(item)

            def record_progress(training: Training) -> None:
                done_count = training.engine.epoch - start.progress.epoch
                self._fractions[index] = 1 if training.stop else done_count / get_epoch_count(start)

            return run_trial(start, self.cancel_event, record_progress, self._keeps_unfinished, self._records_scores)

        with ThreadPoolExecutor(self._worker_count) as pool:
            try:
                trials = pool.map(run_item, range(first_index, first_index + len(items)), items)
                yield from ((item, trial) for item, trial in zip(items, trials, strict=True) if trial)
            except BaseException:  # Including KeyboardInterrupt and GeneratorExit.
                self.cancel_event.set()
                raise
