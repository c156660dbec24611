"""The memory that a set of immutable values retains, with each shared object counted once."""

import sys
from dataclasses import dataclass, field

import numpy as np

_DICT_ITEM_BYTES = 100  # An estimate for one key and value, which are too many to visit.


@dataclass(slots=True)
class _Node:
    value: object  # Referenced so that its id is not reused.
    byte_count: int
    reference_count: int = 0
    child_ids: set[int] = field(default_factory=set)


class MemoryTracker:
    """Reference-counts an acyclic graph of dataclasses, tuples and arrays.

    Adding a value visits only the objects that are new and their direct children, so its cost does not
    depend on how many values are tracked.
    """

    def __init__(self) -> None:
        self.byte_count = 0
        self._nodes: dict[int, _Node] = {}

    def add_reference(self, value: object) -> None:
        node = self._nodes.get(id(value))
        if node is None:
            node = self._nodes[id(value)] = _Node(value, _measure_shallow_size(value))
            self.byte_count += node.byte_count
        node.reference_count += 1
        # A known value is scanned again, because its cached properties may have been computed since.
        children = {id(child): child for child in _list_attributes(value) if _is_tracked(child)}
        previous_ids, node.child_ids = node.child_ids, set(children)
        for child_id in node.child_ids - previous_ids:
            self.add_reference(children[child_id])
        for child_id in previous_ids - node.child_ids:
            self._release_node(child_id)

    def remove_reference(self, value: object) -> None:
        self._release_node(id(value))

    def _release_node(self, value_id: int) -> None:
        node = self._nodes[value_id]
        node.reference_count -= 1
        if not node.reference_count:
            del self._nodes[value_id]
            self.byte_count -= node.byte_count
            for child_id in node.child_ids:
                self._release_node(child_id)


def _is_tracked(value: object) -> bool:
    return isinstance(value, np.ndarray | tuple | dict) or _has_tracked_attributes(value)


def _is_plain(value: object) -> bool:
    """Return whether `value` is untracked, or only nested tuples of untracked values."""
    if isinstance(value, tuple):
        return all(map(_is_plain, value[:1] if type(value) is tuple else value))
    return not _is_tracked(value)


def _has_tracked_attributes(value: object) -> bool:
    return hasattr(value, "__dataclass_fields__") and hasattr(value, "__dict__")


def _list_attributes(value: object) -> tuple[object, ...]:
    if isinstance(value, np.ndarray):
        return (value.base,)  # A view retains the whole of its base.
    if type(value) is tuple:  # Homogeneous, so a tuple of 10,000 units, features or names is skipped at once.
        return value if value and not _is_plain(value[0]) else ()
    if isinstance(value, tuple):
        return value
    return tuple(vars(value).values()) if _has_tracked_attributes(value) else ()


def _measure_shallow_size(value: object) -> int:
    if isinstance(value, np.ndarray):
        return 0 if isinstance(value.base, np.ndarray) else value.nbytes
    return sys.getsizeof(value) + (_DICT_ITEM_BYTES * len(value) if isinstance(value, dict) else 0)
