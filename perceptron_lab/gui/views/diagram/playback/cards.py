"""The geometry of playback: units, links and the loss become cards with one cell per value."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF

from perceptron_lab.gui.base.painting import make_centered_rect
from perceptron_lab.gui.views.diagram.layout import MAX_LABELED_LINKS, NetworkLayout
from perceptron_lab.insight.calculation.playback import Playback
from perceptron_lab.insight.trace import Address
from perceptron_lab.network.layer import Parameter

LOSS_MARGIN = 104  # The width that the loss card needs to the right of the layout's viewport.
MIN_SYMBOL_WIDTH = 58  # A narrower cell has no room for a symbol.
_CARD_WIDTH, _CARD_HEIGHT, _CAPTION_HEIGHT, _MIN_CELL_HEIGHT, _MAX_TARGETS = 92, 66, 40, 16, 4
_LABEL_TS = np.array([0.62, 0.7, 0.54, 0.46, 0.38, 0.3, 0.78, 0.22])
_LINK_KINDS = ("gradient", "update")


class Card(NamedTuple):
    rect: QRectF
    addresses: Sequence[Address]  # Of the cells, from top to bottom.

    def get_cells(self) -> dict[Address, QRectF]:
        rect, height = self.rect, self.rect.height() / len(self.addresses)
        return {
            address: QRectF(rect.left(), rect.top() + index * height, rect.width(), height)
            for index, address in enumerate(self.addresses)
        }


def needs_loss_card(questions: Collection[Address]) -> bool:
    return not questions or any(address.kind not in ("sum", "output") for address in questions)


class CardLayout:
    """Resizes the boxes and labels of `layout` in place, so that hit testing matches the cards.

    `questions` are the addresses that get an answer field.
    """

    def __init__(self, playback: Playback, layout: NetworkLayout, questions: Collection[Address]) -> None:
        self._playback, self._layout, self._questions = playback, layout, questions
        self.font_size = 12 if layout.unit_size >= 44 or layout.gap >= 150 else 10
        self._has_backward_pass = not questions or any(kind in ("delta", *_LINK_KINDS) for kind, *_rest in questions)
        self._enlarge_boxes()
        self.loss_card = self._build_loss_card() if needs_loss_card(questions) else None
        self.link_cards: dict[Parameter, Card] = {}
        layout.labels = self._place_labels() if len(layout.links) <= MAX_LABELED_LINKS else {}
        self.answer_cells = self._find_answer_cells() if questions else {}

    def get_cards(self, time: float) -> list[Card]:
        unit_cards = [self._build_unit_card(unit_id, time) for unit_id in self._layout.visible_boxes]
        return [*unit_cards, *self.link_cards.values(), *filter(None, [self.loss_card])]

    def _find_answer_cells(self) -> dict[Address, QRectF]:
        """Return the cells of the questions that are large enough to type in."""
        return {
            address: rect
            for card in self.get_cards(0)
            for address, rect in card.get_cells().items()
            if address in self._questions and rect.width() >= MIN_SYMBOL_WIDTH and rect.height() >= _MIN_CELL_HEIGHT
        }

    def _enlarge_boxes(self) -> None:
        layout, width = self._layout, 2 * round(min(_CARD_WIDTH, 0.46 * self._layout.gap) / 2)
        row_height = layout.area.height() / max(map(len, layout.columns))
        height = min(_CARD_HEIGHT, row_height - _CAPTION_HEIGHT) if layout.has_captions and not layout.positions else 0
        for unit_id, box in layout.boxes.items():
            layer = layout.network.locations[unit_id][0]
            has_name_beside = layer == self._playback.last_layer and unit_id not in layout.captioned_ids
            if layer and not has_name_beside and width >= MIN_SYMBOL_WIDTH and box.height() >= _MIN_CELL_HEIGHT:
                dx, dy = max(0.0, width - box.width()) / 2, max(0.0, height - box.height()) // 2
                box.adjust(-dx, -dy, dx, dy)

    def _build_unit_card(self, unit_id: int, time: float) -> Card:
        """Return the card of `unit_id` with as many of its latest values at `time` as fit."""
        playback, box = self._playback, self._layout.boxes[unit_id]
        layer = playback.network.locations[unit_id][0]
        has_delta = self._has_backward_pass and layer in playback.trained_layers
        kinds = ("sum", "output", "delta")[: 2 + has_delta] if layer else ("output",)
        addresses = [Address(kind, unit_id) for kind in kinds]
        cell_count = max(1, int(box.height() / _MIN_CELL_HEIGHT)) if box.width() >= MIN_SYMBOL_WIDTH else 1
        asked = [index for index, address in enumerate(addresses) if address in self._questions]
        stop = max(asked) + 1 if asked else sum(playback.get_reveal_time(address) <= time for address in addresses)
        return Card(box, addresses[max(0, stop - cell_count) :][:cell_count])

    def _build_loss_card(self) -> Card:
        layout, outputs = self._layout, self._playback.network.outputs
        if len(outputs) > _MAX_TARGETS:  # For one-hot targets, this keeps the row's class.
            outputs = (outputs[int(self._playback.trace.targets[0].argmax())],)
        addresses = [*(Address("target", unit.id) for unit in outputs), Address("loss")]
        if not self._questions or any(address.kind == "update" for address in self._questions):
            addresses.append(Address("loss_after"))
        width = 7 * self.font_size
        center = QPointF(layout.viewport.right() + LOSS_MARGIN - width / 2 - 2, round(layout.viewport.center().y()))
        return Card(make_centered_rect(center, width, 2 * self.font_size * len(addresses)), addresses)

    def _place_labels(self) -> dict[Parameter, QRectF]:
        """Place each weight where it overlaps the least. A link with a question gets a card, if that fits."""
        layout, size, labels = self._layout, self.font_size, {}
        obstacles = [layout.get_outer_box(unit_id).adjusted(-3, 0, 3, 0) for unit_id in layout.visible_boxes]
        asked = {
            link: [Address(kind, link) for kind in _LINK_KINDS if Address(kind, link) in self._questions]
            for link in layout.links
        }
        has_room = sum(map(bool, asked.values())) <= 2
        for link in sorted(layout.links, key=lambda link: not asked[link]):
            addresses = [Address("weight", link), *asked[link] * has_room]
            is_card = len(addresses) > 1
            extent = (
                (7 * size, (2 * size - 3) * len(addresses))
                if is_card
                else ((5 if self._questions else 6) * size - 2, size + 9)
            )
            candidates = [make_centered_rect(point, *extent) for point in layout.sample_link(link, _LABEL_TS)]
            rect = min(candidates, key=lambda candidate: _measure_overlap(candidate, obstacles))
            if not self._questions and _measure_overlap(rect, obstacles) > 0.25 * rect.width() * rect.height():
                continue  # Hovering shows the weight. A lesson needs every weight, so it accepts the overlap.
            obstacles.append(rect)
            labels[link] = rect
            if is_card:
                self.link_cards[link] = Card(rect, addresses)
        return labels


def _measure_overlap(rect: QRectF, obstacles: list[QRectF]) -> float:
    return sum(overlap.width() * overlap.height() for overlap in map(rect.intersected, obstacles))
