"""One update on chosen rows, applied to the document."""

from perceptron_lab.experiment.single_step import get_next_rows, train_one_step
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.tasks.worker import Job, Worker
from perceptron_lab.translation import _


def get_step_rows(document: Document) -> list[int]:
    """Return the row indices of the first update that Step would take in `document`."""
    return get_next_rows(document.experiment, 1 if document.options.step_size == "row" else None)


def apply_row_update(document: Document, rows: list[int], worker: Worker) -> bool:
    """Apply the update on `rows`. Return False if it is rejected."""
    document.pause_training()
    if rows != get_step_rows(document):
        start = document.experiment
        job = Job(lambda _job: train_one_step(start, rows))
        worker.run_blocking(job.run)  # It may compile.
        if job.error:
            document.rejected.emit(job.error)
        if (updated := job.result) is None or document.experiment is not start:
            return False
        return document.apply_edit(lambda _current: updated, _("Apply the step"), allow_retrain=False)
    # Step's own code path keeps the row order, losses and checkpoints identical to a run's.
    document.step_training("row" if document.options.step_size == "row" else "batch")
    return document.trainer.job is not None
