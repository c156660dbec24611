"""One weight's gradient for one row, as a sum over the paths from it to the loss."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import islice

from perceptron_lab.insight.calculation.expressions import Expression, build_number, join_terms, parse_tex
from perceptron_lab.insight.calculation.symbols import Symbols, build_derivative
from perceptron_lab.insight.calculation.update_worksheet import (
    UpdateWorksheet,
    add_row_prefix,
    format_label,
    format_subject,
)
from perceptron_lab.insight.calculation.worksheet import ALL_TERMS, WorksheetStep, build_sum
from perceptron_lab.insight.trace import Address
from perceptron_lab.network.activations import SOFTMAX
from perceptron_lab.network.layer import Parameter
from perceptron_lab.translation import _

MAX_PATHS = 200  # The path count grows exponentially with depth.
Path = tuple[Parameter, ...]


class ChainRuleWorksheet:
    def __init__(self, symbols: Symbols, parameter: Parameter, row: int) -> None:
        self.symbols, self.trace, self.parameter, self.row = symbols, symbols.trace, parameter, row
        self._get_links_from, self._reaches_output = cache(self.trace.get_links_from), cache(self._search_for_output)
        paths = list(islice(self._extend_path((parameter,)), MAX_PATHS + 1))
        self.paths, self._is_truncated = paths[:MAX_PATHS], len(paths) > MAX_PATHS
        self._gradient_index = self.trace.find_index(Address("gradient", parameter)) if symbols.is_batch else None

    def _search_for_output(self, unit: int) -> bool:
        return self.trace.is_output(unit) or any(self._reaches_output(x.target) for x in self._get_links_from(unit))

    def _extend_path(self, path: Path) -> Iterator[Path]:
        if self.trace.is_output(path[-1].target):
            yield path
        for link in self._get_links_from(path[-1].target):
            if self._reaches_output(link.target):
                yield from self._extend_path((*path, link))

    def _get_value(self, kind: str, unit: int) -> float:
        return self.trace.value(Address(kind, unit, self.row))

    @property
    def _input(self) -> float:
        return 1.0 if self.parameter.source is None else self._get_value("output", self.parameter.source)

    def _compute_factors(self, path: Path) -> list[tuple[tuple[str, int | Parameter], float]]:
        """Return (quantity, derivative of the previous quantity by it) along `path`, starting at the loss."""
        trace, last = self.trace, path[-1].target
        factors: list[tuple[tuple[str, int | Parameter], float]] = []
        if trace.loss_gives_deltas or trace.get_activation(last) is SOFTMAX:
            factors.append((("sum", last), self._get_value("delta", last)))
        else:
            factors.append((("output", last), self._get_value("error", last)))
            factors.append((("sum", last), self._get_value("slope", last)))
        for link, previous in zip(path[:0:-1], path[-2::-1], strict=True):
            factors.append((("output", previous.target), trace.network.get_value(link)))
            factors.append((("sum", previous.target), self._get_value("slope", previous.target)))
        return [*factors, (("weight", self.parameter), self._input)]

    def compute_product(self, path: Path) -> float:
        return math.prod(value for _quantity, value in self._compute_factors(path))

    def __len__(self) -> int:
        return len(self.paths) + 1 + (self._gradient_index is not None)

    def build_step(self, index: int, max_terms: int = ALL_TERMS) -> WorksheetStep:
        if index < len(self.paths):
            return self._build_path_step(index, max_terms)
        if index > len(self.paths) and self._gradient_index is not None:
            return UpdateWorksheet(self.symbols).build_step(self._gradient_index, max_terms)
        return self._build_total_step(max_terms)

    def _build_path_step(self, index: int, max_terms: int) -> WorksheetStep:
        symbols, path = self.symbols, self.paths[index]
        factors, product = self._compute_factors(path), self.compute_product(path)
        chain = [symbols.row_loss, *(symbols(*quantity) for quantity, _value in factors)]
        units = [unit for unit in (self.parameter.source, *(link.target for link in path)) if unit is not None]
        route = " → ".join(symbols.names[unit] for unit in units)

        def build_product(terms: list[Expression]) -> Expression:
            limit = 2 * max_terms
            return join_terms(terms if len(terms) <= limit else [*terms[: limit - 1], parse_tex("…"), terms[-1]], "·")

        return WorksheetStep(
            add_row_prefix(symbols, _("Path {number}: {route}").format(number=index + 1, route=route), self.row),
            _build_path_symbol(index),
            build_product(list(map(build_derivative, chain, chain[1:], strict=False))),
            build_product([symbols.build_factor(value) for _quantity, value in factors]),
            build_number(product, symbols.decimals),
            units=units,
            links=path,
            direction=-1,
            labels={self.parameter: format_label(symbols, "path", product)},
        )

    def _build_total_step(self, max_terms: int) -> WorksheetStep:
        symbols, parameter = self.symbols, self.parameter
        total = self._get_value("delta", parameter.target) * self._input
        products = [self.compute_product(path) for path in self.paths]
        note = "" if products else _("No path leads from here to an output.")
        if self._is_truncated:
            products.append(total - sum(products))
            note = _("The last term stands for all the paths after the first {maximum}.").format(maximum=MAX_PATHS)
        links = list({link for path in self.paths for link in path} | {parameter})
        title = _("All paths from {name}").format(name=format_subject(symbols, parameter))
        return WorksheetStep(
            add_row_prefix(symbols, title, self.row),
            build_derivative(symbols.row_loss, symbols("weight", parameter)),
            build_sum(range(len(products)), _build_path_symbol, max_terms),
            build_sum(products, symbols.build_factor, max_terms),
            build_number(total, symbols.decimals),
            note,
            units=[link.target for link in links],
            links=links,
            direction=-1,
            labels={parameter: format_label(symbols, "gradient", total)},
        )


def _build_path_symbol(index: int) -> Expression:
    return parse_tex(f"P_{index + 1}")
