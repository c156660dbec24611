import json
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise

from PySide6.QtCore import QPointF, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPaintEvent
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QWidget

from perceptron_lab import numerals
from perceptron_lab.arrays import Floats
from perceptron_lab.errors import LabError
from perceptron_lab.experiment.hand_calculation import HAND_LOSSES, build_hand_calculation
from perceptron_lab.experiment.matrix_parser import parse_biases, parse_matrix
from perceptron_lab.gui.base import preferences, theme
from perceptron_lab.gui.base.painting import create_painter
from perceptron_lab.gui.base.typesetting import draw_box, typeset_formula
from perceptron_lab.gui.widgets.buttons import Button, StatefulDropdown, Switch
from perceptron_lab.gui.widgets.labels import Label, create_heading
from perceptron_lab.gui.widgets.layouts import (
    Stretch,
    build_form_row,
    build_hbox,
    build_scroll_area,
    build_vbox,
    create_grid,
    wrap_layout,
)
from perceptron_lab.gui.widgets.popover import show_popover
from perceptron_lab.insight.calculation.expressions import Expression, format_plain
from perceptron_lab.insight.calculation.formulas import build_loss_formula
from perceptron_lab.network.activations import ACTIVATIONS, SIGMOID
from perceptron_lab.network.layer_sizes import parse_layer_sizes
from perceptron_lab.translation import _

Field = QLineEdit | QPlainTextEdit
Control = Field | StatefulDropdown | Switch
_MAX_HINT_SIZE = 4
_DRAFT_KEY = "hand_calculation_draft"


def _create_line_field(name: str, text: str = "") -> QLineEdit:
    field = QLineEdit(text)
    field.setAccessibleName(name)
    field.setFont(theme.get_number_font())
    return field


def _create_matrix_field(name: str) -> QPlainTextEdit:
    field = QPlainTextEdit()
    field.setAccessibleName(name)
    field.setFont(theme.get_number_font())
    field.setTabChangesFocus(True)
    field.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
    field.setFixedHeight(88)
    return field


def _show_shape(field: QPlainTextEdit, row_count: int, column_count: int) -> None:
    """Set a placeholder in `field` that shows the expected matrix shape."""
    cells = ["?"] * min(column_count, _MAX_HINT_SIZE) + ["…"] * (column_count > _MAX_HINT_SIZE)
    field.setPlaceholderText("\n".join(["   ".join(cells)] * min(row_count, _MAX_HINT_SIZE)))


def _get_text(field: Field) -> str:
    return field.text() if isinstance(field, QLineEdit) else field.toPlainText()


def _get_value(control: Control) -> str | int:
    if isinstance(control, StatefulDropdown):
        return list(control.choices).index(control.value)
    return control.isChecked() if isinstance(control, Switch) else _get_text(control)


def _set_value(control: Control, value: str | int) -> None:
    if isinstance(control, StatefulDropdown):
        control.show_value(list(control.choices)[int(value)])
    elif isinstance(control, Switch):
        control.setChecked(bool(value))
    elif isinstance(control, QLineEdit):
        control.setText(str(value))
    else:
        control.setPlainText(str(value))


class _LossFormula(QWidget):
    formula: Expression = ()

    def show_formula(self, formula: Expression) -> None:
        self.formula = formula
        self.setAccessibleName(format_plain(formula))
        self.update()

    def minimumSizeHint(self) -> QSize:
        return QSize(250, 48)

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, box = create_painter(self), typeset_formula(self.formula, 18)
        draw_box(painter, box, QPointF((self.width() - box.width) / 2, 29))


