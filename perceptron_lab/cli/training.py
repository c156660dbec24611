"""Train with a progress bar. Ctrl-C stops training and keeps the best weights so far."""

import threading
from contextlib import ExitStack

from perceptron_lab.cli import terminal
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.sweeps import runner
from perceptron_lab.experiment.sweeps.sweep import Sweep
from perceptron_lab.experiment.training import Training
from perceptron_lab.numerals import format_fixed
from perceptron_lab.progress import create_progress_bar
from perceptron_lab.translation import _

EXIT_INTERRUPTED = 130


def run_trial(start: Experiment) -> runner.Trial:
    """Train `start` for `start.settings.epochs` more epochs."""
    interrupted, is_first_slice = threading.Event(), True
    with create_progress_bar(_("Training"), runner.get_epoch_count(start)) as bar, ExitStack() as stack:

        def show_progress(training: Training) -> None:
            nonlocal is_first_slice
            if is_first_slice:  # Until it ends, Ctrl-C has nothing to keep.
                stack.enter_context(terminal.handle_interrupt(interrupted.set))
            is_first_slice, epoch, loss = False, training.engine.epoch, format_fixed(training.latest_loss, 4)
            text = _("Epoch {epoch:,}, loss {loss}").format(epoch=epoch, loss=loss)
            bar.set_description_str(text if epoch > start.progress.epoch else _("Training"), refresh=False)
            bar.update(epoch - start.progress.epoch - bar.n)

        trial = runner.run_trial(start, interrupted, show_progress, keeps_unfinished=True, records_scores=True)
    assert trial is not None
    return trial


def run_sweep(sweep: Sweep) -> bool:
    """Run `sweep`, and return whether Ctrl-C left it incomplete."""
    with (
        create_progress_bar(_("Training"), 1.0) as bar,
        terminal.handle_interrupt(sweep.runner.cancel_event.set),
    ):
        for _trial in sweep.run_trials():
            bar.update(max(0, sweep.progress - bar.n))
    finished_count = sum(trial.stop != runner.INTERRUPTED for trial in sweep.trials)
    if finished_count < sweep.run_count:
        message = _("Stopped by Ctrl-C, after {done} of {count} runs.")
        terminal.print_messages([message.format(done=finished_count, count=sweep.run_count)])
    return finished_count < sweep.run_count
