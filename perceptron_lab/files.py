"""Atomic writes and size-limited reads. Failures raise LabError."""

import json
import ntpath
import os
import re
import secrets
import shutil
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from perceptron_lab.errors import LabError, check_type
from perceptron_lab.translation import _

if sys.platform != "win32":
    import fcntl

_TEMPORARY_NAME = ".perceptron-lab-{}.part"
_MAX_STEM_LENGTH = 56  # At 4 bytes a character, a name with a counter and a suffix stays within 255 bytes.


def as_path(path: str | os.PathLike[str]) -> Path:
    check_type(path, (str, os.PathLike), "path")
    return Path(path)


def write_atomically(path: Path | str, data: bytes) -> None:
    """Write `data` to `path`. After any failure, even a crash, the file is entirely old or entirely new."""
    target = Path(os.path.realpath(as_path(path)))  # Preserve symbolic links.
    try:
        if target.exists():
            target.open("ab").close()  # A rename would bypass the file's write protection.
        _remove_orphaned_files(target.parent)
        while not _try_replace(target, data):
            pass
    except OSError as error:
        message = _("{path} could not be saved: {cause}. Nothing was changed. Try another folder or disk.")
        raise LabError(message.format(path=path, cause=error.strerror)) from None


def _try_replace(target: Path, data: bytes) -> bool:
    """Replace `target` with `data`. Return False if a concurrent save removed the temporary file.

    That can happen only just before the temporary file is locked, or between its closing and renaming.
    """
    temporary_path = target.with_name(_TEMPORARY_NAME.format(secrets.token_hex(6)))
    try:
        with temporary_path.open("xb") as file:
            with suppress(OSError):  # On a file system without locks, no other save can remove it either.
                _lock_file(file)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        with suppress(OSError):  # `target` may not exist, or the file system may lack permissions.
            shutil.copymode(target, temporary_path)
        try:
            temporary_path.replace(target)
        except FileNotFoundError:
            if temporary_path.exists():
                raise
            return False
        return True
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def _remove_orphaned_files(directory: Path) -> None:
    """Delete the temporary files that killed saves left in `directory`. A running save's file is locked."""
    for path in directory.glob(_TEMPORARY_NAME.format("[0-9a-f]" * 12)):
        with suppress(OSError):
            with path.open("r+b") as file:
                _lock_file(file)
            path.unlink()


def _lock_file(file: BinaryIO) -> None:
    """Lock `file` until it is closed or its process ends. Raise OSError if it is locked already."""
    if sys.platform != "win32":  # Windows itself refuses to delete an open file.
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def create_directory(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise LabError(
            _("The folder {path} could not be made: {cause}.").format(path=path, cause=error.strerror)
        ) from None


def build_unique_names(texts: Iterable[str]) -> list[str]:
    """Return a file stem for each of `texts`, valid on every platform and unique even without case."""
    names, counts = [], Counter[str]()
    for text in texts:
        name = re.sub(r"[^\w -]+", "_", unicodedata.normalize("NFKC", text))[:_MAX_STEM_LENGTH].strip(" -") or "_"
        name += "_" * ntpath.isreserved(name)
        counts[key := name.upper().casefold()] += 1
        names.append(name if counts[key] == 1 else f"{name} ({counts[key]})")
    return names


def read_bytes(path: Path | str, max_bytes: int) -> bytes:
    try:
        with as_path(path).open("rb") as file:
            size = os.fstat(file.fileno()).st_size  # 0 for a pipe.
            data = b"" if size > max_bytes else file.read(size if Path(path).is_file() else max_bytes + 1)
    except OSError as error:
        raise LabError(_("{path} could not be opened: {cause}.").format(path=path, cause=error.strerror)) from None
    if max(size, len(data)) > max_bytes:
        message = _("{path} is larger than the limit of {maximum:,} MB.")
        raise LabError(message.format(path=path, maximum=max_bytes // 10**6))
    return data


def check_output_size(data: bytes, max_bytes: int) -> None:
    if len(data) > max_bytes:
        message = _("The file would be larger than the limit of {maximum:,} MB.")
        raise LabError(message.format(maximum=max_bytes // 10**6))


def parse_json(data: bytes) -> Any:
    """Decode `data`. Raise ValueError, with the position, if it is not JSON."""
    try:
        return json.loads(data)
    except RecursionError:
        raise ValueError(_("it is nested too deeply")) from None
