# shellcheck shell=bash
# Shared by the installers' checks: a scratch directory and a virtual screen, both gone at the end.
scratch=$(mktemp -d)
Xvfb -displayfd 3 -screen 0 1440x900x24 -noreset 3>"$scratch/display" 2>/dev/null &
xvfb=$!
clean_up() {
  kill "$xvfb"
  rm -rf --one-file-system "$scratch"
}
trap clean_up EXIT

log_step() { echo "== $* (at $SECONDS s)"; }

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

wait_until() {
  for _ in $(seq 360); do
    "$@" >/dev/null 2>&1 && return
    sleep 0.5
  done
  fail "timed out waiting for: $*"
}

# capture_screenshot TITLE PNG: wait for a window whose title matches, and save the screen.
capture_screenshot() {
  wait_until xdotool search --onlyvisible --name "$1"
  sleep 4
  import -window root "$2"
}

wait_until test -s "$scratch/display"
DISPLAY=:$(cat "$scratch/display")
export DISPLAY
