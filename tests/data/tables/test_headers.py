"""Headers of several rows, and totals above or below the data."""

import pytest

from perceptron_lab.data.tables.reading import read_text

DISTRICTS = "north,800,699\nsouth,579,292\neast,409,378\nwest,806,265\n"


def get_names(table):
    return [column.name for column in table.columns]


@pytest.mark.parametrize(
    "header",
    ["c\tc\td\n\t\tclass\n", "continuous\tc\telm oak\n\tmeta\tclass\n", "c\tc\td\n\t\t\n", "c\tc\td\nmeta\n"],
)
def test_orange_types_and_flags_are_not_data(header):
    table = read_text("height\tgirth\ttree\n" + header + "20.8\t2.0\telm\n26.2\t1.6\toak\n" * 3)
    assert (len(table), get_names(table)) == (6, ["height", "girth", "tree"])
    assert (table.columns[2].strings, table.columns[0].mean) == (("elm", "oak"), 23.5)


def test_single_letter_categories_are_not_an_orange_header():
    assert len(read_text("cap,stalk\nc,s\nm,c\nc,c\nm,s\n")) == 4


@pytest.mark.parametrize(
    "header",
    [
        "station,AM,,PM,\n,in,out,in,out\n",
        ",AM,,PM,\nstation,in,out,in,out\n",
        "station,AM,AM,PM,PM\nstation,in,out,in,out\n",
        "Passengers,,,,\n,,,,\nstation,AM,,PM,\n,in,out,in,out\n",
    ],
)
def test_group_names_are_joined_to_column_names(header):
    table = read_text(header + "a,792,764,723,648\nb,879,126,698,140\nc,663,506,974,886\n")
    assert (len(table), get_names(table)) == (3, ["station", "AM in", "AM out", "PM in", "PM out"])


def test_years_under_group_names_are_not_data():
    table = read_text("firm,sales,,profit,\n,2020,2021,2020,2021\na,5,6,1,2\nb,7,8,3,4\nc,9,9,1,1\n")
    assert (len(table), get_names(table)[1:3]) == (3, ["sales 2020", "sales 2021"])


@pytest.mark.parametrize("total", ["Total,2594,1634", "합 계,2594,1634", "전국,2594,1634", "mean,648.5,408.5"])
@pytest.mark.parametrize("is_on_top", [True, False])
def test_a_total_is_skipped_with_a_note(total, is_on_top):
    rows = f"{total}\n{DISTRICTS}" if is_on_top else f"{DISTRICTS}{total}\n"
    table = read_text("district,men,women\n" + rows)
    assert (len(table), table.columns[1].mean) == (4, 648.5)
    assert f"Row {2 if is_on_top else 6} was skipped" in table.notes[0]


@pytest.mark.parametrize("row", ["average,700,300", "capital,9000,9000"])
def test_a_row_that_summarizes_nothing_is_data(row):
    assert len(read_text(f"district,men,women\n{DISTRICTS}{row}\n")) == 5
    assert len(read_text(f"district,men,women\n{row}\n{DISTRICTS}")) == 5
