"""The notice bar under the diagram."""

import time
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSizePolicy

from perceptron_lab.errors import LabError
from perceptron_lab.experiment.edits import Edit
from perceptron_lab.experiment.graph_edits import with_stable_names
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.score import Score
from perceptron_lab.gui.base.painting import CENTER
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.tasks.worker import Job, Worker
from perceptron_lab.gui.widgets.buttons import Button
from perceptron_lab.gui.widgets.labels import Label, format_tooltip
from perceptron_lab.gui.widgets.layouts import Stretch, build_hbox
from perceptron_lab.insight.diagnostics.advice import Advice
from perceptron_lab.insight.diagnostics.advisor import describe_fix, get_advice
from perceptron_lab.insight.diagnostics.checks import diagnose_run
from perceptron_lab.insight.diagnostics.search import find_tested_advice, has_finished
from perceptron_lab.lessons.permissions import Permissions

DIAGNOSIS_INTERVAL = 0.4  # Minimum seconds between diagnoses while the weights are changing.
MIN_HEIGHT = 32  # Two lines, so that the diagram rarely resizes when the text changes.
SEARCH_DELAY_MS = 150  # After the last change, so that a series of edits or steps starts no trial runs.


class _SearchResult(NamedTuple):
    experiment: Experiment
    permissions: Permissions
    is_finished: bool
    advice: Advice | None


class NoticeBar(View):
    """Shows one line of advice and an optional fix. The diagnosis and the trial runs use worker threads."""

    units_highlighted = Signal(object)  # A frozenset of the unit IDs that the advice refers to.

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.advice = Advice("")
        self.label = Label(color_role="muted", word_wrap=True)
        self.label.setAlignment(CENTER)
        self.label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.button = Button("", self._apply_fix, kind="soft", height=26)
        self._layout = build_hbox(Stretch(self.label), self.button)
        self.setLayout(self._layout)
        self.setFixedHeight(MIN_HEIGHT)

        self.worker = Worker(self, 15)
        self.worker.finished.connect(self._on_diagnosis_finished)
        self._throttle_timer = QTimer(self, singleShot=True, interval=round(1000 * DIAGNOSIS_INTERVAL))
        self._throttle_timer.timeout.connect(self.refresh_view)
        self._diagnosed: Experiment | None = None
        self._diagnosed_score: Score | None = None
        self._diagnosed_at = 0.0
        self._worker_result: Advice | None = None
        self._last_cause = ""
        self._last_fix: tuple[Experiment | None, Advice | None] = None, None  # Its result and description.
        self._shown_diagnosis: Advice | None = None
        self._shown_experiment = document.experiment  # The experiment of `_shown_diagnosis`.
        self.search = FixSearch(self, document)
        self.search.finished.connect(self.refresh_view)

    def get_state_key(self) -> object:
        document = self.document
        state = document.stop_reason, document.is_changing
        return document.experiment, document.score, state, document.permissions

    def refresh_view(self) -> None:
        document = self.document
        self.search.restart_if_changed()
        if not _is_same_run(self._shown_experiment, document.experiment):
            self._shown_diagnosis = None
        disabled_ids = document.permissions.disabled_ids
        advice = get_advice(
            document.experiment,
            document.stop_reason,
            self._request_diagnosis,
            disabled_ids,
            partial(_is_fix_allowed, document.permissions, document.experiment),
            document.score,
            self.search.advice,
        )
        fixed, changes = self._last_fix
        is_current = fixed is document.experiment and not advice.fix
        self._set_advice(changes if changes and is_current else advice)

    def _set_advice(self, advice: Advice) -> None:
        before, self.advice = self.advice, advice
        self.label.setText(advice.text)
        self.label.setToolTip(format_tooltip(advice.text if advice.cause or advice is self._last_fix[1] else ""))
        self.label.set_color_role("bad" if advice.is_warning else "text" if advice.fix else "muted")
        self.button.set_label(advice.action)
        self.button.setVisible(advice.fix is not None)
        if advice != before:
            self._fit_height()
        if advice.units != before.units:
            self.units_highlighted.emit(advice.units)

    def _fit_height(self) -> None:
        button_width = self.button.sizeHint().width() + self._layout.spacing() if self.advice.fix else 0
        self.setFixedHeight(max(MIN_HEIGHT, self.label.heightForWidth(self.width() - button_width)))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_height()

    def _request_diagnosis(self, experiment: Experiment) -> Advice | None:
        """Return the last accepted diagnosis, and schedule a new one for `experiment` if needed."""
        score = self.document.score
        if (experiment, score) != (self._diagnosed, self._diagnosed_score) and not self.worker.is_busy:
            if self.document.is_changing and time.monotonic() < self._diagnosed_at + DIAGNOSIS_INTERVAL:
                if not self._throttle_timer.isActive():
                    self._throttle_timer.start()
            else:
                self._diagnosed, self._diagnosed_at, self._worker_result = experiment, time.monotonic(), None
                self._diagnosed_score = score
                self.worker.submit_task(lambda: setattr(self, "_worker_result", diagnose_run(experiment, score)))
        diagnosis = self._shown_diagnosis
        is_refuted = diagnosis and not diagnosis.is_warning and self.search.has_result and not self.search.advice
        return None if is_refuted else diagnosis

    def _on_diagnosis_finished(self) -> None:
        assert self._diagnosed is not None
        cause = self._worker_result.cause if self._worker_result else ""
        # During training, accept a diagnosis only if its cause occurs twice in a row.
        if cause == self._last_cause or not self.document.is_training:
            self._shown_diagnosis, self._shown_experiment = self._worker_result, self._diagnosed
        else:
            self._diagnosed = None
        self._last_cause = cause
        if self.isVisible():
            self.refresh_view()

    def _apply_fix(self) -> None:
        if self.advice.fix:
            self._shown_diagnosis, before = None, self.document.experiment
            is_tested = self.advice.trial_score is not None
            if self.document.apply_edit(with_stable_names(self.advice.fix), self.advice.action) and is_tested:
                self._last_fix = self.document.experiment, describe_fix(before, self.document.experiment)
                self.refresh_view()


