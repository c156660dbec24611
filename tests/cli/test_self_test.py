"""The self-test reports failures. packaging/check_wheel.sh covers the passing case."""

import os
import subprocess
import sys

SCRIPT = """
from PySide6.QtCore import QTimer
from perceptron_lab.cli.main import main
from perceptron_lab.gui import self_test

def raise_in_slot(window, directory):
    QTimer.singleShot(0, lambda: 1 / 0)
    self_test._process_events()

self_test.CHECKS = {
    "raises": lambda window, directory: self_test.assert_true(False, "it holds"),
    "in a slot": raise_in_slot,
    "in a dialog": lambda window, directory: window.open_path(directory / "absent.plab"),
    "fine": lambda window, directory: None,
}
main(["--self-test"])
"""


def test_failures_in_checks_slots_and_dialogs_are_reported(tmp_path):
    environment = {**os.environ, "XDG_STATE_HOME": str(tmp_path)}
    process = subprocess.run([sys.executable, "-c", SCRIPT], env=environment, capture_output=True, timeout=300)
    lines = [line for line in process.stdout.decode().splitlines() if line.startswith(("FAILED", "Passed"))]
    assert lines == ["FAILED: raises", "FAILED: in a slot", "FAILED: in a dialog", "Passed: fine"]
    assert process.returncode == 1
