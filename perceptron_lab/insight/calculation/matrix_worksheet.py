"""The worksheet of one update in matrix form: a row per data row, and a column per unit."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from perceptron_lab.insight.calculation.expressions import (
    Expression,
    Matrix,
    add_scripts,
    build_name,
    build_number,
    parse_tex,
)
from perceptron_lab.insight.calculation.formulas import SQUARED_ERRORS
from perceptron_lab.insight.calculation.symbols import Symbols, build_derivative
from perceptron_lab.insight.calculation.update_worksheet import UpdateWorksheet
from perceptron_lab.insight.calculation.worksheet import ALL_TERMS, WorksheetStep
from perceptron_lab.insight.trace import Address
from perceptron_lab.network.activations import SOFTMAX
from perceptron_lab.translation import _

MAX_SIZE = 16  # The rows or columns that are written out. Larger matrices are elided.
_MAX_HIGHLIGHTED_LINKS = 400


class Operand(NamedTuple):
    """A named matrix whose entries are read on demand."""

    symbol: Expression
    shape: tuple[int, int]
    get_entry: Callable[[int, int], float]
    kind: str = ""  # The address kind, which selects the number format.

    def transpose(self) -> Operand:
        symbol = parse_tex("$x^'T'", x=self.symbol)
        return Operand(symbol, (self.shape[1], self.shape[0]), lambda row, column: self.get_entry(column, row))


class Constant(NamedTuple):
    symbol: Expression
    number: Expression


@dataclass(frozen=True)
class Equation:
    """`result` = `template`, a `parse_tex` template of `operands`."""

    title: str
    layer_number: int  # From 1.
    result: Operand
    template: str
    operands: Mapping[str, Operand | Constant] = field(default_factory=dict)
    note: str = ""
    direction: int = 0  # Along the layer's links, which are highlighted unless it is 0.
    has_substitution: bool = True


def select_indices(count: int, max_count: int) -> list[int | None]:
    """Return at most `max_count` of `count` indices, with None in place of those that are left out."""
    if count <= max_count + (max_count > 1):  # An ellipsis takes as much room as one entry.
        return list(range(count))
    return [*range(max(1, max_count - 1)), None, *[count - 1] * (max_count > 1)]


class MatrixWorksheet:
    def __init__(self, symbols: Symbols) -> None:
        self.symbols, self.trace, self._network = symbols, symbols.trace, symbols.trace.network
        self._last = len(self._network.layers)
        numbers = range(1, self._last + 1)
        trained = list(numbers if self.trace.optimizer.trains_hidden_layers else numbers[-1:])[::-1]
        sections: dict[str, list[Equation | Address]] = {
            _("Forward pass"): [step for k in numbers for step in self._generate_forward(k)],
            _("Loss"): list(self._generate_loss()),
            _("Backward pass"): [step for k in trained for step in self._generate_backward(k)],
            _("Updates"): [step for k in trained for bias in (False, True) for step in self._generate_update(k, bias)],
        }
        self.steps: list[Equation | Address] = []  # An address is a scalar step.
        self.section_starts: dict[str, int] = {}
        for title, steps in sections.items():
            self.section_starts[title] = len(self.steps)
            self.steps += steps
        self.steps.append(Address("loss_after"))
        self.outline = MatrixOutline(self)

    def __len__(self) -> int:
        return len(self.steps)

    def find_layer_step(self, unit_id: int) -> int:
        """Return the index of the first step of the layer that has `unit_id`."""
        number = max(1, self._network.locations[unit_id][0])
        return next(
            i for i, step in enumerate(self.steps) if isinstance(step, Equation) and step.layer_number == number
        )

    def build_step(self, index: int, max_terms: int = ALL_TERMS) -> WorksheetStep:
        equation = self.steps[index]
        if isinstance(equation, Address):
            return UpdateWorksheet(self.symbols).build_step(self.trace.find_index(equation) or 0, max_terms)
        layer, size = self._network.layers[equation.layer_number - 1], min(max_terms, MAX_SIZE)
        numbers = {
            name: self._build_matrix(operand, size) if isinstance(operand, Operand) else operand.number
            for name, operand in equation.operands.items()
            if equation.has_substitution
        }
        has_links = equation.direction and layer.values.size <= _MAX_HIGHLIGHTED_LINKS
        return WorksheetStep(
            _("Layer {number}: {title}").format(
                number=equation.layer_number, title=equation.title[:1].lower() + equation.title[1:]
            ),
            equation.result.symbol,
            parse_tex(equation.template, **{name: operand.symbol for name, operand in equation.operands.items()}),
            parse_tex(equation.template, **numbers) if equation.has_substitution else (),
            self._build_matrix(equation.result, size),
            equation.note,
            units=[unit.id for unit in layer.units],
            links=[link for unit in layer.units for link in self._network.get_parameters(unit.id)] if has_links else (),
            direction=equation.direction,
        )

    def _build_matrix(self, operand: Operand, size: int) -> Expression:
        def build_entry(row: int | None, column: int | None) -> Expression:
            if row is None or column is None:
                return parse_tex("⋯" if row is not None else "⋮" if column is not None else "⋱")
            return self.symbols.build_value(operand.kind, operand.get_entry(row, column))

        rows, columns = (select_indices(count, size) for count in operand.shape)
        entries = tuple(tuple(build_entry(row, column) for column in columns) for row in rows)
        return (Matrix(entries, operand.symbol, operand.shape),)

    # Operands

    def _build_symbol(self, letter: str, k: int) -> Expression:
        return add_scripts(build_name(letter), superscript=parse_tex(f"({k})"))

    def _get_unit_ids(self, k: int) -> list[int]:
        return [unit.id for unit in self._network.layer_units[k]]

    def _get_source_ids(self, k: int) -> list[int]:
        layer = self._network.layers[k - 1]
        return [unit.id for unit in self._network.units[layer.first_source : layer.first_source + len(layer.weights)]]

    def _read_units(self, symbol: Expression, unit_ids: Sequence[int], read: Callable[[int, int], float]) -> Operand:
        rows = self.trace.rows
        return Operand(symbol, (len(rows), len(unit_ids)), lambda row, column: read(unit_ids[column], rows[row]))

    def _read_kind(self, kind: str, unit_id: int, row: int) -> float:
        return self.trace.value(Address(kind, unit_id, row))

    def _read_layer(self, kind: str, k: int) -> Operand:
        """Return the "sum", "output", "slope", "error" or "delta" of layer `k`."""
        notation, unit_ids = self.symbols.notation, self._get_unit_ids(k)
        a, z = (self._build_symbol(letter.upper(), k) for letter in (notation.sum, notation.output))
        mask = "$r ⊙" * self.trace.has_mask(unit_ids[0])
        symbol = {
            "sum": a,
            "output": z if k else parse_tex("X"),
            "slope": parse_tex(mask + "$f′($a)", f=build_name(notation.activation), a=a, r=self._build_symbol("R", k)),
            "error": self._build_symbol("E", k),
            "delta": self._build_symbol("δ", k),
        }[kind]
        return self._read_units(symbol, unit_ids, partial(self._read_kind, kind))

    def _read_sources(self, k: int) -> Operand:
        if (source_ids := self._get_source_ids(k)) == self._get_unit_ids(k - 1):
            return self._read_layer("output", k - 1)
        return self._read_units(self._build_symbol("X", k), source_ids, partial(self._read_kind, "output"))

    def _read_targets(self) -> Operand:
        symbol = build_name(self.symbols.notation.target.upper())
        return self._read_units(symbol, self._get_unit_ids(self._last), self.trace.get_target)

    def _read_parameters(self, kind: str, k: int, is_bias: bool) -> Operand:
        """Return the weights or biases of layer `k` for "weight", "trainable", "old_<kind>" or an address kind."""
        trace, layer, layout = self.trace, self._network.layers[k - 1], self._network.layout.layers[k - 1]
        first_row = len(layer.weights) if is_bias else 0

        def get_entry(row: int, column: int) -> float:
            cell, offset = (first_row + row, column), layout.offset + (first_row + row) * layout.stride + column
            if kind == "gradient":
                return float(trace.gradient[offset])
            if not layer.present[cell]:
                return 0.0
            if kind in ("weight", "trainable"):
                return float(layer.values[cell] if kind == "weight" else not layer.frozen[cell])
            if kind == "direction":
                change = layer.values[cell] - trace.value(Address("update", trace.get_parameter(offset)))
                return float(change / trace.learning_rate) if change else 0.0
            if kind.startswith("old_"):
                return trace.get_optimizer_state(kind.removeprefix("old_"), trace.get_parameter(offset))
            return trace.value(Address(kind, trace.get_parameter(offset)))

        name = self.symbols.notation.bias.upper() if is_bias else "W"
        symbol = weight = self._build_symbol(name, k)
        letters = self.symbols.optimizer_letters | {"trainable": "U", "direction": "D"}
        if kind == "gradient":
            symbol = build_derivative(parse_tex("L"), weight)
        elif kind == "update":
            symbol = add_scripts(weight, build_name("new"))
        elif kind != "weight":
            symbol = add_scripts(self._build_symbol(letters[kind.removeprefix("old_")].upper(), k), build_name(name))
            symbol = add_scripts(symbol, build_name("old")) if kind.startswith("old_") else symbol
        return Operand(symbol, (1 if is_bias else len(layer.weights), len(layer.units)), get_entry, kind)

    def _read_shared_weights(self, k: int, later: int) -> Operand:
        """Return the weights from layer `k` to the layer `later`, with zeros for units outside its sources."""
        layer, start = self._network.layers[later - 1], self._network.layout.layers[k - 1].start
        weights = self._read_parameters("weight", later, False)
        if self._get_source_ids(later) == self._get_unit_ids(k):
            return weights

        def get_entry(row: int, column: int) -> float:
            return weights.get_entry(index, column) if (index := start + row - layer.first_source) >= 0 else 0.0

        shape = len(self._network.layer_units[k]), len(layer.units)
        return Operand(parse_tex(f"W^{{({k}→{later})}}"), shape, get_entry)

    def _build_constant(self, symbol: str, value: float) -> Constant:
        return Constant(parse_tex(symbol), build_number(value, 2 if value < 1e-4 else 6))

    # Steps

    def _generate_forward(self, k: int) -> Iterator[Equation]:
        source_ids, unit_ids, names = self._get_source_ids(k), self._get_unit_ids(k), self.symbols.names
        weights, biases = (self._read_parameters("weight", k, is_bias) for is_bias in (False, True))
        note, sums = "", self._read_layer("sum", k)
        if source_ids and source_ids != self._get_unit_ids(k - 1):
            note = _("X has a column for each unit from {first} to {last}. An absent link is 0.")
            note = note.format(first=names[source_ids[0]], last=names[source_ids[-1]])
        operands: dict[str, Operand | Constant] = {"x": self._read_sources(k), "w": weights, "b": biases}
        yield Equation(_("weighted sums"), k, sums, "$x · $w + $b", operands, note, direction=1)
        f = build_name(self.symbols.notation.activation)
        operands, template = {"f": Constant(f, f), "a": sums}, "$f($a)"
        titles = list(dict.fromkeys(_(self.trace.get_activation(unit_id).title) for unit_id in unit_ids))
        if self.trace.has_mask(unit_ids[0]):
            operands["r"] = self._read_units(self._build_symbol("R", k), unit_ids, self.trace.get_mask)
            template = "$r ⊙ $f($a)"
            titles.append(_("R is the dropout mask"))
        yield Equation(_("outputs"), k, self._read_layer("output", k), template, operands, ", ".join(titles))

    def _get_output_operands(self) -> dict[str, Operand | Constant]:
        count = self._build_constant("K", len(self._network.outputs))
        return {"y": self._read_layer("output", self._last), "t": self._read_targets(), "k": count}

    @property
    def _is_softmax(self) -> bool:
        return self.trace.get_activation(self._network.outputs[0].id) is SOFTMAX

    def _generate_loss(self) -> Iterator[Equation | Address]:
        trace, operands = self.trace, self._get_output_operands()
        if not trace.is_cross_entropy:
            template = SQUARED_ERRORS[trace.settings.loss][0].replace("$x", "Σ_k ($y − $t)^2")
        else:
            template = "−Σ_k ($t ⊙ 'ln'($y)" + (")" if self._is_softmax else " + (1 − $t) ⊙ 'ln'(1 − $y))")
        losses = self._read_units(
            self.symbols.row_loss, [0], lambda _id, row: trace.value(Address("row_loss", row=row))
        )
        yield Equation(_("loss of each row"), self._last, losses, template, operands, _("Σ adds along each row."))
        if self.symbols.is_batch:
            yield Address("loss")

    def _generate_backward(self, k: int) -> Iterator[Equation]:
        errors, deltas, is_last = self._read_layer("error", k), self._read_layer("delta", k), k == self._last
        if is_last and self.trace.loss_gives_deltas:
            note = _("The perceptron rule leaves the slope out.")
            note = _("With cross-entropy the slope cancels.") if self.trace.is_cross_entropy else note
            yield Equation(_("deltas"), k, deltas, "$y − $t", self._get_output_operands(), note)
        else:
            note = _("E is the derivative of each row's loss by the outputs.")
            yield Equation(_("errors"), k, errors, *self._build_error_formula(k), note)
            operands: dict[str, Operand | Constant] = {"e": errors, "s": self._read_layer("slope", k)}
            template = "$e ⊙ $s"
            if is_last and self._is_softmax:
                template, operands = "$y ⊙ ($e − Σ_k ($y ⊙ $e))", {"e": errors, "y": self._read_layer("output", k)}
            yield Equation(_("deltas"), k, deltas, template, operands, _("⊙ multiplies entry by entry."))
        row_count = len(self.trace.rows)
        mean = r"\frac{1}{$n}" if self.trace.row_weight != 1 else ""
        operands = {"x": self._read_sources(k).transpose(), "d": deltas, "n": self._build_constant("N", row_count)}
        if self._get_source_ids(k):
            gradients = self._read_parameters("gradient", k, False)
            yield Equation(_("weight gradients"), k, gradients, mean + " $x · $d", operands, direction=-1)
        gradients = self._read_parameters("gradient", k, True)
        yield Equation(_("bias gradients"), k, gradients, mean + " Σ_n $d", operands, _("Σ adds down each column."))

    def _build_error_formula(self, k: int) -> tuple[str, dict[str, Operand | Constant]]:
        if k == self._last:
            return SQUARED_ERRORS[self.trace.settings.loss][1], self._get_output_operands()
        terms, operands = [], dict[str, Operand | Constant]()
        for later, layer in enumerate(self._network.layers[k:], start=k + 1):
            if layer.first_source < self._network.layout.layers[k].start:
                terms.append(f"$d{later} · $w{later}")
                operands[f"d{later}"] = self._read_layer("delta", later)
                operands[f"w{later}"] = self._read_shared_weights(k, later).transpose()
        return " + ".join(terms) or "0", operands

    def _generate_update(self, k: int, is_bias: bool) -> Iterator[Equation]:
        layer, settings, optimizer = self._network.layers[k - 1], self.trace.settings, self.trace.optimizer
        trainable_mask = (layer.present & ~layer.frozen)[slice(-1, None) if is_bias else slice(-1)]
        if not trainable_mask.any():
            return
        read = partial(self._read_parameters, k=k, is_bias=is_bias)
        name = _("the biases") if is_bias else _("the weights")
        operands: dict[str, Operand | Constant] = {
            **{kind: read(kind) for kind in optimizer.state},
            **{
                key.replace("_", ""): self._build_constant(optimizer.hyperparameters[key][0], value)
                for key, value in settings.hyperparameters.items()
            },
            "w": read("weight"),
            "g": read("gradient"),
            "u": read("trainable"),
            "s": self._build_constant("s", self.trace.experiment.progress.step + 1),
            "one": self._build_constant("λ_1", settings.l1),
            "two": self._build_constant("λ_2", settings.l2),
            "rate": self._build_constant("η", self.trace.learning_rate),
        }
        is_masked = not trainable_mask.all()
        note = _("U is 0 where a value is frozen or absent, and otherwise 1.") if is_masked else ""
        mask_template = "$u ⊙ ({})" if is_masked else "{}"
        gradient = (
            "$g" if is_bias else "$g" + " + $one · 'sign'($w)" * bool(settings.l1) + " + $two · $w" * bool(settings.l2)
        )
        if is_masked or gradient != "$g":
            template = mask_template.format(gradient).replace("($g)", "$g")
            yield Equation(
                _("total gradient of {name}").format(name=name), k, read("penalised"), template, operands, note
            )
            operands = operands | {"g": read("penalised")}
        for kind, variable in optimizer.state.items():
            title = _(variable.title).format(name=name)
            yield Equation(title, k, read(kind), variable.formula, operands | {"old": read("old_" + kind)})
        direction = optimizer.direction
        if optimizer.state and (is_masked or not direction[1:].isalpha()):  # A fraction of matrices is too tall.
            title, template = _("direction of {name}").format(name=name), mask_template.format(direction)
            note = " ".join([_("Entry by entry."), note]).strip()
            yield Equation(title, k, read("direction"), template, operands, note, has_substitution=False)
            direction, operands = "$d", operands | {"d": read("direction")}
        title = _("update {name}").format(name=name)
        yield Equation(title, k, read("update"), f"$w − $rate · {direction}", operands)


class MatrixOutline:
    """The steps of `worksheet` with each result's shape in place of the numbers, for a list."""

    def __init__(self, worksheet: MatrixWorksheet) -> None:
        self._worksheet = worksheet

    def __len__(self) -> int:
        return len(self._worksheet)

    def build_step(self, index: int, max_terms: int = ALL_TERMS) -> WorksheetStep:
        equation = self._worksheet.steps[index]
        if isinstance(equation, Address):
            return self._worksheet.build_step(index, max_terms)
        step, shape = self._worksheet.build_step(index, 1), "{:,} × {:,}".format(*equation.result.shape)
        return replace(step, substitution=(), result=step.formula, note=shape)
