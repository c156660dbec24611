"""The "Forward and backward" tab: the stepper, or the form for a new exercise."""

from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QSplitter

from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.core.commands import FILE, TRAINING, Command
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.views.calculation.exercise_form import ExerciseForm
from perceptron_lab.gui.views.calculation.stepper import Stepper
from perceptron_lab.gui.widgets.card import Pane
from perceptron_lab.gui.widgets.layouts import build_vbox
from perceptron_lab.translation import _

_GRAPH_PANE_HEIGHT = 300


class CalculationPage(View):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.stepper = Stepper(document, self.open_form)
        self.form: ExerciseForm | None = None  # Created on first use.
        self._maximized_for_form = False
        self._splitter_sizes: tuple[list[int], list[int]] | None = None  # Before and after the graph enlarged the pane.
        self._layout = build_vbox(self.stepper)
        self.setLayout(self._layout)
        document.opened.connect(self._on_opened)
        self.stepper.mode_changed.connect(self._fit_pane)

    def get_state_key(self) -> object:
        return None

    def create_commands(self) -> list[Command]:
        return [
            Command("hand_calculation", FILE, _("New hand calculation"), self.open_form, ("Ctrl+Shift+H",)),
            Command("computational_graph", TRAINING, _("Computational graph"), self.open_graph, ("Ctrl+G",)),
            Command("next_figure", TRAINING, _("Next value"), partial(self._move_step, 1), ("F8",)),
            Command("previous_figure", TRAINING, _("Previous value"), partial(self._move_step, -1), ("F7",)),
        ]

    def _move_step(self, offset: int) -> None:
        if self.isVisible():
            self.stepper.move_by(offset)
        self.show_requested.emit()

    def open_graph(self) -> None:
        """Show the computational graph of the active neuron."""
        if self.form and not self.form.isHidden():
            self._close_form()
        if "calculation" in self.document.permissions.hidden_ids:
            self.document.rejected.emit(_("This lesson step hides the calculation."))
            return
        self.show_requested.emit()
        self._restore_other_panes()
        self.stepper.show_mode("graph")

    def _fit_pane(self) -> None:
        """Enlarge the pane while it shows a graph, and then shrink it unless the user has resized it."""
        pane = self._pane
        if pane is None or not isinstance(splitter := pane.parentWidget(), QSplitter):
            return
        sizes, is_graph = splitter.sizes(), self.stepper.mode.value == "graph" and self.isVisible()
        if is_graph and all(sizes) and sizes[-1] < _GRAPH_PANE_HEIGHT:
            splitter.setSizes([sum(sizes) - _GRAPH_PANE_HEIGHT, _GRAPH_PANE_HEIGHT])
            self._splitter_sizes = sizes, splitter.sizes()
        elif not is_graph and self._splitter_sizes:
            if sizes == self._splitter_sizes[1]:
                splitter.setSizes(self._splitter_sizes[0])
            self._splitter_sizes = None

    def showEvent(self, event: QShowEvent) -> None:
        QTimer.singleShot(0, self, self._fit_pane)

    def hideEvent(self, event: QHideEvent) -> None:
        QTimer.singleShot(0, self, self._fit_pane)

    def _restore_other_panes(self) -> None:
        for pane in self.window().findChildren(Pane):
            if pane.is_maximized and not pane.isAncestorOf(self):
                pane.toggle_maximized()

    def open_form(self) -> None:
        if self.form is None:
            self.form = ExerciseForm()
            self.form.submitted.connect(self._on_submitted)
            self.form.canceled.connect(self._close_form)
            self._layout.addWidget(self.form)
        self.stepper.hide()
        self.form.show()
        self.show_requested.emit()
        self._restore_other_panes()
        if self._pane and not self._pane.is_maximized:
            self._maximized_for_form = True
            self._pane.toggle_maximized()
        self.form.sizes.setFocus()
        self.form.sizes.selectAll()

    def _on_submitted(self, experiment: Experiment) -> None:
        self.document.set_auto_retrain(False)  # Auto-retrain would overwrite the entered weights.
        self.document.open_experiment(experiment, _("New hand calculation"))

    def _on_opened(self) -> None:
        if self.form and not self.form.isHidden():
            self._close_form()
        self.stepper.rows.reset_selection()
        self.stepper.reset_position()
        if self.document.experiment.current_answers:
            self.show_requested.emit()

    def _close_form(self) -> None:
        if self.form:
            self.form.hide()
        self.stepper.show()
        if self._maximized_for_form and self._pane and self._pane.is_maximized:
            self._pane.toggle_maximized()
        self._maximized_for_form = False
        self.stepper.card.setFocus()

    @property
    def _pane(self) -> Pane | None:
        """The parent pane, or None on a presentation slide."""
        pane = self.parentWidget()
        return pane if isinstance(pane, Pane) else None
