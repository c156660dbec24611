"""Goal base classes and goals on user actions. Goals are always re-evaluated; no stored score is read."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta

from perceptron_lab import numerals
from perceptron_lab.errors import LabError, get_entry
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.insight.calculation.answer_diagnosis import CAUSES, diagnose_answer
from perceptron_lab.insight.tolerance import ExpectedAnswer
from perceptron_lab.insight.trace import Address, Trace
from perceptron_lab.lessons.controls import PAGES, VIEWABLE
from perceptron_lab.lessons.texts import Record, Text, format_plain_text
from perceptron_lab.lessons.unit_names import find_parameter, find_unit, format_display_name
from perceptron_lab.numerals import format_exact, format_significant
from perceptron_lab.translation import N_, _, ngettext

Number = Annotated[float, Meta(ge=-1e300, le=1e300)]
MAX_POINTS = 10_000
_MIN_TOLERANCE = 1e-12  # An exact 0 may carry floating-point error.
_MAX_SIGNALS = 10_000_000  # Limit on rows × units, which bounds the memory of a trace.


@dataclass(frozen=True)
class Attempt:
    """A learner's work on one step."""

    experiment: Experiment
    answers: Mapping[str, str] = field(default_factory=dict)  # Raw text by `AnswerGoal.key`.
    seen: frozenset[str] = frozenset()  # Keys of `VIEWABLE`.


class GoalResult(NamedTuple):
    value: float | str | None  # None where there is nothing to measure.
    is_met: bool
    display_text: str = ""


NO_RESULT = GoalResult(None, False)


class Goal(Record, frozen=True, kw_only=True, tag_field="kind"):
    text: Text | None = None  # Overrides the default label.
    points: Annotated[float, Meta(ge=0, le=MAX_POINTS)] = 1

    def format_label(self, start: Experiment) -> str:
        """Return the label. Raise LabError if the goal is invalid for `start`."""
        default = self._describe_goal(start)
        return default if self.text is None else format_plain_text(self.text)

    def _describe_goal(self, start: Experiment) -> str:
        raise NotImplementedError

    def evaluate_attempt(self, start: Experiment, attempt: Attempt) -> GoalResult:
        raise NotImplementedError


class RangeGoal(Goal, frozen=True, kw_only=True):
    at_least: Number | None = None
    at_most: Number | None = None

    def _format_value(self, value: float) -> str:
        return format_significant(value, 4)

    def _format_bounds(self, subject: str) -> str:
        return self._format_range(
            _("{subject}: {low}"),
            _("{subject}: from {low} to {high}"),
            _("{subject}: at least {low}"),
            _("{subject}: at most {high}"),
            subject,
        )

    def _format_range(self, exact: str, between: str, at_least: str, at_most: str, subject: str = "") -> str:
        """Format the template that matches the bounds."""
        low, high = self.at_least, self.at_most
        if (low is None and high is None) or (low is not None and high is not None and low > high):
            raise LabError(_("Give at_least, at_most, or both with the smaller as at_least."))
        template = at_most if low is None else at_least if high is None else exact if low == high else between
        return template.format(subject=subject, low=self._format_value(low or 0), high=self._format_value(high or 0))

    def _evaluate_value(self, value: float, display_text: str = "") -> GoalResult:
        is_low = self.at_least is not None and value < self.at_least
        is_high = self.at_most is not None and value > self.at_most
        is_met = not (is_low or is_high or math.isnan(value))
        return GoalResult(value, is_met, display_text or self._format_value(value))


QUANTITY_LABELS = {
    "sum": N_("Sum of {name}"),
    "output": N_("Output of {name}"),
    "delta": N_("δ of {name}"),
    "loss": N_("Loss"),
    "gradient": N_("Gradient of {name}"),
    "update": N_("New {name}"),
}


