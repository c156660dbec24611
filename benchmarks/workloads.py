"""The training jobs that benchmarks/training.py times."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

import perceptron_lab as lab
from perceptron_lab.network.builder import NetworkBuilder


@dataclass(frozen=True)
class Workload:
    sizes: tuple[int, ...]
    row_count: int  # A multiple of the batch, as JAX's scan needs.
    batch_size: int
    note: str = ""
    hidden: str = "tanh"
    optimizer: str = "sgd"
    learning_rate: float = 0.03
    is_hand_wired: bool = False
    shuffle: bool = True

    @property
    def title(self) -> str:
        return f"{'-'.join(map(str, self.sizes))} {self.note}".strip() + f", {self.row_count}, {self.batch_size}"

    @property
    def is_softmax(self) -> bool:
        return self.sizes[-1] > 1

    @cached_property
    def network(self) -> lab.Network:
        network = lab.Network.dense(self.sizes, self.hidden, "softmax" if self.is_softmax else "sigmoid")
        if not self.is_hand_wired:
            return network
        builder = NetworkBuilder(network)
        builder.add_links(builder.get_ids(0), builder.get_ids(2) + builder.get_ids(3), 0.1)  # The inputs skip ahead,
        builder.remove_links(builder.get_ids(1)[::2], builder.get_ids(2)[::2])  # and some links are absent.
        return builder.build_network()

    @cached_property
    def data(self) -> tuple[np.ndarray, np.ndarray]:
        """Random inputs, and as targets the classes that a random network of sines gives them."""
        rng = np.random.default_rng(0)
        inputs, outputs = self.sizes[0], self.sizes[-1]
        x = rng.normal(size=(self.row_count, inputs))
        scores = np.sin(2 * x @ rng.normal(size=(inputs, 8)) / inputs**0.5) @ rng.normal(size=(8, outputs))
        return x, np.eye(outputs)[scores.argmax(axis=1)] if self.is_softmax else (scores > 0).astype(float)


MAIN = [
    Workload((2, 4, 2, 1), 250, 10),
    Workload((2, 8, 8, 8, 8, 8, 8, 1), 250, 10),
    Workload((2, 8, 8, 1), 250, 1),
    Workload((2, 64, 64, 1), 250, 1),
    Workload((2, 16, 16, 1), 1000, 1000),
    Workload((2, 64, 64, 1), 4096, 32),
    Workload((784, 128, 1), 4096, 128),
]
WIDER = [
    Workload((2, 8, 8, 1), 250, 10, "ReLU", hidden="relu"),
    Workload((2, 8, 8, 1), 250, 10, "sigmoid", hidden="sigmoid"),
    Workload((2, 8, 8, 1), 250, 10, "Adam", optimizer="adam", learning_rate=0.003),
    Workload((2, 64, 64, 1), 4096, 32, "ReLU, Adam", hidden="relu", optimizer="adam", learning_rate=0.001),
    Workload((4, 16, 5), 250, 10, "softmax"),
    Workload((3, 7, 13, 5, 1), 259, 7),
    Workload((2, 6, 5, 1), 250, 10, "hand-wired", is_hand_wired=True),
]
