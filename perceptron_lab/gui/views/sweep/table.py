"""The sortable table of each variant's mean and standard deviation."""

import math

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QColor, QPixmap
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTableWidget, QTableWidgetItem

from perceptron_lab.experiment.metrics import list_metrics
from perceptron_lab.experiment.sweeps import results
from perceptron_lab.experiment.sweeps.sweep import Sweep
from perceptron_lab.gui.base import painting, theme
from perceptron_lab.gui.views.sweep.grid import get_variant_color
from perceptron_lab.gui.widgets.labels import format_tooltip
from perceptron_lab.translation import _

_ROW_HEIGHT = 24


class _Item(QTableWidgetItem):
    def __init__(self, variant_index: int) -> None:
        super().__init__()
        self.variant_index, self.sort_key = variant_index, float(variant_index)

    def __lt__(self, other: QTableWidgetItem) -> bool:
        assert isinstance(other, _Item)
        return (self.sort_key, self.variant_index) < (other.sort_key, other.variant_index)


class SummaryTable(QTableWidget):
    selected = Signal(int)  # The index of a variant.
    hovered = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.hovered_index: int | None = None
        self._key: object = None
        self._items: list[list[_Item]] = []
        self._trial_counts: dict[int, int] = {}
        self.setAccessibleName(_("Mean and standard deviation over the seeds"))
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setTabKeyNavigation(False)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setMouseTracking(True)
        self.setFont(theme.get_number_font(12))
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)
        header = self.horizontalHeader()
        header.setFont(theme.get_font(12))
        header.setDefaultAlignment(painting.LEFT)
        header.setHighlightSections(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.itemEntered.connect(lambda item: self._set_hovered(item.variant_index))
        for signal in (self.itemClicked, self.itemActivated):
            signal.connect(lambda item: self.selected.emit(item.variant_index))

    def show_sweep(self, sweep: Sweep) -> None:
        if (key := (sweep, theme.get_theme())) != self._key:
            self._key = key
            self._create_rows(sweep)
        self.setSortingEnabled(False)
        metrics = list_metrics(sweep.experiment.data)
        for index, variant in enumerate(sweep.variants):
            if self._trial_counts.get(index) != len(trials := list(variant.trials)):
                self._trial_counts[index] = len(trials)
                for item, text in zip(self._items[index], results.build_summary_row(sweep, variant), strict=True):
                    item.setText(text)
                    item.setToolTip(format_tooltip(text))
                # The first click on a heading puts the best variant first, and one with no result last.
                for item, metric in zip(self._items[index][1:], metrics, strict=False):
                    mean = results.summarize_trials(trials, metric).mean
                    item.sort_key = math.inf if math.isnan(mean) else mean if metric.is_loss else -mean
                self._items[index][-1].sort_key = -sum(trial.has_succeeded for trial in trials)
        self.setSortingEnabled(True)

    def _create_rows(self, sweep: Sweep) -> None:
        header = results.build_summary_header(sweep)
        self.setSortingEnabled(False)
        self.setRowCount(0)
        self.setColumnCount(len(header))
        self.setRowCount(len(sweep.variants))
        self.setHorizontalHeaderLabels(header)
        self.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.ResizeToContents)
        self.horizontalHeader().setSortIndicator(0, Qt.SortOrder.AscendingOrder)
        self._items = [[_Item(index) for _title in header] for index in range(len(sweep.variants))]
        self._trial_counts, self.hovered_index = {}, None
        for index, row in enumerate(self._items):
            swatch = QPixmap(12, 3)
            swatch.fill(QColor(get_variant_color(sweep, index)))
            row[0].setData(Qt.ItemDataRole.DecorationRole, swatch)
            for column, item in enumerate(row):
                self.setItem(index, column, item)
        self.setMaximumHeight(_ROW_HEIGHT * len(sweep.variants) + self.horizontalHeader().sizeHint().height() + 12)

    def _set_hovered(self, index: int | None) -> None:
        if index != self.hovered_index:
            self.hovered_index = index
            self.hovered.emit()

    def leaveEvent(self, event: QEvent) -> None:
        self._set_hovered(None)
