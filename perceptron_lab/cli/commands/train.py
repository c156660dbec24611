import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

from perceptron_lab.cli import experiment_options, overwrite, report, terminal, training
from perceptron_lab.cli.source import add_activation_options, check_output_path, is_file_name
from perceptron_lab.experiment import edits, plab
from perceptron_lab.experiment.kept_runs import load_run
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.sweeps.runner import INTERRUPTED, Runner, Trial
from perceptron_lab.experiment.sweeps.sweep import Sweep
from perceptron_lab.files import read_bytes, write_atomically
from perceptron_lab.training.stops import Stop
from perceptron_lab.translation import N_, _

SUMMARY = N_("Train on a table, a saved file or an example, without the window, and print the score.")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        metavar="FILE.plab",
        help=_("save the result, also after Ctrl-C; of several seeds, the one with the lowest training loss"),
    )
    parser.add_argument(
        "--network", metavar="FILE", help=_("continue to train this .onnx, .npz or .plab network on the table")
    )
    add_activation_options(parser)
    experiment_options.add_options(parser)


def run_command(options: Namespace) -> int:
    save_result = None if options.out is None else _prepare_output(options)
    experiment = experiment_options.load_experiment(options)
    trials, is_interrupted = _collect_trials(experiment, options)
    try:
        if save_result and trials:
            save_result(load_run(experiment, min(trials, key=lambda trial: trial.train_loss).experiment))
    finally:  # The score is printed even if the save fails.
        if options.json:
            record = report.build_trials_record(trials) if options.seeds else trials[0].to_record()
            print(json.dumps(record, allow_nan=False))
        elif trials:
            print(report.format_trials(trials) if options.seeds else report.format_result(trials[0]), flush=True)
    if not (options.json or options.seeds or is_interrupted):
        from perceptron_lab.cli.advice import diagnose_failure

        terminal.print_messages(diagnose_failure(trials[0], options.epochs))
    return training.EXIT_INTERRUPTED if is_interrupted else 0


def _prepare_output(options: Namespace) -> Callable[[Experiment], None]:
    """Validate `options.out` before training, and return the function that saves the result to it."""
    from perceptron_lab.lessons import submission

    check_output_path(options.out)
    path, source = Path(options.out), Path(options.source)
    is_in_place = is_file_name(options.source) and source.exists() and path.exists() and path.samefile(source)
    if not is_in_place:
        overwrite.check_unused(path, options.overwrite)
    expected_digest = None if options.overwrite else overwrite.compute_digest(path)
    serialize: Callable[[Experiment], bytes] = plab.to_bytes
    if is_in_place:
        content = plab.parse_content(read_bytes(path, plab.MAX_BYTES), options.source)
        if submission.KEY in content:
            serialize = partial(submission.serialize_record, content[submission.KEY])

    def save_result(experiment: Experiment) -> None:
        if options.overwrite:
            write_atomically(path, serialize(experiment))
        else:
            overwrite.write_or_keep_both(path, serialize(experiment), expected_digest)

    return save_result


def _collect_trials(experiment: Experiment, options: Namespace) -> tuple[list[Trial], bool]:
    """Return the trials, and whether Ctrl-C stopped them."""
    seeds = experiment_options.get_seeds(options)
    if not seeds:
        trial = (
            Trial.from_experiment(experiment, Stop.EPOCHS) if options.epochs == 0 else training.run_trial(experiment)
        )
        return [trial], trial.stop == INTERRUPTED
    sweep = Sweep(experiment, {}, seeds, runner=Runner(keeps_unfinished=True))
    if options.epochs == 0:
        return [Trial.from_experiment(edits.restarted(sweep.experiment, seed), Stop.EPOCHS) for seed in seeds], False
    is_interrupted = training.run_sweep(sweep)
    return sweep.trials, is_interrupted
