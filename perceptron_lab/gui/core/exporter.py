from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from perceptron_lab.files import write_atomically
from perceptron_lab.gui.core import dialogs
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.tasks.child_process import call_in_child
from perceptron_lab.gui.tasks.worker import Job, Worker
from perceptron_lab.gui.widgets.popover import show_popover
from perceptron_lab.interop.export.formats import FORMATS
from perceptron_lab.translation import _

_TICK_MS = 15


class Exporter(QObject):
    """Runs one export at a time, and shows the outcome below `widget`."""

    changed = Signal()

    def __init__(self, widget: QWidget, document: Document) -> None:
        super().__init__(widget)
        self.widget, self._document = widget, document
        self._job: Job[Any] | None = None
        self._on_result: Callable[[Any], str] = str
        self._worker = Worker(widget, _TICK_MS)
        self._worker.polled.connect(self.changed)
        self._worker.finished.connect(self._on_finished)

    @property
    def is_busy(self) -> bool:
        return self._job is not None

    @property
    def status(self) -> str:
        return self._job.status if self._job else ""

    def start_export[Result](
        self, produce: Callable[[Job[Any]], Result], on_result: Callable[[Result], str] = str
    ) -> None:
        """Run `produce` on the worker. `on_result` gets its result on the GUI thread and returns the message."""
        if self.is_busy:
            show_popover(self.widget, _("An export is still under way. Try again when it is done."))
            return
        self._job, self._on_result = Job(produce), on_result
        self._worker.submit_task(self._job.run, self._job.cancel_event)

    def cancel_export(self) -> None:
        if self._job:
            self._job.cancel_event.set()
        self._job = None
        self.changed.emit()

    def _on_finished(self) -> None:
        job, self._job = self._job, None
        self.changed.emit()
        if job and (job.error or job.result is not None):
            show_popover(self.widget, job.error or self._on_result(job.result))

    def ask_output_path(self, title: str, default_name: str) -> Path | None:
        name_filter = f"{title} (*{Path(default_name).suffix})"
        return dialogs.ask_save_path(self.widget, _("Export"), name_filter, default_name)

    def save_file(self, title: str, file_name: str, produce: Callable[[Job[Any]], bytes]) -> None:
        if path := self.ask_output_path(title, build_file_name(self._document.name, file_name)):
            self.start_export(lambda job: write_export(job, path, produce(job)))

    def save_format(self, name: str) -> None:
        file_format, document = FORMATS[name], self._document
        produce = partial(file_format.serialize, document.experiment, document.options.shows_thresholds)
        self.save_file(
            _(file_format.title),
            file_format.file_name,
            # Importing onnx holds the GIL for a third of a second.
            lambda job: call_in_child(produce, job.cancel_event) if name == "onnx" else produce(),
        )


def build_file_name(document_name: str, file_name: str) -> str:
    """Derive a file name from `document_name`: for "iris", network.py → iris.py and plot.png → iris-plot.png."""
    if not document_name:
        return file_name
    if file_name.startswith("network"):
        return document_name + file_name.removeprefix("network")
    return f"{document_name}-{file_name}"


def write_export(job: Job[Any], path: Path, content: bytes, notes: Sequence[str] = ()) -> str:
    job.report_progress()
    write_atomically(path, content)
    return " ".join([_("Saved as {name}.").format(name=path.name), *notes])
