from collections.abc import Callable
from functools import partial
from typing import Protocol

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QMouseEvent, QPainter
from PySide6.QtWidgets import QMenu

from perceptron_lab.errors import LabError
from perceptron_lab.experiment import graph_edits
from perceptron_lab.experiment.edits import on_network
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import draw_rounded_rect, make_pen
from perceptron_lab.gui.views.diagram import curves, overlays
from perceptron_lab.gui.views.diagram.actions import ActionHost, DiagramActions
from perceptron_lab.gui.views.diagram.hit_testing import HitResult, find_unit_at, hit_test
from perceptron_lab.gui.views.diagram.scene import get_display_sign
from perceptron_lab.gui.widgets.buttons import MenuButton
from perceptron_lab.network import connections
from perceptron_lab.network.edits import set_values
from perceptron_lab.network.layer import Parameter
from perceptron_lab.translation import _


class DiagramHost(ActionHost, Protocol):
    """The part of the diagram widget that gestures, menus and key bindings use."""

    editor: DiagramActions
    gesture: Gesture | None
    is_dragging: bool
    inputs_button: MenuButton

    @property
    def has_parts(self) -> bool: ...
    def begin_gesture(self, gesture: Gesture | None, is_dragging: bool = True) -> None: ...
    def finish_gesture(self) -> None: ...
    def cancel_gesture(self) -> None: ...
    def zoom_and_pan(self, factor: float, pivot: QPointF, offset: QPointF) -> None: ...
    def reveal_unit(self, unit_id: int) -> None: ...
    def request_graph(self) -> None: ...
    def show_menu(self) -> None: ...
    def open_menu(self, fill: Callable[[QMenu], None], point: QPointF) -> None: ...


class Gesture:
    """Created on mouse press. Starts once the pointer passes the drag threshold; an earlier release is a click."""

    cursor = Qt.CursorShape.ClosedHandCursor

    def __init__(self, diagram: DiagramHost, origin: QPointF) -> None:
        self.diagram, self.document = diagram, diagram.document
        self.origin = self.position = origin
        self.has_started = False

    def track_pointer(self, position: QPointF) -> None:
        self.position = position
        if not self.has_started and (position - self.origin).manhattanLength() > 3:
            self.has_started = True
            self.on_start()
        if self.has_started:
            self.on_move()

    def on_click(self) -> None: ...
    def on_start(self) -> None: ...
    def on_move(self) -> None: ...
    def paint_preview(self, painter: QPainter) -> None: ...

    def get_prompt(self) -> str:
        return ""

    def on_end(self) -> None:
        self.document.end_gesture()

    def on_cancel(self) -> None:
        self.document.cancel_gesture()


class Pan(Gesture):
    def on_start(self) -> None:
        self._last_position = self.origin

    def on_move(self) -> None:
        self.diagram.zoom_and_pan(1, self.position, self.position - self._last_position)
        self._last_position = self.position

    def on_cancel(self) -> None:
        self.diagram.zoom_and_pan(1, self.position, self.origin - self._last_position)


class RubberBand(Gesture):
    cursor = Qt.CursorShape.CrossCursor

    def __init__(self, diagram: DiagramHost, origin: QPointF, extends: bool) -> None:
        super().__init__(diagram, origin)
        self._initial_selection = self.document.selection
        self._initial_ids = diagram.editor.units if extends else ()

    def on_click(self) -> None:
        self.document.update_selection(units=self._initial_ids, link=None)

    def on_move(self) -> None:
        band, layout = QRectF(self.origin, self.position).normalized(), self.diagram.network_layout
        ids = [unit_id for unit_id, box in layout.boxes.items() if box.intersects(band)]
        for layer_index, block in layout.blocks.items():
            if block.intersects(band):
                ids += [unit.id for unit in layout.network.layer_units[layer_index]]
        self.document.update_selection(units=tuple(dict.fromkeys([*self._initial_ids, *ids])), link=None)

    def on_cancel(self) -> None:
        self.document.update_selection(units=self._initial_selection.units, link=self._initial_selection.link)

    def paint_preview(self, painter: QPainter) -> None:
        accent, band = theme.get_theme().accent, QRectF(self.origin, self.position).normalized()
        draw_rounded_rect(painter, band, 3, theme.with_alpha(accent, 0.08), make_pen(accent))


def _snap_coordinate(value: float, guides: list[float], tolerance: float = 6) -> float:
    return next((guide for guide in guides if abs(guide - value) < tolerance), value)


