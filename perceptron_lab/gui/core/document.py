"""The open experiment: edits, undo and training control. Views observe its signals."""

from dataclasses import replace
from typing import Any, NamedTuple

from PySide6.QtCore import Qt, QTimer, Signal

from perceptron_lab.errors import LabError
from perceptron_lab.experiment import edits, kept_runs, retraining, timeline
from perceptron_lab.experiment.edits import Edit
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.core.options import Options
from perceptron_lab.gui.core.selection import Selection
from perceptron_lab.gui.core.state import DocumentState
from perceptron_lab.gui.core.undo import FileState, UndoStack
from perceptron_lab.gui.tasks.trainer import JobKind, Trainer, TrainingJob
from perceptron_lab.lessons.permissions import Permissions
from perceptron_lab.training.stops import Stop
from perceptron_lab.translation import _

FRAME_MS = 16


class EditContext(NamedTuple):
    """The editing state that is swapped out while a lesson is open."""

    undo_stack: UndoStack
    selection: Selection
    options: Options
    permissions: Permissions = Permissions()


class Document(DocumentState):
    opened = Signal()
    edited = Signal()  # Not emitted for training progress.
    rejected = Signal(str)

    def __init__(self, experiment: Experiment) -> None:
        super().__init__(experiment)
        self.stop_reason = Stop.NOT_YET  # Reset by the next edit or job.
        self.undo_stack = UndoStack(experiment)
        self.user_context: EditContext | None = None  # Set while a lesson is open.
        self.trainer = Trainer()
        self._gesture_label: str | None = None
        self._frame_timer = QTimer(self, interval=FRAME_MS, timerType=Qt.TimerType.PreciseTimer)
        self._frame_timer.timeout.connect(self._on_frame)
        self._merges_undo = False  # Whether the job's result merges into the latest undo entry.
        self.changed.connect(self._refit_projection)  # Before any view is connected.

    def _refit_projection(self) -> None:
        if self.shows_projection and self.trainer.job is None and self._gesture_label is None:
            self.projection_tracker.refit_projection(self.experiment)

    @property
    def name(self) -> str:
        return self.undo_stack.file_state.get_base_name(self.experiment)

    def set_options(self, **changes: Any) -> None:
        self.options = replace(self.options, **changes)
        if self.trainer.job:
            self.trainer.job.speed = self.options.speed
        self.changed.emit()

    def notify_observers(self) -> None:
        """Emit `changed` without a change, to initialize views that have just been rebuilt."""
        self.changed.emit()

    # Edits

    def set_answers(self, answers: dict[str, str]) -> None:
        self.undo_stack.answers = answers
        self.changed.emit()

    def replace_answers(self, answers: dict[str, str], label: str, *, merges_undo: bool) -> None:
        """Set `answers` as an undoable change."""
        self.undo_stack.replace_answers(answers, label, merges_undo=merges_undo)
        self.changed.emit()

    def apply_edit(self, edit: Edit, label: str, allow_retrain: bool = True, may_remove_runs: bool = False) -> bool:
        """Apply `edit` as one undo entry named `label`, or within the active gesture. Return False if rejected."""
        self._prepare_edit()
        before = self.experiment
        try:
            edited = edit(before) if may_remove_runs else kept_runs.merge_kept_runs(edit(before), before)
            if message := self.permissions.check_experiment(edited):
                raise LabError(message)
            should_retrain = allow_retrain and self.options.auto_retrain and not self.is_training
            start = retraining.find_retrain_start(edit, before, edited) if should_retrain else None
        except LabError as error:
            self.changed.emit()  # `_prepare_edit` may have consumed a snapshot.
            self.rejected.emit(str(error))
            return False
        if edited is before:
            self.changed.emit()
        else:
            if self._gesture_label is None:
                self.undo_stack.push_state(before, _("Train"))
                self.undo_stack.push_state(edited, label)
            self._publish_edit(edited, start, merges_undo=True)
        return True

    def _prepare_edit(self) -> None:
        if self._job_kind is JobKind.REPLAY:  # The replayed checkpoint may lack the edited neuron.
            self._finish_job()
        self._poll_trainer()

    def open_experiment(self, experiment: Experiment, label: str, file_state: FileState | None = None) -> None:
        """Open `experiment` as one undo entry. Without `file_state`, it is treated as an unmodified example."""
        self.restore_user_context()
        self.pause_training()
        self.end_gesture()
        self.selection = Selection()
        self.options = replace(self.options, axes=(), fixed_inputs=(), auto_retrain=False)
        self.undo_stack.push_state(experiment, label)
        self.undo_stack.file_state = file_state or FileState(experiment)
        self._publish_edit(experiment)
        self.opened.emit()

    def enter_context(self, context: EditContext) -> None:
        """Switch to a lesson step's `context`, saving the user's in `user_context`."""
        self.pause_training()
        self.end_gesture()
        self.user_context = self.user_context or EditContext(self.undo_stack, self.selection, self.options)
        self._load_context(context)

    def restore_user_context(self) -> None:
        if context := self.user_context:
            self.pause_training()
            self.end_gesture()
            self.user_context = None
            self._load_context(context)

    def _load_context(self, context: EditContext) -> None:
        self.undo_stack, self.selection, self.options, self.permissions = context
        self._publish_edit(self.undo_stack.current)
        self.opened.emit()

    def begin_gesture(self, label: str) -> None:
        """Merge all edits until `end_gesture` into one undo entry named `label`."""
        self._prepare_edit()
        self._push_state()
        self._gesture_label = label
        self.changed.emit()

    def end_gesture(self) -> None:
        if self._gesture_label is not None:
            self._push_state()
            self._gesture_label = None
            self.changed.emit()

    def cancel_gesture(self) -> None:
        if self._gesture_label is not None:
            self._gesture_label = None
            self._publish_edit(self.undo_stack.current)

    @property
    def is_changing(self) -> bool:
        """Whether another change is likely within a frame, so that views may render at low resolution."""
        return self.is_training or self._gesture_label is not None

    @property
    def can_undo(self) -> bool:
        return bool(self.undo_stack.undo_entries) or self.experiment is not self.undo_stack.current

    @property
    def can_redo(self) -> bool:
        return bool(self.undo_stack.redo_entries) and self.experiment is self.undo_stack.current

    @property
    def undo_label(self) -> str:
        """The name of the change that `undo` reverts, or ""."""
        entries = self.undo_stack.undo_entries
        if self.experiment is not self.undo_stack.current:
            return self._gesture_label or _("Train")
        return entries[-1].translate_label() if entries else ""

    @property
    def redo_label(self) -> str:
        return self.undo_stack.redo_entries[-1].translate_label() if self.can_redo else ""

    def undo(self) -> None:
        self.pause_training()
        self.end_gesture()
        stack, before, file_state = self.undo_stack, self.experiment, self.undo_stack.file_state
        stack.undo()
        if stack.file_state is file_state:  # Undoing settings is a way to the next comparison, so kept runs stay.
            stack.current = kept_runs.merge_kept_runs(stack.current, before)
        self._publish_edit(stack.current)

    def redo(self) -> None:
        self.pause_training()
        self.end_gesture()
        self._publish_edit(self.undo_stack.redo())

    def _push_state(self) -> None:
        self.undo_stack.push_state(self.experiment, self._gesture_label or _("Train"))

    def _publish_edit(
        self, experiment: Experiment, retrain_from: Experiment | None = None, merges_undo: bool = False
    ) -> None:
        self.stop_reason = Stop.NOT_YET
        self._set_experiment(experiment)
        self.edited.emit()
        job = self.trainer.job
        if retrain_from:
            self._start_retraining(retrain_from, merges_undo=True)
        elif job and job.is_recomputation:  # Its result would overwrite the edit.
            self._finish_job()
        elif job:  # Training continues from the edited experiment, in the undo entry of the edit.
            self._start_job(replace(job, start=experiment, latest=None, consumed=None), merges_undo)
        else:
            self.changed.emit()

    # Training

    @property
    def is_training(self) -> bool:
        return self._job_kind is JobKind.RUN

    def start_training(self) -> None:
        self.pause_training()
        if self._check_training_allowed():
            self._start_job(TrainingJob(JobKind.RUN, self.experiment, self.options.speed))

    def step_training(self, size: str | None = None) -> None:
        """Train for one `size` ("row", "batch" or "epoch"), then pause."""
        self.pause_training()
        if self._check_training_allowed():
            self._start_job(TrainingJob(JobKind(size or self.options.step_size), self.experiment))

    def set_stop_reason(self, stop_reason: Stop) -> None:
        self.stop_reason = stop_reason
        self.changed.emit()

    def merge_job_into_last_entry(self) -> None:
        """Make the result of the running job, if any, part of the latest undo entry."""
        self._merges_undo = True

    def _check_training_allowed(self) -> bool:
        if message := self.permissions.check_training():
            self.rejected.emit(message)
        return not message

    def pause_training(self) -> None:
        self._poll_trainer()
        if self.trainer.job:
            self._finish_job()

    def rewind_training(self) -> None:
        self.pause_training()
        self.apply_edit(edits.restore_initial_weights, _("Rewind"))

    def keep_run(self) -> None:
        """Keep the current run for comparison, and rewind so that the next one starts from the same weights."""
        self.pause_training()

        def keep_and_rewind(experiment: Experiment) -> Experiment:
            kept = kept_runs.keep_run(experiment)
            return kept if self.options.auto_retrain else edits.restore_initial_weights(kept)

        if kept_runs.can_keep_run(self.experiment):
            self.apply_edit(keep_and_rewind, _("Keep run"), allow_retrain=False)

    def load_run(self, run: Experiment) -> None:
        self.pause_training()
        self.apply_edit(lambda current: kept_runs.load_run(current, run), _("Load a run"), allow_retrain=False)

    def remove_run(self, run: Experiment) -> None:
        self.apply_edit(lambda current: kept_runs.remove_run(current, run), _("Remove a run"), may_remove_runs=True)

    def set_auto_retrain(self, enabled: bool) -> None:
        self.pause_training()
        enabled = enabled and self._check_training_allowed()
        self.set_options(auto_retrain=enabled)
        if enabled:
            self._start_retraining(edits.restore_initial_weights(self.experiment), merges_undo=False)

    def seek_epoch(self, epoch: int) -> None:
        """Restore the state after `epoch`. Further training continues from that state."""
        self.pause_training()
        experiment = self.experiment
        if not experiment.history.checkpoints:
            return
        if experiment.progress.epoch >= experiment.history.last_epoch:  # Add a checkpoint for seeking back to the end.
            experiment = timeline.add_checkpoint(experiment)
        checkpoint, epoch = timeline.find_replay_start(experiment, epoch)
        is_exact = epoch == checkpoint.progress.epoch
        self.apply_edit(
            lambda _current: timeline.restore_checkpoint(experiment, checkpoint) if is_exact else replace(experiment),
            _("Go back in time"),
            allow_retrain=False,
        )
        if not is_exact:
            self._start_job(TrainingJob(JobKind.REPLAY, checkpoint, last_epoch=epoch), merges_undo=True)

    def close(self) -> None:
        self.pause_training()
        self.trainer.close()
        super().close()

    @property
    def _job_kind(self) -> JobKind | None:
        return self.trainer.job.kind if self.trainer.job else None

    def _start_retraining(self, start: Experiment, merges_undo: bool) -> None:
        self._start_job(TrainingJob(JobKind.RETRAIN, start, last_epoch=retraining.get_epoch_limit(start)), merges_undo)

    def _start_job(self, job: TrainingJob, merges_undo: bool = False) -> None:
        self.stop_reason, self._merges_undo = Stop.NOT_YET, merges_undo
        self.trainer.set_job(job)
        if not self._frame_timer.isActive():
            self._frame_timer.start()
        self.changed.emit()

    def _finish_job(self) -> None:
        self.trainer.set_job(None)
        self._frame_timer.stop()
        if self._gesture_label is None:
            self._push_state()
        self.changed.emit()

    def _poll_trainer(self) -> None:
        """Consume the trainer's latest snapshot and report its error, if any."""
        job = self.trainer.job
        if job is None:
            return
        snapshot, error = job.latest, job.error
        if snapshot is not None and snapshot is not job.consumed:
            job.consumed, self.stop_reason = snapshot, snapshot.stop_reason
            is_replay = job.kind is JobKind.REPLAY
            self._set_experiment(
                timeline.restore_checkpoint(self.experiment, snapshot.experiment) if is_replay else snapshot.experiment
            )
            if self._merges_undo and self._gesture_label is None:
                self.undo_stack.current = self.experiment
        if error or (snapshot and snapshot.is_final):
            self._finish_job()
        if isinstance(error, LabError):
            self.rejected.emit(str(error))
        elif error:
            raise error

    def _on_frame(self) -> None:
        before = self.experiment
        self._poll_trainer()
        if self.trainer.job and before is not self.experiment:
            self.changed.emit()
