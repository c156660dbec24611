"""Paints playback at any time. The links and the numbers are cached images; only what moves is redrawn."""

import math
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter

from perceptron_lab.arrays import Floats, Ints
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.memo import Memo
from perceptron_lab.gui.base.painting import (
    NO_BRUSH,
    NO_PEN,
    create_painter,
    draw_rounded_rect,
    draw_text,
    get_pixel_ratio,
    make_centered_rect,
    make_pen,
    make_polygon,
    measure_text,
    render_image,
)
from perceptron_lab.gui.core.options import Options
from perceptron_lab.gui.views.diagram import blocks, curves, overlays
from perceptron_lab.gui.views.diagram.layout import NetworkLayout
from perceptron_lab.gui.views.diagram.links import compute_link_styles, paint_links
from perceptron_lab.gui.views.diagram.playback.cards import CardLayout
from perceptron_lab.gui.views.diagram.playback.pulses import draw_pulse, get_pulse_radius
from perceptron_lab.gui.views.diagram.playback.values import PlaybackScene, paint_values, paint_weights
from perceptron_lab.insight.calculation.playback import TRAVEL_FRACTION, Playback, normalize_values
from perceptron_lab.insight.trace import Address
from perceptron_lab.network.layer import Parameter
from perceptron_lab.numerals import format_significant

_MAX_PULSES, _MAX_WIDE_LINKS, _MAX_ARROWS, _IDLE_OPACITY = 96, 40, 16, 0.4
_LOCK_OFFSET = QPointF(5, 4)  # Clears the digits in the corner of a card.
_TRIANGLE = np.array([(0, -1), (0.9, 0.7), (-0.9, 0.7)])


class _Flow(NamedTuple):
    """The curves that carry a nonzero value in one phase, weakest first, oriented in the direction of travel."""

    curves: Floats
    levels: Floats  # From −1 to 1.
    link_indices: Ints  # Into `layout.links`; empty for the curves to and from the loss.
    values: Floats


