"""The undo history's byte limit, checked against tracemalloc."""

import gc
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from perceptron_lab.data.dataset import Dataset
from perceptron_lab.experiment import edits
from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.timeline import add_checkpoint
from perceptron_lab.experiment.training import trained
from perceptron_lab.gui.base import memory_tracker
from perceptron_lab.gui.core import undo
from perceptron_lab.gui.core.undo import UndoStack
from perceptron_lab.network.model import Network

LIMIT = 20 * 10**6


@pytest.fixture(autouse=True)
def lower_limit(monkeypatch):
    monkeypatch.setattr(undo, "MAX_HISTORY_BYTES", LIMIT, raising=False)


def build_experiment(width):
    return edits.with_settings(replace(example("xor"), network=Network.dense([2, width, width, 1])), epochs=1)


def measure_freed_bytes(stack):
    """Return the bytes that are freed by dropping everything in `stack` but its current experiment."""
    current = stack.current
    gc.collect()
    before = tracemalloc.get_traced_memory()[0]
    vars(stack).clear()
    gc.collect()
    freed_bytes = before - tracemalloc.get_traced_memory()[0]
    del current
    return freed_bytes


@pytest.mark.parametrize("undo_count", [0, 5])
def test_restarts_and_training_stay_within_byte_limit(undo_count):
    stack = UndoStack(trained(build_experiment(200)))
    tracemalloc.start()
    try:
        for _round in range(30):
            stack.push_state(edits.restarted(stack.current), "Reinitialize weights")
            stack.push_state(trained(add_checkpoint(stack.current)), "Train")
        for _round in range(undo_count):
            stack.undo()
        assert len(stack.redo_entries) == undo_count
        assert 0.8 * LIMIT < measure_freed_bytes(stack) < 1.1 * LIMIT
    finally:
        tracemalloc.stop()


def test_shared_dataset_above_byte_limit_evicts_no_entries():
    data = Dataset.from_arrays(np.zeros((1_000_000, 2)), np.zeros(1_000_000), ("0", "1"))
    stack = UndoStack(replace(example("xor"), data=data))
    for seed in range(undo.MAX_ENTRY_COUNT + 5):
        stack.push_state(replace(stack.current, seed=seed), "Edit")
    assert len(stack.undo_entries) == undo.MAX_ENTRY_COUNT


def test_edit_larger_than_the_limit_can_be_undone_and_redone():
    first, second = build_experiment(1600), build_experiment(1600)
    stack = UndoStack(first)
    stack.push_state(second, "Edit")
    assert stack.undo() is first and stack.redo() is second and stack.undo() is first


def test_undoing_a_large_import_keeps_the_earlier_steps_and_a_new_edit_frees_it():
    stack = UndoStack(example("xor"))
    for seed in range(10):
        stack.push_state(replace(stack.current, seed=seed), "Edit")
    stack.push_state(build_experiment(1600), "Open")
    stack.undo()
    assert (len(stack.undo_entries), len(stack.redo_entries)) == (10, 1)
    stack.push_state(replace(stack.current, seed=99), "Edit")
    assert len(stack.undo_entries) == 11 and stack.history_bytes < 10**6


def test_edit_cost_is_independent_of_history_length(monkeypatch):
    visited, visit_counts, list_attributes = [], [], memory_tracker._list_attributes
    monkeypatch.setattr(
        memory_tracker, "_list_attributes", lambda value: visited.append(value) or list_attributes(value)
    )
    stack = UndoStack(example("xor"))
    for _round in range(200):
        visited.clear()
        stack.push_state(edits.restarted(stack.current), "Reinitialize weights")
        visit_counts.append(len(visited))
    assert visit_counts[-1] == visit_counts[5]
