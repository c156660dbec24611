"""The control of the hidden layers, "− 2 hidden layers +", and the parameter count."""

from functools import partial

from PySide6.QtCore import QEvent, QObject, QPointF

from perceptron_lab.experiment import edits, graph_edits
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.views.diagram.headers import HEADER_HEIGHT
from perceptron_lab.gui.views.diagram.view import Diagram
from perceptron_lab.gui.widgets.buttons import Button, IconButton
from perceptron_lab.gui.widgets.disabling import set_disabled_reason
from perceptron_lab.gui.widgets.labels import Label, format_tooltip
from perceptron_lab.gui.widgets.layouts import build_hbox
from perceptron_lab.gui.widgets.tooltips import TooltipPlacer
from perceptron_lab.network import growth
from perceptron_lab.translation import _, ngettext

_MIN_WIDTH_WITH_COUNT = 520  # In a narrower diagram the parameter count is only in the tooltip.
_PLAY_BUTTON_WIDTH = 130  # The header has this button while a row is selected.


class LayerCount(View):
    def __init__(self, diagram: Diagram) -> None:
        super().__init__(diagram.document)
        self._diagram = diagram
        remove = partial(diagram.editor.edit_layers, edits.on_network(growth.remove_layer), _("Remove layer"))
        add = partial(diagram.editor.edit_layers, graph_edits.add_layer, _("Add layer"))
        self.remove_button = IconButton("minus", _("Remove the last hidden layer"), remove)
        self.add_button = IconButton("plus", _("Add a hidden layer"), add)
        self.sizes_button = Button("", self._edit_sizes, kind="quiet", height=26)
        self.parameter_count = Label(color_role="muted", size=12)
        buttons = self.remove_button, self.sizes_button, self.add_button
        self.setLayout(build_hbox(6, self.parameter_count, 10, *buttons, 8, spacing=0))
        TooltipPlacer(self, HEADER_HEIGHT + 2)
        diagram.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self.refresh_view()
        return False

    def _edit_sizes(self) -> None:
        x = self._diagram.mapFromGlobal(self.sizes_button.mapToGlobal(self.sizes_button.rect().center())).x()
        self._diagram.editor.edit_hidden_sizes(QPointF(x, 0))

    def get_state_key(self) -> tuple[int, int, str, bool]:
        layers = self.document.experiment.network.layers
        parameter_count = sum(layer.parameter_count for layer in layers)
        has_row = self.document.selection.row is not None
        return len(layers) - 1, parameter_count, self.document.permissions.check_resizing(), has_row

    def refresh_view(self) -> None:
        count, parameter_count, lock_reason, has_row = self.get_state_key()
        self.sizes_button.set_label(ngettext("{n} hidden layer", "{n} hidden layers", count).format(n=count))
        template = ngettext("{count:,} parameter", "{count:,} parameters", parameter_count)
        self.parameter_count.setText(template.format(count=parameter_count))
        min_width = _MIN_WIDTH_WITH_COUNT + has_row * _PLAY_BUTTON_WIDTH
        self.parameter_count.setVisible(count > 0 and self._diagram.width() >= min_width)
        self.remove_button.setVisible(count > 0)
        hint = _("Type the sizes of the hidden layers, such as 16, 16")
        self.sizes_button.setToolTip(format_tooltip(f"{self.parameter_count.text()}\n{hint}"))
        set_disabled_reason(lock_reason, self.remove_button, self.sizes_button, self.add_button)
