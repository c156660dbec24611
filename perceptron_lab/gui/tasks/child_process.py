"""Runs a function in a child process, because holding the GIL on any thread would freeze the window."""

import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

from perceptron_lab.errors import LabError
from perceptron_lab.paths import RESOURCES
from perceptron_lab.translation import _, get_language

_PICKLE_PROTOCOL = 5  # Arrays pass through the pipe without a copy, and stay read-only.


class ChildFailedError(LabError):
    """The child process could not start, or died."""


class _SnapshotPickler(pickle.Pickler):
    """Pickles a copy of each dataclass's `__dict__`, to which the GUI thread may add a cached property at any time."""

    def reducer_override(self, value: Any) -> Any:
        if not is_dataclass(type(value)):
            return NotImplemented
        return tuple(part.copy() if isinstance(part, dict) else part for part in value.__reduce_ex__(_PICKLE_PROTOCOL))


def call_in_child[Result](
    function: Callable[[], Result], cancel_event: threading.Event | None = None, *, is_interactive: bool = False
) -> Result:
    """Return the result of the picklable `function`. Blocks, so call it on a worker thread.

    Raises CancelledError once `cancel_event` is set, LabError if `function` raises it or the child cannot
    start or dies, and RuntimeError with the child's traceback for any other exception.
    With `is_interactive`, the first KeyboardInterrupt asks `function` to return: see `is_parent_waiting`.
    """
    try:
        with _start_child(is_interactive) as child, ThreadPoolExecutor(1) as executor:
            assert child.stdin
            response = executor.submit(_send_request, child, function)
            while not response.done():
                try:
                    wait([response], 0.02)
                except KeyboardInterrupt:
                    if not is_interactive or child.stdin.closed:
                        child.kill()
                        raise
                    child.stdin.close()
                if cancel_event and cancel_event.is_set():
                    child.kill()
            result, error = response.result()
    except (OSError, EOFError, pickle.UnpicklingError) as cause:
        if cancel_event and cancel_event.is_set():
            raise CancelledError from None
        message = _("A background process failed ({cause}). Try again, or restart the app.")
        raise ChildFailedError(message.format(cause=cause)) from cause
    if error:
        raise error
    return result  # type: ignore[no-any-return]


def is_parent_waiting() -> bool:
    """In the child, return False once the parent has been interrupted or has died. Either closes stdin."""
    os.set_blocking(0, False)
    try:
        return bool(os.read(0, 1))
    except BlockingIOError:
        return True


def _start_child(is_interactive: bool) -> subprocess.Popen[bytes]:
    # The child must import this copy of the package, even from a checkout that is not installed.
    import_paths = filter(None, (str(Path(__file__).parents[3]), os.environ.get("PYTHONPATH")))
    return subprocess.Popen(
        [sys.executable, "-m", __name__],  # In a frozen app, packaging/launch.py handles these arguments.
        cwd=RESOURCES,  # Files in the user's directory could shadow imports.
        env=os.environ | {"LANGUAGE": get_language(), "PYTHONPATH": os.pathsep.join(import_paths)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=is_interactive,  # Jupyter and terminals interrupt the whole process group.
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def _send_request(child: subprocess.Popen[bytes], function: Callable[[], object]) -> Any:
    assert child.stdin and child.stdout
    _SnapshotPickler(child.stdin, _PICKLE_PROTOCOL).dump(function)
    child.stdin.flush()
    if not child.stdout.peek(1):  # type: ignore[attr-defined]
        raise ChildProcessError(_("exit code {code}").format(code=child.wait()))
    return pickle.load(child.stdout)


def serve_request() -> None:
    """Call the function pickled on stdin, and pickle (result, error) to stdout."""
    with os.fdopen(0, "rb") as request, os.fdopen(os.dup(1), "wb") as response:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Library output must not corrupt the response.
        result, error = None, None
        try:
            result = pickle.load(request)()
        except Exception as cause:  # Not every exception can be unpickled, so others are sent as text.
            error = cause if isinstance(cause, LabError) else RuntimeError(traceback.format_exc())
        try:
            pickle.dump((result, error), response, _PICKLE_PROTOCOL)
        except Exception:  # An uncaught exception would open a message box in a frozen app.
            os._exit(1)


if __name__ == "__main__":
    serve_request()
