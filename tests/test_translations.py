"""The message catalogs are complete and current. `python scripts/translations.py` updates them."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from babel.messages.catalog import Catalog

from perceptron_lab.lessons.texts import CONTROL_PATTERN
from perceptron_lab.paths import RESOURCES

script = SimpleNamespace(**runpy.run_path(str(Path(__file__).parent.parent / "scripts" / "translations.py")))
for_each_catalog = pytest.mark.parametrize("path", script.CATALOG_PATHS, ids=lambda path: path.parts[-3])


@pytest.fixture(scope="module")
def template():
    return script.extract_messages()


@for_each_catalog
def test_every_string_is_translated(path, template):
    problems = list(script.find_problems(script.read_catalog(path), template))
    assert not problems, "\n".join(["Run scripts/translations.py; see docs/translating.md.", *problems])


@for_each_catalog
def test_compiled_catalog_is_current(path):
    is_current = path.with_suffix(".mo").read_bytes() == script.compile_catalog(script.read_catalog(path))
    assert is_current, "Run scripts/translations.py."


def test_controls_named_in_lessons_are_translated(template):
    lessons = [path.read_text("utf-8") for path in (RESOURCES / "lessons").glob("*.plesson")]
    texts = re.findall(r'\bko = "(.*)"', "\n".join(lessons))
    names = {name for text in texts for name in CONTROL_PATTERN.findall(text)}
    assert "Train" in names
    assert not {name for name in names if name not in template}


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ({"string": "{n:,}행"}, []),
        ({"string": ""}, ["missing"]),
        ({"string": "{n:,}행", "flags": ["fuzzy"]}, ["fuzzy"]),
        ({"string": "{m:,}행"}, ["fields differ"]),
        ({"string": "{n}행"}, ["fields differ"]),
        ({"string": "행"}, ["fields differ"]),
        ({"id": "Line {n:,}", "string": "{n:,}행"}, ["missing", "stale"]),
    ],
)
def test_find_problems_reports_each_problem_type(entry, expected):
    template, catalog = Catalog(), Catalog("ko")
    template.add("Row {n:,}")
    catalog.add(**{"id": "Row {n:,}", **entry})
    assert [problem.split(":")[0] for problem in script.find_problems(catalog, template)] == expected


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["train", "--help"], ["사용법: ", "옵션:", "이 도움말을 표시하고 종료", "은닉층"]),
        (["export"], ["다음 인수가 필요합니다"]),
        (["data", str(RESOURCES / "data" / "iris.csv")], ["150행", "평균"]),
    ],
)
def test_cli_uses_system_language(arguments, expected):
    process = subprocess.run(
        [sys.executable, "-m", "perceptron_lab", *arguments],
        env={**os.environ, "LANGUAGE": "ko_KR.UTF-8", "PYTHONIOENCODING": "utf-8"},
        capture_output=True,
        encoding="utf-8",
    )
    for fragment in expected:
        assert fragment in process.stdout + process.stderr
