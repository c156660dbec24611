"""Renders the plot on any QPainter: a widget, an image or an SVG file."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize
from PySide6.QtGui import QColor, QImage, QPainter

from perceptron_lab.arrays import Floats
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.memo import Memo
from perceptron_lab.gui.base.painting import ANTIALIASING, get_pixel_ratio, render_image
from perceptron_lab.gui.plotting import markers
from perceptron_lab.gui.plotting.axes import AXIS_WIDTH, PlotTransform, paint_axes, paint_border
from perceptron_lab.gui.plotting.regions import DecisionRegions
from perceptron_lab.gui.views.plane import curves, overlays
from perceptron_lab.gui.views.plane.legend import LEGEND_HEIGHT, paint_legend
from perceptron_lab.gui.views.plane.lines import paint_handles, paint_labels, paint_lines
from perceptron_lab.gui.views.plane.scene import PlotScene
from perceptron_lab.insight.geometry.heatmaps import get_heatmap_key, get_values_key
from perceptron_lab.insight.geometry.input_slice import Bounds, project_dataset
from perceptron_lab.insight.geometry.line_text import describe_ties

_MAX_TIE_ROWS = 32  # With more rows, only the selected row gets a tie callout.


def paint_plot(painter: QPainter, scene: PlotScene, area: QRectF, bounds: Bounds | None = None) -> None:
    """Paint `scene` with axes and legend in `area`. `bounds` defaults to the data's extent."""
    painter.save()
    painter.fillRect(area, QColor(theme.get_theme().card))
    plot_area = overlays.subtract_caption(area.adjusted(0, 0, 0, -LEGEND_HEIGHT), scene.input_slice)
    transform = PlotTransform.from_area(plot_area, bounds or scene.input_slice.extent, scene.axis_names[1])
    PlotRenderer().paint_scene(painter, scene, transform)
    paint_legend(painter, scene, area.adjusted(AXIS_WIDTH, area.height() - LEGEND_HEIGHT, 0, 0))
    painter.restore()


