"""Edits of the runs that an experiment keeps for comparison."""

from dataclasses import replace

from perceptron_lab.experiment.model import Experiment


def find_kept_index(experiment: Experiment) -> int | None:
    """Return the index of the kept run that `experiment` currently equals."""

    def is_same_run(run: Experiment) -> bool:
        first, second = ((item.data, item.progress.epoch, item.settings) for item in (run, experiment))
        return first == second and run.network == experiment.network

    return next((index for index, run in enumerate(experiment.kept_runs) if is_same_run(run)), None)


def can_keep_run(experiment: Experiment) -> bool:
    return experiment.progress.epoch > 0 and experiment.fits_data and find_kept_index(experiment) is None


def keep_run(experiment: Experiment) -> Experiment:
    """Append the current run, up to its current epoch, to `kept_runs`."""
    history = experiment.history.truncate_after(experiment.progress.epoch, experiment.progress.row)
    # A checkpoint with other data would add that data to the file.
    indices = [index for index, checkpoint in enumerate(history.checkpoints) if checkpoint.data is experiment.data]
    history = history.select_checkpoints(indices).drop_replayable_checkpoints()
    run = replace(experiment, history=history, kept_runs=(), rule_step=None, answers=None)
    return replace(experiment, kept_runs=(*experiment.kept_runs, run))


def remove_run(experiment: Experiment, run: Experiment) -> Experiment:
    return replace(experiment, kept_runs=tuple(item for item in experiment.kept_runs if item is not run))


def load_run(experiment: Experiment, run: Experiment) -> Experiment:
    """Make `run` the current run. The kept runs stay, and so does the layout of an unchanged network."""
    source = experiment if experiment.network.has_same_structure(run.network) else run
    return replace(run, positions=source.positions, arrangement=source.arrangement, kept_runs=experiment.kept_runs)


def merge_kept_runs(experiment: Experiment, other: Experiment) -> Experiment:
    """Return `experiment` with the kept runs of `other` too, or `experiment` itself if it has them all."""
    missing = tuple(run for run in other.kept_runs if run not in experiment.kept_runs)
    return replace(experiment, kept_runs=experiment.kept_runs + missing) if missing else experiment