class AnswerGoal(Goal, frozen=True, kw_only=True, tag="figure"):
    """A number to calculate and type. The expected value comes from the step's initial experiment."""

    figure: str
    of: str = ""
    row: Annotated[int, Meta(ge=1)] | None = None  # By default, the training rows together.
    tolerance: Annotated[float, Meta(ge=0, le=1e300)] = 0.001  # An upper bound: see `ExpectedAnswer`.

    @property
    def key(self) -> str:
        return " ".join(filter(None, (self.figure, self.of, f"row {self.row}" if self.row else "")))

    def get_address(self, start: Experiment) -> Address:
        if self.figure == "loss":
            return Address("loss")
        find = find_parameter if self.figure in ("gradient", "update") else find_unit
        return Address(self.figure, find(start.network, self.of))

    def build_trace(self, start: Experiment) -> Trace:
        return _build_trace(start, self.row)

    def compute_answer(self, start: Experiment) -> float:
        trace, address = _build_trace(start, self.row), self.get_address(start)
        is_per_row = self.figure in ("sum", "output", "delta") or start.settings.is_perceptron
        if is_per_row and len(trace.rows) > 1:
            raise LabError(_("Say which row this value is for, such as row = 1."))
        if self.figure != "loss" and trace.find_index(address) is None:
            raise LabError(_("The calculation has no such value for “{name}”.").format(name=self.of))
        return trace.value(address)

    def get_expected_answer(self, start: Experiment) -> ExpectedAnswer:
        self.compute_answer(start)  # Raises LabError if `start` has no such quantity.
        return _build_trace(start, self.row).get_expected_answer(self.get_address(start))

    def count_required_decimals(self, start: Experiment) -> int:
        return self.get_expected_answer(start).count_required_decimals(self.tolerance)

    def format_prompt(self, start: Experiment) -> str:
        """Return the label for the answer field, with the decimals if `tolerance` implies too few."""
        label, decimals = self.format_label(start), self.count_required_decimals(start)
        if self.get_expected_answer(start).limit_tolerance(self.tolerance) == self.tolerance:
            return label
        template = ngettext("{goal}, to {count} decimal", "{goal}, to {count} decimals", decimals)
        return template.format(goal=label, count=decimals)

    def _describe_goal(self, start: Experiment) -> str:
        template, subject = _(get_entry(QUANTITY_LABELS, self.figure)), self.get_address(start).of
        self.compute_answer(start)
        template = template.format(name="" if subject is None else format_display_name(start, subject))
        omits_row = self.row is None or len(start.data) == 1
        return template if omits_row else _("{quantity}, row {row}").format(quantity=template, row=self.row)

    def find_cause(self, start: Experiment, text: str) -> str | None:
        """Return the key in `CAUSES` of the likely cause of the wrong answer `text`, if one fits."""
        return diagnose_answer(_build_trace(start, self.row), self.get_address(start), text)

    def explain_wrong_answer(self, start: Experiment, text: str) -> str:
        """Return the feedback on `text`, an answer that does not meet this goal."""
        try:
            answer, expected = numerals.parse_number(text), self.compute_answer(start)
        except LabError as error:
            return str(error)
        if cause := self.find_cause(start, text):
            return _(CAUSES[cause])
        if expected.is_integer() or abs(answer - expected) > 0.1 * abs(expected):
            return _("Not quite. Check your working.")
        decimals = max(1, self.count_required_decimals(start))
        return ngettext(
            "Close. Check your working, and give {count} decimal.",
            "Close. Check your working, and give {count} decimals.",
            decimals,
        ).format(count=decimals)

    def evaluate_attempt(self, start: Experiment, attempt: Attempt) -> GoalResult:
        text = attempt.answers.get(self.key, "")
        try:
            answer = numerals.parse_number(text)
        except LabError:
            return NO_RESULT
        return GoalResult(answer, self.accepts_answer(text, self.get_expected_answer(start)), format_exact(answer))

    def accepts_answer(self, text: str, expected: ExpectedAnswer) -> bool:
        return expected.accepts_answer(text, max(self.tolerance, _MIN_TOLERANCE))


@lru_cache(maxsize=8)
def _build_trace(start: Experiment, row: int | None) -> Trace:
    if row is not None and row > len(start.data):
        raise LabError(_("The data has no row {row}.").format(row=row))
    if row is None and len(start.splits.train) * len(start.network.units) > _MAX_SIGNALS:
        raise LabError(_("Say which row this value is for, such as row = 1."))
    return Trace(start, None if row is None else [row - 1])


class TrainingGoal(RangeGoal, frozen=True, kw_only=True, tag="trained"):
    of: Literal["epochs", "updates"] = "epochs"

    def _describe_goal(self, start: Experiment) -> str:
        count = int(self.at_most or self.at_least or 0)
        if self.of == "epochs":
            return self._format_range(
                ngettext("Train for {low} epoch", "Train for {low} epochs", count),
                _("Train for {low} to {high} epochs"),
                ngettext("Train for at least {low} epoch", "Train for at least {low} epochs", count),
                ngettext("Train for at most {high} epoch", "Train for at most {high} epochs", count),
            )
        return self._format_range(
            ngettext("Make {low} update", "Make {low} updates", count),
            _("Make {low} to {high} updates"),
            ngettext("Make at least {low} update", "Make at least {low} updates", count),
            ngettext("Make at most {high} update", "Make at most {high} updates", count),
        )

    def evaluate_attempt(self, start: Experiment, attempt: Attempt) -> GoalResult:
        progress = attempt.experiment.progress
        return self._evaluate_value(progress.epoch if self.of == "epochs" else progress.step)


class ViewGoal(Goal, frozen=True, kw_only=True, tag="seen"):
    what: str

    def _describe_goal(self, start: Experiment) -> str:
        template = _("Open the “{name}” tab") if self.what in PAGES else _("Take a look at “{name}”")
        return template.format(name=_(get_entry(VIEWABLE, self.what)))

    def evaluate_attempt(self, start: Experiment, attempt: Attempt) -> GoalResult:
        return GoalResult(self.what, True) if self.what in attempt.seen else NO_RESULT
