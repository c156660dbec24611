import io
import os
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, NamedTuple

from perceptron_lab.errors import LabError
from perceptron_lab.files import read_bytes
from perceptron_lab.lessons.submission import MAX_BYTES
from perceptron_lab.translation import _

MAX_FILES, MAX_UNPACKED_BYTES, MAX_ZIP_DEPTH = 10_000, 10**9, 3
_IGNORED_NAMES = {"__macosx", "thumbs.db", "desktop.ini"}
_UTF8_NAME, _ENCRYPTED = 0x800, 0x1
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError)


class CollectedFile(NamedTuple):
    name: str
    data: bytes = b""
    error: str = ""  # Why the file could not be read.


def collect_files(paths: Iterable[Path], excluded: Iterable[Path] = ()) -> Iterator[CollectedFile]:
    """Yield each file under `paths` once, in name order, skipping `excluded`."""
    seen, count = {os.path.realpath(path) for path in excluded}, 0
    for root in paths:
        if not os.path.lexists(root):
            raise LabError(_("{path}: There is no such file. Check its name and folder.").format(path=root))
        for path in _walk_files(root):
            if (real_path := os.path.realpath(path)) in seen:
                continue
            seen.add(real_path)
            name = path.name if path == root else path.relative_to(root).as_posix()
            for file in _read_path(path, name.encode(errors="replace").decode()):
                if (count := count + 1) > MAX_FILES:
                    message = _("There are more than {maximum:,} files. Mark one class at a time.")
                    raise LabError(message.format(maximum=MAX_FILES))
                yield file._replace(name=unicodedata.normalize("NFC", file.name))


def _is_ignored(name: str) -> bool:
    return name.lower() in _IGNORED_NAMES or (name.startswith(".") and name not in (".", ".."))


def _walk_files(root: Path) -> Iterator[Path]:
    """Yield the files under `root`, then any path that cannot be listed (including a file `root`)."""
    errors: list[OSError] = []
    for directory, subdirectories, files in os.walk(root, onerror=errors.append):
        subdirectories[:] = sorted(name for name in subdirectories if not _is_ignored(name))
        yield from (Path(directory, name) for name in sorted(files) if not _is_ignored(name))
    yield from (Path(error.filename) for error in errors)


def _is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def _read_path(path: Path, name: str) -> Iterator[CollectedFile]:
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a permission error.)
        yield CollectedFile(name, error=_("This is not a file that can be read."))
    elif _is_zip(name):
        yield from _ZipReader().read_files(path, name)
    else:
        try:
            yield CollectedFile(name, read_bytes(path, MAX_BYTES))
        except LabError as error:
            yield CollectedFile(name, error=str(error))


class _ZipReader:
    """Reads an archive and its nested archives under one limit on unpacked bytes."""

    def __init__(self) -> None:
        self._remaining_bytes = MAX_UNPACKED_BYTES

    def read_files(self, source: Path | IO[bytes], name: str, depth: int = 1) -> Iterator[CollectedFile]:
        if depth > MAX_ZIP_DEPTH:
            yield CollectedFile(name, error=_("This zip is inside too many others. Unpack it first."))
            return
        try:
            archive = zipfile.ZipFile(source)
        except _ZIP_ERRORS:
            yield CollectedFile(name, error=_("This zip is damaged or cannot be read. Ask for it again."))
            return
        with archive:
            entries = [(_decode_name(entry), entry) for entry in archive.infolist()]
            for entry_name, entry in sorted(entries, key=lambda pair: pair[0]):
                if entry_name.endswith("/") or any(map(_is_ignored, entry_name.split("/"))):
                    continue
                file = self._read_entry(archive, entry, f"{name}/{entry_name}")
                if _is_zip(entry_name) and not file.error:
                    yield from self.read_files(io.BytesIO(file.data), file.name, depth + 1)
                else:
                    yield file

    def _read_entry(self, archive: zipfile.ZipFile, entry: zipfile.ZipInfo, name: str) -> CollectedFile:
        if entry.file_size > min(MAX_BYTES, self._remaining_bytes):
            message = _("This is too large. Unpacked, a file can take {file_limit:,} MB, and a zip {zip_limit:,} MB.")
            error = message.format(file_limit=MAX_BYTES // 10**6, zip_limit=MAX_UNPACKED_BYTES // 10**6)
            return CollectedFile(name, error=error)
        # zipfile limits the decompressed size for these two methods only.
        if entry.flag_bits & _ENCRYPTED or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            return CollectedFile(name, error=_("This has a password or unusual compression. Unpack it first."))
        self._remaining_bytes -= entry.file_size
        try:
            with archive.open(entry) as stream:
                return CollectedFile(name, stream.read(entry.file_size))
        except _ZIP_ERRORS:
            return CollectedFile(name, error=_("This part of the zip is damaged. Ask for the file again."))


def _decode_name(entry: zipfile.ZipInfo) -> str:
    """Return the name of `entry`. Korean Windows writes CP949 and macOS UTF-8, both without a flag."""
    from charset_normalizer import from_bytes

    name = entry.filename  # It differs from `orig_filename` if the entry has a Unicode Path extra field.
    is_cp437 = not entry.flag_bits & _UTF8_NAME and name.replace("\\", "/") == entry.orig_filename.replace("\\", "/")
    if is_cp437 and not name.isascii():
        name = str(from_bytes(name.encode("cp437"), cp_isolation=["utf_8", "cp949"]).best() or name)
    return name.replace("\\", "/")
