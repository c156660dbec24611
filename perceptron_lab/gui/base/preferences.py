from PySide6.QtCore import QCoreApplication, QLibraryInfo, QLocale, QSettings, QSize, Qt, QTranslator
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from perceptron_lab import translation
from perceptron_lab.gui.base import theme

_DEFAULT_SIZE = QSize(1440, 880)
_TITLE_BAR_SIZE = QSize(0, 32)  # An estimate: the real size is known only after the window is shown.


def open_settings() -> QSettings:
    return QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "perceptron-lab", "preferences")


def get_preferred_theme() -> theme.Theme:
    """Return the stored theme, or else the one that matches the system's color scheme."""
    is_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    return theme.THEMES.get(str(open_settings().value("theme")), theme.DARK if is_dark else theme.LIGHT)


def set_preferred_theme(selected: theme.Theme) -> None:
    open_settings().setValue("theme", selected.name)
    theme.apply_theme(selected)


def save_window_size(window: QWidget) -> None:
    """Store the size of `window`. `saveGeometry` would also restore a presentation's full-screen state."""
    open_settings().setValue("size", window.normalGeometry().size())
    open_settings().setValue("maximised", window.isMaximized())


def restore_window_size(window: QWidget) -> None:
    size = open_settings().value("size")
    available_size = window.screen().availableSize() - _TITLE_BAR_SIZE
    window.resize((size if isinstance(size, QSize) else _DEFAULT_SIZE).boundedTo(available_size))
    if open_settings().value("maximised", False, bool):
        window.setWindowState(Qt.WindowState.WindowMaximized)


def load_exercise_draft() -> tuple[str, str]:
    """Return the autosaved title and task of the exercise form. Both are empty if there is no draft."""
    settings = open_settings()
    return str(settings.value("exercise_draft/title", "")), str(settings.value("exercise_draft/task", ""))


def save_exercise_draft(title: str, task: str) -> None:
    settings = open_settings()
    settings.setValue("exercise_draft/title", title)
    settings.setValue("exercise_draft/task", task)
    settings.sync()


def clear_exercise_draft() -> None:
    open_settings().remove("exercise_draft")


def apply_preferred_language() -> None:
    """Apply the stored language, or else the system's."""
    translation.set_language(str(open_settings().value("language", QLocale.system().uiLanguages()[0])))
    QLocale.setDefault(QLocale(translation.get_language()))
    app = QCoreApplication.instance()
    assert app is not None
    translator = app.findChild(QTranslator) or QTranslator(app)  # For Qt's file dialog and context menus.
    app.removeTranslator(translator)
    directory = QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath)
    if translator.load(f"qtbase_{translation.get_language()}", directory):
        app.installTranslator(translator)


def set_preferred_language(code: str) -> None:
    open_settings().setValue("language", code)
    apply_preferred_language()
