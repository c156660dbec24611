#!/usr/bin/env bash
# Run a Windows program under Wine: wine.sh DIRECTORY PROGRAM [ARGS].
# The first call fills DIRECTORY with a Windows Python and a Wine prefix in which NumPy and Qt work.
set -euo pipefail
mkdir -p "$1"
home=$(realpath "$1")
shift
export WINEPREFIX=$home/prefix WINEDEBUG=-all WINEDLLOVERRIDES="mscoree,mshtml,winemenubuilder.exe="
export LC_ALL=${WINE_LOCALE:-C.UTF-8}
system=$WINEPREFIX/drive_c/windows/system32

fetch_package() {
  CONDA_OVERRIDE_WIN=10 micromamba create --yes --quiet --platform win-64 --override-channels \
    --channel conda-forge --prefix "$home/$1" "$2"
}

# build_forwarder NAME: a system DLL that forwards the exports listed on stdin as "name = library.name".
build_forwarder() {
  { echo EXPORTS && cat; } >"$home/$1.def"
  ld -m i386pep --shared -e 0 -o "$system/$1.dll" "$home/$1.def"
}

# Qt calls the ICU that is part of Windows. Wine has none, so forward its names to a versioned ICU.
add_icu() {
  fetch_package icu icu
  cp "$home"/icu/Library/bin/icu{uc,dt}[0-9]*.dll "$system"
  local library version
  library=$(basename "$system"/icuuc[0-9]*.dll .dll)
  version=${library#icuuc}
  objdump -p "$system/$library.dll" | grep -oiE "\bucnv_\w+_$version\b" | sort -u |
    sed -E "s/(.*)_$version/\1 = $library.&/" | build_forwarder icuuc
}

if [ ! -e "$home/ready" ]; then
  fetch_package python "python=$(cat "$(dirname "$0")/../../.python-version")"
  rm -rf "$home/python/lib" # It would hide Lib.
  rm "$home/python/DLLs/_wmi.pyd" # Wine aborts in its queries, and `platform` works without it.
  DISPLAY='' wine wineboot --init
  wine winecfg -v win10
  wineserver --wait
  add_icu
  echo "ProcessPrng = advapi32.SystemFunction036" | build_forwarder bcryptprimitives # For libraries in Rust.
  cp "$home/python/ucrtbase.dll" "$system"   # NumPy needs Microsoft's own.
  rm -f "$system"/spool/drivers/color/*.icm # Qt aborts on Wine's color profile.
  touch "$home/ready"
fi
# Python under Wine cannot start on streams that are files, so give it pipes.
WINEDLLOVERRIDES="$WINEDLLOVERRIDES;ucrtbase=n,b" exec wine "$@" < <(:) > >(cat) 2> >(cat >&2)
