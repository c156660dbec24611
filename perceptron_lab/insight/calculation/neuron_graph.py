"""The computational graph of one neuron on one row: each edge's value, and the derivative of the row's loss by it."""

from typing import NamedTuple

import numpy as np

from perceptron_lab.insight.calculation.expressions import Expression, add_scripts, build_name, parse_tex
from perceptron_lab.insight.calculation.symbols import Symbols
from perceptron_lab.insight.calculation.update_worksheet import add_row_prefix
from perceptron_lab.insight.calculation.worksheet import ALL_TERMS, WorksheetStep
from perceptron_lab.insight.trace import Address
from perceptron_lab.network.activations import SOFTMAX, sigmoid
from perceptron_lab.network.layer import Parameter
from perceptron_lab.translation import _


class Edge(NamedTuple):
    symbol: Expression
    value: float
    derivative: float | None = None  # None for a constant, such as a target.


class Term(NamedTuple):
    """A multiplication node. The derivative of `source` is the part that returns through this neuron."""

    link: Parameter
    source: Edge
    weight: Edge
    product: Edge


class Stage(NamedTuple):
    """A node after the multiplications, with the edge that leaves it."""

    kind: str  # "sum", "activation", "softmax", "dropout", "layers" or "loss".
    label: str
    output: Edge
    operand: Edge | None = None  # A second input.
    caption: str = ""  # Names the inputs that are not drawn.


class NeuronGraph:
    """The graph of `unit_id` on the data row `row`, with at most `max_terms` multiplications.

    It keeps `pinned_link` and the products of largest magnitude. `remainder` is the sum of the others.
    """

    def __init__(
        self, symbols: Symbols, unit_id: int, row: int, max_terms: int, pinned_link: Parameter | None = None
    ) -> None:
        self._symbols, self._trace, self._unit_id, self._row = symbols, symbols.trace, unit_id, row
        trace, network = self._trace, self._trace.network
        self.title = add_row_prefix(symbols, _("Graph of {name}").format(name=symbols.names[unit_id]), row)
        self._delta = delta = self._get_value("delta")
        *links, bias = network.get_parameters(unit_id)
        values = {link: (self._get_value("output", link.source), network.get_value(link)) for link in links}
        products = {link: source * weight for link, (source, weight) in values.items()}
        shown = set(sorted(links, key=lambda link: (link != pinned_link, -abs(products[link])))[:max_terms])
        self.terms = [self._build_term(link, *values[link]) for link in links if link in shown]
        self.omitted_count = len(links) - len(shown)
        total = sum(product for link, product in products.items() if link not in shown)
        self.remainder = Edge(parse_tex("Σ"), total, delta) if self.omitted_count else None
        has_bias = trace.has_bias(unit_id)
        self.bias = Edge(build_name(symbols.notation.bias), network.get_value(bias), delta) if has_bias else None
        self.stages = self._build_stages()

    def _get_value(self, kind: str, unit_id: int | None = None) -> float:
        return self._trace.value(Address(kind, self._unit_id if unit_id is None else unit_id, self._row))

    def _build_term(self, link: Parameter, source: float, weight: float) -> Term:
        assert link.source is not None
        name = build_name(self._symbols.names[link.source])
        return Term(
            link,
            Edge(name, source, self._delta * weight),
            Edge(add_scripts(parse_tex("w"), name), weight, self._delta * source),
            Edge((), source * weight, self._delta),
        )

    def _build_stages(self) -> list[Stage]:
        symbols, trace, unit_id, row = self._symbols, self._trace, self._unit_id, self._row
        notation, activation = symbols.notation, trace.get_activation(unit_id)
        output = Edge(build_name(notation.output), self._get_value("output"), self._compute_error())
        stages = [Stage("sum", "+", Edge(build_name(notation.sum), self._get_value("sum"), self._delta))]
        if activation is SOFTMAX:
            stages.append(Stage("softmax", _(activation.title), output, caption=_("with the other sums")))
        elif trace.has_mask(unit_id):
            mask = trace.get_mask(unit_id, row)
            unmasked = Edge((), self._get_value("activation"), mask * self._get_value("error"))
            stages.append(Stage("activation", _(activation.title), unmasked))
            stages.append(Stage("dropout", "×", output, Edge(parse_tex("r"), mask)))
        else:
            stages.append(Stage("activation", _(activation.title), output))
        loss = Edge(symbols.row_loss, trace.value(Address("row_loss", None, row)), 1.0)
        if not trace.is_output(unit_id):
            names = [symbols.names[link.target] for link in trace.get_links_from(unit_id)]
            shown_names = ", ".join(names if len(names) == 1 or len("".join(names)) <= 12 else [names[0], "…"])
            caption = _("through {names}").format(names=shown_names) if names else _("not linked")
            return [*stages, Stage("layers", _("Loss"), loss, caption=caption)]
        target = Edge(build_name(notation.target), trace.get_target(unit_id, row))
        caption = _("with the other outputs") if len(trace.network.outputs) > 1 else ""
        return [*stages, Stage("loss", _("Loss"), loss, target, caption)]

    def _compute_error(self) -> float:
        """Return ∂ℓ/∂z. With cross-entropy the backward pass skips it at the outputs, so it is derived here."""
        trace, unit_id = self._trace, self._unit_id
        if not (trace.is_cross_entropy and trace.is_output(unit_id)):
            return self._get_value("error")
        target = trace.get_target(unit_id, self._row)
        terms = [(-target, self._get_value("output"))]
        if trace.get_activation(unit_id) is not SOFTMAX:  # sigmoid(−a) is 1 − z without cancellation.
            terms.append((1 - target, float(sigmoid(-self._get_value("sum")))))
        with np.errstate(all="ignore"):
            return float(sum(np.divide(factor, probability) for factor, probability in terms if factor))

    @property
    def edges(self) -> list[Edge]:
        """Every edge, in the order of the forward pass."""
        edges = [edge for term in self.terms for edge in (term.source, term.weight, term.product)]
        later = (edge for stage in self.stages for edge in (stage.operand, stage.output))
        return [*edges, *filter(None, (self.remainder, self.bias, *later))]


class GraphWorksheet:
    """A step for each neuron, which highlights it and its links."""

    def __init__(self, symbols: Symbols) -> None:
        self.symbols, self.unit_ids = symbols, [unit.id for unit in symbols.trace.network.neurons]

    def __len__(self) -> int:
        return len(self.unit_ids)

    def build_step(self, index: int, max_terms: int = ALL_TERMS) -> WorksheetStep:
        unit_id = self.unit_ids[index]
        links = self.symbols.trace.network.get_parameters(unit_id)
        return WorksheetStep(self.symbols.names[unit_id], (), units=[unit_id], links=links)