class PlaybackRenderer:
    def __init__(
        self, playback: Playback, layout: NetworkLayout, options: Options, questions: Mapping[Address, bool]
    ) -> None:
        self.playback, self.layout, self.cards = playback, layout, CardLayout(playback, layout, questions)
        self.scene = PlaybackScene(
            playback.experiment,
            layout,
            {},
            options=options,
            hides_values=True,
            playback=playback,
            cards=self.cards,
            questions=questions,
        )
        self._background, self._foreground = Memo[QImage](), QImage()
        self._foreground_key: object = None
        self._reveal_count = 0  # In `_foreground`.
        self._get_flow = lru_cache(maxsize=2)(self._build_flow)  # Consecutive phases cross-fade.
        self._get_flow_image = lru_cache(maxsize=2)(self._render_flow)
        unit_ids = [units[0].id for units in playback.network.layer_units if units]
        addresses = [Address(kind, unit_id) for unit_id in unit_ids for kind in ("sum", "output", "delta")]
        addresses += [Address(kind, Parameter(None, unit_ids[-1])) for kind in ("gradient", "update")]
        # One address for each time at which values become known.
        self._reveals = sorted([*addresses, Address("loss"), Address("loss_after")], key=playback.get_reveal_time)
        self._loss_curves = self._build_loss_curves()

    def paint_frame(self, painter: QPainter, size: QSize, time: float) -> None:
        """Paint the state at `time` over the whole of a device of logical `size`."""
        scene, ratio, colors = replace(self.scene, time=time), get_pixel_ratio(painter), theme.get_theme()
        index, progress = self.playback.locate_time(time)
        kind, key = self.playback.phases[index].kind, (size, ratio, colors)
        travel = _apply_easing(progress / TRAVEL_FRACTION)
        render = partial(render_image, size + QSize(1, 1), ratio)  # The extra pixel covers rounding at the edges.
        painter.drawImage(0, 0, self._background.get_or_compute(key, lambda: render(self._paint_background)))
        if index and progress < 0.3:
            painter.setOpacity(1 - progress / 0.3)
            painter.drawImage(0, 0, self._get_flow_image(index - 1, *key))
        painter.save()
        painter.setOpacity(travel if kind in ("gradient", "update") else 1)
        if kind not in ("gradient", "update") and travel < 1:
            painter.setClipRect(self._get_swept_rect(index, travel, size), Qt.ClipOperation.IntersectClip)
        painter.drawImage(0, 0, self._get_flow_image(index, *key))
        painter.restore()
        painter.setOpacity(1)
        self._paint_motion(painter, index, travel)
        self._paint_glow(painter, index, progress)
        painter.drawImage(0, 0, self._update_foreground(scene, size, ratio))
        paint_weights(painter, scene, _apply_easing((progress - 0.25) / 0.5))
        painter.translate(_LOCK_OFFSET)
        overlays.paint_locks(painter, scene)
        painter.translate(-_LOCK_OFFSET)
        if kind in ("forward", "backward") and self.layout.labels and abs(travel - 0.5) < 0.42:
            self._paint_carried_values(painter, index, travel)

    def paint_still(self, painter: QPainter, time: float) -> None:
        """Paint the links and the values known at `time` without cached images, for a vector device."""
        scene = replace(self.scene, time=time)
        self._paint_background(painter, link_opacity=1)
        paint_values(painter, scene)
        paint_weights(painter, scene, 1)

    def _update_foreground(self, scene: PlaybackScene, size: QSize, ratio: float) -> QImage:
        """Return the image of the values. If only one layer's have become known, only its cards are repainted."""
        layout, count = self.layout, bisect_right(self._reveals, scene.time, key=self.playback.get_reveal_time)
        key, unit_id = (size, ratio, theme.get_theme()), self._reveals[count - 1].of
        if (key, count) == (self._foreground_key, self._reveal_count + 1) and isinstance(unit_id, int):
            units = layout.network.layer_units[layout.network.locations[unit_id][0]]
            area = QRectF()
            for unit in units:
                area |= layout.get_box(unit.id)
            with create_painter(self._foreground) as painter:
                painter.setClipRect(area := QRectF(area.toAlignedRect().adjusted(-2, -2, 2, 2)))
                painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_Clear)
                painter.fillRect(area.adjusted(-2, -2, 2, 2), Qt.GlobalColor.black)
                painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceOver)
                paint_values(painter, scene, area)
        elif (key, count) != (self._foreground_key, self._reveal_count):
            self._foreground = render_image(size, ratio, partial(paint_values, scene=scene))
        self._foreground_key, self._reveal_count = key, count
        return self._foreground

    def _build_loss_curves(self) -> Floats:
        """Return a curve from each output to the loss card, or only one from a collapsed output layer."""
        layout, card = self.layout, self.cards.loss_card
        if card is None:
            return np.empty((0, 4, 2))
        outputs = [unit.id for unit in layout.network.outputs if unit.id in layout.boxes]
        ports = [layout.get_port(unit_id) for unit_id in outputs]
        for unit_id, port in zip(outputs, ports, strict=True):
            if unit_id not in layout.captioned_ids:  # Start after the name.
                port.setX(min(layout.get_name_box(unit_id).right(), card.rect.left() - 12))
        ports = ports or [layout.get_port(layout.network.outputs[len(layout.network.outputs) // 2].id)]
        starts = np.array([port.toTuple() for port in ports])
        return curves.build_curves(starts, np.tile((card.rect.left(), card.rect.center().y()), (len(starts), 1)))

    def _build_flow(self, index: int) -> _Flow:
        playback, layout = self.playback, self.layout
        phase, direction = playback.phases[index], -1 if playback.phases[index].kind == "backward" else 1
        if phase.kind == "loss" or phase == ("backward", playback.last_layer):
            values = playback.unit_values["output" if direction > 0 else "delta"][-len(layout.network.outputs) :]
            if len(self._loss_curves) < len(values):
                values = values[abs(values).argsort()[::-1][: len(self._loss_curves)]]
            return _Flow(self._loss_curves[:, ::direction], normalize_values(values), np.empty(0, int), values)
        values = playback.compute_link_values(phase, layout.link_sources, layout.link_targets, layout.link_offsets)
        levels = normalize_values(values)
        if phase.kind == "backward":  # Scale by the layer's δ, so that a vanishing gradient fades.
            sender_levels = abs(playback.unit_levels["delta"][layout.link_targets[levels != 0]])
            levels *= 0.3 + 0.7 * sender_levels.max(initial=0)
        order = abs(levels).argsort()[np.count_nonzero(levels == 0) :]
        return _Flow(layout.curves[order, ::direction], levels[order], order, values[order])

    def _paint_background(self, painter: QPainter, link_opacity: float = _IDLE_OPACITY) -> None:
        colors = theme.get_theme()
        painter.fillRect(painter.window(), QColor(colors.card))
        blocks.paint_blocks(painter, self.playback.network, self.layout, None)
        styles = compute_link_styles(self.scene)
        styles[:, 2] = styles[:, 2] * link_opacity
        paint_links(painter, self.layout, styles)
        for link in self.cards.link_cards:
            painter.strokePath(self.layout.paths[self.layout.link_indices[link]], make_pen(colors.accent, 2.5))
        for curve in self._loss_curves.reshape(-1, 8).tolist():
            painter.strokePath(curves.build_path(*curve), make_pen(colors.faint, 1, Qt.PenStyle.DotLine))

    def _render_flow(self, index: int, size: QSize, ratio: float, colors: theme.Theme) -> QImage:
        flow, (kind, layer) = self._get_flow(index), self.playback.phases[index]
        max_width = min(4.5, max(2.0, self.layout.unit_size / 13))

        def paint_flow(painter: QPainter) -> None:
            painter.setPen(NO_PEN)
            painter.setBrush(theme.with_alpha(colors.accent, 0.2))
            if band := blocks.build_bands(self.layout).get(layer - (kind == "forward") if layer else -1):
                painter.drawPolygon(band)
            first_wide = len(flow.levels) - _MAX_WIDE_LINKS  # Wide curves are slow to draw.
            pairs = zip(
                flow.curves.reshape(-1, 8).tolist(), flow.levels.round(1).tolist(), flow.levels > 0, strict=True
            )
            for rank, (curve, level, is_positive) in enumerate(pairs):
                color = theme.with_alpha(colors.blue if is_positive else colors.orange, 0.2 + 0.8 * abs(level))
                width = 1 + (max_width - 1) * abs(level) if rank >= first_wide else 0
                painter.strokePath(curves.build_path(*curve), make_pen(color, width))

        return render_image(size, ratio, paint_flow)

    def _get_swept_rect(self, index: int, travel: float, size: QSize) -> QRectF:
        """Return the part of the canvas that the pulses of phase `index` have passed."""
        (kind, layer), xs = self.playback.phases[index], self.layout.column_xs
        heads = curves.evaluate_curves(self._get_flow(index).curves, np.array([travel]))[:, 0, 0].tolist()
        if not heads and layer:
            start = xs[layer - 1] if kind == "forward" else xs[min(layer + 1, len(xs) - 1)]
            heads = [start + travel * (xs[layer] - start)]
        if kind == "backward":
            return QRectF(max(heads), 0, size.width(), size.height())
        return QRectF(0, 0, min(heads, default=0), size.height())

    def _paint_motion(self, painter: QPainter, index: int, travel: float) -> None:
        kind, flow, colors = self.playback.phases[index].kind, self._get_flow(index), theme.get_theme()
        paths, levels, radius = flow.curves[-_MAX_PULSES:], flow.levels[-_MAX_PULSES:], get_pulse_radius(self.layout)
        sizes, fills = (radius * (0.3 + 0.7 * abs(levels))).tolist(), list(map(colors.get_sign_color, levels.tolist()))
        if kind == "update":
            if not self.layout.labels:
                self._paint_changes(painter, paths, levels, travel)
        elif travel >= 1:
            if kind != "gradient" and len(paths) <= _MAX_ARROWS:
                self._paint_arrows(painter, paths, fills)
        elif travel > 0:
            # A gradient is the product of the values at both ends of its link, which meet in the middle.
            ts = np.array([0.55 * travel, 1 - 0.45 * travel] if kind == "gradient" else [travel])
            for points, size, fill in zip(curves.evaluate_curves(paths, ts).tolist(), sizes, fills, strict=True):
                for x, y in points:
                    draw_pulse(painter, x, y, size, fill)

    def _paint_arrows(self, painter: QPainter, paths: Floats, fills: list[str]) -> None:
        """Mark the direction of travel on `paths`, for a paused frame."""
        radius = get_pulse_radius(self.layout) + 1
        painter.setPen(make_pen(theme.get_theme().card))
        for path, fill in zip(paths, fills, strict=True):
            t = 0.5 if not self.layout.labels or abs(path[3, 0] - path[0, 0]) < 90 else 0.32
            t = 1 - t if path[3, 0] < path[0, 0] else t  # The weight labels are nearer to the targets.
            start, end = curves.evaluate_curves(path, np.array([t, t + 0.01])) @ (1, 1j)
            corners = start + radius * (_TRIANGLE @ (1, 1j)) * 1j * np.exp(1j * np.angle(end - start))
            painter.setBrush(QColor(fill))
            painter.drawPolygon(make_polygon(np.column_stack([corners.real, corners.imag])))

    def _paint_changes(self, painter: QPainter, paths: Floats, levels: Floats, travel: float) -> None:
        """Paint a triangle on each of `paths` that moves up or down with its weight."""
        colors, radius = theme.get_theme(), get_pulse_radius(self.layout) + 1
        ts = np.linspace(0.3, 0.7, 5)  # Alternate between positions, because many links cross in the middle.
        points = curves.evaluate_curves(paths, ts)[np.arange(len(paths)), np.arange(len(paths)) % len(ts)]
        points[:, 1] += radius * np.sign(levels) * (1 - travel) * 2
        scales = radius * travel * np.sign(levels) * (0.4 + 0.6 * abs(levels))
        painter.setPen(make_pen(colors.card, 0))
        for corners, level in zip(points[:, None] + scales[:, None, None] * _TRIANGLE, levels.tolist(), strict=True):
            painter.setBrush(QColor(colors.get_sign_color(level)))
            painter.drawPolygon(make_polygon(corners))

    def _paint_glow(self, painter: QPainter, index: int, progress: float) -> None:
        """Paint a halo that swells and fades around the cards that receive their values in phase `index`."""
        (kind, layer), layout = self.playback.phases[index], self.layout
        fraction = progress if kind == "inputs" else (progress - TRAVEL_FRACTION) / (1 - TRAVEL_FRACTION)
        if not 0 < fraction < 1 or kind == "gradient":
            return
        if kind in ("loss", "update"):
            rects = [self.cards.loss_card.rect] if self.cards.loss_card else []
        else:
            rects = [layout.boxes[unit.id] for unit in layout.network.layer_units[layer] if unit.id in layout.boxes]
        width = math.sin(math.pi * fraction) * min(6.0, layout.unit_size / 8)
        pen = make_pen(theme.with_alpha(theme.get_theme().accent, 0.35), round(2 * width, 1))
        for rect in rects or filter(None, [layout.blocks.get(layer)]):
            draw_rounded_rect(painter, rect, overlays.get_corner_radius(layout), NO_BRUSH, pen)

    def _paint_carried_values(self, painter: QPainter, index: int, travel: float) -> None:
        """Label each pulse with its sender's value, and with the product once it has passed the weight."""
        flow, layout, is_forward = self._get_flow(index), self.layout, self.playback.phases[index].kind == "forward"
        points = curves.evaluate_curves(flow.curves, np.array([travel]))[:, 0].tolist()
        colors, font = theme.get_theme(), theme.get_number_font(self.cards.font_size, bold=True)
        for link_index, (x, y), product in zip(flow.link_indices.tolist(), points, flow.values.tolist(), strict=False):
            link = layout.links[link_index]
            sender = Address("output", link.source) if is_forward else Address("delta", link.target)
            if not self.scene.questions.get(sender, True):
                continue
            offset = (x - layout.get_label_center(link).x()) * (1 if is_forward else -1)
            value = product if offset > 0 else self.playback.get_value(sender)
            painter.setOpacity(min(1.0, 10 * (0.42 - abs(travel - 0.5))))
            text, height = format_significant(value), self.cards.font_size + 7
            rect = make_centered_rect(QPointF(x, y), max(measure_text(text, font) + 12, height), height)
            draw_rounded_rect(painter, rect, height / 2, colors.get_sign_text_color(value), make_pen(colors.card, 1.5))
            draw_text(painter, rect, text, colors.card, font)
        painter.setOpacity(1)


def _apply_easing(fraction: float) -> float:
    fraction = min(max(round(fraction, 9), 0.0), 1.0)
    return fraction * fraction * (3 - 2 * fraction)
