import json
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from perceptron_lab.cli import experiment_options, overwrite, terminal, training
from perceptron_lab.cli.source import check_output_path
from perceptron_lab.errors import LabError
from perceptron_lab.experiment.sweeps import results
from perceptron_lab.experiment.sweeps.factors import FACTORS
from perceptron_lab.experiment.sweeps.sweep import DEFAULT_SEED_COUNT, Sweep
from perceptron_lab.files import write_atomically
from perceptron_lab.translation import N_, _

SUMMARY = N_("Compare the values of one or two settings, each over several seeds, on all cores.")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--vary",
        action="append",
        default=[],
        type=_parse_factor,
        metavar="NAME=A,B",
        help=_("a factor and its values, or NAME alone for the defaults; at most twice. Factors: {names}").format(
            names=", ".join(FACTORS)
        ),
    )
    parser.add_argument(
        "--tune-rate", action="store_true", help=_("give each variant the learning rate at which it trains best")
    )
    parser.add_argument("--out", metavar="FILE.csv", help=_("save a row for each run"))
    experiment_options.add_options(parser)
    parser.set_defaults(seeds=DEFAULT_SEED_COUNT)


def run_command(options: Namespace) -> int:
    vary = dict(options.vary)
    if len(vary) < len(options.vary):
        raise LabError(_("--vary names the same factor twice. List its values once, as in hidden=4,8-8."))
    if options.epochs == 0:
        raise LabError(_("A sweep needs --epochs of 1 or more."))
    if options.out is not None:
        check_output_path(options.out, ".csv")
        overwrite.check_unused(Path(options.out), options.overwrite)
    experiment = experiment_options.load_experiment(options)
    sweep = Sweep(experiment, vary, experiment_options.get_seeds(options), options.tune_rate)
    if sweep.has_shared_rate and not options.json:
        message = _("All optimizers use the learning rate {rate:g}. Add --tune-rate to give each its best.")
        terminal.print_messages([message.format(rate=experiment.settings.learning_rate)])
    is_interrupted = training.run_sweep(sweep)
    print(
        json.dumps({"runs": results.build_records(sweep)}, allow_nan=False)
        if options.json
        else results.format_summary(sweep)
    )
    if options.out is not None and sweep.trials:
        content = results.serialize_sweep(sweep)
        if options.overwrite:
            write_atomically(options.out, content)
        else:
            overwrite.write_or_keep_both(Path(options.out), content, None)
    return training.EXIT_INTERRUPTED if is_interrupted else 0


def _parse_factor(text: str) -> tuple[str, str]:
    name, separator, values = text.partition("=")
    if separator and not values.strip():
        raise ArgumentTypeError(_("“{text}” has no values. Write them as in optimizer=sgd,adam").format(text=text))
    return name.strip().replace("-", "_"), values
