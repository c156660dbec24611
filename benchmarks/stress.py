"""Stress tests that detect crashes, hangs and leaks.

python benchmarks/stress.py monkey --actions 100000
python benchmarks/stress.py restarts --rounds 200
"""

import argparse
import faulthandler
import gc
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
ACTIONS_PER_WINDOW, TIMEOUT_SECONDS = 1000, 60
# From the offscreen platform, and from QTest when a drag leaves the window.
IGNORED_WARNINGS = ("This plugin does not support", "occurs outside target window")
RESTART_PROGRAM = """
import sys
from PySide6.QtCore import QTimer
from perceptron_lab.experiment.examples import example
from perceptron_lab.gui import app, main_window
from perceptron_lab.gui.core import dialogs

def show(self):
    main_window.QMainWindow.show(self)
    self.document.set_options(speed=int(sys.argv[1]))
    self.document.start_training()
    QTimer.singleShot(int(sys.argv[2]), self.close)

main_window.MainWindow.show = show
dialogs.ask_question = lambda parent, text, *answers: answers[0]
sys.exit(app.run_app(example("spiral")))
"""


def run_monkey(options, directory):
    from PySide6.QtCore import QEvent, qInstallMessageHandler

    from perceptron_lab.experiment.examples import FIRST_EXAMPLE, example
    from perceptron_lab.gui.app import create_application
    from perceptron_lab.gui.base import preferences, theme
    from perceptron_lab.gui.core.document import Document
    from perceptron_lab.gui.main_window import MainWindow
    from tests.support.driver import Driver
    from tests.support.monkey import Monkey

    app, faults, monkey = create_application(), {}, None
    action_count, coverage = 0, Counter()

    def record_fault(text):
        if not any(part in text for part in IGNORED_WARNINGS):
            key = tuple(text.splitlines()[-3:-1]) or text
            if key not in faults:
                print(f"seed {seed}, after {list(monkey.recent_actions) if monkey else ''}\n{text}", flush=True)
            faults[key] = faults.get(key, 0) + 1

    sys.excepthook = lambda *error: record_fault("".join(traceback.format_exception(*error, limit=-7)))
    qInstallMessageHandler(lambda kind, context, text: record_fault(text))
    warnings.simplefilter("error")
    signal.signal(signal.SIGINT, lambda *_arguments: setattr(options, "cpu_seconds", 0))  # Stop with a summary.
    gc.disable()
    window_count = -(-options.actions // ACTIONS_PER_WINDOW)
    for seed in range(options.seed, options.seed + window_count):
        os.environ["XDG_STATE_HOME"] = str(seed_directory := directory / str(seed))
        seed_directory.mkdir()
        preferences.open_settings().clear()
        preferences.open_settings().setValue("folder", str(seed_directory))
        preferences.set_preferred_language("en")
        theme.apply_theme(theme.LIGHT)
        window = MainWindow(Document(example(FIRST_EXAMPLE)))
        window.resize(1280, 640)
        window.show()
        monkey = Monkey(Driver(window), seed, seed_directory)
        for _action in range(ACTIONS_PER_WINDOW):
            if time.process_time() > options.cpu_seconds:
                break
            action_count += 1
            faulthandler.dump_traceback_later(TIMEOUT_SECONDS, exit=True)
            try:
                monkey.run(1)
            except Exception:
                sys.excepthook(*sys.exc_info())
        monkey.stop()
        window.shut_down()
        window.hide()
        window.deleteLater()
        app.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        gc.collect()
        coverage += monkey.coverage
        print(
            f"{action_count:,} actions, {sum(faults.values())} faults, {time.process_time():.0f} s of CPU", flush=True
        )
        if time.process_time() > options.cpu_seconds:
            break
    print(", ".join(f"{name}: {count:,}" for name, count in coverage.most_common()))
    return len(faults)


def run_restarts(options, directory):
    rng, failure_count = random.Random(options.seed), 0
    for _round in range(options.rounds):
        command = [sys.executable, "-c", RESTART_PROGRAM, str(rng.choice([0, 10, 20])), str(rng.randrange(1800))]
        process = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
        errors = [line for line in process.stderr.splitlines() if not any(part in line for part in IGNORED_WARNINGS)]
        if process.returncode or errors:
            failure_count += 1
            print(command[-2:], process.returncode, *errors, sep="\n", flush=True)
    print(f"{options.rounds} rounds, {failure_count} unclean exits")
    return failure_count


def main():
    runs = {"monkey": run_monkey, "restarts": run_restarts}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", choices=runs)
    parser.add_argument("--actions", type=int, default=100_000)
    parser.add_argument("--cpu-seconds", type=float, default=float("inf"), help="stop the monkey after this CPU time")
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    faulthandler.enable()
    with tempfile.TemporaryDirectory() as directory:  # Isolates the user's preferences and autosaves.
        os.environ.update(XDG_CONFIG_HOME=directory, XDG_STATE_HOME=directory)
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
        return 1 if runs[options.run](options, Path(directory)) else 0


if __name__ == "__main__":
    sys.exit(main())
