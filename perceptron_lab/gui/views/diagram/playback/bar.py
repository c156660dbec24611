"""The playback controls at the bottom of the diagram."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import LEFT, create_painter, draw_circle, draw_rounded_rect, draw_text, make_pen
from perceptron_lab.gui.widgets.buttons import Button, IconButton
from perceptron_lab.gui.widgets.keys import ARROWS
from perceptron_lab.gui.widgets.layouts import Stretch, build_hbox
from perceptron_lab.gui.widgets.slider import Slider
from perceptron_lab.insight.calculation.playback import Playback
from perceptron_lab.translation import _

BAR_HEIGHT, TICKS_PER_PHASE = 32, 40


def paint_timeline(painter: QPainter, rect: QRectF, playback: Playback, time: float, font_size: int = 12) -> None:
    """Paint the title of the phase at `time`, above a track along the bottom of `rect` with a segment per phase."""
    colors, step = theme.get_theme(), rect.width() / playback.duration
    title = playback.format_title(playback.locate_time(time)[0])
    draw_text(painter, rect.adjusted(0, 0, 0, -9), title, colors.text, theme.get_font(font_size, True), LEFT)
    for index in range(playback.duration):
        segment = QRectF(rect.left() + index * step, rect.bottom() - 4, step - 2 * (step > 8), 4)
        draw_rounded_rect(painter, segment, 2, colors.accent if time >= index + 1 else colors.border)
        if index < time < index + 1:
            segment.setWidth(min(segment.width(), (time - index) * step))
            draw_rounded_rect(painter, segment, 2, colors.accent)


class TimelineSlider(Slider):
    def __init__(self) -> None:
        super().__init__(_("Position in the update"))
        self.playback: Playback | None = None
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setFixedHeight(BAR_HEIGHT)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ARROWS:
            event.ignore()  # The bar steps by layer.
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.playback:
            painter, colors, left = create_painter(self), theme.get_theme(), self.map_to_x(0)
            rect = QRectF(left, 0, self.map_to_x(self.maximum()) - left, self.height() - 5)
            paint_timeline(painter, rect, self.playback, self.sliderPosition() / TICKS_PER_PHASE)
            handle = QPointF(self.map_to_x(self.sliderPosition()), rect.bottom() - 2)
            draw_circle(painter, handle, 5, "white", make_pen(colors.accent if self.hasFocus() else colors.muted, 1.6))


class PlaybackBar(QWidget):
    stepped = Signal(int)

    def __init__(self, parent: QWidget, toggle: Callable[[], object], close: Callable[[], object]) -> None:
        super().__init__(parent)
        self.back = IconButton("left", _("Previous layer"), partial(self.stepped.emit, -1))
        self.play = IconButton("play", _("Play or pause the update"), toggle, kind="soft")
        self.next = IconButton("right", _("Next layer"), partial(self.stepped.emit, 1))
        self.slider = TimelineSlider()
        self.apply = Button(_("Apply"), tooltip=_("Keep this update"), kind="soft", height=26)
        self.close_button = IconButton("close", _("Close the playback"), close)
        controls = self.back, self.play, self.next, Stretch(self.slider), self.apply, self.close_button
        self.setLayout(build_hbox(*controls, spacing=2))

    def show_time(self, playback: Playback, time: float, is_playing: bool) -> None:
        self.slider.playback = playback
        self.slider.setMaximum(playback.duration * TICKS_PER_PHASE)
        self.slider.show_value(round(time * TICKS_PER_PHASE))
        self.slider.setAccessibleDescription(playback.format_title(playback.locate_time(time)[0]))
        self.play.set_label("", "pause" if is_playing else "play")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ARROWS:
            self.stepped.emit(sum(ARROWS[event.key()]))
        elif event.key() == Qt.Key.Key_Space:
            self.play.click()
        elif event.key() == Qt.Key.Key_Escape:
            self.close_button.click()
        else:
            super().keyPressEvent(event)
