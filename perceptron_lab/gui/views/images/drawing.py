"""The drawing page. The prepared drawing is the selection's `point`, so every view follows the pen."""

from functools import partial
from importlib import import_module

import numpy as np
from PySide6.QtCore import QRectF, Qt, QTimer
from PySide6.QtGui import QColor, QPaintEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QBoxLayout, QMenu, QWidget

from perceptron_lab.arrays import Floats
from perceptron_lab.data.images.dataset import ImageDataset, Pixels
from perceptron_lab.data.images.editing import append_image
from perceptron_lab.data.images.pictures import prepare_picture
from perceptron_lab.gui.base import painting, theme
from perceptron_lab.gui.core.dataset_updater import DatasetUpdater
from perceptron_lab.gui.core.document import FRAME_MS, Document
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.plotting import images
from perceptron_lab.gui.tasks.worker import Worker
from perceptron_lab.gui.views.images.drawing_pad import DrawingPad
from perceptron_lab.gui.views.images.probabilities import ProbabilityBars
from perceptron_lab.gui.widgets.buttons import Button, IconButton, MenuButton, add_menu_item
from perceptron_lab.gui.widgets.layouts import Stretch, build_hbox, build_vbox
from perceptron_lab.insight.images import compute_attributions, compute_class_scores, get_images
from perceptron_lab.translation import _

_SPACING, _BUTTON_HEIGHT = 8, 26


class ImageCard(QWidget):
    """A small image beside a title and a description."""

    def __init__(self) -> None:
        super().__init__()
        self.values: images.ColorValues | None = None
        self.title = self._description = ""

    def show_image(self, values: images.ColorValues | None, title: str, description: str) -> None:
        self.values, self.title, self._description = values, title, description
        self.setAccessibleName(f"{title}: {description}")
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, colors = painting.create_painter(self), theme.get_theme()
        box = QRectF(1, 1, self.height() - 2, self.height() - 2)
        if self.values is None:
            painting.draw_rounded_rect(painter, box, 6, colors.raised)
        else:
            images.draw_framed_pixels(painter, images.fit_image(self.values.shape, box), self.values)
        area = QRectF(self.rect()).adjusted(box.right() + _SPACING, 0, 0, 0)
        font_size, flags = 11 if area.width() < 200 else 13, int(Qt.TextFlag.TextWordWrap)
        painter.setFont(theme.get_font(font_size))
        title_height, height = font_size + 7, painter.boundingRect(area, flags, self._description).height()
        area.setTop(max(0, (area.height() - height - title_height) / 2) + title_height)
        painter.setPen(QColor(colors.muted))
        painter.drawText(area, flags, self._description)
        title_box = QRectF(area.left(), area.top() - title_height, area.width(), title_height)
        painting.draw_text(
            painter, title_box, self.title, colors.text, theme.get_font(font_size + 1, True), painting.LEFT
        )


