"""The page that steps through the perceptron rule one row at a time."""

from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSizePolicy

from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.training import Training
from perceptron_lab.gui.core.commands import TRAINING, Command
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.tasks.worker import Job, Worker
from perceptron_lab.gui.views.perceptron_rule.worksheet import RuleWorksheet, build_update_rows
from perceptron_lab.gui.widgets.buttons import Button
from perceptron_lab.gui.widgets.labels import Label
from perceptron_lab.gui.widgets.layouts import Stretch, build_hbox, build_scroll_area, build_vbox
from perceptron_lab.insight.calculation.perceptron_rule import RuleUpdate, explain_last_update, train_to_next_mistake
from perceptron_lab.insight.geometry.line_text import format_equation
from perceptron_lab.numerals import format_significant
from perceptron_lab.training.stops import Stop
from perceptron_lab.translation import _

_MAX_LINKS, _MAX_COORDINATES = 16, 4
_MAX_SYNCHRONOUS_CELLS = 2000  # Larger datasets are searched on a worker thread.


class RulePage(View):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.summary, self.equations = Label(word_wrap=True), Label(color_role="muted", word_wrap=True)
        self.worksheet = RuleWorksheet()
        self.summary.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.summary.setMinimumHeight(32)
        self.equations.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.equations.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.next_row = Button(_("Next row"), lambda: document.step_training("row"), height=26)
        self.next_mistake = Button(_("Next mistake"), self._find_mistake, kind="soft", height=26)
        header = build_hbox(Stretch(self.summary), self.next_row, self.next_mistake)
        details = build_hbox(Stretch(self.worksheet, 3), Stretch(self.equations, 2), spacing=10)
        self.setLayout(build_vbox(header, Stretch(build_scroll_area(details)), spacing=4, margins=(4, 0, 0, 0)))
        self.worker = Worker(self, 15)
        self.worker.finished.connect(self._on_search_finished)
        self._search: tuple[Experiment, Job[Training]] | None = None  # The initial experiment and the job.

    def is_applicable(self) -> bool:
        experiment = self.document.experiment
        return experiment.settings.is_perceptron and bool(experiment.network.outputs)

    def create_commands(self) -> list[Command]:
        return [
            Command(
                "next_mistake",
                TRAINING,
                _("Step to the next mistake"),
                self._find_mistake,
                ("Shift+F6",),
                self.is_applicable,
            )
        ]

    def get_state_key(self) -> object:
        return super().get_state_key(), self.document.stop_reason

    def refresh_view(self) -> None:
        document, experiment = self.document, self.document.experiment
        update = explain_last_update(experiment, document.active_unit, _MAX_LINKS)
        rate, as_threshold = experiment.settings.learning_rate, document.options.shows_thresholds
        self.summary.setText(self._format_summary(update))
        self.worksheet.set_rows(build_update_rows(update, rate, document.notation, as_threshold))
        self.equations.setText(self._format_equations(update))

    def _format_summary(self, update: RuleUpdate | None) -> str:
        experiment, stop = self.document.experiment, self.document.stop_reason
        if stop == Stop.SOLVED:
            return _("A whole epoch went by with no mistake, so the rule is done.")
        if stop == Stop.INSEPARABLE:
            return _("No line separates these rows, so there will always be another mistake.")
        if update is None:
            return _("The rule looks at one row at a time, and moves the weights only after a mistake.")
        x = experiment.data.filled_inputs[update.step.row]
        point = ", ".join(
            [*map(format_significant, x[:_MAX_COORDINATES].tolist()), *["…"] * (len(x) > _MAX_COORDINATES)]
        )
        text = (
            _("A mistake at ({point}): {name} gave {output}, and the target is {target}.")
            if update.is_mistake
            else _("Right at ({point}): {name} gave {output}, so nothing changes.")
        )
        return text.format(
            point=point,
            name=experiment.names[update.unit],
            output=format_significant(update.output),
            target=format_significant(update.target),
        )

    def _format_equations(self, update: RuleUpdate | None) -> str:
        document, experiment = self.document, self.document.experiment
        if len(experiment.network.layers) > 1:
            return _("The rule trains only the outputs. Hidden neurons stay as they are.")
        if update is None or not update.is_mistake:
            return ""
        arguments = document.input_slice, update.unit, document.notation, document.options.shows_thresholds
        before, after = (
            format_equation(replace(experiment, network=network), *arguments) for network in update.step[1:]
        )
        if not (before and after):
            return ""
        return _("Before: {before}\nAfter: {after}").format(before=before, after=after)

    def _find_mistake(self) -> None:
        document = self.document
        self.show_requested.emit()
        document.pause_training()
        if self.worker.is_busy:
            return
        start = document.experiment
        job = Job(lambda _job: train_to_next_mistake(start))
        self._search = start, job
        if start.data.inputs.size > _MAX_SYNCHRONOUS_CELLS:
            self.worker.submit_task(job.run)
        else:
            self.worker.run_blocking(job.run)  # It may compile.
            self._on_search_finished()

    def _on_search_finished(self) -> None:
        assert self._search is not None
        document, (start, job), self._search = self.document, self._search, None
        if job.error:
            document.rejected.emit(job.error)
        elif job.result and start is document.experiment and not document.trainer.job:  # Skip a stale result.
            result, stop = job.result.experiment, job.result.stop
            if document.apply_edit(lambda _current: result, _("Train"), allow_retrain=False) and stop:
                document.set_stop_reason(stop)
