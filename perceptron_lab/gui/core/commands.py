"""Command definitions for the menu bar, the shortcuts and the toolbar.

Every shortcut uses Ctrl or a function key, so an input method such as Hangul's never intercepts it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QMenuBar

from perceptron_lab.experiment import edits, speed
from perceptron_lab.experiment.examples import EXAMPLES, Example
from perceptron_lab.experiment.kept_runs import can_keep_run
from perceptron_lab.gui.base import preferences, theme
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.state import warm_caches
from perceptron_lab.gui.widgets.buttons import add_menu_item
from perceptron_lab.translation import LANGUAGES, N_, _

StandardKey = QKeySequence.StandardKey
FILE, EDIT, TRAINING, VIEW = N_("&File"), N_("&Edit"), N_("&Training"), N_("&View")
LECTURE, HELP = N_("Lecture"), N_("&Help")
# The order and grouping of each menu's commands, whatever the order in which views add them.
MENUS = {
    FILE: (
        ("new", "hand_calculation"),
        ("open", "recent", "examples", "lessons"),
        ("save", "save_as"),
        ("import", "import_images", "paste_table"),
        ("export", "copy_diagram", "copy_plot", "copy_losses"),
        ("hand_in", "save_exercise", "worksheets", "mark"),
        ("quit",),
    ),
    EDIT: (
        ("undo", "redo"),
        ("cut_neurons", "copy_neurons", "paste_neurons", "duplicate", "delete"),
        ("select_all", "next_link"),
        ("connect", "connect_from"),
        ("rename", "freeze", "mute"),
        ("draw",),
    ),
    TRAINING: (
        ("train", "step", "rewind", "new_start"),
        ("step_row", "step_batch", "step_epoch", "next_mistake"),
        ("play_update", "previous_figure", "next_figure", "computational_graph"),
        ("slower", "faster", "instant"),
        ("pin", "many_seeds"),
        ("soften", "harden"),
    ),
    VIEW: (
        ("shows_lines", "shows_mistakes", "shows_test_rows", "shows_thresholds"),
        ("fit_network", "tidy"),
        ("previous_step", "next_step", "leave_lesson"),
        ("dark", "present", "lecture"),
        tuple(LANGUAGES),
    ),
    LECTURE: (
        ("add_slide", "update_slide", "reset_slide"),
        ("move_slide_up", "move_slide_down", "delete_slide", "undo_slides"),
        ("previous_slide", "next_slide"),
        ("save_lecture", "save_lecture_as", "close_lecture"),
    ),
    HELP: (("manual",), ("about",)),
}
STEP_SIZES = {"row": N_("One row"), "batch": N_("One batch"), "epoch": N_("One epoch")}


@dataclass(frozen=True)
class Command:
    name: str
    menu: str
    text: str
    callback: Callable[[], object]
    shortcuts: tuple[str | StandardKey, ...] = ()
    is_enabled: Callable[[], bool] | None = None
    is_checked: Callable[[], bool] | None = None
    get_detail: Callable[[], str] | None = None  # What the command would act on, shown after `text`.


def create_toggle_command(document: Document, option: str, menu: str, text: str) -> Command:
    """Return a checkable command that toggles the field `option` of `document.options`."""

    def is_checked() -> bool:
        return bool(getattr(document.options, option))

    def toggle_option() -> None:
        document.set_options(**{option: not is_checked()})

    return Command(option, menu, text, toggle_option, is_checked=is_checked)


def create_basic_commands(document: Document) -> list[Command]:
    def toggle_training() -> None:
        (document.pause_training if document.is_training else document.start_training)()

    def toggle_auto_retrain() -> None:
        document.set_auto_retrain(not document.options.auto_retrain)

    def change_speed(delta: int) -> None:
        document.set_options(speed=min(max(document.options.speed + delta, speed.MIN_SPEED), speed.MAX_SPEED))

    def is_dark() -> bool:
        return theme.get_theme() is theme.DARK

    def toggle_theme() -> None:
        preferences.set_preferred_theme(theme.LIGHT if is_dark() else theme.DARK)

    redo_keys = StandardKey.Redo, "Ctrl+Y", "Ctrl+Shift+Z"
    restart = partial(document.apply_edit, edits.restarted, _("Reinitialize weights"))
    return [
        Command(
            "undo",
            EDIT,
            _("Undo"),
            document.undo,
            (StandardKey.Undo,),
            lambda: document.can_undo,
            get_detail=lambda: document.undo_label,
        ),
        Command(
            "redo",
            EDIT,
            _("Redo"),
            document.redo,
            redo_keys,
            lambda: document.can_redo,
            get_detail=lambda: document.redo_label,
        ),
        Command("train", TRAINING, _("Train or pause"), toggle_training, ("Ctrl+Return", "Ctrl+Enter", "F5")),
        Command("step", TRAINING, _("Step"), document.step_training, ("Ctrl+.", "F6")),
        Command(
            "rewind",
            TRAINING,
            _("Rewind to the same start"),
            document.rewind_training,
            ("Ctrl+R",),
            lambda: document.experiment.initial_network is not None,
        ),
        Command("new_start", TRAINING, _("New random start"), restart, ("Ctrl+Shift+R",)),
        Command("step_row", TRAINING, _("Step one row"), partial(document.step_training, "row")),
        Command("step_batch", TRAINING, _("Step one batch"), partial(document.step_training, "batch")),
        Command("step_epoch", TRAINING, _("Step one epoch"), partial(document.step_training, "epoch")),
        Command(
            "instant",
            TRAINING,
            _("Instant: train again after every change"),
            toggle_auto_retrain,
            ("Ctrl+I",),
            is_checked=lambda: document.options.auto_retrain,
        ),
        Command(
            "pin",
            TRAINING,
            _("Keep this run to compare with"),
            document.keep_run,
            ("Ctrl+P",),
            lambda: can_keep_run(document.experiment),
        ),
        Command("slower", TRAINING, _("Slower"), partial(change_speed, -2), ("Ctrl+[",)),
        Command("faster", TRAINING, _("Faster"), partial(change_speed, 2), ("Ctrl+]",)),
        create_toggle_command(document, "shows_lines", VIEW, _("First layer's lines")),
        create_toggle_command(document, "shows_mistakes", VIEW, _("Rings around mistakes")),
        Command("dark", VIEW, _("Dark theme"), toggle_theme, ("Ctrl+Shift+D",), is_checked=is_dark),
    ]


def populate_examples_menu(document: Document, menu: QMenu) -> None:
    for group, examples in groupby(EXAMPLES.values(), lambda example: example.group):
        submenu = menu.addMenu(_(group))
        for example in examples:
            add_menu_item(submenu, _(example.title), partial(_open_example, document, example))


def _open_example(document: Document, example: Example) -> None:
    experiment = document.score_cache.worker.run_blocking(lambda: warm_caches(example.build()))
    document.open_experiment(experiment, _("Open example"))


class MenuController(QObject):
    """Adds commands to a menu bar and updates their enabled and checked states when the document changes."""

    def __init__(self, menu_bar: QMenuBar, document: Document) -> None:
        super().__init__(menu_bar)
        self.menus = {
            title: QMenu(_(title), menu_bar) if title == LECTURE else menu_bar.addMenu(_(title)) for title in MENUS
        }
        self.actions: dict[str, QAction] = {}
        self._commands: list[Command] = []
        self._placeholders: dict[str, QAction] = {}  # Hidden actions that reserve each command's position.
        for title, groups in MENUS.items():
            for names in groups:
                if names is not groups[0]:
                    self.menus[title].addSeparator()
                for name in names:
                    self._placeholders[name] = self.menus[title].addSeparator()
                    self._placeholders[name].setVisible(False)
        self._replace_placeholder("lecture", self.menus[VIEW], self.menus[LECTURE].menuAction())
        self._enabled: dict[str, bool] = {}
        self._is_workspace_hidden = False
        document.changed.connect(self._update_actions)

    def add_commands(self, commands: list[Command]) -> None:
        for command in commands:
            menu = self.menus[command.menu]
            action = add_menu_item(menu, command.text, command.callback, command.is_checked and command.is_checked())
            action.setIconText(command.text)  # The name of a button that is bound to the action.
            sequences = []
            for keys in command.shortcuts:
                sequences += [QKeySequence(keys)] if isinstance(keys, str) else QKeySequence.keyBindings(keys)
            action.setShortcuts(list(dict.fromkeys(sequences)))
            self.actions[command.name] = action
            self._replace_placeholder(command.name, menu, action)
        self._commands += commands
        self._update_actions()

    def add_submenu(self, name: str, title: str, text: str) -> QMenu:
        submenu = self.menus[title].addMenu(text)
        self._replace_placeholder(name, self.menus[title], submenu.menuAction())
        return submenu

    def _replace_placeholder(self, name: str, menu: QMenu, action: QAction) -> None:
        """Move `action` to the position of `name` in `MENUS`. An unlisted action stays at the end."""
        if placeholder := self._placeholders.pop(name, None):
            menu.insertAction(placeholder, action)
            menu.removeAction(placeholder)

    def set_workspace_hidden(self, is_hidden: bool) -> None:
        """Disable the Edit, Training and Lecture commands while `is_hidden` is true."""
        self._is_workspace_hidden = is_hidden
        self._update_actions()

    def _update_actions(self) -> None:
        for command in self._commands:
            is_blocked = self._is_workspace_hidden and command.menu in (EDIT, TRAINING, LECTURE)
            is_enabled = not is_blocked and (not command.is_enabled or command.is_enabled())
            if is_enabled != self._enabled.get(command.name):
                self._enabled[command.name] = is_enabled
                self.actions[command.name].setEnabled(is_enabled)
            if command.is_checked:
                self.actions[command.name].setChecked(command.is_checked())
            if command.get_detail:
                detail = command.get_detail()
                self.actions[command.name].setText(f"{command.text}: {detail}" if detail else command.text)
