"""The diagram widget: paints the network and dispatches input events to gestures and actions."""

from collections.abc import Callable, Iterable
from functools import partial

from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QContextMenuEvent,
    QFocusEvent,
    QImage,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
)
from PySide6.QtWidgets import QMenu, QSizePolicy, QWidget

from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.memo import Memo
from perceptron_lab.gui.base.painting import ANTIALIASING, get_pixel_ratio, render_image
from perceptron_lab.gui.core.commands import Command
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.plotting.zoom_gestures import parse_zoom_event
from perceptron_lab.gui.views.diagram import blocks, image_blocks, key_bindings, menus, overlays
from perceptron_lab.gui.views.diagram.actions import DiagramActions
from perceptron_lab.gui.views.diagram.gestures import Gesture, create_gesture
from perceptron_lab.gui.views.diagram.headers import HEADER_HEIGHT, DiagramControls, get_button_visibility
from perceptron_lab.gui.views.diagram.hit_testing import HitResult, hit_test
from perceptron_lab.gui.views.diagram.inline_field import InlineField
from perceptron_lab.gui.views.diagram.layout import NetworkLayout, measure_names
from perceptron_lab.gui.views.diagram.playback.player import Player
from perceptron_lab.gui.views.diagram.playback.pulses import HighlightPulses
from perceptron_lab.gui.views.diagram.render_cache import HeatmapCache, LinkCache
from perceptron_lab.gui.views.diagram.rendering import paint_units_and_labels
from perceptron_lab.gui.views.diagram.scene import DiagramScene, render_blank_heatmaps
from perceptron_lab.insight.geometry.heatmaps import get_values_key
from perceptron_lab.insight.images import get_images
from perceptron_lab.translation import _

_MAX_ZOOM = 16


