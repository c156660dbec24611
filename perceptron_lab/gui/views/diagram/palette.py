from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QMouseEvent, QPainter

from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import draw_icon, draw_text, make_centered_rect
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.views.diagram.part_drop import INPUT, LAYER, NEURON, PARTS, DropPart, add_part, get_part_title
from perceptron_lab.gui.views.diagram.view import Diagram
from perceptron_lab.gui.widgets.buttons import Button
from perceptron_lab.gui.widgets.disabling import set_disabled_reason
from perceptron_lab.gui.widgets.labels import create_heading
from perceptron_lab.gui.widgets.layouts import build_vbox, create_grid
from perceptron_lab.translation import _

_BUTTON_SIZE, _ICON_SIZE = QSize(44, 43), 24


class PartButton(Button):
    """A button that keeps the mouse grab during a drag and forwards the events to the diagram."""

    def __init__(self, diagram: Diagram, part: str, height: int = 26) -> None:
        tooltip = _("Drag onto the network, or click to add")
        super().__init__(get_part_title(part), lambda: add_part(diagram, part), tooltip=tooltip, height=height)
        self._diagram, self._part = diagram, part
        self.setAccessibleName(_("Add part: {part}").format(part=get_part_title(part)))
        self.setCursor(Qt.CursorShape.OpenHandCursor)

    def minimumSizeHint(self) -> QSize:
        return QSize(30, self.sizeHint().height())

    def _map_to_diagram(self, event: QMouseEvent) -> QPointF:
        return self._diagram.mapFromGlobal(event.globalPosition())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._diagram.show_requested.emit()
            self._diagram.begin_gesture(DropPart(self._diagram, self._map_to_diagram(event), self._part))
            self.setCursor(Qt.CursorShape.ClosedHandCursor)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        # Movement inside the button still counts as a click.
        gesture = self._diagram.gesture
        is_outside = not self.rect().contains(event.position().toPoint())
        if isinstance(gesture, DropPart) and (gesture.has_started or is_outside):
            self._diagram.update_gesture(self._map_to_diagram(event))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.setCursor(Qt.CursorShape.OpenHandCursor)
            self._diagram.finish_gesture()


class IconPartButton(PartButton):
    """A part button with an icon, which distinguishes a gate from the dataset tile of the same name."""

    def __init__(self, diagram: Diagram, part: str) -> None:
        super().__init__(diagram, part, _BUTTON_SIZE.height())
        self.setProperty("kind", "part")

    def sizeHint(self) -> QSize:
        return _BUTTON_SIZE

    def paint_content(self, painter: QPainter) -> None:
        colors = theme.get_theme()
        painter.setOpacity(1 if self.isEnabled() else 0.4)
        icon_rect = make_centered_rect(QPointF(self.width() // 2, 15), _ICON_SIZE, _ICON_SIZE)
        draw_icon(painter, f"part-{self._part.lower()}", icon_rect, colors.muted)
        draw_text(painter, QRectF(0, 26, self.width(), 14), self.text(), colors.text, theme.get_font(11))


class PartsPalette(View):
    def __init__(self, diagram: Diagram) -> None:
        super().__init__(diagram.document)
        self.buttons = {part: IconPartButton(diagram, part) for part in PARTS}
        layout = create_grid(4, 4)
        order = (NEURON, LAYER, INPUT, "NOT", "AND", "OR", "NAND", "NOR")
        for i, part in enumerate(order):
            layout.addWidget(self.buttons[part], *divmod(i, 4))
        self.setLayout(build_vbox(create_heading(_("Parts · drag in")), layout, spacing=5))

    def get_state_key(self) -> object:
        return self.document.permissions

    def refresh_view(self) -> None:
        permissions = self.document.permissions
        for part, button in self.buttons.items():
            reason = permissions.check_input_edit() if part == INPUT else permissions.check_resizing()
            set_disabled_reason(reason, button)
