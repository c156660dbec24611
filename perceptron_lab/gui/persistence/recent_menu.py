from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QDateTime, QLocale
from PySide6.QtWidgets import QMenu, QWidget

from perceptron_lab.gui.core import dialogs
from perceptron_lab.gui.persistence.autosave_store import read_label
from perceptron_lab.gui.widgets.buttons import add_menu_item
from perceptron_lab.translation import _, ngettext

MAX_TOP_LEVEL_ENTRIES = 10


def add_unsaved_entries(window: QWidget, menu: QMenu, paths: Sequence[Path], open_path: Callable[[Path], None]) -> None:
    """Add `paths` (newest first) to `menu`. Older entries go in a lazily populated submenu."""
    _add_entries(menu, paths[:MAX_TOP_LEVEL_ENTRIES], open_path)
    if older_paths := paths[MAX_TOP_LEVEL_ENTRIES:]:
        submenu = menu.addMenu(_("Older unsaved work"))
        submenu.setStyleSheet("QMenu { menu-scrollable: 1; }")
        add_menu_item(submenu, _("Delete these…"), partial(_confirm_deletion, window, older_paths))
        submenu.addSeparator()

        def populate_submenu() -> None:
            submenu.aboutToShow.disconnect(populate_submenu)
            _add_entries(submenu, older_paths, open_path)

        submenu.aboutToShow.connect(populate_submenu)


def _add_entries(menu: QMenu, paths: Sequence[Path], open_path: Callable[[Path], None]) -> None:
    for path in paths:
        with suppress(OSError):  # Another window may have deleted it.
            add_menu_item(menu, _describe_entry(path), partial(open_path, path))


def _describe_entry(path: Path) -> str:
    modified = QDateTime.fromSecsSinceEpoch(int(path.stat().st_mtime))
    text = _("Unsaved work, {time}").format(time=QLocale().toString(modified, QLocale.FormatType.ShortFormat))
    label = read_label(path)
    return f"{text}  ({label})" if label else text


def _confirm_deletion(window: QWidget, paths: Sequence[Path]) -> None:
    question = ngettext(
        "Delete the {count:,} entry under “Older unsaved work”? This cannot be undone.",
        "Delete the {count:,} entries under “Older unsaved work”? This cannot be undone.",
        len(paths),
    )
    delete = _("Delete")
    if dialogs.ask_question(window, question.format(count=len(paths)), delete, _("Cancel")) == delete:
        for path in paths:
            with suppress(OSError):
                path.unlink()
