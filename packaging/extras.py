"""Generates the icons and the bundled libraries' license texts for each build."""

import re
import sys
import sysconfig
from importlib.metadata import distributions
from pathlib import Path

from PIL import Image
from product import PACKAGING_DIRECTORY, ROOT
from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader


def write_icons(directory: Path) -> None:
    reader = QImageReader(str(ROOT / "resources/icons/app.svg"))
    reader.setScaledSize(QSize(1024, 1024))
    reader.read().save(str(directory / "app.png"))
    with Image.open(directory / "app.png") as icon:
        icon.save(directory / "app.ico")
        icon.save(directory / "app.icns")


def write_licenses(path: Path) -> None:
    """Write the license texts that the About dialog shows to `path`."""
    python_directories = (Path(sys.base_prefix), Path(sysconfig.get_path("stdlib")))
    sources = [
        ("Qt and Qt for Python", item) for item in sorted((PACKAGING_DIRECTORY / "licences").glob("*GPL*"))[::-1]
    ]
    sources += [("Python", item) for directory in python_directories for item in directory.glob("LICENSE*.txt")]
    for library in sorted(distributions(), key=lambda item: item.name.lower()):
        sources += [
            (f"{library.name} {library.version}", Path(file.locate()))
            for file in library.files or ()
            if ".dist-info" in file.parts[0] and re.search("licen[cs]e|copying|notice", str(file), re.I)
        ]
    texts = (
        f"{'=' * 20} {owner}: {source.name}\n\n{source.read_text(encoding='utf-8', errors='replace')}"
        for owner, source in sources
    )
    path.write_text("\n\n".join(texts), encoding="utf-8")
