#!/usr/bin/env bash
# Write requirements.txt again from pyproject.toml. Versions already there stay, unless --upgrade is given.
set -euo pipefail
cd "$(dirname "$0")/.."
echo pyinstaller | uv pip compile pyproject.toml - --universal --python-version "$(cat .python-version)" --fork-strategy fewest \
  --no-annotate --custom-compile-command packaging/lock.sh --quiet --output-file packaging/requirements.txt "$@"
