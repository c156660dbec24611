"""Applies dataset transforms, such as a new noise level or test fraction, on a worker if the dataset is large."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QObject

from perceptron_lab.data.dataset import Dataset
from perceptron_lab.experiment import edits
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.state import warm_caches
from perceptron_lab.gui.tasks.worker import Job, Worker

DatasetTransform = Callable[[Dataset], Dataset]
_MAX_SYNCHRONOUS_CELLS, _POLL_MS = 100_000, 10


class DatasetUpdater(QObject):
    """Applies transforms in submission order. Pending transforms are dropped if the dataset is replaced."""

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document = document
        self._queue: deque[tuple[DatasetTransform, str]] = deque()
        self._worker = Worker(self, _POLL_MS)
        self._worker.finished.connect(self._on_finished)

    @property
    def is_busy(self) -> bool:
        return bool(self._queue)

    def submit_transform(self, transform: DatasetTransform, label: str, cell_count: int) -> None:
        """Apply `transform` as an undo entry named `label`. `cell_count` is the size of the resulting input matrix."""
        if cell_count <= _MAX_SYNCHRONOUS_CELLS and not self.is_busy:
            self._document.apply_edit(partial(_apply_transform, transform), label)
            return
        self._queue.append((transform, label))
        if not self._worker.is_busy:
            self._start_next()

    def _start_next(self) -> None:
        self._before = self._document.experiment
        self._job = Job(partial(_prepare_experiment, self._queue[0][0], self._before))
        self._worker.submit_task(self._job.run)

    def _on_finished(self) -> None:
        document, (_transform, label) = self._document, self._queue.popleft()
        if document.experiment.data is not self._before.data:
            self._queue.clear()
        elif prepared := self._job.result:
            document.score_cache.prepared = prepared
            document.apply_edit(partial(edits.with_rows, data=prepared.data), label)
            document.score_cache.prepared = None
        elif self._job.error:
            document.rejected.emit(self._job.error)
        if self._queue:
            self._start_next()


def _apply_transform(transform: DatasetTransform, experiment: Experiment) -> Experiment:
    return edits.with_rows(experiment, transform(experiment.data))


def _prepare_experiment(transform: DatasetTransform, experiment: Experiment, _job: Job[Any]) -> Experiment:
    return warm_caches(_apply_transform(transform, experiment))
