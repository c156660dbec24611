"""The formula of each traced quantity, filled with symbols or with numbers."""

from perceptron_lab.insight.calculation.expressions import Expression, build_number, parse_tex
from perceptron_lab.insight.calculation.symbols import Symbols
from perceptron_lab.insight.calculation.worksheet import build_sum
from perceptron_lab.network.activations import SOFTMAX
from perceptron_lab.network.layer import Parameter
from perceptron_lab.training.losses import MEAN_SQUARED_ERROR, SQUARED_ERROR, SUM_SQUARED_ERROR

# (loss, derivative) templates for K outputs, where $x is (y − t)².
SQUARED_ERRORS = {
    SQUARED_ERROR.name: (r"\frac{1}{2} $x", "$y − $t"),
    SUM_SQUARED_ERROR.name: ("$x", "2 · ($y − $t)"),
    MEAN_SQUARED_ERROR.name: (r"\frac{1}{$k} $x", r"\frac{2}{$k} ($y − $t)"),
}


def build_loss_formula(loss: str, sum_rows: bool, is_single_row: bool = False) -> Expression:
    """Return the formula of the squared-error `loss` over N rows and K outputs."""
    row = parse_tex(SQUARED_ERRORS[loss][0], k=parse_tex("K"), x=parse_tex("Σ_k (y_k − t_k)^2"))
    if is_single_row:
        return parse_tex("L = $x", x=row)
    return parse_tex("L = Σ_n $x" if sum_rows else r"L = \frac{1}{N} Σ_n $x", x=row)


def _build_product(first: Expression, second: Expression) -> Expression:
    return parse_tex("$p · $q", p=first, q=second)


