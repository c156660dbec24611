"""PNG and SVG rendering of the diagram, the plot and the loss curve, sized for slides."""

import re
from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtCore import QBuffer, QRectF, QSize
from PySide6.QtGui import QColor, QImage, QPainter
from PySide6.QtSvg import QSvgGenerator

from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import ANTIALIASING
from perceptron_lab.gui.core.selection import Selection
from perceptron_lab.gui.export.loss_figure import paint_losses
from perceptron_lab.gui.export.painters import FigurePainter, VectorPainter
from perceptron_lab.gui.views.diagram import scene as diagram
from perceptron_lab.gui.views.diagram.layout import NetworkLayout
from perceptron_lab.gui.views.diagram.rendering import paint_network
from perceptron_lab.gui.views.images.gallery_grid import paint_gallery
from perceptron_lab.gui.views.plane.renderer import paint_plot
from perceptron_lab.gui.views.plane.scene import PlotScene
from perceptron_lab.insight.images import get_images
from perceptron_lab.translation import N_, _

PNG_RATIO = 2.5  # Device pixels per logical pixel.
MARGIN = 16
_INVALID_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")  # Qt escapes markup in a name, but not these.


class Figure(NamedTuple):
    title: str
    size: QSize
    paint: Callable[[QPainter, PlotScene, QRectF], None]


class EmptySelection(Selection):
    def get_active_unit(self, experiment: Experiment) -> None:
        return None


def paint_diagram(painter: QPainter, scene: PlotScene, area: QRectF, pixel_ratio: float = 1.5) -> None:
    experiment = scene.experiment
    layout = NetworkLayout.from_experiment(experiment, area)
    heatmaps = diagram.render_heatmaps(experiment, scene.input_slice, layout, pixel_ratio, is_moving=False)
    # The selected image is the diagram's input.
    selection = (
        EmptySelection(row=scene.selection.row, point=scene.selection.point) if layout.images else EmptySelection()
    )
    paint_network(painter, diagram.DiagramScene(experiment, layout, heatmaps, selection, scene.options))


def paint_results(painter: QPainter, scene: PlotScene, area: QRectF) -> None:
    """Paint the plot, or for images the gallery that replaces it."""
    if get_images(scene.experiment) is None:
        paint_plot(painter, scene, area)
    else:
        paint_gallery(painter, scene.experiment, scene.selection.marked_rows, area)


FIGURES = {
    "diagram": Figure(N_("Diagram"), QSize(768, 432), paint_diagram),
    "plot": Figure(N_("Plot"), QSize(480, 488), paint_results),
    "losses": Figure(N_("Loss curve"), QSize(640, 360), paint_losses),
}


def encode_figure(name: str, suffix: str, scene: PlotScene) -> bytes:
    return encode_svg(FIGURES[name], scene) if suffix == ".svg" else encode_png(render_figure(FIGURES[name], scene))


def render_figure(figure: Figure, scene: PlotScene, ratio: float = PNG_RATIO) -> QImage:
    result = QImage(figure.size * ratio, QImage.Format.Format_RGB32)
    result.setDevicePixelRatio(ratio)
    _paint_figure((FigurePainter if ratio > 1 else QPainter)(result), figure, scene)
    result.setDevicePixelRatio(1)
    return result


def encode_png(image: QImage) -> bytes:
    buffer = QBuffer()
    image.save(buffer, "PNG")  # type: ignore[call-overload]
    return bytes(buffer.data().data())


def encode_svg(figure: Figure, scene: PlotScene) -> bytes:
    buffer, generator = QBuffer(), QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)  # Tiny SVG cannot clip.
    generator.setOutputDevice(buffer)
    generator.setSize(figure.size)
    generator.setViewBox(QRectF(0, 0, figure.size.width(), figure.size.height()))
    generator.setTitle(_(figure.title))
    generator.setDescription(_("Made with Perceptron Lab"))
    _paint_figure(VectorPainter(generator, len(scene.experiment.data.classes)), figure, scene)
    # Add fallbacks for systems without the bundled font.
    family = f'font-family="{theme.FONT_FAMILY}'.encode()
    return _INVALID_XML.sub(b" ", buffer.data().data()).replace(family, family + b", Helvetica, Arial, sans-serif")


def _paint_figure(painter: QPainter, figure: Figure, scene: PlotScene) -> None:
    try:
        bounds = QRectF(0, 0, figure.size.width(), figure.size.height())
        painter.setRenderHints(ANTIALIASING)
        painter.setFont(theme.get_font())
        painter.fillRect(bounds, QColor(theme.get_theme().card))
        figure.paint(painter, scene, bounds.adjusted(MARGIN, MARGIN, -MARGIN, -MARGIN))
    finally:
        painter.end()
