from argparse import ArgumentParser, Namespace

from perceptron_lab.experiment.examples import EXAMPLES
from perceptron_lab.translation import N_, _

SUMMARY = N_("List the built-in examples.")


def add_arguments(parser: ArgumentParser) -> None:
    pass


def run_command(options: Namespace) -> int:
    width = max(map(len, EXAMPLES))
    for name, example in EXAMPLES.items():
        print(f"{name:{width}}  {_(example.title)}")
    return 0
