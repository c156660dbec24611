"""Expression trees for formulas, with a TeX-like parser and LaTeX and plain-text formatters."""

import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from perceptron_lab.numerals import MINUS, format_fixed, format_scientific, format_significant, replace_subscripts


@dataclass(frozen=True)
class Glyphs:
    text: str
    kind: Literal["letter", "word", "digits", "operator", "mark"]
    sign: int = 0  # The sign of a computed value, which selects its color.


@dataclass(frozen=True)
class Scripts:
    base: Expression
    subscript: Expression = ()
    superscript: Expression = ()


@dataclass(frozen=True)
class Fraction:
    numerator: Expression
    denominator: Expression


@dataclass(frozen=True)
class Root:
    radicand: Expression


@dataclass(frozen=True)
class Matrix:
    rows: tuple[tuple[Expression, ...], ...]  # It may be elided, and so smaller than `shape`.
    name: Expression
    shape: tuple[int, int]


Node = Glyphs | Scripts | Fraction | Root | Matrix
Expression = tuple[Node, ...]

_OPEN, _CLOSE, _COMMA = (Glyphs(mark, "mark") for mark in "(),")
_OPERATORS = "+−=≈·×⊙>←"
_TOKENS = re.compile(r"\$[a-z]+\d*|\\[a-z]+|'[^']*'|\d+(?:\.\d+)?|\S")
_SUBSCRIPTED = re.compile(r"(.+?)([₀-₉]+)")


def parse_tex(template: str, **parts: Expression) -> Expression:
    r"""Parse `template`, which supports _, ^, {}, \frac, \root, 'words' and $names from `parts`."""
    return _parse_group(iter(_TOKENS.findall(template)), parts)


def _parse_group(tokens: Iterator[str], parts: dict[str, Expression]) -> Expression:
    items: list[Expression] = []
    for token in tokens:
        if token == "}":
            break
        if token in "_^":
            base, script = items.pop(), _parse_item(next(tokens), tokens, parts)
            items.append(add_scripts(base, **{"subscript" if token == "_" else "superscript": script}))
        elif token == MINUS and (not items or items[-1] == (_OPEN,)):
            items.append((Glyphs(token, "mark"),))  # Unary minus: no spacing.
        elif token == ")" and items[-2] in ((_OPEN,), (_COMMA,)) and _is_parenthesized(items[-1]):
            items[-1:] = [items[-1][1:-1], (_CLOSE,)]  # Drop doubled parentheses.
        else:
            items.append(_parse_item(token, tokens, parts))
    return tuple(node for item in items for node in item)


def _is_parenthesized(part: Expression) -> bool:
    return part[0] == _OPEN and part[-1] == _CLOSE and part.count(_OPEN) == 1


def _parse_item(token: str, tokens: Iterator[str], parts: dict[str, Expression]) -> Expression:
    def parse_argument() -> Expression:
        return _parse_item(next(tokens), tokens, parts)

    if token == "{":
        return _parse_group(tokens, parts)
    if token == r"\frac":
        return (Fraction(parse_argument(), parse_argument()),)
    if token == r"\root":
        return (Root(parse_argument()),)
    if token[0] == "$":
        return parts[token[1:]]
    if token[0] == "'":
        return (Glyphs(token[1:-1], "word"),)
    if token[0].isdigit():
        return (Glyphs(token, "digits"),)
    is_letter = token.isalpha() and token != "Σ"
    return (Glyphs(token, "letter" if is_letter else "operator" if token in _OPERATORS else "mark"),)


def add_scripts(base: Expression, subscript: Expression = (), superscript: Expression = ()) -> Expression:
    if len(base) == 1 and isinstance(old := base[0], Scripts) and not (old.superscript and superscript):
        comma = (_COMMA,) if old.subscript and subscript else ()
        return (Scripts(old.base, old.subscript + comma + subscript, old.superscript + superscript),)
    return (Scripts(base, subscript, superscript),) if subscript or superscript else base


def build_name(text: str) -> Expression:
    """Build `text` literally, except that trailing subscript digits become a subscript."""
    if match := _SUBSCRIPTED.fullmatch(text):
        return (Scripts(build_name(match[1]), (Glyphs(replace_subscripts(match[2]), "digits"),)),)
    return (Glyphs(text, "letter" if len(text) == 1 and text.isalpha() else "word"),)


def _choose_decimals(value: float, decimals: int) -> int:
    """Return `decimals`, increased to give `value` min(3, `decimals`) significant digits."""
    if value == 0 or not math.isfinite(value):
        return decimals
    return max(decimals, min(3, decimals) - 1 - math.floor(math.log10(abs(value))))


def format_quantity(value: float, decimals: int) -> str:
    """Format `value` with at least `decimals` decimals, or in scientific notation if too small for them."""
    required = _choose_decimals(value, decimals)
    if required > decimals and abs(value) < 1e-4:
        return format_scientific(value, min(3, decimals))
    return format_fixed(value, required)


