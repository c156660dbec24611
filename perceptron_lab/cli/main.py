"""The entry point. A command is a module with SUMMARY, `add_arguments` and `run_command`, listed in COMMANDS."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence
from itertools import pairwise
from typing import NoReturn

from threadpoolctl import threadpool_limits

from perceptron_lab.cli.commands import (
    data,
    examples,
    exercise,
    explain,
    export,
    lecture,
    mark,
    predict,
    sweep,
    train,
    window,
    worksheet,
)
from perceptron_lab.cli.self_test import SelfTestAction
from perceptron_lab.cli.terminal import PROGRAM, escape_controls, print_messages
from perceptron_lab.errors import LabError
from perceptron_lab.translation import N_, _
from perceptron_lab.version import VERSION

DEFAULT_COMMAND = "open"
COMMANDS = {
    DEFAULT_COMMAND: window,
    "examples": examples,
    "data": data,
    "train": train,
    "sweep": sweep,
    "explain": explain,
    "predict": predict,
    "export": export,
    "exercise": exercise,
    "worksheet": worksheet,
    "mark": mark,
    "lecture": lecture,
}
EXIT_BAD_INPUT, EXIT_BROKEN_PIPE = 2, 141

# argparse ships no translations, so it uses our catalog, which includes the messages listed here.
vars(argparse)["_"] = lambda text: text and _(text)
_ARGPARSE_MESSAGES = (
    N_("usage: "),
    N_("positional arguments"),
    N_("options"),
    N_("show this help message and exit"),
    N_("argument %(argument_name)s: %(message)s"),
    N_("the following arguments are required: %s"),
    N_("unrecognized arguments: %s"),
    N_("expected one argument"),
    N_("expected at least one argument"),
    N_("ignored explicit argument %r"),
    N_("invalid %(type)s value: %(value)r"),
    N_("invalid choice: %(value)r (choose from %(choices)s)"),
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise LabError(_("{error}. See “{command} --help”.").format(error=message.rstrip("."), command=self.prog))


def main(arguments: Sequence[str] | None = None) -> int:
    # Let SIGINT terminate the process: Qt slots and compiler callbacks swallow KeyboardInterrupt.
    previous_handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        return _dispatch_command(sys.argv[1:] if arguments is None else arguments)
    except LabError as error:
        print(f"{PROGRAM}:", "\n".join(map(escape_controls, str(error).split("\n"))), file=sys.stderr)
        return EXIT_BAD_INPUT
    except MemoryError:
        print_messages([_("There is not enough free memory. Use fewer rows or a smaller network.")])
        return EXIT_BAD_INPUT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again as it exits.
        return EXIT_BROKEN_PIPE
    finally:
        signal.signal(signal.SIGINT, previous_handler)


def _dispatch_command(arguments: Sequence[str]) -> int:
    try:
        options = _build_parser().parse_args(_insert_default_command(arguments))
        # The matrix products are small, so BLAS threads cost more in synchronization than they save.
        with threadpool_limits(1, "blas"):
            status: int = COMMANDS[options.command].run_command(options)
        return status
    finally:
        print(end="", flush=True)  # Raise BrokenPipeError here instead of at exit, also after --help.


def _insert_default_command(arguments: Sequence[str]) -> list[str]:
    """Prepend DEFAULT_COMMAND if `arguments` is empty, or has one positional argument that is not a command."""
    value_options = ("--hidden-activation", "--output-activation")
    pairs = pairwise(["", *arguments])
    names = [argument for previous, argument in pairs if not argument.startswith("-") and previous not in value_options]
    is_for_window = not arguments or (len(names) == 1 and names[0] not in COMMANDS)
    return [DEFAULT_COMMAND, *arguments] if is_for_window else list(arguments)


def _build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog=PROGRAM,
        usage="%(prog)s [SOURCE]\n       %(prog)s COMMAND ...",
        description=_("A playground for perceptrons and backpropagation. With no command, it opens the window."),
        epilog=_("For a command's own options, try “perceptron-lab train --help”."),
        allow_abbrev=False,
    )
    parser.add_argument(
        "--version", action="version", version=f"{PROGRAM} {VERSION}", help=_("show the version and exit")
    )
    parser.add_argument("--self-test", action=SelfTestAction, nargs=0, help=_("check that this install works"))
    commands = parser.add_subparsers(
        title=_("commands"), dest="command", metavar="COMMAND", prog=PROGRAM, required=True
    )
    for name, command in COMMANDS.items():
        summary = _(command.SUMMARY)
        command.add_arguments(commands.add_parser(name, help=summary, description=summary, allow_abbrev=False))
    return parser
