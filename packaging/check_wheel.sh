#!/usr/bin/env bash
# Install the last commit as a wheel, and run its self-test away from the checkout.
#   check_wheel.sh [wheel] [sdist] [git]      the installation methods; by default all three
set -euo pipefail
checkout=$(realpath "$(dirname "$0")/..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
[ $# -gt 0 ] || set -- wheel sdist git

git clone --quiet "$checkout" source
uv build --quiet --out-dir dist source # The sdist, then the wheel from that.
uv venv --quiet --python "$(cat source/.python-version)" venv
export VIRTUAL_ENV=$scratch/venv XDG_CACHE_HOME=$scratch/cache XDG_STATE_HOME=$scratch/state
declare -A sources=([wheel]=$(echo dist/*.whl) [sdist]=$(echo dist/*.tar.gz) [git]=git+file://$scratch/source)

for method in "$@"; do
  echo "== $method"
  env -u XDG_CACHE_HOME uv pip install --quiet --reinstall-package perceptron-lab "${sources[$method]}"
  packages=$(echo venv/lib/python*/site-packages)
  git -C source -c core.quotePath=false ls-files perceptron_lab resources | while read -r file; do
    cmp "source/$file" "$packages/perceptron_lab/${file#perceptron_lab/}"
  done
  QT_QPA_PLATFORM=offscreen venv/bin/perceptron-lab --self-test
done
