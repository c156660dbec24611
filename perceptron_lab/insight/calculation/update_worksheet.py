"""The worksheet of one update: forward pass, backward pass, gradients and new parameters."""

from perceptron_lab.insight.calculation.expressions import build_name, format_plain, format_quantity, parse_tex
from perceptron_lab.insight.calculation.formulas import FormulaBuilder
from perceptron_lab.insight.calculation.symbols import Symbols
from perceptron_lab.insight.calculation.worksheet import ALL_TERMS, WorksheetStep
from perceptron_lab.insight.trace import Address
from perceptron_lab.network.activations import SOFTMAX
from perceptron_lab.network.layer import Parameter
from perceptron_lab.numerals import format_significant
from perceptron_lab.translation import N_, _

_TITLES = {
    "sum": N_("Sum into {name}"),
    "output": N_("Output of {name}"),
    "output_loss": N_("Loss at {name}"),
    "row_loss": N_("Loss"),
    "loss": N_("Loss of all the rows"),
    "error": N_("Error reaching {name}"),
    "slope": N_("Slope of {name}"),
    "delta": N_("Delta of {name}"),
    "gradient": N_("Gradient of {name}"),
    "penalised": N_("Gradient and penalty of {name}"),
    "update": N_("Update {name}"),
    "loss_after": N_("Loss after the update"),
}
_LABELS = {
    "output_loss": N_("loss {value}"),
    "error": N_("error {value}"),
    "slope": N_("slope {value}"),
    "gradient": N_("gradient {value}"),
    "path": N_("path {value}"),
    "update": N_("new {value}"),
}
_DIRECTIONS = {"sum": 1, "output": 1, "error": -1, "delta": -1, "gradient": -1}


def format_subject(symbols: Symbols, subject: int | Parameter | None) -> str:
    """Return the display name of `subject`: a unit, a link or a bias."""
    names = symbols.names
    if not isinstance(subject, Parameter):
        return "" if subject is None else names[subject]
    if subject.source is None:
        return _("the bias of {name}").format(name=names[subject.target])
    return f"{names[subject.source]} → {names[subject.target]}"


def format_label(symbols: Symbols, kind: str, value: float) -> str:
    """Return a short diagram label for `value`, prefixed by `kind` to distinguish it from a weight."""
    text = format_significant(value, 4 if kind == "update" else 3)
    if kind in _LABELS:
        return _(_LABELS[kind]).format(value=text)
    letters = {"sum": symbols.notation.sum, "output": symbols.notation.output, "delta": "δ"}
    return f"{letters.get(kind) or symbols.optimizer_letters[kind]} = {text}"


def add_row_prefix(symbols: Symbols, title: str, row: int | None) -> str:
    if row is None or len(symbols.trace.experiment.data) == 1:
        return title
    return _("Row {row}: {title}").format(row=row + 1, title=title)


class UpdateWorksheet:
    def __init__(self, symbols: Symbols) -> None:
        self.symbols, self.trace = symbols, symbols.trace

    def __len__(self) -> int:
        return len(self.trace)

    def build_step(self, index: int, max_terms: int = ALL_TERMS) -> WorksheetStep:
        symbols, address = self.symbols, self.trace.get_address(index)
        kind, subject, row = address
        formula, substitution = (
            FormulaBuilder(symbols, has_numbers, max_terms, row).build_formula(kind, subject)
            for has_numbers in (False, True)
        )
        if kind == "output" and isinstance(subject, int) and self.trace.get_activation(subject) is not SOFTMAX:
            f, unit = build_name(symbols.notation.activation), build_name(symbols.names[subject])
            template = "r_$j " * self.trace.has_mask(subject) + "$f_$j($a) = $x"
            formula = parse_tex(template, f=f, j=unit, a=symbols("sum", subject), x=formula)
        value = self.trace.value(address)
        result = symbols.build_value(kind, value)
        units, links = self._find_highlights(address)
        title = _TITLES.get(kind) or self.trace.optimizer.state[kind].title
        return WorksheetStep(
            add_row_prefix(symbols, _(title).format(name=format_subject(symbols, subject)), row),
            symbols(kind, subject),
            formula,
            () if format_plain(substitution).strip("()") == format_plain(result) else substitution,
            result,
            self._format_note(address),
            units=units,
            links=links,
            direction=_DIRECTIONS.get(kind, 0),
            labels={} if subject is None else {subject: format_label(symbols, kind, value)},
        )

    def _find_highlights(self, address: Address) -> tuple[list[int], list[Parameter]]:
        kind, subject, _row = address
        if isinstance(subject, Parameter):
            return [unit for unit in subject if unit is not None], [subject]
        if subject is None:
            return [unit.id for unit in self.trace.network.outputs], []
        if kind == "sum":
            return [subject], self.trace.network.get_parameters(subject)
        return [subject], self.trace.get_links_from(subject) if kind in ("error", "delta") else []

    def _format_note(self, address: Address) -> str:
        (kind, subject, row), trace = address, self.trace
        if kind == "loss_after":
            before = format_quantity(trace.loss, self.symbols.decimals)
            return _("It was {loss}. Apply takes this step.").format(loss=before)
        if isinstance(subject, Parameter):
            if trace.network.is_frozen(subject):
                return _("Frozen, so it stays.")
            if kind == "update" and trace.learning_rate != trace.settings.learning_rate:
                rate = format_significant(trace.learning_rate)
                return _("The schedule sets the learning rate to {rate} in this epoch.").format(rate=rate)
            is_rule = trace.settings.is_perceptron and kind == "gradient"
            return _("The perceptron rule uses this in place of a true gradient.") if is_rule else ""
        if subject is None:
            return ""
        if kind == "delta" and trace.is_output(subject) and trace.loss_gives_deltas:
            if trace.is_cross_entropy:
                return _("With cross-entropy the slope cancels.")
            return _("The perceptron rule leaves the slope out.")
        if kind in ("output", "slope") and trace.has_mask(subject):
            is_kept = trace.get_mask(subject, row) > 0
            return _("Kept by dropout: r = 1 / (1 − p).") if is_kept else _("Dropped for this row: r = 0.")
        return _(trace.get_activation(subject).title) if kind in ("output", "slope") else ""
