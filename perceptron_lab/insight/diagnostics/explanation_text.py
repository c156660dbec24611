"""An `Explanation` as tables of text, for the window and the command line."""

from collections.abc import Sequence
from typing import NamedTuple

from perceptron_lab.experiment.metrics import Metric
from perceptron_lab.insight.diagnostics.explanation import Explanation, Value
from perceptron_lab.numerals import format_fixed, format_significant
from perceptron_lab.translation import _


class Bar(NamedTuple):
    text: str
    fraction: float  # Of the cell's width.

    def __str__(self) -> str:
        return self.text


class Section(NamedTuple):
    caption: str
    headers: Sequence[str]
    rows: Sequence[Sequence[Value | Bar]]


def format_cell(value: Value | Bar) -> str:
    return "–" if value is None else format_significant(value, 7) if isinstance(value, float) else str(value)


def build_sections(explanation: Explanation) -> dict[str, Section]:
    """Return the "score", "classes", "inputs" and "mistakes" sections. Regression has no "classes"."""
    is_regression, metric = explanation.metric == "r2", Metric(explanation.split, explanation.metric, "")

    def build_bar(value: float | None) -> Bar | None:
        return None if value is None else Bar(metric.format_value(value), value)

    template = _("On {count:,} test rows") if explanation.split == "test" else _("On {count:,} training rows")
    scope, metric_name = template.format(count=explanation.row_count), "R²" if is_regression else _("Accuracy")
    scores = [
        (_("This network"), build_bar(explanation.score)),
        (_("Linear regression") if is_regression else _("Logistic regression"), build_bar(explanation.linear_score)),
        (
            _("Always the mean") if is_regression else _("Always the commonest class"),
            build_bar(explanation.baseline_score),
        ),
    ]
    sections = {"score": Section(scope, (_("Model"), metric_name), scores)}
    if not is_regression:
        headers = _("Class"), _("Precision"), _("Recall"), _("Rows")
        rows = [(c.label, build_bar(c.precision), build_bar(c.recall), f"{c.row_count:,}") for c in explanation.classes]
        sections["classes"] = Section(scope, headers, rows)
    return sections | {
        "inputs": _build_importances(explanation, scope),
        "mistakes": _build_mistakes(explanation, scope),
    }


def _build_importances(explanation: Explanation, scope: str) -> Section:
    factor, decimals, unit = (1, 3, "") if explanation.metric == "r2" else (100, 1, "%")
    largest = max(explanation.importances[0].mean, 1e-9)
    rows = []
    for item in explanation.importances:
        mean, std = (format_fixed(factor * value, decimals) + unit for value in (item.mean, item.std))
        rows.append((item.column, Bar(f"{mean} ± {std}", item.mean / largest)))
    header = _("R² lost when shuffled") if explanation.metric == "r2" else _("Accuracy lost when shuffled")
    return Section(_("Permutation importance. {scope}").format(scope=scope), (_("Input"), header), rows)


def _build_mistakes(explanation: Explanation, scope: str) -> Section:
    mistakes, count = explanation.mistakes, explanation.mistake_count
    template = _("{scope}: the largest errors") if count is None else _("{scope}: {count:,} wrong, the worst first")
    headers = [_("Data row"), _("Target"), _("Prediction"), *(mistakes[0].inputs if mistakes else ())]
    rows = [(str(item.index + 1), item.target, item.prediction, *item.inputs.values()) for item in mistakes]
    return Section(template.format(scope=scope, count=count), headers, rows)