class DrawingPage(View):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.pad, self.bars = DrawingPad(), ProbabilityBars(document.experiment)
        self.input_card, self.attribution_card = ImageCard(), ImageCard()
        self.clear_button = Button(_("Clear"), self.pad.clear_strokes, icon="draw-clear", height=_BUTTON_HEIGHT)
        self.undo_button = IconButton("undo", _("Remove the last stroke"), self.pad.remove_stroke, kind="plain")
        self.add_button = MenuButton(_("Add to the data"), self._populate_classes, icon="plus", height=_BUTTON_HEIGHT)
        buttons = build_hbox(self.clear_button, self.undo_button, None, self.add_button, spacing=4)
        top = build_hbox(self.pad, Stretch(self.bars), spacing=_SPACING)
        self._cards = build_hbox(Stretch(self.input_card), Stretch(self.attribution_card), spacing=_SPACING)
        self.setLayout(build_vbox(Stretch(top), buttons, self._cards, spacing=_SPACING, margins=(2, 2, 0, 0)))
        self.updater, self._worker = DatasetUpdater(document), Worker(self, FRAME_MS)
        self.updater.setParent(self)
        self._added: tuple[int, Pixels] | None = None  # The row index and the pixels of a pending addition.
        self._binary_class: int | None = None  # One output cannot stand for the choice between its two classes.
        self._frame_timer = QTimer(self, singleShot=True, interval=FRAME_MS)  # A pen sends many events in a frame.
        self._frame_timer.timeout.connect(self._select_drawing)
        self.pad.changed.connect(lambda: self._frame_timer.isActive() or self._frame_timer.start())
        self.bars.selected.connect(self._select_class)
        document.edited.connect(self._finish_addition)
        document.opened.connect(self._discard_drawing)

    def _discard_drawing(self) -> None:
        if self.pad.strokes:
            self.pad.clear_strokes()

    def is_applicable(self) -> bool:
        return get_images(self.document.experiment) is not None

    def get_title(self) -> str:
        data = get_images(self.document.experiment)
        is_digits = data is None or (data.image_format.is_centered and all(map(str.isdigit, data.classes)))
        return _("Draw a digit") if is_digits else _("Draw an image")

    def get_state_key(self) -> object:
        experiment = self.document.experiment
        return experiment.network, experiment.data, self.document.selection, self.document.permissions

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._worker.submit_task(partial(import_module, "scipy.ndimage"))  # It would stall the first stroke.
        if self.pad.strokes and self.document.selection.row is None:
            self._frame_timer.start()

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Give the pad the largest square that fits. In a tall pane, stack the cards below it."""
        width, height = self.width(), self.height() - _BUTTON_HEIGHT - 2 * _SPACING - 2
        card_side = min(max(round(0.27 * height), 56), width // 5)
        pad_side = max(40, min(height - card_side, round(0.58 * width)))
        stacked_side = min((height - pad_side - _SPACING) // 2, width // 3)
        is_stacked = stacked_side > card_side
        self._cards.setDirection(QBoxLayout.Direction.TopToBottom if is_stacked else QBoxLayout.Direction.LeftToRight)
        for card in (self.input_card, self.attribution_card):
            card.setFixedHeight(max(card_side, stacked_side))
        self.pad.setFixedWidth(pad_side)

    def _select_drawing(self) -> None:
        if (data := get_images(self.document.experiment)) is None:
            return
        if self._worker.is_busy:
            self._frame_timer.start()
        elif self.pad.strokes:
            image = prepare_picture(self.pad.render_picture(), data.image_format)
            self.document.update_selection(row=None, point=tuple(image.ravel().astype(float).tolist()))
        else:
            self.document.update_selection(point=None)
        self.refresh_view()

    def _select_class(self, class_index: int | None) -> None:
        experiment = self.document.experiment
        if experiment.is_multiclass and experiment.fits_data:
            units = () if class_index is None else (experiment.network.outputs[class_index].id,)
            self.document.update_selection(units=units, link=None)
        else:
            self._binary_class = class_index
            self.refresh_view()

    def _get_selected_class(self) -> int | None:
        experiment = self.document.experiment
        if not (experiment.fits_data and experiment.is_multiclass):
            return self._binary_class if len(experiment.data.classes) == 2 else None
        ids, units = [unit.id for unit in experiment.network.outputs], self.document.selection.units
        return ids.index(units[-1]) if units and units[-1] in ids else None

    def _populate_classes(self, menu: QMenu) -> None:
        for label, name in enumerate(self.document.experiment.data.classes):
            add_menu_item(menu, _("As class {name}").format(name=name), partial(self._add_drawing, label))

    def _add_drawing(self, label: int) -> None:
        if data := get_images(self.document.experiment):
            image = prepare_picture(self.pad.render_picture(), data.image_format)
            self._added = len(data), image
            transform = partial(append_image, image=image, label=label)
            self.updater.submit_transform(transform, _("Add a drawing"), data.inputs.size)

    def _finish_addition(self) -> None:
        """Clear the pad only once the data has the drawing, and select its row."""
        if self._added and (data := get_images(self.document.experiment)):
            row, image = self._added
            if row < len(data) and np.array_equal(data.images[row], image):
                self._added = None
                self.pad.clear_strokes()
                self.document.update_selection(row=row, point=None)

    def refresh_view(self) -> None:
        experiment, selection = self.document.experiment, self.document.selection
        if (data := get_images(experiment)) is None:
            return
        self.pad.shape, self.pad.is_selected = data.image_format.shape, selection.point is not None
        self.pad.update()
        for button in (self.clear_button, self.undo_button, self.add_button):
            button.setEnabled(bool(self.pad.strokes))
        self.add_button.setVisible(not self.document.permissions.check_locks("data"))
        x = selection.encode_inputs(experiment)
        title = _("Network input") if selection.row is None else _("Image {number:,}").format(number=selection.row + 1)
        description = _("Scaled and centered, {shape}") if data.image_format.is_centered else _("Resized to {shape}")
        description = (description if selection.row is None else "{shape}").format(shape=data.image_format.shape)
        colors = None if x is None else images.colorize_inputs(x, data.image_format)
        self.input_card.show_image(colors, title, description)
        self._show_prediction(data, x if experiment.fits_data else None)

    def _show_prediction(self, data: ImageDataset, x: Floats | None) -> None:
        experiment, class_index = self.document.experiment, self._get_selected_class()
        network = experiment.network
        scores = None if x is None else compute_class_scores(network, network.compute_outputs(x[None]))[0]
        self.bars.show_scores(experiment, scores, class_index)
        if x is None or scores is None:
            self.attribution_card.show_image(None, _("For and against"), _("Click a bar to choose the class."))
            return
        predicted = int(scores.argmax())
        self.bars.setAccessibleDescription(data.classes[predicted])
        class_index = predicted if class_index is None else class_index
        shape = data.image_format.shape
        levels = compute_attributions(network, x, 0, class_index).reshape(shape).sum(axis=2)
        scale = float(np.percentile(abs(levels[levels != 0]), 95)) if levels.any() else 1.0
        title = _("Evidence for {name}").format(name=data.classes[class_index])
        description = _("Blue pixels count for it, and orange ones against.")
        self.attribution_card.show_image(painting.colorize_levels(levels / scale, 1.0), title, description)
