import math
import re

from perceptron_lab.errors import LabError
from perceptron_lab.translation import _

MINUS = "−"
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_PLAIN_DIGITS = {subscript: digit for digit, subscript in _SUBSCRIPTS.items()}
_ASCII_SIGNS = str.maketrans({**dict.fromkeys("−–—‐‑－", "-"), "．": ".", "＋": "+"})
# A space may follow a sign or separate thousands. "1 1/2" must not become 11/2.
_SPACES = re.compile(r"(?<![\d\s])\s+|\s+(?![\d\s])|\s(?=\d{3}(?!\d))")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")


def format_subscript(number: int) -> str:
    return str(number).translate(_SUBSCRIPTS)


def replace_subscripts(text: str) -> str:
    return text.translate(_PLAIN_DIGITS)


def format_fixed(value: float, decimals: int = 2) -> str:
    """Format `value` to `decimals` decimals, or in scientific notation if it is tiny or huge."""
    if not math.isfinite(value):
        return _("too large")
    is_out_of_range = value != 0 and not 0.5 * 10.0**-decimals <= abs(value) < 1e6
    return (format_scientific(value, 2) if is_out_of_range else f"{value:z.{decimals}f}").replace("-", MINUS)


def format_significant(value: float, digits: int = 3) -> str:
    """Format `value` to `digits` significant digits, keeping all integer digits and no trailing zeros."""
    if not math.isfinite(value):
        return _("too large")
    if value != 0 and not 1e-4 <= abs(value) < 1e6:
        return format_scientific(value, digits)
    integer_digits = len(str(int(abs(value))))
    return format_exact(float(f"{value:.{max(digits, integer_digits)}g}"))


def format_exact(value: float) -> str:
    """Return the shortest text that parses to exactly `value`."""
    return repr(float(value) + 0.0).removesuffix(".0").replace("-", MINUS)


def format_scientific(value: float, digits: int) -> str:
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    return f"{float(mantissa):.{digits}g}e{int(exponent)}".replace("-", MINUS)


def format_factor(value: float, digits: int = 3) -> str:
    """Format `value` as an operand, in parentheses if it is negative."""
    return f"({format_significant(value, digits)})" if value < 0 else format_significant(value, digits)


def parse_number(text: str) -> float:
    """Parse `text`, which may have any kind of minus sign, a decimal comma, or a fraction such as 1/3."""
    normalized = _SPACES.sub("", text.strip()).translate(_ASCII_SIGNS)
    if _THOUSANDS.fullmatch(normalized):
        if normalized.count(",") == 1 and "." not in normalized:
            message = _("“{text}” can be read in two ways. Type {integer} or {decimal}.")
            integer, decimal = normalized.replace(",", ""), normalized.replace(",", ".")
            raise LabError(message.format(text=text, integer=integer, decimal=decimal))
        normalized = normalized.replace(",", "")
    numerator, slash, denominator = normalized.replace(",", ".").partition("/")
    try:
        value = float(numerator) / (float(denominator) if slash else 1)
    except ValueError, ZeroDivisionError:
        value = math.nan
    if not math.isfinite(value):
        raise LabError(_("“{text}” is not a number. Type one such as −0.5.").format(text=text))
    return value
