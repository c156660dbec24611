import time
from collections.abc import Iterator

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QWidget

from perceptron_lab.errors import LabError
from perceptron_lab.gui.widgets.popover import show_popover
from perceptron_lab.translation import _

_SLICE_SECONDS = 0.03


def copy_chunks(chunks: Iterator[str], button: QWidget, collected: list[str] | None = None) -> None:
    """Join `chunks` in time slices, copy the text, and show the outcome beside `button`."""
    collected, deadline = collected or [], time.perf_counter() + _SLICE_SECONDS
    try:
        for chunk in chunks:
            collected.append(chunk)
            if time.perf_counter() > deadline:
                QTimer.singleShot(0, button, lambda: copy_chunks(chunks, button, collected))
                return
    except LabError as error:
        show_popover(button, str(error))
    else:
        QApplication.clipboard().setText("".join(collected))
        show_popover(button, _("Copied."))
