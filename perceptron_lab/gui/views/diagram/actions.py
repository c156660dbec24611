"""Network edits and selection changes, shared by the menus and the key bindings."""

from collections.abc import Iterable
from functools import partial
from typing import Protocol

from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QApplication, QWidget

from perceptron_lab import numerals
from perceptron_lab.errors import LabError
from perceptron_lab.experiment import graph_edits
from perceptron_lab.experiment.edits import Edit, on_network
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.truth_table_edits import with_synced_targets
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.views.diagram.inline_field import InlineField
from perceptron_lab.gui.views.diagram.layout import NetworkLayout
from perceptron_lab.gui.views.diagram.placement import arrange_units
from perceptron_lab.gui.views.diagram.scene import get_active_units, get_display_sign
from perceptron_lab.gui.widgets.popover import hide_popover, show_popover
from perceptron_lab.insight.diagnostics.wiring_checks import describe_output_change
from perceptron_lab.network import connections, growth
from perceptron_lab.network.activations import ACTIVATIONS
from perceptron_lab.network.edits import find_frozen_neurons, freeze_neurons, set_frozen, set_values, update_units
from perceptron_lab.network.layer import Parameter
from perceptron_lab.network.layer_sizes import parse_hidden_sizes
from perceptron_lab.network.limits import check_dense_size
from perceptron_lab.network.model import Network
from perceptron_lab.translation import _


class ActionHost(Protocol):
    """The part of the diagram widget that actions use."""

    document: Document
    network_layout: NetworkLayout
    inline_field: InlineField

    @property
    def widget(self) -> QWidget: ...
    def reset_zoom(self) -> None: ...
    def get_popup_position(self, unit_id: int | None = None) -> QPointF: ...


def _describe_side_effects(before: Experiment, after: Experiment) -> str:
    if before.settings.is_perceptron and not after.settings.is_perceptron and after.network.outputs:
        return _("For backpropagation, the output is now {activation} and the optimizer is {optimizer}.").format(
            activation=_(ACTIVATIONS[after.network.outputs[-1].activation].title),
            optimizer=_(after.settings.optimizer_spec.title),
        )
    return describe_output_change(before, after)


