from PySide6.QtCore import QPointF

from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.drawing import Drawing
from perceptron_lab.gui.plotting.axes import PlotTransform, to_array
from perceptron_lab.insight.geometry.input_slice import Bounds, InputSlice

_MAX_ZOOM = 1000


class Viewport:
    def __init__(self, data: Dataset, input_slice: InputSlice) -> None:
        self._extent: Bounds | None = None
        self._source = data.source
        self.bounds = self._fitted = input_slice.extent
        self.set_data(data, input_slice)

    def set_data(self, data: Dataset, input_slice: InputSlice) -> None:
        """Fit the view when `data` is replaced, but not when it is edited by drawing."""
        extent = Bounds(*data.bounds) if isinstance(data, Drawing) else input_slice.extent
        self._home = input_slice.extent
        source = data.source or self._source  # Editing a preset's rows keeps its source.
        if (extent, source) != (self._extent, self._source):
            self._extent, self._source = extent, source
            self.fit_data()

    def fit_data(self) -> None:
        self.bounds = self._fitted = self._home

    def is_fitted(self, transform: PlotTransform) -> bool:
        shows_all_data = self._fitted == self._home or transform.bounds.compute_union(self._home) == transform.bounds
        return self.bounds == self._fitted and shows_all_data

    def zoom_and_pan(self, transform: PlotTransform, zoom: float, anchor: QPointF, shift: QPointF) -> None:
        level = self._home.width / self.bounds.width
        zoom = min(max(zoom, 1 / _MAX_ZOOM / level), _MAX_ZOOM / level)
        center = transform.to_data(anchor)
        offset = to_array(shift) / transform.scale
        corners = center + (self.bounds.corners[::2] - center) / zoom - offset
        self.bounds = Bounds(*corners.T.ravel().tolist())
