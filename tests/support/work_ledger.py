"""Checks that a window loses no work: each change must reach a file, unless the user answers “Don't save”."""

import re

from perceptron_lab.experiment import plab
from perceptron_lab.gui.persistence import autosave_store
from perceptron_lab.gui.teaching.submissions import read_submission
from perceptron_lab.lessons import lesson_file, submission
from perceptron_lab.translation import _

_USER_WORK_QUESTIONS = (
    "Save your work?",
    "Save the changes to {name}?",
    "Save the work that you had open before the lecture?",
    "Save the work that you had open before the lesson?",
)


def _compute_fingerprint(experiment):
    arrays = experiment.network.parameters + 0.0, experiment.data.inputs + 0.0, experiment.data.targets + 0.0
    state = experiment.network.shape, experiment.settings, experiment.progress.epoch, len(experiment.kept_runs)
    return hash(tuple(array.astype(float).tobytes() for array in arrays)), state


def _compute_attempt_fingerprint(attempt):
    return _compute_fingerprint(attempt.experiment), frozenset(item for item in attempt.answers.items() if item[1])


def _compute_lecture_fingerprint(steps):
    return tuple((repr(step.text), _compute_fingerprint(step.experiment)) for step in steps)


def _is_question(text, *templates):
    return any(re.fullmatch(re.sub(r"\\{\w+\\}", ".*", re.escape(_(x))), text, re.DOTALL) for x in templates)


class WorkLedger:
    """Follows one window. It reads the files back, and does not rely on the window's record of what is saved."""

    def __init__(self, window, *directories):
        self._window, self._directories = window, (*directories, autosave_store.get_default_directory())
        self._accounted = set()  # Fingerprints of work that was stored, explicitly discarded or never modified.
        self._file_times = {}
        self._user_work = {}  # By FileState: its original and its latest experiment.
        self._lecture, self._lecture_history, self._live_changes = window.lecture.lecture, None, {}
        self._has_discarded_exercise = False
        window.document.changed.connect(self._record_user_work)
        self._record_user_work()
        self.read_new_files(is_existing=True)

    def _record_user_work(self):
        file_state, experiment = self._window.files.user_work
        self._user_work[file_state] = self._user_work.get(file_state, [file_state.saved])[0], experiment

    def record_answer(self, question, answer):
        session = self._window.lecture
        if answer in (_("Don't update"), _("Update and save")):
            self._live_changes = {}
        if answer == _("Update and save") or (
            answer == _("Don't save") and _is_question(question, "Save the slides of “{name}”?")
        ):
            self._accounted.add(_compute_lecture_fingerprint(slide.step for slide in session.lecture.slides))
        elif answer == _("Don't save") and _is_question(question, *_USER_WORK_QUESTIONS):
            self._accounted.add(_compute_fingerprint(self._window.files.user_work[1]))
        elif answer == _("Don't save"):
            self._has_discarded_exercise |= _is_question(question, "Your latest work on “{title}” is in no file yet.")

    def read_new_files(self, is_existing=False):
        """Load each file that the window has written since the last call, except the autosaves that closing deletes."""
        for path in (path for directory in self._directories for path in directory.glob("[!.]*.pl*")):
            if path.name.startswith("open-") or (is_existing and path.name.startswith("aside-")):
                continue
            try:
                content = path.read_bytes() if self._file_times.get(path) != (time := path.stat().st_mtime_ns) else None
            except FileNotFoundError:  # The worker has just deleted a draft.
                continue
            if content is not None:
                self._file_times[path] = time
                self._accounted.update(self._load_fingerprints(path))

    @staticmethod
    def _load_fingerprints(path):
        if path.suffix == lesson_file.SUFFIX:
            return [_compute_lecture_fingerprint(lesson_file.load_lesson(path).steps)]
        if submission.is_submission_file(path):
            return map(_compute_attempt_fingerprint, read_submission(path).attempts)
        return [_compute_fingerprint(plab.load(path))] if path.suffix == plab.SUFFIX else []

    def check_lecture(self, is_closed=False):
        """Call after each action. Opening or closing a lecture replaces the session's undo history."""
        session, lecture, live_changes = self._window.lecture, self._lecture, self._live_changes
        is_replaced = is_closed or session._undo_entries is not self._lecture_history
        self._lecture, self._lecture_history = session.lecture, session._undo_entries
        self._live_changes = session.get_live_changes()
        if session.lecture is not lecture and session.is_open:
            session.lecture.to_bytes()  # Raises if the lecture could not be saved.
        if is_replaced and lecture.slides:
            fingerprint = _compute_lecture_fingerprint(slide.step for slide in lecture.slides)
            assert fingerprint in self._accounted, "an unsaved lecture was closed without a question"
            assert not live_changes, "changes to slides were dropped without a question"

    def check_closed_window(self):
        self.read_new_files()
        self.check_lecture(is_closed=True)
        for file_state, (original, latest) in self._user_work.items():
            is_accounted = latest is original or _compute_fingerprint(latest) in self._accounted
            assert is_accounted, (
                f"lost work: {autosave_store.describe_experiment(latest)}; path={file_state.path}, "
                f"is_saved={latest is file_state.saved}, is_open={file_state is self._window.files.user_work[0]}"
            )
        lessons = self._window.lessons
        for state in lessons.states:
            if not (state.is_review or (state.lesson.hand_in and self._has_discarded_exercise)):
                for index, attempt in lessons.get_modified_attempts(state).items():
                    is_accounted = _compute_attempt_fingerprint(attempt) in self._accounted
                    assert is_accounted, f"lost work: step {index + 1} of {state.lesson.title}"
