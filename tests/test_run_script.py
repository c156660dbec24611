"""run.py's decisions. Its pip, uv and apt commands are recorded, not run."""

import ast
import importlib.util
import io
import os
import shutil
from pathlib import Path
from unittest.mock import Mock

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def script(tmp_path, monkeypatch):
    for name in ("run.py", ".python-version"):
        shutil.copy(ROOT / name, tmp_path)
    spec = importlib.util.spec_from_file_location("run", tmp_path / "run.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.commands = []
    module.run_step = lambda *command: module.commands.append(command) or True
    monkeypatch.setattr("shutil.which", lambda name: None)
    return module


def test_the_script_and_what_it_loads_parse_on_python_3_11():
    for path in (ROOT / "run.py", *ROOT.glob("perceptron_lab/**/system_libraries.py")):
        assert ast.parse(path.read_text("utf-8"), feature_version=(3, 11)).body


def test_uv_is_installed_only_when_missing(script):
    uv = script.find_or_install_uv()
    assert uv.is_relative_to(script.UV_ENVIRONMENT)
    assert script.commands[-1][-1] == "uv"
    uv.touch()
    script.commands.clear()
    assert script.find_or_install_uv() == uv
    assert script.commands == []


@pytest.mark.parametrize(("arguments", "has_test_extra"), [(["examples"], False), (["test"], True)])
def test_the_test_extra_is_installed_only_for_tests(script, monkeypatch, arguments, has_test_extra):
    monkeypatch.setattr("sys.platform", "darwin")
    monkeypatch.setenv("UV_PROJECT_ENVIRONMENT", "elsewhere")
    monkeypatch.chdir(script.ROOT)
    monkeypatch.setattr("os.execv", lambda *arguments: None)
    monkeypatch.setattr("subprocess.call", lambda command: 0)
    script.find_or_install_uv = lambda: "uv"
    assert script.main(arguments) == 0
    assert ("--extra=test" in script.commands[-1]) == has_test_extra
    assert os.environ["UV_PROJECT_ENVIRONMENT"] == str(script.ROOT / ".venv")


def test_a_first_run_on_linux_looks_for_system_libraries(script, monkeypatch):
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setenv("UV_PROJECT_ENVIRONMENT", "elsewhere")
    monkeypatch.setattr("os.execv", lambda *arguments: None)
    monkeypatch.setattr("subprocess.call", lambda command: 0)
    monkeypatch.setattr("ctypes.CDLL", Mock(side_effect=OSError))
    script.ROOT, script.sync_environment, script.install_debian_packages = ROOT, Mock(), Mock()
    assert script.main([]) == 0
    assert "libegl1" in script.install_debian_packages.call_args.args[0]


@pytest.mark.parametrize(
    ("failing_argument", "expected"),
    [
        ("ensurepip", "has no pip"),
        ("install", "pip could not install uv"),
        ("run", "uv could not .* Python 3"),
    ],
)
def test_a_failure_names_its_step(script, failing_argument, expected):
    script.run_step = lambda *command: failing_argument not in command
    with pytest.raises(SystemExit, match=expected):
        script.sync_environment()


@pytest.mark.skipif(os.name == "nt", reason="apt")
@pytest.mark.parametrize(
    ("user", "is_terminal", "answer", "runs"),
    [
        (0, False, "", ["env", "env"]),
        (1000, True, "y\n", ["sudo", "sudo"]),
        (1000, True, "\n", []),
        (1000, False, "y\n", []),
    ],
)
def test_only_root_installs_system_packages_unasked(script, monkeypatch, user, is_terminal, answer, runs):
    keyboard = io.StringIO(answer)
    keyboard.isatty = lambda: is_terminal
    monkeypatch.setattr("sys.stdin", keyboard)
    monkeypatch.setattr("os.geteuid", lambda: user)
    monkeypatch.setattr("shutil.which", lambda name: name)
    script.install_debian_packages(["libegl1"])
    assert [command[0] for command in script.commands] == runs
