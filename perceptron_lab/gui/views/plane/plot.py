"""The interactive input plane. It delegates input to gestures and painting to PlotRenderer."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, QSize, Qt, QTimer
from PySide6.QtGui import QColor, QFocusEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QSizePolicy

from perceptron_lab.arrays import Floats
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import ANTIALIASING, NO_BRUSH, make_pen
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.options import POINT
from perceptron_lab.gui.core.side_effects import show_side_effects
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.plotting import markers
from perceptron_lab.gui.plotting.axes import PlotTransform, to_array
from perceptron_lab.gui.plotting.zoom_gestures import parse_zoom_event
from perceptron_lab.gui.views.plane import keyboard, overlays, rule_step
from perceptron_lab.gui.views.plane.drawing_toolbar import DrawingToolbar
from perceptron_lab.gui.views.plane.gestures import Gesture, LineDrag, Pan, ProbeDrag, select_point
from perceptron_lab.gui.views.plane.hit_testing import HitResult, hit_test
from perceptron_lab.gui.views.plane.readout import format_readout, paint_readout
from perceptron_lab.gui.views.plane.renderer import PlotRenderer
from perceptron_lab.gui.views.plane.scene import PlotScene
from perceptron_lab.gui.views.plane.strokes import BRUSH_RADIUS, PointDrag, begin_stroke
from perceptron_lab.gui.views.plane.viewport import Viewport
from perceptron_lab.gui.widgets.buttons import Button
from perceptron_lab.gui.widgets.keys import is_keyboard_focus
from perceptron_lab.insight.geometry.heatmaps import get_values_key
from perceptron_lab.insight.geometry.separability import SeparabilityResult
from perceptron_lab.translation import _

_IDLE_MS, _DRAG_THRESHOLD = 150, 4


class PlanePlot(View):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.setAccessibleName(_("Input plane"))
        self.setAccessibleDescription(". ".join(keyboard.get_key_hints()))
        self.setMouseTracking(True)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self._viewport, self._renderer = Viewport(document.experiment.data, document.input_slice), PlotRenderer()
        self._overlap_proof: SeparabilityResult | None = None
        self._pointer: QPointF | None = None
        self._gesture: Gesture | None = None
        self._press_position, self._has_dragged, self._shows_keys = QPointF(), False, False
        self._before_press, self._shows_focus = document.experiment, False
        self._render_key = document.experiment, theme.get_theme()
        # The plot is rendered at draft quality while this timer is active.
        self._idle_timer = QTimer(self, singleShot=True, interval=_IDLE_MS)
        self._idle_timer.timeout.connect(self.update)
        self.fit_button = Button(_("Fit"), self.fit_view, icon="fit", tooltip=_("Show all the data"), height=26)
        self.drawing_toolbar = DrawingToolbar(document)
        for child in (self.fit_button, self.drawing_toolbar):
            child.setParent(self)
            child.hide()
        self.drawing_toolbar.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)
        self.drawing_toolbar.setCursor(Qt.CursorShape.ArrowCursor)
        document.opened.connect(self.fit_view)

    def minimumSizeHint(self) -> QSize:
        return QSize(200, 100)

    def get_state_key(self) -> object:
        document = self.document
        content = get_values_key(document.experiment), document.experiment.rule_step, document.pinned, document.score
        return content, document.input_slice, replace(document.selection, highlight=None), document.options

    def refresh_view(self) -> None:
        self._viewport.set_data(self.document.experiment.data, self.document.input_slice)
        self.drawing_toolbar.move(round(self.transform.box.left()) + 6, 8)
        self.drawing_toolbar.setVisible(self.document.options.tool is not None)
        self.fit_button.setVisible(not self._viewport.is_fitted(self.transform))
        previous_key, self._render_key = self._render_key, (self.document.experiment, theme.get_theme())
        if previous_key != self._render_key:
            self._idle_timer.start()
        self.update()

    def set_overlap_proof(self, result: SeparabilityResult | None) -> None:
        self._overlap_proof = result
        self.update()

    @property
    def scene(self) -> PlotScene:
        return PlotScene.from_document(self.document, self._overlap_proof)

    @property
    def transform(self) -> PlotTransform:
        area = overlays.subtract_caption(QRectF(self.rect()), self.document.input_slice)
        return PlotTransform.from_area(area, self._viewport.bounds, self.scene.axis_names[1])

    @property
    def positions(self) -> Floats:
        return self._renderer.get_positions(self.scene, self.transform)

    @property
    def plane_caption(self) -> str:
        return self._renderer.get_caption(self.scene)

    def hit_test(self, position: QPointF) -> HitResult:
        return hit_test(self.scene, self.transform, self.positions, to_array(position))

    @property
    def readout(self) -> list[str]:
        """The lines of text for the point under the pointer."""
        scene, transform, pointer = self.scene, self.transform, self._pointer
        if pointer is None or self.document.options.tool or not transform.box.contains(pointer):
            return []
        row = markers.find_nearest_row(self.positions, transform, to_array(pointer))
        point = transform.to_rounded_data(to_array(pointer))
        x = scene.input_slice.to_rows(point[None])[0] if row is None else scene.experiment.data.inputs[row]
        tie = scene.describe_tie(x)
        return format_readout(scene.experiment, scene.input_slice, x, row, scene.output) + [tie] * bool(tie)

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, transform = QPainter(self), self.transform
        painter.fillRect(self.rect(), QColor(theme.get_theme().card))
        paint_step = partial(rule_step.paint_rule_step, painter, self.document, transform)
        self._renderer.paint_scene(painter, self.scene, transform, self.size(), self._idle_timer.isActive(), paint_step)
        painter.setRenderHints(ANTIALIASING)
        painter.setClipRect(transform.box)
        if self._shows_focus:
            painter.setPen(make_pen(theme.get_theme().accent, 2))
            painter.setBrush(NO_BRUSH)
            painter.drawRect(transform.box.adjusted(1, 1, -1, -1))
        if self._shows_keys:
            paint_readout(painter, keyboard.get_key_hints(), transform.box.bottomRight(), transform.box)
        if self._pointer is None:
            return
        if self.document.options.tool not in (None, POINT):
            markers.paint_ring(painter, self._pointer, BRUSH_RADIUS, theme.get_theme().muted)
        elif self._gesture is None and (lines := self.readout):
            paint_readout(painter, lines, self._pointer, transform.box)

    # Zoom and pan

    def fit_view(self) -> None:
        self._viewport.set_data(self.document.experiment.data, self.document.input_slice)
        self._viewport.fit_data()
        self.refresh_view()

    def move_camera(self, zoom: float, anchor: QPointF, shift: QPointF) -> None:
        self._viewport.zoom_and_pan(self.transform, zoom, anchor, shift)
        self._idle_timer.start()
        self.refresh_view()

    def event(self, event: QEvent) -> bool:
        if request := parse_zoom_event(event, QRectF(self.rect()).center()):
            if self._gesture is None:
                self.move_camera(*request)
            return True
        # Block shortcuts during a drag: Undo, for example, would invalidate the gesture.
        if event.type() == QEvent.Type.ShortcutOverride and self._gesture:
            event.accept()
            return True
        return super().event(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._pointer = None  # Resizing changes the data point under the pointer.
        self._idle_timer.start()
        self.fit_button.adjustSize()
        self.fit_button.move(self.transform.box.bottomRight().toPoint() - self.fit_button.rect().bottomRight())
        self.fit_button.move(self.fit_button.x() - 7, self.fit_button.y() - 7)

    # Keys

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self._shows_keys and event.key() not in (Qt.Key.Key_Shift, Qt.Key.Key_Tab):
            self._shows_keys = False
            self.update()
        before, pan = self.document.experiment, partial(self.move_camera, 1, QPointF())
        if self._gesture:
            if event.key() == Qt.Key.Key_Escape:
                self._pop_gesture().on_cancel()
                self.update()
        elif event.key() in (Qt.Key.Key_0, Qt.Key.Key_Home):
            self.fit_view()
        elif keyboard.handle_key(event, self.document, self.scene, self.transform, pan):
            self._shows_focus = True
            show_side_effects(self, before, self.document.experiment, self.rect().center())
            self.update()
        else:
            super().keyPressEvent(event)

    def focusInEvent(self, event: QFocusEvent) -> None:
        self._shows_keys = self._shows_focus = is_keyboard_focus(event)
        self.update()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._shows_keys = self._shows_focus = False
        self._pop_gesture().on_end()
        self.update()

    # Mouse

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._gesture is None and self.transform.box.contains(event.position()):
            self._press_position, self._has_dragged, self._shows_keys = event.position(), False, False
            self._before_press, self._shows_focus = self.document.experiment, False
            self._gesture = self._create_gesture(event.position(), event.button() == Qt.MouseButton.LeftButton)

    def _create_gesture(self, position: QPointF, is_left: bool) -> Gesture:
        document, transform, hit, pixel = self.document, self.transform, self.hit_test(position), to_array(position)
        if is_left and self.document.options.tool:
            return begin_stroke(document, transform, pixel, markers.find_nearest_row(self.positions, transform, pixel))
        if is_left and hit.can_move_row and hit.row is not None:
            return PointDrag(document, transform, hit.row)
        if is_left and hit.is_probe:
            return ProbeDrag(document, transform)
        if is_left and hit.unit_id is not None and hit.segment:
            return LineDrag(document, transform, hit.unit_id, hit.segment, pixel, hit.pivot)
        return Pan(pixel, partial(self.move_camera, 1, QPointF()))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._pointer = event.position()
        if self._gesture is None:
            tool = self.document.options.tool
            self.setCursor(Qt.CursorShape.CrossCursor if tool else self.hit_test(self._pointer).cursor)
        elif self._has_dragged or (self._pointer - self._press_position).manhattanLength() > _DRAG_THRESHOLD:
            self._has_dragged = True
            self._gesture.on_move(to_array(self._pointer))
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._gesture and not self._has_dragged and event.button() == Qt.MouseButton.LeftButton:
            self._gesture.on_click()
            if not self.document.options.tool:
                self._select_at(self._press_position)
        if self._gesture:
            anchor = event.position().toPoint() + QPoint(0, 12)
            show_side_effects(self, self._before_press, self.document.experiment, anchor)
        self._pop_gesture().on_end()
        self.update()

    def _select_at(self, position: QPointF) -> None:
        hit = self.hit_test(position)
        if hit.row is not None:
            self.document.update_selection(row=hit.row, point=None)
        elif hit.is_probe:
            self.document.update_selection(point=None)
        else:
            select_point(self.document, self.transform.to_rounded_data(to_array(position)))
            if hit.unit_id is not None:
                self.document.update_selection(units=(hit.unit_id,), link=None)

    def _pop_gesture(self) -> Gesture:
        gesture, self._gesture = self._gesture, None
        return gesture or Gesture()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.document.options.tool:
            self.mousePressEvent(event)
        else:
            self.fit_view()

    def leaveEvent(self, event: QEvent) -> None:
        self._pointer = None
        self.update()
