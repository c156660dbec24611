"""The command line options that override training settings."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from perceptron_lab.data.images.dataset import ImageDataset
from perceptron_lab.errors import LabError
from perceptron_lab.experiment import edits
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.network.initializers import INITIALIZERS, get_initializer
from perceptron_lab.training.optimizers import OPTIMIZERS
from perceptron_lab.training.schedules import SCHEDULES
from perceptron_lab.training.setting_values import parse_setting
from perceptron_lab.translation import N_, _

# (metavar, help) by `Settings` field.
_OPTIONS = {
    "optimizer": ("NAME", ", ".join(OPTIMIZERS)),
    "learning_rate": ("RATE", N_("the learning rate; with a schedule, its initial value")),
    "batch_size": ("N", N_("rows for each update, or “all”")),
    "l1": ("X", N_("the L1 penalty on the weights")),
    "l2": ("X", N_("the L2 penalty on the weights")),
    "dropout": ("P", N_("the probability of dropping each hidden neuron during training")),
    "max_shift": ("N", N_("images: move each training image at random by up to N pixels")),
    "momentum": ("0.9", "momentum, nesterov"),
    "beta1": ("0.9", "adam, adamw"),
    "beta2": ("0.999", "adam, adamw"),
    "alpha": ("0.99", "rmsprop"),
    "eps": ("X", "adagrad, rmsprop, adam, adamw"),
    "weight_decay": ("0.01", "adamw"),
    "schedule": ("NAME", ", ".join(SCHEDULES)),
    "step_size": ("30", N_("step: epochs between decays")),
    "gamma": ("0.1", N_("step: the factor of each decay")),
    "t_max": ("N", N_("cosine: epochs until the final rate; by default those of the run")),
    "eta_min": ("0", N_("cosine: the final rate")),
}


def add_training_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group(_("training settings (by default those of SOURCE)"))
    for name, (metavar, text) in _OPTIONS.items():
        group.add_argument("--" + name.replace("_", "-"), metavar=metavar, help=_(text))
    text = _("reinitialize the weights: {names}, or normal:σ").format(names=", ".join(INITIALIZERS))
    group.add_argument("--initializer", metavar="NAME", help=text)


def apply_training_options(experiment: Experiment, options: Namespace) -> Experiment:
    changes = {name: parse_setting(name, text) for name in _OPTIONS if (text := getattr(options, name)) is not None}
    if changes.get("max_shift") and not isinstance(experiment.data, ImageDataset):
        raise LabError(_("--max-shift applies only to images."))
    settings = experiment.settings
    if "t_max" in settings.automatic_names and settings.epochs and not experiment.progress.has_started:
        experiment = replace(experiment, settings=replace(settings, t_max=settings.epochs))  # Follow --epochs.
    experiment = edits.with_settings(experiment, **changes)
    experiment.settings.check_applicable(changes)
    if options.initializer is None:
        return experiment
    get_initializer(options.initializer, "--initializer")
    return edits.restarted(experiment, experiment.seed, options.initializer)
