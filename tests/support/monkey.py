"""Seeded monkey testing of the main window. After every action, the views must match the model.

The monkey also answers dialogs, and closes and reopens the window, while a `WorkLedger` checks that no work is lost.

The tests run it briefly. For a long run:

    python benchmarks/stress.py monkey --actions 100000
"""

import random
from collections import Counter, deque

import numpy as np
from PySide6.QtCore import QEvent, QPointF, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QFileDialog,
    QLabel,
    QLineEdit,
    QMenu,
    QMessageBox,
    QPlainTextEdit,
    QPushButton,
    QSlider,
    QWidget,
)

from perceptron_lab import numerals
from perceptron_lab.experiment.examples import EXAMPLES, FIRST_EXAMPLE, example
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.main_window import MainWindow
from perceptron_lab.lessons import catalog
from tests.support import classroom, fuzzing
from tests.support.driver import Driver
from tests.support.presentation import map_to_viewport
from tests.support.teaching import click_grade_row, drop_files
from tests.support.work_ledger import WorkLedger

KEYS = [
    "Tab",
    "Shift+Tab",
    "Left",
    "Right",
    "Up",
    "Down",
    "Return",
    "Space",
    "Esc",
    "Del",
    "Home",
    "End",
    "F2",
]
KEYS += [
    "Shift+Left",
    "Shift+Down",
    "Ctrl+A",
    "Ctrl+C",
    "Ctrl+V",
    "Ctrl+X",
    "+",
    "-",
    "0",
    "1",
    "PgDown",
    "PgUp",
]
TEXTS = [
    "0",
    "1",
    "2",
    "3",
    "10",
    "40",
    "-1",
    "0.03",
    "0.5",
    "−2.5",
    "1e-9",
    "1e300",
    "",
    "abc",
    "<b>x",
    "한글",
    "$w_1$",
    "1, 2",
]
WINDOW_SIZES = [(1280, 640), (1280, 640), (1440, 880), (1024, 700)]
BUTTONS = Qt.MouseButton
SAMPLE_KINDS = ("csv", "xlsx", "plab", "plab-2", "hand-in", "image-npz", "pixel-csv", "picture", "onnx", "weight-npz")


def write_input_files(directory):
    """Write one valid file of each kind, and a class with its exercise, roster and submissions."""
    directory.mkdir()
    classroom.write_class(directory, student_count=7)
    for kind in SAMPLE_KINDS:
        (directory / f"{kind}{fuzzing.get_suffix(kind)}").write_bytes(fuzzing.build_samples(kind)[0])


def _handles_mouse(widget):
    """Return whether `widget` is a table or has a mouse handler of its own, as each custom-painted view does."""
    if isinstance(widget, QAbstractItemView):
        return True
    own_classes = [cls for cls in type(widget).__mro__ if cls.__module__.startswith("perceptron_lab")]
    return any(name.startswith("mouse") for cls in own_classes for name in vars(cls))


