"""Parsing pasted matrices and layer sizes."""

import pytest

from perceptron_lab.errors import LabError
from perceptron_lab.experiment.matrix_parser import parse_matrix
from perceptron_lab.network.layer_sizes import parse_layer_sizes


@pytest.mark.parametrize(
    "text",
    [
        "1 -2.5\n3 4",
        "1\t-2,5\r\n3\t4\r\n",
        "1,-2.5\n3,4",
        "[1 −2.5; 3 4]",
        "np.array([[1, -2.5],\n  [3, 4.]])",
        r"\begin{bmatrix} 1 & - 5/2 \\ 3 & 4 \end{bmatrix}",
    ],
)
def test_matrix_parser_accepts_common_formats(text):
    assert parse_matrix(text, 2, 2).tolist() == [[1, -2.5], [3, 4]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("1 2\n3", "differ"),
        ("1 2 3\n4 5 6", "2 × 3"),
        ("1 x\n3 4", "“x”"),
        ("1 nan;3 4", "nan"),
    ],
)
def test_invalid_matrix_is_rejected(text, message):
    with pytest.raises(LabError, match=message):
        parse_matrix(text, 2, 2)


def test_layer_sizes_are_parsed_and_validated():
    assert parse_layer_sizes("2-3-1") == parse_layer_sizes("[2, 3, 1]") == [2, 3, 1]
    for text in ("2", "2, 0", "2, 1.5", "9999, 9999"):
        with pytest.raises(LabError):
            parse_layer_sizes(text)
