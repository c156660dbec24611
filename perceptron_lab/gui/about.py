from PySide6.QtCore import Qt, qVersion
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QDialog, QLabel, QPlainTextEdit, QWidget

from perceptron_lab.gui.base import theme
from perceptron_lab.gui.widgets.buttons import Button
from perceptron_lab.gui.widgets.labels import Label, create_heading
from perceptron_lab.gui.widgets.layouts import Stretch, build_hbox, build_vbox
from perceptron_lab.paths import RESOURCES
from perceptron_lab.translation import _
from perceptron_lab.version import VERSION


def load_app_icon() -> QIcon:
    return QIcon(str(RESOURCES / "icons" / "app.svg"))


def read_notices() -> str:
    paths = [RESOURCES / "NOTICES.txt", *sorted(RESOURCES.glob("fonts/*.txt")), *RESOURCES.glob("licences/*")]
    return "\n\n".join(path.read_text(encoding="utf-8") for path in paths)


class AboutDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(_("About Perceptron Lab"))
        icon, name = QLabel(), Label(_("Perceptron Lab"))
        icon.setPixmap(load_app_icon().pixmap(64))
        name.setFont(theme.get_font(20, bold=True))
        self.version = Label(_("Version {version}, on Qt {qt}").format(version=VERSION, qt=qVersion()), "muted")
        self.version.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.notices = QPlainTextEdit(read_notices(), readOnly=True)
        self.notices.setAccessibleName(_("Third-party notices"))
        close = Button(_("Close"), self.close, kind="primary", height=32)
        header = build_hbox(icon, build_vbox(None, name, self.version, None, spacing=2), None, spacing=14)
        notices = create_heading(_("Third-party notices")), Stretch(self.notices)
        self.setLayout(build_vbox(header, 6, *notices, build_hbox(None, close), spacing=10, margins=(20, 18, 20, 16)))
        self.resize(620, 500)
        close.setDefault(True)
        close.setFocus()


def show_about_dialog(parent: QWidget) -> None:
    visible_dialogs = (dialog for dialog in parent.findChildren(AboutDialog) if dialog.isVisible())
    dialog = next(visible_dialogs, None) or AboutDialog(parent)
    dialog.show()
    dialog.activateWindow()
