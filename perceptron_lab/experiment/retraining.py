"""Automatic retraining: which edits trigger it, and from which weights."""

from perceptron_lab.experiment.edits import Edit, restore_initial_weights
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.training import DEFAULT_EPOCH_LIMIT


def find_retrain_start(edit: Edit, before: Experiment, edited: Experiment) -> Experiment | None:
    """Return the experiment to retrain, or None if retraining would only undo `edit`."""
    old, new = ((item.data, item.settings, item.seed, item.initializer) for item in (before, edited))
    is_same_problem = old == new and before.network.has_same_structure(edited.network)
    if is_same_problem or not (edited.fits_data and len(edited.data)):
        return None
    # An edit that starts a new run must be applied to the initial weights, not the trained ones.
    return restore_initial_weights(
        edited if edited.initial_network or not before.initial_network else edit(restore_initial_weights(before))
    )


def get_epoch_limit(experiment: Experiment) -> int:
    return experiment.settings.epochs or DEFAULT_EPOCH_LIMIT
