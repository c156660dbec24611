from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

from PySide6.QtWidgets import QWidget

from perceptron_lab.data.dataset import Dataset
from perceptron_lab.gui.widgets.buttons import Button, StatefulDropdown, Switch, translate_choices
from perceptron_lab.gui.widgets.labels import create_heading
from perceptron_lab.gui.widgets.layouts import build_form_row, build_hbox, build_vbox, create_grid, wrap_layout
from perceptron_lab.gui.widgets.number_field import NumberField
from perceptron_lab.lessons.network_goals import SIZE_LABELS
from perceptron_lab.lessons.templates import GoalOptions
from perceptron_lab.network.activations import ACTIVATIONS
from perceptron_lab.translation import N_, _

_QUANTITIES = {
    "sum": N_("Sums"),
    "output": N_("Outputs"),
    "loss": N_("Loss"),
    "delta": N_("Deltas"),
    "gradient": N_("Gradients"),
    "update": N_("New weights"),
}


class _Chip(Button):
    """A toggle button that shows `icon` when checked, so that its state does not depend on color alone."""

    def __init__(self, text: str, icon: str) -> None:
        super().__init__(text, height=26)
        self.setCheckable(True)
        self.toggled.connect(lambda is_checked: self.set_label(text, icon if is_checked else ""))


class ChipGroup(QWidget):
    def __init__(self, titles: Mapping[str, str], column_count: int, icon: str = "tick") -> None:
        super().__init__()
        self.buttons, layout = {name: _Chip(_(title), icon) for name, title in titles.items()}, create_grid(4, 4)
        for index, button in enumerate(self.buttons.values()):
            layout.addWidget(button, *divmod(index, column_count))
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)

    @property
    def checked_names(self) -> list[str]:
        return [name for name, button in self.buttons.items() if button.isChecked()]

    def set_checked(self, names: Collection[str]) -> None:
        for name, button in self.buttons.items():
            button.setChecked(name in names)


def create_field(
    name: str, value: float | None, is_integer: bool = False, none_text: str = "", unit: str = ""
) -> NumberField:
    field = NumberField(name, width=76, is_integer=is_integer, none_text=none_text, unit=unit)
    field.entered.connect(partial(_set_absolute_value, field))
    field.show_value(value)
    return field


def _set_absolute_value(field: NumberField, value: float | None) -> None:
    field.show_value(value and abs(value))


class _Section(QWidget):
    """A switch that shows `details` and the points while it is checked."""

    def __init__(self, title: str, *details: QWidget, points_label: str = "") -> None:
        super().__init__()
        self.switch, self.points = Switch(title), create_field("", 1)
        points_row = build_form_row(points_label or _("Points for this goal"), self.points)
        container = wrap_layout(build_vbox(*details, points_row, spacing=4, margins=(12, 0, 2, 6)))
        self.setLayout(build_vbox(self.switch, container, spacing=2))
        container.hide()
        self.switch.toggled.connect(container.setVisible)

    @property
    def is_checked(self) -> bool:
        return self.switch.isChecked()


class GoalForm(QWidget):
    def __init__(self) -> None:
        super().__init__()
        splits = {"train": _("Training rows"), "test": _("Test rows")}
        self.min_accuracy = create_field(_("Least accuracy"), 95, unit="%")
        self.accuracy_rows = StatefulDropdown(_("Rows for the accuracy"), {"all": _("Test and training"), **splits})
        self.max_loss = create_field(_("Largest loss"), 0.05)
        self.loss_rows = StatefulDropdown(_("Rows for the loss"), splits)
        self.max_size = create_field(_("Largest size"), 1, True)
        self.size_measure = StatefulDropdown(_("What is counted"), translate_choices(SIZE_LABELS))
        activation_titles = {name: activation.title for name, activation in ACTIVATIONS.items()}
        self.allowed_activations = ChipGroup(activation_titles, column_count=3)
        self.quantities = ChipGroup(_QUANTITIES, column_count=3)
        self.row, self.tolerance = create_field("", 1, True, _("all")), create_field("", 0.001)

        self.table = _Section(_("Every row of the truth table is right"))
        self.accuracy = _Section(_("Accuracy is at least…"), _build_row(self.accuracy_rows, self.min_accuracy))
        self.loss = _Section(_("Loss is at most…"), _build_row(self.loss_rows, self.max_loss))
        self.size_goal = _Section(_("Size is at most…"), _build_row(self.size_measure, self.max_size))
        self.activations = _Section(_("Only these activations are used…"), self.allowed_activations)
        self.answers = _Section(
            _("Numbers are worked out and typed…"),
            self.quantities,
            build_form_row(_("For the data's row"), self.row),
            build_form_row(_("Tolerance"), self.tolerance),
            points_label=_("Points for each"),
        )
        self._sections = {
            "table": self.table,
            "accuracy": self.accuracy,
            "loss": self.loss,
            "size": self.size_goal,
            "activations": self.activations,
            "answers": self.answers,
        }
        self._fields: dict[str, Any] = {  # By GoalOptions field.
            "min_accuracy": self.min_accuracy,
            "accuracy_rows": self.accuracy_rows,
            "max_loss": self.max_loss,
            "loss_rows": self.loss_rows,
            "max_size": self.max_size,
            "size_measure": self.size_measure,
            "row": self.row,
            "tolerance": self.tolerance,
        }
        self.setLayout(build_vbox(create_heading(_("Goals")), *self._sections.values(), spacing=4))

    def get_options(self) -> GoalOptions:
        return GoalOptions(
            kinds=frozenset(name for name, section in self._sections.items() if section.switch.isChecked()),
            points={name: section.points.value or 0 for name, section in self._sections.items()},
            activations=frozenset(self.allowed_activations.checked_names),
            quantities=frozenset(self.quantities.checked_names),
            **{name: field.value for name, field in self._fields.items()},
        )

    def show_options(self, options: GoalOptions, data: Dataset) -> None:
        """Show `options`, and only the goals that apply to `data`."""
        self.table.setVisible(data.is_truth_table)
        self.accuracy.setVisible(not data.is_regression)
        for name, section in self._sections.items():
            section.switch.setChecked(name in options.kinds)
            section.points.show_value(options.points.get(name, 1))
        for name, field in self._fields.items():
            field.show_value(getattr(options, name))
        self.allowed_activations.set_checked(options.activations)
        self.quantities.set_checked(options.quantities)


def _build_row(choice: StatefulDropdown, bound: NumberField) -> QWidget:
    return wrap_layout(build_hbox(choice, None, bound))
