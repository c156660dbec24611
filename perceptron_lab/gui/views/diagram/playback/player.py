"""The playback state of one diagram: which update is open, and the time within it."""

import math
from collections.abc import Mapping
from dataclasses import replace

from PySide6.QtCore import QObject, QRectF, QVariantAnimation, Signal
from PySide6.QtGui import QColor, QPainter

from perceptron_lab.errors import LabError
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.memo import Memo
from perceptron_lab.gui.base.painting import NO_BRUSH, draw_rounded_rect, make_pen
from perceptron_lab.gui.core.commands import TRAINING, Command
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.row_update import apply_row_update
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.tasks.worker import Worker
from perceptron_lab.gui.views.diagram import overlays
from perceptron_lab.gui.views.diagram.layout import NetworkLayout
from perceptron_lab.gui.views.diagram.playback.bar import BAR_HEIGHT, TICKS_PER_PHASE, PlaybackBar
from perceptron_lab.gui.views.diagram.playback.cards import LOSS_MARGIN, needs_loss_card
from perceptron_lab.gui.views.diagram.playback.renderer import PlaybackRenderer
from perceptron_lab.gui.widgets.buttons import Button
from perceptron_lab.insight.calculation.playback import TRAVEL_FRACTION, Playback
from perceptron_lab.insight.trace import Address
from perceptron_lab.network.layer import Parameter
from perceptron_lab.translation import _

_POLL_MS = 50
_MIN_LONG_LABEL_WIDTH = 660  # In a narrower diagram, the long label would elide the layer controls beside it.