class LayerFields(QWidget):
    def __init__(self, layer_number: int) -> None:
        super().__init__()
        titles = {name: _(activation.title) for name, activation in ACTIVATIONS.items()}
        self.activation = StatefulDropdown(_("Activation of layer {n}").format(n=layer_number), titles, SIGMOID.name)
        self.weights = _create_matrix_field(_("Weights of layer {n}").format(n=layer_number))
        self.biases = _create_line_field(_("Biases of layer {n}").format(n=layer_number))
        self.biases.setPlaceholderText(_("Biases, if any: one each, or one for all"))
        self.shape_label = Label("", "muted", word_wrap=True)
        top = build_hbox(create_heading(_("Weights of layer {n}").format(n=layer_number)), None, self.activation)
        self.setLayout(build_vbox(top, self.shape_label, self.weights, self.biases, spacing=4))

    def set_shape(self, source_count: int, unit_count: int, row_per_source: bool) -> None:
        row_count, column_count = (source_count, unit_count) if row_per_source else (unit_count, source_count)
        if row_per_source:
            text = _("{row_count} × {column_count}: line i, column j is the weight from unit i to neuron j")
        else:
            text = _("{row_count} × {column_count}: line j, column i is the weight to neuron j from unit i")
        self.shape_label.setText(text.format(row_count=row_count, column_count=column_count))
        _show_shape(self.weights, row_count, column_count)


