"""Misconfigure the examples and a directory of tables in seeded ways, take the advice, and compare test scores.

A score is the test accuracy, or R² with a floor of 0. A case is broken if its fault lowers the score by
`BROKEN_DROP` or more, relative to the same run without the fault. Every case, broken or not, counts for harm.
"""

import argparse
import json
import time
from collections import Counter
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from perceptron_lab.data.tables.reading import TABLE_SUFFIXES, read_table
from perceptron_lab.experiment import edits
from perceptron_lab.experiment.defaults import from_table
from perceptron_lab.experiment.examples import EXAMPLES, example
from perceptron_lab.experiment.training import Training, trained
from perceptron_lab.insight.diagnostics.search import find_tested_advice
from perceptron_lab.network.edits import set_activation
from perceptron_lab.network.model import Network

BROKEN_DROP, MAX_HARM = 0.05, 0.02


def scale_rate(experiment, rng, low, high):
    rate = experiment.settings.learning_rate * 10 ** rng.uniform(low, high)
    return edits.with_settings(experiment, learning_rate=float(f"{rate:.2g}"))


def set_penalty(experiment, rng):
    return edits.with_settings(experiment, **{rng.choice(["l1", "l2"]): float(f"{10 ** rng.uniform(-1.5, 0.5):.2g}")})


def scale_initial_weights(experiment, rng):
    network = experiment.network
    return replace(experiment, network=network.with_parameters(network.parameters * rng.choice([0, 1e-4, 30, 100])))


def replace_activation(experiment, rng):
    ids = [unit.id for unit in experiment.network.hidden]
    return edits.on_network(set_activation, ids, str(rng.choice(["linear", "step", "sigmoid"])))(experiment)


def shrink_network(experiment, rng):
    network = experiment.network
    sizes = [len(network.inputs), *[[], [1], [2], [1, 1]][rng.integers(4)], len(network.outputs)]
    return replace(experiment, network=Network.dense(sizes, output=network.outputs[0].activation, seed=experiment.seed))


# (function, the causes that name the fault) by fault.
FAULTS = {
    "high rate": (lambda experiment, rng: scale_rate(experiment, rng, 2, 3.5), {"high rate"}),
    "low rate": (lambda experiment, rng: scale_rate(experiment, rng, -4, -1.5), {"low rate"}),
    "penalty": (set_penalty, {"l1", "l2"}),
    "initializer": (scale_initial_weights, {"initializer", "twins"}),
    "activation": (replace_activation, {"activation", "linear", "steps", "vanishing", "capacity"}),
    "size": (shrink_network, {"size", "inseparable", "capacity"}),
    "none": (lambda experiment, rng: experiment, set()),
}


def load_experiments(directory):
    """Return, by name, the training examples that have test rows, and the tables with their default settings."""
    experiments = {name: example(name) for name, entry in EXAMPLES.items() if entry.is_for_training}
    answers_path = directory / "answers.json"
    entries = json.loads(answers_path.read_text("utf-8")) if answers_path.exists() else []
    targets = {entry["file"]: entry["target_number"] for entry in entries}
    for path in sorted(directory.iterdir()):
        if path.suffix.lower() in TABLE_SUFFIXES:
            table = read_table(path)
            experiments[path.name] = from_table(table, targets.get(path.name, len(table.columns)))
    ordered = sorted(experiments.items(), key=lambda item: len(item[1].network.parameters) > 10_000)  # Slow ones last.
    return {name: experiment for name, experiment in ordered if experiment.data.is_test.any()}


def get_test_score(experiment):
    test = experiment.score.test
    return max(0.0, test.accuracy or test.r2 or 0.0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "directory",
        type=Path,
        help='contains the tables. The target is the last column, or the "target_number" of a "file" in answers.json',
    )
    parser.add_argument("--seeds", type=int, nargs="+", default=[100, 101], help="seeds below 100 were used for tuning")
    parser.add_argument("--only", nargs="+", help="names of examples, tables or faults")
    options = parser.parse_args()
    experiments, counts, seconds = load_experiments(options.directory), Counter(), []
    for seed, (index, name) in product(options.seeds, enumerate(experiments)):
        base = experiments[name]
        data = replace(base.data, seed=seed).with_test_fraction(base.data.test_share)
        start = edits.restarted(replace(base, data=data), seed)
        reference = None
        for fault_index, (fault, (apply_fault, causes)) in enumerate(FAULTS.items()):
            is_applicable = start.network.hidden or fault not in ("activation", "size")
            if not is_applicable or (options.only and {name, fault}.isdisjoint(options.only)):
                continue
            reference = get_test_score(trained(start)) if reference is None else reference
            training = Training(apply_fault(start, np.random.default_rng([seed, index, fault_index])))
            for _epoch in training.run_slices():
                pass
            run, start_time = training.experiment, time.process_time()
            advice = find_tested_advice(run, training.stop)
            seconds.append(time.process_time() - start_time)
            before = get_test_score(run)
            after = get_test_score(trained(advice.fix(run))) if advice else before
            is_broken = before <= reference - BROKEN_DROP
            outcomes = {
                "unmodified" if fault == "none" else "misconfigured": True,
                "unmodified, advised": fault == "none" and advice is not None,
                "broken": is_broken,
                "broken, improved": is_broken and after > before,
                "broken, fault named": is_broken and advice is not None and advice.cause in causes,
                "advised": advice is not None,
                "harmed": after < before - MAX_HARM,
            }
            counts.update({key: int(value) for key, value in outcomes.items()})
            flag = "HARMED" if outcomes["harmed"] else "MISSED" if is_broken and after <= before else ""
            summary = f"{advice.cause}: {advice.action}" if advice else "no advice"
            scores = f"{reference:.3f} | {before:.3f} → {after:.3f}"
            print(f"{seed} | {name} | {fault} | {scores} | {summary} | {seconds[-1]:.1f} s | {flag}", flush=True)
    print(*(f"{key}: {count}" for key, count in sorted(counts.items())), sep="\n")
    print(f"Improved: {counts['broken, improved'] / max(1, counts['broken']):.1%} of the broken cases")
    print(f"CPU time of a search: median {np.median(seconds):.2f} s, maximum {max(seconds):.2f} s")


if __name__ == "__main__":
    main()
