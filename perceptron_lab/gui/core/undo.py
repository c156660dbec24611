from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.base.memory_tracker import MemoryTracker
from perceptron_lab.translation import _, get_language

MAX_ENTRY_COUNT = 1000
MAX_HISTORY_BYTES = 500 * 10**6


@dataclass(eq=False)
class FileState:
    """The file association of an experiment across edits. Opening an example or a file creates a new one."""

    saved: Experiment | None  # The version on disk, or the unmodified example.
    path: Path | None = None

    def get_base_name(self, experiment: Experiment) -> str:
        """Return the stem for exported files: that of `path`, or else of the table imported into `experiment`."""
        provenance = experiment.data.provenance if self.saved is None else None
        return self.path.stem if self.path else Path(provenance.name).stem if provenance else ""


class UndoEntry(NamedTuple):
    """The state that an undo or a redo restores."""

    label: str
    experiment: Experiment
    file_state: FileState
    language: str  # Of `label`.
    answers: dict[str, str] | None = None  # None if the edit did not replace the typed answers.

    def translate_label(self) -> str:
        """Return `label` in the current language, or "" if it was recorded as another translation."""
        return _(self.label) if self.language in ("en", get_language()) else ""


class UndoStack:
    """Stores whole experiments, which are immutable and share their unchanged parts.

    Undo and redo entries together retain at most `MAX_HISTORY_BYTES` beyond the result of the latest edit.
    The nearest entry in each direction is kept whatever its size.
    """

    def __init__(self, experiment: Experiment) -> None:
        self.current, self.file_state = experiment, FileState(experiment)
        self.answers: dict[str, str] = {}  # Of a lesson step. Replaced, never mutated, so views can compare.
        self.undo_entries: deque[UndoEntry] = deque()
        self.redo_entries: deque[UndoEntry] = deque()
        self._total_memory = MemoryTracker()  # Of all entries and `_latest_edit`.
        self._latest_edit_memory = MemoryTracker()
        self._latest_edit = experiment
        self._total_memory.add_reference(experiment)
        self._latest_edit_memory.add_reference(experiment)

    @property
    def history_bytes(self) -> int:
        """The memory that the entries retain and the result of the latest edit does not."""
        return self._total_memory.byte_count - self._latest_edit_memory.byte_count

    def push_state(self, experiment: Experiment, label: str) -> None:
        if experiment is not self.current:
            self._push_entry(self.undo_entries, label)
            self._clear_redo_entries()
            for tracker in (self._total_memory, self._latest_edit_memory):
                tracker.add_reference(experiment)
                tracker.remove_reference(self._latest_edit)
            self.current = self._latest_edit = experiment
            self._evict_entries()

    def replace_answers(self, answers: dict[str, str], label: str, *, merges_undo: bool) -> None:
        """Set `answers` in a new undo entry, or in the latest entry if `merges_undo` is true."""
        if merges_undo:
            self._total_memory.remove_reference(entry := self.undo_entries.pop())
            self.undo_entries.append(entry._replace(answers=self.answers))
            self._total_memory.add_reference(self.undo_entries[-1])
        else:
            self._push_entry(self.undo_entries, label, self.answers)
            self._clear_redo_entries()
        self.answers = answers
        self._evict_entries()

    def undo(self) -> Experiment:
        return self._transfer_entry(self.undo_entries, self.redo_entries)

    def redo(self) -> Experiment:
        return self._transfer_entry(self.redo_entries, self.undo_entries)

    def _transfer_entry(self, source: deque[UndoEntry], target: deque[UndoEntry]) -> Experiment:
        if source:
            entry = source.pop()
            answers = None if entry.answers is None else self.answers
            self._push_entry(target, entry.label, answers, entry.language)
            if entry.answers is not None:
                self.answers = entry.answers
            self._total_memory.remove_reference(entry)
            self.current, self.file_state = entry.experiment, entry.file_state
            self._evict_entries()
        return self.current

    def _clear_redo_entries(self) -> None:
        while self.redo_entries:
            self._total_memory.remove_reference(self.redo_entries.pop())

    def _push_entry(
        self, entries: deque[UndoEntry], label: str, answers: dict[str, str] | None = None, language: str = ""
    ) -> None:
        entries.append(UndoEntry(label, self.current, self.file_state, language or get_language(), answers))
        self._total_memory.add_reference(entries[-1])

    def _evict_entries(self) -> None:
        """Drop the oldest undo entries, then the farthest redo entries, until both limits hold."""
        for entries in (self.undo_entries, self.redo_entries):
            while len(entries) > MAX_ENTRY_COUNT or (len(entries) > 1 and self.history_bytes > MAX_HISTORY_BYTES):
                self._total_memory.remove_reference(entries.popleft())
