from PySide6.QtCore import QObject, Signal

from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.tasks.worker import Worker
from perceptron_lab.insight.geometry.heatmaps import get_values_key
from perceptron_lab.insight.geometry.projection import Projection, fit_projection, project_data

_POLL_MS = 10


class ProjectionTracker(QObject):
    """Holds the projection still while the network changes, and refits it in the background at rest."""

    updated = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._current: tuple[object, Projection] | None = None  # With its dataset.
        self._result: tuple[object, Projection] | None = None
        self._fitted_key: object = None
        self.worker = Worker(self, _POLL_MS)
        self.worker.finished.connect(self.updated)

    def get_projection(self, experiment: Experiment) -> Projection:
        if self._current is None or self._current[0] is not experiment.data:
            self._current, self._fitted_key = (experiment.data, project_data(experiment.data)), None
        return self._current[1]

    def refit_projection(self, experiment: Experiment) -> None:
        """Adopt the finished fit if it is for `experiment`, or else start one."""
        current, key = self.get_projection(experiment), get_values_key(experiment)
        if self.worker.is_busy or key == self._fitted_key:
            return
        if self._result and self._result[0] == key:
            self._current, self._fitted_key, self._result = (experiment.data, self._result[1]), key, None
            return

        def fit_experiment() -> None:
            self._result = key, current  # If the fit raises, it is not retried.
            self._result = key, fit_projection(experiment, current)

        self.worker.submit_task(fit_experiment)
