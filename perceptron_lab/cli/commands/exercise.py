from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from perceptron_lab.cli import overwrite
from perceptron_lab.cli.source import add_model_argument, load_source
from perceptron_lab.errors import LabError, get_entry
from perceptron_lab.translation import N_, _

SUMMARY = N_("Make an exercise from a network and a template.")
# The goal kind that each option configures, by its GoalOptions field.
_GOAL_KINDS = {"min_accuracy": "accuracy", "max_loss": "loss", "max_size": "size"}
_GOAL_KINDS |= dict.fromkeys(("quantities", "row", "tolerance"), "answers")


def add_arguments(parser: ArgumentParser) -> None:
    add_model_argument(parser)
    add = parser.add_argument
    add("out", metavar="OUT.plesson", type=Path, help=_("the file to write"))
    add("--template", metavar="NAME", required=True, help=_("forward, backprop, weights, train or design"))
    add("--title", metavar="TEXT", help=_("by default, the template's"))
    add("--task", metavar="TEXT", help=_("by default, the template's"))
    add("--points", metavar="N", type=float, help=_("the total points. By default, 1 for each goal"))
    add("--same-numbers", action="store_true", help=_("give every student your numbers in a calculation"))
    add("--quantities", metavar="A,B", help=_("the numbers to type, of: sum, output, loss, delta, gradient, update"))
    add("--row", metavar="N", type=int, help=_("the row to calculate, from 1; 0 for all training rows"))
    add("--tolerance", metavar="X", type=float, help=_("how far off a typed number may be"))
    add("--min-accuracy", metavar="PERCENT", type=float, help=_("Least accuracy"))
    add("--max-loss", metavar="X", type=float, help=_("Largest loss"))
    add("--max-size", metavar="N", type=int, help=_("the most neurons that a student may use"))
    overwrite.add_option(parser)


def run_command(options: Namespace) -> int:
    from perceptron_lab.lessons import lesson_file
    from perceptron_lab.lessons.goals import QUANTITY_LABELS
    from perceptron_lab.lessons.templates import TEMPLATES, build_options

    if options.out.suffix.lower() != lesson_file.SUFFIX:
        raise LabError(_("{path}: the name must end in {suffix}.").format(path=options.out, suffix=lesson_file.SUFFIX))
    template, solution = get_entry(TEMPLATES, options.template), load_source(options.source)
    changes = {name: value for name in _GOAL_KINDS if (value := getattr(options, name)) is not None}
    for name, value in changes.items():
        option, maximum = "--" + name.replace("_", "-"), 100 if name == "min_accuracy" else 10**9
        if (_GOAL_KINDS[name] == "answers") != bool(template.quantities):
            message = _("{option} does not apply to the template “{name}”.")
            raise LabError(message.format(option=option, name=options.template))
        if name != "quantities" and not 0 <= value <= maximum:
            message = _("{option} must be from 0 to {maximum:,}; got {value}.")
            raise LabError(message.format(option=option, maximum=maximum, value=value))
    if options.quantities is not None:
        changes["quantities"] = frozenset(name.strip() for name in options.quantities.split(","))
        for name in changes["quantities"]:
            get_entry(QUANTITY_LABELS, name)
    preset = build_options(options.template, solution)
    goals = replace(preset.goals, kinds=preset.goals.kinds.union(map(_GOAL_KINDS.__getitem__, changes)), **changes)
    is_individual = preset.is_individual and not options.same_numbers
    exercise = replace(preset, goals=goals, is_individual=is_individual, total_points=options.points)
    lesson = exercise.build_lesson(solution, options.title or _(template.title), options.task or _(template.task))
    overwrite.write_output(options.out, lesson_file.to_bytes(lesson), options.overwrite)
    return 0
