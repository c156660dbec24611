from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QMenu

from perceptron_lab.experiment import graph_edits
from perceptron_lab.experiment.edits import on_network
from perceptron_lab.gui.core.commands import EDIT, FILE, VIEW, Command
from perceptron_lab.gui.views.diagram.gestures import DiagramHost, begin_link
from perceptron_lab.gui.views.diagram.headers import fill_activation_menu
from perceptron_lab.gui.views.diagram.part_drop import PARTS, add_part, get_part_title
from perceptron_lab.gui.widgets.buttons import add_menu_item, append_menu_hint
from perceptron_lab.network import growth
from perceptron_lab.network.gates import GATES
from perceptron_lab.network.layer import Parameter
from perceptron_lab.translation import _


def _append_shortcut(text: str, keys: str) -> str:
    """Display `keys` after `text` without binding them, because other widgets use them too."""
    return append_menu_hint(text, QKeySequence(keys).toString(QKeySequence.SequenceFormat.NativeText))


def build_commands(diagram: DiagramHost) -> list[Command]:
    editor = diagram.editor

    def has_neurons() -> bool:
        return bool(editor.neurons)

    def has_selection() -> bool:
        return bool(editor.units or editor.link)

    def can_freeze() -> bool:
        return bool(editor.link or editor.neurons)

    def can_tidy() -> bool:
        return not graph_edits.is_tidy(diagram.document.experiment)

    def require_visible(run: Callable[[], object]) -> Callable[[], object]:
        """Wrap `run` so that it is rejected while the diagram is hidden."""
        message = _("The network is out of sight. Bring its pane back, then try again.")
        return lambda: run() if diagram.widget.isVisible() else diagram.document.rejected.emit(message)

    link_to = require_visible(partial(begin_link, diagram))
    link_from = require_visible(partial(begin_link, diagram, True))

    def bind_local(name: str, text: str, keys: str) -> partial[Command]:
        return partial(Command, name, EDIT, _append_shortcut(text, keys))

    return [
        Command("new", FILE, _("New network"), editor.new_network, ("Ctrl+N",)),
        bind_local("cut_neurons", _("Cut"), "Ctrl+X")(editor.cut_neurons, (), has_neurons),
        bind_local("copy_neurons", _("Copy"), "Ctrl+C")(editor.copy_neurons, (), has_neurons),
        bind_local("paste_neurons", _("Paste neurons"), "Ctrl+V")(editor.paste_neurons, (), editor.has_copied),
        Command("duplicate", EDIT, _("Duplicate"), editor.duplicate_neurons, ("Ctrl+D",), has_neurons),
        bind_local("delete", _("Delete"), "Del")(editor.delete_selection, (), has_selection),
        bind_local("select_all", _("Select all neurons"), "Ctrl+A")(editor.select_all),
        Command("connect", EDIT, _("Link to…"), link_to, ("Ctrl+L",), has_selection),
        Command("connect_from", EDIT, _("Link from…"), link_from, ("Ctrl+Shift+L",), has_selection),
        Command("next_link", EDIT, _("Select the next link in"), editor.select_next_link, ("Ctrl+K",)),
        Command("rename", EDIT, _("Rename"), require_visible(editor.rename_unit), ("F2",), lambda: bool(editor.units)),
        Command("freeze", EDIT, _("Frozen"), editor.toggle_frozen, ("Ctrl+Shift+F",), can_freeze, editor.is_frozen),
        Command("mute", EDIT, _("Muted"), editor.toggle_muted, ("Ctrl+Shift+M",), has_neurons, editor.is_muted),
        Command("tidy", VIEW, _("Tidy the network"), editor.reset_layout, ("Ctrl+Shift+Y",), can_tidy),
        Command("fit_network", VIEW, _append_shortcut(_("Fit the network"), "Ctrl+0"), diagram.reset_zoom),
    ]


def fill_context_menu(diagram: DiagramHost, menu: QMenu) -> None:
    if diagram.editor.link:
        _fill_link_menu(diagram, menu, diagram.editor.link)
    elif diagram.editor.units:
        _fill_unit_menu(diagram, menu)
    else:
        fill_canvas_menu(diagram, menu)


