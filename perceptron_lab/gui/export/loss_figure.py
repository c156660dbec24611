from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QPainter, QPicture

from perceptron_lab.experiment.kept_runs import can_keep_run
from perceptron_lab.experiment.metrics import TRAIN_LOSS
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import LEFT, RIGHT, draw_text
from perceptron_lab.gui.tasks.worker import call_on_gui_thread
from perceptron_lab.gui.views.plane.scene import PlotScene
from perceptron_lab.insight.diagnostics.differences import name_runs
from perceptron_lab.interop.export.tables import check_trained
from perceptron_lab.training.losses import LOSSES
from perceptron_lab.translation import _

_TITLE_HEIGHT = 18


def paint_losses(painter: QPainter, scene: PlotScene, area: QRectF) -> None:
    experiment = scene.experiment
    if not experiment.kept_runs:
        check_trained(experiment)
    title = _(LOSSES[experiment.settings.get_effective().loss].title)
    paint_chart(painter, area, title, partial(_record_chart, scene))


def paint_chart(painter: QPainter, area: QRectF, title: str, record_chart: Callable[[QSize], QPicture]) -> None:
    """Paint a chart over epochs below `title`. `record_chart` is called on the GUI thread."""
    color, font = theme.get_theme().text, theme.get_font(12, True)
    header = QRectF(area.left(), area.top(), area.width(), _TITLE_HEIGHT)
    draw_text(painter, header, title, color, font, LEFT)
    draw_text(painter, header.translated(0, area.height() - _TITLE_HEIGHT), _("Epoch"), color, font, RIGHT)

    box = area.adjusted(0, _TITLE_HEIGHT, 0, 0)
    picture = call_on_gui_thread(partial(record_chart, box.size().toSize()))
    scale = picture.logicalDpiX() / painter.device().logicalDpiX()  # Cancels the scaling that QPicture applies.
    painter.save()
    painter.translate(box.topLeft())
    painter.scale(scale, scale)
    painter.drawPicture(0, 0, picture)
    painter.restore()


def _record_chart(scene: PlotScene, size: QSize) -> QPicture:
    from perceptron_lab.gui.views.loss.chart import LossChart

    experiment, chart = scene.experiment, LossChart()
    chart.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
    chart.resize(size)
    chart.show()  # A hidden widget gets no resize event.
    if runs := experiment.kept_runs:
        runs = (*runs, experiment) if can_keep_run(experiment) else runs
        chart.show_comparison(experiment, list(zip(name_runs(runs), runs, strict=True)), TRAIN_LOSS)
    else:
        chart.show_run(experiment, is_training=False)
    chart.set_timeline(experiment, has_handle=experiment.progress.epoch < experiment.history.last_epoch)
    chart.set_zoom_range(0, max((int(item.epochs[-1]) for item in chart.series), default=1))  # Omit planned epochs.
    picture = chart.record_picture()
    chart.hide()
    chart.deleteLater()
    return picture
