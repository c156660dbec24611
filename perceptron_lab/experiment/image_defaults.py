"""The default network and settings for images. benchmarks/images.py measures them."""

from perceptron_lab.data.features import get_column_features
from perceptron_lab.data.images.dataset import ImageDataset
from perceptron_lab.errors import check_type
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.table_defaults import mark_table_defaults
from perceptron_lab.network.layer_sizes import HiddenSizes, normalize_hidden_sizes
from perceptron_lab.network.model import Network
from perceptron_lab.training.schedules import COSINE
from perceptron_lab.training.settings import Settings
from perceptron_lab.translation import _

_HIDDEN_SIZES = (128,)
_MIN_EPOCHS, _MAX_EPOCHS, _ROW_VISITS = 12, 30, 720_000


def from_images(images: ImageDataset, *, hidden: HiddenSizes | None = None) -> Experiment:
    """Build an experiment that is ready to train on `images`."""
    check_type(images, (ImageDataset,), "images", _("Read them with lab.read_images."))
    hidden = normalize_hidden_sizes(hidden)
    sizes = [len(images.input_names), *(_HIDDEN_SIZES if hidden is None else hidden), images.output_count]
    network = Network.dense(sizes, "relu", "softmax" if images.output_count > 1 else "sigmoid")
    row_count = max(1, int((~images.is_test).sum()))
    epochs = min(max(_ROW_VISITS // row_count, _MIN_EPOCHS), _MAX_EPOCHS)
    settings = Settings(
        optimizer="adam",
        learning_rate=0.003,
        batch_size=16 if row_count < 1000 else 64 if row_count < 20_000 else 128,
        epochs=epochs,
        schedule=COSINE.name,
        t_max=epochs,
        max_shift=int(images.image_format.is_centered),  # Only these are known to have a margin to move into.
    )
    return Experiment(network, images, get_column_features(sizes[0]), mark_table_defaults(settings))
