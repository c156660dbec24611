from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence

from perceptron_lab.gui.views.diagram.gestures import Connect, DiagramHost
from perceptron_lab.gui.widgets.keys import ARROWS, ENTER
from perceptron_lab.network.model import Network

Key, Modifier, StandardKey = Qt.Key, Qt.KeyboardModifier, QKeySequence.StandardKey


def find_key_action(diagram: DiagramHost, event: QKeyEvent) -> Callable[[], object] | None:
    editor, key, modifiers = diagram.editor, event.key(), event.modifiers() & ~Modifier.KeypadModifier
    if diagram.gesture:
        return _find_gesture_action(diagram, key)
    if key in ARROWS:
        dx, dy = ARROWS[key]
        if modifiers == Modifier.AltModifier:
            return partial(editor.nudge_selection, dx, dy)
        if modifiers == Modifier.ControlModifier:
            return partial(diagram.zoom_and_pan, 1, QPointF(), QPointF(dx, dy) * -60)
        return partial(_move_selection, diagram, dx, dy, modifiers == Modifier.ShiftModifier)
    for sequence, action in (
        (StandardKey.Copy, editor.copy_neurons),
        (StandardKey.Cut, editor.cut_neurons),
        (StandardKey.SelectAll, editor.select_all),
    ):
        if event.matches(sequence):
            return action
    if event.matches(StandardKey.Paste) and editor.owns_clipboard():
        return editor.paste_neurons
    if (key, modifiers) == (Key.Key_0, Modifier.ControlModifier):
        return diagram.reset_zoom
    if (key, modifiers) == (Key.Key_F10, Modifier.ShiftModifier):
        return diagram.show_menu
    if modifiers != Modifier.NoModifier:
        return None
    if key in (Key.Key_Delete, Key.Key_Backspace):
        return editor.delete_selection
    if key == Key.Key_Escape:
        return editor.select_parent
    return editor.edit_parameter if key in ENTER else None


def _find_gesture_action(diagram: DiagramHost, key: int) -> Callable[[], object]:
    """Return the action of `key` during a gesture. Unbound keys are consumed, to prevent edits."""
    gesture = diagram.gesture
    if key == Key.Key_Escape:
        return diagram.cancel_gesture
    if isinstance(gesture, Connect) and not diagram.is_dragging:
        if key in ENTER:
            return diagram.finish_gesture if gesture.has_other_end else gesture.request_other_end
        if key in ARROWS:
            start = gesture.anchor if gesture.target_id is None else gesture.target_id
            unit_id = find_neighbor(diagram.editor.network, start, *ARROWS[key])
            return partial(_set_link_target, diagram, gesture, unit_id)
    return diagram.widget.update


def _set_link_target(diagram: DiagramHost, gesture: Connect, unit_id: int) -> None:
    gesture.set_target(unit_id)
    diagram.reveal_unit(unit_id)


def _move_selection(diagram: DiagramHost, dx: int, dy: int, extends: bool) -> None:
    editor, start = diagram.editor, diagram.document.active_unit
    unit_id = editor.network.inputs[0].id if start is None else find_neighbor(editor.network, start, dx, dy)
    editor.select_units([*(other_id for other_id in editor.units if extends and other_id != unit_id), unit_id])
    diagram.reveal_unit(unit_id)


def find_neighbor(network: Network, unit_id: int, dx: int, dy: int) -> int:
    layer_index, index = network.locations[unit_id]
    columns = [units for units in network.layer_units if units]
    units = columns[min(max(layer_index + dx, 0), len(columns) - 1)]
    return units[min(max(index + dy, 0), len(units) - 1)].id