class MoveUnits(Gesture):
    """Moves the selected units. The dragged unit snaps to the x and y of the others."""

    def __init__(self, diagram: DiagramHost, origin: QPointF, unit_id: int) -> None:
        super().__init__(diagram, origin)
        self._unit_id = unit_id
        if unit_id not in self.document.selection.units:
            self.on_click()

    def on_click(self) -> None:
        self.document.update_selection(units=(self._unit_id,), link=None)

    def on_start(self) -> None:
        layout, selected_ids = self.diagram.network_layout, self.document.selection.units
        self._start_center = layout.get_box(self._unit_id).center()
        self._start_centers = {
            unit_id: box.center() for unit_id, box in layout.boxes.items() if unit_id in selected_ids
        }
        self._other_centers = [box.center() for unit_id, box in layout.boxes.items() if unit_id not in selected_ids]
        self.document.begin_gesture(_("Move"))

    def on_move(self) -> None:
        center = self._start_center + self.position - self.origin
        x = _snap_coordinate(center.x(), [other.x() for other in self._other_centers])
        y = _snap_coordinate(center.y(), [other.y() for other in self._other_centers])
        offset, layout = QPointF(x, y) - self._start_center, self.diagram.network_layout
        if positions := {unit_id: layout.to_position(start + offset) for unit_id, start in self._start_centers.items()}:
            self.document.apply_edit(partial(graph_edits.move_units, positions=positions), _("Move"))


