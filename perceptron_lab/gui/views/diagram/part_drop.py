from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter

from perceptron_lab.errors import LabError
from perceptron_lab.experiment import graph_edits
from perceptron_lab.experiment.edits import Edit, on_network
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import draw_pill, draw_text, make_centered_rect, make_pen, measure_text
from perceptron_lab.gui.views.diagram import overlays
from perceptron_lab.gui.views.diagram.gestures import DiagramHost, Gesture
from perceptron_lab.gui.views.diagram.headers import fill_input_menu
from perceptron_lab.gui.views.diagram.hit_testing import find_link_at, find_unit_at
from perceptron_lab.gui.views.diagram.placement import find_free_position
from perceptron_lab.network import connections
from perceptron_lab.network.gates import GATES
from perceptron_lab.network.layer import Parameter
from perceptron_lab.translation import N_, _

NEURON, LAYER, INPUT = N_("Neuron"), N_("Layer"), N_("Input")
PARTS = (NEURON, LAYER, INPUT, *GATES)


def get_part_title(part: str) -> str:
    return part if part in GATES else _(part)


def add_part(diagram: DiagramHost, part: str) -> None:
    if part == INPUT:
        button = diagram.inputs_button
        diagram.open_menu(partial(fill_input_menu, diagram, add_only=True), QPointF(button.geometry().bottomLeft()))
    elif part == LAYER:
        diagram.editor.add_layer()
    else:
        diagram.editor.add_units(partial(graph_edits.add_neuron, gate=part if part in GATES else ""), _("Add neuron"))


@dataclass(frozen=True)
class DropTarget:
    box: QRectF
    label: str
    edit: Edit | None  # None for an input, which is chosen from a menu.
    link: Parameter | None = None
    unit: int | None = None  # The neuron to convert, if none is added.
    is_invalid: bool = False


class DropPart(Gesture):
    def __init__(self, diagram: DiagramHost, origin: QPointF, part: str) -> None:
        super().__init__(diagram, origin)
        self._part = part
        self.drop_target: DropTarget | None = None

    def on_click(self) -> None:
        add_part(self.diagram, self._part)

    def on_start(self) -> None:
        self.diagram.widget.setFocus()  # To receive Escape.

    def on_move(self) -> None:
        layout = self.diagram.network_layout
        if not QRectF(self.diagram.widget.rect()).contains(self.position):
            self.drop_target = None
        elif self._part == INPUT:
            strip = self._get_strip(layout.column_xs[0], layout.unit_size + 16)
            self.drop_target = DropTarget(strip, _("New input"), None)
        elif self._part == LAYER:
            xs = layout.column_xs
            layer_index = min(max(sum(x < self.position.x() for x in xs), 1), len(xs) - 1)
            gap = xs[layer_index] - xs[layer_index - 1]
            strip = self._get_strip(xs[layer_index] - gap / 2, min(layout.unit_size, gap / 2))
            self.drop_target = DropTarget(
                strip, _("New layer"), partial(graph_edits.add_layer, layer_index=layer_index)
            )
        else:
            self.drop_target = self._find_neuron_target() or self._find_layer_target() or self._get_canvas_target()

    def _get_strip(self, x: float, width: float) -> QRectF:
        view = self.diagram.network_layout.viewport
        return make_centered_rect(QPointF(x, view.center().y()), width, view.height() - 8)

    def _find_neuron_target(self) -> DropTarget | None:
        """Return the target that converts the neuron under the pointer to the dragged gate, if any."""
        layout, gate = self.diagram.network_layout, self._part
        unit_id = find_unit_at(layout, self.position)
        if gate not in GATES or unit_id is None or not layout.network.locations[unit_id][0]:
            return None
        box, edit = layout.get_box(unit_id), on_network(connections.convert_to_gate, unit_id, gate)
        try:
            connections.check_gate(layout.network, unit_id, gate)
        except LabError:
            label = _("Too many links for {gate}").format(gate=gate)
            return DropTarget(box, label, edit, unit=unit_id, is_invalid=True)
        label = _("Turn {name} into {gate}").format(name=self.document.experiment.names[unit_id], gate=gate)
        return DropTarget(box, label, edit, unit=unit_id)

    def _find_layer_target(self) -> DropTarget | None:
        """Return the target that adds the dragged neuron to the layer under the pointer, if any."""
        layout = self.diagram.network_layout
        for layer_index, units in enumerate(layout.network.layer_units):
            x, half_width = layout.column_xs[layer_index], layout.unit_size / 2 + 8
            is_aligned = any(
                unit.id not in layout.positions and abs(layout.get_box(unit.id).center().x() - x) < 1 for unit in units
            )
            if self._part == NEURON and layer_index and is_aligned and abs(x - self.position.x()) <= half_width:
                strip = self._get_strip(x, 2 * half_width)
                if layer_index == len(layout.network.layers):
                    return DropTarget(strip, _("New output"), graph_edits.add_output)
                edit = partial(graph_edits.add_to_layer, layer_index=layer_index)
                return DropTarget(strip, _("Join layer {n}").format(n=layer_index), edit)
        return None

    def _get_canvas_target(self) -> DropTarget:
        layout, gate = self.diagram.network_layout, self._part if self._part in GATES else ""
        link = find_link_at(layout, self.position, 8) if find_unit_at(layout, self.position) is None else None
        position = find_free_position(layout, self.position)
        edit = partial(graph_edits.add_neuron, gate=gate, position=position, link=link)
        box = make_centered_rect(layout.to_point(position), layout.unit_size, layout.unit_size)
        return DropTarget(box, _("Insert on this link") if link else "", edit, link)

    def on_end(self) -> None:
        target, editor = self.drop_target, self.diagram.editor
        if target is None:
            return
        if target.edit is None:
            self.diagram.open_menu(partial(fill_input_menu, self.diagram, add_only=True), self.position)
        elif target.unit is None:
            editor.add_units(
                target.edit, _("Add layer") if self._part == LAYER else _("Add neuron"), self._part == LAYER
            )
        elif editor.try_edit(target.edit, _("Turn into a gate"), target.unit):
            editor.select_units([target.unit])

    def paint_preview(self, painter: QPainter) -> None:
        colors, layout, target = theme.get_theme(), self.diagram.network_layout, self.drop_target
        if target is None:
            return
        if target.link and target.link in layout.link_indices:
            path = layout.paths[layout.link_indices[target.link]]
            painter.strokePath(path, make_pen(theme.with_alpha(colors.accent, 0.4), 9))
        box, is_square = target.box, target.box.width() == target.box.height()
        color = colors.bad if target.is_invalid else colors.accent
        if target.unit is not None:
            overlays.draw_ring(painter, layout, target.unit, theme.with_alpha(color, 0.45), 6)
        painter.setPen(make_pen(color, 1.5, Qt.PenStyle.DashLine))
        painter.setBrush(theme.with_alpha(colors.accent_soft, 0.9 if is_square else 0.5))
        painter.drawRoundedRect(box, overlays.get_corner_radius(layout), overlays.get_corner_radius(layout))
        if is_square:
            draw_text(painter, box, get_part_title(self._part), color, theme.get_font(bold=True))
        if target.label:
            half_width = measure_text(target.label, theme.get_number_font(12)) / 2 + 8
            x = min(max(box.center().x(), half_width), layout.viewport.right() - half_width)
            draw_pill(painter, QPointF(x, max(box.top() - 14, layout.viewport.top() + 8)), target.label, color)
