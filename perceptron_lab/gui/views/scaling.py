"""The view of the mean and scale that standardize each column."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.images.dataset import ImageDataset
from perceptron_lab.experiment.given_network import has_given_network
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import LEFT, RIGHT, draw_text
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.widgets.disclosure import Disclosure
from perceptron_lab.gui.widgets.labels import create_heading, create_paragraph, format_tooltip, set_label_lines
from perceptron_lab.gui.widgets.layouts import build_hbox, build_vbox
from perceptron_lab.numerals import format_significant
from perceptron_lab.translation import _, ngettext

_ROW_HEIGHT, _VALUE_WIDTH, _MAX_ROW_COUNT = 18, 50, 200


class ScalingTable(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.rows: list[tuple[str, str, str]] = []

    def show_data(self, data: Dataset) -> None:
        if not (scaling := data.scaling):
            return
        columns = list(zip(data.input_names, scaling.mean, scaling.scale, strict=True))[:_MAX_ROW_COUNT]
        if data.is_regression:
            columns += zip(data.target_names, scaling.target_mean, scaling.target_scale, strict=True)
        self.rows = [("", _("mean"), _("scale"))]
        self.rows += [
            (name, format_significant(mean, 4), format_significant(scale, 4)) for name, mean, scale in columns
        ]
        if len(data.input_names) > _MAX_ROW_COUNT:
            self.rows.insert(_MAX_ROW_COUNT + 1, ("…", "", ""))
        tooltip = "\n".join(f"({name} − {mean}) ÷ {scale}" for name, mean, scale in self.rows[1:25])
        if not scaling.is_applied:
            self.rows, tooltip = [(name, "", mean) for name, mean, _scale in self.rows], ""
        self.setToolTip(format_tooltip(tooltip))
        self.setAccessibleName(tooltip)
        self.setFixedHeight(_ROW_HEIGHT * len(self.rows))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, colors, font = QPainter(self), theme.get_theme(), theme.get_number_font(11)
        name_width = self.width() - 2 * _VALUE_WIDTH
        first, last = event.rect().top() // _ROW_HEIGHT, event.rect().bottom() // _ROW_HEIGHT
        for row_index in range(first, min(len(self.rows), last + 1)):
            (name, *values), top = self.rows[row_index], row_index * _ROW_HEIGHT
            draw_text(painter, QRectF(0, top, name_width, _ROW_HEIGHT), name, colors.muted, font, LEFT)
            for index, text in enumerate(values):
                box = QRectF(name_width + index * _VALUE_WIDTH, top, _VALUE_WIDTH, _ROW_HEIGHT)
                draw_text(painter, box, text, colors.text if row_index else colors.muted, font, RIGHT)


class ScalingView(View):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.text, self.details, self.table = create_paragraph("muted"), create_paragraph("muted"), ScalingTable()
        for label in (self.text, self.details):
            label.setFont(theme.get_font(12))
        self.disclosure = Disclosure(build_vbox(self.table, self.details, spacing=4))
        self.headings = tuple(map(create_heading, (_("Standardised"), _("Scaled"), _("Unscaled"))))
        title = build_hbox(*self.headings, None, self.disclosure.button)
        self.setLayout(build_vbox(title, self.text, self.disclosure, spacing=3))

    def is_applicable(self) -> bool:
        data = self.document.experiment.data
        return data.scaling is not None or data.is_placeholder

    def get_state_key(self) -> object:
        experiment = self.document.experiment
        return experiment.data, "learning_rate" in experiment.settings.automatic_names

    def refresh_view(self) -> None:
        data = self.document.experiment.data
        has_images, is_unscaled = isinstance(data, ImageDataset), has_given_network(self.document.experiment)
        for index, heading in enumerate(self.headings):
            heading.setVisible(index == (1 if has_images else 2 if is_unscaled else 0))
        self.table.setVisible(not (has_images or data.is_placeholder))
        if data.is_placeholder:
            self.text.setText(_("This network has no data yet. Import a table with its inputs, or pick a tile."))
            set_label_lines(self.details, [_("It keeps its weights, and gets each column as it is.")])
            return
        if isinstance(data, ImageDataset):
            if data.image_format.is_inverted:
                self.text.setText(_("The network gets each pixel as 1 − value ÷ 255, so the light background is 0."))
                text = _("Each {shape} image is {count:,} inputs, row by row, from 0 (white) to 1 (black).")
            else:
                self.text.setText(_("The network gets each pixel as value ÷ 255."))
                text = _("Each {shape} image is {count:,} inputs, row by row, from 0 (black) to 1 (white).")
            set_label_lines(self.details, [text.format(shape=data.image_format.shape, count=len(data.input_names))])
            return
        self.table.show_data(data)
        if is_unscaled:
            lines = [_("The network gets each column as it is.")]
            if "learning_rate" in self.document.experiment.settings.automatic_names:
                lines.append(_("The learning rate was chosen to be safe for values of this size."))
            self.text.setText(" ".join(lines))
            details = [_("A missing value counts as the mean of the training rows.")]
        else:
            self.text.setText(_("The network gets each column as (value − mean) ÷ scale."))
            details = [_("Both come from the training rows alone. A missing value counts as the mean.")]
        if data.is_regression and not is_unscaled:
            details.append(_("The output is scaled back to the target's own units."))
        if count := data.provenance.rows_left_out if data.provenance else 0:
            template = ngettext(
                "{count:,} row has no target, and is left out.",
                "{count:,} rows have no target, and are left out.",
                count,
            )
            details.append(template.format(count=count))
        set_label_lines(self.details, details)
