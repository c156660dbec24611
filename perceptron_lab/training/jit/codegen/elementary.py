"""Branch-free exp, tanh and log1p for SIMD vectors, accurate to 4 units in the last place."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from perceptron_lab.training.jit.codegen.builder import Type
from perceptron_lab.training.jit.codegen.values import COMPOSITES, SimdValue, select_values

_FLOAT_FORMATS = {"double": (52, 1023), "float": (23, 127)}  # Fraction bits and exponent bias.
# The float coefficients are those of the Taylor series or continued fraction. The double ones are fitted at Chebyshev
# nodes, with errors below 2e-17.
# eʳ = 1 + r + r²·P(r) for |r| ≤ ½·ln 2
_EXP_COEFFICIENTS = {
    "float": [1 / math.factorial(n) for n in range(2, 8)],
    "double": [
        *(0.5000000000000001, 0.16666666666666669, 0.041666666666623824, 0.008333333333330039),
        *(0.0013888888917367081, 0.00019841269863171557, 2.4801521057868204e-05, 2.7557268276905696e-06),
        *(2.7620201591031547e-07, 2.5100472505694996e-08),
    ],
}
# tanh r = (r + r³·P(r²)) / Q(r²) for |r| ≤ ¼·ln 2, as (Q, P)
_TANH_COEFFICIENTS = {
    "float": ((1, 2 / 5), (1 / 15,)),
    "double": ((1, 0.44443268298887445, 0.015868311858848717), (0.11109934965554692, 0.0010574175273433482)),
}
# 2·atanh s = s·P(s²) for |s| ≤ 3 − 2·√2
_LOG_COEFFICIENTS = {
    "float": [2 / (2 * n + 1) for n in range(5)],
    "double": [
        *(2, 0.666666666666667, 0.3999999999989889, 0.28571428626253836, 0.22222211089379496),
        *(0.1818289243253687, 0.15331611722055008, 0.14617807153417325),
    ],
}


def _to_bits(x: SimdValue) -> SimdValue:
    return x.cast_to("bitcast", Type("i64" if x.type.element == "double" else "i32", x.type.lanes))


def _evaluate_estrin(x: SimdValue, coefficients: Sequence[float]) -> SimdValue:
    """Evaluate a polynomial by pairs of terms, which gives the shortest dependency chain."""
    terms = [x.convert_operand(coefficient) for coefficient in coefficients]
    while len(terms) > 1:
        pairs = [high.emit_fma(x, low) for low, high in zip(terms[::2], terms[1::2], strict=False)]
        terms, x = pairs + terms[2 * len(pairs) :], x * x
    return terms[0]


def _evaluate_horner(x: SimdValue, coefficients: Sequence[float]) -> SimdValue:
    """Evaluate a short polynomial with the fewest instructions."""
    *lower, highest = coefficients
    return reduce(lambda total, term: total.emit_fma(x, term), reversed(lower), x.convert_operand(highest))


def _round_exponent(x: SimdValue, factor: float, shift: int = 0) -> tuple[SimdValue, SimdValue]:
    """Return the integer k nearest to `factor`·x, and 2 to the power of k + `shift`."""
    fraction_bits, bias = _FLOAT_FORMATS[x.type.element]
    rounder = 1.5 * 2.0**fraction_bits + bias + shift  # Adding it leaves the biased exponent in the low bits.
    shifted = x.emit_fma(factor, rounder)
    return shifted - rounder, (_to_bits(shifted) << fraction_bits).cast_to("bitcast", x.type)


def _emit_exp(x: SimdValue) -> Any:
    """With x = k·ln 2 + r and r small, eˣ = 2ᵏ·eʳ."""
    is_double = x.type.element == "double"
    k, power = _round_exponent(x, 1 / math.log(2))
    # ln 2 in two parts, the first so short that its product with k is exact.
    high, low = (0.6931471803691238, 1.9082149292705877e-10) if is_double else (0.693359375, -2.12194440e-4)
    r = k.emit_fma(-low, k.emit_fma(-high, x))
    value = _evaluate_estrin(r, _EXP_COEFFICIENTS[x.type.element]).emit_fma(r * r * power, r.emit_fma(power, power))
    limit = 708.0 if is_double else 87.0
    return select_values(x < -limit, 0, select_values(x > limit, math.inf, value))


def _emit_tanh(x: SimdValue) -> Any:
    """With x = k·½·ln 2 + r, tanh r is odd / even. The addition formula for tanh shares that one division."""
    clamped: Any = np.maximum(np.minimum(x, 20), -20)
    k, half_power = _round_exponent(clamped, 2 / math.log(2), shift=-1)
    r = k.emit_fma(-math.log(2) / 2, clamped)
    even_coefficients, odd_coefficients = _TANH_COEFFICIENTS[x.type.element]
    square = r * r
    odd = _evaluate_horner(square, odd_coefficients).emit_fma(square * r, r)
    total = _evaluate_horner(square, even_coefficients) + odd
    # Both terms round alike, so the quotient saturates at exactly ±1.
    return (half_power - 0.5).emit_fma(total, odd) / (half_power + 0.5).emit_fma(total, -odd)


def _emit_log1p(x: SimdValue) -> Any:
    """For x ≥ 0. With 1 + x = 2ᵏ·m and m near 1, it is k·ln 2 + 2·atanh((m − 1) / (m + 1))."""
    fraction_bits, bias = _FLOAT_FORMATS[x.type.element]
    exponent = _to_bits((x + 1) * math.sqrt(2)) >> fraction_bits
    power = (exponent << fraction_bits).cast_to("bitcast", x.type)
    k = (exponent | (fraction_bits + bias) << fraction_bits).cast_to("bitcast", x.type) - (2.0**fraction_bits + bias)
    s = (x + (1 - power)) / (x + 1 + power)
    return _evaluate_estrin(s * s, _LOG_COEFFICIENTS[x.type.element]).emit_fma(s, k * math.log(2))


def _emit_power(base: Any, exponent: Any) -> Any:
    if not isinstance(base, SimdValue):
        # A decay factor need not be exact, and the inline exp avoids a library call in every update.
        return np.exp(exponent * math.log(base)) if base < 1 else _emit_power(exponent.convert_operand(base), exponent)
    return base.call_intrinsic("pow", exponent)


COMPOSITES.update({np.exp: _emit_exp, np.tanh: _emit_tanh, np.log1p: _emit_log1p, np.power: _emit_power})
