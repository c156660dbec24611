"""The controls that select the data rows of an update and apply it."""

import math
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu

from perceptron_lab.errors import LabError
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.row_update import apply_row_update, get_step_rows
from perceptron_lab.gui.tasks.worker import Worker
from perceptron_lab.gui.widgets.buttons import Button, MenuButton, add_menu_item
from perceptron_lab.gui.widgets.labels import format_tooltip
from perceptron_lab.insight.trace import get_row_limit
from perceptron_lab.translation import _

_MAX_LISTED_SHIFTS = 8

_MAX_MENU_ITEMS, _POLL_MS = 40, 50


class RowSelector(MenuButton):
    """The rows of the next update. A selected row or batch overrides them until training advances."""

    selected = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__("", self._fill_menu, tooltip=_("Rows to work through"), kind="quiet", height=26)
        self._document = document
        self._selected_slice: slice | None = None  # Indexes the training rows.
        self._position = self._get_position()
        document.changed.connect(self._on_document_changed)

    def reset_selection(self) -> None:
        self._selected_slice = None

    def _get_position(self) -> tuple[int, int] | None:
        """Return the epoch and row offset, or None while they change without a request for one update."""
        document, progress = self._document, self._document.experiment.progress
        return None if document.is_training or document.options.auto_retrain else (progress.epoch, progress.row)

    def _on_document_changed(self) -> None:
        previous_position, self._position = self._position, self._get_position()
        if self._position != previous_position:
            self.reset_selection()
            # The selection is shared with the other views, so a hidden page leaves it alone.
            if (page := self.parentWidget()) and page.isVisible():
                self._document.update_selection(row=None)

    def resolve_rows(self) -> list[int]:
        """Return the selected row indices and update the label."""
        experiment, selected_row = self._document.experiment, self._document.selection.row
        next_rows = get_step_rows(self._document)
        rows = [] if self._selected_slice is None else experiment.splits.train[self._selected_slice].tolist()
        rows = [selected_row] if selected_row is not None else rows or next_rows
        if len(rows) == 1:
            label = _("Next: row {n}") if rows == next_rows else _("Row {n}")
            self.set_label(label.format(n=rows[0] + 1))
        else:
            label = _("Next: {count:,} rows") if rows == next_rows else _("{count:,} rows")
            self.set_label(label.format(count=len(rows)))
        self._describe_shifts(rows)
        if len(rows) > (max_row_count := get_row_limit(experiment)):
            raise LabError(
                _(
                    "This update takes {count:,} rows, and a calculation for this network can show "
                    "{limit:,}. Pick one row, or set a smaller batch size."
                ).format(count=len(rows), limit=max_row_count)
            )
        return rows

    def _describe_shifts(self, rows: list[int]) -> None:
        """Say so if the calculation uses shifted images, which the diagram does not."""
        lines, shifts = [_("Rows to work through")], self._document.experiment.compute_shifts(rows[:_MAX_LISTED_SHIFTS])
        if shifts.any():
            self.set_label(_("{rows}, shifted").format(rows=self.text()))
            template = _("Row {n} is shifted by {right} px right and {down} px down, as in this epoch of training.")
            pairs = zip(rows, shifts.tolist(), strict=False)
            lines += [template.format(n=row + 1, right=right, down=down) for row, (down, right) in pairs]
        self.setToolTip(format_tooltip("\n".join(lines)))

    def _fill_menu(self, menu: QMenu) -> None:
        experiment = self._document.experiment
        train, batch_size = experiment.splits.train, _get_batch_size(experiment)
        add_menu_item(menu, _("The next update"), partial(self.select_rows, None))
        if len(train) <= get_row_limit(experiment):
            add_menu_item(menu, _("All the training rows"), partial(self.select_rows, slice(None)))
        if 1 < batch_size < len(train) and batch_size <= get_row_limit(experiment):
            batch_menu = menu.addMenu(_("One batch, in the table's order"))
            for index in range(min(math.ceil(len(train) / batch_size), _MAX_MENU_ITEMS)):
                batch = slice(index * batch_size, (index + 1) * batch_size)
                add_menu_item(batch_menu, _("Batch {n}").format(n=index + 1), partial(self.select_rows, batch))
        row_menu = menu if len(train) <= 8 else menu.addMenu(_("One row"))
        for row in train[:_MAX_MENU_ITEMS].tolist():
            add_menu_item(row_menu, _("Row {n}").format(n=row + 1), partial(self._document.update_selection, row=row))
        if len(train) > _MAX_MENU_ITEMS:
            row_menu.addAction(_("Or click any point on the plot")).setEnabled(False)

    def select_rows(self, row_slice: slice | None = None) -> None:
        """Show `row_slice` of the training rows, or the next update for None."""
        self._selected_slice = row_slice
        self._document.update_selection(row=None)
        self.selected.emit()


def _get_batch_size(experiment: Experiment) -> int:
    return experiment.settings.get_batch_size(len(experiment.splits.train))


class ApplyButton(Button):
    applied = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__(_("Apply"), self._on_clicked, tooltip=_("Take exactly this step"), kind="soft", height=26)
        self.rows: list[int] = []
        self._document = document
        self._worker = Worker(self, _POLL_MS)

    def _on_clicked(self) -> None:
        if apply_row_update(self._document, self.rows, self._worker):
            self.applied.emit()
