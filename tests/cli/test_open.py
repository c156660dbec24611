import shutil
import socket
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from perceptron_lab import gui
from perceptron_lab.cli.main import main
from perceptron_lab.experiment.examples import example
from perceptron_lab.gui.base import system_libraries

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux is checked before the window")
needs_libraries = pytest.mark.skipif(
    bool(system_libraries.find_missing_packages("xcb", "wayland")), reason="The display libraries are missing"
)


@pytest.fixture(autouse=True)
def opened_experiments(monkeypatch):
    """Unset the display variables, and return the list of experiments passed to a stub `run_app`."""
    for name in ("QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY", "WAYLAND_SOCKET", "XDG_SESSION_TYPE"):
        monkeypatch.delenv(name, raising=False)
    experiments = []
    window = SimpleNamespace(run_app=lambda experiment, _path, _presents: experiments.append(experiment) or 0)
    monkeypatch.setattr(gui, "app", window, raising=False)
    return experiments


@pytest.fixture
def get_startup_error(capsys, opened_experiments):
    def get_error():
        assert (main([]), opened_experiments) == (2, [])
        return capsys.readouterr().err

    return get_error


def test_opens_named_example(monkeypatch, opened_experiments):
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    assert main([]) == main(["spiral"]) == main(["open", "spiral"]) == 0
    assert opened_experiments[0] is None
    assert opened_experiments[1].network == opened_experiments[2].network == example("spiral").network


@pytest.mark.parametrize("name", ["hand-ins", "week 1.plab", "."])
def test_passes_directory_to_window(monkeypatch, tmp_path, name):
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).mkdir(exist_ok=True)
    calls = []
    monkeypatch.setattr(
        gui.app, "run_app", lambda experiment, path, _presents: calls.append((experiment, str(path))) or 0
    )
    assert (main([name]), calls) == (0, [(None, name)])
    assert main(["absent.plab"]) == 2


def test_opens_npz_network_with_named_activations(monkeypatch, tmp_path):
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    np.savez(file := tmp_path / "net.npz", W1=np.eye(2), W2=np.eye(2))
    calls = []
    monkeypatch.setattr(gui.app, "run_app", lambda experiment, path, _presents: calls.append((experiment, path)) or 0)
    assert main([str(file), "--hidden-activation", "relu"]) == 0
    [(experiment, path)] = calls
    assert [layer.activations for layer in experiment.network.layers] == [["relu"], ["softmax"]] and path is None


def test_missing_display_is_reported(get_startup_error):
    assert "There is no display" in get_startup_error()


def test_unknown_platform_is_rejected_without_fallback(monkeypatch, get_startup_error):
    monkeypatch.setenv("QT_QPA_PLATFORM", "cocoa")
    assert "“cocoa”" in get_startup_error()
    monkeypatch.setenv("QT_QPA_PLATFORM", "cocoa;offscreen:option")
    assert main([]) == 0


def test_a_missing_library_is_named_only_where_it_is_needed(monkeypatch, get_startup_error):
    monkeypatch.setitem(system_libraries.PLATFORMS, "xcb", {"libabsent.so.0": "libabsent0"})
    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    assert "sudo apt install libabsent0\n" in get_startup_error()
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    assert main([]) == 0


@needs_libraries
def test_unreachable_x_display_is_reported(monkeypatch, get_startup_error):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        display = f"127.0.0.1:{unused.getsockname()[1] - 6000}"  # Display n is on port 6000 + n.
        monkeypatch.setenv("DISPLAY", display)
        assert f"“{display}”, named by DISPLAY" in get_startup_error()


@needs_libraries
def test_wayland_socket_must_accept_connections(monkeypatch, tmp_path, get_startup_error):
    monkeypatch.setenv("WAYLAND_DISPLAY", str(tmp_path / "w"))
    assert "named by WAYLAND_DISPLAY" in get_startup_error()
    with socket.socket(socket.AF_UNIX) as compositor:
        compositor.bind(str(tmp_path / "w"))
        compositor.listen()
        assert main([]) == 0


@needs_libraries
@pytest.mark.skipif(not shutil.which("Xvfb"), reason="Needs Xvfb")
def test_x_display_is_used_when_wayland_is_unreachable(monkeypatch, tmp_path):
    with subprocess.Popen(["Xvfb", "-displayfd", "1"], stdout=subprocess.PIPE, text=True) as server:
        try:
            monkeypatch.setenv("DISPLAY", f":{int(server.stdout.readline())}")
            assert main([]) == 0
            monkeypatch.setenv("WAYLAND_DISPLAY", str(tmp_path / "gone"))
            assert main([]) == 0
        finally:
            server.terminate()
