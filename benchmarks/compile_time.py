"""Time tracing and compiling a training kernel, from playground sizes to the design's limits."""

import gc
import time
from functools import partial
from itertools import product

import numpy as np

import perceptron_lab as lab
from perceptron_lab.network.activations import ACTIVATIONS
from perceptron_lab.network.builder import NetworkBuilder
from perceptron_lab.training.engine import TrainingData, TrainingEngine
from perceptron_lab.training.jit import kernel
from perceptron_lab.training.jit.codegen.target import get_host_target
from perceptron_lab.training.settings import Settings

RNG = np.random.default_rng(0)


def build_hand_wired(sizes, names=tuple(name for name in ACTIVATIONS if name not in ("softmax", "step"))):
    """Return a network with a random activation for each hidden neuron, and a skip link into every layer."""
    weights, biases = lab.Network.dense(sizes).to_arrays()
    activations = [RNG.choice(names, size).tolist() for size in sizes[1:-1]] + ["sigmoid"]
    builder = NetworkBuilder(lab.Network.from_arrays(weights, biases, activations))
    for index in range(2, len(sizes)):
        builder.add_links(builder.get_ids(index - 2)[-1:], builder.get_ids(index), 0.1)
    return builder.build_network()


NETWORKS = {
    **{f"{count} layers of 8": partial(lab.Network.dense, [2, *[8] * count, 1]) for count in (1, 2, 3, 6, 63)},
    "2-8-7-6-5-4-3-1": partial(lab.Network.dense, [2, 8, 7, 6, 5, 4, 3, 1]),
    "Hand-wired 2-8-7-6-5-4-3-1": partial(build_hand_wired, [2, 8, 7, 6, 5, 4, 3, 1]),
    "784-128-10": partial(lab.Network.dense, [784, 128, 10], output="softmax"),
    "2000-2400-50": partial(lab.Network.dense, [2000, 2400, 50], output="softmax"),
    "8 distinct wide layers": partial(lab.Network.dense, RNG.integers(100, 900, 9).tolist()),
    "64 distinct layers": partial(lab.Network.dense, RNG.integers(1, 280, 65).tolist()),
    "64 distinct layers, hand-wired": partial(build_hand_wired, RNG.integers(1, 250, 65).tolist()),
    "The same, with step units": partial(build_hand_wired, RNG.integers(1, 250, 65).tolist(), ("step", "tanh", "sin")),
}
CASES = list(product(("sgd", "adam"), (1, 10, 128)))


def measure_seconds(network, optimizer, batch_size):
    data = TrainingData(np.ones((128, len(network.inputs))), np.ones((128, len(network.outputs))))
    engine = TrainingEngine(network, data, Settings(optimizer=optimizer, batch_size=batch_size))
    kernel._get_cache_entry.cache_clear()  # Otherwise it would reuse the loops of earlier cases.
    gc.collect()
    start_time = time.process_time()
    engine.compile_kernel()
    return time.process_time() - start_time


def main():
    get_host_target()
    print("| Network | " + " | ".join(f"{optimizer}, {batch_size}" for optimizer, batch_size in CASES) + " |")
    for title, build_network in NETWORKS.items():
        network = build_network()
        print(
            f"| {title} | " + " | ".join(f"{measure_seconds(network, *case):.2f}" for case in CASES) + " |", flush=True
        )


if __name__ == "__main__":
    main()
