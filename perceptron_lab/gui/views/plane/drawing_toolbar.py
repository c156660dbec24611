"""The point drawing toolbar. It overlays the plot, so that the plot keeps its size."""

from functools import partial

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPaintEvent

from perceptron_lab.data import drawing
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import create_painter, draw_rounded_rect, make_pen
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.options import ERASE, POINT, RELABEL, SPRAY
from perceptron_lab.gui.core.side_effects import show_side_effects
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.plotting.markers import paint_marker
from perceptron_lab.gui.views.plane.strokes import edit_drawing
from perceptron_lab.gui.widgets.buttons import Button, IconButton
from perceptron_lab.gui.widgets.labels import format_tooltip
from perceptron_lab.gui.widgets.layouts import build_hbox
from perceptron_lab.translation import N_, _

MAX_CLASS_COUNT = 8
_TOOLS = {
    POINT: N_("Add or move a point"),
    SPRAY: N_("Spray points"),
    RELABEL: N_("Relabel points"),
    ERASE: N_("Erase points"),
}


class ClassChip(Button):
    def __init__(self, class_index: int) -> None:
        super().__init__(kind="quiet", height=22)
        self.class_index, self.is_new = class_index, False
        self.setCheckable(True)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        painter, color = create_painter(self), theme.get_theme().get_class_color(self.class_index)
        center = QRectF(self.rect()).center()
        if self.is_new:
            painter.setPen(make_pen(color, 2))
            for arm in (QPointF(4, 0), QPointF(0, 4)):
                painter.drawLine(center - arm, center + arm)
        else:
            paint_marker(painter, center, self.class_index, color, 5)


class DrawingToolbar(View):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.tools = {
            tool: IconButton(f"draw-{tool}", _(tip), partial(self._select_tool, tool)) for tool, tip in _TOOLS.items()
        }
        for button in self.tools.values():
            button.setCheckable(True)
        self.chips = [ClassChip(class_index) for class_index in range(MAX_CLASS_COUNT)]
        for chip in self.chips:
            chip.clicked.connect(partial(self._select_class, chip))
        self.clear_button = IconButton("draw-clear", _("Clear all points"), self._clear_points)
        done = partial(document.set_options, tool=None)
        self.done_button = IconButton("tick", _("Finish drawing"), done, kind="link")
        commands = self.clear_button, self.done_button
        layout = build_hbox(*self.tools.values(), 6, *self.chips, 6, *commands, spacing=0, margins=(3, 3, 3, 3))
        layout.setSizeConstraint(layout.SizeConstraint.SetFixedSize)
        self.setLayout(layout)

    def _clear_points(self) -> None:
        before, was_training = self.document.experiment, self.document.is_training
        edit_drawing(self.document, drawing.clear_points, _("Clear points"))
        if not was_training:  # A run that stops on an empty dataset shows its own message.
            show_side_effects(self.clear_button, before, self.document.experiment)

    def _select_tool(self, tool: str) -> None:
        self.document.set_options(tool=tool)
        self.refresh_view()  # A second click must not uncheck the button.

    def _select_class(self, chip: ClassChip) -> None:
        tool = self.document.options.tool
        self.document.set_options(tool=POINT if tool == ERASE else tool, drawn_class=chip.class_index)
        self.refresh_view()

    def get_state_key(self) -> object:
        return (self.document.options.tool, self.document.options.drawn_class, self.document.experiment.data.classes)

    def refresh_view(self) -> None:
        classes = self.document.experiment.data.classes
        for tool, button in self.tools.items():
            button.setChecked(tool == self.document.options.tool)
        for class_index, chip in enumerate(self.chips):
            chip.is_new = class_index >= len(classes)
            name = _("A new class") if chip.is_new else _("Class {label}").format(label=classes[class_index])
            chip.setAccessibleName(name)
            chip.setToolTip(format_tooltip(name))
            chip.setChecked(class_index == min(self.document.options.drawn_class, len(classes)))
            chip.setVisible(class_index <= len(classes))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, colors = create_painter(self), theme.get_theme()
        box = QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5)
        draw_rounded_rect(painter, box, 9, colors.card, make_pen(colors.border))
