"""Times `perceptron-lab train DIRECTORY` against scikit-learn's default MLP, each to 88.5% on Fashion-MNIST's test set.

Needs Debian's dataset-fashion-mnist, and scikit-learn unless --no-peer is given.
"""

import argparse
import json
import resource
import subprocess
import sys
import time

import numpy as np

import perceptron_lab as lab

TARGET_ACCURACY = 0.885


def measure_command(directory: str, seed: int) -> float:
    """Return the wall-clock seconds of the whole command: startup, reading, compiling, training and scoring."""
    command = [sys.executable, "-m", "perceptron_lab", "train", directory, "--seed", str(seed), "--json"]
    start_time, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    result = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    seconds, usage = time.perf_counter() - start_time, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_seconds = usage.ru_utime + usage.ru_stime - before.ru_utime - before.ru_stime
    print(
        f"perceptron-lab, seed {seed}: {result['test_accuracy']:.2%} after {result['epochs']} epochs, "
        f"{seconds:.1f} s ({cpu_seconds:.1f} s of CPU), peak {usage.ru_maxrss / 1024:.0f} MB"
    )
    return seconds


def measure_peer(directory: str, seed: int, max_epochs: int) -> float:
    """Return the seconds of fitting alone, up to the first epoch that reaches the target or to `max_epochs`."""
    from sklearn.neural_network import MLPClassifier

    data = lab.read_images(directory)
    (x, y), test = ((data.pixels[rows] / 255, data.strata[rows]) for rows in (~data.is_test, data.is_test))
    # With an integer random_state, every partial_fit would shuffle the rows into the same order.
    model = MLPClassifier(random_state=np.random.RandomState(seed))
    seconds, accuracy, epoch = 0.0, 0.0, 0
    while accuracy < TARGET_ACCURACY and epoch < max_epochs:
        start_time = time.perf_counter()
        model.partial_fit(x, y, classes=range(len(data.classes)))
        seconds += time.perf_counter() - start_time
        accuracy, epoch = model.score(*test), epoch + 1
    print(f"scikit-learn, seed {seed}: {accuracy:.2%} after {epoch} epochs, {seconds:.1f} s")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", nargs="?", default="/usr/share/datasets/fashion-mnist")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--max-peer-epochs", type=int, default=200)
    options = parser.parse_args()
    seconds = sum(measure_command(options.directory, seed) for seed in range(options.seeds))
    if not options.no_peer:
        peer_seconds = sum(
            measure_peer(options.directory, seed, options.max_peer_epochs) for seed in range(options.seeds)
        )
        print(f"{peer_seconds / seconds:.1f}× as fast")


if __name__ == "__main__":
    main()
