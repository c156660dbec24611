"""Keyboard equivalents of the plot's mouse gestures."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QKeyEvent

from perceptron_lab.arrays import Floats
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.plotting.axes import PlotTransform, to_array
from perceptron_lab.gui.plotting.markers import find_nearest_row, find_visible_rows
from perceptron_lab.gui.views.plane.gestures import nudge_line, select_point
from perceptron_lab.gui.views.plane.scene import PlotScene
from perceptron_lab.gui.views.plane.strokes import begin_stroke
from perceptron_lab.gui.widgets.keys import ARROWS, ENTER_OR_SPACE
from perceptron_lab.insight.geometry.decision_lines import find_line_units
from perceptron_lab.insight.geometry.input_slice import project_dataset
from perceptron_lab.translation import _

Key = Qt.Key
_PAGE_KEYS: dict[int, int] = {Key.Key_PageUp: -1, Key.Key_PageDown: 1}
_PAN_STEP, _PROBE_STEP = 30, 10  # Pixels.


def get_key_hints() -> list[str]:
    return [
        _("Shift+↑↓ slides the line, and Shift+←→ turns it"),
        _("Page Down takes the next line"),
        _("Space picks a place, and the arrows move it"),
    ]


def handle_key(
    event: QKeyEvent, document: Document, scene: PlotScene, transform: PlotTransform, pan: Callable[[QPointF], None]
) -> bool:
    """Return whether `event` was handled."""
    key, tool = event.key(), document.options.tool
    position = None if scene.probe is None else transform.to_screen(scene.probe)
    has_shift = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
    if key in ARROWS:
        x, y = ARROWS[key]
        if has_shift and tool and position is not None:
            _apply_stroke(document, scene, transform, position, position + _PROBE_STEP * np.array([x, y]))
        if has_shift and not tool:
            if scene.line_unit is None:
                _select_next_line(document, scene, 1)
            elif not (x and scene.is_curve):
                nudge_line(document, transform, scene.line_unit, -y, x)
        elif position is None:
            pan(QPointF(x, y) * -_PAN_STEP)
        else:
            moved = transform.to_rounded_data(position + _PROBE_STEP * np.array([x, y]))
            current = scene.input_slice.to_points(np.array([scene.selection.point]))[0]
            select_point(document, np.where([x, y], moved, current))
    elif key in _PAGE_KEYS:
        _select_next_line(document, scene, _PAGE_KEYS[key])
    elif key in ENTER_OR_SPACE:
        if position is None or not len(find_visible_rows(position[None], transform.box)):
            select_point(document, transform.to_rounded_data(to_array(transform.box.center())))
        elif tool:
            _apply_stroke(document, scene, transform, position, None)
    elif key == Key.Key_Escape and tool:
        document.set_options(tool=None)
    elif key == Key.Key_Escape:
        document.update_selection(point=None, row=None, marked_rows=frozenset())
    else:
        return False
    return True


def _select_next_line(document: Document, scene: PlotScene, offset: int) -> None:
    if ids := find_line_units(scene.experiment):
        index = 0 if scene.line_unit is None else ids.index(scene.line_unit) + offset
        document.update_selection(units=(ids[index % len(ids)],), link=None)


def _apply_stroke(
    document: Document, scene: PlotScene, transform: PlotTransform, start: Floats, end: Floats | None
) -> None:
    """Apply the drawing tool from `start` to `end`, or as a click if `end` is None."""
    positions = transform.to_screen(project_dataset(scene.experiment.data, scene.input_slice))
    stroke = begin_stroke(document, transform, start, find_nearest_row(positions, transform, start))
    if end is None:
        stroke.on_click()
    else:
        stroke.on_move(end)
    stroke.on_end()
