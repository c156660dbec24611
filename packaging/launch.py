"""The entry point of the frozen app."""

import os
import sys
from pathlib import Path


def open_window(name: str | None = None) -> None:
    """Open the file `name` in the GUI, which reports any error because there is no terminal."""
    from perceptron_lab.gui import app

    sys.exit(app.run_app(path=Path(name) if name else None))


def restore_environment() -> None:
    """Remove the bundled libraries from the search paths that a file manager or browser would inherit."""
    # The dynamic loader has already read LD_LIBRARY_PATH, and Qt finds its plugins through its embedded qt.conf.
    for name in ("LD_LIBRARY_PATH", "QT_PLUGIN_PATH", "QML2_IMPORT_PATH"):
        os.environ.pop(name, None)
    if original_path := os.environ.pop("LD_LIBRARY_PATH_ORIG", None):
        os.environ["LD_LIBRARY_PATH"] = original_path
    os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"  # The app's own child processes set LD_LIBRARY_PATH again.


if sys.platform == "linux":
    restore_environment()
if sys.stdout is None:  # The Windows GUI executable has no streams, but libraries write to them.
    sys.stdout = sys.stderr = Path(os.devnull).open("w", encoding="utf-8")  # noqa: SIM115

match sys.argv[1:]:
    case ["-m", "perceptron_lab.gui.tasks.child_process"]:
        from perceptron_lab.gui.tasks.child_process import serve_request

        serve_request()
    case ["--double-click", *names]:
        open_window(*names[:1])
    case [name] if sys.stdout.name == os.devnull and Path(name).is_file():  # "Open with" on Windows.
        open_window(name)
    case _:
        from perceptron_lab.cli.main import main

        sys.exit(main())
