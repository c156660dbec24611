#!/usr/bin/env python3
"""Build the installer for this system, or on Linux the one for Windows. docs/packaging.md has the details."""

import argparse
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

from product import COMMAND, NAME, PACKAGING_DIRECTORY, ROOT, VERSION

THIS_SYSTEM = {"linux": "linux", "win32": "windows", "darwin": "macos"}[sys.platform]
MAX_SIZE_MIB = {"linux": 137, "windows": 87}
PYTHON_VERSION = (ROOT / ".python-version").read_text().strip()


def run_command(*command: str | Path, **options) -> None:
    subprocess.run(command, check=True, **options)


def recreate_directory(directory: Path) -> Path:
    if directory.exists():
        shutil.rmtree(directory)
    directory.mkdir(parents=True)
    return directory


def install_wheel(*target_options: str | Path, wheel: Path) -> None:
    run_command("uv", "pip", "sync", "--quiet", *target_options, PACKAGING_DIRECTORY / "requirements.txt")
    run_command("uv", "pip", "install", "--quiet", *target_options, "--no-deps", wheel)
    if subprocess.call(["uv", "pip", "install", "--quiet", *target_options, "--no-index", "--dry-run", wheel]):
        sys.exit("packaging/requirements.txt is behind pyproject.toml. Run packaging/lock.sh.")


def freeze_app(system: str, work_directory: Path) -> Path:
    """Run PyInstaller for `system` and return the directory of the frozen app and its icons."""
    wheels = recreate_directory(work_directory / system / "wheels")
    run_command("uv", "build", "--quiet", "--out-dir", wheels, ROOT)
    wheel = next(wheels.glob("*.whl"))
    environment = dict(os.environ)
    if system == THIS_SYSTEM:
        python = [work_directory / system / "venv" / ("Scripts/python.exe" if system == "windows" else "bin/python")]
        run_command("uv", "venv", "--quiet", "--clear", "--python", PYTHON_VERSION, work_directory / system / "venv")
        install_wheel("--python", python[0], wheel=wheel)
    else:
        python_home = work_directory / "wine/python"
        python = [PACKAGING_DIRECTORY / "windows/wine.sh", work_directory / "wine", python_home / "python.exe"]
        environment["WINEPATH"] = f"Z:{python_home}/Library/bin"
        run_command(*python, "--version")
        target = ("--python-platform", "x86_64-pc-windows-msvc", "--python-version", PYTHON_VERSION)
        install_wheel(*target, "--target", python_home / "Lib/site-packages", wheel=wheel)
    frozen_directory = recreate_directory(work_directory / system / "frozen")
    # PyInstaller only warns of a module that it cannot import, and packing takes minutes.
    run_command(
        *python, "-c", "import perceptron_lab.cli.main, perceptron_lab.gui.app", cwd=frozen_directory, env=environment
    )
    # Paths are relative, which Wine understands too. Run in the checkout, Python would import its source.
    spec = os.path.relpath(PACKAGING_DIRECTORY / "app.spec", frozen_directory.parent)
    options = ("--noconfirm", "--clean", "--log-level=WARN", "--distpath=frozen", "--workpath=scratch")
    run_command(*python, "-m", "PyInstaller", *options, spec, cwd=frozen_directory.parent, env=environment)
    return frozen_directory


def pack_windows(frozen_directory: Path, output_directory: Path, is_quick: bool) -> list[Path]:
    installer = output_directory / f"{COMMAND}-{VERSION}-windows-setup.exe"
    values = {
        "VERSION": VERSION,
        "FROZEN": frozen_directory,
        "OUT": installer,
        "COMPRESS": "off" if is_quick else "auto",
    }
    defines = (f"-D{name}={value}" for name, value in values.items())
    # Debian's NSIS can make a 64-bit installer, and needs to: Wine may have no 32-bit half.
    target = ["-XTarget amd64-unicode"] if THIS_SYSTEM == "linux" else []
    run_command(
        "makensis", "-V2", "-INPUTCHARSET", "UTF8", *target, *defines, PACKAGING_DIRECTORY / "windows/installer.nsi"
    )
    return [installer]


def strip_symbols(library_directory: Path) -> None:
    """Strip LLVM, and Python if it has debug data. `strip` can corrupt libraries that patchelf or BOLT rewrote."""
    python_paths = (*library_directory.glob("libpython*.so*"), *library_directory.glob("python3*/lib-dynload/*.so"))
    paths = [path for path in python_paths if b".debug_info" in path.read_bytes()]
    run_command("strip", "--strip-unneeded", library_directory / "llvmlite/binding/libllvmlite.so", *paths)


def pack_linux(frozen_directory: Path, output_directory: Path, is_quick: bool) -> list[Path]:
    from debian import build_deb

    strip_symbols(frozen_directory / COMMAND / f"{COMMAND}-files")
    archive = output_directory / f"{COMMAND}-{VERSION}-linux-{platform.machine()}.tar.xz"
    deb = build_deb(
        frozen_directory / COMMAND,
        recreate_directory(frozen_directory.parent / "deb"),
        output_directory,
        "none" if is_quick else "xz",
    )
    compressor = "xz -0 -T0" if is_quick else "xz -3 -T0"
    run_command("tar", "--owner=0", "--group=0", "-I", compressor, "-cf", archive, "-C", frozen_directory, COMMAND)
    return [deb, archive]


def pack_macos(frozen_directory: Path, output_directory: Path, is_quick: bool) -> list[Path]:
    image, contents = (
        output_directory / f"{COMMAND}-{VERSION}-macos-{platform.machine()}.dmg",
        recreate_directory(frozen_directory / "image"),
    )
    run_command("ditto", frozen_directory / f"{NAME}.app", contents / f"{NAME}.app")
    (contents / "Applications").symlink_to("/Applications")
    image_format = "UDRO" if is_quick else "ULMO"
    run_command("hdiutil", "create", "-ov", "-format", image_format, "-volname", NAME, "-srcfolder", contents, image)
    return [image]


PACKERS = {"linux": pack_linux, "windows": pack_windows, "macos": pack_macos}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    supported_systems = ["linux", "windows"] if THIS_SYSTEM == "linux" else [THIS_SYSTEM]
    parser.add_argument("system", nargs="?", choices=supported_systems, default=THIS_SYSTEM)
    parser.add_argument("--work", type=Path, default=ROOT / "build", help="build cache directory")
    parser.add_argument("--out", type=Path, default=ROOT / "dist")
    parser.add_argument("--quick", action="store_true", help="use minimal compression")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    frozen_directory = freeze_app(options.system, options.work.resolve())
    for path in PACKERS[options.system](frozen_directory, options.out.resolve(), options.quick):
        size = path.stat().st_size / 2**20
        print(f"{path}: {size:.1f} MiB")
        if size > MAX_SIZE_MIB.get(options.system, float("inf")) and not options.quick:
            sys.exit(f"That is over the limit of {MAX_SIZE_MIB[options.system]} MiB.")


if __name__ == "__main__":
    main()
