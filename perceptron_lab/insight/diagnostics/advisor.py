"""Selects the advice shown under the network."""

from collections.abc import Callable, Iterator

from perceptron_lab.experiment.edits import Edit
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.score import Score
from perceptron_lab.insight.diagnostics.advice import Advice
from perceptron_lab.insight.diagnostics.checks import check_network_capacity, diagnose_run, is_manual_calculation
from perceptron_lab.insight.diagnostics.differences import describe_differences
from perceptron_lab.insight.diagnostics.wiring_checks import check_completeness, check_redundant_links
from perceptron_lab.insight.images import get_images
from perceptron_lab.training.stops import Stop
from perceptron_lab.translation import _

MAX_CHANGES = 4

# The control that an advice refers to, by the id that lessons lock or hide.
_CONTROL_BY_CAUSE = {"no input": "inputs", "no rows": "data"}  # Other causes require "wiring".
_CONTROL_BY_STOP = {Stop.OVERFLOW: "settings", Stop.INSEPARABLE: "wiring", Stop.FROZEN: "frozen"}
Candidate = tuple[Advice | None, set[str]]


def get_advice(
    experiment: Experiment,
    stop: Stop = Stop.NOT_YET,
    run_checks: Callable[[Experiment], Advice | None] = diagnose_run,
    disabled_ids: frozenset[str] = frozenset(),
    is_allowed: Callable[[Edit], bool] = lambda fix: True,
    score: Score | None = None,
    tested: Advice | None = None,
) -> Advice:
    """Return the highest-priority advice that needs none of `disabled_ids` and whose fix `is_allowed`.

    `stop` is the reason that training just ended, if any. Only `run_checks` is slow.
    `score` defaults to `experiment.score`. `tested` is the result of `find_tested_advice`, the only source of a
    fix for a training failure.
    """
    candidates = _generate_candidates(experiment, score or experiment.score, stop, run_checks, tested)
    for advice, required_ids in candidates:
        if advice and disabled_ids.isdisjoint(required_ids) and (advice.fix is None or is_allowed(advice.fix)):
            return advice
    return Advice("")


def _generate_candidates(
    experiment: Experiment,
    score: Score | None,
    stop: Stop,
    run_checks: Callable[[Experiment], Advice | None],
    tested: Advice | None,
) -> Iterator[Candidate]:
    """Yield (advice, ids of the controls that it requires) in priority order."""
    stop_ids = {_CONTROL_BY_STOP[stop]} if stop in _CONTROL_BY_STOP else set()
    if stop == Stop.OVERFLOW:
        yield tested and tested._replace(is_warning=True), {"training"}
        yield Advice(stop.message, is_warning=True, cause="high rate"), stop_ids
        yield Advice(_("The numbers grew too large, so training stopped."), is_warning=True), set()
    if problem := check_completeness(experiment):
        yield problem, {_CONTROL_BY_CAUSE.get(problem.cause, "wiring")}
        return
    is_solved = bool(score and score.train and score.train.accuracy == 1)
    if not is_solved:
        yield check_redundant_links(experiment), {"wiring"}
    yield tested, {"training"}
    yield check_network_capacity(experiment, score, stop), {"training", "wiring"}
    if (symptom := run_checks(experiment)) and symptom.cause != "capacity":
        yield symptom, {"training", "settings" if symptom.cause == "high rate" else "wiring"}
    if not stop:
        yield from _generate_hints(experiment, is_solved)
        return
    yield Advice(stop.message), stop_ids


def describe_fix(before: Experiment, fixed: Experiment) -> Advice | None:
    """Describe the changes from `before` to `fixed`, if any."""
    changes = describe_differences(before, fixed)
    if not changes:
        return None
    text = _("{changes}. Press Train.")
    if len(changes) > MAX_CHANGES:
        text = _("{changes}, and more in the settings. Press Train.")
    return Advice(text.format(changes=", ".join(changes[:MAX_CHANGES])))


def _generate_hints(experiment: Experiment, is_solved: bool) -> Iterator[Candidate]:
    layer_count = len(experiment.network.layers)
    if experiment.data.is_truth_table and layer_count == 1:
        if is_solved:
            text = _("Every row is right. Pick other data on the left, and see if one neuron can do it.")
            yield Advice(text), {"data"}
            yield Advice(_("Every row is right.")), set()
        text = _("Move the sliders below until every row is right, or press Train.")
        yield Advice(text), {"neuron", "weights", "training"}
        yield Advice(_("Move the sliders below until every row is right.")), {"neuron", "weights"}
    elif experiment.settings.is_perceptron and layer_count > 1 and not is_solved:
        yield Advice(_("Give each hidden neuron a line of its own, then let the output join them.")), {"weights"}
    elif not (experiment.progress.has_started or is_solved or is_manual_calculation(experiment)):
        if experiment.data.is_regression:
            yield Advice(_("Press Train and watch the loss fall.")), {"training"}
        elif get_images(experiment):
            yield Advice(_("Press Train and watch the weights turn into pictures.")), {"training"}
        else:
            yield Advice(_("Press Train and watch the boundary move.")), {"training", "plane"}
    if get_images(experiment):  # The links of the first two layers are not drawn.
        yield (
            Advice(_("Pick an image in the gallery, or draw one, and see which neurons respond.")),
            {"gallery", "drawing"},
        )
        return
    text = _("Drag from a dot to connect. Drag a weight up or down to change it.")
    yield Advice(text), {"wiring", "weights"}
    yield Advice(_("Drag a weight up or down to change it.")), {"weights"}
