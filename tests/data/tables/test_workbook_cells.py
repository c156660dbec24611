"""Merged and date-formatted cells.

Each sample has a merged title in B1:D2, a header in row 4, and labels merged over B5:B7 and B8:B9.
In the xls and xlsx files, D5 is 20240115 with a date format. The xls file has a distant formatted blank.
"""

from pathlib import Path

import pytest

import perceptron_lab as lab


@pytest.mark.parametrize("suffix", ["xls", "xlsx", "ods"])
def test_merged_labels_fill_their_rows_and_an_impossible_date_is_a_number(suffix):
    table = lab.read_table(Path(__file__).parents[2] / "support" / "samples" / f"merged.{suffix}")
    kind, height, planted = table.columns
    assert (kind.name, height.name, planted.name) == ("kind", "height", "planted")
    assert [kind.get_text(index) for index in range(len(table))] == ["elm", "elm", "elm", "oak", "oak", ""]
    assert planted.numbers.tolist() == list(range(20240115, 20240121))
