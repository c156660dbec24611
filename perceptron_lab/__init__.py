"""Perceptron Lab: perceptrons and backpropagation, with every number open to view."""

from perceptron_lab.data.images.reading import read_images
from perceptron_lab.data.tables.matching import PredictionWarning
from perceptron_lab.data.tables.reading import read_table
from perceptron_lab.errors import LabError
from perceptron_lab.experiment.from_data import build_experiment, from_table
from perceptron_lab.experiment.image_defaults import from_images
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.plab import load, save
from perceptron_lab.experiment.predicting import predict_images, predict_table
from perceptron_lab.experiment.sweeps.results import SweepResult, sweep
from perceptron_lab.experiment.training import trained
from perceptron_lab.insight.diagnostics.explanation import Explanation, explain
from perceptron_lab.interop.importing.sources import import_network
from perceptron_lab.network.model import Network
from perceptron_lab.notebook import register_displays, show
from perceptron_lab.training.separability import separating_line
from perceptron_lab.training.stops import Stop
from perceptron_lab.training.train import Run, train
from perceptron_lab.version import VERSION as __version__

__all__ = [
    "Experiment",
    "Explanation",
    "LabError",
    "Network",
    "PredictionWarning",
    "Run",
    "Stop",
    "SweepResult",
    "__version__",
    "build_experiment",
    "explain",
    "from_images",
    "from_table",
    "import_network",
    "load",
    "predict_images",
    "predict_table",
    "read_images",
    "read_table",
    "save",
    "separating_line",
    "show",
    "sweep",
    "train",
    "trained",
]

register_displays()
