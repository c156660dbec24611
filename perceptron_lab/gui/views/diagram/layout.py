"""The geometry of units and links. Zooming enlarges the layout area, so text keeps its size."""

from collections.abc import Mapping
from functools import cached_property
from itertools import chain, pairwise
from statistics import median_low

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QFont, QPainterPath

from perceptron_lab.arrays import Floats
from perceptron_lab.data.images.dataset import ImageDataset
from perceptron_lab.experiment.arrangement import Columns, get_columns
from perceptron_lab.experiment.graph_edits import Position, find_unconnected_units
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import make_centered_rect, measure_text
from perceptron_lab.gui.plotting.images import TileGrid
from perceptron_lab.gui.views.diagram import curves
from perceptron_lab.gui.views.diagram.image_layout import NAME_HEIGHT, has_names, place_image_columns
from perceptron_lab.insight.images import get_images
from perceptron_lab.network.edits import find_frozen_neurons
from perceptron_lab.network.layer import Parameter, Unit
from perceptron_lab.network.model import Network

MAX_UNIT_SIZE = 84
MAX_LABELED_LINKS = 12
_MAX_EXPANDED_UNITS, _MAX_LINKS, _MIN_ROW_HEIGHT, _MIN_GAP = 32, 1100, 13, 36
_END_UNIT_SIZE, _CAPTION_HEIGHT, _MIN_HEADER_GAP = 56, 38, 64
_LABEL_SIZE = 52, 22
_LABEL_TS = np.array([0.7, 0.62, 0.78, 0.54, 0.46, 0.38, 0.3, 0.22, 0.86, 0.14])
_HANDLE_TS = np.array([0.1, 0.9])
_MIN_NAME_WIDTH, _MAX_NAME_WIDTH = 38, 140


def get_name_font() -> QFont:
    return theme.get_font(13, bold=True)


def measure_names(experiment: Experiment) -> tuple[float, float]:
    def measure_widest(units: tuple[Unit, ...]) -> float:
        names = (experiment.names[unit.id] for unit in units if len(units) <= _MAX_EXPANDED_UNITS)
        return max((measure_text(name, get_name_font()) for name in names), default=0)

    return measure_widest(experiment.network.inputs), measure_widest(experiment.network.outputs)


