# PyInstaller's spec for all three systems. build.py runs it where the app's wheel is installed.
import re
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules

sys.path.insert(0, SPECPATH)
from extras import write_icons, write_licenses
from product import COMMAND, FILE_TYPES, NAME, VERSION

output_directory = Path(DISTPATH)
write_icons(output_directory)
write_licenses(output_directory / "libraries.txt")

analysis = Analysis(
    ["launch.py"],
    hiddenimports=collect_submodules("perceptron_lab"),
    datas=[
        *collect_data_files("perceptron_lab"),
        (str(output_directory / "libraries.txt"), "perceptron_lab/resources/licences"),
    ],
    excludes=[
        # Only the Python API uses these.
        *("IPython", "narwhals", "pandas", "polars", "sklearn", "torch"),
        # Libraries import these in functions that the app never calls.
        *("curses", "pydoc_data", "readline", "setuptools", "sqlite3", "ssl", "_ssl", "tkinter", "onnx.reference"),
        *("PIL._avif", "PIL._imagingcms", "PIL._imagingft", "PIL._imagingtk", "PySide6.QtNetwork", "PySide6.QtTest"),
        *("scipy.integrate", "scipy.interpolate", "scipy.signal", "scipy.sparse.csgraph", "scipy.stats"),
    ],
)
UNUSED_LEXERS = re.compile(r"pygments\.lexers\.(?!(_mapping|diff|python)$)")
analysis.pure[:] = [entry for entry in analysis.pure if not UNUSED_LEXERS.match(entry[0])]

UNUSED = re.compile(
    r"opengl32sw|Qt6?(Network|Pdf|Qml|Quick|VirtualKeyboard|EglF[Ss])|virtualkeyboard"
    r"|plugins/(egldeviceintegrations|generic|networkinformation|tls)/"
    r"|plugins/platforms/(lib)?q(direct2d|eglfs|linuxfb|minimal|vkkhrdisplay|vnc)"
    r"|plugins/imageformats/(lib)?q(?!gif|ico|svg)"
    r"|PySide6/(Qt/)?translations/(?!qtbase_(en|ko)\.)"
    r"|pyqtgraph/(colors/maps|icons/peegee)/"
)
analysis.binaries, analysis.datas = (
    [entry for entry in entries if not UNUSED.search(Path(entry[0]).as_posix())]
    for entries in (analysis.binaries, analysis.datas)
)
if sys.platform == "linux":
    # Graphics, fonts and input must be the system's own. Keep Python's libraries, and small ones often absent.
    analysis.exclude_system_libraries(
        [f"lib{name}*" for name in ("python", "bz2", "crypto", "expat", "ffi", "lzma", "ssl", "uuid")]
        + [f"libxcb-{name}.*" for name in ("cursor", "icccm", "image", "keysyms", "render-util", "util")]
    )
    # A Python with its own copy of a library needs that copy, although Qt may have pulled in the system's older one.
    python_libraries = {path.name: str(path) for path in Path(sys.base_prefix, "lib").glob("*.so*")}
    analysis.binaries = [(name, python_libraries.get(name, path), kind) for name, path, kind in analysis.binaries]

archive = PYZ(analysis.pure)


def build_executable(name, console):
    icon = str(output_directory / "app.ico") if sys.platform == "win32" else None
    return EXE(
        archive,
        analysis.scripts,
        exclude_binaries=True,
        name=name,
        console=console,
        icon=icon,
        upx=False,
        contents_directory=f"{COMMAND}-files",  # The uninstaller deletes it, so the name must be unique.
    )


# On Windows a program either has a console or has none, so there are two.
executables = [build_executable(COMMAND, console=sys.platform != "darwin")]
if sys.platform == "win32":
    executables.append(build_executable(NAME, console=False))
app_directory = COLLECT(*executables, analysis.binaries, analysis.datas, name=COMMAND, upx=False)

if sys.platform == "darwin":
    BUNDLE(
        app_directory,
        name=f"{NAME}.app",
        icon=str(output_directory / "app.icns"),
        bundle_identifier="local.perceptron-lab",
        version=VERSION,
        info_plist={
            "LSMinimumSystemVersion": "14.0",  # The minimum of PySide6's wheels.
            "CFBundleLocalizations": ["en", "ko"],
            "CFBundleDocumentTypes": [
                {
                    "CFBundleTypeName": title,
                    "CFBundleTypeExtensions": [suffix],
                    "CFBundleTypeIconFile": "app.icns",
                    "CFBundleTypeRole": "Editor",
                    "LSHandlerRank": "Owner",
                }
                for suffix, title in FILE_TYPES.items()
            ],
        },
    )
