"""Autosaves every lesson, challenge and exercise that this window has opened, as one draft file each.

An exercise's draft is deleted when the work is submitted or discarded. A lesson has no user file,
so its draft persists after the window closes and is restored when the lesson is next opened.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from perceptron_lab.errors import LabError
from perceptron_lab.files import write_atomically
from perceptron_lab.gui.lessons.controller import LessonController, LessonState
from perceptron_lab.gui.persistence.autosave_store import AutosaveStore
from perceptron_lab.gui.tasks.worker import Worker
from perceptron_lab.gui.teaching.submissions import (
    SubmissionController,
    read_submission,
    restore_attempts,
    serialize_draft,
)
from perceptron_lab.lessons import lesson_file as lesson_file
from perceptron_lab.lessons.goals import Attempt
from perceptron_lab.lessons.model import Lesson
from perceptron_lab.lessons.submission import Student

type Snapshot = dict[int, Attempt]  # By step index. Empty if there is nothing to autosave.


@dataclass
class _LessonDraft:
    path: Path  # Unique to the lesson state, so that two windows never overwrite each other's draft.
    superseded_path: Path | None = None  # The draft that the lesson state was restored from.
    has_failed: bool = False

    def write_snapshot(self, lesson: Lesson, snapshot: Snapshot, step_index: int) -> None:
        try:
            if snapshot:
                self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
                write_atomically(self.path, serialize_draft(lesson, Student(), snapshot, step_index))
            else:
                self.path.unlink(missing_ok=True)
        except OSError, LabError:
            self.has_failed = bool(snapshot)
            return
        self.has_failed = False
        if self.superseded_path:
            with suppress(OSError):
                self.superseded_path.unlink()
            self.superseded_path = None


class DraftManager:
    def __init__(
        self, lessons: LessonController, submissions: SubmissionController, store: AutosaveStore, worker: Worker
    ) -> None:
        self._lessons, self._submissions, self._store, self._worker = lessons, submissions, store, worker
        self._snapshots: dict[LessonState, Snapshot] = {}  # As last passed to the worker.
        self._exercise_stores: dict[LessonState, AutosaveStore] = {}
        self._lesson_drafts: dict[LessonState, _LessonDraft] = {}
        lessons.state_created.connect(self._restore_lesson)

    def find_changes(self) -> dict[LessonState, Snapshot]:
        """Return the snapshots that differ from their drafts, the most recently opened lesson last."""
        snapshots = ((state, self._take_snapshot(state)) for state in self._lessons.states)
        return {state: snapshot for state, snapshot in snapshots if snapshot != self._snapshots.get(state, {})}

    def list_modified(self) -> list[LessonState]:
        return [state for state in self._lessons.states if self._take_snapshot(state)]

    def write_changes(self) -> None:
        for state, snapshot in self.find_changes().items():
            self._write_draft(state, snapshot)

    def flush_lessons(self) -> list[LessonState]:
        """Write all changes and wait. Return the states of the lessons whose drafts could not be written."""
        for state in self._find_failures():
            self._write_draft(state, self._take_snapshot(state))
        self.write_changes()
        self._worker.run_blocking(lambda: None)
        return self._find_failures()

    def back_up_lesson(self, state: LessonState) -> bool:
        """Write `state` to a file that later autosaves do not overwrite. Return False on failure."""
        if state.lesson.hand_in:
            snapshot, student = self._take_snapshot(state), self._submissions.get_student(state)
            serialize = partial(serialize_draft, state.lesson, student, snapshot, state.index)
            return self._worker.run_blocking(partial(self._store.write_backup, serialize))
        if state in self.flush_lessons():
            return False
        self._lesson_drafts.pop(state, None)
        return True

    def supersede_draft(self, state: LessonState, path: Path) -> None:
        """Mark the draft at `path` for deletion by the next autosave of `state`."""
        if path in self._store.list_lesson_drafts(state.lesson.identity):
            self._get_lesson_draft(state).superseded_path = path

    def close(self) -> None:
        """Call after the worker has finished."""
        for store in self._exercise_stores.values():
            store.close()

    def _find_failures(self) -> list[LessonState]:
        return [state for state, draft in self._lesson_drafts.items() if draft.has_failed]

    def _take_snapshot(self, state: LessonState) -> Snapshot:
        if state.is_review or (state.lesson.hand_in and not self._submissions.is_unsaved(state)):
            return {}
        return self._lessons.get_modified_attempts(state)

    def _write_draft(self, state: LessonState, snapshot: Snapshot) -> None:
        lesson, self._snapshots[state] = state.lesson, snapshot
        if lesson.hand_in:
            if state not in self._exercise_stores:
                self._exercise_stores[state] = AutosaveStore()
            serialize = partial(serialize_draft, lesson, self._submissions.get_student(state), snapshot, state.index)
            write = partial(self._exercise_stores[state].write_autosave, serialize if snapshot else None)
        else:
            write = partial(self._get_lesson_draft(state).write_snapshot, lesson, snapshot, state.index)
        self._worker.submit_task(write)

    def _get_lesson_draft(self, state: LessonState) -> _LessonDraft:
        if state not in self._lesson_drafts:
            self._lesson_drafts[state] = _LessonDraft(self._store.make_lesson_path(state.lesson.identity))
        return self._lesson_drafts[state]

    def _restore_lesson(self, state: LessonState) -> None:
        """Restore the newest draft with the same starting states into `state`. Others stay in the recent files menu."""
        lesson = state.lesson
        for path in () if lesson.hand_in else self._store.list_lesson_drafts(lesson.identity):
            with suppress(LabError):
                draft = read_submission(path)
                draft.validate_lesson(lesson)
                original = lesson_file.parse_lesson(draft.exercise.encode(errors="replace"), path.name)
                if [step.start for step in original.steps] == [step.start for step in lesson.steps]:
                    restore_attempts(state, draft.attempts)
                    self._snapshots[state] = self._take_snapshot(state)
                    self.supersede_draft(state, path)
                    return