class Player(QObject):
    viewport_changed = Signal()  # The diagram must compute a new layout and pass it to `set_layout`.
    cards_changed = Signal()

    def __init__(self, widget: View, document: Document) -> None:
        super().__init__(widget)
        self._widget, self._document = widget, document
        self.playback: Playback | None = None
        self.time = 0.0
        self.questions: Mapping[Address, bool] = {}  # Set by a lesson: whether each has been answered correctly.
        self._replay_range = 0.0, 0.0
        self._layout: NetworkLayout | None = None
        self._renderer = Memo[PlaybackRenderer]()
        self._worker = Worker(self, _POLL_MS)
        self.animation = QVariantAnimation(self)
        self.animation.valueChanged.connect(self._on_frame)
        self.animation.stateChanged.connect(self._show_time)
        tooltip = _("Watch the forward pass, the backward pass and the update for one row")
        self.start_button = Button("", self.toggle_playing, icon="play", tooltip=tooltip, kind="soft", height=24)
        self.start_button.setParent(widget)  # Until a pane puts it in its header.
        self.bar = PlaybackBar(widget, self.toggle_playing, self.close_playback)
        self.bar.stepped.connect(self.step_by)
        self.bar.slider.moved.connect(lambda tick: self.seek_time(tick / TICKS_PER_PHASE))
        self.bar.apply.clicked.connect(self._apply_update)
        document.opened.connect(self.close_playback)
        document.changed.connect(self._sync_document)
        self._arrange_controls()

    @property
    def is_playing(self) -> bool:
        return self.animation.state() == QVariantAnimation.State.Running

    @property
    def renderer(self) -> PlaybackRenderer | None:
        playback, layout, options = self.playback, self._layout, self._document.options
        # While the document notifies its observers, only one of the two may be up to date.
        if playback is None or layout is None or not layout.network.has_same_structure(playback.network):
            return None
        key = playback, layout, options, self.questions
        return self._renderer.get_or_compute(key, lambda: PlaybackRenderer(playback, layout, options, self.questions))

    def is_available(self) -> bool:
        """Return whether the open lesson step, if any, allows playback, which reveals the worked calculation."""
        return "calculation" not in self._document.permissions.hidden_ids

    def create_command(self) -> Command:
        return Command("play_update", TRAINING, _("Play one update"), self.toggle_playing, ("F9",), self.is_available)

    # Opening and closing

    def toggle_playing(self) -> None:
        self._widget.show_requested.emit()
        if self.is_playing:
            self.animation.stop()
        elif self.questions:
            self.play_range(*self._replay_range)
        elif self.playback:
            self.play_range(self.time if self.time < self.playback.duration else 0, self.playback.duration)
        elif self.is_available():
            self._document.pause_training()
            if playback := self._build_playback():
                self._set_playback(playback)
                self.play_range(0, playback.duration)
                self.bar.slider.setFocus()

    def close_playback(self) -> None:
        if self.playback and not self.questions:
            if self.bar.slider.hasFocus():
                self._widget.setFocus()
            self._set_playback(None)

    def show_questions(
        self, playback: Playback | None, questions: Mapping[Address, bool], start: float = 0, stop: float = 0
    ) -> None:
        """Show a lesson's `questions` on `playback`, or none for None. Replay runs from time `start` to `stop`."""
        is_new = playback is not self.playback
        has_new_stop, self._replay_range = stop != self._replay_range[1], (start, stop)
        self.questions = questions
        if is_new:
            self._set_playback(playback)
        if playback and (is_new or has_new_stop):
            # A new step starts after the last value that precedes its question, so that every given is visible.
            arrival = round(math.floor(stop) + TRAVEL_FRACTION, 9)
            entry_time = arrival if stop > arrival else math.floor(stop)
            self.play_range(entry_time if is_new else min(self.time, stop), stop)
        self._arrange_controls()
        self._widget.update()

    def _sync_document(self) -> None:
        """Follow the selected row and any edit, and close when training starts."""
        document, playback = self._document, self.playback
        if playback and not self.questions:
            row = playback.row if document.selection.row is None else document.selection.row
            if document.is_training or not self.is_available():
                self.close_playback()
            elif document.experiment is not playback.experiment or row != playback.row:
                try:
                    updated = Playback(document.experiment, row)
                except LabError:  # An edit in progress may leave nothing to trace.
                    self.close_playback()
                else:
                    self.playback = updated
                    if row != playback.row or updated.duration != playback.duration:
                        self.play_range(0, updated.duration)
                    self._widget.update()
        self._arrange_controls()

    def _build_playback(self) -> Playback | None:
        try:
            return Playback(self._document.experiment, self._document.selection.row)
        except LabError as error:
            self._document.rejected.emit(str(error))
            return None

    def _set_playback(self, playback: Playback | None) -> None:
        self.animation.stop()
        self.playback, self._renderer = playback, Memo()
        self.viewport_changed.emit()

    def _apply_update(self) -> None:
        if self.playback and apply_row_update(self._document, [self.playback.row], self._worker):
            self.close_playback()

    # Time

    def play_range(self, start: float, stop: float) -> None:
        assert self.playback is not None
        self.seek_time(start)
        if start != stop:
            self.animation.setKeyValues([(0.0, float(start)), (1.0, float(stop))])
            self.animation.setDuration(round(1000 * abs(stop - start) * self.playback.phase_seconds))
            self.animation.start()

    def seek_time(self, time: float) -> None:
        self.animation.stop()
        self.time = time
        self._show_time()

    def step_by(self, offset: int) -> None:
        """Play to the end of the next phase, or for a negative `offset` jump to the end of the previous one."""
        assert self.playback is not None
        if offset < 0:
            self.seek_time(max(math.ceil(self.time) - 1, 0))
            return
        stop = math.floor(self.time) + 1
        if self.is_playing and self.animation.endValue() == stop:  # A repeated step skips the rest of its phase.
            self.time, stop = stop, stop + 1
        self.play_range(self.time, min(stop, self.playback.duration))

    def _on_frame(self, time: float) -> None:
        if self.is_playing:  # Setting the range of a stopped animation also emits its value.
            self.time = round(time, 9)
            self._show_time()

    def _show_time(self) -> None:
        if self.playback:
            self.bar.show_time(self.playback, self.time, self.is_playing)
            self._widget.update()

    # Geometry and painting

    def shrink_viewport(self, viewport: QRectF) -> QRectF:
        """Return the part of `viewport` that the loss card and the bar leave for the network."""
        if self.playback is None:
            return viewport
        return viewport.adjusted(
            0, 0, -LOSS_MARGIN * needs_loss_card(self.questions), -BAR_HEIGHT * (not self.questions)
        )

    def set_layout(self, layout: NetworkLayout) -> None:
        self._layout = layout
        self._arrange_controls()
        self.cards_changed.emit()

    def _arrange_controls(self) -> None:
        document, size, playback = self._document, self._widget.size(), self.playback
        self.bar.setGeometry(0, size.height() - BAR_HEIGHT, size.width(), BAR_HEIGHT)
        self.bar.setVisible(playback is not None and not self.questions)
        can_apply = playback is not None and playback.row in playback.experiment.splits.train
        self.bar.apply.setVisible(can_apply and not document.permissions.check_training())
        row, is_calculating = document.selection.row, document.selection.highlight is not None
        if self.questions:
            label = _("Replay") if self._replay_range[0] < self._replay_range[1] else ""
        elif playback or document.is_training or not self.is_available() or (row is None and not is_calculating):
            label = ""
        else:
            default_label = _("Play one update") if size.width() >= _MIN_LONG_LABEL_WIDTH else _("Play")
            label = default_label if row is None else _("Play row {row}").format(row=row + 1)
        self.start_button.setVisible(bool(label))
        self.start_button.set_label(label)

    def paint_frame(self, painter: QPainter, hovered: int | Parameter | None) -> None:
        renderer, colors = self.renderer, theme.get_theme()
        assert renderer is not None
        if renderer.layout.area != renderer.layout.viewport:  # A zoomed network must not show under the controls.
            painter.fillRect(self._widget.rect(), QColor(colors.card))
            painter.setClipRect(renderer.layout.viewport.adjusted(0, 0, LOSS_MARGIN, 0))
        renderer.paint_frame(painter, self._widget.size(), self.time)
        for unit_id in renderer.layout.visible_boxes.keys() & self._document.selection.units:
            overlays.draw_ring(painter, renderer.layout, unit_id, colors.accent, 2)
        for address, rect in renderer.cards.answer_cells.items():
            pen = make_pen(colors.good if self.questions[address] else colors.accent, 1.6)
            draw_rounded_rect(painter, rect.adjusted(0.5, 0.5, -0.5, -0.5), 6, NO_BRUSH, pen)
        if hovered is not None and (text := replace(renderer.scene, time=self.time).describe_subject(hovered)):
            overlays.paint_hint(painter, renderer.layout.viewport, text)
