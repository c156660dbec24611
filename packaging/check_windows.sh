#!/usr/bin/env bash
# Install, use, upgrade and uninstall under Wine, in a directory with Korean letters and spaces.
#   check_windows.sh SETUP.exe SCREENSHOT.png [WORK]
set -euo pipefail
export LC_ALL=C.UTF-8
script_directory=$(dirname "$(realpath "$0")")
setup=$(realpath "$1") screenshot=$2 work=${3:-$script_directory/../build}
source "$script_directory/screen.sh"

# A copy of the build's prefix, with no Python in it.
"$script_directory/windows/wine.sh" "$work/wine" --version
export WINEPREFIX=$scratch/prefix
cp -a "$work/wine/prefix" "$work/wine/ready" "$scratch"
trap 'wineserver --kill || true; clean_up' EXIT
run_in_wine() { "$script_directory/windows/wine.sh" "$scratch" "$@"; }
is_registered() { run_in_wine reg query "HKCU\\Software\\$1" >/dev/null 2>&1; }
list_shortcuts() { find "$WINEPREFIX/drive_c/users" -name 'Perceptron Lab.lnk' | grep .; }
keys=('Classes\.plab' 'Classes\.plesson' 'Microsoft\Windows\CurrentVersion\Uninstall\PerceptronLab')
install_directory="$WINEPREFIX/drive_c/나의 프로그램/Perceptron Lab"
program=$install_directory/perceptron-lab.exe

log_step "Install"
run_in_wine "$setup" /S '/D=C:\나의' '프로그램\Perceptron' Lab # NSIS wants the path without quotes.
list_shortcuts || fail "there is no Start Menu entry"
for key in "${keys[@]}"; do is_registered "$key" || fail "$key is not in the registry"; done
objdump -p "$install_directory/Perceptron Lab.exe" | grep "Subsystem.*GUI" || fail "the window would open a console"

log_step "Self-test"
run_in_wine "$program" --self-test

log_step "The command line prints"
run_in_wine "$program" train spiral --json --out 'C:\나의 프로그램\Perceptron Lab\나의 spiral.plab' | grep train_loss

log_step "Upgrade in place"
touch "$install_directory/perceptron-lab-files/old.dll"
run_in_wine "$setup" /S
[ ! -e "$install_directory/perceptron-lab-files/old.dll" ] || fail "a file of the old version is left"

log_step "Double-click a file"
for key in .plab PerceptronLab.plab; do # Unlike Windows, Wine looks only at the machine's file types.
  run_in_wine reg copy "HKCU\\Software\\Classes\\$key" "HKLM\\Software\\Classes\\$key" /s /f
done
run_in_wine start 'C:\나의 프로그램\Perceptron Lab\나의 spiral.plab'
capture_screenshot "spiral.plab" "$screenshot"

log_step "Nothing is replaced while the app is open"
! run_in_wine "$setup" /S || fail "the installer went ahead"
wineserver --kill
wineserver --wait

log_step "Uninstall"
run_in_wine "$install_directory/Uninstall.exe" /S
wineserver --wait # The uninstaller carries on as a copy of itself.
[ "$(ls -A "$install_directory")" = "나의 spiral.plab" ] || fail "only the user's file should be left: $(ls -A "$install_directory")"
! list_shortcuts || fail "the Start Menu entry is left"
for key in "${keys[@]}"; do ! is_registered "$key" || fail "$key is left in the registry"; done
log_step "The Windows installer passed"
