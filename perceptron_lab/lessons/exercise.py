"""Builds an exercise from a teacher's experiment, without exposing the solution."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

from msgspec import structs

from perceptron_lab.errors import LabError, get_entry
from perceptron_lab.experiment import edits, graph_edits
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.lessons.controls import HIDEABLE
from perceptron_lab.lessons.experiment_spec import ExperimentSpec
from perceptron_lab.lessons.goals import MAX_POINTS, AnswerGoal
from perceptron_lab.lessons.model import MAX_GOALS, VERSION, AnyGoal, Lesson, LessonStep
from perceptron_lab.lessons.network_goals import AccuracyGoal, LossGoal, TruthTableGoal
from perceptron_lab.lessons.task_text import describe_givens
from perceptron_lab.lessons.text_spans import split_spans
from perceptron_lab.lessons.texts import MAX_TEXT_LENGTH
from perceptron_lab.lessons.unit_names import format_file_key
from perceptron_lab.lessons.variants import MAX_ROWS, Variation, can_draw_inputs
from perceptron_lab.network.layer import Parameter
from perceptron_lab.translation import N_, _

START_MODES = {
    "zeros": N_("These neurons, with weights of 0"),
    "random": N_("These neurons, with new random weights"),
    "empty": N_("The inputs alone, with no neurons"),
    "as-is": N_("Exactly what is on screen"),
}
# In a calculation exercise, every view would reveal an answer and no edit is needed.
CALCULATION_LOCKS = frozenset({"data", "inputs", "wiring", "activations", "weights", "settings", "training"})
HIDDEN_FOR_CALCULATION = frozenset(HIDEABLE)
# These provide ready-made weights or concern training.
HIDDEN_WITHOUT_TRAINING = frozenset({"verdict", "parts", "training", "settings", "rule", "loss", "surface", "seeds"})


def build_start(solution: Experiment, mode: str) -> Experiment:
    """Return the students' initial experiment for `mode`. Frozen values are kept."""
    get_entry(START_MODES, mode)
    if mode == "as-is":
        return edits.start_new_run(solution)
    if mode == "empty":
        return graph_edits.clear_neurons(solution)
    restarted = edits.restarted(solution, start="zeros" if mode == "zeros" else "xavier")
    # A name such as NAND would reveal the solution.
    layers = tuple(
        replace(layer, units=tuple(replace(unit, name="", gate="") for unit in layer.units))
        for layer in restarted.network.layers
    )
    return replace(restarted, network=replace(restarted.network, layers=layers), initializer=solution.initializer)


def build_answer_goals(start: Experiment, kinds: Iterable[str], row: int | None, tolerance: float) -> list[AnyGoal]:
    """Return a goal for each of `kinds` on every applicable neuron or weight, in calculation order."""
    network = start.network
    neurons = [unit.id for unit in network.neurons]
    reversed_ids = [unit.id for layer in reversed(network.layers) for unit in layer.units]
    trainable = (x for unit_id in reversed_ids for x in network.get_parameters(unit_id) if not network.is_frozen(x))
    requested = set(kinds)
    if not requested:
        return []
    if not network.outputs:
        raise LabError(_("There are no neurons to calculate with. Choose another start."))
    weights = list(islice(trainable, MAX_GOALS + 1))
    order: list[tuple[str, int | Parameter | None]] = [
        *((kind, unit_id) for unit_id in neurons for kind in ("sum", "output")),
        ("loss", None),
        *(("delta", unit_id) for unit_id in reversed_ids),
        *((kind, weight) for kind in ("gradient", "update") for weight in weights),
    ]
    return [
        AnswerGoal(
            figure=kind, of="" if subject is None else format_file_key(network, subject), row=row, tolerance=tolerance
        )
        for kind, subject in islice((pair for pair in order if pair[0] in requested), MAX_GOALS + 1)
    ]


def build_exercise(
    title: str,
    task: str,
    start: Experiment,
    goals: list[AnyGoal],
    lock: Iterable[str] = (),
    hide: Iterable[str] = (),
    *,
    is_individual: bool = False,
    total_points: float | None = None,
) -> Lesson:
    """Build an exercise. `is_individual` draws numbers for each student; `total_points` scales the goals' points."""
    title, task = title.strip(), task.strip()
    if not title or not task:
        raise LabError(_("Give the exercise a title and a task."))
    split_spans(task, has_formulas=True)  # Raises LabError for a malformed formula.
    if not goals:
        raise LabError(_("There is nothing to mark yet. Turn on at least one goal."))
    if len(goals) > MAX_GOALS:
        message = _("An exercise can have at most {maximum} goals. Ask for fewer numbers.")
        raise LabError(message.format(maximum=MAX_GOALS))
    for goal in goals:
        goal.format_label(start)  # Raises LabError if the goal is invalid for `start`.
    answer_goals = [goal for goal in goals if isinstance(goal, AnswerGoal)]
    vary = _build_variation(start, answer_goals, len(answer_goals) == len(goals)) if is_individual else None
    full_text = f"{task}\n\n{describe_givens(start, answer_goals)}" if answer_goals else task
    if len(full_text) > MAX_TEXT_LENGTH:
        raise LabError(_("The task and its given numbers are too long. Use fewer words, rows or neurons."))
    spec = ExperimentSpec.from_experiment(start)
    goals = goals if total_points is None else _scale_points(goals, total_points)
    text = task if vary else full_text
    step = LessonStep(text=text, start=spec, vary=vary, goals=goals, lock=list(lock), hide=list(hide))
    _validate_goals(step)
    # The id ignores the task and goals, so existing submissions stay gradable after edits to them.
    drawn = f"\n{vary.rows} {vary.inputs}" if vary else ""
    lesson_id = hashlib.sha256(f"{title}\n{spec.experiment}{drawn}".encode()).hexdigest()[:16]
    return Lesson(format=VERSION, id=lesson_id, title=title, hand_in=True, steps=[step])


def _build_variation(start: Experiment, goals: list[AnswerGoal], may_change_data: bool) -> Variation:
    if not goals:
        raise LabError(_("Own numbers need a goal with a typed number."))
    train_rows = (start.splits.train[:MAX_ROWS] + 1).tolist()
    rows = sorted({row for goal in goals for row in ([goal.row] if goal.row else train_rows)})
    variation = Variation(rows=rows[:MAX_ROWS], inputs=may_change_data and can_draw_inputs(start))
    variation.validate_start(start)
    return variation


def _scale_points(goals: list[AnyGoal], total_points: float) -> list[AnyGoal]:
    if not 0 < total_points <= MAX_POINTS:
        message = _("The total points must be above 0 and at most {maximum:,}; got {points}.")
        raise LabError(message.format(maximum=MAX_POINTS, points=total_points))
    total = sum(goal.points for goal in goals) or 1
    return [structs.replace(goal, points=total_points * goal.points / total) for goal in goals]


def _validate_goals(step: LessonStep) -> None:
    start, results = step.experiment, step.start_results
    pairs = zip(step.goals, results, strict=True)
    scores = [result.is_met for goal, result in pairs if isinstance(goal, TruthTableGoal | AccuracyGoal | LossGoal)]
    if all(result.is_met for result in results) or (scores and all(scores)):
        raise LabError(_("This start is already a solution. Choose another start, or a harder goal."))
    if scores and ("weights" in step.lock or ("wiring" in step.lock and not start.network.outputs)):
        raise LabError(_("With these locks, no student could meet the goals. Unlock the weights or the neurons."))