class Monkey:
    def __init__(self, driver, seed, directory):
        self.random, self._first_window = random.Random(seed), driver.window
        self._input_directory, self._output_directory = directory / "input", directory / "output"
        write_input_files(self._input_directory)
        self._output_directory.mkdir()
        (self._output_directory / "lecture.plesson").write_bytes(fuzzing.build_samples("lecture")[0])
        self.recent_actions, self.check_count = deque(maxlen=12), 0
        self.coverage = Counter()  # The number of actions after which each view was visible, and of each answer.
        self._attach_driver(driver)
        self.action_weights = {
            self.click_button: 22,
            self.click_anywhere: 10,
            self.drag_in_view: 14,
            self.drag_part: 3,
            self.drag_slider: 4,
            self.type_in_field: 6,
            self.press_key: 14,
            self.trigger_command: 10,
            self.undo_or_redo: 5,
            self.scroll_view: 2,
            self.toggle_training: 3,
            self.open_example: 1.5,
            self.select_tab: 8,
            self.open_lesson: 0.4,
            self.drop_file: 1.2,
            self.review_submission: 0.4,
            self.save_work: 0.6,
            self.close_and_reopen: 0.5,
            self.resize_window: 0.3,
        }
        # Dialogs and context menus run their own event loop, so only a timer can answer them.
        self._timers = [QTimer(interval=15) for _kind in range(2)]
        for timer, handler in zip(self._timers, (self._handle_popup, self._answer_dialog), strict=True):
            timer.timeout.connect(handler)
            timer.start()

    def _attach_driver(self, driver):
        self.driver, self.window, self.document = driver, driver.window, driver.document
        self._ledger = WorkLedger(self.window, self._input_directory, self._output_directory)

    def run(self, action_count):
        for _action in range(action_count):
            (action,) = self.random.choices(list(self.action_weights), list(self.action_weights.values()))
            self.recent_actions.append(action.__name__)
            action()
            self.driver.process_events()
            while QApplication.activePopupWidget():
                self._handle_popup()
                self.driver.process_events()
            QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
            if not self.window.isActiveWindow():
                self.window.activateWindow()
                self.driver.process_events()
            self._ledger.read_new_files()
            self._ledger.check_lecture()
            self.check_invariants()
            self._record_coverage()
            self.check_count += 1

    def stop(self):
        for timer in self._timers:
            timer.stop()
        self._delete_window()

    def _delete_window(self):
        if self.window is not self._first_window:  # That one is the caller's.
            self.window.shut_down()
            self.window.hide()
            self.window.deleteLater()

    def _record_coverage(self):
        ui, window = self.driver.ui, self.window
        self.coverage.update(view_id for view_id, view in ui.views.items() if view.isVisible())
        states = {
            type(window.pages.current).__name__: window.pages.current is not window.pages.home,
            "lesson": window.lessons.state,
            "review": window.lessons.state and window.lessons.state.is_review,
            "slide": window.lecture.is_on_slide,
            "playback": ui.diagram.player.playback,
            "projection": self.document.shows_projection,
            "kept runs": self.document.experiment.kept_runs,
        }
        self.coverage.update(name for name, is_active in states.items() if is_active)

    # Dialogs and menus

    def _answer_dialog(self):
        dialog = QApplication.activeModalWidget()
        if isinstance(dialog, QFileDialog):
            self._answer_file_dialog(dialog)
        elif isinstance(dialog, QMessageBox):  # The file dialog's confirmation to overwrite.
            self.random.choice(dialog.buttons()).click()
        elif dialog and dialog.windowType() == Qt.WindowType.Sheet and self.random.random() < 0.9:
            question, button = dialog.findChild(QLabel).text(), self.random.choice(dialog.findChildren(QPushButton))
            self.recent_actions.append(f"{question[:50]} {button.text()}")
            self.coverage["answered questions"] += 1
            self._ledger.record_answer(question, button.text())
            QTest.mouseClick(button, BUTTONS.LeftButton)
        elif dialog:
            dialog.reject()

    def _answer_file_dialog(self, dialog):
        """Select a path in the monkey's own directories, or cancel."""
        if dialog.acceptMode() == QFileDialog.AcceptMode.AcceptSave:
            paths = [self._output_directory / f"work{number}.{dialog.defaultSuffix()}" for number in range(3)]
        elif dialog.fileMode() == QFileDialog.FileMode.Directory:
            paths = [self._input_directory, self._output_directory]
        else:
            patterns = dialog.nameFilters()[0].rpartition("(")[2].rstrip(")").split()
            paths = [path for path in self._list_files() if any(map(path.match, patterns))]
        if not paths or self.random.random() < 0.15:
            dialog.reject()
            return
        path = self.random.choice(paths)
        self.recent_actions.append(path.name)
        self.coverage["selected paths"] += 1
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        QTimer.singleShot(0, dialog, dialog.accept)  # It may open a confirmation, which this timer must answer.

    def _list_files(self):
        return sorted([*self._input_directory.iterdir(), *self._output_directory.glob("[!.]*")])

    def _handle_popup(self):
        if menu := QApplication.activePopupWidget():
            items = [a for a in menu.actions() if a.isEnabled() and a.text()] if isinstance(menu, QMenu) else []
            items = [action for action in items if self._is_allowed(action)]
            if items and self.random.random() < 0.8:
                action = self.random.choice(items)
                self.recent_actions.append(f"menu: {action.text()}")
                menu.setActiveAction(action)
                QTest.keyClick(menu, Qt.Key.Key_Return)
                if QApplication.activePopupWidget() not in (None, menu):
                    return  # A submenu opened; the next call handles it.
            menu.close()

    def _is_allowed(self, action):
        return action is not self.window.menus.actions.get("quit")  # The action is created after the first paint.

    # Targets

    def _choose_visible_widget(self, widget_type, predicate=None, root=None):
        root = root or self.window
        widgets = [w for w in root.findChildren(widget_type) if w.isVisible() and w.isEnabled() and w.window() is root]
        candidates = list(filter(predicate, widgets))
        widget = self.random.choice(candidates) if candidates else None
        if widget:
            self.recent_actions.append(
                f"{type(widget).__name__} {widget.accessibleName() or getattr(widget, 'text', str)()}"[:60]
            )
        return widget

    def _choose_position(self, widget):
        """Return a random position in `widget`; in the diagram, usually on a unit or its output port."""
        ui, rng = self.driver.ui, self.random
        if widget is ui.diagram and widget.network_layout.boxes and rng.random() < 0.7:
            box = rng.choice(list(widget.network_layout.boxes.values()))
            position = rng.choice([box.center(), QPointF(box.right(), box.center().y())])
            if widget.rect().contains(position.toPoint()):
                return position
        return QPointF(rng.randrange(max(1, widget.width())), rng.randrange(max(1, widget.height())))

    def _choose_view(self):
        ui = self.driver.ui
        if self.random.random() < 0.4 and (view := self._choose_visible_widget(QWidget, _handles_mouse)):
            self.driver.scroll_to(view)
            if view.isVisible():
                return view
        views = [view for view in (ui.diagram, ui.plane.plot) if view.isVisible()]
        panes = [pane.page for pane in ui.panes if pane.isVisible()]
        view = self.random.choice([*views, *views, *panes, self.window.centralWidget()])
        self.recent_actions.append(type(view).__name__)
        return view

    # Actions

    def click_button(self):
        if presentation := self.window.presenter.presentation:
            if button := self._choose_visible_widget(QAbstractButton, root=presentation.slide):
                self.driver.click(presentation.viewport(), map_to_viewport(presentation, button))
        elif button := self._choose_visible_widget(QAbstractButton):
            self.driver.scroll_to(button)
            if button.isVisible():
                self.driver.click(button)

    def select_tab(self):
        tabs = [tab for pane in self.driver.ui.panes for tab in pane.tabs.values()]
        if tab := self._choose_visible_widget(QAbstractButton, tabs.__contains__):
            self.driver.click(tab)

    def click_anywhere(self):
        view, sample = self._choose_view(), self.random.random()
        if sample < 0.15:
            self.driver.double_click(view, self._choose_position(view))
        else:
            self.driver.click(
                view, self._choose_position(view), button=BUTTONS.RightButton if sample < 0.35 else BUTTONS.LeftButton
            )

    def drag_in_view(self):
        view = self._choose_view()
        self._drag(view, self._choose_position(view), view, self._choose_position(view))

    def drag_part(self):
        ui = self.driver.ui
        part = self.random.choice(list(ui.parts.buttons.values()))
        if part.isVisible() and ui.diagram.isVisible():
            self._drag(part, None, ui.diagram, self._choose_position(ui.diagram))

    def drag_slider(self):
        if slider := self._choose_visible_widget(QSlider):
            self._drag(slider, self._choose_position(slider), slider, self._choose_position(slider))

    def _drag(self, widget, start, target, end):
        self.driver.scroll_to(widget)
        if not (widget.isVisible() and target.isVisible()):
            return
        last = target.mapTo(self.window, end)
        self.driver.drag(widget, start, end, target, release=False)
        self._check_experiment()  # An autosave can occur during a drag.
        if self.random.random() < 0.15:
            keys = self.random.choice(["Esc", "Esc", "Ctrl+Z", "F5", "Del", "Ctrl+Shift+A", "Ctrl+PgDown"])
            self.recent_actions.append(f"in mid-drag: {keys}")
            self.driver.press_keys(keys)
        self.driver.release_mouse(self.window, last)

    def type_in_field(self):
        if field := self._choose_visible_widget(QWidget, lambda w: isinstance(w, QLineEdit | QPlainTextEdit)):
            text = self.random.choice(TEXTS)
            self.recent_actions.append(text)
            self.driver.scroll_to(field)
            if field.isVisible():
                self.driver.enter_text(field, text)

    def press_key(self):
        self.recent_actions.append(self.random.choice(KEYS))
        self.driver.press_keys(self.recent_actions[-1])

    def trigger_command(self):
        actions = self.window.menus.actions
        name = self.random.choice([name for name in actions if self._is_allowed(actions[name])])
        self.recent_actions.append(name)
        if actions[name].isEnabled():
            actions[name].trigger()

    def undo_or_redo(self):
        self.driver.press_keys(self.random.choice(["Ctrl+Z", "Ctrl+Z", "Ctrl+Shift+Z"]))

    def scroll_view(self):
        view = self._choose_view()
        self.driver.scroll_wheel(view, self._choose_position(view), self.random.choice([-3, -1, 1, 3]))

    def toggle_training(self):
        self.driver.press_keys("F5")

    def open_example(self):
        name = self.random.choice([*EXAMPLES, *["digits", "iris"] * 3])  # These have views that the others lack.
        self.recent_actions.append(name)
        self.document.open_experiment(EXAMPLES[name].build(), name)

    def open_lesson(self):
        lesson = self.random.choice([*catalog.load_lessons(), *catalog.load_challenges()])
        self.recent_actions.append(lesson.identity)
        self.window.lessons.open_lesson(lesson)
        self.window.lessons.move_step(self.random.randrange(len(lesson.steps)))

    def drop_file(self):
        path = self.random.choice(self._list_files())
        self.recent_actions.append(path.name)
        drop_files(self.driver, path)

    def review_submission(self):
        page = self.window.teaching.grading_page
        page.open_page()
        drop_files(self.driver, *(self._input_directory / x for x in ("hw.plesson", "roster.csv", "moodle.zip")))
        self.driver.wait_until(lambda: not page.is_busy)
        if page.table.isVisible():
            click_grade_row(self.driver, self.random.randrange(page.table.model().rowCount()))

    def save_work(self):
        self.driver.press_keys(self.random.choice(["Ctrl+S", "Ctrl+S", "Ctrl+Shift+S"]))

    def close_and_reopen(self):
        if not self.window.close():
            return
        self.coverage["closed windows"] += 1
        try:
            self._ledger.check_closed_window()
        finally:
            self._delete_window()
            window = MainWindow(Document(example(FIRST_EXAMPLE)))
            window.resize(*WINDOW_SIZES[0])
            window.show()
            window.activateWindow()
            self._attach_driver(Driver(window))
            self.driver.process_events()
        window.files.recover_work()
        assert not self.document.can_undo, "work was recovered after a clean exit"
        window.recent_menu.popup(window.pos())  # `run` selects an item.

    def resize_window(self):
        if not self.window.isFullScreen():
            self.window.resize(*self.random.choice(WINDOW_SIZES))

    # Invariants

    def _check_experiment(self):
        experiment = self.document.experiment
        assert np.isfinite(experiment.network.parameters).all()
        for state in (experiment, *experiment.history.checkpoints[-1:], *experiment.kept_runs):
            assert len(state.features) == len(state.network.inputs)
            assert (state.initial_network or state.network).has_same_structure(state.network)

    def check_invariants(self):
        self._check_experiment()
        ui, document = self.driver.ui, self.document
        if not document.score_cache.is_current:  # A worker scores large data.
            self.driver.wait_until(lambda: document.score_cache.is_current or document.is_changing, timeout=30)
        experiment = document.experiment
        network, score = experiment.network, experiment.score if document.score_cache.is_current else document.score
        assert document.selection == document.selection.restrict_to(experiment)
        assert document.is_training or not document.is_changing, "document.is_changing is True after the gesture ended"
        if ui.diagram.isVisible():
            assert set(ui.diagram.network_layout.boxes) <= set(network.locations)
        for row in ui.neuron.rows:
            if row.isVisible() and not row.field.isModified():
                assert abs(row.field.value) == abs(network.get_value(row.parameter))
        scoreboard = ui.toolbar.metrics
        if scoreboard.train_loss.isVisible():
            assert scoreboard.train_loss.text == numerals.format_fixed(score.train.loss, 4)
        if scoreboard.correct.isVisible():
            assert f"{len(experiment.data) - int(score.is_misclassified.sum()):,}" in scoreboard.correct.text
        for readout, name in ((scoreboard.test_accuracy, "test"), (scoreboard.train_accuracy, "train")):
            if readout.isVisible():
                is_misclassified = score.is_misclassified[getattr(experiment.splits, name)]
                assert readout.toolTip().count(f"{int((~is_misclassified).sum()):,}")
