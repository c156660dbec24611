"""The training settings panel. Every setting can change during training."""

from functools import partial
from typing import Any

from PySide6.QtWidgets import QWidget

from perceptron_lab.data.images.dataset import ImageDataset
from perceptron_lab.experiment import edits
from perceptron_lab.experiment.activation_conversion import (
    convert_sigmoids_to_steps,
    convert_steps_to_sigmoids,
    has_activation,
)
from perceptron_lab.experiment.table_defaults import describe_cross_validation
from perceptron_lab.gui.core.commands import TRAINING, Command
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.widgets.buttons import Button, Dropdown, Switch
from perceptron_lab.gui.widgets.disabling import set_disabled_reason
from perceptron_lab.gui.widgets.disclosure import Disclosure
from perceptron_lab.gui.widgets.labels import Label, create_heading, create_paragraph, format_tooltip
from perceptron_lab.gui.widgets.layouts import LayoutItem, build_form_row, build_hbox, build_vbox
from perceptron_lab.gui.widgets.number_field import NumberField
from perceptron_lab.network.activations import SIGMOID, STEP
from perceptron_lab.network.initializers import INITIALIZERS, NORMAL, get_initializer
from perceptron_lab.numerals import format_exact
from perceptron_lab.training.losses import LOSSES
from perceptron_lab.training.optimizers import OPTIMIZERS
from perceptron_lab.training.schedules import COSINE, SCHEDULES
from perceptron_lab.training.settings import Settings
from perceptron_lab.translation import N_, _

_AUTOMATIC_TEMPLATES = {
    "l1": N_("L1 {value}"),
    "l2": N_("L2 {value}"),
    "patience": N_("patience {value}"),
    "epochs": N_("{value} epochs"),
}
# (label, tooltip) by setting.
_OPTIMIZER_FIELDS = {
    "momentum": (N_("Momentum β"), N_("How much of the velocity is kept")),
    "beta1": (N_("Gradient decay β₁"), N_("How much of the average gradient is kept at each step")),
    "beta2": (N_("Square decay β₂"), N_("How much of the average squared gradient is kept at each step")),
    "alpha": (N_("Square decay α"), N_("How much of the average squared gradient is kept at each step")),
    "eps": (N_("Epsilon ε"), N_("Added to the divisor, so that it is never 0")),
    "weight_decay": (N_("Decoupled decay λ"), N_("The weight decay, applied separately from the gradient")),
}
_SCHEDULE_FIELDS = {
    "step_size": (N_("Epochs per decay"), N_("The rate is multiplied by γ each time this many epochs have passed.")),
    "gamma": (N_("Decay factor γ"), N_("Multiplies the learning rate at each decay")),
    "t_max": (N_("Annealing epochs"), N_("The rate reaches its final value at this epoch, and then rises again.")),
    "eta_min": (N_("Final rate"), N_("The learning rate at the end of the annealing")),
}


def describe_automatic_settings(settings: Settings) -> str:
    """Return the values under More that the app chose for the table, with the reason, or "" for none."""
    effective = settings.get_effective()
    names = [name for name in _AUTOMATIC_TEMPLATES if name in effective.automatic_names]
    if not names:
        return ""
    values = (_(_AUTOMATIC_TEMPLATES[name]).format(value=format_exact(getattr(settings, name))) for name in names)
    if "schedule" in effective.automatic_names and names == ["epochs"]:
        text = _("Chosen for these images: {values}, with a falling learning rate.")
    elif names == ["epochs"]:
        text = _("Chosen for this table's size: {values}.")
    else:
        text = _("Chosen for this table, to limit overfitting: {values}.")
    return text.format(values=", ".join(value.replace(" ", "\N{NO-BREAK SPACE}") for value in values))


def _get_titles(registry: dict[str, Any]) -> dict[str, str]:
    return {name: _(entry.title) for name, entry in registry.items()}


