import io
from collections.abc import Callable

from PIL import Image
from PySide6.QtCore import QRectF, QSize
from PySide6.QtGui import QImage, QPainter

from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import CENTER, draw_text
from perceptron_lab.gui.core.options import Options
from perceptron_lab.gui.export import figures
from perceptron_lab.gui.export.loss_figure import paint_losses
from perceptron_lab.gui.views.plane.scene import PlotScene
from perceptron_lab.insight.geometry.projection import select_plane
from perceptron_lab.interop.export.replay import replay_frames
from perceptron_lab.translation import _

MAX_FRAMES = 50
_DURATION_MS, _MAX_FRAME_MS, _LAST_FRAME_MS = 5000, 700, 2000
_SIZE, _LOSSES_HEIGHT, _HEADING_HEIGHT = QSize(960, 540), 150, 30


def render_gif(
    experiment: Experiment, options: Options, report: Callable[..., None] = lambda **_progress: None
) -> bytes:
    """Render the run of `experiment`. `report` is a progress callback such as `Job.report_progress`."""
    frames: list[Image.Image] = []
    figure = figures.Figure("", _SIZE, _paint_frame)
    plane = select_plane(experiment, options.axes, options.fixed_inputs)  # The same in every frame.
    for frame in replay_frames(experiment, MAX_FRAMES):
        if frame is None:
            report()
        else:
            is_same_data = frame.experiment.data.input_names == experiment.data.input_names
            scene = PlotScene(frame.experiment, options, plane=plane if is_same_data else None)
            frames.append(quantize_frame(figures.render_figure(figure, scene, ratio=1)))
            report(status=_("Frame {number} of {count}").format(number=len(frames), count=frame.frame_count))
    return encode_gif(frames, [min(_MAX_FRAME_MS, _DURATION_MS // len(frames))] * (len(frames) - 1))


def _paint_frame(painter: QPainter, scene: PlotScene, area: QRectF) -> None:
    experiment = scene.experiment
    split = area.right() - (area.height() - 40)
    left = QRectF(area.left(), area.top(), split - area.left() - 16, area.height())
    figures.paint_diagram(painter, scene, left.adjusted(0, 0, 0, -_LOSSES_HEIGHT - 8), pixel_ratio=0.5)
    if experiment.history.last_epoch:
        paint_losses(painter, scene, left.adjusted(0, left.height() - _LOSSES_HEIGHT, 0, 0))
    heading = QRectF(split, area.top(), area.right() - split, _HEADING_HEIGHT - 6)
    epoch = _("Epoch {epoch:,}").format(epoch=experiment.progress.epoch)
    draw_text(painter, heading, epoch, theme.get_theme().text, theme.get_number_font(16, True), CENTER)
    figures.paint_results(painter, scene, area.adjusted(split - area.left(), _HEADING_HEIGHT, 0, 0))


def _convert_to_pillow(image: QImage) -> Image.Image:
    pixels = image.convertToFormat(QImage.Format.Format_RGBX8888)
    return Image.frombytes("RGB", (pixels.width(), pixels.height()), bytes(pixels.constBits()), "raw", "RGBX")


def build_palette(*images: QImage) -> Image.Image:
    width, height = images[0].width() // 2, images[0].height() // 2
    sample = Image.new("RGB", (width, height * len(images)))
    for index, image in enumerate(images):
        sample.paste(_convert_to_pillow(image).resize((width, height), Image.Resampling.NEAREST), (0, index * height))
    # Median cut preserves gradients; maximum coverage preserves thin lines and rings.
    palette = Image.new("P", (1, 1))
    halves = (sample.quantize(128, method) for method in (Image.Quantize.MEDIANCUT, Image.Quantize.MAXCOVERAGE))
    palette.putpalette([value for half in halves for value in half.getpalette() or ()])
    return palette


def quantize_frame(image: QImage, palette: Image.Image | None = None) -> Image.Image:
    frame, palette = _convert_to_pillow(image), palette or build_palette(image)
    result = frame.quantize(palette=palette, dither=Image.Dither.NONE)
    # Pillow matches colors at 6 bits, which would make the background flicker.
    colors, offset = result.getpalette() or [], 3 * result.tobytes()[0]
    colors[offset : offset + 3] = frame.tobytes()[:3]
    result.putpalette(colors)
    return result


def encode_gif(frames: list[Image.Image], durations: list[int]) -> bytes:
    """Encode a looping GIF. `durations` has the milliseconds of each of `frames` but the last."""
    file, durations = io.BytesIO(), [*durations, _LAST_FRAME_MS]
    frames[0].save(file, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0, optimize=False)
    return file.getvalue()
