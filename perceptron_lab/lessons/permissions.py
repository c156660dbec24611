"""What the open lesson step lets the user see and change."""

from collections.abc import Iterable
from dataclasses import dataclass

from perceptron_lab.experiment.model import Experiment
from perceptron_lab.lessons.locks import LOCKS, find_training_lock, find_violated_locks
from perceptron_lab.lessons.model import LessonStep
from perceptron_lab.network.layer import Parameter
from perceptron_lab.translation import _


@dataclass(frozen=True)
class Permissions:
    """The default permits everything. Each `check_` method returns the message of the lock that applies, or ""."""

    start: Experiment | None = None  # The experiment that the locks compare edits with.
    locks: tuple[str, ...] = ()
    hidden_ids: frozenset[str] = frozenset()
    disabled_ids: frozenset[str] = frozenset()  # Locked or hidden.
    hides_values: bool = False
    highlighted_id: str | None = None  # The control that the step points at, which must be visible.

    @classmethod
    def from_step(cls, step: LessonStep) -> Permissions:
        return cls(
            step.experiment, tuple(step.lock), step.hidden, step.disabled_ids, step.is_manual_calculation, step.point_at
        )

    @property
    def is_lesson(self) -> bool:
        return self.start is not None

    def check_locks(self, *names: str) -> str:
        return next((_(LOCKS[name].message) for name in names if name in self.locks), "")

    def check_experiment(self, edited: Experiment) -> str:
        violated = find_violated_locks(self.locks, self.start, edited) if self.start else []
        return _(violated[0].message) if violated else ""

    def check_resizing(self) -> str:
        """Check adding or removing a neuron, which also changes weights."""
        return self.check_locks("wiring", "weights")

    def check_input_edit(self) -> str:
        return self.check_locks("inputs", "wiring")

    def check_training(self) -> str:
        lock = find_training_lock(self.locks)
        return _(lock.message) if lock else ""

    def check_activation_edit(self, ids: Iterable[int]) -> str:
        """Check changing the activation of `ids`. New neurons may use any of the initial activations."""
        initial = {unit.id: unit.activation for unit in self.start.network.neurons} if self.start else {}
        has_choice = len(set(initial.values())) != 1 and initial.keys().isdisjoint(ids)
        return "" if has_choice else self.check_locks("activations")

    def check_value_edit(self, parameter: Parameter) -> str:
        network = self.start.network if self.start else None
        was_frozen = network and network.find_parameter(parameter) and network.is_frozen(parameter)
        return self.check_locks("weights", "frozen") if was_frozen else self.check_locks("weights")