class FormulaBuilder:
    """Builds formulas, with one `build_<kind>` method for each address kind but the optimizer's state variables."""

    def __init__(self, symbols: Symbols, has_numbers: bool, max_terms: int, row: int | None) -> None:
        self._symbols, self._has_numbers, self._max_terms, self._row = symbols, has_numbers, max_terms, row
        self._trace, self._settings = symbols.trace, symbols.trace.settings
        self._outputs = [unit.id for unit in self._trace.network.outputs]

    def build_formula(self, kind: str, subject: int | Parameter | None) -> Expression:
        if isinstance(subject, Parameter) and (variable := self._trace.optimizer.state.get(kind)):
            old = self._build_term("old_" + kind, subject)
            old = old if self._has_numbers else parse_tex("$x^'old'", x=old)
            return self._fill_optimizer_template(variable.formula, subject, old=old)
        formula: Expression = getattr(self, f"build_{kind}")(subject)
        return formula

    def _build_term(self, kind: str, subject: int | Parameter | None = None, row: int | None = None) -> Expression:
        build = self._symbols.build_operand if self._has_numbers else self._symbols
        return build(kind, subject, self._row if row is None else row)

    def _build_constant(self, symbol: str, value: float, decimals: int = 12) -> Expression:
        return build_number(value, decimals) if self._has_numbers else parse_tex(symbol)

    def _fill_template(self, template: str, unit: int, **parts: Expression) -> Expression:
        if self._trace.is_output(unit):
            parts |= {"t": self._build_term("target", unit), "k": self._build_constant("K", len(self._outputs))}
        output = self._build_term("output", unit)
        if self._trace.has_mask(unit):  # The activation's formulas refer to its value before dropout.
            output = self._build_term("activation", unit)
        return parse_tex(template, a=self._build_term("sum", unit), z=output, y=output, **parts)

    # Forward

    def build_sum(self, unit: int) -> Expression:
        def build_term(link: Parameter) -> Expression:
            weight = self._build_term("weight", link)
            return weight if link.source is None else _build_product(weight, self._build_term("output", link.source))

        parameters = self._trace.network.get_parameters(unit)
        return build_sum(parameters if self._trace.has_bias(unit) else parameters[:-1], build_term, self._max_terms)

    def build_output(self, unit: int) -> Expression:
        activation = self._trace.get_activation(unit)
        if activation is SOFTMAX:
            total = build_sum(self._outputs, lambda output_id: self._fill_template("e^$a", output_id), self._max_terms)
            return self._fill_template(activation.formulas[0], unit, total=total)
        return self._apply_mask(unit, self._fill_template(activation.formulas[0], unit))

    def _apply_mask(self, unit: int, formula: Expression) -> Expression:
        if not self._trace.has_mask(unit):
            return formula
        return parse_tex("$r · ($x)", r=self._build_term("mask", unit), x=formula)

    def build_output_loss(self, unit: int) -> Expression:
        square = self._fill_template("($y − $t)^2", unit)
        return self._fill_template(SQUARED_ERRORS[self._settings.loss][0], unit, x=square)

    def build_row_loss(self, _subject: None) -> Expression:
        outputs = self._outputs
        if self._trace.is_cross_entropy:
            is_softmax = self._trace.get_activation(outputs[0]) is SOFTMAX
            template = "$t · 'ln'($y)" + ("" if is_softmax else " + (1 − $t) · 'ln'(1 − $y)")
            total = build_sum(outputs, lambda unit: self._fill_template(template, unit), self._max_terms)
            return parse_tex("−($x)", x=total)
        if len(outputs) == 1:
            return self.build_output_loss(outputs[0])
        return build_sum(outputs, lambda unit: self._build_term("output_loss", unit), self._max_terms)

    def build_loss(self, _subject: None) -> Expression:
        terms = build_sum(self._trace.rows, lambda row: self._build_term("row_loss", None, row), self._max_terms)
        return self._reduce_rows(self._build_term("row_loss"), terms)

    def _reduce_rows(self, general: Expression, terms: Expression) -> Expression:
        if len(self._trace.rows) == 1:
            return terms
        if not self._has_numbers:
            return parse_tex(("" if self._settings.sum_rows else r"\frac{1}{N}") + "Σ_n $x", x=general)
        count = build_number(len(self._trace.rows), 0)
        return terms if self._settings.sum_rows else parse_tex(r"\frac{1}{$n} ($x)", n=count, x=terms)

    # Backward

    def build_error(self, unit: int) -> Expression:
        if self._trace.is_output(unit):
            return self._fill_template(SQUARED_ERRORS[self._settings.loss][1], unit)
        return build_sum(
            self._trace.get_links_from(unit),
            lambda link: _build_product(self._build_term("weight", link), self._build_term("delta", link.target)),
            self._max_terms,
        )

    def build_slope(self, unit: int) -> Expression:
        return self._apply_mask(unit, self._fill_template(self._trace.get_activation(unit).formulas[1], unit))

    def build_delta(self, unit: int) -> Expression:
        if self._trace.is_output(unit) and self._trace.loss_gives_deltas:
            return self._fill_template("$y − $t", unit)
        if self._trace.get_activation(unit) is SOFTMAX:
            total = build_sum(
                self._outputs,
                lambda k: _build_product(self._build_term("output", k), self._build_term("error", k)),
                self._max_terms,
            )
            return self._fill_template("$z · ($e − ($total))", unit, e=self._build_term("error", unit), total=total)
        return _build_product(self._build_term("error", unit), self._build_term("slope", unit))

    def build_gradient(self, parameter: Parameter) -> Expression:
        def build_term(row: int) -> Expression:
            delta, source = self._build_term("delta", parameter.target, row), parameter.source
            return delta if source is None else _build_product(delta, self._build_term("output", source, row))

        rows = self._trace.rows
        return self._reduce_rows(build_term(rows[0]), build_sum(rows, build_term, self._max_terms))

    # Update

    def build_penalised(self, parameter: Parameter) -> Expression:
        l1, l2, is_weight = self._settings.l1, self._settings.l2, parameter.source is not None
        if self._trace.network.is_frozen(parameter):
            return parse_tex("0")
        return parse_tex(
            "$g" + " + $one · 'sign'($w)" * bool(l1 and is_weight) + " + $two · $w" * bool(l2 and is_weight),
            g=self._build_term("gradient", parameter),
            w=self._build_term("weight", parameter),
            one=self._build_constant("λ_1", l1),
            two=self._build_constant("λ_2", l2),
        )

    def _build_total_gradient(self, parameter: Parameter) -> Expression:
        if self._trace.network.is_frozen(parameter):
            return parse_tex("0")
        return self._build_term("penalised" if self._settings.l1 or self._settings.l2 else "gradient", parameter)

    def _fill_optimizer_template(self, template: str, parameter: Parameter, **parts: Expression) -> Expression:
        optimizer = self._trace.optimizer
        parts |= {kind: self._build_term(kind, parameter) for kind in optimizer.state}
        for name, value in self._settings.hyperparameters.items():
            symbol = optimizer.hyperparameters[name][0]
            decimals = 2 if value < 1e-4 else 12  # 2 selects scientific form.
            parts[name.replace("_", "")] = self._build_constant(symbol, value, decimals)
        step = self._build_constant("s", self._trace.experiment.progress.step + 1)
        return parse_tex(template, g=self._build_total_gradient(parameter), s=step, **parts)

    def build_update(self, parameter: Parameter) -> Expression:
        weight = self._build_term("weight", parameter)
        if self._trace.network.is_frozen(parameter):
            return weight
        direction = self._fill_optimizer_template(self._trace.optimizer.direction, parameter, w=weight)
        rate = self._build_constant("η", self._trace.learning_rate)
        return parse_tex("$w − $rate · $x", w=weight, rate=rate, x=direction)

    def build_loss_after(self, _subject: None) -> Expression:
        return ()
