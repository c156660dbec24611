"""Time `lab.train` beside JAX, PyTorch and scikit-learn on one core. docs/performance.md has the method."""

import argparse
import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from importlib.metadata import version

XLA_ONE_CORE = "--xla_cpu_multi_thread_eigen=false --xla_cpu_prefer_vector_width=512"
# With these, JAX 0.10 compiles a whole loop as one kernel: far faster for a tiny network, slower for a large one.
XLA_ONE_KERNEL = (
    "--xla_cpu_experimental_ynn_fusion_type= "
    "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=100000000"
)
OURS, OLD_JAX = "lab.train", "JAX 0.10.2, one kernel"
# Each entrant's function in trainers.py, and its XLA flags.
ENTRANTS = {
    OURS: ("build_lab_trainers", ""),
    "JAX": ("build_jax_trainers", XLA_ONE_CORE),
    OLD_JAX: ("build_jax_trainers", f"{XLA_ONE_CORE} {XLA_ONE_KERNEL}"),
    "PyTorch": ("build_pytorch_trainers", ""),
    "scikit-learn": ("build_sklearn_trainers", ""),
}
CHECK_EPOCHS, COLD_EPOCHS = 2, 100


def use_one_core():
    """Call before importing any numerical library: they size their thread pools as they load."""
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # They would restrict BLAS to older instructions.
        os.environ.pop(name, None)
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1", JAX_PLATFORMS="cpu")
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


@cache
def get_process(name):
    """Return the process of entrant `name`. Each has its own, as XLA reads its flags once."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def call_in_entrant(name, function, *arguments):
    return get_process(name).submit(function, name, *arguments).result()


@cache
def build_trainers(name, job):
    function, os.environ["XLA_FLAGS"] = ENTRANTS[name]
    if name == OLD_JAX:
        sys.path.insert(0, os.environ["OLD_JAX_PATH"])
    import trainers

    return getattr(trainers, function)(job)


def compute_trained_parameters(name, job):
    return [train(CHECK_EPOCHS)() for train in build_trainers(name, job)]


def check_same_job(job):
    """With the rows in order, every trainer must move the weights as `lab.train` does, to within 1%."""
    job = replace(job, shuffle=False)
    (expected,) = call_in_entrant(OURS, compute_trained_parameters, job)
    distance = abs(expected - job.network.parameters).mean()
    for name in ENTRANTS:
        for parameters in call_in_entrant(name, compute_trained_parameters, job):
            error = abs(parameters - expected).mean() / distance
            if not error < 0.01:
                raise SystemExit(f"{name} does another job on {job.title}: its steps differ by {error:.1%}.")


def measure_speed(name, job, index, epochs):
    """Return the rows per CPU second of trainer `index`."""
    train = build_trainers(name, job)[index]
    start_time = time.process_time()
    train(epochs)
    return job.row_count * epochs / max(time.process_time() - start_time, 1e-6)


def calibrate_epochs(name, job, seconds):
    """Return, for each trainer of entrant `name`, the number of epochs that takes about `seconds`."""
    counts = []
    for index, train in enumerate(build_trainers(name, job)):
        train(1)  # Compiles.
        epochs = 1
        while (estimate := seconds * measure_speed(name, job, index, epochs) / job.row_count) > 4 * epochs:
            epochs *= 3
        counts.append(max(1, round(estimate)))
    return counts


def measure_best_speeds(job, seconds, rounds):
    """Return each entrant's best speed. They take turns, so that background load does not affect only one."""
    counts = {name: call_in_entrant(name, calibrate_epochs, job, seconds) for name in ENTRANTS}
    best = {}
    for _round in range(rounds):
        for name in ENTRANTS:
            for index, epochs in enumerate(counts[name]):
                best[name] = max(best.get(name, 0), call_in_entrant(name, measure_speed, job, index, epochs))
    return best


def measure_cold_start(name, job):
    """Return the wall time of a new process that imports entrant `name` and trains `job`."""
    script = f"import training; from workloads import *; training.build_trainers({name!r}, {job!r})[0]({COLD_EPOCHS})"
    start_time = time.perf_counter()
    subprocess.run([sys.executable, "-c", script], cwd=sys.path[0], check=True)
    return time.perf_counter() - start_time


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old_jax", help="a directory made by: pip install --target DIRECTORY jax==0.10.2")
    parser.add_argument("--wide", action="store_true", help="add other activations, optimizers and shapes")
    parser.add_argument("--only", default="", metavar="TEXT", help="the workloads with TEXT in their title")
    parser.add_argument("--seconds", type=float, default=0.2, help="the length of a run (default 0.2)")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each trainer (default 3)")
    parser.add_argument("--cold", action="store_true", help=f"time a new process that trains {COLD_EPOCHS} epochs")
    parser.add_argument("--check", action="store_true", help="time nothing; check that all do the same job")
    options = parser.parse_args()
    print(", ".join(f"{name} {version(name)}" for name in ("llvmlite", "jax", "torch", "scikit-learn")))
    os.environ["OLD_JAX_PATH"] = os.path.realpath(options.old_jax)
    use_one_core()
    from workloads import MAIN, WIDER

    jobs = [job for job in MAIN + (WIDER if options.wide else []) if options.only in job.title]
    if options.check:
        for job in jobs:
            check_same_job(job)
            print(f"{job.title}: all agree", flush=True)
        return
    print("Seconds.\n" if options.cold else "Thousands of rows per CPU second.\n")
    print_row("Network, rows, batch", *ENTRANTS, "Against the fastest")
    print_row("---", *["---:"] * (len(ENTRANTS) + 1))
    for job in jobs:
        if options.cold:
            speeds = {name: 1 / min(measure_cold_start(name, job) for _ in range(options.rounds)) for name in ENTRANTS}
            cells = [f"{1 / speed:.2f}" for speed in speeds.values()]
        else:
            speeds = measure_best_speeds(job, options.seconds, options.rounds)
            cells = [f"{speeds[name] / 1000:,.0f}" if name in speeds else "–" for name in ENTRANTS]
        print_row(job.title, *cells, f"{speeds.pop(OURS) / max(speeds.values()):.2f}×")


if __name__ == "__main__":
    main()
