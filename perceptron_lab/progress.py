"""Progress bars for terminals and notebooks."""

import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from perceptron_lab.translation import _

DELAY_SECONDS = 1.0
_LOCK = threading.RLock()


def create_progress_bar(text: str, total: float, **options: Any) -> Any:
    """Return a tqdm bar that appears only on a TTY or in a Jupyter kernel, and is erased when closed."""
    from tqdm import tqdm

    # The default multiprocessing lock starts a resource tracker, which warns of a leak when SIGINT ends the process.
    tqdm.set_lock(_LOCK)
    is_kernel = type(sys.stdout).__module__.startswith("ipykernel")
    stream: dict[str, Any] = {"file": sys.stdout, "disable": False, "ncols": 72} if is_kernel else {"disable": None}
    bar_format = "{desc} {percentage:3.0f}%|{bar}| {remaining}{postfix}"
    return tqdm(desc=text, total=total, leave=False, bar_format=bar_format, **stream, **options)


def track_progress[Item](items: Iterable[Item], get_fraction: Callable[[], float]) -> Iterator[Item]:
    """Yield `items`. After `DELAY_SECONDS`, show a bar at `get_fraction()`; quick jobs never import tqdm."""
    iterator, start_time = iter(items), time.monotonic()
    for item in iterator:
        yield item
        if time.monotonic() - start_time >= DELAY_SECONDS and get_fraction() < 1:
            with create_progress_bar(_("Training"), 1.0, initial=get_fraction()) as bar:
                for later_item in iterator:
                    bar.update(min(1.0, get_fraction()) - bar.n)
                    yield later_item
