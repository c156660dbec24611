from typing import NamedTuple

import numpy as np

from perceptron_lab.arrays import Ints
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.score import Score
from perceptron_lab.insight.geometry.heatmaps import predict_classes


class ConfusionMatrix(NamedTuple):
    rows: Ints  # Data set row indices.
    true: Ints
    predicted: Ints
    counts: Ints  # [true, predicted]

    def find_rows(self, true: int, predicted: int) -> frozenset[int]:
        return frozenset(self.rows[(self.true == true) & (self.predicted == predicted)].tolist())


def compute_confusion_matrix(experiment: Experiment, score: Score, rows: Ints, output: int = 0) -> ConfusionMatrix:
    data, class_count = experiment.data, len(experiment.data.classes)
    true = data.labels[rows, 0 if experiment.is_multiclass else output]
    predicted = predict_classes(experiment, score.outputs[rows], output)
    counts = np.bincount(true * class_count + predicted, minlength=class_count**2).reshape(class_count, class_count)
    return ConfusionMatrix(rows, true, predicted, counts)
