"""Time 100 seeds of a 2-2-1 network on XOR: on one core, on two, and against one seed in PyTorch."""

import argparse
import importlib.util
import time
from dataclasses import replace

from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.seeds import train_seeds
from perceptron_lab.network.model import Network
from perceptron_lab.training.settings import Settings

LEARNING_RATE, SEED_COUNT = 0.5, 100


def measure_best_time(function, repeat_count):
    times = []
    for _repeat in range(repeat_count):
        start_time = time.perf_counter()
        function()
        times.append(time.perf_counter() - start_time)
    return min(times)


def train_in_pytorch(experiment, epochs):
    """Return the loss after the same updates from the same weights, avoiding nn.Module and torch.optim overhead."""
    import torch

    torch.set_num_threads(1)
    x, t = torch.tensor(experiment.inputs), torch.tensor(experiment.targets)
    weights, biases = experiment.network.to_arrays()
    w1, w2, b1, b2 = parameters = [torch.tensor(array, requires_grad=True) for array in (*weights, *biases)]
    for _epoch in range(epochs):
        logits = torch.addmm(b2, torch.addmm(b1, x, w1).tanh(), w2)
        loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, t)
        gradients = torch.autograd.grad(loss, parameters)
        with torch.no_grad():
            torch._foreach_add_(parameters, gradients, alpha=-LEARNING_RATE)
    return loss.item()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    settings = Settings(learning_rate=LEARNING_RATE, batch_size=None, epochs=options.epochs)
    experiment = replace(example("xor"), network=Network.dense([2, 2, 1]), settings=settings)

    trials = train_seeds(experiment, range(SEED_COUNT))  # This also compiles.
    solved_count = sum(trial.has_succeeded for trial in trials)
    print(f"2-2-1 on XOR, {options.epochs:,} epochs: {solved_count} of {SEED_COUNT} seeds solve it")
    one_core_time, two_core_time = (
        measure_best_time(
            lambda count=count: train_seeds(experiment, range(SEED_COUNT), workers=count), options.repeats
        )
        for count in (1, 2)
    )
    print(f"{SEED_COUNT} seeds, one core   {one_core_time:.3f} s")
    print(f"{SEED_COUNT} seeds, two cores  {two_core_time:.3f} s  ({one_core_time / two_core_time:.2f}×, goal 1.7×)")
    if not importlib.util.find_spec("torch"):
        print("Install PyTorch to compare with it.")
        return
    torch_loss, lab_loss = (
        train_in_pytorch(experiment, options.epochs),
        trials[0].experiment.history.series["train"][-1],
    )
    assert abs(torch_loss - lab_loss) < 1e-6 * lab_loss, f"{torch_loss=} differs from {lab_loss=}"
    torch_time = measure_best_time(lambda: train_in_pytorch(experiment, options.epochs), min(2, options.repeats))
    print(
        f"1 seed in PyTorch     {torch_time:.3f} s  ({torch_time / two_core_time:.1f}× our {SEED_COUNT}, goal above 1×)"
    )


if __name__ == "__main__":
    main()
