"""CPU time of one update with each optimizer, with a schedule and with dropout."""

import time

import numpy as np

import perceptron_lab as lab
from perceptron_lab.training.engine import TrainingData, TrainingEngine
from perceptron_lab.training.optimizers import OPTIMIZERS
from perceptron_lab.training.settings import Settings

CASES = {
    **{name: {"optimizer": name} for name, optimizer in OPTIMIZERS.items() if optimizer.has_loss},
    "sgd, cosine": {"schedule": "cosine"},
    "sgd, dropout": {"dropout": 0.2},
}
WORKLOADS = (([2, 8, 8, 1], 10, 20_000), ([784, 128, 1], 32, 100))  # (sizes, batch size, steps)


def measure_step(sizes: list[int], step_count: int, settings: Settings) -> float:
    """Return the fastest of five timings, in microseconds per update."""
    x = np.random.default_rng(0).normal(size=(320, sizes[0]))
    engine = TrainingEngine(lab.Network.dense(sizes), TrainingData(x, (x[:, :1] * x[:, 1:2] > 0) * 1.0), settings)
    engine.compile_kernel()
    timings = []
    for _repeat in range(5):
        start = time.thread_time()
        engine.run_steps(step_count)
        timings.append(time.thread_time() - start)
    return 1e6 * min(timings) / step_count


if __name__ == "__main__":
    for sizes, batch_size, step_count in WORKLOADS:
        print(f"{'-'.join(map(str, sizes))}, batch size {batch_size}")
        for name, options in CASES.items():
            settings = Settings(learning_rate=0.001, batch_size=batch_size, epochs=None, **options)
            print(f"  {name:14}{measure_step(sizes, step_count, settings):8.2f} µs")
