import re
from collections.abc import Iterator

from perceptron_lab.errors import LabError
from perceptron_lab.insight.calculation.expressions import escape_latex, format_latex, parse_tex
from perceptron_lab.insight.calculation.worksheet import Worksheet, WorksheetStep
from perceptron_lab.translation import _

MAX_STEPS = 2000


def generate_markdown(worksheet: Worksheet) -> Iterator[str]:
    """Yield one chunk per step, so that the caller can process events between chunks."""
    for index, step in enumerate(_iterate_steps(worksheet)):
        title, note = (re.sub(r"([\\`*_\[\]<>$#|&~])", r"\\\1", text) for text in (step.title, step.note))
        heading = f"**{index + 1}. {title}** {note}".strip()
        yield f"{heading}\n\n$$\n\\begin{{aligned}}\n{_format_aligned(step)}\n\\end{{aligned}}\n$$\n\n"


def generate_latex(worksheet: Worksheet) -> Iterator[str]:
    yield "% Needs \\usepackage{amsmath}\n"
    for index, step in enumerate(_iterate_steps(worksheet)):
        heading = f"\\noindent\\textbf{{{index + 1}. {escape_latex(step.title)}}} {escape_latex(step.note)}".strip()
        yield f"{heading}\n\\begin{{align*}}\n{_format_aligned(step)}\n\\end{{align*}}\n\n"


def _iterate_steps(worksheet: Worksheet) -> Iterator[WorksheetStep]:
    if len(worksheet) > MAX_STEPS:
        message = _("This has {count:,} steps, and {maximum:,} can be copied. Choose fewer rows or neurons.")
        raise LabError(message.format(count=len(worksheet), maximum=MAX_STEPS))
    return map(worksheet.build_step, range(len(worksheet)))


def _format_aligned(step: WorksheetStep) -> str:
    relations = [format_latex(parse_tex(step.relation)).strip(), "=", "="]
    lines = [f"&{relation} {format_latex(side)}" for relation, side in zip(relations, step.sides, strict=False)]
    return format_latex(step.symbol) + " " + " \\\\\n".join(lines)
