"""Sets the tab order from the layout, where Qt's default is creation order."""

from collections.abc import Iterator
from itertools import pairwise

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLayout, QWidget


def update_tab_order(root: QWidget) -> None:
    for earlier, later in pairwise(_iter_focusable(root)):
        QWidget.setTabOrder(earlier, later)


def _iter_focusable(widget: QWidget) -> Iterator[QWidget]:
    if widget.focusPolicy() & Qt.FocusPolicy.TabFocus and not widget.focusProxy():
        yield widget
    children = [child for child in widget.children() if isinstance(child, QWidget)]
    layout = widget.layout()
    laid_out = list(_iter_layout_widgets(layout, children)) if layout else []
    others = [child for child in children if child not in laid_out]
    for child in (*laid_out, *sorted(others, key=lambda other: (other.x(), other.y()))):
        if not (child.isHidden() or child.isWindow()):
            yield from _iter_focusable(child)


def _iter_layout_widgets(layout: QLayout, widgets: list[QWidget]) -> Iterator[QWidget]:
    # Not with `itemAt`: PySide would keep a pointer to each item after Qt has deleted it.
    sublayouts = [child for child in layout.children() if isinstance(child, QLayout)]
    by_index: dict[int, QWidget | QLayout] = {layout.indexOf(widget): widget for widget in widgets}
    by_index |= {layout.indexOf(child): child for child in sublayouts}
    for item in (by_index[index] for index in sorted(by_index) if index >= 0):
        yield from [item] if isinstance(item, QWidget) else _iter_layout_widgets(item, widgets)