class DragParameter(Gesture):
    """Changes a weight or bias by vertical drag: 0.01 per pixel, more for large values."""

    cursor = Qt.CursorShape.SizeVerCursor

    def __init__(self, diagram: DiagramHost, origin: QPointF, parameter: Parameter) -> None:
        super().__init__(diagram, origin)
        self._parameter = parameter
        if parameter.source is None:
            self.document.update_selection(units=(parameter.target,), link=None)
        else:
            self.document.update_selection(units=(), link=parameter)

    def on_start(self) -> None:
        self.document.begin_gesture(_("Change weight"))
        self._start_value = self.document.experiment.network.get_value(self._parameter)

    def on_move(self) -> None:
        change = get_display_sign(self._parameter, self.document.options) * (self.origin.y() - self.position.y()) / 100
        value = round(self._start_value + change * max(1, abs(self._start_value) // 2), 2)
        self.document.apply_edit(on_network(set_values, {self._parameter: value}), _("Change weight"))


class Connect(Gesture):
    """Drags the free end of a link attached to `anchor`: `moved_link`, or a new link if that is None."""

    cursor = Qt.CursorShape.CrossCursor

    def __init__(
        self, diagram: DiagramHost, origin: QPointF, anchor: int, is_outgoing: bool, moved_link: Parameter | None = None
    ) -> None:
        super().__init__(diagram, origin)
        self.anchor, self._is_outgoing, self._moved_link = anchor, is_outgoing, moved_link
        self.target_id: int | None = None
        self._is_invalid = self._needs_target = False

    def on_click(self) -> None:
        self.document.update_selection(units=() if self._moved_link else (self.anchor,), link=self._moved_link)

    def on_move(self) -> None:
        layout = self.diagram.network_layout
        unit_id = find_unit_at(layout, self.position)
        self.set_target(find_unit_at(layout, self.position, 12) if unit_id is None else unit_id)

    def set_target(self, unit_id: int | None) -> None:
        if unit_id == self.target_id:
            return
        self.target_id, self._is_invalid, self._needs_target = unit_id, False, False
        if (endpoints := self._get_endpoints()) and endpoints != self._moved_link:
            try:
                connections.check_link(self.document.experiment.network, *endpoints)
            except LabError:
                self._is_invalid = True

    @property
    def has_other_end(self) -> bool:
        return self._get_endpoints() not in (None, self._moved_link)

    def request_other_end(self) -> None:
        self._needs_target = True
        self.diagram.widget.setAccessibleDescription(self.get_prompt())
        self.diagram.widget.update()

    def get_prompt(self) -> str:
        names = self.document.experiment.names
        if self._needs_target:
            return _("First go to another neuron with the arrows. Escape cancels.")
        if self._moved_link and self._moved_link.source is not None:
            if self._is_outgoing:
                text = _("Moving the end of {source} → {target}: click, or arrows and Enter.")
            else:
                text = _("Moving the start of {source} → {target}: click, or arrows and Enter.")
            return text.format(source=names[self._moved_link.source], target=names[self._moved_link.target])
        if self._is_outgoing:
            text = _("New link from {name}: click its end, or arrows and Enter.")
        else:
            text = _("New link into {name}: click its start, or arrows and Enter.")
        return text.format(name=names[self.anchor])

    def _get_endpoints(self) -> tuple[int, int] | None:
        if self.target_id is None or self.target_id == self.anchor:
            return None
        return (self.anchor, self.target_id) if self._is_outgoing else (self.target_id, self.anchor)

    def on_end(self) -> None:
        endpoints = self._get_endpoints()
        if endpoints is None:
            return
        if self._moved_link:
            edit, label = on_network(connections.move_link, self._moved_link, *endpoints), _("Reconnect")
        else:
            edit, label = on_network(connections.add_link, *endpoints), _("Connect")
        if not self.diagram.editor.try_edit(edit, label, self.target_id):
            return
        if self._moved_link:
            self.document.update_selection(units=(), link=Parameter(*endpoints))
        else:  # A drag selects the target to show the new weight; the keyboard keeps the anchor for the next link.
            self.diagram.editor.select_units([endpoints[1] if self.diagram.is_dragging else self.anchor])

    def paint_preview(self, painter: QPainter) -> None:
        colors, layout = theme.get_theme(), self.diagram.network_layout
        color = colors.bad if self._is_invalid else colors.accent
        target_id = None if self.target_id == self.anchor else self.target_id
        free_end = self.position if target_id is None else layout.get_port(target_id, not self._is_outgoing)
        endpoints = [layout.get_port(self.anchor, self._is_outgoing), free_end][:: 1 if self._is_outgoing else -1]
        if self._moved_link in layout.link_indices and self._moved_link:
            old_path = layout.paths[layout.link_indices[self._moved_link]]
            painter.strokePath(old_path, make_pen(theme.with_alpha(colors.card, 0.7), 13))
        if target_id is not None:
            overlays.draw_ring(painter, layout, target_id, theme.with_alpha(color, 0.45), 6)
        curve = curves.build_curves(*(np.array([[end.x(), end.y()]]) for end in endpoints))[0]
        style = Qt.PenStyle.DashLine if target_id is None or self._is_invalid else Qt.PenStyle.SolidLine
        painter.strokePath(curves.build_path(*curve.ravel().tolist()), make_pen(color, 2.5, style))
        for end in endpoints:
            overlays.draw_dot(painter, end, 5, colors.card, color)


def create_gesture(diagram: DiagramHost, event: QMouseEvent) -> Gesture | None:
    position, modifiers, editor = event.position(), event.modifiers(), diagram.editor
    if event.button() == Qt.MouseButton.MiddleButton or modifiers & Qt.KeyboardModifier.AltModifier:
        return Pan(diagram, position)
    hit = hit_test(diagram.network_layout, position, editor.link)
    extends = bool(modifiers & (Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.ControlModifier))
    if extends and hit.unit is not None:
        others = [unit_id for unit_id in editor.units if unit_id != hit.unit]
        editor.select_units(others if hit.unit in editor.units else [*others, hit.unit])
        return None
    if extends or hit == HitResult():
        return RubberBand(diagram, position, extends)
    if hit.anchor:
        return Connect(diagram, position, *hit.anchor, hit.parameter)
    if hit.parameter:
        return DragParameter(diagram, position, hit.parameter)
    assert hit.unit is not None
    return MoveUnits(diagram, position, hit.unit)


def begin_link(diagram: DiagramHost, moves_start: bool = False) -> None:
    """Start a link from the selected unit, or move an end of the selected link, without a mouse drag."""
    link, units = diagram.editor.link, diagram.editor.units
    if link and link.source is not None:
        anchor, target_id = (link.target, link.source) if moves_start else (link.source, link.target)
    elif units:
        anchor = target_id = units[-1]
    else:
        return
    is_outgoing = not moves_start
    gesture = Connect(diagram, diagram.network_layout.get_port(anchor, is_outgoing), anchor, is_outgoing, link)
    gesture.has_started = True
    gesture.position = gesture.origin + QPointF(28 if is_outgoing else -28, 0)
    gesture.set_target(target_id)
    diagram.widget.setFocus()
    diagram.begin_gesture(gesture, is_dragging=False)
