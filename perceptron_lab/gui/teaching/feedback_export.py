from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from PySide6.QtWidgets import QWidget

from perceptron_lab.gui.core import dialogs
from perceptron_lab.gui.paper.feedback import list_feedback_paths, write_feedback
from perceptron_lab.gui.tasks.worker import Job
from perceptron_lab.gui.teaching.job_status import report_student
from perceptron_lab.lessons.grade import Grade
from perceptron_lab.translation import _, ngettext


def prepare_feedback_export(parent: QWidget, grades: Sequence[Grade]) -> Callable[[Job[Any]], str] | None:
    """Ask for a directory and about existing files. Return the task that writes the PDFs, or None if declined."""
    if (directory := dialogs.ask_directory(parent, _("Folder for the feedback"))) is None:
        return None
    if existing := [path for path in list_feedback_paths(grades, directory) if path.exists()]:
        template = ngettext(
            "{count} file already exists: {name}. Replace it?",
            "{count} files already exist, such as {name}. Replace them?",
            len(existing),
        )
        question, replace = template.format(count=len(existing), name=existing[0].name), _("Replace")
        if dialogs.ask_question(parent, question, replace, _("Cancel")) != replace:
            return None

    def run_export(job: Job[Any]) -> str:
        count = len(write_feedback(grades, directory, bool(existing), partial(report_student, job, len(grades))))
        template = ngettext("Saved {count} PDF in {name}.", "Saved {count} PDFs in {name}.", count)
        return template.format(count=count, name=directory.name)

    return run_export
