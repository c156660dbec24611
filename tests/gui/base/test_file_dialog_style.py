from PySide6.QtCore import QTimer
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QApplication, QToolButton

from perceptron_lab.gui.base import preferences, theme


def test_navigation_buttons_are_visible_in_dark_theme_and_change_directory(driver, tmp_path):
    (tmp_path / "inner").mkdir()
    preferences.open_settings().setValue("folder", str(tmp_path / "inner"))
    theme.apply_theme(theme.DARK)
    max_lightness, directories = [], []

    def inspect_dialog():
        dialog = QApplication.activeModalWidget()
        try:
            for name in ("toParentButton", "backButton", "forwardButton"):
                button = dialog.findChild(QToolButton, name)
                image = dialog.grab(button.geometry()).toImage()
                pixels = (image.pixel(x, y) for x in range(image.width()) for y in range(image.height()))
                max_lightness.append(max(QColor(pixel).lightness() for pixel in pixels))
                driver.click(button)
                directories.append(dialog.directory().dirName())
        finally:
            dialog.reject()

    QTimer.singleShot(50, inspect_dialog)
    driver.press_keys("Ctrl+O")
    assert min(max_lightness) > 180
    assert directories == [tmp_path.name, "inner", tmp_path.name]
