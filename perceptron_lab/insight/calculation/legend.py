"""The worksheet that defines each symbol."""

from perceptron_lab.insight.calculation.expressions import build_name, parse_tex
from perceptron_lab.insight.calculation.symbols import Symbols
from perceptron_lab.insight.calculation.worksheet import ALL_TERMS, WorksheetStep
from perceptron_lab.translation import _


class Legend:
    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        notation, settings = symbols.notation, symbols.trace.settings
        definitions = {
            "w_{ij} = w_{i→j}": _("The weight on the link from unit i to unit j"),
            "$b_j": _("The bias of neuron j"),
            "$a_j": _("The weighted sum into neuron j"),
            "$f_j": _("The activation of neuron j"),
            "$f′_j": _("The slope of that activation"),
            "$z_j = $f_j($a_j)": _("The output of neuron j"),
            "$t_j": _("The target for output j"),
            "L": _("The loss of the chosen rows"),
            **({"ℓ": _("The loss of one row"), "N": _("The number of rows")} if symbols.is_batch else {}),
            "$l_j": _("The part of a row's loss that comes from output j"),
            "K": _("The number of outputs"),
            r"\frac{∂$l}{∂$z_j}": _("The error reaching j: how the loss changes with its output"),
            r"δ_j = \frac{∂$l}{∂$a_j}": _("The delta of j: how the loss changes with its sum"),
            "η": _("The learning rate"),
            "[$a > 0]": _("1 if this is true, and otherwise 0"),
            "P_n": _("What path n adds to a gradient"),
            "ε": _("A tiny number: a nudge, or an optimizer's guard against dividing by 0"),
        }
        if settings.l1 or settings.l2:
            definitions["λ_1, λ_2"] = _("The strengths of the L1 and L2 penalties")
            definitions["g"] = _("A gradient with the penalties added")
        if symbols.trace.masks is not None:
            definitions["r_j"] = _("The dropout mask, which multiplies the output of j: 0 or 1 / (1 − p)")
            definitions["p"] = _("The probability that a hidden neuron is dropped")
        definitions |= {symbol: _(text) for symbol, text in settings.optimizer_spec.legend.items()}
        letters = (notation.sum, notation.output, notation.bias, notation.activation, notation.target)
        parts = dict(zip("azbft", map(build_name, letters), strict=True), l=symbols.row_loss)
        self._entries = [WorksheetStep(text, parse_tex(symbol, **parts)) for symbol, text in definitions.items()]

    def __len__(self) -> int:
        return len(self._entries)

    def build_step(self, index: int, max_terms: int = ALL_TERMS) -> WorksheetStep:
        return self._entries[index]
