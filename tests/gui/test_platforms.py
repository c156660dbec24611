"""Behavior that differs between X11, Wayland and macOS, with the platform simulated."""

from types import SimpleNamespace

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QGuiApplication, QInputDevice, QInputMethodEvent, QPointingDevice, QWheelEvent
from PySide6.QtWidgets import QLineEdit

from perceptron_lab.gui import app
from perceptron_lab.gui.base import fcitx
from perceptron_lab.gui.plotting.zoom_gestures import parse_zoom_event
from perceptron_lab.gui.widgets import buttons

Device, Phase = QInputDevice.DeviceType, Qt.ScrollPhase


@pytest.mark.parametrize(
    ("platform", "device_type", "phase", "expects_zoom"),
    [
        ("xcb", Device.Mouse, Phase.NoScrollPhase, True),
        ("xcb", Device.TouchPad, Phase.NoScrollPhase, False),
        ("wayland", Device.TouchPad, Phase.NoScrollPhase, True),
        ("wayland", Device.TouchPad, Phase.ScrollUpdate, False),
        ("cocoa", Device.TouchPad, Phase.ScrollMomentum, False),
        ("windows", Device.Mouse, Phase.NoScrollPhase, True),
    ],
)
def test_wheel_zooms_and_touchpad_pans(qapp, monkeypatch, platform, device_type, phase, expects_zoom):
    monkeypatch.setattr(QGuiApplication, "platformName", lambda: platform)
    pointer_type, capability = QPointingDevice.PointerType.Generic, QInputDevice.Capability.Scroll
    device = QPointingDevice("pointer", 1, device_type, pointer_type, capability, 1, 3)
    state = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, phase, False
    source = Qt.MouseEventSource.MouseEventNotSynthesized
    event = QWheelEvent(QPointF(), QPointF(), QPoint(), QPoint(0, 120), *state, source, device)
    factor, _anchor, offset = parse_zoom_event(event, QPointF())
    assert (factor > 1, offset.isNull()) == (expects_zoom, expects_zoom)


def test_macos_passes_file_arguments_but_no_options_to_qt(monkeypatch):
    arguments = ["python", "/bin/perceptron-lab", "--style", "a.plab"]
    monkeypatch.setattr(app, "sys", SimpleNamespace(platform="darwin", orig_argv=arguments))
    assert app.list_qt_arguments() == ["perceptron-lab", "/bin/perceptron-lab", "a.plab"]


def test_macos_menu_hints_are_not_shortcuts(driver, monkeypatch):
    monkeypatch.setattr(buttons, "sys", SimpleNamespace(platform="darwin"))
    driver.window.switch_language("en")  # Rebuilds the menus.
    texts = {name: action.text() for name, action in driver.window.menus.actions.items()}
    assert texts["copy_neurons"].startswith("Copy (")
    assert not [text for text in texts.values() if "\t" in text]


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({"QT_IM_MODULE": "fcitx"}, "fcitx;ibus"),
        ({"QT_IM_MODULES": "wayland;fcitx"}, "wayland;fcitx;ibus"),
        ({"XMODIFIERS": "@im=fcitx"}, "wayland;ibus"),
        ({"QT_IM_MODULE": "ibus", "XMODIFIERS": "@im=ibus"}, None),
        ({}, None),
    ],
)
def test_only_fcitx_gets_the_ibus_fallback(environment, expected):
    assert fcitx.add_ibus_fallback(environment) == bool(expected)
    assert environment.get("QT_IM_MODULES") == expected
    assert ("IBUS_USE_PORTAL" in environment) == bool(expected)


def test_key_that_ends_a_composition_follows_the_committed_text(qapp, qtbot):
    qtbot.addWidget(editor := QLineEdit("한"))
    fcitx.KeyOrderFilter(editor).watch_object(editor)
    qapp.sendEvent(editor, QInputMethodEvent("글", []))
    qtbot.keyClick(editor, Qt.Key.Key_Space)
    commit = QInputMethodEvent()
    commit.setCommitString("글")
    qapp.sendEvent(editor, commit)
    qtbot.keyClicks(editor, "1")
    assert editor.text() == "한글 1"