class PlotRenderer:
    """Paints scenes, caching the layers that do not change between frames."""

    def __init__(self) -> None:
        self._regions: Memo[DecisionRegions] = Memo()
        self._positions: Memo[Floats] = Memo()
        self._static_layer: Memo[QImage] = Memo()
        self._caption: Memo[str] = Memo()
        self._full_quality_key: object = None

    def get_positions(self, scene: PlotScene, transform: PlotTransform) -> Floats:
        data, input_slice, output = scene.experiment.data, scene.input_slice, scene.output

        def compute_positions() -> Floats:
            coordinates = project_dataset(data, input_slice, output)
            return scene.hide_test_rows(transform.to_screen(coordinates, out=coordinates))

        key = data, input_slice, transform, output, scene.options.shows_test_rows
        return self._positions.get_or_compute(key, compute_positions)

    def get_caption(self, scene: PlotScene) -> str:
        compute_caption = partial(overlays.format_caption, scene.experiment, scene.input_slice)
        return self._caption.get_or_compute((get_values_key(scene.experiment), scene.input_slice), compute_caption)

    def paint_scene(
        self,
        painter: QPainter,
        scene: PlotScene,
        transform: PlotTransform,
        widget_size: QSize | None = None,
        is_moving: bool = False,
        paint_overlay: Callable[[], None] = lambda: None,
    ) -> None:
        """Paint `scene`. With `widget_size`, lines get handles and the static layer is cached."""
        options = scene.options
        positions = self.get_positions(scene, transform)
        painter.save()
        painter.setRenderHints(ANTIALIASING)
        painter.setClipRect(transform.box.toRect())
        self._paint_output(painter, scene, transform, is_moving)
        paint_lines(painter, scene, transform)
        has_rings = options.shows_mistakes and not (scene.overlap_proof or scene.selection.marked_rows)
        # Rings go below markers, to keep their classes visible, but above dots.
        are_dots = len(positions) > markers.MAX_MARKER_COUNT
        if has_rings and not are_dots:
            markers.paint_error_rings(painter, scene.score, positions, transform, widget_size is not None)

        painter.setClipping(False)
        if caption := self.get_caption(scene):
            overlays.paint_caption(painter, transform, caption)
        if widget_size is None:
            _paint_static_layer(painter, scene, transform, positions)
        else:
            self._paint_cached_layer(painter, scene, transform, widget_size, is_moving)
        painter.setClipRect(transform.box.toRect())
        if has_rings and are_dots:
            markers.paint_error_rings(painter, scene.score, positions, transform, widget_size is not None)
        markers.paint_selection(painter, positions, transform, scene.selection.row, scene.probe)
        paint_overlay()
        equation = scene.equation
        if not scene.overlap_proof:
            occupied = overlays.compute_equation_boxes(transform, equation)
            paint_labels(painter, scene, transform, positions, occupied)
        if scene.line_unit is not None:
            paint_handles(painter, scene, transform, scene.line_unit, widget_size is not None)
            _paint_tie(painter, scene, scene.line_unit, transform, positions)
        overlays.paint_equation(painter, transform, equation)
        painter.restore()

    def _paint_output(self, painter: QPainter, scene: PlotScene, transform: PlotTransform, is_moving: bool) -> None:
        experiment, input_slice, output = scene.experiment, scene.input_slice, scene.output
        if not experiment.network.outputs:
            return
        if not (scene.is_curve and experiment.data.is_regression):
            self._regions.get_or_compute(
                (get_heatmap_key(experiment), input_slice, transform, output, is_moving, theme.get_theme()),
                lambda: DecisionRegions.from_experiment(experiment, input_slice, transform, output, is_moving),
            ).paint_regions(painter, 0 if scene.is_curve else 1.5)
        if scene.is_curve:
            curves.paint_curves(painter, scene, transform)

    def _paint_cached_layer(
        self, painter: QPainter, scene: PlotScene, transform: PlotTransform, size: QSize, is_moving: bool
    ) -> None:
        ratio = get_pixel_ratio(painter)

        content = (scene.experiment.data, scene.input_slice, scene.output, scene.selection.marked_rows)
        cache_key = (
            *content,
            scene.options.shows_test_rows,
            scene.pinned,
            scene.overlap_proof,
            transform,
            theme.get_theme(),
            ratio,
        )
        if not is_moving:
            self._full_quality_key = cache_key
        is_draft = cache_key != self._full_quality_key
        positions = self.get_positions(scene, transform)
        draw = partial(_paint_static_layer, scene=scene, transform=transform, positions=positions, is_draft=is_draft)
        image = self._static_layer.get_or_compute((cache_key, is_draft), partial(render_image, size, ratio, draw))
        painter.drawImage(0, 0, image)


def _paint_static_layer(
    painter: QPainter, scene: PlotScene, transform: PlotTransform, positions: Floats, is_draft: bool = False
) -> None:
    """Paint the elements that do not change during training."""
    paint_axes(painter, transform, scene.axis_names)
    paint_border(painter, transform)
    painter.setClipRect(transform.box)
    pinned, data, marked_rows = scene.pinned, scene.experiment.data, scene.selection.marked_rows
    if pinned and pinned.data.input_names == data.input_names and scene.output < len(pinned.network.outputs):
        curves.paint_pinned(painter, pinned, scene.input_slice, transform, scene.output)
    if scene.overlap_proof:
        overlays.paint_overlap(painter, scene.overlap_proof, scene.input_slice, transform)
    markers.paint_rows(painter, scene.experiment, positions, transform, scene.output, marked_rows, is_draft)
    if scene.overlap_proof:
        overlays.paint_cross(painter, scene.overlap_proof, scene.input_slice, transform)


def _paint_tie(painter: QPainter, scene: PlotScene, unit_id: int, transform: PlotTransform, positions: Floats) -> None:
    """Paint a callout for one point exactly on the line: the selected point, or else the first."""
    data, selection = scene.experiment.data, scene.selection
    rows = [] if selection.row is None else [selection.row]
    rows += range(len(data)) if len(data) <= _MAX_TIE_ROWS else []
    x, candidates = data.inputs[rows], positions[rows]
    if (probe := scene.probe) is not None:
        x, candidates = np.vstack([np.array(selection.point), x]), np.vstack([transform.to_screen(probe), candidates])
    if len(visible := markers.find_visible_rows(candidates, transform.box)):
        messages = describe_ties(scene.experiment, unit_id, x[visible], scene.options.shows_thresholds)
        if messages:
            first = min(messages)
            position = QPointF(*candidates[visible[first]].tolist())
            overlays.paint_callout(painter, position, messages[first], transform.box)
