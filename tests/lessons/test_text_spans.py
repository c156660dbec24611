import random

import pytest

from perceptron_lab.errors import LabError
from perceptron_lab.insight.calculation.expressions import format_plain
from perceptron_lab.insight.calculation.latex_parser import parse_formula
from perceptron_lab.lessons import lesson_file
from perceptron_lab.lessons.text_spans import Span, split_spans


@pytest.mark.parametrize(
    ("latex", "unicode", "expected"),
    [
        ("a = w_1 x_1 - b", "a = w₁x₁ − b", "a = w_1x_1 − b"),
        (r"\delta = -(y-t)^2 \cdot \exp(-a)", "δ = −(y − t)² · exp(−a)", "δ = −(y − t)^2 · exp(−a)"),
        (r"\frac{\partial L}{\partial w_{12}} \leq t \ln y", r"\frac{∂L}{∂w₁₂} ≤ t ln y", "(∂L)/(∂w_12) ≤ t ln y"),
    ],
)
def test_latex_and_unicode_give_the_same_formula(latex, unicode, expected):
    assert parse_formula(latex) == parse_formula(unicode)
    assert format_plain(parse_formula(latex)) == expected


def test_prices_and_escaped_dollars_are_prose():
    assert split_spans(r"$5 or $6, \$x\$ <b>", True) == (Span("$5 or $6, $x$ <b>"),)


@pytest.mark.parametrize("source", ["x^", r"\frac{1}", "{x", "x}{", r"\unknown", "_1", "x" * 301])
def test_malformed_formula_is_an_error_only_in_format_2(source):
    content = f"title = 'T'\n[[step]]\ntext = 'T'\nhint.ko = '${source}$'\nstart.example = 'and'"
    assert not lesson_file.from_bytes(f"format = 1\n{content}".encode(), "f").has_formulas
    assert split_spans(f"${source}$", False) == (Span(f"${source}$"),)
    with pytest.raises(LabError, match="f, step 1, hint: The formula"):
        lesson_file.from_bytes(f"format = 2\n{content}".encode(), "f")


def test_random_source_parses_or_raises_lab_error():
    rng, tokens = random.Random(0), [*"x1_^{}()-₂²'$\\ ,", r"\frac", r"\sqrt", r"\text{}", "exp"]
    parsed_count = 0
    for _ in range(3000):
        try:
            formula = parse_formula("".join(rng.choices(tokens, k=rng.randint(1, 6))))
        except LabError:
            continue
        parsed_count += bool(format_plain(formula))
    assert parsed_count > 500
