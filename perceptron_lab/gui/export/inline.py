"""The figures that a notebook shows: each one's title, PNG content and display width."""

from PySide6.QtCore import QSize
from PySide6.QtGui import QPicture

from perceptron_lab.experiment.metrics import Metric, list_metrics
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.sweeps.sweep import Sweep
from perceptron_lab.gui.core.options import Options
from perceptron_lab.gui.export.figures import FIGURES, Figure, encode_png, render_figure
from perceptron_lab.gui.export.loss_figure import paint_chart
from perceptron_lab.gui.export.offscreen import start_offscreen
from perceptron_lab.gui.views.plane.scene import PlotScene
from perceptron_lab.translation import _

_SIZES = {"diagram": QSize(600, 340), "plot": QSize(460, 346), "losses": QSize(460, 260)}
_PIXEL_RATIO = 2


def render_experiment(experiment: Experiment) -> list[tuple[str, bytes, int]]:
    start_offscreen()
    is_shown = {"diagram": True, "plot": len(experiment.data), "losses": experiment.history.last_epoch}
    return [
        _encode_figure(FIGURES[name]._replace(size=size), experiment) for name, size in _SIZES.items() if is_shown[name]
    ]


def render_sweep(sweep: Sweep) -> list[tuple[str, bytes, int]]:
    from perceptron_lab.gui.views.sweep.chart import SweepChart

    start_offscreen()

    def build_figure(metric: Metric) -> Figure:
        def record_chart(size: QSize) -> QPicture:
            chart = SweepChart()
            chart.resize(size)
            chart.show()  # A hidden widget gets no resize event.
            chart.show_sweep(sweep, metric, None, is_stale=False)
            return chart.record_picture()

        return Figure(
            metric.title,
            _SIZES["losses"],
            lambda painter, _scene, area: paint_chart(painter, area, _(metric.title), record_chart),
        )

    metrics = [metric for metric in list_metrics(sweep.experiment.data) if metric.is_loss]
    return [_encode_figure(build_figure(metric), sweep.experiment) for metric in metrics]


def _encode_figure(figure: Figure, experiment: Experiment) -> tuple[str, bytes, int]:
    image = render_figure(figure, PlotScene(experiment, Options()), _PIXEL_RATIO)
    return _(figure.title), encode_png(image), figure.size.width()
