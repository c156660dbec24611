"""Examples whose rows are images."""

from perceptron_lab.data.catalog import DIGITS
from perceptron_lab.experiment.examples.entry import Example
from perceptron_lab.experiment.image_defaults import from_images
from perceptron_lab.translation import N_

EXAMPLES = (
    Example(
        "digits",
        N_("Images"),
        N_("Digits: 5,000 handwritten digits from MNIST"),
        lambda: from_images(DIGITS.create_dataset()),
    ),
)
