"""The parts of the slide that accompany its pages: loss curve, activation names, advice and legend."""

import math
from itertools import groupby

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QSizePolicy

from perceptron_lab.experiment.kept_runs import find_kept_index
from perceptron_lab.experiment.metrics import TRAIN_LOSS
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.memo import Memo
from perceptron_lab.gui.base.painting import create_painter, measure_text
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.views.notice import NoticeBar
from perceptron_lab.gui.views.plane.legend import INDENT, Legend, LegendEntry, build_entries, paint_entries
from perceptron_lab.gui.views.plane.scene import PlotScene
from perceptron_lab.gui.widgets.card import Card
from perceptron_lab.gui.widgets.labels import Caption, Label
from perceptron_lab.gui.widgets.layouts import build_vbox, create_grid
from perceptron_lab.insight.diagnostics.differences import describe_run, name_runs
from perceptron_lab.network.activations import ACTIVATIONS
from perceptron_lab.translation import _

_LEGEND_ROW_HEIGHT, _MAX_LEGEND_ROWS, _ENTRY_GAP = 16, 3, 10


class LossStrip(View):
    """The loss curves of the current run, or the training loss of each kept run."""

    def __init__(self, document: Document) -> None:
        from perceptron_lab.gui.views.loss.chart import LossChart  # Startup does not wait for pyqtgraph.

        super().__init__(document)
        self.chart, self._names = LossChart(), Memo[list[str]]()
        self.chart.connect_document(document)
        self.title, layout = Label(color_role="muted", size=12), create_grid(0, 0)
        layout.setContentsMargins(3, 3, 6, 1)
        layout.addWidget(self.chart, 0, 0)
        layout.addWidget(self.title, 0, 0, Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignRight)
        self.setLayout(build_vbox(Card(layout)))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

    def is_applicable(self) -> bool:
        experiment, permissions = self.document.experiment, self.document.permissions
        has_run = experiment.history.last_epoch > 0 or bool(experiment.kept_runs)
        expects_run = not (permissions.is_lesson or experiment.settings.is_perceptron)
        return "loss" not in permissions.hidden_ids and (has_run or expects_run)

    def get_state_key(self) -> object:
        return self.document.experiment, self.document.is_training

    def refresh_view(self) -> None:
        experiment, is_training = self.document.experiment, self.document.is_training
        title = _("Loss") if experiment.settings.optimizer_spec.has_loss else _("Mistakes")
        self.title.setText(_(TRAIN_LOSS.title) if experiment.kept_runs else title)
        if kept := experiment.kept_runs:
            index = find_kept_index(experiment)
            runs = kept if index is not None else (*kept, experiment)
            names = self._names.get_or_compute((kept, index, describe_run(experiment)), lambda: name_runs(runs))
            bold_index = len(kept) if index is None else index
            named_runs = list(zip(names, runs, strict=True))
            self.chart.show_comparison(experiment, named_runs, TRAIN_LOSS, is_training, bold_index)
        else:
            self.chart.show_run(experiment, is_training)
        self.chart.set_timeline(experiment, has_handle=experiment.history.last_epoch > 0 and not is_training)


class ActivationSummary(View):
    """Names the activations in layer order, as in "tanh (×6) → sigmoid". A narrow diagram omits its layer headers."""

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.caption = Caption()
        self.setLayout(build_vbox(self.caption))

    def get_state_key(self) -> list[str]:
        layers = self.document.experiment.network.layers
        return [", ".join(_(ACTIVATIONS[name].title) for name in layer.activations) for layer in layers]

    def refresh_view(self) -> None:
        groups = ((title, len(list(group))) for title, group in groupby(filter(None, self.get_state_key())))
        self.caption.show_text(" → ".join(title if count == 1 else f"{title} (×{count})" for title, count in groups))


class SlideNotice(NoticeBar):
    """Has no height unless there is a finding. It stays visible, since a hidden bar runs no diagnosis."""

    def _fit_height(self) -> None:
        if self.advice.cause or self.advice.fix or self.advice.is_warning:
            super()._fit_height()
        else:
            self.setFixedHeight(0)


class SlideLegend(Legend):
    """Wraps onto more rows where the workspace's legend would elide the class names."""

    def _wrap_entries(self, reserves_errors: bool) -> list[list[LegendEntry]]:
        rows: list[list[LegendEntry]] = []
        x = math.inf
        for entry in build_entries(PlotScene.from_document(self.document), reserves_errors):
            width = entry.mark_width + measure_text(entry.text, theme.get_font(12)) + _ENTRY_GAP
            if x + width > self.width() and len(rows) < _MAX_LEGEND_ROWS:
                rows.append([])
                x = INDENT
            rows[-1].append(entry)
            x += width
        return rows

    def refresh_view(self) -> None:
        self.setFixedHeight(_LEGEND_ROW_HEIGHT * max(1, len(self._wrap_entries(reserves_errors=True))))
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.refresh_view()

    def paintEvent(self, event: QPaintEvent) -> None:
        painter = create_painter(self)
        for index, entries in enumerate(self._wrap_entries(reserves_errors=False)):
            box = QRectF(INDENT, index * _LEGEND_ROW_HEIGHT, self.width() - INDENT, _LEGEND_ROW_HEIGHT)
            paint_entries(painter, entries, box)
