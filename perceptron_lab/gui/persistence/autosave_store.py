"""Storage for unsaved work: per-window autosaves, backups and lesson drafts."""

import json
import re
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from hashlib import sha256
from pathlib import Path

import platformdirs
from PySide6.QtCore import QLockFile

from perceptron_lab.data.catalog import DATASETS
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.errors import LabError
from perceptron_lab.experiment import plab
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.files import write_atomically
from perceptron_lab.lessons import lesson_file
from perceptron_lab.translation import _

_AUTOSAVE_PREFIX, _BACKUP_PREFIX, _CRASH_PREFIX, _LESSON_PREFIX = "open", "aside", "crashed", "lesson"
_LABEL_PATTERN = re.compile(rb'"(?:label|exercise_title)":(".*?"),"(?:experiment|step)":')
_BACKUP_SUFFIXES = plab.SUFFIX, lesson_file.SUFFIX
_MAX_LABEL_LENGTH = 100
_STALE_LOCK_MS = 1000


def get_default_directory() -> Path:
    return platformdirs.user_state_path("perceptron-lab", False) / "unsaved"


class AutosaveStore:
    """Each window holds a lock on its autosave file. An unlocked autosave indicates a crash."""

    def __init__(self, suffix: str = plab.SUFFIX) -> None:
        self._directory, self._suffix = get_default_directory(), suffix
        self._autosave_path = self._directory / f"{_AUTOSAVE_PREFIX}-{uuid.uuid4().hex}{suffix}"
        self._lock = _create_lock(self._autosave_path)

    def autosave_experiment(self, experiment: Experiment | None) -> None:
        """Write `experiment` to this window's autosave file, or delete the file if it is None."""
        self.write_autosave(None if experiment is None else partial(_serialize_with_label, experiment))

    def write_autosave(self, serialize: Callable[[], bytes] | None) -> None:
        with suppress(OSError, LabError):  # Manual saving still works if the directory is not writable.
            if serialize is None:
                self._autosave_path.unlink(missing_ok=True)
                return
            self._directory.mkdir(0o700, parents=True, exist_ok=True)
            if self._lock.isLocked() or self._lock.tryLock(0):
                write_atomically(self._autosave_path, serialize())

    def save_backup(self, experiment: Experiment) -> bool:
        return self.write_backup(partial(_serialize_with_label, experiment))

    def write_backup(self, serialize: Callable[[], bytes]) -> bool:
        """Write the result of `serialize` to a backup that only the user deletes. Return False on failure."""
        with suppress(OSError, LabError):
            self._directory.mkdir(0o700, parents=True, exist_ok=True)
            write_atomically(self._make_path(_BACKUP_PREFIX), serialize())
            return True
        return False

    def recover_autosaves(self) -> list[Path]:
        """Convert the autosaves of crashed windows to backups, and return their paths, newest first."""
        recovered = []
        for path in self._list_newest_first(_AUTOSAVE_PREFIX):
            lock = _create_lock(path)
            if lock.tryLock(0):
                with suppress(OSError):
                    recovered.append(path.replace(self._make_path(_CRASH_PREFIX)))
                lock.unlock()
        return recovered

    def list_backups(self) -> list[Path]:
        """Return the backups of experiments, lessons and lectures."""
        return self._list_newest_first(_BACKUP_PREFIX, _CRASH_PREFIX, _LESSON_PREFIX, suffixes=_BACKUP_SUFFIXES)

    def list_lesson_drafts(self, lesson_id: str) -> list[Path]:
        """Return the draft paths for `lesson_id`, newest first."""
        return self._list_newest_first(_get_lesson_prefix(lesson_id))

    def make_lesson_path(self, lesson_id: str) -> Path:
        return self._make_path(_get_lesson_prefix(lesson_id))

    def close(self) -> None:
        self.autosave_experiment(None)
        self._lock.unlock()

    def _make_path(self, prefix: str) -> Path:
        return self._directory / f"{prefix}-{time.time_ns()}-{uuid.uuid4().hex[:6]}{self._suffix}"

    def _list_newest_first(self, *prefixes: str, suffixes: tuple[str, ...] = ()) -> list[Path]:
        entries, patterns = [], [f"{x}-*{suffix}" for x in prefixes for suffix in suffixes or [self._suffix]]
        for path in (path for pattern in patterns for path in self._directory.glob(pattern)):
            with suppress(OSError):  # Another window may have deleted it.
                entries.append((path.stat().st_mtime_ns, path))
        return [path for _mtime, path in sorted(entries, reverse=True)]


def _get_lesson_prefix(lesson_id: str) -> str:
    return f"{_LESSON_PREFIX}-{sha256(lesson_id.encode()).hexdigest()[:16]}"


def get_table_name(data: Dataset) -> str:
    """Return the name of the table that `data` was imported from, or an empty string."""
    return (data.provenance.name or _("Pasted table")) if data.provenance else ""


def read_label(path: Path) -> str:
    """Return the label in the first bytes of `path`, without the cost of parsing the file."""
    if path.suffix == lesson_file.SUFFIX:
        return _("Lecture")
    with suppress(OSError, ValueError), path.open("rb") as file:
        if match := _LABEL_PATTERN.search(file.read(2000)):
            return str(json.loads(match[1]))[:_MAX_LABEL_LENGTH]
    return ""


def describe_experiment(experiment: Experiment) -> str:
    data, epoch = experiment.data, experiment.progress.epoch
    parts = (
        _(DATASETS[data.source].title) if data.source in DATASETS else get_table_name(data)[:60],
        experiment.network.shape,
        _("Epoch {epoch:,}").format(epoch=epoch) if epoch else "",
    )
    return ", ".join(filter(None, parts))


def _serialize_with_label(experiment: Experiment) -> bytes:
    return plab.to_bytes(experiment, label=describe_experiment(experiment))


def _create_lock(path: Path) -> QLockFile:
    lock = QLockFile(str(path.with_suffix(".lock")))
    # Only age makes another host's lock stale. A live window's lock survives at any age, because Qt
    # removes a stale lock file only if no process holds the operating system's lock on it.
    lock.setStaleLockTime(_STALE_LOCK_MS)
    return lock
