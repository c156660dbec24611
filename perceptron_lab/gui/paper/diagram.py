"""A lesson step's network as a block, drawn by the window's diagram painters."""

from collections.abc import Callable

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.core.options import Options
from perceptron_lab.gui.export.figures import EmptySelection
from perceptron_lab.gui.paper.pages import WIDTH, Block
from perceptron_lab.gui.views.diagram.layout import NetworkLayout
from perceptron_lab.gui.views.diagram.playback.cards import LOSS_MARGIN, needs_loss_card
from perceptron_lab.gui.views.diagram.playback.renderer import PlaybackRenderer
from perceptron_lab.gui.views.diagram.rendering import paint_network
from perceptron_lab.gui.views.diagram.scene import DiagramScene, render_blank_heatmaps
from perceptron_lab.insight.calculation.playback import Phase
from perceptron_lab.insight.trace import Address
from perceptron_lab.lessons.model import LessonStep
from perceptron_lab.lessons.questions import build_questions
from perceptron_lab.network.layer import Parameter

_ROW_HEIGHT, _MIN_HEIGHT, _MAX_HEIGHT = 112, 250, 450


def build_step_diagram(step: LessonStep, shows_answers: bool) -> Block:
    """Return the initial network of `step`. In a calculation on one row, each neuron has a cell for each value."""
    if (questions := build_questions(step, is_exercise=True)) is None:
        return build_network_diagram(step.experiment, step.thresholds)
    playback, area = questions.playback, _get_area(step.experiment)
    # A weight's label stays a given, so its questions only add the δ that they depend on.
    addresses = [
        Address("delta", x.of.target) if isinstance(x.of, Parameter) else x for x in questions.addresses.values()
    ]
    layout = NetworkLayout.from_experiment(
        step.experiment, area.adjusted(0, 0, -LOSS_MARGIN * needs_loss_card(addresses), 0)
    )
    options = Options(shows_thresholds=step.thresholds)
    renderer = PlaybackRenderer(playback, layout, options, dict.fromkeys(addresses, shows_answers))
    renderer.cards.answer_cells.clear()  # No field covers a cell on paper.
    time = min(max(map(playback.get_reveal_time, addresses)), playback.phases.index(Phase("gradient")))
    return _clip_block(area, lambda painter: renderer.paint_still(painter, time if shows_answers else 1))


def build_network_diagram(experiment: Experiment, shows_thresholds: bool) -> Block:
    layout = NetworkLayout.from_experiment(experiment, area := _get_area(experiment))
    heatmaps, options = render_blank_heatmaps(layout), Options(shows_thresholds=shows_thresholds)
    scene = DiagramScene(experiment, layout, heatmaps, EmptySelection(), options, hides_values=True)
    return _clip_block(area, lambda painter: paint_network(painter, scene))


def _get_area(experiment: Experiment) -> QRectF:
    height = _ROW_HEIGHT * max(map(len, experiment.network.layer_units))
    height = height if experiment.network.outputs else _MAX_HEIGHT  # Leave room to draw the neurons.
    return QRectF(0, 0, WIDTH, min(max(height, _MIN_HEIGHT), _MAX_HEIGHT))


def _clip_block(area: QRectF, paint: Callable[[QPainter], None]) -> Block:
    def paint_clipped(painter: QPainter) -> None:
        painter.setClipRect(area)
        paint(painter)

    return Block(area.height(), paint_clipped)
