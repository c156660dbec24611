"""Detects that another window or process has modified a file since this window read or wrote it."""

import hashlib
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from PySide6.QtWidgets import QWidget

from perceptron_lab.files import write_atomically
from perceptron_lab.gui.core import dialogs
from perceptron_lab.translation import _


class FileVersion(NamedTuple):
    """A file's content, by digest: timestamps are coarse on some file systems, and sync tools change them."""

    path: Path
    digest: bytes | None  # None if there is no readable file at `path`.


def read_version(path: Path) -> FileVersion:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return FileVersion(path, hashlib.file_digest(file, "sha256").digest())
    return FileVersion(path, None)


def has_conflict(expected: FileVersion) -> bool:
    """Return whether a write would destroy content other than `expected`. A deleted file is no conflict."""
    return read_version(expected.path).digest not in (None, expected.digest)


def write_version(path: Path, content: bytes) -> FileVersion:
    write_atomically(path, content)
    return FileVersion(path, hashlib.sha256(content).digest())


def ask_resolution(window: QWidget, path: Path) -> Path | None:
    """Return where to save after a conflict at `path`: `path` itself, an unused path, or None to cancel."""
    copy_path = find_unused_path(path)
    question = _(
        "Another window or program has changed {name} since you opened or saved it. "
        "“Keep both” leaves that file as it is, and saves your work as {copy}."
    ).format(name=path.name, copy=copy_path.name)
    replace, keep_both = _("Replace"), _("Keep both")
    answer = dialogs.ask_question(window, question, replace, _("Cancel"), keep_both)
    return {replace: path, keep_both: copy_path}.get(answer or "")


def find_unused_path(path: Path) -> Path:
    """Return the first unused numbered variant of `path`: `a (2).plab`, `a (3).plab`, ..."""
    candidates = (path.with_stem(f"{path.stem} ({number})") for number in count(2))
    return next(candidate for candidate in candidates if not candidate.exists(follow_symlinks=False))
