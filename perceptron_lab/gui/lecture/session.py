"""The open lecture and the live state of its slides. It outlives the widgets, which a language switch rebuilds."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Signal

from perceptron_lab.errors import LabError
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.core.commands import LECTURE, Command
from perceptron_lab.gui.core.document import Document, EditContext
from perceptron_lab.gui.core.undo import UndoStack
from perceptron_lab.gui.lecture import view_state
from perceptron_lab.gui.lecture.view_state import SlideHost
from perceptron_lab.gui.tasks.worker import Worker
from perceptron_lab.lessons.experiment_spec import ExperimentSpec
from perceptron_lab.lessons.lecture import Lecture, Slide
from perceptron_lab.lessons.model import LessonStep
from perceptron_lab.translation import _

_POLL_MS = 100


class LectureSession(QObject):
    slide_added = Signal()

    def __init__(self, document: Document, get_host: Callable[[], SlideHost]) -> None:
        super().__init__(document)
        self._document, self._get_host = document, get_host
        self.lecture = Lecture("")  # Without slides if none is open.
        self.index = 0  # Of the selected slide.
        self._undo_entries: list[tuple[Lecture, int]] = []
        self._undo_stacks: dict[object, UndoStack] = {}  # By slide key.
        self._merge_key: object = None  # Consecutive edits with the same key are one undo entry.
        self.worker = Worker(self, _POLL_MS)

    @property
    def is_open(self) -> bool:
        return bool(self.lecture.slides)

    @property
    def slide(self) -> Slide:
        return self.lecture.slides[self.index]

    @property
    def is_on_slide(self) -> bool:
        """Whether the document shows the selected slide, as opposed to the user's own work or a lesson."""
        return self.is_open and self._undo_stacks.get(self.slide.key) is self._document.undo_stack

    @property
    def is_editable(self) -> bool:
        return self.is_open and not self._document.permissions.is_lesson

    @property
    def can_undo(self) -> bool:
        return bool(self._undo_entries)

    def get_live_changes(self) -> dict[int, Experiment]:
        """Return, by index, the experiments that differ from their slide's saved one."""
        document, changes = self._document, {}
        for index, slide in enumerate(self.lecture.slides):
            if stack := self._undo_stacks.get(slide.key):
                experiment = document.experiment if stack is document.undo_stack else stack.current
                if experiment is not slide.experiment:
                    changes[index] = experiment
        return changes

    def create_commands(self) -> list[Command]:
        def can_add() -> bool:  # A slide would show what the step hides.
            return not self._document.permissions.hides_values

        def create_command(name: str, text: str, callback: Callable[[], object], *keys: str) -> Command:
            return Command(name, LECTURE, text, callback, keys, lambda: self.is_editable)

        return [
            Command("add_slide", LECTURE, _("Add slide"), self.add_slide, ("Ctrl+Shift+A",), can_add),
            create_command("update_slide", _("Update slide"), self.update_slide, "Ctrl+Shift+U"),
            create_command("reset_slide", _("Back to the saved slide"), self.reset_slide, "Ctrl+Shift+B"),
            create_command("delete_slide", _("Delete slide"), self.delete_slide),
            create_command("move_slide_up", _("Move slide up"), partial(self.shift_slide, -1), "Ctrl+Shift+PgUp"),
            create_command("move_slide_down", _("Move slide down"), partial(self.shift_slide, 1), "Ctrl+Shift+PgDown"),
            create_command("previous_slide", _("Previous slide"), partial(self.turn_page, -1), "Ctrl+PgUp"),
            create_command("next_slide", _("Next slide"), partial(self.turn_page, 1), "Ctrl+PgDown"),
            Command("undo_slides", LECTURE, _("Undo change to the lecture"), self.undo_edit, (), lambda: self.can_undo),
        ]

    # Navigation

    def open_lecture(self, lecture: Lecture, opens_slide: bool = True) -> None:
        """Replace the open lecture. One without slides closes it."""
        if self._document.undo_stack in self._undo_stacks.values():
            self._document.restore_user_context()
        self.lecture, self.index, self._undo_entries, self._undo_stacks = lecture, 0, [], {}
        self._merge_key = None
        if opens_slide and self.is_open:
            self.open_slide(0)
        self._document.notify_observers()

    def open_slide(self, index: int) -> None:
        """Show the live experiment of slide `index` with its saved views and selection."""
        document, slide = self._document, self.lecture.slides[index]
        document.pause_training()
        document.end_gesture()
        self.index, stack = index, self._undo_stacks.setdefault(slide.key, UndoStack(slide.experiment))
        options = view_state.build_options(slide.step)
        document.enter_context(EditContext(stack, view_state.build_selection(slide), options))
        if document.options != options:  # The plane resets its axes when the columns change.
            document.set_options(axes=options.axes, fixed_inputs=options.fixed_inputs)
        self.restore_views()

    def restore_views(self) -> None:
        if self.is_on_slide:
            view_state.restore_views(self._get_host(), self.slide.step)

    def turn_page(self, offset: int) -> None:
        index = min(max(self.index + offset, 0), len(self.lecture.slides) - 1)
        if index != self.index or not self.is_on_slide:
            self.open_slide(index if self.is_on_slide else self.index)

    def reset_slide(self) -> None:
        """Restore the saved state of the selected slide. Undo restores the live one."""
        self._document.pause_training()
        self._document.end_gesture()
        if stack := self._undo_stacks.get(self.slide.key):
            stack.push_state(self.slide.experiment, _("Back to the saved slide"))
        self.open_slide(self.index)

    # Edits

    def add_slide(self) -> None:
        """Insert the visible state after the selected slide, which returns to its saved state."""
        previous, index = self.slide if self.is_on_slide else None, self.index + self.is_open
        lecture = self.lecture if self.is_open else Lecture(_("Lecture"))
        step = LessonStep(text="", start=ExperimentSpec())
        if self._apply_edit(lambda: lecture.insert_slide(index, self._capture_slide(step)), index):
            if previous:
                self._undo_stacks[self.slide.key] = self._undo_stacks.pop(previous.key)
            self.open_slide(index)
            self.slide_added.emit()

    def update_slide(self) -> None:
        """Replace the state of the selected slide with the visible one, and keep its caption."""
        if self._apply_edit(lambda: self.lecture.replace_slide(self.index, self._capture_slide(self.slide.step))):
            self.open_slide(self.index)

    def build_updated_lecture(self) -> Lecture:
        """Return the lecture with the live experiment in each slide. A selection may not fit it, and is dropped."""
        lecture = self.lecture
        for index, experiment in self.get_live_changes().items():
            step = view_state.clear_selection(lecture.slides[index].step)
            lecture = lecture.replace_slide(index, Slide.from_experiment(experiment, step))
        return lecture

    def delete_slide(self) -> None:
        was_on_slide, index = self.is_on_slide, min(self.index, len(self.lecture.slides) - 2)
        if self._apply_edit(partial(self.lecture.remove_slide, self.index), index) and was_on_slide:
            self.open_slide(index)

    def shift_slide(self, offset: int) -> None:
        self.move_slide(self.index + offset)

    def move_slide(self, new_index: int) -> None:
        if new_index != self.index and 0 <= new_index < len(self.lecture.slides):
            self._apply_edit(partial(self.lecture.move_slide, self.index, new_index), new_index)

    def set_caption(self, caption: str) -> None:
        slide = self.slide
        self._apply_edit(lambda: self.lecture.replace_slide(self.index, slide.with_caption(caption)), key=slide.key)

    def set_title(self, title: str) -> None:
        self._apply_edit(partial(self.lecture.with_title, title), key="title")

    def undo_edit(self) -> None:
        (self.lecture, index), self._merge_key = self._undo_entries.pop(), None
        self.open_slide(index)

    def _capture_slide(self, step: LessonStep) -> Slide:
        document = self._document
        document.pause_training()
        document.end_gesture()
        step = view_state.capture_step(document, self._get_host(), step)
        return self.worker.run_blocking(partial(Slide.from_experiment, document.experiment, step))

    def _apply_edit(self, edit: Callable[[], Lecture], index: int | None = None, key: object = None) -> bool:
        """Apply `edit` and select slide `index`. Return False if it is rejected."""
        try:
            lecture = edit()
        except LabError as error:
            self._document.rejected.emit(str(error))
            return False
        if self.is_open and (key is None or key != self._merge_key):
            self._undo_entries.append((self.lecture, self.index))
        self.lecture, self.index, self._merge_key = lecture, self.index if index is None else index, key
        self._document.notify_observers()
        return True
