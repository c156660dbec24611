"""Preset logic gates. AND, NAND and OR have the weights of Saito, Deep Learning from Scratch."""

from typing import NamedTuple


class Gate(NamedTuple):
    weights: tuple[float, ...]
    bias: float


GATES = {
    "AND": Gate((0.5, 0.5), -0.7),
    "OR": Gate((0.5, 0.5), -0.2),
    "NAND": Gate((-0.5, -0.5), 0.7),
    "NOR": Gate((-0.5, -0.5), 0.2),
    "NOT": Gate((-1.0,), 0.5),
}
