"""Results in a notebook, the progress bar, and the round trip through the window."""

import html
import os
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import perceptron_lab as lab
from perceptron_lab import progress
from perceptron_lab.experiment.examples import example

ROOT = Path(__file__).parents[1]
# Runs in the window's process: it makes an edit, then ends the session as `ending` says.
WINDOW_SCRIPT = """
import os, signal
from PySide6.QtCore import QTimer
from perceptron_lab.gui import session

def show_window(*arguments, show_original=session.show_window):
    window = show_original(*arguments)
    def edit_and_end():
        window.document.apply_edit(lambda experiment: restarted(experiment, 7), "")
        {ending}
    QTimer.singleShot(0, edit_and_end)
    return window

from perceptron_lab.experiment.edits import restarted
session.show_window = show_window
"""
CALLER_SCRIPT = """
import sys
import perceptron_lab as lab
print(lab.show(lab.Network.dense([2, 3, 1])).seed, "PySide6" in sys.modules)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere lab.show would open a window.")
def test_example_notebook_runs_in_a_kernel_without_a_display(tmp_path, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "XDG_SESSION_TYPE", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    notebook = nbformat.read(ROOT / "examples" / "tour.ipynb", 4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    check = "import sys\nlab.progress.DELAY_SECONDS = 0\nlab.trained(model, epochs=20_000)\n'PySide6' in sys.modules"
    notebook.cells.append(nbformat.v4.new_code_cell(check))
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    results = [output["data"] for output in outputs if "data" in output]
    assert [result["text/html"].count("data:image/png") for result in results if "text/html" in result] == [3, 2, 2]
    assert all(len(result["text/plain"]) < 120 for result in results) and results[-1]["text/plain"] == "False"
    printed = "".join(output.get("text", "") for output in outputs)
    assert "lab.show needs a display" in printed and "Training" in printed


def test_display_escapes_text_and_reports_a_failed_renderer(monkeypatch):
    def raise_error(_function):
        raise lab.LabError("<no renderer>")

    monkeypatch.setattr("perceptron_lab.gui.tasks.child_process.call_in_child", raise_error)
    content = example("and")._repr_html_()
    assert html.escape("<no renderer>") in content and html.escape("<Experiment 2-1, 4 rows") in content


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_bar_appears_only_on_a_terminal(is_terminal, monkeypatch, capsys):
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    assert list(progress.track_progress(range(3), lambda: 0.5)) == [0, 1, 2]
    output = capsys.readouterr()
    assert ("50%" in output.err, output.out) == (is_terminal, "")


@pytest.mark.skipif(sys.platform != "linux", reason="It redirects the XDG directories and sends signals.")
@pytest.mark.parametrize("ending", ["window.close()", "os.kill(os.getppid(), signal.SIGINT)"])
def test_show_keeps_the_edited_experiment(ending, tmp_path):
    script = WINDOW_SCRIPT.format(ending=ending)
    (tmp_path / "sitecustomize.py").write_text(f"import sys\nif '-m' in sys.orig_argv:\n    exec({script!r})")
    variables = dict.fromkeys(("PYTHONPATH", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"), str(tmp_path))
    process = subprocess.run(
        [sys.executable, "-c", "import signal; signal.signal(2, signal.default_int_handler)" + CALLER_SCRIPT],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert process.stdout == "7 False\n", process.stderr
    assert [lab.load(path).seed for path in tmp_path.rglob("*.plab")] == [7]
