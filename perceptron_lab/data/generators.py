"""Synthetic datasets. Each generator returns (points, targets), with coordinates in about [−6, 6]."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from perceptron_lab.arrays import Floats, Ints

RADIUS = 5.0

Points = tuple[Floats, Floats | Ints]
PointGenerator = Callable[[Generator, int], Points]


def _to_cartesian(radius: Floats | float, angle: Floats) -> Floats:
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


def _cycle_labels(size: int, class_count: int) -> Ints:
    return np.arange(size) % class_count


def generate_blobs(rng: Generator, size: int) -> Points:
    labels = _cycle_labels(size, 2)
    return (4.4 * labels - 2.2)[:, None] + rng.normal(0, 0.85, (size, 2)), labels


def generate_circle(rng: Generator, size: int) -> Points:
    labels = _cycle_labels(size, 2)
    radius = np.where(labels, 2.3 * np.sqrt(rng.random(size)), rng.uniform(3.6, RADIUS, size))
    return _to_cartesian(radius, rng.uniform(0, 2 * np.pi, size)), labels


def generate_quadrants(rng: Generator, size: int) -> Points:
    signs = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])[_cycle_labels(size, 4)]
    return signs * rng.uniform(0.45, RADIUS, (size, 2)), _cycle_labels(size, 2)


def generate_moons(rng: Generator, size: int) -> Points:
    labels = _cycle_labels(size, 2)
    upper = _to_cartesian(rng.uniform(2.9, 3.7, size), rng.uniform(0, np.pi, size)) - np.array([1.65, 0.7])
    return upper * (2 * labels - 1)[:, None], labels


def _generate_arms(size: int, arm_count: int, turns: float) -> Points:
    labels = _cycle_labels(size, arm_count)
    t = np.linspace(0.02, 1, size) ** 0.7  # Spreads the points evenly along each arm.
    return _to_cartesian(0.3 + RADIUS * t, 2 * np.pi * (turns * t + labels / arm_count)), labels


def generate_spiral(rng: Generator, size: int) -> Points:
    return _generate_arms(size, 2, 1.6)


def generate_pinwheel(rng: Generator, size: int) -> Points:
    points, labels = _generate_arms(size, 3, 0.6)
    return points + rng.normal(0, 0.1, points.shape), labels


def generate_clusters(rng: Generator, size: int) -> Points:
    labels = _cycle_labels(size, 5)
    return _to_cartesian(3.7, np.pi / 2 + 2 * np.pi * labels / 5) + rng.normal(0, 0.6, (size, 2)), labels


def generate_two_spirals(rng: Generator, size: int) -> Points:
    """Return the fixed 194 points of Alexis Wieland's benchmark, from the CMU collection."""
    i = np.arange(97)
    arm = _to_cartesian(6.5 * (104 - i) / 104, i * np.pi / 16)[:, ::-1]
    return np.stack([arm, -arm], axis=1).reshape(-1, 2), 1 - _cycle_labels(194, 2)


def generate_slope(rng: Generator, size: int) -> Points:
    points = rng.uniform(-RADIUS, RADIUS, (size, 2))
    return points, points @ np.array([0.12, 0.08])


def generate_hills(rng: Generator, size: int) -> Points:
    points = rng.uniform(-RADIUS, RADIUS, (size, 2))
    return points, np.sin(points[:, 0] * np.pi / 5) * np.sin(points[:, 1] * np.pi / 5)