class NetworkLayout:
    """`area` contains the whole network, and `viewport` is its visible part.

    Sizes and default positions come from `columns`: `pinned_columns` if they can be drawn, otherwise the layers.
    """

    def __init__(
        self,
        network: Network,
        positions: Mapping[int, Position],
        area: QRectF,
        viewport: QRectF | None = None,
        name_widths: tuple[float, float] = (0, 0),
        pinned_columns: Columns = (),
        images: ImageDataset | None = None,
    ) -> None:
        self.images = images
        self.network, self.positions, self.area, self.viewport = network, positions, area, viewport or area
        zoom = area.width() / max(1.0, self.viewport.width())
        has_all_units = bool(pinned_columns) and network.locations.keys() <= set(chain(positions, *pinned_columns))
        self.is_pinned = has_all_units and not self._find_collapsed_layers(pinned_columns)
        self.columns = columns = pinned_columns if self.is_pinned else get_columns(network)
        collapsed = self._find_collapsed_layers(columns)
        max_unit_count = max([1, *(len(column) for k, column in enumerate(columns) if k not in collapsed)])
        row_height = area.height() / max_unit_count
        max_width = 0.46 * area.width() / len(columns)
        # Whether a name fits above every neuron and a bias below.
        self.has_captions = row_height >= 76 and max_width >= 30
        max_height = row_height - _CAPTION_HEIGHT if self.has_captions else row_height * 0.84
        # Three captioned units fit in a column, so that a small network grows without being resized.
        max_height = min(max_height, max(area.height() / 3 - _CAPTION_HEIGHT, area.height() / 5))
        self.unit_size = size = max(4.0, round(min(MAX_UNIT_SIZE * zoom, max_height, max_width, area.height() / 4.2)))
        # A crowded hidden layer does not shrink the inputs and outputs.
        sizes = [size] * len(columns)
        for k in {0, len(columns) - 1} - collapsed:
            available_height = area.height() / max(1, len(columns[k])) - _CAPTION_HEIGHT
            sizes[k] = max(size, round(min(_END_UNIT_SIZE * zoom, available_height, max_width, area.height() / 5)))
        # Input and output names go beside their units if they do not fit above.
        margin = max(sizes) / 2 + (22 if self.has_captions else 44)
        self.name_widths, self._name_box_widths, margins = name_widths, [], []
        for k, name_width in zip((0, len(columns) - 1), self.name_widths, strict=True):
            unit_height = area.height() / max(1, len(columns[k]))
            is_above = self.has_captions or (unit_height >= sizes[k] + _CAPTION_HEIGHT and max_width >= 30)
            max_name_width = min(_MAX_NAME_WIDTH, area.width() / 4.5)
            box_width = max(_MIN_NAME_WIDTH, min(name_width * (k not in collapsed), max_name_width))
            self._name_box_widths.append(box_width)
            margins.append(
                max(margin, 0.55 * box_width + 2 if is_above else sizes[k] / 2 + box_width + (8 if k else 6))
            )
        self.gap = min((area.width() - sum(margins)) / (len(columns) - 1), 560 * zoom)
        middle, center_x = (len(columns) - 1) / 2, area.center().x() + (margins[0] - margins[1]) / 2
        self.column_xs = [center_x + (k - middle) * self.gap for k in range(len(columns))]
        self.grids: dict[int, TileGrid] = {}  # The collapsed layers that are drawn as images, by layer index.
        if images:
            shape, counts = images.image_format.shape, list(map(len, columns))
            self.column_xs, self.gap, self.grids = place_image_columns(shape, counts, area, margins[1])

        self.boxes: dict[int, QRectF] = {}  # By unit id.
        self.blocks: dict[int, QRectF] = {}  # Collapsed layers, by layer index.
        self.tagged_ids: set[int] = set()  # Units with space for a name tag above.
        self.captioned_ids: set[int] = set()  # Units with space for captions.
        for k, (x, column, size) in enumerate(zip(self.column_xs, columns, sizes, strict=True)):
            if grid := self.grids.get(k):
                self.blocks[k] = grid.bounds.adjusted(0, 0, 0, NAME_HEIGHT * has_names(grid))
                continue
            if k in collapsed:
                width = max(2.0, min(0.6 * self.gap, 2 * margin - 8, 96 * zoom))
                self.blocks[k] = make_centered_rect(QPointF(x, area.center().y()), width, area.height() - 48)
                continue
            step = min(area.height() / max(1, len(column)), 2.4 * size + 20)
            if step >= size + 18:
                self.tagged_ids.update(network.locations.keys() & column)
            if self.has_captions or (step >= size + _CAPTION_HEIGHT and max_width >= 30):
                self.captioned_ids.update(network.locations.keys() & column)
            for i, unit_id in enumerate(column):
                if unit_id is not None and unit_id in network.locations:
                    self._add_box(unit_id, QPointF(x, area.center().y() + (i - (len(column) - 1) / 2) * step), size)
        if self.is_pinned:
            self._add_unpinned_units()
        self._route_links(collapsed)

    def _add_box(self, unit_id: int, default_center: QPointF, size: float) -> None:
        center = self.to_point(self.positions[unit_id]) if unit_id in self.positions else default_center
        self.boxes[unit_id] = make_centered_rect(QPointF(center.toPoint()), size, size)

    def _add_unpinned_units(self) -> None:
        """Add the units that `columns` lacks, and give each of the network's layers an x coordinate."""
        for unit in self.network.units:
            if unit.id not in self.boxes:
                self._add_box(unit.id, QPointF(), self.unit_size)
                (self.captioned_ids if self.has_captions else self.tagged_ids).add(unit.id)
        first, last, hidden = self.column_xs[0], self.column_xs[-1], self.network.layer_units[1:-1]
        xs = [first, *(median_low(self.boxes[unit.id].center().x() for unit in units) for units in hidden), last]
        is_spaced = min(np.diff(xs)) >= _MIN_HEADER_GAP
        self.column_xs = xs if is_spaced else np.linspace(first, last, len(xs)).tolist()

    @classmethod
    def from_experiment(cls, experiment: Experiment, area: QRectF, viewport: QRectF | None = None) -> NetworkLayout:
        return cls(
            experiment.network,
            experiment.positions,
            area,
            viewport,
            measure_names(experiment),
            experiment.arrangement.columns,
            get_images(experiment),
        )

    def _find_collapsed_layers(self, columns: Columns) -> set[int]:
        sizes = list(map(len, columns))
        max_unit_count = min(_MAX_EXPANDED_UNITS, max(10, self.area.height() / _MIN_ROW_HEIGHT))
        collapsed = {k for k, size in enumerate(sizes) if size > max_unit_count}
        if self.images:
            collapsed |= {k for k in (0, 1) if sizes[k]}
        if self.area.width() / len(sizes) < _MIN_GAP:
            collapsed |= set(range(1, len(sizes) - 1))
        visible_fraction = min(1.0, self.viewport.width() / max(1.0, self.area.width()))
        while True:
            drawn_sizes = [0 if k in collapsed else size for k, size in enumerate(sizes)]
            if visible_fraction * sum(a * b for a, b in pairwise(drawn_sizes)) <= _MAX_LINKS:
                return collapsed
            collapsed |= {k for k, size in enumerate(drawn_sizes) if size == max(drawn_sizes)}

    def _route_links(self, collapsed: set[int]) -> None:
        network, viewport = self.network, self.viewport
        ids = np.array([unit.id for unit in network.units])
        centers = np.full((len(ids), 2), np.nan)
        half_sizes = np.zeros((len(ids), 2))
        for unit_id, box in self.boxes.items():
            centers[network.get_index(unit_id)] = box.center().x(), box.center().y()
            half_sizes[network.get_index(unit_id)] = box.width() / 2
        is_drawn = ~np.isnan(centers[:, 0])
        tables = [np.empty((4, 0), int)]
        for k, (layer, packed) in enumerate(zip(network.layers, network.layout.layers, strict=True)):
            if k + 1 not in collapsed:
                rows, columns = np.nonzero(layer.present[:-1] & is_drawn[packed.first_source : packed.start, None])
                sources, slots = packed.first_source + rows, packed.offset + rows * packed.stride + columns
                tables.append(np.array([sources, packed.start + columns, slots, sources < network.layer_offsets[k]]))
        table = np.hstack(tables)
        xs = centers[table[:2], 0]
        sources, targets, slots, skips = table[:, (xs.max(0) > viewport.left()) & (xs.min(0) < viewport.right())]
        self.links = list(map(Parameter, ids[sources].tolist(), ids[targets].tolist(), strict=True))
        self.link_offsets = slots  # Indices into `network.parameters`.
        self.link_sources, self.link_targets = sources, targets  # Indices into `network.units`.
        port_offsets = half_sizes * (1, 0)
        self.curves: Floats = curves.build_curves((centers + port_offsets)[sources], (centers - port_offsets)[targets])
        is_positioned = np.isin(ids, list(self.positions))
        route_mask = (skips > 0) | is_positioned[sources] | is_positioned[targets]
        if len(self.links) <= 2 * MAX_LABELED_LINKS:
            route_mask |= bool(self.positions) or self.is_pinned
        boxes = np.hstack([centers - half_sizes - 4, centers + half_sizes + 4])[is_drawn]
        curves.route_around(self.curves, route_mask, boxes, 16 * self.has_captions, self.area)

    def to_point(self, position: Position) -> QPointF:
        area = self.area
        return area.topLeft() + QPointF(position[0] * area.width(), position[1] * area.height())

    def to_position(self, point: QPointF) -> Position:
        """Convert `point` to a relative position, clamped to keep a whole unit on the canvas."""
        area, dx = self.area, self.max_unit_size / 2 + 8
        dy = self.max_unit_size / 2 + (20 if self.captioned_ids else 0)
        x = min(max(point.x() - area.left(), dx), area.width() - dx)
        y = min(max(point.y() - area.top(), dy), area.height() - dy)
        return x / area.width(), y / area.height()

    def get_outer_box(self, unit_id: int) -> QRectF:
        dy = 18 * (unit_id in self.captioned_ids)
        return self.boxes[unit_id].adjusted(0, -dy, 0, dy)

    def get_box(self, unit_id: int) -> QRectF:
        """Return the square of `unit_id`, or its row or tile in a collapsed layer."""
        if unit_id in self.boxes:
            return self.boxes[unit_id]
        layer_index, index = self.network.locations[unit_id]
        if grid := self.grids.get(layer_index):
            return grid.get_tile(index // self.count_units_per_tile(layer_index))
        block = self.blocks[layer_index]
        height = block.height() / len(self.network.layer_units[layer_index])
        return QRectF(block.left(), block.top() + index * height, block.width(), height)

    def count_units_per_tile(self, layer_index: int) -> int:
        """Return 3 for the input of RGB images, whose tiles are pixels, and otherwise 1."""
        return len(self.network.layer_units[layer_index]) // self.grids[layer_index].tile_count

    def get_port(self, unit_id: int, is_outgoing: bool = True) -> QPointF:
        box = self.get_box(unit_id)
        return QPointF(box.right() if is_outgoing else box.left(), box.center().y())

    def get_bias_box(self, unit_id: int) -> QRectF:
        box = self.get_box(unit_id)
        return QRectF(box.center().x() - 32, box.bottom() + 3, 64, 15)

    def get_label_center(self, link: Parameter) -> QPointF:
        if link in self.labels:
            return self.labels[link].center()
        if link in self.link_indices:
            return self.sample_link(link, _LABEL_TS[1:2])[0]
        return (self.get_bias_box if link.source is None else self.get_box)(link.target).center()

    def get_handles(self, link: Parameter) -> list[QPointF]:
        """Return the drag handles at the start and end of `link`."""
        return self.sample_link(link, _HANDLE_TS) if link in self.link_indices else []

    def sample_link(self, link: Parameter, ts: Floats) -> list[QPointF]:
        return [QPointF(*point) for point in curves.evaluate_curves(self.curves[self.link_indices[link]], ts).tolist()]

    @cached_property
    def max_unit_size(self) -> float:
        return max((box.width() for box in self.boxes.values()), default=self.unit_size)

    @cached_property
    def link_indices(self) -> dict[Parameter, int]:
        return {link: i for i, link in enumerate(self.links)}

    @cached_property
    def paths(self) -> list[QPainterPath]:
        return [curves.build_path(*coordinates) for coordinates in self.curves.reshape(-1, 8).tolist()]

    @cached_property
    def visible_boxes(self) -> dict[int, QRectF]:
        viewport = self.viewport.adjusted(-40, -40, 40, 40)
        return {unit_id: box for unit_id, box in self.boxes.items() if box.intersects(viewport)}

    @cached_property
    def unconnected_units(self) -> dict[int, str]:
        return find_unconnected_units(self.network, self.visible_boxes)

    @cached_property
    def frozen_neurons(self) -> set[int]:
        return find_frozen_neurons(self.network)

    @cached_property
    def labels(self) -> dict[Parameter, QRectF]:
        """The weight labels' boxes; empty above MAX_LABELED_LINKS links."""
        return self.place_labels(self.links) if len(self.links) <= MAX_LABELED_LINKS else {}

    def place_labels(self, links: list[Parameter], size: tuple[float, float] = _LABEL_SIZE) -> dict[Parameter, QRectF]:
        """Return a box of `size` on each of `links` that overlaps no unit or label, where one exists.

        Boxes that cover the fewest other links are preferred.
        """
        obstacles = [self.get_outer_box(unit_id).adjusted(-6, 0, 6, 0) for unit_id in self.visible_boxes]
        obstacles += [self.get_name_box(unit_id) for unit_id in self.visible_boxes if unit_id not in self.captioned_ids]
        link_curves, boxes = self.curves[[self.link_indices[link] for link in links]], {}
        overlaps = curves.count_overlaps(link_curves, _LABEL_TS, size)
        for link, overlap_counts in zip(links, overlaps, strict=True):
            for center in self.sample_link(link, _LABEL_TS[overlap_counts.argsort(kind="stable")]):
                box = make_centered_rect(center, *size)
                if not any(map(box.intersects, obstacles)):
                    boxes[link] = box
                    obstacles.append(box)
                    break
        return boxes

    def get_caption_width(self, unit_id: int) -> float:
        ends = dict(zip((0, len(self.network.layers)), self._name_box_widths, strict=True))
        name_width = 1.1 * ends.get(self.network.locations[unit_id][0], 0)  # Captions may use a larger font.
        return min(self.gap - 4, max(name_width, max(self.boxes[unit_id].width(), 40) + 52))

    def get_name_box(self, unit_id: int) -> QRectF:
        """Return the box for the name of `unit_id` when it has no caption."""
        box, layer_index = self.get_box(unit_id), self.network.locations[unit_id][0]
        if layer_index == 0:
            return QRectF(box.left() - 6 - self._name_box_widths[0], box.top(), self._name_box_widths[0], box.height())
        if layer_index == len(self.network.layers):
            return QRectF(box.right() + 8, box.top(), self._name_box_widths[1], box.height())
        if unit_id in self.tagged_ids:
            return QRectF(box.center().x() - 12, box.top() - 17, 24, 14)
        return QRectF(box.right() + 3, min(box.top(), box.center().y() - 7), 24, 14)
