import subprocess
import sys

INTERRUPTED_PROGRAM = """
import signal
from perceptron_lab.progress import create_progress_bar

signal.signal(signal.SIGINT, signal.SIG_DFL)
with create_progress_bar("Training", 10):
    signal.raise_signal(signal.SIGINT)
"""


def test_sigint_with_open_progress_bar_prints_no_leaked_semaphore_warning():
    result = subprocess.run([sys.executable, "-c", INTERRUPTED_PROGRAM], capture_output=True, text=True, check=False)
    assert result.returncode != 0
    assert result.stderr == ""