class DiagramActions:
    def __init__(self, diagram: ActionHost) -> None:
        self._diagram, self._document = diagram, diagram.document
        self._copied: tuple[str, Experiment, list[int]] | None = None

    @property
    def network(self) -> Network:
        return self._document.experiment.network

    @property
    def units(self) -> tuple[int, ...]:
        return get_active_units(self._document.selection, self._document.experiment)

    @property
    def link(self) -> Parameter | None:
        link = self._document.selection.link
        return link if link and link.source is not None else None

    @property
    def neurons(self) -> list[int]:
        return [unit_id for unit_id in self.units if self.network.locations[unit_id][0]]

    def try_edit(self, edit: Edit, label: str, anchor_id: int | None = None, reflows: bool = False) -> bool:
        """Apply `edit`, or show its error beside `anchor_id` (default: the active unit). Return success.

        Units keep their sizes and positions unless `reflows` is true.
        """
        diagram, errors, before = self._diagram, [], self._document.experiment

        def apply_edit(experiment: Experiment) -> Experiment:
            try:
                edited = edit(experiment)
                is_rewired = not edited.network.has_same_structure(experiment.network)
                return arrange_units(experiment, edited, diagram.network_layout, reflows) if is_rewired else edited
            except LabError as error:
                errors.append(str(error))
                return experiment

        hide_popover(diagram.widget.window())
        is_allowed = self._document.apply_edit(apply_edit, label)
        if errors:
            show_popover(diagram.widget, errors[0], diagram.get_popup_position(anchor_id).toPoint())
        elif message := _describe_side_effects(before, self._document.experiment):
            show_popover(diagram.widget, message, diagram.get_popup_position(self.network.outputs[-1].id).toPoint())
        return is_allowed and not errors

    def add_units(self, edit: Edit, label: str, reflows: bool = False) -> None:
        """Apply `edit` and select the units that it adds."""
        before = self.network.locations
        if self.try_edit(edit, label, reflows=reflows):
            self.select_units([unit.id for unit in self.network.units if unit.id not in before])

    def edit_layers(self, edit: Edit, label: str) -> None:
        """Apply an `edit` of whole layers, after which the columns reflow."""
        self.try_edit(edit, label, reflows=True)

    def add_layer(self, layer_index: int | None = None) -> None:
        self.add_units(partial(graph_edits.add_layer, layer_index=layer_index), _("Add layer"), reflows=True)

    def edit_hidden_sizes(self, center: QPointF, layer_index: int | None = None) -> None:
        """Open the inline field on the size of hidden layer `layer_index` (default: the sizes of all)."""
        sizes = [len(units) for units in self.network.layer_units[1:-1]]
        edited = slice(None) if layer_index is None else slice(layer_index - 1, layer_index)

        def on_accept(text: str) -> None:
            new_sizes, typed_sizes = sizes.copy(), parse_hidden_sizes(text)
            if layer_index and len(typed_sizes) > 1:
                raise LabError(_("Type one size for this layer, such as 16, or 0 to remove it."))
            new_sizes[edited] = typed_sizes
            check_dense_size([len(self.network.inputs), *new_sizes, len(self.network.outputs)])
            edit = partial(graph_edits.set_hidden_sizes, sizes=new_sizes)
            if layer_index and len(new_sizes) < len(sizes):
                self.edit_layers(on_network(growth.remove_layer, layer_index), _("Remove layer"))
            elif new_sizes != sizes:
                self.edit_layers(edit, _("Resize layers"))

        name = _("Hidden layers") if layer_index is None else _("Neurons in layer {n}").format(n=layer_index)
        text = ", ".join(map(str, sizes[edited])) or "0"
        self._diagram.inline_field.open_editor(name, text, center, on_accept, max_length=500)

    def new_network(self) -> None:
        if self._document.permissions.is_lesson:  # In a lesson this is an edit, which the step's locks may reject.
            self._document.apply_edit(graph_edits.clear_neurons, _("New network"))
        else:
            self._document.open_experiment(graph_edits.clear_neurons(self._document.experiment), _("New network"))
        self._diagram.reset_zoom()
        self._diagram.widget.setFocus()

    def select_units(self, ids: list[int]) -> None:
        self._document.update_selection(units=tuple(ids), link=None)

    def select_all(self) -> None:
        self.select_units([unit.id for unit in self.network.neurons])

    def select_next_link(self) -> None:
        """Cycle the selection through the active neuron's incoming links."""
        unit_id = self._document.active_unit
        if links := [] if unit_id is None else self.network.get_parameters(unit_id)[:-1]:
            index = links.index(self.link) + 1 if self.link in links and self.link else 0
            self._document.update_selection(units=(), link=links[index % len(links)])
            self._diagram.widget.setFocus()

    def delete_selection(self) -> None:
        if self.link:
            self.try_edit(on_network(connections.remove_link, self.link), _("Delete link"))
        elif self.units:
            self.remove_units(self.units, _("Delete"))

    def remove_units(self, ids: Iterable[int], label: str) -> None:
        self.try_edit(self._include_targets(on_network(connections.delete_units, set(ids))), label)

    def set_role(self, unit_id: int, is_output: bool) -> None:
        edit = on_network(connections.convert_to_output if is_output else connections.convert_to_hidden, unit_id)
        self.try_edit(self._include_targets(edit), _("Change role"))

    def _include_targets(self, edit: Edit) -> Edit:
        """Extend `edit` to add or remove target columns, unless a lesson locks the data."""
        return edit if "data" in self._document.permissions.locks else with_synced_targets(edit)

    def select_parent(self) -> None:
        """Select the selected link's target, or clear the selection if it has no link."""
        if link := self._document.selection.link:
            self.select_units([link.target])
        else:
            self._document.update_selection(units=(), row=None, point=None)

    def copy_neurons(self) -> None:
        if self.neurons:
            experiment = self._document.experiment
            # The names mark the clipboard as ours, so that Paste uses the most recent copy.
            names = ", ".join(experiment.names[unit_id] for unit_id in self.neurons)
            self._copied = names, experiment, self.neurons
            QApplication.clipboard().setText(names)

    def cut_neurons(self) -> None:
        if self.neurons:
            self.copy_neurons()
            self.remove_units(self.neurons, _("Cut"))

    def has_copied(self) -> bool:
        return self._copied is not None

    def owns_clipboard(self) -> bool:
        return self._copied is not None and self._copied[0] == QApplication.clipboard().text()

    def paste_neurons(self) -> None:
        if self._copied:
            _names, original, ids = self._copied
            self.add_units(partial(graph_edits.paste_neurons, original=original, ids=set(ids)), _("Paste"))

    def duplicate_neurons(self) -> None:
        if ids := set(self.neurons):
            self.add_units(lambda current: graph_edits.paste_neurons(current, current, ids), _("Duplicate"))

    def rename_unit(self) -> None:
        def on_accept(name: str) -> None:
            self.try_edit(partial(graph_edits.rename_unit, unit_id=unit_id, name=name), _("Rename"))

        if self.units:
            unit_id = self.units[-1]
            box, old_name = self._diagram.network_layout.get_box(unit_id), self._document.experiment.names[unit_id]
            above = QPointF(box.center().x(), box.top() - 14)
            self._diagram.inline_field.open_editor(_("Name"), old_name, above, on_accept)

    def edit_parameter(self, parameter: Parameter | None = None) -> None:
        """Open the inline field on `parameter` (default: the selected link's weight or neuron's bias)."""
        selected = parameter or self.link or (Parameter(None, self.neurons[-1]) if self.neurons else None)
        if selected is None:
            return
        sign = get_display_sign(selected, self._document.options)

        def on_accept(text: str) -> None:
            edit = on_network(set_values, {selected: sign * numerals.parse_number(text)})
            self.try_edit(edit, _("Change weight"))

        name = _("Weight") if selected.source is not None else _("Bias") if sign > 0 else _("Threshold")
        text = numerals.format_exact(sign * self.network.get_value(selected))
        center = self._diagram.network_layout.get_label_center(selected)
        self._diagram.inline_field.open_editor(name, text, center, on_accept)

    def is_frozen(self) -> bool:
        if self.link:
            return self.network.is_frozen(self.link)
        return bool(self.neurons) and find_frozen_neurons(self.network).issuperset(self.neurons)

    def toggle_frozen(self) -> None:
        if self.link:
            self.toggle_parameter_frozen(self.link)
        else:
            self.freeze_neurons(self.neurons, not self.is_frozen())

    def toggle_parameter_frozen(self, parameter: Parameter) -> None:
        frozen = not self.network.is_frozen(parameter)
        edit = on_network(set_frozen, [parameter], frozen)
        self.try_edit(edit, _("Freeze") if frozen else _("Unfreeze"))

    def freeze_neurons(self, ids: list[int], frozen: bool) -> None:
        edit = on_network(freeze_neurons, set(ids), frozen)
        self.try_edit(edit, _("Freeze") if frozen else _("Unfreeze"))

    def is_muted(self) -> bool:
        return bool(self.neurons) and all(self.network.get_unit(unit_id).muted for unit_id in self.neurons)

    def toggle_muted(self) -> None:
        muted = not self.is_muted()
        edit = on_network(update_units, set(self.neurons), muted=muted)
        self.try_edit(edit, _("Mute") if muted else _("Unmute"))

    def add_output(self) -> None:
        self.add_units(graph_edits.add_output, _("Add output"))

    def nudge_selection(self, dx: int, dy: int) -> None:
        """Move the selected units by (`dx`, `dy`) steps, or change the selected link's weight by 0.1."""
        layout, link = self._diagram.network_layout, self.link
        if link:
            value = round(self.network.get_value(link) + (dx - dy) / 10, 10)
            self.try_edit(on_network(set_values, {link: value}), _("Change weight"))
        elif positions := {
            unit_id: layout.to_position(layout.boxes[unit_id].center() + QPointF(dx, dy) * 12)
            for unit_id in self.units
            if unit_id in layout.boxes
        }:
            self.try_edit(partial(graph_edits.move_units, positions=positions), _("Move"))

    def reset_layout(self) -> None:
        self.try_edit(graph_edits.reset_arrangement, _("Tidy layout"))
        self._diagram.reset_zoom()