class ActivationConverter(View):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.reason = Label(color_role="muted", word_wrap=True)
        self.button = Button("", lambda: self._convert_to_sigmoids() if self._has_steps() else self._convert_to_steps())
        self.setLayout(build_vbox(self.reason, self.button, spacing=5, margins=(0, 5, 0, 3)))

    def is_applicable(self) -> bool:
        """Return whether the network has step units, or has only sigmoids and a truth table as its dataset."""
        experiment = self.document.experiment
        if "activations" in self.document.permissions.locks:
            return False
        is_all_sigmoid = all(layer.activations == [SIGMOID.name] for layer in experiment.network.layers)
        return self._has_steps() or (is_all_sigmoid and experiment.data.is_truth_table)

    @property
    def is_prominent(self) -> bool:
        """Whether to show this while More is collapsed. A single-layer perceptron needs no backpropagation."""
        experiment = self.document.experiment
        is_single_perceptron = experiment.settings.is_perceptron and len(experiment.network.layers) == 1
        return not is_single_perceptron or self.document.permissions.highlighted_id == "soften"

    def create_commands(self) -> list[Command]:
        return [
            Command("soften", TRAINING, _("Soften to sigmoid"), self._convert_to_sigmoids, is_enabled=self._has_steps),
            Command("harden", TRAINING, _("Harden to step"), self._convert_to_steps, is_enabled=self._has_sigmoids),
        ]

    def get_state_key(self) -> object:
        return self._has_steps()

    def refresh_view(self) -> None:
        if self._has_steps():
            self.reason.setText(_("A step has no slope for backpropagation to follow."))
            self.button.set_label(_("Soften to sigmoid"))
        else:
            self.reason.setText(_("Steps give exactly 0 or 1, as logic gates do."))
            self.button.set_label(_("Harden to step"))

    def _has_steps(self) -> bool:
        return has_activation(self.document.experiment.network, STEP)

    def _has_sigmoids(self) -> bool:
        return has_activation(self.document.experiment.network, SIGMOID)

    def _convert_to_sigmoids(self) -> None:
        self.document.apply_edit(convert_steps_to_sigmoids, _("Soften to sigmoid"))

    def _convert_to_steps(self) -> None:
        self.document.apply_edit(convert_sigmoids_to_steps, _("Harden to step"))