def build_number(value: float, decimals: int, parenthesize: bool = False, keep_digits: bool = False) -> Expression:
    """Build `value`, without trailing zeros if exact. `parenthesize` applies to negative and scientific forms.

    With `keep_digits`, a value below 0.1 gets `decimals` significant digits.
    """
    if not math.isfinite(value):
        return (Glyphs(format_fixed(value), "word"),)
    text = format_significant(value, decimals) if keep_digits and abs(value) < 0.1 else format_quantity(value, decimals)
    digits, _e, power = text.partition("e")
    if "." in digits and abs(round(value, _choose_decimals(value, decimals)) - value) <= 1e-13 * abs(value):
        digits = digits.rstrip("0").rstrip(".")
    sign = int(value > 0) - int(value < 0)
    result: Expression = (Glyphs(digits, "digits", sign),)
    if power:
        ten, exponent = ((Glyphs(text, "digits", sign),) for text in ("10", power))
        result += (Glyphs("×", "mark", sign), Scripts(ten, superscript=exponent))
    return parse_tex("($x)", x=result) if parenthesize and (value < 0 or power) else result


def join_terms(terms: list[Expression], operator: str = "+") -> Expression:
    separator = (Glyphs(operator, "operator"),)
    return tuple(node for i, term in enumerate(terms) for node in (separator + term if i else term))


def flatten_fractions(expression: Expression) -> Expression:
    """Return `expression` with a slash in place of each fraction bar, to fit one line."""

    def is_operator(node: Node) -> bool:
        return isinstance(node, Glyphs) and node.kind == "operator"

    def group_part(part: Expression) -> Expression:
        return (_OPEN, *part, _CLOSE) if any(map(is_operator, part)) else part

    nodes: list[Node] = []
    for node, following in zip(expression, (*expression[1:], _CLOSE), strict=False):
        if isinstance(node, Fraction):
            flat = (*group_part(node.numerator), Glyphs("/", "mark"), *group_part(node.denominator))
            nodes += flat if is_operator(following) or following == _CLOSE else (_OPEN, *flat, _CLOSE)
        else:
            nodes.append(node)
    return tuple(nodes)


def format_plain(expression: Expression) -> str:
    """Format `expression` on one line, for a screen reader."""

    def format_group(part: Expression) -> str:
        return format_plain(part) if len(part) == 1 else f"({format_plain(part)})"

    def format_node(node: Node) -> str:
        match node:
            case Scripts(base, subscript, superscript):
                scripts = (mark + format_group(part) for mark, part in (("_", subscript), ("^", superscript)) if part)
                return format_plain(base) + "".join(scripts)
            case Fraction(numerator, denominator):
                return f"{format_group(numerator)}/{format_group(denominator)}"
            case Root(radicand):
                return "√" + format_group(radicand)
            case Matrix(rows):
                return "[" + "; ".join(", ".join(map(format_plain, row)) for row in rows) + "]"
        return f" {node.text} " if node.kind == "operator" else node.text

    return "".join(map(format_node, expression))


COMMANDS = {
    **{letter: unicodedata.name(letter).split()[-1].lower() for letter in "αβγδηθμρτ"},
    "λ": "lambda",
    "ε": "varepsilon",
    "ℓ": "ell",
    "∂": "partial",
    "Σ": "sum",
    "·": "cdot",
    "×": "times",
    "≈": "approx",
    "←": "leftarrow",
    "→": "to",
    "…": "dots",
    "⋯": "cdots",
    "⋮": "vdots",
    "⋱": "ddots",
    "⊙": "odot",
}
_MATH_ESCAPES = str.maketrans({MINUS: "-", "′": "'", **{key: f"\\{word} " for key, word in COMMANDS.items()}})
_TEXT_ESCAPES = str.maketrans(
    {
        **{character: "\\" + character for character in "#$%&_{}"},
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "\n": " ",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "²": "$^2$",
        MINUS: "$-$",
        **{key: f"$\\{word}$" for key, word in COMMANDS.items()},
        **{chr(ord("₀") + digit): f"$_{digit}$" for digit in range(10)},
    }
)


def escape_latex(text: str) -> str:
    return text.translate(_TEXT_ESCAPES).replace("$$_", "{}_")


def format_latex(expression: Expression) -> str:
    def format_node(node: Node) -> str:
        match node:
            case Scripts(base, subscript, superscript):
                scripts = (
                    f"{mark}{{{format_latex(part)}}}" for mark, part in (("_", subscript), ("^", superscript)) if part
                )
                is_nested = isinstance(base[-1], Scripts)
                return (f"{{{format_latex(base)}}}" if is_nested else format_latex(base)) + "".join(scripts)
            case Fraction(numerator, denominator):
                return rf"\frac{{{format_latex(numerator)}}}{{{format_latex(denominator)}}}"
            case Root(radicand):
                return rf"\sqrt{{{format_latex(radicand)}}}"
            case Matrix(rows, _name, (row_count, column_count)):  # bmatrix holds only 10 columns.
                body = r" \\ ".join(" & ".join(map(format_latex, row)) for row in rows)
                array = rf"\left[\begin{{array}}{{{'r' * max([1, *map(len, rows)])}}} {body} \end{{array}}\right]"
                return rf"\underset{{{row_count} \times {column_count}}}{{{array}}}"
        if node.kind == "word" or not (node.text.isascii() or node.text.translate(_MATH_ESCAPES).isascii()):
            return rf"\text{{{escape_latex(node.text)}}}"
        escaped = node.text.translate(_MATH_ESCAPES)
        return f" {escaped.strip()} " if node.kind == "operator" else escaped

    return "".join(map(format_node, expression))