def _fill_link_menu(diagram: DiagramHost, menu: QMenu, link: Parameter) -> None:
    editor, insert = diagram.editor, partial(graph_edits.add_neuron, link=link)
    add_menu_item(menu, _("Type the weight"), editor.edit_parameter)
    add_menu_item(menu, _("Frozen"), editor.toggle_frozen, editor.is_frozen())
    add_menu_item(menu, _("Insert a neuron"), partial(editor.add_units, insert, _("Add neuron")))
    add_menu_item(menu, _("Move its start…"), partial(begin_link, diagram, True))
    add_menu_item(menu, _("Move its end…"), partial(begin_link, diagram))
    menu.addSeparator()
    add_menu_item(menu, _("Delete"), editor.delete_selection)


def _fill_unit_menu(diagram: DiagramHost, menu: QMenu) -> None:
    editor, network = diagram.editor, diagram.editor.network
    unit_id = editor.units[-1]
    layer_index = network.locations[unit_id][0]
    is_output = layer_index == len(network.layers)
    if len(editor.units) == 1:
        add_menu_item(menu, _("Link to…"), partial(begin_link, diagram))
        add_menu_item(menu, _("Rename"), editor.rename_unit)
        if layer_index and "calculation" not in diagram.document.permissions.hidden_ids:
            add_menu_item(menu, _append_shortcut(_("Computational graph"), "Ctrl+G"), diagram.request_graph)
        if layer_index and network.get_parameters(unit_id)[:-1]:
            add_menu_item(menu, _append_shortcut(_("Select the next link in"), "Ctrl+K"), editor.select_next_link)
    if editor.neurons:
        fill_activation_menu(diagram.document, editor.neurons, menu.addMenu(_("Activation")))
        menu.addSeparator()
        add_menu_item(menu, _("Frozen"), editor.toggle_frozen, editor.is_frozen())
        if len(editor.units) == 1:
            bias = Parameter(None, unit_id)
            toggle_bias = partial(editor.toggle_parameter_frozen, bias)
            add_menu_item(menu, _("Bias frozen"), toggle_bias, network.is_frozen(bias))
            add_menu_item(menu, _("Output"), partial(editor.set_role, unit_id, not is_output), is_output)
        if not is_output:
            add_menu_item(menu, _("Muted"), editor.toggle_muted, editor.is_muted())
        if layer_index:
            _fill_layer_menu(diagram, menu.addMenu(_("Layer {n}").format(n=layer_index)), layer_index)
        menu.addSeparator()
        add_menu_item(menu, _("Copy"), editor.copy_neurons)
        add_menu_item(menu, _("Duplicate"), editor.duplicate_neurons)
    add_menu_item(menu, _("Delete"), editor.delete_selection)


def _fill_layer_menu(diagram: DiagramHost, menu: QMenu, layer_index: int) -> None:
    editor = diagram.editor
    ids = [unit.id for unit in editor.network.layer_units[layer_index]]
    is_frozen = diagram.network_layout.frozen_neurons.issuperset(ids)
    add_menu_item(menu, _("Select"), partial(editor.select_units, ids))
    fill_activation_menu(diagram.document, ids, menu.addMenu(_("Activation")))
    add_menu_item(menu, _("Frozen"), partial(editor.freeze_neurons, ids, not is_frozen), is_frozen)
    add_menu_item(menu, _("Add a layer before it"), partial(editor.add_layer, layer_index))
    if layer_index < len(editor.network.layers):
        add_neuron = partial(graph_edits.add_to_layer, layer_index=layer_index)
        add_menu_item(menu, _("Add a neuron"), partial(editor.add_units, add_neuron, _("Add neuron")))
        remove = on_network(growth.remove_layer, layer_index)
        add_menu_item(menu, _("Remove"), partial(editor.edit_layers, remove, _("Remove layer")))


def fill_canvas_menu(diagram: DiagramHost, menu: QMenu) -> None:
    editor, parts = diagram.editor, menu.addMenu(_("Add"))
    for part in PARTS:
        if diagram.has_parts or part not in GATES:
            add_menu_item(parts, get_part_title(part), partial(add_part, diagram, part))
    add_menu_item(menu, _("Add an output"), editor.add_output)
    add_menu_item(menu, _("Paste"), editor.paste_neurons).setEnabled(editor.has_copied())
    add_menu_item(menu, _("Select all neurons"), editor.select_all)
    menu.addSeparator()
    add_menu_item(menu, _("Tidy the network"), editor.reset_layout).setEnabled(
        not graph_edits.is_tidy(diagram.document.experiment)
    )
    add_menu_item(menu, _("Fit the network"), diagram.reset_zoom)
