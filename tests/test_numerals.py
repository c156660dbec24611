import numpy as np
import pytest

from perceptron_lab import LabError
from perceptron_lab.numerals import format_exact, format_fixed, format_significant, parse_number


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("−0.5", -0.5),
        (" – 0.5\n", -0.5),
        ("－０．５", -0.5),
        ("0,5", 0.5),
        ("0,125", 0.125),
        ("1,234.5", 1234.5),
        ("1\u00a0234,5", 1234.5),
        ("1 / 4", 0.25),
        ("1e−3", 0.001),
        ("+.5", 0.5),
    ],
)
def test_parse_number_accepts_common_notations(text, value):
    assert parse_number(text) == value


@pytest.mark.parametrize("text", ["", "x", "nan", "inf", "1e999", "1/0", "1,234", "1 1/2", "0.5 0.7", "--1"])
def test_parse_number_rejects_invalid_or_ambiguous_text(text):
    with pytest.raises(LabError, match="Type"):
        parse_number(text)


@pytest.mark.parametrize(
    ("value", "fixed", "short"),
    [
        (-0.0, "0.00", "0"),
        (-0.5, "−0.50", "−0.5"),
        (0.1 + 0.2, "0.30", "0.3"),
        (-0.0012, "−1.2e−3", "−0.0012"),
        (123.456, "123.46", "123"),
        (999.96, "999.96", "1000"),
        (12345.6, "12345.60", "12346"),
        (9.999e7, "1e8", "1e8"),
        (np.nan, "too large", "too large"),
    ],
)
def test_fixed_and_significant_formats(value, fixed, short):
    assert (format_fixed(value), format_significant(value)) == (fixed, short)


def test_format_exact_round_trips():
    rng = np.random.default_rng(0)
    for value in rng.normal(size=500) * 10.0 ** rng.integers(-30, 30, 500):
        assert parse_number(format_exact(value)) == value