class SettingsPanel(View):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.controls: dict[str, Dropdown | NumberField | Switch] = {}
        self._form_rows: dict[str, QWidget] = {}
        add_row = self._add_row
        batch_size = NumberField(is_integer=True, none_text=_("all"))
        epochs = NumberField(is_integer=True, none_text=_("never"))
        patience = NumberField(is_integer=True, none_text=_("never"))
        target_loss = NumberField(none_text=_("never"))
        patience_tooltip = _("Patience: stop once the validation loss has not fallen for this many epochs.")
        shift_tooltip = _("Each epoch moves each training image by up to this many pixels. Test images never move.")
        basic = [
            add_row(
                "optimizer", _("Optimizer"), Dropdown("", _get_titles(OPTIMIZERS)), _("How the weights are updated")
            ),
            add_row("learning_rate", _("Learning rate"), NumberField(), _("How large each step is")),
            add_row(
                "batch_size", _("Batch size"), batch_size, _("Rows for each step. Leave it empty for all the rows.")
            ),
            add_row("max_shift", _("Random shift"), NumberField(is_integer=True, unit=" px"), shift_tooltip),
            add_row("loss", _("Loss"), Dropdown("", _get_titles(LOSSES)), _("How a mistake is measured")),
        ]
        self.initializer = Dropdown(_("How the initial weights are drawn"), _get_titles(INITIALIZERS))
        self.seed = NumberField(is_integer=True)
        self.initializer.selected.connect(
            lambda start: self._reinitialize_weights(seed=self.document.experiment.seed, start=start)
        )
        self.seed.entered.connect(lambda seed: self._reinitialize_weights(seed=seed))
        self.std = NumberField()
        self.std.entered.connect(
            lambda std: self._reinitialize_weights(seed=self.document.experiment.seed, start=f"{NORMAL.name}:{std}")
        )
        self._std_row = build_form_row(_("Standard deviation σ"), self.std)
        schedule = Dropdown("", _get_titles(SCHEDULES))
        dropout_tooltip = _("The probability that a hidden neuron is dropped")
        advanced: list[LayoutItem] = [
            *self._add_number_rows(_OPTIMIZER_FIELDS),
            add_row("schedule", _("Schedule"), schedule, _("How the learning rate changes from epoch to epoch")),
            *self._add_number_rows(_SCHEDULE_FIELDS),
            add_row("shuffle", _("Shuffle the rows"), Switch(_("Shuffle the rows")), _("A new order for each epoch")),
            add_row("l1", _("L1 penalty"), NumberField(), _("Pushes small weights to exactly 0")),
            add_row("l2", _("L2 (weight decay)"), NumberField(), _("Pulls all weights towards 0")),
            add_row("dropout", _("Dropout"), NumberField(), dropout_tooltip),
            8,
            create_heading(_("Weight initialization")),
            build_form_row(_("Initializer"), self.initializer),
            self._std_row,
            build_form_row(_("Weight seed"), self.seed),
            8,
            create_heading(_("Stop")),
            add_row("epochs", _("Max epochs"), epochs, _("Leave it empty to go on until you pause.")),
            add_row("target_loss", _("Target loss"), target_loss, _("Stop once an epoch's loss is this low.")),
            add_row("patience", _("Early stopping"), patience, patience_tooltip),
            add_row(
                "until_solved", _("When solved"), Switch(_("When solved")), _("Stop once every training row is right.")
            ),
        ]
        self.more = Disclosure(build_vbox(*advanced, spacing=3))
        self.more.toggled.connect(self._refresh_if_changed)
        self.converter = ActivationConverter(document)
        title = build_hbox(create_heading(_("Training")), None, self.more.button)
        self.automatic_note = create_paragraph("muted", size=12)
        self.setLayout(build_vbox(title, self.automatic_note, *basic, self.converter, self.more, spacing=3))

    def _add_row(self, name: str, text: str, control: Dropdown | NumberField | Switch, tooltip: str) -> QWidget:
        self.controls[name] = control
        if isinstance(control, Switch):
            control.clicked.connect(lambda: self._apply_setting(name, control.isChecked()))
        else:
            signal = control.selected if isinstance(control, Dropdown) else control.entered
            signal.connect(partial(self._apply_setting, name))
        self._form_rows[name] = control if isinstance(control, Switch) else build_form_row(text, control)
        self._form_rows[name].setToolTip(format_tooltip(tooltip))
        return self._form_rows[name]

    def _add_number_rows(self, fields: dict[str, tuple[str, str]]) -> list[QWidget]:
        return [
            self._add_row(name, _(label), NumberField(is_integer=Settings.__annotations__[name] is int), _(tooltip))
            for name, (label, tooltip) in fields.items()
        ]

    def get_state_key(self) -> object:
        experiment = self.document.experiment
        values = experiment.settings, experiment.settings.table_defaults, experiment.initializer, experiment.seed
        return values, experiment.data, len(experiment.network.layers), self._shows_converter, self.document.permissions

    @property
    def _shows_converter(self) -> bool:
        return self.converter.is_applicable() and (self.converter.is_prominent or not self.more.isHidden())

    def refresh_view(self) -> None:
        experiment = self.document.experiment
        settings, data = experiment.settings, experiment.data
        unused = {
            *settings.optimizer_spec.fixed_settings,
            *settings.unused_hyperparameters,
            *([] if len(experiment.network.layers) > 1 else ["dropout"]),
            *([] if settings.optimizer_spec.has_loss else ["target_loss", "until_solved"]),
            *([] if isinstance(data, ImageDataset) else ["max_shift"]),
            *(["patience"] if data.is_truth_table else []),
            *(["until_solved"] if data.is_regression else []),
        }
        for name, control in self.controls.items():
            self._form_rows[name].setVisible(name not in unused)
            if isinstance(control, Switch):
                control.setChecked(getattr(settings, name))
            else:
                control.show_value(settings.hyperparameters.get(name, getattr(settings, name)))
        self.automatic_note.setText(describe_cross_validation(experiment) or describe_automatic_settings(settings))
        self.automatic_note.setVisible(bool(self.automatic_note.text()))
        self.converter.setVisible(self._shows_converter)
        initializer = get_initializer(experiment.initializer)
        self.initializer.show_value(initializer.name)
        self.std.show_value(initializer.std)
        self._std_row.setVisible(initializer.name == NORMAL.name)
        self.seed.show_value(experiment.seed)
        set_disabled_reason(self.document.permissions.check_locks("settings"), *self.controls.values())
        set_disabled_reason(self.document.permissions.check_locks("weights"), self.initializer, self.std, self.seed)

    def _apply_setting(self, name: str, value: Any) -> None:
        changes, settings = {name: value}, self.document.experiment.settings
        if name == "epochs" and value and settings.schedule == COSINE.name and settings.t_max == settings.epochs:
            changes["t_max"] = value  # The annealing still ends with the run.
        self.document.apply_edit(partial(edits.with_settings, **changes), _("Change setting"))

    def _reinitialize_weights(self, **options: Any) -> None:
        self.document.apply_edit(partial(edits.restarted, **options), _("Reinitialize weights"))
