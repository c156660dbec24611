from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QWidget

from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.widgets.popover import show_popover
from perceptron_lab.network.activations import ACTIVATIONS
from perceptron_lab.translation import N_, _, ngettext

_SETTING_TITLES = {
    "learning_rate": N_("Learning rate"),
    "batch_size": N_("Batch size"),
    "l1": N_("L1 penalty"),
    "l2": N_("L2 (weight decay)"),
    "epochs": N_("Max epochs"),
    "patience": N_("Early stopping"),
    "schedule": N_("Schedule"),
}


def describe_side_effects(before: Experiment, after: Experiment) -> str:
    """Describe what a dataset change altered from `before` to `after`; "" if nothing."""
    if before.data is after.data:
        return ""
    messages, old, new = [], before.network, after.network
    if (len(old.outputs), old.layers[-1].activations) != (len(new.outputs), new.layers[-1].activations):
        template = ngettext(
            "To fit this data, the network now has {count} {activation} output.",
            "To fit this data, the network now has {count} {activation} outputs.",
            len(new.outputs),
        )
        title = _(ACTIVATIONS[new.outputs[0].activation].title)
        messages.append(template.format(count=len(new.outputs), activation=title))
    if (count := len(new.inputs)) != len(old.inputs):
        template = ngettext("The network now has {count} input.", "The network now has {count} inputs.", count)
        messages.append(template.format(count=count))
    if new.hidden and not old.hidden:
        template = ngettext("It has {count} hidden neuron.", "It has {count} hidden neurons.", len(new.hidden))
        messages.append(template.format(count=len(new.hidden)))
    if after.settings.optimizer != before.settings.optimizer:
        messages.append(_("The optimizer is now {optimizer}.").format(optimizer=_(after.settings.optimizer_spec.title)))
    reset_titles = [
        _(title)
        for name, title in _SETTING_TITLES.items()
        if name in before.settings.automatic_names and getattr(before.settings, name) != getattr(after.settings, name)
    ]
    if reset_titles:
        messages.append(_("Settings chosen for the table are reset: {names}.").format(names=", ".join(reset_titles)))
    return " ".join([*messages, _("Undo takes this back.")]) if messages else ""


def show_side_effects(widget: QWidget, before: Experiment, after: Experiment, position: QPoint | None = None) -> None:
    if text := describe_side_effects(before, after):
        show_popover(widget, text, position)
