import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from perceptron_lab.arrays import Floats
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import LEFT, draw_rounded_rect, draw_text, make_pen, measure_text
from perceptron_lab.insight.geometry.heatmaps import predict_classes
from perceptron_lab.insight.geometry.input_slice import InputSlice
from perceptron_lab.numerals import format_fixed, format_significant
from perceptron_lab.translation import _

_LINE_HEIGHT, _MAX_OUTPUT_COUNT = 17, 3


def format_readout(
    experiment: Experiment, input_slice: InputSlice, x: Floats, row: int | None, output: int
) -> list[str]:
    """Return the readout lines for inputs `x`; `row` is their dataset index, if any."""
    data, network = experiment.data, experiment.network
    coordinates = zip(input_slice.get_axis_names(data), input_slice.to_points(x[None])[0], strict=False)
    lines = ["   ".join(f"{name} = {format_significant(value, 5)}" for name, value in coordinates)]
    if network.outputs:
        y = experiment.predict(x[None])
        top_outputs = np.sort(np.argsort(-y[0], kind="stable")[:_MAX_OUTPUT_COUNT])
        outputs = (f"{experiment.names[network.outputs[i].id]} = {_format_output(y[0, i])}" for i in top_outputs)
        lines.append("   ".join(outputs))
        if experiment.fits_data and not data.is_regression and not data.is_truth_table:
            label = data.classes[predict_classes(experiment, y, output)[0]]
            lines.append(_("The network says class {label}").format(label=label))
    if row is not None:
        values = data.targets[row].tolist()
        target = ", ".join(format_significant(t) if data.is_regression else data.classes[int(t)] for t in values)
        template = _("Test row, target {target}") if data.is_test[row] else _("Training row, target {target}")
        lines.append(template.format(target=target))
    return lines


def _format_output(value: float) -> str:
    return format_significant(value) if value in (0, 1) else format_fixed(value, 3)


def paint_readout(painter: QPainter, lines: list[str], pointer: QPointF, container: QRectF) -> None:
    colors, font = theme.get_theme(), theme.get_number_font(12)
    width = min(max(measure_text(line, font) for line in lines) + 18, container.width() - 8)
    box = QRectF(pointer.x() + 14, pointer.y() + 16, width, _LINE_HEIGHT * len(lines) + 10)
    if box.right() > container.right() - 4:
        box.moveLeft(max(container.left() + 4, pointer.x() - 14 - width))
    if box.bottom() > container.bottom() - 4:
        box.moveBottom(pointer.y() - 14)
    draw_rounded_rect(painter, box, 7, theme.with_alpha(colors.card, 0.95), make_pen(colors.border))
    for i, line in enumerate(lines):
        line_box = QRectF(box.left() + 9, box.top() + 5 + i * _LINE_HEIGHT, width - 18, _LINE_HEIGHT)
        draw_text(painter, line_box, line, colors.text, font, LEFT)
