from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent

from perceptron_lab.data.drawing import can_draw_on
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.views.plane.legend import Legend
from perceptron_lab.gui.views.plane.plot import PlanePlot
from perceptron_lab.gui.views.plane.separability_bar import SeparabilityBar
from perceptron_lab.gui.views.plane.slice_controls import SliceControls
from perceptron_lab.gui.widgets.layouts import build_vbox, create_grid
from perceptron_lab.insight.images import get_images


class PlanePage(View):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.plot, self.legend = PlanePlot(document), Legend(document)
        self.slices, self.separability = SliceControls(document), SeparabilityBar(document)
        self.separability.explained.connect(self.plot.set_overlap_proof)
        footer = create_grid(0, 0)
        footer.addWidget(self.separability, 0, 0)
        footer.addWidget(self.legend, 0, 0, Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignLeft)
        self.setLayout(build_vbox(self.plot, footer, self.slices, spacing=0))
        self._was_drawing = False
        self._is_one_line = False
        self._input_names = document.experiment.data.input_names
        document.changed.connect(self._on_document_changed)

    def is_applicable(self) -> bool:
        return get_images(self.document.experiment) is None

    def get_state_key(self) -> object:
        return self.document.experiment.data, self.legend.full_width, self.document.options.tool

    def refresh_view(self) -> None:
        data = self.document.experiment.data
        self.slices.setVisible(self.slices.is_applicable())
        # Editable data keeps the bar visible, so that a third class does not resize the plot.
        self.separability.setVisible(len(data.classes) == 2 or can_draw_on(data))
        self._layout_footer()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._layout_footer()

    def _layout_footer(self) -> None:
        """Put the legend and the separability bar on one row if both fit."""
        width = self.legend.full_width
        if self.document.options.tool is None:  # The plot must not resize while drawing.
            is_binary = len(self.document.experiment.data.classes) == 2
            self._is_one_line = not is_binary or width + self.separability.min_width <= self.width()
        if width != self.legend.width():
            self.legend.updateGeometry()
        self.separability.set_legend_width(width if self._is_one_line else None)

    def _on_document_changed(self) -> None:
        """Reset options that the dataset invalidates. This also runs while the page is hidden."""
        data, options = self.document.experiment.data, self.document.options
        if data.input_names != self._input_names:
            self._input_names = data.input_names
            if options.axes or options.fixed_inputs:
                self.document.set_options(axes=(), fixed_inputs=())
        if options.tool and not can_draw_on(data):
            self.document.set_options(tool=None)
        was_drawing, self._was_drawing = self._was_drawing, self.document.options.tool is not None
        if self._was_drawing and not was_drawing:
            self.show_requested.emit()
            self.plot.setFocus()
