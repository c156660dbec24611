from PySide6.QtCore import QObject, Signal

from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.score import Score
from perceptron_lab.gui.tasks.worker import Worker
from perceptron_lab.network.cost import estimate_seconds_per_row

_SLOW_SCORE_SECONDS, _POLL_MS = 0.005, 10


class ScoreCache(QObject):
    """Holds the last known score until that of the latest experiment is ready."""

    updated = Signal()  # A background score is ready.

    def __init__(self, parent: QObject, experiment: Experiment) -> None:
        super().__init__(parent)
        self.prepared: Experiment | None = None  # Already scored; used by the edit that sets its dataset.
        self._latest = self._scored = self._submitted = experiment
        self.worker = Worker(self, _POLL_MS)
        self.worker.finished.connect(self._on_score_ready)

    @property
    def score(self) -> Score | None:
        return self._scored.score

    @property
    def scored_experiment(self) -> Experiment:
        return self._scored

    @property
    def is_current(self) -> bool:
        scored, latest = self._scored, self._latest
        return scored.network is latest.network and _get_score_key(scored) == _get_score_key(latest)

    def set_experiment(self, experiment: Experiment) -> None:
        self._latest = experiment
        if self.prepared and self.prepared.data is experiment.data:
            self._scored = self.prepared
        if self.is_current:
            return
        is_slow = len(experiment.data) * estimate_seconds_per_row(experiment.network) > _SLOW_SCORE_SECONDS
        if not (is_slow and _is_comparable(self._scored, experiment)):
            self._scored = experiment
        elif not self.worker.is_busy:
            self._submitted = experiment
            self.worker.submit_task(lambda: experiment.score)

    def _on_score_ready(self) -> None:
        submitted, self._submitted = self._submitted, self._latest
        if not self.is_current:
            if _is_comparable(submitted, self._latest):
                self._scored = submitted
            self.set_experiment(self._latest)
            self.updated.emit()


def _get_score_key(experiment: Experiment) -> object:
    """Return everything apart from the network that the score depends on."""
    settings = experiment.settings
    return experiment.data, experiment.features, settings.get_effective().loss, settings.patience is None


def _is_comparable(scored: Experiment, other: Experiment) -> bool:
    """Return whether the score of `scored` has the rows and outputs of `other`."""
    has_same_rows = scored.data.targets is other.data.targets and scored.data.classes == other.data.classes
    return has_same_rows and len(scored.network.outputs) == len(other.network.outputs)
