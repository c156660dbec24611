"""Themes Qt's non-native file dialog. A native dialog has none of these widgets and is unaffected."""

from functools import partial

from PySide6.QtCore import QRectF, QSize
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import QComboBox, QFileDialog, QStyledItemDelegate, QToolButton, QTreeView

from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import draw_icon, render_image

_DIALOG_SIZE, _ICON_SIZE = QSize(780, 480), QSize(18, 18)
_COLUMN_WIDTHS = 260, 85, 110, 120  # Name, size, type and date.
_ICON_NAMES = {
    "backButton": "arrow-left",
    "forwardButton": "arrow-right",
    "toParentButton": "arrow-up",
    "newFolderButton": "new-folder",
    "listModeButton": "view-list",
    "detailModeButton": "view-details",
}


def style_file_dialog(dialog: QFileDialog) -> None:
    """Set the sizes and tinted icons of `dialog`, which the style sheet cannot set."""
    dialog.resize(_DIALOG_SIZE)
    for button in dialog.findChildren(QToolButton):
        if name := _ICON_NAMES.get(button.objectName()):
            button.setIcon(_create_icon(name, dialog.devicePixelRatioF()))
            button.setIconSize(_ICON_SIZE)
    if tree_view := dialog.findChild(QTreeView):
        for column, width in enumerate(_COLUMN_WIDTHS):
            tree_view.setColumnWidth(column, width)
    for combo_box in dialog.findChildren(QComboBox):
        combo_box.setItemDelegate(QStyledItemDelegate(combo_box))  # The default delegate ignores the style sheet.


def _create_icon(name: str, pixel_ratio: float) -> QIcon:
    icon, colors = QIcon(), theme.get_theme()
    for mode, color in ((QIcon.Mode.Normal, colors.text), (QIcon.Mode.Disabled, colors.faint)):
        draw = partial(draw_icon, name=name, rect=QRectF(0, 0, _ICON_SIZE.width(), _ICON_SIZE.height()), color=color)
        icon.addPixmap(QPixmap.fromImage(render_image(_ICON_SIZE, pixel_ratio, draw)), mode)
    return icon
