"""Checks the display and system libraries without loading Qt, which aborts the process if they are missing."""

import ctypes
import os
import sys

from perceptron_lab.errors import LabError
from perceptron_lab.gui.base.system_libraries import find_missing_packages
from perceptron_lab.translation import _

_HEADLESS_PLATFORMS = ("offscreen", "minimal", "minimalegl", "eglfs", "linuxfb", "vkkhrdisplay", "vnc")


def check_requirements() -> None:
    """Raise LabError, with the fix, unless one of the platform plugins that Qt will try can work."""
    if sys.platform != "linux":
        return
    errors = []
    for platform in _list_platforms():
        error = _find_library_error(platform) or _find_display_error(platform)
        if not error:
            return
        errors.append(error)
    raise LabError(errors[0] if errors else _format_no_display_error())


def check_image_libraries() -> None:
    """Raise LabError, with the fix, unless Qt can render offscreen."""
    if sys.platform == "linux" and (packages := find_missing_packages()):
        message = _("Pictures need system libraries that are not installed. On Debian or Ubuntu, run: {command}")
        raise LabError(message.format(command=f"sudo apt install {' '.join(packages)}"))


def has_no_display() -> bool:
    return sys.platform == "linux" and not _list_platforms()


def _list_platforms() -> list[str]:
    """Return the platform plugins that Qt will try, in order."""
    if requested := os.environ.get("QT_QPA_PLATFORM"):
        names = [entry.partition(":")[0].lower() for entry in requested.split(";")]
        return ["wayland" if name.startswith("wayland") else name for name in names]
    is_wayland = os.environ.get("WAYLAND_DISPLAY") or os.environ.get("XDG_SESSION_TYPE") == "wayland"
    return [name for name, is_set in (("wayland", is_wayland), ("xcb", os.environ.get("DISPLAY"))) if is_set]


def _find_library_error(platform: str) -> str | None:
    if not (packages := find_missing_packages(platform)):
        return None
    return _(
        "The window needs system libraries that are not installed. On Debian or Ubuntu, run:\n"
        "    {command}\n"
        "On another Linux, install its packages for the same libraries."
    ).format(command=f"sudo apt install {' '.join(packages)}")


def _find_display_error(platform: str) -> str | None:
    if platform == "xcb":
        return None if os.environ.get("DISPLAY") and _can_connect_x11() else _format_connection_error("DISPLAY")
    if platform == "wayland":
        return None if _can_connect_wayland() else _format_connection_error("WAYLAND_DISPLAY")
    if platform in _HEADLESS_PLATFORMS:
        return None
    return _(
        "QT_QPA_PLATFORM asks for “{name}”, which is not a kind of display that this app has. "
        "Unset that variable, or set it to xcb or wayland."
    ).format(name=platform)


def _format_no_display_error() -> str:
    return _(
        "There is no display to open the window on. Start the app from a desktop, or connect with “ssh -X”. "
        "The other commands need no display: see “perceptron-lab --help”."
    )


def _format_connection_error(variable: str) -> str:
    if not os.environ.get(variable):
        return _format_no_display_error()
    return _(
        "The display “{name}”, named by {variable}, does not answer or does not let this user in. "
        "Start the app from a terminal on your own desktop, or connect again with “ssh -X”."
    ).format(name=os.environ[variable], variable=variable)


def _can_connect_x11() -> bool:
    xcb = ctypes.CDLL("libxcb.so.1")
    xcb.xcb_connect.restype = ctypes.c_void_p
    # Left open: an X server resets when its last client disconnects, and may reject Qt during the reset.
    connection = ctypes.c_void_p(xcb.xcb_connect(None, None))
    return not xcb.xcb_connection_has_error(connection)


def _can_connect_wayland() -> bool:
    if "WAYLAND_SOCKET" in os.environ:  # An inherited connection, which can be used only once.
        return True
    wayland = ctypes.CDLL("libwayland-client.so.0")
    wayland.wl_display_connect.restype = ctypes.c_void_p
    if connection := wayland.wl_display_connect(None):
        wayland.wl_display_disconnect(ctypes.c_void_p(connection))
    return bool(connection)
