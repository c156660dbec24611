"""The options that `train` and `sweep` share, and the experiment that they describe."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

from perceptron_lab.cli import overwrite, table_options, terminal
from perceptron_lab.cli.source import add_source_argument, get_activations, is_table, load_source
from perceptron_lab.cli.training_options import add_training_options, apply_training_options
from perceptron_lab.errors import LabError
from perceptron_lab.experiment import edits
from perceptron_lab.experiment.cross_validation import tune_settings
from perceptron_lab.experiment.defaults import build_experiment
from perceptron_lab.experiment.given_network import attach_data, describe_attachment, extract_network
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.sweeps.factors import with_hidden_sizes
from perceptron_lab.experiment.sweeps.sweep import MAX_SEEDS
from perceptron_lab.network.layer_sizes import parse_hidden_sizes
from perceptron_lab.translation import _


def add_options(parser: ArgumentParser) -> None:
    add_source_argument(parser)
    parser.set_defaults(network=None, hidden_activation=None, output_activation=None)  # Only `train` has these.
    parser.add_argument(
        "--hidden",
        type=_parse_layer_sizes,
        metavar="8,8",
        help=_("train a new network with hidden layers of these sizes; 0 for none"),
    )
    parser.add_argument(
        "--epochs",
        type=_parse_integer,
        metavar="N",
        help=_("train for N more passes over the training rows; 0 only scores the network"),
    )
    parser.add_argument(
        "--seed",
        type=_parse_integer,
        metavar="N",
        help=_("draw the starting weights and the row order from this seed; the data stays the same"),
    )
    parser.add_argument(
        "--seeds",
        type=_parse_seed_count,
        metavar="N",
        help=_("train from N seeds, counting up from --seed, and give each one's score"),
    )
    overwrite.add_option(parser)
    parser.add_argument("--json", action="store_true", help=_("print the result as one JSON object"))
    add_training_options(parser)
    table_options.add_selection_options(parser)
    table_options.add_read_options(parser)


def load_experiment(options: Namespace) -> Experiment:
    experiment, notes = _read_source(options)
    if options.epochs:
        experiment = edits.with_settings(experiment, epochs=options.epochs)
    experiment = apply_training_options(experiment, options)
    terminal.print_messages(notes)
    if options.network:  # The seed only orders the rows.
        return edits.with_settings(experiment, seed=options.seed or 0)
    if is_table(options.source) and options.epochs != 0:  # Before `--seed`, so that every seed has the same settings.
        experiment = tune_settings(
            experiment, [name for name in ("l2", "epochs") if getattr(options, name) is not None]
        )
    return experiment if options.seed is None else edits.restarted(experiment, options.seed)


def get_seeds(options: Namespace) -> range:
    return range(options.seed or 0, (options.seed or 0) + (options.seeds or 0))


def _read_source(options: Namespace) -> tuple[Experiment, list[str]]:
    activations = get_activations(options, options.network or options.source)
    if options.network:
        return _attach_source(options, activations)
    if is_table(options.source):
        data, notes = table_options.load_dataset(options.source, options)
        return build_experiment(data, options.hidden), notes
    experiment = load_source(options.source)
    if experiment.data.is_placeholder:
        message = _("{name} has a network but no data. Run: perceptron-lab train TABLE --network {name}")
        raise LabError(message.format(name=options.source))
    for option in table_options.TABLE_OPTIONS:
        if getattr(options, option) is not None:
            message = _("{option} is for tables, and “{name}” has its data already.")
            raise LabError(message.format(option="--" + option.replace("_", "-"), name=options.source))
    return experiment if options.hidden is None else with_hidden_sizes(experiment, options.hidden, "tanh"), []


def _attach_source(options: Namespace, activations: tuple[str | None, str | None]) -> tuple[Experiment, list[str]]:
    if not is_table(options.source) or options.hidden is not None or options.seeds:
        raise LabError(_("--network needs a table as SOURCE, and cannot be combined with --hidden or --seeds."))
    network = extract_network(load_source(options.network, *activations))
    data, notes = table_options.load_dataset(options.source, options, network)
    experiment = attach_data(network, data)
    return experiment, [*notes, *describe_attachment(network, experiment)]


def _parse_integer(text: str) -> int:
    if not text.strip().isdecimal():
        raise ArgumentTypeError(_("“{text}” is not a whole number, 0 or more").format(text=text))
    return int(text)


def _parse_seed_count(text: str) -> int:
    if not 1 <= _parse_integer(text) <= MAX_SEEDS:
        raise ArgumentTypeError(_("Choose from 1 to {maximum} seeds.").format(maximum=MAX_SEEDS))
    return int(text)


def _parse_layer_sizes(text: str) -> list[int]:
    try:
        return parse_hidden_sizes(text)
    except LabError as error:
        raise ArgumentTypeError(str(error)) from None
