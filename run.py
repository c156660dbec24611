#!/usr/bin/env python3
"""Run Perceptron Lab from this directory. uv first brings .venv up to date, on the Python in .python-version.

python run.py [ARGS]         the app; ARGS as for `perceptron-lab`
python run.py test [ARGS]    the tests; ARGS as for pytest

This script runs on Python 3.11 and later, with the standard library only.
"""

import os
import runpy
import shutil
import subprocess
import sys
import venv
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parent
APP_ENVIRONMENT = ROOT / ".venv"
UV_ENVIRONMENT = ROOT / ".uv"
IS_WINDOWS = os.name == "nt"


def get_executable(environment: Path, name: str) -> Path:
    return environment / (f"Scripts/{name}.exe" if IS_WINDOWS else f"bin/{name}")


def run_step(*command: str | Path) -> bool:
    """Run a set-up command and return whether it succeeded. Standard input and output are left to the app."""
    return subprocess.call(command, stdin=subprocess.DEVNULL, stdout=sys.stderr) == 0


def install_debian_packages(packages: list[str]) -> None:
    """Offer to install them. If that is declined or fails, whatever needs them says so later."""
    if not packages or not shutil.which("apt-get"):
        return
    apt = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    if os.geteuid() != 0:
        if not (sys.stdin.isatty() and shutil.which("sudo")):
            return
        question = f"These system packages are missing: {' '.join(packages)}\nInstall them with sudo? [y/N] "
        print(question, end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            return
        apt.insert(0, "sudo")
    print(f"Installing {' '.join(packages)}", file=sys.stderr)
    run_step(*apt, "update")  # One broken source fails this, though the packages may still be found.
    run_step(*apt, "install", "--yes", "--no-install-recommends", *packages)


def find_or_install_uv() -> Path:
    uv = Path(shutil.which("uv") or get_executable(UV_ENVIRONMENT, "uv"))
    if uv.exists():
        return uv
    print(f"Installing uv into {UV_ENVIRONMENT}.", file=sys.stderr)
    venv.create(UV_ENVIRONMENT, clear=True, symlinks=not IS_WINDOWS)
    python = get_executable(UV_ENVIRONMENT, "python")
    package = "python{}.{}-venv".format(*sys.version_info)
    if not find_spec("ensurepip"):  # Debian ships it apart from Python.
        install_debian_packages([package])
    if not run_step(python, "-m", "ensurepip"):
        sys.exit(f"This Python has no pip to install uv with. On Debian or Ubuntu: sudo apt install {package}")
    if not run_step(python, "-m", "pip", "install", "--disable-pip-version-check", "--only-binary=uv", "uv"):
        sys.exit("pip could not install uv, for the reason above.")
    return uv


def sync_environment(*uv_options: str) -> None:
    # Unlike `uv sync`, `uv run` is silent when nothing is out of date.
    uv_run = ("run", "--no-active", "--project", str(ROOT), *uv_options)
    if not run_step(find_or_install_uv(), *uv_run, "python", "-S", "-c", ""):
        version = (ROOT / ".python-version").read_text().strip()
        sys.exit(f"uv could not set up {APP_ENVIRONMENT} with Python {version}, for the reason above.")


def main(arguments: list[str]) -> int:
    is_test = arguments[:1] == ["test"]
    python = get_executable(APP_ENVIRONMENT, "python")
    is_first_run = not python.exists()
    os.environ["UV_PROJECT_ENVIRONMENT"] = str(APP_ENVIRONMENT)
    sync_environment(*(["--extra=test"] if is_test else []))
    if (is_first_run or is_test or not arguments) and sys.platform == "linux":
        libraries = runpy.run_path(str(ROOT / "perceptron_lab/gui/base/system_libraries.py"))
        install_debian_packages(libraries["find_missing_packages"](*libraries["PLATFORMS"]))

    # -P keeps files in the working directory from standing in for the app's modules.
    command = [str(python), "-P", "-m", "perceptron_lab", *arguments]
    if is_test:
        os.chdir(ROOT)
        command = [str(python), "-m", "pytest", *arguments[1:]]
    if not IS_WINDOWS:  # There, exec would return to the prompt without waiting.
        os.execv(python, command)
    return subprocess.call(command)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        sys.exit(f"Perceptron Lab could not be set up in {ROOT}: {error}")
