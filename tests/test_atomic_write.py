"""Temporary files of `write_atomically`: those of killed saves are deleted, and running saves complete."""

import os
import shutil
import subprocess
import sys

import pytest

from perceptron_lab.files import write_atomically

KILLED_SAVE = (
    "import os, sys; from perceptron_lab.files import write_atomically;"
    "os.fsync = lambda descriptor: os._exit(9); write_atomically(sys.argv[1], b'new')"
)


def test_the_next_save_deletes_the_temporary_file_of_a_killed_save(tmp_path):
    for name in ("a.plab", "video.part", ".0123456789ab.part"):
        (tmp_path / name).write_text("old")
    expected = {*tmp_path.iterdir(), tmp_path / "b.py"}
    assert subprocess.run([sys.executable, "-c", KILLED_SAVE, tmp_path / "a.plab"]).returncode == 9
    write_atomically(tmp_path / "b.py", b"b")
    assert set(tmp_path.iterdir()) == expected
    assert (tmp_path / "a.plab").read_text() == "old"


@pytest.mark.parametrize(
    ("module", "name", "expected_call_count"),
    [(os, "fsync", 2), (shutil, "copymode", 3)],
    ids=["locked", "closed"],
)
def test_concurrent_saves_in_one_directory_both_complete(tmp_path, monkeypatch, module, name, expected_call_count):
    calls = []

    def save_during_first_call(*arguments):
        calls.append(arguments)
        if len(calls) == 1:
            write_atomically(tmp_path / "inner", b"inner")

    monkeypatch.setattr(module, name, save_during_first_call)
    write_atomically(tmp_path / "outer", b"outer")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "inner": "inner",
        "outer": "outer",
    }
    assert len(calls) == expected_call_count
