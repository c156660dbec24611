"""The sweep page: trains the network over the values of one or two factors, and over seeds."""

from functools import cached_property, partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QCoreApplication, QEvent
from PySide6.QtWidgets import QProgressBar, QSizePolicy, QWidget

from perceptron_lab.experiment.metrics import TEST_LOSS, TRAIN_LOSS, get_metric_titles
from perceptron_lab.experiment.success import describe_success_criterion
from perceptron_lab.experiment.sweeps.results import serialize_sweep
from perceptron_lab.experiment.sweeps.runner import Trial
from perceptron_lab.experiment.sweeps.sweep import Sweep
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import CENTER
from perceptron_lab.gui.core.commands import TRAINING, Command
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.exporter import Exporter
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.tasks.worker import Worker
from perceptron_lab.gui.views.sweep.form import SweepForm
from perceptron_lab.gui.views.sweep.grid import BoundaryGrid, Cell, get_median_trial
from perceptron_lab.gui.views.sweep.session import SweepSession
from perceptron_lab.gui.views.sweep.table import SummaryTable
from perceptron_lab.gui.widgets.buttons import Button, StatefulDropdown
from perceptron_lab.gui.widgets.card import set_pane_maximized
from perceptron_lab.gui.widgets.labels import Caption, Label, format_tooltip
from perceptron_lab.gui.widgets.layouts import Stretch, build_hbox, build_vbox, wrap_layout
from perceptron_lab.training.stops import Stop
from perceptron_lab.translation import N_, _

if TYPE_CHECKING:
    from perceptron_lab.gui.views.sweep.chart import SweepChart

_PRESET_ROWS = (
    {N_("Optimizers"): ["optimizer"], N_("Learning rates"): ["learning_rate"], N_("Width × depth"): ["width", "depth"]},
    {N_("Initializers"): ["initializer"], N_("L2 penalty"): ["l2"], N_("Amount of data"): ["data"]},
)
_GENERALIZATION_FACTORS = {"l1", "l2", "dropout", "data"}  # The training loss would hide their benefit.
_MIN_EXPANDED_WIDTH, _MIN_EXPANDED_HEIGHT = 860, 300


