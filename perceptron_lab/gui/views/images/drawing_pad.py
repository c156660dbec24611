"""A surface to draw on, with the pointer or the keyboard."""

from PIL import Image
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPolygonF
from PySide6.QtWidgets import QWidget

from perceptron_lab.data.images.dataset import ImageShape
from perceptron_lab.gui.base import painting, theme
from perceptron_lab.gui.plotting.images import fit_image
from perceptron_lab.gui.widgets.keys import ARROWS
from perceptron_lab.translation import _

_PEN_WIDTH, _KEY_STEP = 0.075, 1 / 16  # Fractions of the pad's side.
_PICTURE_SIDE = 112
_EXAMPLE_STROKE = ((0.27, 0.24), (0.72, 0.22), (0.58, 0.5), (0.47, 0.84))  # A 7.
_ERASE_KEYS = (Qt.Key.Key_Backspace, Qt.Key.Key_Delete)


class DrawingPad(QWidget):
    """`strokes` are polylines in the unit square."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.strokes: list[list[QPointF]] = []
        self.shape = ImageShape(1, 1)
        self.is_selected = True  # Whether the other views show these strokes.
        self._cursor = QPointF(0.5, 0.25)
        self._is_pen_down = self._shows_cursor = False
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setAccessibleName(_("Drawing pad"))
        self.setAccessibleDescription(_("Arrow keys move the pen, and draw with Shift. Backspace removes a stroke."))

    @property
    def box(self) -> QRectF:
        return fit_image(self.shape, QRectF(self.rect()).adjusted(1, 1, -1, -1))

    def remove_stroke(self) -> None:
        self._set_strokes(self.strokes[:-1])

    def clear_strokes(self) -> None:
        self._set_strokes([])

    def draw_example(self) -> None:
        self._set_strokes([[QPointF(*point) for point in _EXAMPLE_STROKE]])

    def _set_strokes(self, strokes: list[list[QPointF]]) -> None:
        self.strokes, self._is_pen_down = strokes, False
        self.update()
        self.changed.emit()

    def render_picture(self) -> Image.Image:
        """Return the strokes in white on black."""
        size = fit_image(self.shape, QRectF(0, 0, _PICTURE_SIDE, _PICTURE_SIDE)).size().toSize()
        image = QImage(max(1, size.width()), max(1, size.height()), QImage.Format.Format_RGBX8888)
        image.fill(Qt.GlobalColor.black)
        margin = _PEN_WIDTH * min(image.width(), image.height())  # A clear border identifies the background.
        with painting.create_painter(image) as painter:
            self._paint_strokes(painter, QRectF(image.rect()).adjusted(margin, margin, -margin, -margin), "white")
        return Image.frombytes("RGB", (image.width(), image.height()), bytes(image.constBits()), "raw", "RGBX")

    def _paint_strokes(self, painter: QPainter, box: QRectF, color: str) -> None:
        painter.setPen(painting.make_pen(color, _PEN_WIDTH * min(box.width(), box.height())))
        for stroke in self.strokes:
            points = [_map_to_box(point, box) for point in stroke]
            painter.drawPoint(points[0])
            painter.drawPolyline(QPolygonF(points))

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, colors, box = painting.create_painter(self), theme.get_theme(), self.box
        border = painting.make_pen(colors.accent if self.hasFocus() else colors.border, 1.5)
        painting.draw_rounded_rect(painter, box, 12, colors.raised, border)
        painter.setClipRect(box)
        self._paint_strokes(painter, box, colors.text if self.is_selected else colors.faint)
        if self._shows_cursor and self.hasFocus():
            center, radius = _map_to_box(self._cursor, box), _PEN_WIDTH * box.width() / 2 + 2
            painting.draw_circle(painter, center, radius, painting.NO_BRUSH, painting.make_pen(colors.accent, 2))
        if not self.strokes:
            painting.draw_icon(painter, "draw", painting.make_centered_rect(box.center(), 30, 30), colors.faint)
            text = _("Shift + arrow keys draw") if self._shows_cursor else _("Draw here")
            line = painting.make_centered_rect(box.center() + QPointF(0, 32), box.width() - 8, 20)
            painting.draw_text(painter, line, text, colors.muted, theme.get_font())

    def _move_pen(self, point: QPointF, is_down: bool) -> None:
        """Move the pen to `point`. If `is_down`, draw on the way there."""
        start, self._cursor = self._cursor, QPointF(min(max(point.x(), 0), 1), min(max(point.y(), 0), 1))
        if is_down and not self._is_pen_down:
            self.strokes.append([start])
        self._is_pen_down = is_down
        self.update()
        if is_down:
            self.strokes[-1].append(self._cursor)
            self.is_selected = True
            self.changed.emit()

    def _map_from_event(self, event: QMouseEvent) -> QPointF:
        offset = event.position() - self.box.topLeft()
        return QPointF(offset.x() / self.box.width(), offset.y() / self.box.height())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._shows_cursor = False
        if event.button() == Qt.MouseButton.LeftButton:
            self._move_pen(self._map_from_event(event), is_down=False)
            self._move_pen(self._cursor, is_down=True)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            self._move_pen(self._map_from_event(event), is_down=True)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._is_pen_down = False

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent):
            if event.type() == QEvent.Type.ShortcutOverride and event.key() in (*ARROWS, *_ERASE_KEYS):
                event.accept()  # Takes priority over the menu shortcuts.
                return True
            if event.type() == QEvent.Type.KeyRelease and event.key() == Qt.Key.Key_Tab:  # The focus just arrived.
                self._shows_cursor = True
                self.update()
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ARROWS:
            self._shows_cursor, is_down = True, bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            self._move_pen(self._cursor + QPointF(*ARROWS[event.key()]) * _KEY_STEP, is_down)
        elif event.key() in _ERASE_KEYS:
            (self.remove_stroke if event.key() == Qt.Key.Key_Backspace else self.clear_strokes)()
        else:
            super().keyPressEvent(event)


def _map_to_box(point: QPointF, box: QRectF) -> QPointF:
    return box.topLeft() + QPointF(point.x() * box.width(), point.y() * box.height())
