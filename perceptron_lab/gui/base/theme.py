"""Colors and fonts. Blue is positive or class 1, and orange is negative or class 0."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict, dataclass
from functools import cache
from string import Template

from PySide6.QtGui import QColor, QFont, QFontDatabase, QPalette
from PySide6.QtWidgets import QApplication, QWidget

from perceptron_lab.gui.base.event_loop import paint_after_input
from perceptron_lab.paths import RESOURCES

FONT_FAMILY = "Pretendard"
TEXT_SIZE = 13
_HAS_STYLESHEET = "has_stylesheet"


@dataclass(frozen=True)
class Theme:
    name: str
    window: str
    card: str
    raised: str  # The hover background.
    border: str
    text: str
    muted: str
    faint: str
    accent: str
    accent_hover: str
    accent_soft: str
    on_accent: str
    good: str
    bad: str
    orange: str
    blue: str
    orange_text: str
    blue_text: str
    # The rest of the Okabe–Ito color-blind-safe palette, after orange and blue.
    extra_class_colors: tuple[str, ...]
    series_colors: tuple[str, ...]  # For curves that are compared. They are legible as text on `card`.
    tint_strength: float  # Of the decision regions.

    def get_class_color(self, class_index: int) -> QColor:
        named = (self.orange, self.blue, *self.extra_class_colors)
        if class_index < len(named):
            return QColor(named[class_index])
        return QColor.fromHsvF(class_index * 0.618 % 1, 0.45 + 0.2 * (class_index % 3), 0.8)

    def get_series_color(self, index: int) -> str:
        return self.series_colors[index % len(self.series_colors)]

    def get_sign_color(self, value: float) -> str:
        return self.blue if value > 0 else self.orange if value < 0 else self.faint

    def get_sign_text_color(self, value: float) -> str:
        return self.blue_text if value > 0 else self.orange_text if value < 0 else self.muted


LIGHT = Theme(
    name="light",
    window="#f3f4f7",
    card="#ffffff",
    raised="#f1f2f7",
    border="#e0e3ea",
    text="#1d2330",
    muted="#636c80",
    faint="#a6adbb",
    accent="#4f46e5",
    accent_hover="#4338ca",
    accent_soft="#eceefe",
    on_accent="#ffffff",
    good="#0c8a52",
    bad="#d12c48",
    orange="#ee8420",
    blue="#1c78cc",
    orange_text="#c25f00",
    blue_text="#1668b5",
    extra_class_colors=("#009e73", "#cc79a7", "#d6c400", "#56c4e9", "#3d3d47", "#8a5a2b"),
    series_colors=(
        *("#4f46e5", "#d55e00", "#00926b", "#c8479b", "#1595cf", "#a88400"),
        *("#3d3d47", "#d12c48", "#6a9a1f", "#9467d8", "#8a5a2b", "#0b6e75"),
    ),
    tint_strength=0.32,
)
DARK = Theme(
    name="dark",
    window="#101319",
    card="#1a1e27",
    raised="#262b38",
    border="#2e3442",
    text="#e9ebf1",
    muted="#9aa3b6",
    faint="#5d6678",
    accent="#8d87ff",
    accent_hover="#a29dff",
    accent_soft="#2a2950",
    on_accent="#12112b",
    good="#3ecf94",
    bad="#ff6b81",
    orange="#f08a28",
    blue="#2f8fe6",
    orange_text="#f7a04c",
    blue_text="#62b0f6",
    extra_class_colors=("#14b88a", "#d98ab6", "#f0e442", "#7fdcf7", "#d0d0d8", "#a8713a"),
    series_colors=(
        *("#8d87ff", "#f7954a", "#2fc79b", "#ea86c6", "#5cc4f2", "#e6cf45"),
        *("#d0d0d8", "#ff6b81", "#a3d356", "#c9a8ff", "#bd8a55", "#3aa0a8"),
    ),
    tint_strength=0.4,
)
THEMES = {theme.name: theme for theme in (LIGHT, DARK)}

_current = LIGHT
_override: ContextVar[Theme] = ContextVar("theme_override")


def get_theme() -> Theme:
    return _override.get(_current)


@contextmanager
def override_theme(theme: Theme) -> Iterator[None]:
    """Paint with `theme` on this thread. The window keeps its own."""
    with _override.set(theme):
        yield


def mix_colors(first: QColor | str, second: QColor | str, fraction: float) -> QColor:
    pairs = zip(_get_channels(QColor(first)), _get_channels(QColor(second)), strict=True)
    return QColor(*(round(a + (b - a) * fraction) for a, b in pairs))


def _get_channels(color: QColor) -> tuple[int, int, int]:
    return color.red(), color.green(), color.blue()


def with_alpha(color: QColor | str, opacity: float) -> QColor:
    result = QColor(color)
    result.setAlphaF(opacity)
    return result


@cache
def get_font(size: int = TEXT_SIZE, bold: bool = False) -> QFont:
    _load_fonts()
    result = QFont(FONT_FAMILY)
    result.setPixelSize(size)
    result.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    result.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    result.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
    for feature in ("calt", "clig"):  # These turn 3x4 into 3×4, and their glyphs have no Unicode mapping in a PDF.
        result.setFeature(QFont.Tag(feature), 0)
    return result


@cache
def get_number_font(size: int = TEXT_SIZE, bold: bool = False) -> QFont:
    """Return a font with tabular digits, so that a changing number keeps its width."""
    result = QFont(get_font(size, bold))
    result.setFeature(QFont.Tag("tnum"), 1)
    return result


@cache
def _load_fonts() -> None:
    for path in (RESOURCES / "fonts").glob("*.otf"):
        QFontDatabase.addApplicationFont(str(path))


def apply_theme(theme: Theme) -> None:
    global _current
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    if app.font() != get_font():
        app.setStyle("Fusion")
        app.setFont(get_font())
    elif theme is _current:
        return
    windows = [item for item in app.topLevelWidgets() if item.property(_HAS_STYLESHEET)]
    for window in windows:
        window.setStyleSheet("")  # Replacing a style sheet restyles each widget once for every ancestor.
    _current = theme
    role = QPalette.ColorRole
    palette = QPalette(QColor(theme.card), QColor(theme.window))
    for color, roles in (
        (theme.text, (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)),
        (theme.card, (role.Base, role.ToolTipBase)),
        (theme.raised, (role.AlternateBase,)),
        (theme.accent, (role.Highlight, role.Link, role.Accent)),
        (theme.on_accent, (role.HighlightedText,)),
        (theme.faint, (role.PlaceholderText,)),
    ):
        for item in roles:
            palette.setColor(item, QColor(color))
    app.setPalette(palette)
    for window in windows:
        apply_stylesheet(window)
        paint_after_input(window)


def apply_stylesheet(window: QWidget) -> None:
    """Apply the style sheet to the top-level `window`, now and on every theme change.

    An application-wide style sheet would make widget construction three times as slow.
    """
    template = Template((RESOURCES / "style.qss").read_text(encoding="utf-8"))
    window.setProperty(_HAS_STYLESHEET, True)
    window.setStyleSheet(template.substitute(asdict(_current), icons=(RESOURCES / "icons").as_posix()))