class SweepPage(View):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.session: SweepSession | None = None  # The one on view.
        self._latest_session: SweepSession | None = None  # It replaces `session` once its sweep is validated.
        self._results_key: tuple[object, ...] = ()
        self._is_expanded = False
        self._has_other_work = False  # Whether other work was opened since the sweep began.
        document.opened.connect(self._on_opened)
        self.worker = Worker(self, 200)
        self.worker.polled.connect(self._show_progress)
        self.worker.finished.connect(self._on_finished)

        self.form = SweepForm()
        self.form.submitted.connect(self.start_sweep)
        self.button = Button(_("Train all"), self._train_or_cancel, kind="soft", height=26)
        self.status, self.progress_bar = Caption(), QProgressBar(textVisible=False)
        self.progress_bar.setAccessibleName(_("Progress of the sweep"))
        policy = self.progress_bar.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self.progress_bar.setSizePolicy(policy)
        self.placeholder, self.results = self._build_placeholder(), QWidget()
        header = build_hbox(self.form, self.button, Stretch(self.status), spacing=4)
        self.setLayout(
            build_vbox(header, self.progress_bar, Stretch(self.placeholder), Stretch(self.results), spacing=1)
        )

        self.metric_selector = StatefulDropdown(_("What to compare"), {TRAIN_LOSS: _(TRAIN_LOSS.title)})
        self.metric_selector.selected.connect(self.refresh_view)
        self.csv_button = Button(_("Save as CSV…"), self._save_csv, kind="quiet", height=26)
        self.exporter = Exporter(self.csv_button, document)
        self.note, self.grid, self.table = Caption(), BoundaryGrid(), SummaryTable()
        self.grid.selected.connect(lambda index: self._load_trial(self.grid.cells[index].trial))
        self.table.selected.connect(self._load_variant)
        for widget in (self.grid, self.table):
            widget.hovered.connect(self.refresh_view)
        self._tools = wrap_layout(
            build_hbox(self.metric_selector, self.form.tune_switch, None, self.csv_button, spacing=10)
        )
        self._chart_column = build_vbox(self._tools, Stretch(self.table, 2), spacing=4)
        body = build_hbox(Stretch(self._chart_column, 7), Stretch(self.grid, 6), spacing=10)
        self.results.setLayout(build_vbox(Stretch(body), self.note, spacing=2))

    def _build_placeholder(self) -> QWidget:
        prompt = Label(_("Press Train all to train from many seeds, or compare:"), "muted")
        prompt.setAlignment(CENTER)
        prompt.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        rows = [
            [Button(_(title), partial(self.start_preset, names), height=24) for title, names in presets.items()]
            for presets in _PRESET_ROWS
        ]
        return wrap_layout(
            build_vbox(None, prompt, *(build_hbox(None, *row, None, spacing=4) for row in rows), None, spacing=4)
        )

    @cached_property
    def chart(self) -> SweepChart:
        """Created on first use, so that the first paint does not wait for pyqtgraph."""
        from perceptron_lab.gui.views.sweep.chart import SweepChart

        chart = SweepChart()
        self._chart_column.insertWidget(1, chart, 3)
        return chart

    @property
    def sweep(self) -> Sweep | None:
        return self.session.sweep if self.session else None

    def is_applicable(self) -> bool:
        experiment = self.document.experiment
        is_gate = experiment.settings.is_perceptron and experiment.data.is_truth_table
        return self.worker.is_busy or (experiment.fits_data and not is_gate)

    def create_commands(self) -> list[Command]:
        start = partial(self.start_preset, [])
        return [Command("many_seeds", TRAINING, _("Train many seeds"), start, (), self.is_applicable)]

    def list_form_widgets(self) -> list[QWidget]:
        return [self.form]

    def get_state_key(self) -> object:
        return self.document.experiment, self.document.options

    def start_preset(self, names: list[str]) -> None:
        self.show_requested.emit()
        self.form.set_factors(names)
        self.start_sweep()

    def _train_or_cancel(self) -> None:
        if self.worker.is_busy:
            self.worker.cancel_tasks()
        else:
            self.start_sweep()

    def start_sweep(self) -> None:
        document, form = self.document, self.form
        if message := document.permissions.check_training():
            document.rejected.emit(message)
            return
        self.worker.cancel_tasks()
        tune_rate = form.can_tune_rate and form.tune_switch.isChecked()
        session = SweepSession(
            document.experiment,
            document.options,
            form.vary,
            form.seed_selector.value,
            tune_rate,
            self._show_empty_results,
        )
        self._latest_session = session
        self.chart.ensurePolished()  # Creating it here shortens the first frame of the results.
        self.worker.submit_task(session.job.run, session.job.cancel_event)
        self.refresh_view()

    def _show_empty_results(self) -> None:
        """Lay out and paint the first frame, which is the slowest, before training competes for the cores."""
        self._show_progress()
        for event_type in (QEvent.Type.LayoutRequest, QEvent.Type.UpdateRequest):
            QCoreApplication.sendPostedEvents(None, event_type)

    def _show_progress(self) -> None:
        if (latest := self._latest_session) and latest.sweep and latest is not self.session:
            if self.sweep is None or self.sweep.factors != latest.sweep.factors:
                self.metric_selector.show_value(
                    TEST_LOSS if latest.sweep.values.keys() & _GENERALIZATION_FACTORS else TRAIN_LOSS
                )
            self.session, self._has_other_work = latest, False
            if latest.sweep.values and self.isVisible() and not self._is_expanded:
                set_pane_maximized(self, True)
        if self.isVisible():
            self.refresh_view()

    def _on_finished(self) -> None:
        self._show_progress()
        if self._latest_session and self._latest_session.job.error:
            self.document.rejected.emit(self._latest_session.job.error)

    def _on_opened(self) -> None:
        """Return to the presets. The results reappear if Undo restores their experiment."""
        self.worker.cancel_tasks()
        self._latest_session, self._has_other_work = None, True
        self.form.set_factors([])
        if self.isVisible():
            set_pane_maximized(self, False)  # The presets alone would fill the window.
            self.refresh_view()

    def _load_variant(self, index: int) -> None:
        if self.sweep:
            self._load_trial(get_median_trial(self.sweep.variants[index]))

    def _load_trial(self, trial: Trial | None) -> None:
        if trial and trial.experiment.network is not self.document.experiment.network:
            self.document.load_run(trial.experiment)

    def _save_csv(self) -> None:
        if sweep := self.sweep:
            self.exporter.save_file(_("CSV table"), "sweep.csv", lambda _job: serialize_sweep(sweep))

    def resizeEvent(self, event: QEvent) -> None:
        is_expanded = self.width() >= _MIN_EXPANDED_WIDTH and self.height() >= _MIN_EXPANDED_HEIGHT
        if is_expanded != self._is_expanded:
            self._is_expanded = is_expanded
            self.form.set_expanded(is_expanded)
            self.refresh_view()

    def refresh_view(self) -> None:
        session, sweep, is_busy = self.session, self.sweep, self.worker.is_busy
        self.button.set_label(_("Cancel") if is_busy else _("Train all"))
        self.progress_bar.setVisible(is_busy)
        self.progress_bar.setValue(round(100 * sweep.progress) if sweep and session is self._latest_session else 0)
        is_stale = session is None or session.is_stale(self.document.experiment, self.document.options)
        has_results = sweep is not None and not (is_stale and self._has_other_work)
        self.placeholder.setVisible(not has_results)
        self.results.setVisible(has_results)
        if not has_results:
            self.status.show_text("")
        elif session and sweep:
            self._show_results(session, sweep, is_stale)
            self._show_status(sweep, is_stale)

    def _show_results(self, session: SweepSession, sweep: Sweep, is_stale: bool) -> None:
        selector, grid, experiment = self.metric_selector, self.grid, self.document.experiment
        selector.choices = get_metric_titles(sweep.experiment.data)
        selector.show_value(selector.value if selector.value in selector.choices else TRAIN_LOSS)
        self.form.tune_switch.setVisible(self.form.can_tune_rate)
        self.csv_button.setEnabled(bool(session.thumbnails))
        loaded = None if self.document.is_training else experiment.network
        content = sweep, len(session.thumbnails), selector.value, self._is_expanded, is_stale, loaded, theme.get_theme()
        key = content, grid.hovered_index, self.table.hovered_index
        if content != next(iter(self._results_key), None):
            for widget in (self._tools, self.table, self.note):
                widget.setVisible(self._is_expanded)
            grid.is_stale = is_stale
            grid.show_sweep(sweep, session.thumbnails, selector.value, experiment)
            self.table.show_sweep(sweep)
            self.note.show_text(_describe_method(sweep))
        if key != self._results_key:
            self._results_key, row = key, self.table.hovered_index
            highlighted = grid.hovered_cell or (None if row is None else Cell(sweep.variants[row], None))
            self.chart.has_legend = self._is_expanded and len(sweep.values) < 2  # Otherwise the grid is the legend.
            self.chart.show_sweep(sweep, selector.value, highlighted, is_stale)

    def _show_status(self, sweep: Sweep, is_stale: bool) -> None:
        trials, cell, color_role = sweep.trials, self.grid.hovered_cell, "text"
        counts = {"successes": sum(trial.has_succeeded for trial in trials), "count": len(trials)}
        if cell and cell.trial:
            text = self._describe_trial(cell.variant.label, cell.trial)
        elif self.worker.is_busy:
            template = _("Choosing rates… {fraction:.0%}") if sweep.is_tuning else _("Training… {fraction:.0%}")
            text, color_role = template.format(fraction=sweep.progress), "muted"
        elif is_stale:
            text, color_role = _("Out of date: train again"), "bad"
        elif len(trials) < sweep.run_count:
            text = _("Cancelled: {successes} of {count} succeed").format(**counts)
        else:
            text = _("{successes} of {count} succeed").format(**counts)
        self.status.show_text(text, color_role)
        self.status.setToolTip(
            format_tooltip(f"{text}\n{describe_success_criterion(sweep.variants[0].experiment.data)}")
        )
        self.grid.setAccessibleDescription(text)

    def _describe_trial(self, label: str, trial: Trial) -> str:
        metric = self.metric_selector.value
        name = ", ".join(filter(None, (label, _("Seed {seed}").format(seed=trial.experiment.seed))))
        if trial.stop == Stop.OVERFLOW:
            return _("{run}: overflowed").format(run=name)
        return f"{name}: {_(metric.title)} {metric.format_value(metric.get_value(trial.train, trial.test))}"


def _describe_method(sweep: Sweep) -> str:
    sentences = [_("Lines: median and range over the seeds. Table: mean ± standard deviation.")]
    if "data" in sweep.values:
        sentences.append(_("Less data trains for more epochs, so that all runs see as many rows."))
    else:
        sentences.append(describe_success_criterion(sweep.variants[0].experiment.data))
    return " ".join([*sentences, _("Click a run to load it.")])