class Diagram(View):
    graph_requested = Signal()  # For the computational graph of the selected neuron.
    refreshes_while_hidden = True

    gesture: Gesture | None = None

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.setAccessibleName(_("Network diagram"))
        self.setMouseTracking(True)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.player = Player(self, document)
        self.player.viewport_changed.connect(self._update_layout)
        self.editor = DiagramActions(self)
        self.controls = DiagramControls(self)
        self.inputs_button, self.headers = self.controls.inputs, self.controls.headers
        self.inline_field = InlineField(self)
        self.is_dragging = False  # Whether a mouse release ends the gesture.
        self._zoom, self._pan = 1.0, QPointF()
        self.network_layout = NetworkLayout.from_experiment(document.experiment, self._get_viewport())
        self.heatmaps = HeatmapCache(self, document)
        self._link_cache, self._foreground_cache = LinkCache(self), Memo[QImage]()
        self._hit, self._flagged_ids = HitResult(), frozenset[int]()
        self._selection = document.selection
        self._controls_key: object = None  # The state that the controls were last arranged for.
        self.hint = ""  # Describes the hovered item.
        self.flow = HighlightPulses(self)

    def minimumSizeHint(self) -> QSize:
        return QSize(280, 140)

    def create_commands(self) -> list[Command]:
        return [*menus.build_commands(self), self.player.create_command()]

    @property
    def widget(self) -> QWidget:
        return self

    @property
    def has_parts(self) -> bool:
        """Whether gates are offered. A lesson step that hides Parts also hides them from the menus."""
        return "parts" not in self.document.permissions.hidden_ids

    def flag_units(self, ids: Iterable[int]) -> None:
        if (flagged_ids := frozenset(ids)) != self._flagged_ids:
            self._flagged_ids = flagged_ids
            self.update()

    def get_state_key(self) -> object:
        document, experiment = self.document, self.document.experiment
        content_key = (
            get_values_key(experiment),
            experiment.positions,
            experiment.arrangement,
            get_button_visibility(document),
        )
        return content_key, document.selection, document.options, document.is_changing, document.permissions

    def refresh_view(self) -> None:
        experiment, selection = self.document.experiment, self.document.selection
        is_rewired = not experiment.network.has_same_structure(self.network_layout.network)
        layout_key = self.network_layout.positions, self.network_layout.name_widths, self.network_layout.images
        previous_key = self._controls_key
        self._controls_key = get_button_visibility(self.document), self.document.permissions, experiment.arrangement
        is_layout_stale = (experiment.positions, measure_names(experiment), get_images(experiment)) != layout_key
        if is_rewired or is_layout_stale or previous_key != self._controls_key:
            self._update_layout()
        if is_rewired:  # The hovered or dragged item may no longer exist.
            self._hit, self.hint = HitResult(), ""
            self.inline_field.close_editor()
            self.cancel_gesture()
        self.flow.set_highlight(self.network_layout, selection.highlight)
        is_same, self._selection = selection == self._selection, selection
        # Only labels and rings can overlap the headers; skip repainting the buttons otherwise.
        skips_headers = is_same and not (self.network_layout.labels or selection.link or selection.highlight)
        self.update(self.rect().adjusted(0, HEADER_HEIGHT * skips_headers, 0, 0))

    def _build_scene(self, ratio: float) -> DiagramScene:
        document, layout = self.document, self.network_layout
        hides_values = document.permissions.hides_values
        heatmaps = render_blank_heatmaps(layout) if hides_values else self.heatmaps.get_images(layout, ratio)
        return DiagramScene(
            document.experiment,
            layout,
            heatmaps,
            document.selection,
            document.options,
            self._flagged_ids,
            self._hit.parameter,
            self._hit.unit,
            hides_values=hides_values,
            is_coarse=document.is_changing or not (hides_values or self.heatmaps.is_full_resolution),
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, is_moving = QPainter(self), self.document.is_changing
        if self.player.playback:
            painter.setRenderHints(ANTIALIASING)
            self.player.paint_frame(painter, self._hit.parameter or self._hit.unit)
            self._paint_overlays(painter)
            return
        ratio = get_pixel_ratio(painter)
        scene = self._build_scene(ratio)
        if self._zoom > 1:
            painter.fillRect(self.rect(), QColor(theme.get_theme().card))
            painter.setClipRect(scene.layout.viewport)
        self._link_cache.paint_cached(painter, scene, is_moving)
        painter.setRenderHints(ANTIALIASING)
        self.flow.paint_dots(painter)
        has_ports = not self.document.permissions.check_locks("wiring")
        paint_foreground = partial(paint_units_and_labels, scene=scene, shows_ports=has_ports)
        if self.flow.dots and not is_moving:  # Only the dots move, so the foreground is cached.
            render = partial(render_image, self.size(), ratio, paint_foreground)
            key = scene, has_ports, ratio, theme.get_theme()
            painter.drawImage(0, 0, self._foreground_cache.get_or_compute(key, render))
        else:
            paint_foreground(painter)
        self._paint_overlays(painter)

    def _paint_overlays(self, painter: QPainter) -> None:
        """Paint the handles, gesture preview, hints and focus frame, which exports omit."""
        document, layout = self.document, self.network_layout
        for link in filter(None, {document.selection.link, self._hit.parameter}):
            for handle in layout.get_handles(link):
                overlays.draw_dot(painter, handle, 4, theme.get_theme().card, theme.get_theme().accent)
        if not (self.gesture or self.player.playback):
            image_blocks.paint_magnified_tile(painter, document.experiment.network, layout, self._hit.unit)
        if self.gesture and self.gesture.has_started:
            self.gesture.paint_preview(painter)
            if not self.is_dragging:
                overlays.paint_hint(painter, layout.viewport, self.gesture.get_prompt())
        elif not layout.network.neurons:
            overlays.paint_placeholder(painter, layout, self.has_parts)
        elif self.hint:
            overlays.paint_hint(painter, layout.viewport, self.hint)
        if self.hasFocus() and document.active_unit is None:  # Otherwise the selection indicates the focus.
            overlays.paint_focus(painter, layout.viewport)

    # Zoom and pan

    def _get_viewport(self) -> QRectF:
        return self.player.shrink_viewport(QRectF(self.rect()).adjusted(0, HEADER_HEIGHT + 2, 0, -2))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._update_layout()

    def _update_layout(self) -> None:
        experiment, viewport = self.document.experiment, self._get_viewport()
        overflow = viewport.size() * (self._zoom - 1)
        self._pan = QPointF(
            min(max(self._pan.x(), -overflow.width()), 0), min(max(self._pan.y(), -overflow.height()), 0)
        )
        area = QRectF(viewport.topLeft() + self._pan, viewport.size() * self._zoom)
        self.network_layout = NetworkLayout.from_experiment(experiment, area, viewport)
        self.controls.arrange_buttons(self.network_layout)
        self.player.set_layout(self.network_layout)
        self.flow.set_highlight(self.network_layout, self.document.selection.highlight)
        self.update()

    def zoom_and_pan(self, factor: float, pivot: QPointF, offset: QPointF) -> None:
        zoom, corner = min(max(self._zoom * factor, 1), _MAX_ZOOM), self._get_viewport().topLeft()
        self._pan = pivot - corner + (corner + self._pan - pivot) * (zoom / self._zoom) + offset
        self._zoom = zoom
        self._update_layout()

    def reset_zoom(self) -> None:
        self.zoom_and_pan(0, QPointF(), QPointF())

    def reveal_unit(self, unit_id: int) -> None:
        box, viewport = self.network_layout.get_box(unit_id), self.network_layout.viewport
        if not viewport.contains(box):
            self.zoom_and_pan(1, QPointF(), viewport.center() - box.center())
        self.setAccessibleDescription(self.document.experiment.names[unit_id])
        self.update()

    def get_popup_position(self, unit_id: int | None = None) -> QPointF:
        """Return the anchor point for a popup about `unit_id` (default: the active unit)."""
        unit_id = self.document.active_unit if unit_id is None else unit_id
        if unit_id is None or unit_id not in self.network_layout.network.locations:
            return self.network_layout.viewport.center()
        box = self.network_layout.get_box(unit_id)
        return QPointF(box.center().x(), box.bottom())

    # Gestures

    def begin_gesture(self, gesture: Gesture | None, is_dragging: bool = True) -> None:
        self.cancel_gesture()
        self.gesture, self.is_dragging = gesture, is_dragging
        self.update()

    def update_gesture(self, point: QPointF) -> None:
        if gesture := self.gesture:
            gesture.track_pointer(point)
            self.setCursor(gesture.cursor if gesture.has_started else self._hit.cursor)
            self.update()

    def finish_gesture(self) -> None:
        if gesture := self._take_gesture():
            (gesture.on_end if gesture.has_started else gesture.on_click)()

    def cancel_gesture(self) -> None:
        if (gesture := self._take_gesture()) and gesture.has_started:
            gesture.on_cancel()

    def _take_gesture(self) -> Gesture | None:
        gesture, self.gesture = self.gesture, None
        self.unsetCursor()
        self.update()
        return gesture

    # Events

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.RightButton:
            self.cancel_gesture()
        elif not self.gesture:
            self.begin_gesture(create_gesture(self, event))
        elif not self.is_dragging:
            self.update_gesture(event.position())
            self.finish_gesture()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.gesture:
            self.update_gesture(event.position())
        else:
            layout, point = self.network_layout, event.position()
            self._set_hover(hit_test(layout, point, self.editor.link), blocks.get_hint_at(layout, point))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self.is_dragging:
            self.finish_gesture()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton or event.modifiers():
            return
        self.cancel_gesture()
        hit = hit_test(self.network_layout, event.position(), self.editor.link)
        if hit.parameter:
            self.editor.edit_parameter(hit.parameter)
        elif hit.unit is not None:
            self.editor.rename_unit()
        else:
            self.reset_zoom()

    def leaveEvent(self, event: QEvent) -> None:
        self._set_hover(HitResult())

    def _set_hover(self, hit: HitResult, hint: str = "") -> None:
        self.setCursor(hit.cursor)
        if (hit, hint) != (self._hit, self.hint):
            self._hit, self.hint = hit, hint
            self.update()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self.cancel_gesture()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if event.reason() != QContextMenuEvent.Reason.Mouse:
            self.show_menu()
            return
        unit_id, parameter, _anchor = hit_test(self.network_layout, QPointF(event.pos()), self.editor.link)
        if parameter and parameter.source is None:
            unit_id, parameter = parameter.target, None
        if unit_id not in self.editor.units:
            self.document.update_selection(units=() if unit_id is None else (unit_id,), link=parameter)
        fill = menus.fill_canvas_menu if unit_id is None and not parameter else menus.fill_context_menu
        self.open_menu(partial(fill, self), QPointF(event.pos()))

    def request_graph(self) -> None:
        self.graph_requested.emit()

    def show_menu(self) -> None:
        self.open_menu(partial(menus.fill_context_menu, self), self.get_popup_position())

    def open_menu(self, fill: Callable[[QMenu], None], point: QPointF) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        fill(menu)
        menu.popup(self.mapToGlobal(point.toPoint()))

    def event(self, event: QEvent) -> bool:
        is_key_event = event.type() in (QEvent.Type.KeyPress, QEvent.Type.ShortcutOverride) and self.hasFocus()
        if is_key_event and isinstance(event, QKeyEvent) and (action := key_bindings.find_key_action(self, event)):
            event.accept()  # Accepting ShortcutOverride takes priority over the menu shortcuts.
            if event.type() == QEvent.Type.KeyPress:
                action()
            return True
        if not self.gesture and (transform := parse_zoom_event(event, QRectF(self.rect()).center())):
            self.zoom_and_pan(*transform)
            event.accept()
            return True
        return super().event(event)
