"""The built-in examples: data with a network and settings. A new one is one entry in one module here."""

from perceptron_lab.errors import get_entry
from perceptron_lab.experiment.examples import backpropagation, gates, images, tables, techniques, textbook
from perceptron_lab.experiment.examples.entry import Example
from perceptron_lab.experiment.model import Experiment

__all__ = ["EXAMPLES", "FIRST_EXAMPLE", "Example", "example"]

EXAMPLES: dict[str, Example] = {
    entry.name: entry
    for module in (gates, backpropagation, tables, images, techniques, textbook)
    for entry in module.EXAMPLES
}
FIRST_EXAMPLE = "first-neuron"


def example(name: str) -> Experiment:
    return get_entry(EXAMPLES, name).build()
