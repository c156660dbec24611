#!/usr/bin/env bash
# Install, use and purge the .deb in a Debian root that has no Python. Run as root.
#   check_deb.sh DEB PORTABLE_ARCHIVE SCREENSHOT.png [WORK]
set -euo pipefail
script_directory=$(dirname "$(realpath "$0")")
deb=$1 portable=$2 screenshot=$3 work=${4:-$script_directory/../build}
source "$script_directory/screen.sh"
root=$scratch/root

run_as_root() { # The mounts are in a namespace of their own, and end with the command.
  # shellcheck disable=SC2016
  unshare --mount sh -c 'mount -t proc proc "$0/proc" && mount --rbind /dev "$0/dev" && exec chroot "$0" "$@"' \
    "$root" env -i LANG=C.UTF-8 PATH=/usr/sbin:/usr/bin:/sbin:/bin DEBIAN_FRONTEND=noninteractive "$@"
}
run_as_user() { run_as_root setpriv --reuid "$1" --regid "$1" --clear-groups env -C "/home/$1" HOME="/home/$1" DISPLAY="$DISPLAY" "${@:2}"; }

log_step "Install"
[ -e "$work/debian/etc/debian_version" ] || debootstrap --variant=minbase bookworm "$work/debian" >/dev/null
cp -a "$work/debian" "$root"
cp /etc/resolv.conf /etc/hosts "$root/etc/"
cp "$deb" "$root/tmp/app.deb"
run_as_root apt-get -qq update
run_as_root apt-get -qq install --yes --no-install-recommends -o Dpkg::Options::=--force-unsafe-io /tmp/app.deb >/dev/null
! run_as_root sh -c 'command -v python3' || fail "Python was installed"
desktop-file-validate "$root/usr/share/applications/perceptron-lab.desktop"
appstreamcli validate --no-net "$root"/usr/share/metainfo/*perceptron*.xml

log_step "Every library is found"
# GTK's theme is used only on desktops that have GTK.
files=/opt/perceptron-lab/perceptron-lab-files
run_as_root LD_LIBRARY_PATH=$files find $files -type f -name '*.so*' ! -name libqgtk3.so -exec ldd {} + >"$scratch/dependencies"
! awk '/:$/ { file = $0 } /not found/ { print file, $1 }' "$scratch/dependencies" | grep . || fail "Depends lacks those"

log_step "Self-test as an ordinary user, who cannot write to the install"
run_as_root useradd --create-home learner
run_as_user learner perceptron-lab --self-test

log_step "Train from the command line"
run_as_user learner perceptron-lab train spiral --out spiral.plab

log_step "Open a file as the desktop entry does"
read -ra entry < <(sed -n 's/^Exec=//; s/%f/spiral.plab/p' "$root/usr/share/applications/perceptron-lab.desktop")
# shellcheck disable=SC2016
run_as_user learner sh -c 'echo $$ >pid && exec "$@"' sh "${entry[@]}" &
window=$!
capture_screenshot "spiral.plab" "$screenshot"
kill "$(cat "$root/home/learner/pid")"
wait "$window" || true

log_step "The portable archive, with a read-only home"
run_as_root useradd guest
mkdir "$root/home/guest"
tar -xf "$portable" -C "$root/home/guest"
run_as_user guest perceptron-lab/perceptron-lab --self-test

log_step "Purge"
run_as_root apt-get -qq purge --yes perceptron-lab >/dev/null
leftovers=$(find "$root" -path "$root/home" -prune -o -iname '*perceptron*' -print)
[ -z "$leftovers" ] || fail "left behind: $leftovers"
[ -s "$root/home/learner/spiral.plab" ] || fail "the user's file is gone"
log_step "The .deb passed"
