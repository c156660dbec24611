from perceptron_lab.insight.calculation.expressions import Expression, add_scripts, build_name, build_number, parse_tex
from perceptron_lab.insight.calculation.notation import Notation
from perceptron_lab.insight.trace import Address, Trace
from perceptron_lab.network.layer import Parameter


class Symbols:
    """A call returns the symbol of an address kind, "weight", "target", "mask", "activation" or "old_<kind>"."""

    def __init__(self, trace: Trace, notation: Notation, decimals: int) -> None:
        self.trace, self.notation, self.decimals = trace, notation, decimals
        self.names = trace.experiment.names
        self.optimizer_letters = {"penalised": "g"} | {
            kind: state.symbol for kind, state in trace.optimizer.state.items()
        }
        self.is_batch = len(trace.rows) > 1
        self.row_loss = parse_tex("ℓ" if self.is_batch else "L")

    def __call__(self, kind: str, subject: int | Parameter | None = None, row: int | None = None) -> Expression:
        if isinstance(subject, Parameter):
            return self._build_parameter_symbol(kind.removeprefix("old_"), subject)
        if subject is None:
            return {"row_loss": self.row_loss, "loss": parse_tex("L"), "loss_after": parse_tex("L^'new'")}[kind]
        unit, notation = build_name(self.names[subject]), self.notation
        if kind == "output" and self.trace.network.locations[subject][0] == 0:
            return unit
        if kind == "error":
            return build_derivative(self.row_loss, self("output", subject))
        if kind in ("slope", "activation"):
            template = "$f_$j($a)" if kind == "activation" else "r_$j " * self.trace.has_mask(subject) + "$f′_$j($a)"
            return parse_tex(template, f=build_name(notation.activation), j=unit, a=self("sum", subject))
        if kind == "output_loss":
            return add_scripts(self.row_loss, unit)
        letters = {"sum": notation.sum, "output": notation.output, "target": notation.target, "delta": "δ", "mask": "r"}
        return add_scripts(build_name(letters[kind]), unit)

    def _build_parameter_symbol(self, kind: str, parameter: Parameter) -> Expression:
        index, letter = build_name(self.names[parameter.target]), self.notation.bias
        if parameter.source is not None:
            index, letter = parse_tex("$i→$j", i=build_name(self.names[parameter.source]), j=index), "w"
        weight = add_scripts(build_name(letter), index)
        if kind == "gradient":
            return build_derivative(parse_tex("L"), weight)
        if kind in ("weight", "update"):
            return weight if kind == "weight" else parse_tex("$w^'new'", w=weight)
        return add_scripts(build_name(self.optimizer_letters[kind]), index)

    def build_operand(self, kind: str, subject: int | Parameter | None = None, row: int | None = None) -> Expression:
        """Build the numeric value that replaces the symbol in a formula."""
        if isinstance(subject, Parameter) and kind == "weight":
            return self.build_factor(self.trace.network.get_value(subject))
        if isinstance(subject, Parameter) and kind.startswith("old_"):
            return self.build_value(kind, self.trace.get_optimizer_state(kind.removeprefix("old_"), subject), True)
        if isinstance(subject, int) and kind == "target":
            return self.build_factor(self.trace.get_target(subject, row))
        if isinstance(subject, int) and kind == "mask":
            return self.build_factor(self.trace.get_mask(subject, row))
        return self.build_value(kind, self.trace.value(Address(kind, subject, row)), True)

    def build_value(self, kind: str, value: float, parenthesize: bool = False) -> Expression:
        """Build `value`. An adaptive optimizer's state keeps significant digits, because the update divides by it."""
        keep_digits = self.trace.optimizer.is_adaptive and kind.removeprefix("old_") in self.trace.optimizer.state
        return build_number(value, self.decimals, parenthesize, keep_digits)

    def build_factor(self, value: float) -> Expression:
        return build_number(value, self.decimals, parenthesize=True)


def build_derivative(dependent: Expression, variable: Expression) -> Expression:
    return parse_tex(r"\frac{∂$y}{∂$x}", y=dependent, x=variable)
