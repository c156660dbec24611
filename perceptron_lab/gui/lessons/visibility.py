"""Records which views a lesson step has displayed, and performs the UI actions of "Show me"."""

from collections.abc import Callable, Mapping
from typing import cast

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QAbstractButton, QWidget

from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.lessons.controller import LessonController, StepState
from perceptron_lab.gui.views.calculation.page import CalculationPage
from perceptron_lab.gui.views.images.drawing import DrawingPage
from perceptron_lab.gui.views.loss_surface.page import LossSurfacePage
from perceptron_lab.gui.views.plane.separability_bar import SeparabilityBar
from perceptron_lab.lessons.goals import ViewGoal
from perceptron_lab.view_registry import INSIDE_MODES

_MODES = {"chain-rule": "chain", "gradient-check": "check"}
_RETRY_MS = 100


class VisibilityTracker(QObject):
    """Tracks the pages and buttons of `host` in `controls`. `reveal` makes one of them visible."""

    checked = Signal()

    def __init__(
        self,
        host: QWidget,
        document: Document,
        lessons: LessonController,
        controls: Mapping[str, QWidget],
        reveal: Callable[[QWidget], None],
    ) -> None:
        super().__init__(host)
        self._host, self._document, self._lessons = host, document, lessons
        self._controls, self._reveal = controls, reveal
        self.stepper = cast(CalculationPage, controls["calculation"]).stepper
        self._separability_bar = cast(SeparabilityBar, controls["verdict"])
        self._race_button = cast(LossSurfacePage, controls["surface"]).race_button
        self._explanation_pending_for: StepState | None = None
        self._check_timer = QTimer(self, singleShot=True)  # Defers the check until the views have refreshed.
        self._check_timer.timeout.connect(self._check_visibility)
        document.changed.connect(self.schedule_check)
        document.rejected.connect(self._restore_controls)
        self._lessons.solution_applied.connect(self._on_solution_applied)
        self.stepper.mode.selected.connect(self.schedule_check)
        self._separability_bar.explained.connect(self.schedule_check)
        self._race_button.toggled.connect(self.schedule_check)
        document.opened.connect(self._reset_race)

    def _reset_race(self) -> None:
        """Start each step without a race."""
        if self._lessons.state and self._race_button.isChecked():
            self._race_button.click()

    def schedule_check(self) -> None:
        if self._lessons.state:
            self._check_timer.start(0)

    def _restore_controls(self) -> None:
        """Reset sliders and switches, which have already moved when a lock rejects their edit."""
        if self._lessons.state and self._host.isVisible():
            for view in self._host.findChildren(View):
                if view.isVisible():
                    view.refresh_view()

    def _check_visibility(self) -> None:
        step = self._lessons.step
        if step is None or not self._host.isVisible():
            return
        if self._explanation_pending_for is self._lessons.step_state and self._controls["plane"].isVisible():
            self._show_explanation()
        view_ids = (goal.what for goal in step.goals if isinstance(goal, ViewGoal))
        self._lessons.mark_seen(frozenset(filter(self._is_visible, view_ids)))
        self.checked.emit()

    def _is_visible(self, view_id: str) -> bool:
        if view_id in ("thresholds", "biases"):
            return self._document.options.shows_thresholds == (view_id == "thresholds")
        if view_id == "own-image":
            return self._controls["drawing"].isVisible() and self._document.selection.point is not None
        if view_id == "race":
            return self._race_button.isVisible() and self._race_button.isChecked()
        if view_id in INSIDE_MODES:
            return self._controls["inside"].isVisible() and self._document.options.inside_mode == view_id
        if view_id in _MODES:
            return self._controls["calculation"].isVisible() and self.stepper.mode.value == _MODES[view_id]
        widget = self._separability_bar.explanation if view_id == "why" else self._controls.get(view_id)
        return widget is not None and widget.isVisible()  # The presentation omits some views.

    def _on_solution_applied(self) -> None:
        step, controls = self._lessons.step, self._controls
        if step is None or step.show_me is None or not self._host.isVisible():  # A replaced host may still exist.
            return
        if step.show_me.press and isinstance(button := controls[step.show_me.press], QAbstractButton):
            self._reveal(button)
            button.click()
        for view_id in (goal.what for goal in step.goals if isinstance(goal, ViewGoal)):
            if view_id in ("thresholds", "biases"):
                self._document.set_options(shows_thresholds=view_id == "thresholds")
            elif view_id == "race" and not self._race_button.isChecked():
                self._reveal(controls["surface"])
                self._race_button.click()
            elif view_id == "own-image":
                self._reveal(controls["drawing"])
                cast(DrawingPage, controls["drawing"]).pad.draw_example()
            elif view_id in INSIDE_MODES:
                self._reveal(controls["inside"])
                self._document.set_options(inside_mode=view_id)
            elif view_id in _MODES:
                self._reveal(controls["calculation"])
                self.stepper.show_mode(_MODES[view_id])
            elif view_id == "why":
                self._explanation_pending_for = self._lessons.step_state
                self._reveal(controls["plane"])
                self._reveal(self._separability_bar)
            elif view_id in controls:
                self._reveal(controls[view_id])
        self.schedule_check()

    def _show_explanation(self) -> None:
        bar = self._separability_bar
        if bar.result is None and len(self._document.experiment.data.classes) == 2:
            self._check_timer.start(_RETRY_MS)  # The separability check is still running.
            return
        self._explanation_pending_for = None
        if bar.result and bar.result.line is None and not bar.explanation.isVisible():
            bar.button.click()
