"""Messages, progress bars and SIGINT handling on the terminal."""

import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

PROGRAM = "perceptron-lab"
_CONTROL_ESCAPES = {code: repr(chr(code))[1:-1] for code in (*range(32), *range(127, 160))}


def escape_controls(text: str) -> str:
    """Escape control characters, so that `text` from a file cannot move the cursor or break the line."""
    return text.translate(_CONTROL_ESCAPES)


def print_messages(messages: Iterable[str]) -> None:
    for message in messages:
        print(f"{PROGRAM}: {escape_controls(message)}", file=sys.stderr)


@contextmanager
def handle_interrupt(callback: Callable[[], object]) -> Iterator[None]:
    """Call `callback` on the first SIGINT, and restore the previous handler for the next."""

    def on_signal(*_args: object) -> None:
        signal.signal(signal.SIGINT, previous_handler)
        callback()

    previous_handler = signal.getsignal(signal.SIGINT)
    signal.signal(signal.SIGINT, on_signal)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous_handler)
