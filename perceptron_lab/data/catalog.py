"""The registry of built-in datasets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from perceptron_lab.data import generators
from perceptron_lab.data.dataset import MAX_ROWS, Dataset
from perceptron_lab.data.images.dataset import ImageDataset
from perceptron_lab.data.images.digits import DIGIT_COUNT, load_digits
from perceptron_lab.data.split import MIN_SPLIT_ROWS
from perceptron_lab.data.truth_tables import build_truth_table
from perceptron_lab.errors import LabError
from perceptron_lab.network.initializers import check_seed
from perceptron_lab.translation import N_, _

MAX_NOISE = 1.0


@dataclass(frozen=True)
class DatasetSpec:
    name: str
    title: str
    generator: generators.PointGenerator | Sequence[int]  # A generator, or a truth table's targets.
    size: int | None = 300  # None if the row count is fixed.
    noise: float = 0.02
    test_share: float = 0.2

    def create_dataset(
        self, size: int | None = None, noise: float | None = None, test_share: float | None = None, seed: int = 0
    ) -> Dataset:
        """Generate `size` rows. `noise` is a standard deviation: relative to RADIUS, or in target units."""
        if not callable(self.generator):
            return replace(build_truth_table(self.generator), source=self.name)
        size = (self.size or MIN_SPLIT_ROWS) if size is None else size
        noise = self.noise if noise is None else noise
        if not isinstance(size, int | np.integer) or not MIN_SPLIT_ROWS <= size <= MAX_ROWS:
            message = _("Choose from {minimum} to {maximum:,} points.")
            raise LabError(message.format(minimum=MIN_SPLIT_ROWS, maximum=MAX_ROWS))
        if not 0 <= noise <= MAX_NOISE:
            raise LabError(_("Noise goes from 0 to {maximum:g}.").format(maximum=MAX_NOISE))

        rng = np.random.default_rng(check_seed(seed))
        points, targets = self.generator(rng, size)
        if targets.dtype.kind == "f":
            data = Dataset.from_arrays(points, targets + noise * rng.normal(size=len(points)))
        else:
            data = Dataset.from_labels(points + noise * generators.RADIUS * rng.normal(size=points.shape), targets)
        data = replace(data, source=self.name, noise=noise, seed=seed)
        return data.with_test_fraction(self.test_share if test_share is None else test_share)


class DigitsSpec(DatasetSpec):
    def create_dataset(
        self, size: int | None = None, noise: float | None = None, test_share: float | None = None, seed: int = 0
    ) -> ImageDataset:
        """Return the first `size` digits. `seed` selects the test rows, and `noise` does not apply."""
        data = replace(load_digits(DIGIT_COUNT if size is None else size), source=self.name, seed=check_seed(seed))
        return data.with_test_fraction(self.test_share if test_share is None else test_share)


DIGITS = DigitsSpec("digits", N_("Digits"), (), DIGIT_COUNT, noise=0)
DATASETS = {
    spec.name: spec
    for spec in (
        DatasetSpec("and", N_("AND"), (0, 0, 0, 1), None),
        DatasetSpec("nand", N_("NAND"), (1, 1, 1, 0), None),
        DatasetSpec("or", N_("OR"), (0, 1, 1, 1), None),
        DatasetSpec("xor", N_("XOR"), (0, 1, 1, 0), None),
        DatasetSpec("circle", N_("Circle"), generators.generate_circle),
        DatasetSpec("spiral", N_("Spiral"), generators.generate_spiral, 400),
        DatasetSpec("blobs", N_("Blobs"), generators.generate_blobs),
        DatasetSpec("quadrants", N_("Quadrants"), generators.generate_quadrants),
        DatasetSpec("moons", N_("Moons"), generators.generate_moons),
        DatasetSpec("two-spirals", N_("Two spirals"), generators.generate_two_spirals, None, noise=0, test_share=0),
        DatasetSpec("pinwheel", N_("Pinwheel"), generators.generate_pinwheel),
        DatasetSpec("clusters", N_("Clusters"), generators.generate_clusters),
        DatasetSpec("slope", N_("Slope"), generators.generate_slope),
        DatasetSpec("hills", N_("Hills"), generators.generate_hills, 400),
        DIGITS,
    )
}
