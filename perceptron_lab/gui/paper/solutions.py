"""The worked calculation behind typed answers."""

from collections.abc import Iterator, Sequence

from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.paper.blocks import build_worked_step
from perceptron_lab.gui.paper.pages import Block
from perceptron_lab.insight.calculation.notation import NOTATIONS
from perceptron_lab.insight.calculation.symbols import Symbols
from perceptron_lab.insight.calculation.update_worksheet import UpdateWorksheet
from perceptron_lab.insight.trace import Address, Trace
from perceptron_lab.lessons.goals import AnswerGoal
from perceptron_lab.network.layer import Parameter

_MIN_DECIMALS, _MAX_STEPS = 4, 300


def build_solution(start: Experiment, goals: Sequence[tuple[str, AnswerGoal]], is_complete: bool) -> Iterator[Block]:
    """Yield the step of each of `goals`, under its title. `is_complete` adds the steps that lead up to them."""
    for row in dict.fromkeys(goal.row for _title, goal in goals):
        row_goals = [(title, goal) for title, goal in goals if goal.row == row]
        trace = row_goals[0][1].build_trace(start)
        decimals = max(_MIN_DECIMALS, *(goal.count_required_decimals(start) + 1 for _title, goal in row_goals))
        worksheet = UpdateWorksheet(Symbols(trace, NOTATIONS["default"], decimals))
        titles = {_find_step_index(trace, goal.get_address(start)): title for title, goal in row_goals}
        subjects = {trace.get_address(index).of for index in titles}
        for index in range(max(titles) + 1) if is_complete and max(titles) < _MAX_STEPS else sorted(titles):
            subject = trace.get_address(index).of
            if subject in subjects or not isinstance(subject, Parameter):
                yield build_worked_step(worksheet, index, titles.get(index, ""))


def _find_step_index(trace: Trace, address: Address) -> int:
    index = trace.find_step_index(address)
    assert index is not None  # Loading the lesson has validated its goals.
    return index
