from collections.abc import Callable
from typing import Any

from PySide6.QtWidgets import QWidget

from perceptron_lab.gui.tasks.worker import Job, Worker
from perceptron_lab.gui.widgets.buttons import Button
from perceptron_lab.gui.widgets.labels import create_paragraph
from perceptron_lab.gui.widgets.layouts import Stretch, build_hbox
from perceptron_lab.gui.widgets.popover import show_popover
from perceptron_lab.translation import _

_POLL_MS = 40


class JobStatus(QWidget):
    """Runs one export at a time, and shows its progress with a Cancel button, and then its message."""

    def __init__(self) -> None:
        super().__init__()
        self.label = create_paragraph("muted")
        self.cancel_button = Button(_("Cancel"), self._cancel_job, kind="quiet", height=26)
        self.setLayout(build_hbox(Stretch(self.label), self.cancel_button))
        self.cancel_button.hide()
        self._job: Job[str] | None = None
        self._worker = Worker(self, _POLL_MS)
        self._worker.polled.connect(self._show_progress)
        self._worker.finished.connect(self._show_outcome)

    @property
    def is_busy(self) -> bool:
        return self._worker.is_busy

    def start_job(self, task: Callable[[Job[Any]], str]) -> None:
        """Run `task`, which returns the message to show."""
        if self.is_busy:
            show_popover(self, _("An export is still under way. Try again when it is done."))
            return
        self._job = Job(task)
        self._worker.submit_task(self._job.run, self._job.cancel_event)
        self.cancel_button.show()
        self._show_progress()

    def show_message(self, text: str, color_role: str = "muted") -> None:
        self.label.setText(text)
        self.label.set_color_role(color_role)

    def _cancel_job(self) -> None:
        self._worker.cancel_tasks()

    def _show_progress(self) -> None:
        assert self._job is not None
        self.show_message(self._job.status)

    def _show_outcome(self) -> None:
        job = self._job
        assert job is not None
        self.cancel_button.hide()
        self.show_message(
            job.error or job.result or _("Stopped."), "bad" if job.error else "good" if job.result else "muted"
        )


def report_student(job: Job[Any], count: int, index: int) -> None:
    job.report_progress(index / count, _("Writing {number} of {count}…").format(number=index + 1, count=count))
