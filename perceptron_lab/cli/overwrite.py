"""The `--overwrite` rule: without it, a command never replaces a file that has other content."""

import hashlib
import os
from argparse import ArgumentParser
from itertools import count
from pathlib import Path

from perceptron_lab.errors import LabError
from perceptron_lab.files import write_atomically
from perceptron_lab.translation import _


def add_option(parser: ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help=_("replace the output file if it exists"))


def compute_digest(path: Path) -> bytes | None:
    """Return the SHA-256 of the file at `path`, or None if it is absent or empty."""
    if not path.is_file() or not path.stat().st_size:
        return None
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError as error:
        raise LabError(_("{path} could not be opened: {cause}.").format(path=path, cause=error.strerror)) from None


def check_unused(path: Path, overwrite: bool) -> None:
    """Raise LabError if `path` has content, unless `overwrite`. Call it before a long computation."""
    if not overwrite and path.is_file() and path.stat().st_size:
        message = _("{path} already exists and was not changed. Choose another name, or add --overwrite.")
        raise LabError(message.format(path=path))


def write_output(path: Path, content: bytes, overwrite: bool) -> None:
    """Write `content` to `path`. Raise LabError if the file has other content, unless `overwrite`."""
    if not overwrite and compute_digest(path) != hashlib.sha256(content).digest():
        check_unused(path, overwrite)
    write_atomically(path, content)


def write_or_keep_both(path: Path, content: bytes, expected_digest: bytes | None) -> None:
    """Write `content` to `path`. If its digest is no longer `expected_digest`, write beside it and raise."""
    if compute_digest(path) in (None, expected_digest, hashlib.sha256(content).digest()):
        write_atomically(path, content)
        return
    candidates = (path.with_stem(f"{path.stem}-{index}") for index in count(2))
    new_path = next(candidate for candidate in candidates if not os.path.lexists(candidate))
    write_atomically(new_path, content)
    message = _("Another program wrote {path} during training, so the result was saved as {new_path}.")
    raise LabError(message.format(path=path, new_path=new_path))
