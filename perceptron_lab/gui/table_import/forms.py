from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.tables.selection import suggest_target
from perceptron_lab.data.tables.table import ReadOptions
from perceptron_lab.data.tables.text import SEPARATORS
from perceptron_lab.experiment.table_defaults import describe_cross_validation
from perceptron_lab.gui.table_import.jobs import ImportResult, TableSummary
from perceptron_lab.gui.table_import.roles import ColumnRoles
from perceptron_lab.gui.widgets.buttons import Button, Dropdown, Switch
from perceptron_lab.gui.widgets.labels import create_heading, create_paragraph, set_label_lines
from perceptron_lab.gui.widgets.layouts import build_form_row, build_hbox, build_vbox, wrap_layout
from perceptron_lab.gui.widgets.search_dropdown import SearchDropdown
from perceptron_lab.translation import _, ngettext


class TargetForm(QWidget):
    changed = Signal(str, object)  # A ColumnRoles field name and its new value.

    def __init__(self) -> None:
        super().__init__()
        self.target = SearchDropdown(_("Target"), _("Search the columns"), height=30)
        self._suggested: int | None = None
        self.suggestion = Button("", lambda: self.changed.emit("target", self._suggested), kind="soft")
        self.target.selected.connect(partial(self.changed.emit, "target"))
        set_regression = partial(self.changed.emit, "is_regression")
        tooltips = _("Each different value is a class of its own."), _("The network learns to give a number.")
        self.classes = Button(_("Classes"), partial(set_regression, False), tooltip=tooltips[0])
        self.regression = Button(_("Regression"), partial(set_regression, True), tooltip=tooltips[1])
        self.classes.setCheckable(True)
        self.regression.setCheckable(True)
        self._task = wrap_layout(build_hbox(self.classes, self.regression))
        self.ignore_invalid = Switch(_("Ignore stray words"))
        self.ignore_invalid.clicked.connect(lambda is_on: self.changed.emit("ignores_invalid", is_on))
        self.summary, self.error, self.notes = map(create_paragraph, ("text", "bad", "muted"))
        widgets = self.target, self.suggestion, self._task, self.summary, self.error, self.notes, self.ignore_invalid
        self.setLayout(build_vbox(create_heading(_("What to learn")), *widgets, spacing=7))

    def show_roles(
        self, table_summary: TableSummary, roles: ColumnRoles, result: ImportResult | None, error: str
    ) -> None:
        columns, target = table_summary.table.columns, roles.target
        self.target.choices = {index: entry.name[:60] for index, entry in enumerate(columns)}
        self.target.show_value(target, _("Choose the target column") if target is None else None)
        self._suggested = self.target.suggested = suggest_target(table_summary.table)
        self.suggestion.setVisible(target is None and self._suggested is not None)
        if self._suggested is not None:
            self.suggestion.set_label(_("Suggested: {name}").format(name=self.target.choices[self._suggested]))
        self._task.setVisible(target is not None and columns[target].numbers is not None)
        self.classes.setChecked(not roles.is_regression)
        self.regression.setChecked(roles.is_regression)
        self.ignore_invalid.setVisible(bool(table_summary.invalid_cell_notes))
        self.ignore_invalid.setChecked(roles.ignores_invalid)
        if target is None:
            prompt = _("The target is the column that the network learns to predict from the others.")
            summary, errors, notes = [], table_summary.invalid_cell_notes, [prompt]
        elif result:
            summary, errors, notes = _summarize_dataset(result.experiment.data), [], result.notes
            notes = [*notes, *filter(None, [describe_cross_validation(result.experiment)])]
        else:
            summary, errors, notes = [], [error], [] if error else [_("Preparing the rows and choosing the settings…")]
        for label, lines in ((self.summary, summary), (self.error, errors), (self.notes, notes)):
            set_label_lines(label, lines)


def _summarize_dataset(data: Dataset) -> list[str]:
    input_count, test_count = len(data.input_names), int(data.is_test.sum())
    if data.is_regression:
        template = ngettext("A number from {inputs:,} input.", "A number from {inputs:,} inputs.", input_count)
    else:
        template = ngettext(
            "{classes:,} classes from {inputs:,} input.", "{classes:,} classes from {inputs:,} inputs.", input_count
        )
    lines = [
        template.format(inputs=input_count, classes=len(data.classes)),
        _("Rows: {train:,} to train on, {test:,} to test.").format(train=len(data) - test_count, test=test_count),
        _("Numbers are standardised.")
        if data.scaling and data.scaling.is_applied
        else _("The network gets each column as it is."),
    ]
    if data.provenance and any(entry.categories for entry in data.provenance.columns):
        lines.append(_("Each category becomes an input."))
    return lines


class ReadOptionsForm(QWidget):
    changed = Signal(str, object)  # A ReadOptions field name and its new value.

    def __init__(self) -> None:
        super().__init__()
        self.sheet = Dropdown(_("Sheet"), {})
        self.separator = Dropdown(_("Separated by"), {character: _(name) for character, name in SEPARATORS.items()})
        self.decimal = Dropdown(_("Decimal mark"), {".": _("point (1.5)"), ",": _("comma (1,5)")})
        self._form_rows = {}
        for field, text, control in (
            ("sheet", _("Sheet"), self.sheet),
            ("separator", _("Separated by"), self.separator),
            ("decimal", _("Decimal mark"), self.decimal),
        ):
            control.selected.connect(partial(self.changed.emit, field))
            self._form_rows[control] = build_form_row(text, control)
        self.header = Switch(_("A row names the columns"))
        self.header.clicked.connect(lambda is_on: self.changed.emit("has_header", is_on))
        self.notes = create_paragraph("muted")
        heading = create_heading(_("How it is read"))
        self.setLayout(build_vbox(heading, 2, *self._form_rows.values(), self.header, self.notes, spacing=4))

    def show_options(
        self, options: ReadOptions, sheets: Sequence[str], notes: Sequence[str], is_workbook: bool
    ) -> None:
        self.sheet.choices = {name: name for name in sheets}
        for control, value, is_visible in (
            (self.sheet, options.sheet, len(sheets) > 1),
            (self.separator, options.separator, not is_workbook),
            (self.decimal, options.decimal, not is_workbook or options.decimal == "," or bool(notes)),
        ):
            control.show_value(value, _("automatic") if value is None else None)
            self._form_rows[control].setVisible(is_visible)
        self.header.setChecked(options.has_header is not False)
        set_label_lines(self.notes, notes)
