"""The manual's examples run and its links resolve."""

import argparse
import csv
import os
import random
import re
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from perceptron_lab.cli.main import COMMANDS
from perceptron_lab.paths import RESOURCES

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("README*.md"), *sorted((ROOT / "docs").glob("*.md"))]


def find_code_blocks(page, language):
    matches = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    return [text for block_language, text in matches if block_language == language]


def find_commands(page):
    lines = [line for block in find_code_blocks(page, "") for line in block.splitlines()]
    return [shlex.split(line.partition(">")[0])[1:] for line in lines if line.startswith("perceptron-lab ")]


@pytest.fixture
def manual_files(tmp_path, monkeypatch):
    """Create synthetic files with the names that the manual uses, in the working directory."""
    monkeypatch.chdir(tmp_path)
    rng = random.Random(0)
    rows = [["ab"[i % 2], rng.gauss(40 + 9 * (i % 2), 2), rng.gauss(4000, 300)] for i in range(60)]
    for name in ("penguins.csv", "new.csv"):
        with Path(name).open("w", newline="") as file:
            csv.writer(file).writerows([["species", "bill", "mass"], *rows])
    Path("xor.plesson").write_bytes(min((RESOURCES / "lessons").glob("*.plesson")).read_bytes())
    Path("class-1").mkdir()
    Path("class-1/kim.plab").write_text("{}")
    with zipfile.ZipFile("late.zip", "w") as archive:
        archive.writestr("lee.plab", "{}")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if find_code_blocks(page, "python")], ids=lambda page: page.name
)
def test_python_examples_print_documented_output(page, manual_files, capsys):
    namespace = {}
    for block in find_code_blocks(page, "python"):
        exec(block, namespace)
        printed = capsys.readouterr().out
        assert all(expected in printed for expected in re.findall(r"print\(.*\)  # (.*)", block))


@pytest.mark.parametrize("page", [page for page in PAGES if find_commands(page)], ids=lambda page: page.name)
def test_commands_succeed(page, manual_files):
    for arguments in find_commands(page):
        command = [sys.executable, "-m", "perceptron_lab", *arguments]
        process = subprocess.run(command, capture_output=True, env=os.environ | {"QT_QPA_PLATFORM": "offscreen"})
        assert process.returncode == 0, (arguments, process.stderr)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve_to_files_and_headings(page):
    for name, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text(encoding="utf-8")):
        target = page.parent / (name or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_in_the_manual(command):
    parser = argparse.ArgumentParser()
    COMMANDS[command].add_arguments(parser)
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert set(re.findall(r"--[\w-]+", parser.format_usage())) <= set(re.findall(r"--[\w-]+", manual))
