"""Paints the numbers of playback: the cards, the weights and the biases."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath

from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import (
    CENTER,
    LEFT,
    NO_BRUSH,
    RIGHT,
    draw_rounded_rect,
    draw_text,
    make_centered_rect,
    make_pen,
    measure_text,
)
from perceptron_lab.gui.views.diagram import blocks, image_blocks, overlays
from perceptron_lab.gui.views.diagram.playback.cards import MIN_SYMBOL_WIDTH, Card, CardLayout
from perceptron_lab.gui.views.diagram.rendering import paint_names
from perceptron_lab.gui.views.diagram.scene import DiagramScene, get_display_sign
from perceptron_lab.insight.calculation.notation import NOTATIONS
from perceptron_lab.insight.calculation.playback import Playback, normalize_values
from perceptron_lab.insight.trace import Address
from perceptron_lab.network.layer import Parameter
from perceptron_lab.numerals import format_fixed, format_scientific, format_significant, format_subscript

_TINTS = {"sum": 0.2, "output": 0.5, "delta": 0.72}  # The color's share of a cell at full magnitude.
_MAX_DIGITS = 6


@dataclass(frozen=True, kw_only=True)
class PlaybackScene(DiagramScene):
    playback: Playback
    cards: CardLayout
    questions: Mapping[Address, bool]  # Whether each has been answered correctly.
    time: float = 0

    def is_known(self, address: Address) -> bool:
        return self.questions.get(address, True) and self.playback.get_reveal_time(address) <= self.time

    def get_latest_address(self, parameter: Parameter) -> Address:
        addresses = (Address(kind, parameter) for kind in ("update", "gradient", "weight"))
        return next(filter(self.is_known, addresses))

    def format_parameter(self, address: Address, digits: int = 4) -> str:
        """Format a weight, gradient or new weight. A new weight gets the digits that show its change."""
        kind, parameter, _row = address
        assert isinstance(parameter, Parameter)
        sign = get_display_sign(parameter, self.options)
        value, old = (sign * self.playback.get_value(item) for item in (address, Address("weight", parameter)))
        if kind == "gradient":
            return f"∇ {format_significant(value, min(digits, 3))}"
        if value == old:
            return format_significant(value, digits if self.questions else min(digits, 3))
        while 4 <= digits < _MAX_DIGITS and format_significant(value, digits) == format_significant(old, digits):
            digits += 1
        return f"{format_significant(value, digits)} {'▲' if value > old else '▼'}"

    def format_bias(self, unit_id: int, digits: int) -> str:
        notation, address = NOTATIONS[self.options.notation], self.get_latest_address(Parameter(None, unit_id))
        symbol = notation.threshold if self.options.shows_thresholds else notation.bias
        text = self.format_parameter(address, digits + 1)
        return text.replace("∇", f"∇{symbol} =") if address.kind == "gradient" else f"{symbol} = {text}"

    def format_symbol(self, address: Address) -> str:
        (kind, subject, _row), notation, network = address, NOTATIONS[self.options.notation], self.playback.network
        if kind == "target" and isinstance(subject, int):
            match = re.fullmatch("y([₀-₉]+)", self.experiment.names[subject])  # Class names may start at y₀.
            subscript = match[1] if match else format_subscript(network.locations[subject][1] + 1)
            return notation.target + subscript * (len(network.outputs) > 1)
        if kind == "output" and isinstance(subject, int):
            layer = network.locations[subject][0]
            return "y" if layer == len(network.layers) else notation.output if layer else ""
        symbols = {"delta": "δ", "loss": "L", "loss_after": "L′", "weight": "w", "gradient": "∇", "update": "w′"}
        return symbols.get(kind, notation.sum)

    def describe_subject(self, subject: int | Parameter) -> str:
        """Return the known values of a unit or link, for one that is too small to show them."""
        is_link = isinstance(subject, Parameter)
        kinds = ("weight", "gradient", "update") if is_link else ("sum", "output", "delta")
        addresses = filter(self.is_known, (Address(kind, subject) for kind in kinds))
        return "   ".join(
            f"{self.format_symbol(address) or 'x'} = {format_significant(self.playback.get_value(address), 5)}"
            for address in addresses
        )


def paint_values(painter: QPainter, scene: PlaybackScene, area: QRectF | None = None) -> None:
    """Paint everything above the links that changes only when a value becomes known, at least in `area`."""
    for layer, block in scene.layout.blocks.items():
        _paint_block(painter, scene, layer, block)
    paint_names(painter, scene)
    for card in scene.cards.get_cards(scene.time):
        if area is None or area.intersects(card.rect.adjusted(-2, -2, 2, 2)):
            _paint_card(painter, scene, card)


def _paint_block(painter: QPainter, scene: PlaybackScene, layer: int, block: QRectF) -> None:
    """Paint the latest values of a collapsed layer: one row per unit, and one column per incoming link."""
    playback, network = scene.playback, scene.playback.network
    units, unit_id = slice(*network.layer_offsets[layer : layer + 2]), network.layer_units[layer][0].id
    levels = None
    for kind in ("output", "delta"):
        if playback.get_reveal_time(Address(kind, unit_id)) <= scene.time:
            levels = playback.unit_levels[kind][units, None]
    for kind, values in (("gradient", playback.trace.gradient), ("update", playback.parameter_changes)):
        if playback.get_reveal_time(Address(kind, Parameter(None, unit_id))) <= scene.time:
            levels = normalize_values(network.layout.layers[layer - 1].get_weights(values).T)
    if (images := scene.layout.images) and layer in scene.layout.grids:
        if levels is not None and not layer:
            image_blocks.paint_input(painter, images, block, playback.unit_values["output"][units])
        elif levels is not None:  # One value for each neuron fades its weights; one for each link replaces them.
            weights, outputs = (network.layers[0].weights, levels[:, 0]) if levels.shape[1] == 1 else (levels.T, None)
            painter.fillRect(block, QColor(theme.get_theme().card))
            image_blocks.paint_weights(painter, scene.layout, images, weights, outputs)
        return
    painter.fillRect(block, QColor(theme.get_theme().raised))
    if levels is not None and levels.size:
        blocks.paint_heatmap(painter, block, levels)
    draw_rounded_rect(painter, block, 0, NO_BRUSH, make_pen(theme.get_theme().faint))


def _paint_card(painter: QPainter, scene: PlaybackScene, card: Card) -> None:
    colors, subject = theme.get_theme(), card.addresses[-1].of
    radius, cells = min(overlays.get_corner_radius(scene.layout), card.rect.height() / 4), card.get_cells()
    outline = QPainterPath()
    outline.addRoundedRect(card.rect, radius, radius)
    for index, (address, rect) in enumerate(cells.items()):
        painter.save()
        if len(cells) > 1:
            painter.setClipRect(rect.adjusted(-1, -1 * (index == 0), 1, 1), Qt.ClipOperation.IntersectClip)
        painter.fillPath(outline, _get_cell_color(scene, address))
        painter.restore()
        if index:
            painter.setPen(make_pen(theme.with_alpha(colors.faint, 0.35)))
            painter.drawLine(rect.topLeft(), rect.topRight())
    is_disabled = isinstance(subject, int) and scene.playback.is_disabled(subject)
    is_reached = any(map(scene.is_known, cells)) and not is_disabled
    style = Qt.PenStyle.DashLine if is_disabled else Qt.PenStyle.SolidLine
    if is_reached and card.addresses[0].kind == "delta":  # A small card has no symbol to tell δ from an output.
        painter.strokePath(outline, make_pen(colors.accent, 1.6))
    else:
        painter.strokePath(outline, make_pen(colors.muted if is_reached else colors.faint, 1, style))
    if is_disabled:
        inset = QPointF(radius, -radius) / 3
        painter.setPen(make_pen(colors.faint))
        painter.drawLine(card.rect.bottomLeft() + inset, card.rect.topRight() - inset)
    for address, rect in cells.items():
        _paint_cell_text(painter, scene, address, rect)


def _get_cell_color(scene: PlaybackScene, address: Address) -> QColor:
    colors, (kind, subject, _row) = theme.get_theme(), address
    if not scene.is_known(address):
        return QColor(colors.card if address in scene.questions else colors.raised)
    if kind not in _TINTS or not isinstance(subject, int):
        return QColor(colors.accent_soft if subject is None else colors.card)
    level = float(scene.playback.unit_levels[kind][scene.playback.network.get_index(subject)])
    return theme.mix_colors(colors.card, colors.get_sign_color(level), _TINTS[kind] * abs(level))


def _paint_cell_text(painter: QPainter, scene: PlaybackScene, address: Address, rect: QRectF) -> None:
    colors, is_known = theme.get_theme(), scene.is_known(address)
    symbol = scene.format_symbol(address) if rect.width() >= MIN_SYMBOL_WIDTH else ""
    size = int(min(13 if symbol else 16, rect.height() - 4, max(9, rect.width() / (6.4 if symbol else 3.4))))
    if symbol:
        rect = rect.adjusted(6, 0, -5, 0)
        draw_text(painter, rect, symbol, colors.text if is_known else colors.muted, theme.get_font(size, True), LEFT)
        rect.setLeft(rect.left() + measure_text(symbol, theme.get_font(size, True)) + 2)
    if is_known and size >= 9 and address not in scene.cards.answer_cells:
        font = theme.get_number_font(size)
        digits = _MAX_DIGITS if scene.playback.get_reveal_time(address) == 0 and scene.questions else 3
        texts = _list_formats(scene.playback.get_value(address), digits + (address.kind == "update"))
        text = next((text for text in texts if measure_text(text, font) <= rect.width() - 1), "")
        draw_text(painter, rect, text, colors.text, font, RIGHT if symbol else CENTER)


def _list_formats(value: float, max_digits: int) -> list[str]:
    """Return texts for `value` in order of decreasing precision."""
    texts = [format_significant(value, digits) for digits in range(max_digits, 0, -1)]
    if 0 < abs(value) < 1:
        texts.append(texts[-1].replace("0.", ".", 1))
        texts.append(format_scientific(value, 1) if abs(value) < 0.05 else format_fixed(value, 1))
    return texts


def paint_weights(painter: QPainter, scene: PlaybackScene, roll: float) -> None:
    """Paint the link labels. As `roll` goes from 0 to 1, a new weight scrolls in and replaces the old one."""
    colors, font = theme.get_theme(), theme.get_number_font(scene.cards.font_size)
    for link, box in scene.layout.labels.items():
        if link in scene.cards.link_cards:
            continue
        address, old = scene.get_latest_address(link), Address("weight", link)
        value, text = scene.playback.get_value(address), scene.format_parameter(address)
        change = value - scene.playback.get_value(old) if address.kind == "update" else 0
        tint = theme.mix_colors(
            colors.card, colors.get_sign_color(value if address.kind == "gradient" else change), 0.2
        )
        rect = make_centered_rect(box.center(), max(measure_text(text, font) + 12, 28), box.height() - 2)
        fill = tint if address.kind == "gradient" or change else colors.card
        draw_rounded_rect(painter, rect, rect.height() / 2, fill, make_pen(colors.get_sign_color(value)))
        if change and roll < 1:
            distance = rect.height() if change > 0 else -rect.height()
            painter.save()
            painter.setClipRect(rect.adjusted(0, 1, 0, -1), Qt.ClipOperation.IntersectClip)
            draw_text(painter, rect.translated(0, -roll * distance), scene.format_parameter(old), colors.text, font)
            draw_text(painter, rect.translated(0, (1 - roll) * distance), text, colors.text, font)
            painter.restore()
        else:
            draw_text(painter, rect, text, colors.text, font)
