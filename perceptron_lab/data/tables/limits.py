from perceptron_lab.data.dataset import MAX_ROWS
from perceptron_lab.errors import LabError
from perceptron_lab.translation import _

MAX_COLUMNS = 2_000
MAX_CELLS = 20_000_000
MAX_MEGABYTES = 250


def check_shape(row_count: int, column_count: int) -> None:
    for count, maximum, message in (
        (column_count, MAX_COLUMNS, _("A table can have at most {maximum:,} columns. Keep only those you need.")),
        (row_count, MAX_ROWS, _("A table can have at most {maximum:,} rows. Use a sample of them.")),
        (
            row_count * column_count,
            MAX_CELLS,
            _("A table can have at most {maximum:,} cells. Use fewer rows or columns."),
        ),
    ):
        if count > maximum:
            raise LabError(message.format(maximum=maximum))


def check_byte_count(size: int) -> None:
    if size > MAX_MEGABYTES * 1_000_000:
        message = _("A table can take at most {maximum} MB, unpacked. Use a part of it.")
        raise LabError(message.format(maximum=MAX_MEGABYTES))
