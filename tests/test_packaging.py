import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))


def test_wheel_includes_every_package():
    directories = {path.parent.relative_to(ROOT) for path in (ROOT / "perceptron_lab").rglob("*.py")}
    assert {".".join(directory.parts) for directory in directories} <= set(PROJECT["tool"]["setuptools"]["packages"])


def test_every_dependency_is_locked():
    def parse_names(lines):
        return {re.match(r"[\w-]*", line)[0].lower() for line in lines}

    locked = parse_names((ROOT / "packaging/requirements.txt").read_text().splitlines())
    assert parse_names(PROJECT["project"]["dependencies"]) <= locked, "Run packaging/lock.sh"
