"""The observable state that views display. `Document` adds editing and training."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, Signal

from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.score import Score
from perceptron_lab.gui.core.options import Options
from perceptron_lab.gui.core.projection_tracker import ProjectionTracker
from perceptron_lab.gui.core.score_cache import ScoreCache
from perceptron_lab.gui.core.selection import Selection
from perceptron_lab.insight.calculation.notation import NOTATIONS, Notation
from perceptron_lab.insight.geometry.input_slice import InputSlice, build_slice
from perceptron_lab.insight.geometry.projection import can_project, project_data
from perceptron_lab.lessons.permissions import Permissions


class DocumentState(QObject):
    changed = Signal()

    def __init__(self, experiment: Experiment) -> None:
        super().__init__()
        self.experiment = experiment
        self.selection = Selection()
        self.options = Options()
        self.permissions = Permissions()
        self.score_cache = ScoreCache(self, experiment)
        self.score_cache.updated.connect(self.changed)
        self.projection_tracker = ProjectionTracker(self)
        self.projection_tracker.updated.connect(self.changed)

    @property
    def score(self) -> Score | None:
        """The last known score. Unlike `experiment.score`, it may lag on a large dataset instead of blocking."""
        return self.score_cache.score

    @property
    def pinned(self) -> Experiment | None:
        """The run that was kept last, whose boundary the plane shows for comparison."""
        return self.experiment.kept_runs[-1] if self.experiment.kept_runs else None

    @property
    def shows_projection(self) -> bool:
        return not self.options.requests_slice and can_project(self.experiment.data)

    @property
    def input_slice(self) -> InputSlice:
        if self.shows_projection:
            return self.projection_tracker.get_projection(self.experiment)
        return build_slice(self.experiment.data, self.options.axes, self.options.fixed_inputs)

    @property
    def notation(self) -> Notation:
        return NOTATIONS[self.options.notation]

    @property
    def active_unit(self) -> int | None:
        return self.selection.get_active_unit(self.experiment)

    def update_selection(self, **changes: Any) -> None:
        selection = replace(self.selection, **changes).restrict_to(self.experiment)
        if selection != self.selection:
            self.selection = selection
            self.changed.emit()

    def close(self) -> None:
        self.score_cache.worker.close()
        self.projection_tracker.worker.close()

    def _set_experiment(self, experiment: Experiment) -> None:
        self.experiment, self.selection = experiment, self.selection.restrict_to(experiment)
        self.score_cache.set_experiment(experiment)


def warm_caches(experiment: Experiment) -> Experiment:
    """Compute the cached values that the first frame of `experiment` needs. Slow for a large dataset."""
    _ = experiment.score, experiment.names
    build_slice(experiment.data, (), ())
    if can_project(experiment.data):
        project_data(experiment.data)
    return experiment
