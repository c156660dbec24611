"""Saves, autosaves and recovers the open lecture."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from perceptron_lab.errors import LabError
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.core import dialogs
from perceptron_lab.gui.core.commands import LECTURE, Command
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.lecture.session import LectureSession
from perceptron_lab.gui.persistence import conflicts
from perceptron_lab.gui.persistence.autosave_store import AutosaveStore
from perceptron_lab.gui.persistence.conflicts import FileVersion
from perceptron_lab.gui.tasks.worker import Worker
from perceptron_lab.lessons.lecture import Lecture, load_lecture
from perceptron_lab.lessons.lesson_file import SUFFIX
from perceptron_lab.lessons.texts import localize_text
from perceptron_lab.translation import _


class LectureFiles:
    def __init__(
        self,
        window: QWidget,
        document: Document,
        session: LectureSession,
        worker: Worker,
        on_saved: Callable[[Path], None],
    ) -> None:
        self._window, self._document, self._worker, self._on_saved = window, document, worker, on_saved
        self.session = session
        self._saved: Lecture | None = None
        self._version: FileVersion | None = None
        self._store = AutosaveStore(SUFFIX)
        self._autosaved: Lecture | None = None
        # A slide's live experiment is autosaved, and recovered, as ordinary unsaved work. Both are by slide index.
        self._live_stores: dict[int, AutosaveStore] = {}
        self._autosaved_live: dict[int, Experiment] = {}

    @property
    def unsaved(self) -> Lecture | None:
        lecture = self.session.lecture
        return lecture if lecture.slides and lecture != self._saved else None

    @property
    def name(self) -> str:
        return self._version.path.name if self._version else localize_text(self.session.lecture.title)

    def create_commands(self) -> list[Command]:
        return [
            Command(name, LECTURE, text, callback, (), lambda: self.session.is_open)
            for name, text, callback in (
                ("save_lecture", _("Save lecture"), self.save_lecture),
                ("save_lecture_as", _("Save lecture as…"), partial(self.save_lecture, ask_path=True)),
                ("close_lecture", _("Close lecture"), partial(self.open_lecture, Lecture(""))),
            )
        ]

    def open_lecture(self, lecture: Lecture, version: FileVersion | None = None, opens_slide: bool = True) -> None:
        """Replace the open lecture after confirmation. Without `version`, `lecture` is in no file."""
        if not self.confirm_close():
            return
        if version and version != (latest := conflicts.read_version(version.path)):  # The confirmation saved over it.
            lecture, version = self._worker.run_blocking(partial(load_lecture, version.path)), latest
        self._saved, self._version = lecture if version else None, version
        self.session.open_lecture(lecture, opens_slide)
        self.write_autosaves()

    def save_lecture(self, ask_path: bool = False, build_lecture: Callable[[], Lecture] | None = None) -> bool:
        """Save the result of `build_lecture`, by default the open lecture. Return whether it is saved."""
        if (path := self._choose_path(ask_path)) is None:
            return False
        try:
            lecture = self._worker.run_blocking(build_lecture) if build_lecture else self.session.lecture
            self._version = self._worker.run_blocking(lambda: conflicts.write_version(path, lecture.to_bytes()))
        except LabError as error:
            dialogs.show_message(self._window, str(error))
            return False
        self._saved = self.session.lecture = lecture
        self._on_saved(path)
        if build_lecture:
            self.session.open_slide(self.session.index)
        self._document.notify_observers()
        return True

    def _choose_path(self, ask_path: bool) -> Path | None:
        if (version := self._version) and not ask_path:
            has_conflict = self._worker.run_blocking(partial(conflicts.has_conflict, version))
            return conflicts.ask_resolution(self._window, version.path) if has_conflict else version.path
        name = str(version.path) if version else self.name.replace("/", " ") + SUFFIX
        return dialogs.ask_save_path(self._window, _("Save lecture"), f"{_('Lectures')} (*{SUFFIX})", name)

    def confirm_close(self) -> bool:
        """Return whether the slides and their live changes are saved or explicitly discarded."""
        self._document.pause_training()
        cancel, discard, save = _("Cancel"), _("Don't save"), _("Save")
        if numbers := ", ".join(str(index + 1) for index in self.session.get_live_changes()):
            question = _("These slides of “{name}” differ from their saved state: {numbers}. Update them?")
            update, keep = _("Update and save"), _("Don't update")
            text = question.format(name=self.name, numbers=numbers)
            answer = dialogs.ask_question(self._window, text, update, cancel, keep)
            if answer != keep:
                return answer == update and self.save_lecture(build_lecture=self.session.build_updated_lecture)
        if self.unsaved is None:
            return True
        question = _("Save the slides of “{name}”?").format(name=self.name)
        answer = dialogs.ask_question(self._window, question, discard, cancel, save)
        return answer == discard or (answer == save and self.save_lecture())

    # Autosave

    @property
    def needs_autosave(self) -> bool:
        return self.unsaved is not self._autosaved or self.session.get_live_changes() != self._autosaved_live

    def write_autosaves(self) -> None:
        if (lecture := self.unsaved) is not self._autosaved:
            self._autosaved = lecture
            self._worker.submit_task(partial(self._store.write_autosave, lecture.to_bytes if lecture else None))
        previous, self._autosaved_live = self._autosaved_live, self.session.get_live_changes()
        for index in previous.keys() | self._autosaved_live.keys():
            if (experiment := self._autosaved_live.get(index)) is not previous.get(index):
                store = self._live_stores.setdefault(index, AutosaveStore())
                self._worker.submit_task(partial(store.autosave_experiment, experiment))

    def back_up_unsaved(self) -> list[bool]:
        return [self._store.write_backup(lecture.to_bytes)] if (lecture := self.unsaved) else []

    def recover_lecture(self, opens_slide: bool) -> bool:
        """Open the newest lecture of a crashed window, unless one is open. Return whether there was any."""
        paths = self._store.recover_autosaves()
        if paths and not self.session.is_open:
            with suppress(LabError):  # It stays in the recent files menu, where opening it reports the cause.
                self.open_lecture(self._worker.run_blocking(partial(load_lecture, paths[0])), None, opens_slide)
        return bool(paths)

    def close(self) -> None:
        """Call after the worker has finished."""
        for store in (self._store, *self._live_stores.values()):
            store.close()
