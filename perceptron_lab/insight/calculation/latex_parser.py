"""Parses the formulas that lesson authors write: a subset of LaTeX, or the same in Unicode."""

import re
import unicodedata

from perceptron_lab.errors import LabError
from perceptron_lab.insight.calculation.expressions import COMMANDS, Expression, Glyphs, parse_tex
from perceptron_lab.numerals import MINUS
from perceptron_lab.translation import _

MAX_FORMULA_LENGTH = 300
_FUNCTIONS = ("exp", "ln", "log", "tanh", "max", "min", "sin", "cos")
_TOKENS = re.compile(
    r"\\(?:text|mathrm|operatorname)\{(?P<text>[^{}]*)\}"
    r"|(?P<structure>[_^{}]|\\frac\b|\\frac(?=\d))|(?P<root>\\sqrt(?![a-z\[]))|(?P<ignored>\\left\b|\\right\b)"
    r"|(?P<subscript>[₀-₉ᵢⱼₖₙ]+)|(?P<superscript>[⁰¹²³⁴-⁹⁻ᵀ]+)|(?P<digits>[0-9]+(?:\.[0-9]+)?|[½¼¾])"
    rf"|(?P<word>[A-Za-z]{{4,}}|[가-힣]+|\\?(?:{'|'.join(_FUNCTIONS)})(?![a-z]))"
    r"|(?P<symbol>\\[A-Za-z]+|\\.|\S)"
)
_SHORT_FRACTION = re.compile(r"\\frac(\d)(\d)")
_OPERATORS = "+−±=≈≠·×÷⊙<>≤≥←"
_GREEK = {unicodedata.name(letter).split()[-1].lower(): letter for letter in "αβγδεζηθικμνξπρστυφχψω"}
_SYMBOLS = {
    **{f"\\{name}": letter for name, letter in _GREEK.items()},
    **{f"\\{name.title()}": letter.upper() for name, letter in _GREEK.items()},
    **{f"\\{name}": symbol for symbol, name in COMMANDS.items()},
    **{"\\" + character: character for character in "{}%$_ "},
    r"\leq": "≤",
    r"\geq": "≥",
    r"\neq": "≠",
    r"\ldots": "…",
    r"\cdots": "…",
    r"\rightarrow": "→",
    r"\top": "T",
    r"\,": " ",
    r"\;": " ",
    r"\quad": "\u2003",
    "-": MINUS,
    "*": "×",
    "'": "′",
}
_SPACE = Glyphs(" ", "mark")


def parse_formula(source: str) -> Expression:
    """Parse `source`, the text between two dollar signs. Raise LabError if it is malformed."""
    try:
        return _parse_source(source)
    except IndexError, StopIteration:
        cause = _("a symbol lacks its argument")
    except LabError as error:
        cause = str(error)
    raise LabError(_("The formula “{formula}” cannot be read: {cause}.").format(formula=source[:60], cause=cause))


def _parse_source(source: str) -> Expression:
    """Translate `source` to a `parse_tex` template that has a part for each glyph."""
    if len(source) > MAX_FORMULA_LENGTH:
        raise LabError(_("it is longer than {maximum} characters").format(maximum=MAX_FORMULA_LENGTH))
    template: list[str] = []
    parts: dict[str, Expression] = {}
    previous: Glyphs | None = None
    depth = 0
    for match in _TOKENS.finditer(_SHORT_FRACTION.sub(r"\\frac{\1}{\2}", source)):
        kind = match.lastgroup or ""
        text = match[kind]
        if kind in ("structure", "root"):
            if text in "_^}" and template[-1:] and template[-1] in ("_", "^", r"\frac", r"\root"):
                raise IndexError
            template.append(r"\root" if kind == "root" else text)
            depth += (text == "{") - (text == "}")
            previous = previous if text == "}" else None
            if depth < 0:
                break
        elif kind != "ignored":
            is_script = kind in ("subscript", "superscript")
            glyphs = _build_glyphs(kind, text, previous)
            needs_space = previous and not is_script and _needs_space(previous, glyphs)
            name = f"part{len(parts)}"
            parts[name] = (glyphs,)
            parts["space"] = (_SPACE,)
            template.append({"subscript": "_", "superscript": "^"}.get(kind, "$space " if needs_space else ""))
            template.append(f"${name}")
            previous = previous if is_script else glyphs
    if depth:
        raise LabError(_("its braces do not match"))
    return parse_tex(" ".join(template), **parts)


def _build_glyphs(kind: str, text: str, previous: Glyphs | None) -> Glyphs:
    if kind in ("text", "word"):
        return Glyphs(text.removeprefix("\\"), "word")
    if kind != "symbol":
        text = text if kind == "digits" else unicodedata.normalize("NFKC", text)
        return Glyphs(text, "letter" if text.isalpha() else "digits")
    if text.startswith("\\") and text not in _SYMBOLS:
        raise LabError(_("{command} is not supported").format(command=text))
    text = _SYMBOLS.get(text, text)
    is_unary = text == MINUS and (previous is None or previous.kind == "operator" or previous.text in "([,/")
    if text in _OPERATORS and not is_unary:
        return Glyphs(text, "operator")
    return Glyphs(text, "letter" if text.isalpha() and text != "Σ" else "mark")


def _needs_space(left: Glyphs, right: Glyphs) -> bool:
    """Return whether a word touches an operand, as in "t ln y"."""
    kinds = {left.kind, right.kind}
    return "word" in kinds and not kinds & {"operator", "mark"} and " " not in (left.text[-1:], right.text[:1])
