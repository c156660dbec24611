"""Pictures of any view, painted by its own widgets."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QCoreApplication, QEvent, QObject, QPoint, QRectF, QSize
from PySide6.QtGui import QImage, QPainter, QRegion
from PySide6.QtWidgets import QAbstractButton, QScrollBar, QWidget

from perceptron_lab.gui.base import painting, theme
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.export.figures import MARGIN, Figure, encode_png, encode_svg, render_figure
from perceptron_lab.gui.tasks.worker import call_on_gui_thread
from perceptron_lab.gui.views.plane.scene import PlotScene
from perceptron_lab.gui.widgets.buttons import Button

_MIN_SIZE = QSize(1248, 688)  # A view omits details in a small pane.


class _ControlFilter(QObject):
    """Suppresses the painting of controls. Hiding them instead would move the focus and cancel edits."""

    def __init__(self, view: View) -> None:
        super().__init__()
        self._omitted = [child for root in view.list_form_widgets() for child in (root, *root.findChildren(QWidget))]
        self._controls = {*self._omitted, *view.findChildren(QAbstractButton), *view.findChildren(QScrollBar)}

    def __enter__(self) -> None:
        for control in self._controls:
            control.installEventFilter(self)

    def __exit__(self, *_exception: object) -> None:
        for control in self._controls:
            control.removeEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.Paint:
            return False
        if isinstance(watched, Button) and (watched.is_caption or watched.isChecked()) and watched not in self._omitted:
            with painting.create_painter(watched) as painter:
                color, font = theme.get_theme().text, theme.get_font(bold=True)
                painting.draw_text(painter, QRectF(watched.rect()), watched.label, color, font)
        return True


def render_view(view: View, title: str, scene: PlotScene) -> QImage:
    return call_on_gui_thread(partial(_capture_view, view, title, partial(render_figure, scene=scene, ratio=1.5)))


def encode_view(view: View, title: str, scene: PlotScene, suffix: str) -> bytes:
    if suffix == ".svg":
        return call_on_gui_thread(partial(_capture_view, view, title, partial(encode_svg, scene=scene)))
    return encode_png(render_view(view, title, scene))


def _capture_view[Result](view: View, title: str, render: Callable[[Figure], Result]) -> Result:
    """Enlarge `view`, and `render` its figure. It has its old size again before the window repaints."""

    def paint_view(painter: QPainter, _scene: PlotScene, area: QRectF) -> None:
        painter.translate(area.topLeft())
        with _ControlFilter(view):
            view.render(painter, QPoint(), QRegion(), QWidget.RenderFlag.DrawChildren)

    size, parent = view.size(), view.parentWidget()
    pane_layout = parent and parent.layout()
    assert pane_layout is not None
    pane_layout.setEnabled(False)  # It would undo the resize.
    _resize_now(view, view.get_picture_size(_MIN_SIZE))
    try:
        return render(Figure(title, view.size() + QSize(2 * MARGIN, 2 * MARGIN), paint_view))
    finally:
        _resize_now(view, size)
        pane_layout.setEnabled(True)
        pane_layout.update()


def _resize_now(view: QWidget, size: QSize) -> None:
    view.resize(size)
    for widget in (view, *view.findChildren(QWidget)):
        QCoreApplication.sendPostedEvents(widget, QEvent.Type.LayoutRequest)
