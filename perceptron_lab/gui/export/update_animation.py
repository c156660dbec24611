"""A GIF of one update: the forward pass, the backward pass and the new weights."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QRectF, QSize
from PySide6.QtGui import QImage, QPainter

from perceptron_lab.gui.base.painting import render_image
from perceptron_lab.gui.core.options import Options
from perceptron_lab.gui.export.animation import build_palette, encode_gif, quantize_frame
from perceptron_lab.gui.views.diagram.layout import NetworkLayout
from perceptron_lab.gui.views.diagram.playback.bar import paint_timeline
from perceptron_lab.gui.views.diagram.playback.cards import LOSS_MARGIN
from perceptron_lab.gui.views.diagram.playback.renderer import PlaybackRenderer
from perceptron_lab.insight.calculation.playback import Playback
from perceptron_lab.translation import _

MAX_FRAMES = 170
_SIZE, _PIXEL_RATIO, _MARGIN, _TIMELINE_HEIGHT = QSize(768, 432), 1.25, 14, 32
_FRAME_MS, _PHASE_END_MS = 60, 500


def render_update_gif(
    playback: Playback, options: Options, report: Callable[..., None] = lambda **_progress: None
) -> bytes:
    """Render `playback`. `report` is a progress callback such as `Job.report_progress`."""
    bounds = QRectF(0, 0, _SIZE.width(), _SIZE.height()).adjusted(_MARGIN, _MARGIN, -_MARGIN, -_MARGIN)
    area = bounds.adjusted(0, 0, -LOSS_MARGIN, -_TIMELINE_HEIGHT - 4)
    renderer = PlaybackRenderer(playback, NetworkLayout.from_experiment(playback.experiment, area), options, {})

    def paint_frame(painter: QPainter, time: float) -> None:
        renderer.paint_frame(painter, _SIZE, time)
        paint_timeline(painter, bounds.adjusted(0, bounds.height() - _TIMELINE_HEIGHT, 0, 0), playback, time, 15)

    def render_frame(time: float) -> QImage:
        return render_image(_SIZE, _PIXEL_RATIO, partial(paint_frame, time=time))

    # With a shared palette, each frame stores only the region that changes.
    palette = build_palette(
        *map(render_frame, (1.4, playback.last_layer + 1.85, playback.duration - 1.6, playback.duration))
    )
    frames_per_phase = max(1, min(round(1000 * playback.phase_seconds / _FRAME_MS), MAX_FRAMES // playback.duration))
    frame_count, frames = frames_per_phase * playback.duration, []
    for number in range(1, frame_count + 1):
        frames.append(quantize_frame(render_frame(number / frames_per_phase), palette))
        report(status=_("Frame {number} of {count}").format(number=number, count=frame_count))
    durations = [_FRAME_MS if number % frames_per_phase else _PHASE_END_MS for number in range(1, frame_count)]
    return encode_gif(frames, durations)
