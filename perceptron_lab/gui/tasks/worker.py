"""Background tasks on a worker thread. Training has its own thread, in trainer.py."""

import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextvars import ContextVar
from typing import Any, cast

from PySide6.QtCore import QCoreApplication, QEvent, QEventLoop, QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QApplication, QWidget

from perceptron_lab.errors import LabError

_current_job: ContextVar[Job[Any]] = ContextVar("current_job")
_NICE_INCREMENT = 4  # With more, other programs could starve a thread while it holds the GIL.


def lower_thread_priority() -> None:
    """Rank the calling thread, and those that it starts, below the GUI thread.

    Only Linux has a nice value for each thread, and `QThread.setPriority` does not set it.
    """
    if sys.platform == "linux":
        os.setpriority(os.PRIO_PROCESS, 0, os.getpriority(os.PRIO_PROCESS, os.getpid()) + _NICE_INCREMENT)


class Job[Result]:
    """A cancelable task with progress. Unless canceled, it ends with a `result` or an `error`."""

    def __init__(self, function: Callable[[Job[Any]], Result]) -> None:
        self._function = function
        self.cancel_event = threading.Event()
        self.progress, self.status = 0.0, ""
        self.result: Result | None = None
        self.error = ""
        self.is_done = False

    def run(self) -> None:
        try:
            _current_job.set(self)
            self.report_progress()
            self.result = self._function(self)
        except LabError as error:
            self.error = str(error)
        except CancelledError:
            pass
        finally:
            self.is_done = True

    def report_progress(self, progress: float | None = None, status: str | None = None) -> None:
        """Update `progress` and `status`, or raise CancelledError if the job has been canceled."""
        if self.cancel_event.is_set():
            raise CancelledError
        self.progress = self.progress if progress is None else progress
        self.status = self.status if status is None else status


def call_on_gui_thread[Result](function: Callable[[], Result]) -> Result:
    """Return the result of `function`, which may use widgets. Call it from a `Job` or from the GUI thread."""
    if threading.current_thread() is threading.main_thread():
        return function()
    future = Future[Result]()

    def run_function() -> None:
        try:
            future.set_result(function())
        except Exception as error:
            future.set_exception(error)

    QTimer.singleShot(0, cast(QObject, QCoreApplication.instance()), run_function)
    while not wait([future], 0.02).done:  # `Worker.close` blocks the GUI thread until the job notices its cancellation.
        _current_job.get().report_progress()
    return future.result()


class Worker(QObject):
    """Runs tasks on one thread in submission order, and cancels them when the owner's window closes.

    Tasks must not access widgets. The owner reads their progress on each `polled` signal.
    """

    polled = Signal()
    idle = Signal()  # The GUI thread is waiting in `run_blocking`, and has time for other work.
    finished = Signal()  # When no task remains.

    def __init__(self, owner: QObject, poll_interval_ms: int) -> None:
        super().__init__(owner)
        self._owner = owner
        self._executor = ThreadPoolExecutor(1)
        self._cancel_events: dict[Future[Any], threading.Event] = {}
        self._timer = QTimer(self, interval=poll_interval_ms)
        self._timer.timeout.connect(self._poll_tasks)
        if app := QCoreApplication.instance():
            app.aboutToQuit.connect(self.close)

    @property
    def is_busy(self) -> bool:
        return bool(self._cancel_events)

    def submit_task(self, function: Callable[[], object], cancel_event: threading.Event | None = None) -> None:
        """Queue `function`, which should return soon after `cancel_event` is set."""
        if isinstance(self._owner, QWidget):
            self._owner.window().installEventFilter(self)
        self._cancel_events[self._executor.submit(function)] = cancel_event or threading.Event()
        self._timer.start()

    def run_blocking[Result](self, function: Callable[[], Result]) -> Result:
        """Run `function` and return its result. Meanwhile the window repaints, but user input is deferred."""
        future = self._executor.submit(function)
        QApplication.setOverrideCursor(Qt.CursorShape.WaitCursor)
        while not wait([future], 0.02).done:
            self.idle.emit()
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
        QApplication.restoreOverrideCursor()
        return future.result()

    def cancel_tasks(self) -> None:
        for cancel_event in self._cancel_events.values():
            cancel_event.set()

    def close(self) -> None:
        """Cancel all tasks and wait for them to return."""
        self.cancel_tasks()
        self._executor.shutdown()
        self._executor = ThreadPoolExecutor(1)  # Starts no thread until the next task.

    def _poll_tasks(self) -> None:
        if not all(future.done() for future in self._cancel_events):
            self.polled.emit()
            return
        self._timer.stop()
        if isinstance(self._owner, QWidget):
            self._owner.window().removeEventFilter(self)
        done, self._cancel_events = self._cancel_events, {}
        self.finished.emit()
        for future in done:
            future.result()  # Re-raises a task's exception on the GUI thread.

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        # Not Close, which can be rejected. Minimizing sends a spontaneous Hide.
        if event.type() == QEvent.Type.Hide and not event.spontaneous():
            self.close()
        return False
