"""Draws a neuron's computational graph: the forward value above each edge, and the derivative below it."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QHelpEvent, QKeyEvent, QPainter, QPainterPath, QPaintEvent, QPolygonF, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QToolTip, QWidget

from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import (
    LEFT,
    NO_PEN,
    RIGHT,
    create_painter,
    draw_rounded_rect,
    draw_text,
    make_centered_rect,
    make_pen,
    measure_text,
)
from perceptron_lab.gui.base.typesetting import draw_box, typeset_formula
from perceptron_lab.gui.views.calculation.step_card import KEY_OFFSETS
from perceptron_lab.gui.widgets.labels import format_tooltip
from perceptron_lab.insight.calculation.expressions import Expression, build_name, format_plain, format_quantity
from perceptron_lab.insight.calculation.neuron_graph import Edge, NeuronGraph, Stage
from perceptron_lab.numerals import format_scientific
from perceptron_lab.translation import N_, _

_HEADER_HEIGHT, _MARGIN, _LANE_HEIGHT, _NODE_SIZE, _LABEL_HEIGHT = 24, 6, 33, 26, 14
_MAX_TERMS, _MAX_NAME_WIDTH, _MAX_SCALE = 8, 90, 1.6
_RULES = {
    "product": N_("Multiplication sends back the derivative times its other input."),
    "sum": N_("Addition sends the derivative back unchanged to each input."),
    "activation": N_("The activation sends back the derivative times its slope."),
    "softmax": N_("Each softmax output depends on every sum, so the derivatives of all the outputs return here."),
    "dropout": N_("Dropout multiplies the value and the derivative by the same mask."),
    "layers": N_("Each link out of this neuron sends back its weight times the δ at its end. These add up."),
    "loss": N_("The backward pass starts here: the derivative of the loss by itself is 1."),
}


class GraphCard(QWidget):
    moved = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.graph: NeuronGraph | None = None
        self.labels: list[tuple[str, QRectF]] = []  # The numbers as last painted, with their bounds.
        self._tooltips: list[tuple[str, QRectF]] = []
        self._build_graph: Callable[[int], NeuronGraph] | None = None
        self._decimals, self._note = 4, ""
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)

    def show_graph(self, build_graph: Callable[[int], NeuronGraph], decimals: int, note: str = "") -> None:
        """Show `build_graph(max_terms)`, with as many terms as the height allows."""
        self._build_graph, self._decimals, self._note = build_graph, decimals, note
        lane_count = (self.height() - _HEADER_HEIGHT) // _LANE_HEIGHT
        graph = build_graph(min(max(2, (lane_count - 1) // 2), _MAX_TERMS))
        if graph.remainder:  # It takes a lane.
            graph = build_graph(min(max(1, (lane_count - 2) // 2), _MAX_TERMS))
        self.graph = graph
        self.setAccessibleName(graph.title)
        self.setAccessibleDescription("; ".join(map(self._describe_edge, graph.edges)))
        self.update()

    def _format_value(self, value: float) -> str:
        text = format_scientific(value, 3) if abs(value) >= 1e6 else format_quantity(value, self._decimals)
        is_exact = "." in text and "e" not in text and abs(round(value, self._decimals) - value) <= 1e-13 * abs(value)
        return text.rstrip("0").rstrip(".") if is_exact else text

    def _describe_edge(self, edge: Edge) -> str:
        text = f"{format_plain(edge.symbol) or '×'} = {self._format_value(edge.value)}"
        if edge.derivative is None:
            return text
        return _("{value}, derivative {derivative}").format(value=text, derivative=self._format_value(edge.derivative))

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._build_graph:
            self.show_graph(self._build_graph, self._decimals, self._note)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if offset := KEY_OFFSETS.get(event.key()):
            self.moved.emit(offset)
        else:
            super().keyPressEvent(event)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            text = next((_(_RULES[kind]) for kind, rect in self._tooltips if rect.contains(event.pos())), "")
            QToolTip.showText(event.globalPos(), format_tooltip(text), self)
            return True
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.graph is None:
            return
        painter = create_painter(self)
        self._draw_header(painter, self.graph.title)
        area = QRectF(self.rect()).adjusted(_MARGIN, _HEADER_HEIGHT, -_MARGIN, 0)
        renderer = _GraphRenderer(painter, self.graph, self._format_value)
        renderer.draw_graph(area)
        self.labels, self._tooltips = renderer.labels, renderer.nodes

    def _draw_header(self, painter: QPainter, title: str) -> None:
        colors, font, bold = theme.get_theme(), theme.get_font(12), theme.get_font(bold=True)
        header = QRectF(_MARGIN, 0, self.width() - 2 * _MARGIN, _HEADER_HEIGHT)
        draw_text(painter, header, title, colors.accent if self.hasFocus() else colors.text, bold, LEFT)
        header.adjust(measure_text(title, bold) + 10, 0, 0, 0)
        if self._note:
            draw_text(painter, header, self._note, colors.muted, font, RIGHT)
            return
        for text, color in ((_("← derivative of the loss"), colors.accent), (_("value →"), colors.text)):
            draw_text(painter, header, text, color, font, RIGHT)
            header.adjust(0, 0, -measure_text(text, font) - 12, 0)


class _GraphRenderer:
    """Lays out `graph` on horizontal lanes, one for each input edge, and paints it."""

    def __init__(self, painter: QPainter, graph: NeuronGraph, format_value: Callable[[float], str]) -> None:
        self._painter, self._graph, self._format_value = painter, graph, format_value
        self._colors, self._font = theme.get_theme(), theme.get_number_font(12)
        self.labels: list[tuple[str, QRectF]] = []
        self.nodes: list[tuple[str, QRectF]] = []

    def _measure_edges(self, edges: list[Edge]) -> float:
        values = [value for edge in edges for value in (edge.value, edge.derivative) if value is not None]
        return max([22, *(measure_text(self._format_value(value), self._font) for value in values)]) + 12

    def _measure_node(self, stage: Stage) -> float:
        return max(_NODE_SIZE, measure_text(stage.label, theme.get_font(12)) + 12)

    def draw_graph(self, area: QRectF) -> None:
        graph, painter = self._graph, self._painter
        inputs = [edge for term in graph.terms for edge in (term.source, term.weight)]
        addends = [edge for edge in (graph.remainder, graph.bias) if edge]
        names = [self._measure_name(edge.symbol) for edge in (*inputs, *addends)]
        name_width = max(names, default=0) + 6
        edge_groups = [inputs + addends, [term.product for term in graph.terms], *([x.output] for x in graph.stages)]
        widths = [self._measure_edges(edges) for edges in edge_groups]
        widths[0] += 8  # For the bends.
        widths[1] += 18
        width = name_width + sum(widths) + _NODE_SIZE + sum(map(self._measure_node, graph.stages))
        height = max(len(inputs) + len(addends), 4) * _LANE_HEIGHT
        scale = min(area.width() / width, area.height() / height, _MAX_SCALE)
        slack = min(area.width() / scale - width, 30 * len(widths))
        widths = [edge_width + slack / len(widths) for edge_width in widths]
        painter.translate(area.center() - QPointF(width + slack, height) * scale / 2)
        painter.scale(scale, scale)

        product_x = name_width + widths[0] + _NODE_SIZE / 2
        sum_point = QPointF(product_x + _NODE_SIZE + widths[1], height / 2)
        y = (height - (len(inputs) + len(addends) - 1) * _LANE_HEIGHT) / 2
        for term in graph.terms:
            center = QPointF(product_x, y + _LANE_HEIGHT / 2)
            for edge in (term.source, term.weight):
                self._draw_name(edge.symbol, name_width, y)
                self._draw_edge(edge, QPointF(name_width, y), widths[0] - 8, center)
                y += _LANE_HEIGHT
            self._draw_edge(term.product, center + QPointF(_NODE_SIZE / 2, 0), widths[1] - 18, sum_point)
            self._draw_node("product", "×", make_centered_rect(center, _NODE_SIZE, _NODE_SIZE))
        for edge in addends:
            self._draw_name(edge.symbol, name_width, y)
            self._draw_edge(edge, QPointF(name_width, y), widths[0] - 8, sum_point, sum_point.x() - 31)
            if edge is graph.remainder:
                text = _("{count:,} more products").format(count=graph.omitted_count)
                rect = QRectF(name_width + widths[0] - 8, y - 16, widths[1] + _NODE_SIZE, _LABEL_HEIGHT)
                draw_text(painter, rect, text, self._colors.muted, theme.get_font(10), LEFT)
            y += _LANE_HEIGHT
        x = sum_point.x() - _NODE_SIZE / 2
        for stage, edge_width in zip(graph.stages, widths[2:], strict=True):
            rect = QRectF(x, sum_point.y() - _NODE_SIZE / 2, self._measure_node(stage), _NODE_SIZE)
            self._draw_stage(stage, rect, edge_width)
            x = rect.right() + edge_width

    def _draw_stage(self, stage: Stage, rect: QRectF, edge_width: float) -> None:
        painter, start = self._painter, QPointF(rect.right(), rect.center().y())
        self._draw_edge(stage.output, start, edge_width)
        box = typeset_formula(stage.output.symbol, 15)
        draw_box(painter, box, start + QPointF((edge_width - box.width) / 2, -_LABEL_HEIGHT - 8), self._colors.muted)
        if operand := stage.operand:
            top = QPointF(rect.center().x(), rect.top() - 30)
            self._draw_arrow(QPainterPath(top), QPointF(top.x(), rect.top() - 1))
            box = typeset_formula(operand.symbol + build_name(" = " + self._format_value(operand.value)), 15)
            draw_box(painter, box, top - QPointF(box.width / 2, 6))
        if stage.caption:
            dy = 33 if stage.kind == "loss" and self._graph.stages[1].caption else 20  # Below softmax's caption.
            caption_rect = make_centered_rect(rect.center() + QPointF(0, dy + 8), rect.width() + 2 * edge_width, 14)
            draw_text(painter, caption_rect, stage.caption, self._colors.muted, theme.get_font(10))
        self._draw_node(stage.kind, stage.label, rect)

    def _measure_name(self, symbol: Expression) -> float:
        return min(typeset_formula(symbol, 15).width, _MAX_NAME_WIDTH)

    def _draw_name(self, symbol: Expression, right: float, y: float) -> None:
        box = typeset_formula(symbol, 15)
        if box.width <= _MAX_NAME_WIDTH:
            draw_box(self._painter, box, QPointF(right - 6 - box.width, y + 4))
        else:
            rect = QRectF(0, y - 8, right - 6, 16)
            draw_text(self._painter, rect, format_plain(symbol), self._colors.text, theme.get_font(12), RIGHT)

    def _draw_node(self, kind: str, label: str, rect: QRectF) -> None:
        pen = make_pen(self._colors.muted, 1.2, Qt.PenStyle.DashLine if kind == "layers" else Qt.PenStyle.SolidLine)
        draw_rounded_rect(self._painter, rect, _NODE_SIZE / 2, self._colors.raised, pen)
        draw_text(self._painter, rect, label, self._colors.text, theme.get_font(16 if len(label) == 1 else 12))
        self.nodes.append((kind, self._painter.transform().mapRect(rect)))

    def _draw_edge(
        self, edge: Edge, start: QPointF, width: float, target: QPointF | None = None, bend_x: float = 0.0
    ) -> None:
        """Draw `edge` with its numbers along `width`, and then from `bend_x` on to the node centered at `target`."""
        path, end = QPainterPath(start), start + QPointF(width - 1, 0)
        if target is not None:
            path.lineTo(max(bend_x, start.x() + width), start.y())
            offset = path.currentPosition() - target
            end = target + offset * (_NODE_SIZE / 2 + 1) / abs(complex(offset.x(), offset.y()))
        self._draw_arrow(path, end)
        for value, dy, color in ((edge.value, -8, self._colors.text), (edge.derivative, 9, self._colors.accent)):
            if value is not None:
                text = self._format_value(value)
                center = start + QPointF(width / 2 - 1, dy)
                rect = make_centered_rect(center, measure_text(text, self._font), _LABEL_HEIGHT)
                draw_text(self._painter, rect, text, color, self._font)
                self.labels.append((text, self._painter.transform().mapRect(rect)))

    def _draw_arrow(self, path: QPainterPath, tip: QPointF) -> None:
        offset = path.currentPosition() - tip
        back = offset * 6 / abs(complex(offset.x(), offset.y()))
        side = QPointF(-back.y(), back.x()) / 2
        path.lineTo(tip + back)
        self._painter.strokePath(path, make_pen(self._colors.faint, 1.2))
        self._painter.setPen(NO_PEN)
        self._painter.setBrush(QColor(self._colors.faint))
        self._painter.drawPolygon(QPolygonF([tip, tip + back + side, tip + back - side]))
