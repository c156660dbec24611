import pytest

from perceptron_lab.experiment.examples import FIRST_EXAMPLE, example
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.main_window import MainWindow
from tests.support.driver import Driver


@pytest.fixture
def open_window(driver, qtbot):
    """Return a function that opens another window with the same state directory."""
    windows = []

    def open_window():
        windows.append(window := MainWindow(Document(example(FIRST_EXAMPLE))))
        with qtbot.waitActive(window):
            window.show()
            window.activateWindow()
        other_driver = Driver(window)
        other_driver.process_events()
        return other_driver

    yield open_window
    for window in windows:
        window.shut_down()
        window.hide()
        window.deleteLater()
