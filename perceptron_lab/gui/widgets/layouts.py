from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QBoxLayout, QGridLayout, QHBoxLayout, QLayout, QScrollArea, QVBoxLayout, QWidget

from perceptron_lab.gui.widgets.labels import Label


class Stretch(NamedTuple):
    item: QWidget | QLayout
    factor: int = 1


# An int is a spacing in pixels, and None is a stretch.
LayoutItem = QWidget | QLayout | Stretch | int | None
Margins = tuple[int, int, int, int]


def build_hbox(*items: LayoutItem, spacing: int = 6, margins: Margins = (0, 0, 0, 0)) -> QHBoxLayout:
    return _populate_box(QHBoxLayout(), items, spacing, margins)


def build_vbox(*items: LayoutItem, spacing: int = 6, margins: Margins = (0, 0, 0, 0)) -> QVBoxLayout:
    return _populate_box(QVBoxLayout(), items, spacing, margins)


def _populate_box[Box: QBoxLayout](box: Box, items: tuple[LayoutItem, ...], spacing: int, margins: Margins) -> Box:
    box.setSpacing(spacing)
    box.setContentsMargins(*margins)
    for item in items:
        if item is None:
            box.addStretch(1)
        elif isinstance(item, int):
            box.addSpacing(item)
        else:
            child, factor = item if isinstance(item, Stretch) else (item, 0)
            if isinstance(child, QLayout):
                box.addLayout(child, factor)
            else:
                box.addWidget(child, factor)
    return box


def create_grid(horizontal_spacing: int, vertical_spacing: int) -> QGridLayout:
    layout = QGridLayout()
    layout.setHorizontalSpacing(horizontal_spacing)
    layout.setVerticalSpacing(vertical_spacing)
    return layout


def wrap_layout(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def build_form_row(text: str, *controls: QWidget) -> QWidget:
    """Return a widget with the label `text` and `controls`, which can be hidden as a unit."""
    controls[0].setAccessibleName(text)
    return wrap_layout(build_hbox(Label(text, "muted"), None, *controls, spacing=4))


def build_scroll_area(layout: QLayout) -> QScrollArea:
    """Return a vertical-only scroll area that contains `layout`."""
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(wrap_layout(layout))
    return area
