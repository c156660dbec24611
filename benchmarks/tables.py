"""Time reading a clean CSV of numbers against numpy.loadtxt and pandas, each in a separate process."""

import argparse
import importlib.util
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

READERS = {
    "Perceptron Lab": ("from perceptron_lab import read_table", "read_table(path)"),
    "numpy.loadtxt": ("import numpy", "numpy.loadtxt(path, delimiter=',', skiprows=1)"),
    "pandas.read_csv": ("import pandas", "pandas.read_csv(path)"),
}
# Peak memory comes from VmHWM, because getrusage inherits the parent's peak.
PROGRAM = """
import re, sys, time
{setup}
path, start_time = sys.argv[1], time.perf_counter()
table = {read}
print(time.perf_counter() - start_time, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def measure_reader(setup, read, path):
    """Return the seconds that `read` takes on `path`, and the process's peak memory in MB."""
    program = PROGRAM.format(setup=setup, read=read)
    seconds, kilobytes = subprocess.check_output([sys.executable, "-c", program, path]).split()
    return float(seconds), int(kilobytes) * 1024 / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    readers = dict(READERS)
    if not importlib.util.find_spec("pandas"):
        del readers["pandas.read_csv"]
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "numbers.csv"
        numbers = np.random.default_rng(0).normal(size=(options.rows, 10))
        np.savetxt(path, numbers, "%.6f", ",", header=",".join("abcdefghij"), comments="")
        rounds = [[measure_reader(*reader, path) for reader in readers.values()] for _ in range(options.repeats)]
    print("| Reader | Seconds | Peak MB |\n|---|---|---|")
    for name, (seconds, megabytes) in zip(readers, np.min(rounds, axis=0), strict=True):
        print(f"| {name} | {seconds:.2f} | {megabytes:.0f} |")


if __name__ == "__main__":
    main()
