"""Builds a .deb of the frozen app."""

import os
import platform
import runpy
import shutil
import subprocess
from pathlib import Path

from product import COMMAND, PACKAGING_DIRECTORY, ROOT, VERSION

# Dependencies of Qt and Python that system_libraries.py does not check.
_EXTRA_DEPENDENCIES = ("libfreetype6", "libstdc++6", "libwayland-egl1", "libxcb-glx0", "libzstd1", "zlib1g")
_CONTROL = """\
Package: {command}
Version: {version}
Architecture: {architecture}
Maintainer: {maintainer}
Installed-Size: {size}
Depends: {depends}
Section: education
Priority: optional
Description: playground for perceptrons and backpropagation
 Takes a learner from one hand-set neuron to a trained multilayer perceptron,
 with every number open to view.
"""


def _format_dependencies() -> str:
    libraries = runpy.run_path(str(ROOT / "perceptron_lab/gui/base/system_libraries.py"))
    packages = {
        name for table in (libraries["COMMON_LIBRARIES"], *libraries["PLATFORMS"].values()) for name in table.values()
    }
    return ", ".join([f"libc6 (>= {platform.libc_ver()[1]})", *sorted({*packages, *_EXTRA_DEPENDENCIES})])


def build_deb(app_directory: Path, root: Path, output_directory: Path, compressor: str) -> Path:
    os.umask(0o022)
    shutil.copytree(app_directory, root / "opt" / COMMAND, symlinks=True, copy_function=os.link)
    for source, relative_path in (
        (PACKAGING_DIRECTORY / f"linux/{COMMAND}.desktop", f"applications/{COMMAND}.desktop"),
        (PACKAGING_DIRECTORY / "linux/mime.xml", f"mime/packages/{COMMAND}.xml"),
        (PACKAGING_DIRECTORY / "linux/metainfo.xml", "metainfo/local.perceptron_lab.app.metainfo.xml"),
        (ROOT / "resources/icons/app.svg", f"icons/hicolor/scalable/apps/{COMMAND}.svg"),
        (ROOT / "resources/NOTICES.txt", f"doc/{COMMAND}/copyright"),
    ):
        target = root / "usr/share" / relative_path
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
    (root / "usr/bin").mkdir()
    (root / "usr/bin" / COMMAND).symlink_to(f"/opt/{COMMAND}/{COMMAND}")

    architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    control = _CONTROL.format(
        command=COMMAND,
        version=VERSION,
        architecture=architecture,
        maintainer=os.environ.get("DEB_MAINTAINER", "Perceptron Lab"),
        size=sum(path.lstat().st_size for path in root.rglob("*")) // 1024,
        depends=_format_dependencies(),
    )
    (root / "DEBIAN").mkdir()
    (root / "DEBIAN/control").write_text(control, encoding="utf-8")
    deb = output_directory / f"{COMMAND}_{VERSION}_{architecture}.deb"
    subprocess.run(["dpkg-deb", "--root-owner-group", f"-Z{compressor}", "-z3", "--build", root, deb], check=True)
    return deb