class FixSearch(QObject):
    """Runs `find_tested_advice` while `view` is visible and the document is at rest. Any change cancels it."""

    finished = Signal()

    def __init__(self, view: View, document: Document) -> None:
        super().__init__(view)
        self._view, self._document = view, document
        self._worker = Worker(view, 15)
        self._worker.finished.connect(self._on_worker_finished)
        self._timer = QTimer(self, singleShot=True, interval=SEARCH_DELAY_MS)
        self._timer.timeout.connect(self._start_job)
        self._state_key: object = None
        self._job: Job[Advice | None] | None = None
        self._result: _SearchResult | None = None
        document.changed.connect(self.restart_if_changed)

    @property
    def is_busy(self) -> bool:
        return self._timer.isActive() or self._worker.is_busy

    @property
    def has_result(self) -> bool:
        """Whether the last search applies to the current experiment. Training keeps that of an unfinished run."""
        result, current = self._result, self._document.experiment
        if not result or result.permissions != self._document.permissions:
            return False
        tested = result.experiment
        if not _is_same_run(tested, current):
            return False
        if tested.network is current.network:
            return True
        has_same_start = (tested.initial_network or tested.network) is current.initial_network
        return has_same_start and result.advice is not None and not result.is_finished

    @property
    def advice(self) -> Advice | None:
        return self._result.advice if self._result and self.has_result else None

    def restart_if_changed(self) -> None:
        state_key = self._view.get_state_key(), self._view.isVisible()
        if state_key != self._state_key:
            self._state_key, self._job = state_key, None
            self._worker.cancel_tasks()
            self._timer.stop()
            if self._view.isVisible() and not self._document.is_changing:
                self._timer.start()

    def _start_job(self) -> None:
        document = self._document
        experiment, stop, score = document.experiment, document.stop_reason, document.score
        is_allowed = partial(_is_fix_allowed, document.permissions, experiment)
        self._job = Job(lambda job: find_tested_advice(experiment, stop, is_allowed, job.report_progress, score))
        self._worker.submit_task(self._job.run, self._job.cancel_event)

    def _on_worker_finished(self) -> None:
        if self._job and not self._job.cancel_event.is_set():
            document = self._document
            is_finished = has_finished(document.experiment, document.stop_reason)
            self._result = _SearchResult(document.experiment, document.permissions, is_finished, self._job.result)
            self.finished.emit()


def _is_fix_allowed(permissions: Permissions, experiment: Experiment, fix: Edit) -> bool:
    try:
        return not (permissions.locks and permissions.check_experiment(fix(experiment)))
    except LabError:
        return False


def _is_same_run(before: Experiment, after: Experiment) -> bool:
    return (
        (before.data, before.settings, before.seed) == (after.data, after.settings, after.seed)
        and before.progress.epoch <= after.progress.epoch
        and before.network.has_same_structure(after.network)
    )
