from dataclasses import dataclass

from perceptron_lab.translation import N_


@dataclass(frozen=True)
class Notation:
    name: str
    title: str
    sum: str
    output: str
    bias: str
    threshold: str
    activation: str = "f"
    target: str = "t"


NOTATIONS = {
    notation.name: notation
    for notation in (
        Notation("default", N_("a is the sum, z the output"), "a", "z", "b", "θ"),
        Notation("swapped", N_("z is the sum, a the output"), "z", "a", "b", "θ"),
        # Graves has b for a unit's output, θ for its activation and z for a target.
        Notation("graves", N_("Graves: a is the sum, b the output"), "a", "b", "w₀", "T", "θ", "z"),
    )
}
