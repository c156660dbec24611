"""Figure rendering without a display, for the command line and notebooks."""

from PySide6.QtWidgets import QApplication

from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.core.options import Options
from perceptron_lab.gui.export import animation, figures, update_animation
from perceptron_lab.gui.views.plane.scene import PlotScene
from perceptron_lab.insight.calculation.playback import Playback


def start_offscreen(is_dark: bool = False) -> None:
    if QApplication.instance() is None:
        QApplication(["perceptron-lab", "-platform", "offscreen"])
    theme.apply_theme(theme.DARK if is_dark else theme.LIGHT)


def render_offscreen(
    experiment: Experiment, name: str, suffix: str, shows_thresholds: bool, is_dark: bool, row: int | None = None
) -> bytes:
    start_offscreen(is_dark)
    options = Options(shows_thresholds=shows_thresholds)
    if name == "update":
        return update_animation.render_update_gif(Playback(experiment, row), options)
    if suffix == ".gif":
        return animation.render_gif(experiment, options)
    return figures.encode_figure(name, suffix, PlotScene(experiment, options))
