"""Summary rows are skipped with a note, and categories with the same labels are not."""

import pytest

from perceptron_lab.data.tables.reading import read_text

NORTH, SOUTH = "s0,90,31\ns1,84,66\ns2,30,27\n", "s3,27,66\ns4,56,49\ns5,13,23\n"
ROWS = NORTH + SOUTH


@pytest.mark.parametrize(
    ("text", "skipped_rows"),
    [
        (ROWS + "Total,300,262\nAverage,50,43.67\n", "8, 9"),
        (ROWS + "합계,300,262\n평균,50,43.7\n", "8, 9"),
        (ROWS + "Gesamt,300,262\nMittel,50,43.67\n", "8, 9"),
        (ROWS + "Mittel,50,43.67\nGesamt,300,262\nSource: a survey\n", "8, 9, 10"),
        ("Total,300,262\nAverage,50,43.67\n" + ROWS, "2, 3"),
        (f"{NORTH}Subtotal,204,124\n{SOUTH}Subtotal,96,138\nGrand Total,300,262\n", "5, 9, 10"),
        (f"{NORTH}North Total,204,124\n{SOUTH}South Total,96,138\nTotal,300,262\nMean,50,43.67\n", "5, 9, 10, 11"),
        (f"{NORTH}Total,204,124\nMean,68,41.3\n{SOUTH}Total,96,138\nMean,32,46\n", "5, 6, 10, 11"),
    ],
)
def test_summary_rows_are_skipped(text, skipped_rows):
    table = read_text("shop,a,b\n" + text)
    assert (len(table), len(table.columns[0].strings)) == (6, 6)
    assert table.columns[1].mean == 50
    assert table.notes == (f"Rows {skipped_rows} were skipped as titles, notes or totals.",)


@pytest.mark.parametrize("label", ["Total", "Subtotal", "average"])
def test_a_category_is_kept_although_one_row_matches_the_sums(label):
    table = read_text(f"plan,a,b\n{NORTH}{label},204,124\n{SOUTH}{label},5,7\ns6,1,2\n")
    assert (len(table), table.notes) == (9, ())