class ExerciseForm(QWidget):
    """Retains its text after submission, so that a typo can be corrected later. Until then, it autosaves it."""

    submitted = Signal(object)
    canceled = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.sizes = _create_line_field(_("Layer sizes"), "2, 2, 1")
        self.learning_rate = _create_line_field(_("Learning rate"), "0.5")
        self.sizes.setFixedWidth(130)
        self.learning_rate.setFixedWidth(70)
        orientations = {True: _("A line per source (x·W)"), False: _("A line per neuron (W·x)")}
        self.row_per_source = StatefulDropdown(_("Weight matrices"), orientations)
        losses = {loss.name: f"{_(loss.title)}: {formula}" for loss, formula in HAND_LOSSES.items()}
        self.loss = StatefulDropdown(_("Loss"), losses)
        batch_sizes = {None: _("Once for all rows"), 1: _("After each row (online)")}
        self.batch_size = StatefulDropdown(_("Updates"), batch_sizes)
        self.sum_rows = StatefulDropdown(_("Rows"), {False: _("Averaged"), True: _("Summed")})
        self.formula, self.train_biases = _LossFormula(), Switch(_("Biases learn too"))
        self.train_biases.setChecked(True)
        self.inputs, self.targets = _create_matrix_field(_("Input rows")), _create_matrix_field(_("Targets"))
        self.layers: list[LayerFields] = []
        self._matrix_grid, self._shape_labels = create_grid(18, 14), (Label("", "muted"), Label("", "muted"))
        for index, (field, shape) in enumerate(zip((self.inputs, self.targets), self._shape_labels, strict=True)):
            heading = create_heading(field.accessibleName())
            self._matrix_grid.addLayout(build_vbox(heading, shape, field, spacing=4), 0, index)
            self._matrix_grid.setColumnStretch(index, 1)
        controls = (self.sizes, self.row_per_source, self.learning_rate, self.loss, self.batch_size)
        names = (_("Layer sizes"), _("Matrices"), _("Learning rate"), _("Loss"), _("Updates"))
        self._reduction_row = build_form_row(_("Rows"), self.sum_rows)
        heading = create_heading(_("New hand calculation"))
        rows = *map(build_form_row, names, controls, strict=True), self._reduction_row
        note = Label(_("Plain SGD, with no scaling, split, shuffle or penalty."), "muted", word_wrap=True)
        settings = wrap_layout(build_vbox(heading, *rows, self.formula, self.train_biases, note, None, spacing=8))
        settings.setFixedWidth(280)
        matrices = build_vbox(self._matrix_grid, None)
        self._scroll_area = build_scroll_area(build_hbox(settings, matrices, spacing=28, margins=(8, 10, 8, 4)))
        self.error_label = Label("", "bad", word_wrap=True)
        self.start = Button(_("Start"), self._on_submit, kind="primary")
        footer = build_hbox(8, Stretch(self.error_label), Button(_("Cancel"), self.canceled.emit), self.start)
        self.setLayout(build_vbox(self._scroll_area, footer))
        self.sizes.textChanged.connect(self._update_fields)
        for dropdown in (self.row_per_source, self.loss, self.batch_size, self.sum_rows):
            dropdown.selected.connect(self._update_fields)
        self._controls: list[Control] = []
        self._draft = str(preferences.open_settings().value(_DRAFT_KEY, "[]"))
        self._is_restoring = True
        self._add_controls(*controls, self.sum_rows, self.train_biases, self.inputs, self.targets)
        with suppress(ValueError, TypeError, IndexError):  # A corrupt draft must not disable the form.
            for index, value in enumerate(json.loads(self._draft)):
                if index == len(self._controls):
                    self._add_layer()
                _set_value(self._controls[index], value)
        self._is_restoring = False
        self._update_fields()

    def _add_controls(self, *controls: Control) -> None:
        self._controls += controls
        for control in controls:
            if isinstance(control, StatefulDropdown):
                control.selected.connect(self._autosave_draft)
            else:
                (control.toggled if isinstance(control, Switch) else control.textChanged).connect(self._autosave_draft)

    def _autosave_draft(self) -> None:
        if not self._is_restoring:
            self._draft = json.dumps([_get_value(control) for control in self._controls])
            preferences.open_settings().setValue(_DRAFT_KEY, self._draft)

    def _add_layer(self) -> None:
        index = len(self.layers)
        self.layers.append(layer := LayerFields(index + 1))
        self._matrix_grid.addWidget(layer, 1 + index // 2, index % 2)
        self._add_controls(layer.activation, layer.weights, layer.biases)

    def _update_fields(self) -> None:
        is_online = self.batch_size.value == 1
        self._reduction_row.setVisible(not is_online)
        self.formula.show_formula(build_loss_formula(self.loss.value, self.sum_rows.value, is_online))
        try:
            sizes = parse_layer_sizes(self.sizes.text())
        except LabError:  # Incomplete input; Start reports the error.
            return
        counts = sizes[0], sizes[-1]
        for field, label, count in zip((self.inputs, self.targets), self._shape_labels, counts, strict=True):
            _show_shape(field, 1, count)
            label.setText(_("A line per row, with {count} in each").format(count=count))
        while len(self.layers) < len(sizes) - 1:
            self._add_layer()
        for index, layer in enumerate(self.layers):
            layer.setVisible(index < len(sizes) - 1)
        for layer, (source_count, unit_count) in zip(self.layers, pairwise(sizes), strict=False):
            layer.set_shape(source_count, unit_count, self.row_per_source.value)

    def _parse_field[Value](self, field: Field, parse: Callable[..., Value], *shape: int | None) -> Value:
        try:
            return parse(_get_text(field), *shape)
        except LabError as error:
            field.setFocus()
            self._scroll_area.ensureWidgetVisible(field)
            show_popover(field, str(error))
            raise LabError(f"{field.accessibleName()}: {error}") from None

    def _parse_weights(self, layer: LayerFields, source_count: int, unit_count: int) -> Floats:
        if self.row_per_source.value:
            return self._parse_field(layer.weights, parse_matrix, source_count, unit_count)
        return self._parse_field(layer.weights, parse_matrix, unit_count, source_count).T

    def _on_submit(self) -> None:
        try:
            sizes = self._parse_field(self.sizes, parse_layer_sizes)
            rate = self._parse_field(self.learning_rate, numerals.parse_number)
            x = self._parse_field(self.inputs, parse_matrix, None, sizes[0])
            targets = self._parse_field(self.targets, parse_matrix, len(x), sizes[-1])
            layers = list(zip(self.layers, pairwise(sizes), strict=False))
            experiment = build_hand_calculation(
                x,
                targets,
                [self._parse_weights(layer, *shape) for layer, shape in layers],
                [
                    self._parse_field(layer.biases, parse_biases, unit_count) if layer.biases.text().strip() else None
                    for layer, (_sources, unit_count) in layers
                ],
                [layer.activation.value for layer, _shape in layers],
                learning_rate=rate,
                loss=self.loss.value,
                sum_rows=self.sum_rows.value and self.batch_size.value is None,
                batch_size=self.batch_size.value,
                train_biases=self.train_biases.isChecked(),
            )
        except LabError as error:
            self.error_label.setText(str(error))
        else:
            self.error_label.clear()
            if preferences.open_settings().value(_DRAFT_KEY) == self._draft:  # Another window may have replaced it.
                preferences.open_settings().remove(_DRAFT_KEY)
            self.submitted.emit(experiment)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.canceled.emit()
        else:
            super().keyPressEvent(event)
