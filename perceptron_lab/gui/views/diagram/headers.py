"""The buttons above the diagram: inputs, outputs, and each layer's size and activation."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QMenu, QWidget

from perceptron_lab.data.features import Feature, get_available_features, get_column_features
from perceptron_lab.experiment import edits
from perceptron_lab.experiment.graph_edits import add_to_layer, is_tidy
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import draw_text, measure_text
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.views.diagram.gestures import DiagramHost
from perceptron_lab.gui.views.diagram.layout import NetworkLayout
from perceptron_lab.gui.widgets.buttons import Button, Dropdown, IconButton, MenuButton, add_menu_item, escape_mnemonics
from perceptron_lab.gui.widgets.disabling import set_disabled_reason
from perceptron_lab.gui.widgets.layouts import build_hbox
from perceptron_lab.network import growth
from perceptron_lab.network.activations import ACTIVATIONS, get_activation_choices
from perceptron_lab.network.edits import set_activation
from perceptron_lab.translation import _

HEADER_HEIGHT = 24
_MAX_MENU_ITEMS, _MIN_HEADER_WIDTH = 20, 40


def fill_activation_menu(document: Document, ids: list[int], menu: QMenu) -> None:
    network = document.experiment.network
    used = {network.get_unit(unit_id).activation for unit_id in ids}
    are_outputs = all(network.locations[unit_id][0] == len(network.layers) for unit_id in ids)
    for name, title in get_activation_choices(are_outputs and len(network.outputs) > 1).items():
        edit = edits.on_network(set_activation, ids, name)
        add_menu_item(menu, title, partial(document.apply_edit, edit, _("Change activation")), used == {name})


def fill_input_menu(diagram: DiagramHost, menu: QMenu, add_only: bool = False) -> None:
    """Add a checkable item per feature to `menu`. Wide tables get lazily filled submenus."""
    names = diagram.document.experiment.data.input_names
    features = get_available_features(len(names))
    if len(names) > _MAX_MENU_ITEMS:
        size = max(_MAX_MENU_ITEMS, math.isqrt(len(names)))
        for first in range(0, len(names), size):
            group = features[first : min(first + size, len(names))]
            submenu = menu.addMenu(escape_mnemonics(f"{group[0].format_name(names)} … {group[-1].format_name(names)}"))
            submenu.aboutToShow.connect(partial(_fill_features_once, diagram, group, submenu, add_only))
        features = features[len(names) :]
    _add_features(diagram, features, menu, add_only)


def _fill_features_once(diagram: DiagramHost, features: Sequence[Feature], menu: QMenu, add_only: bool) -> None:
    if menu.isEmpty():
        _add_features(diagram, features, menu, add_only)


def _add_features(diagram: DiagramHost, features: Sequence[Feature], menu: QMenu, add_only: bool) -> None:
    experiment = diagram.document.experiment
    for feature in features:
        is_used = feature in experiment.features
        edit = partial(edits.with_feature, feature=feature, is_used=not is_used)
        toggle = partial(diagram.editor.edit_layers, edit, _("Remove input") if is_used else _("Add input"))
        item = add_menu_item(menu, feature.format_name(experiment.data.input_names), toggle, is_used)
        item.setEnabled(not (add_only and is_used))


def _fill_output_menu(diagram: DiagramHost, menu: QMenu) -> None:
    document = diagram.document
    ids = [unit.id for unit in document.experiment.network.outputs]
    if not document.permissions.check_resizing():
        add_menu_item(menu, _("Add an output"), diagram.editor.add_output)
        if ids:
            remove_output = partial(diagram.editor.remove_units, ids[-1:], _("Remove output"))
            add_menu_item(menu, _("Remove the last output"), remove_output)
        menu.addSeparator()
    if ids and not document.permissions.check_activation_edit(ids):
        fill_activation_menu(document, ids, menu)


def get_button_visibility(document: Document) -> tuple[bool, bool]:
    """Return the visibility of Inputs and Outputs, which are hidden for plain gates and when locked."""
    experiment, permissions = document.experiment, document.permissions
    is_gate_network = experiment.data.is_truth_table and experiment.settings.is_perceptron
    ids = [unit.id for unit in experiment.network.outputs]
    is_plain = is_gate_network and experiment.features == get_column_features(experiment.data.inputs.shape[1])
    are_outputs_locked = permissions.check_resizing() and permissions.check_activation_edit(ids)
    has_inputs = not (is_plain or permissions.check_input_edit())
    return has_inputs, not ((is_gate_network and len(ids) == 1) or are_outputs_locked)


class DiagramControls:
    def __init__(self, diagram: DiagramHost) -> None:
        self._diagram, tidy, fit = diagram, diagram.editor.reset_layout, diagram.reset_zoom
        style: dict[str, Any] = {"kind": "quiet", "height": HEADER_HEIGHT}
        self.inputs = MenuButton(_("Inputs"), partial(fill_input_menu, diagram), **style)
        self.outputs = MenuButton(_("Outputs"), partial(_fill_output_menu, diagram), **style)
        self.tidy = Button(
            _("Tidy"),
            tidy,
            tooltip=_("Put every neuron back in its column, and number them in order"),
            height=HEADER_HEIGHT,
        )
        self.fit = IconButton("fit", _("Fit the network"), fit, kind="plain", height=HEADER_HEIGHT)
        self.headers: list[LayerHeader] = []
        for button in (self.inputs, self.outputs, self.tidy, self.fit):
            button.setParent(diagram.widget)
            button.adjustSize()

    def arrange_buttons(self, layout: NetworkLayout) -> None:
        xs, width = layout.column_xs, self._diagram.widget.width()
        gap = min(right - left for left, right in pairwise(xs))
        visible = [k for k in range(1, len(xs) - 1) if 0 < xs[k] < width and gap > _MIN_HEADER_WIDTH]
        while len(self.headers) < max(visible, default=0):
            self.headers.append(LayerHeader(self._diagram, len(self.headers) + 1))
            self.headers[-1].setParent(self._diagram.widget)
        for layer_index, header in enumerate(self.headers, start=1):
            header.setVisible(layer_index in visible)
            if layer_index in visible:
                header.fit_into(gap - 2)
                header.move(round(xs[layer_index] - header.width() / 2), 0)
        # Shift Inputs and Outputs so that they do not overlap the layer headers.
        left, right = xs[0] - self.inputs.width() / 2, xs[-1] - self.outputs.width() / 2
        if visible:
            left = min(left, self.headers[visible[0] - 1].x() - self.inputs.width())
            right = max(right, self.headers[visible[-1] - 1].geometry().right())
        self.inputs.move(max(0, round(left)), 0)
        self.outputs.move(min(round(right), width - self.outputs.width()), 0)
        has_inputs, has_outputs = get_button_visibility(self._diagram.document)
        self.inputs.setVisible(has_inputs and xs[0] >= 0)
        self.outputs.setVisible(has_outputs and xs[-1] <= width)
        edge = width
        for button, is_visible in (
            (self.fit, layout.area != layout.viewport),
            (self.tidy, not is_tidy(self._diagram.document.experiment)),
        ):
            button.setVisible(is_visible)
            edge -= is_visible * (button.width() + 4)
            button.move(edge, round(layout.viewport.bottom()) - HEADER_HEIGHT)


class _LayerDropdown(Dropdown):
    """Shows "8 × tanh", or the size above the activation if that is too wide."""

    def paint_content(self, painter: QPainter) -> None:
        if self.width() >= self.sizeHint().width():
            super().paint_content(painter)
            return
        for i, line in enumerate(self.text().split(" × ")):
            box = QRectF(0, i * HEADER_HEIGHT / 2 - i, self.width(), HEADER_HEIGHT / 2 + 1)
            draw_text(painter, box, line, self.get_text_color(), theme.get_font(11, bold=i == 0))


class LayerHeader(QWidget):
    """The controls of one hidden layer: "− 8 × tanh +"."""

    def __init__(self, diagram: DiagramHost, layer_index: int) -> None:
        super().__init__()
        self._diagram, self._document, self._layer_index = diagram, diagram.document, layer_index
        style: dict[str, Any] = {"kind": "quiet", "height": HEADER_HEIGHT}
        tooltip = _("Remove a neuron from layer {n}").format(n=layer_index)
        self.remove_button = Button("", self._remove_neuron, icon="minus", tooltip=tooltip, **style)
        tooltip = _("Add a neuron to layer {n}").format(n=layer_index)
        self.add_button = Button("", self._add_neuron, icon="plus", tooltip=tooltip, **style)
        template = _("Activation of layer {n}")
        self.activation = _LayerDropdown(template.format(n=layer_index), get_activation_choices(False), **style)
        self.activation.selected.connect(self._set_activation)
        self.activation.setMinimumWidth(1)
        self.activation.menu().aboutToShow.connect(self._add_resize_items)
        self.setLayout(build_hbox(self.remove_button, self.activation, self.add_button, spacing=0))

    def fit_into(self, width: float) -> None:
        """Show as many of the label and buttons as fit in `width`."""
        layer = self._document.experiment.network.layers[self._layer_index - 1]
        name = layer.activations[0] if len(layer.activations) == 1 else None
        title, count = _(ACTIVATIONS[name].title) if name else _("mixed"), len(layer.units)
        permissions = self._document.permissions
        may_resize = not permissions.check_resizing()
        available_width = width - may_resize * 2 * HEADER_HEIGHT
        self.activation.show_value(name, f"{count} × {title}")
        compact_width = measure_text(title, theme.get_font(11)) + 8
        has_buttons = may_resize and compact_width <= available_width
        for button in (self.remove_button, self.add_button):
            button.setVisible(has_buttons)
        lock_reason = permissions.check_activation_edit(unit.id for unit in layer.units)
        set_disabled_reason("" if may_resize else lock_reason, self.activation)
        preferred_width = has_buttons * 2 * HEADER_HEIGHT + self.activation.sizeHint().width()
        if has_buttons and preferred_width > width:  # Keep − and + beside the label, away from the next header.
            preferred_width = 2 * HEADER_HEIGHT + round(compact_width)
        self.setFixedSize(round(min(width, preferred_width)), HEADER_HEIGHT)

    def _add_resize_items(self) -> None:
        """Add an item to type the size, and the actions of − and + if those buttons do not fit."""
        menu, permissions = self.activation.menu(), self._document.permissions
        if permissions.check_resizing():
            return
        menu.addSeparator()
        center = QPointF(self.geometry().center())
        add_menu_item(
            menu, _("Type the size…"), partial(self._diagram.editor.edit_hidden_sizes, center, self._layer_index)
        )
        if self.add_button.isHidden():
            add_menu_item(menu, _("Add a neuron"), self._add_neuron)
            add_menu_item(menu, _("Remove a neuron"), self._remove_neuron)

    def _add_neuron(self) -> None:
        self._diagram.editor.edit_layers(partial(add_to_layer, layer_index=self._layer_index), _("Add neuron"))

    def _remove_neuron(self) -> None:
        self._diagram.editor.edit_layers(edits.on_network(growth.remove_neuron, self._layer_index), _("Remove neuron"))

    def _set_activation(self, name: str) -> None:
        ids = [unit.id for unit in self._document.experiment.network.layer_units[self._layer_index]]
        self._document.apply_edit(edits.on_network(set_activation, ids, name), _("Change activation"))
