"""The class summary: the goals, with the most often wrong first."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import draw_rounded_rect
from perceptron_lab.gui.teaching.text_table import Cell, Index, TextTable
from perceptron_lab.lessons.class_summary import GoalSummary
from perceptron_lab.translation import _

_BAR, _BAR_WIDTH, _BAR_HEIGHT, _MAX_WIDTH = 1, 200, 10, 340  # _BAR is a column index.


class _BarDelegate(QStyledItemDelegate):
    """Paints the fraction of the students who got a goal wrong."""

    def __init__(self, table: TextTable) -> None:
        super().__init__(table)
        self.fractions: list[float] = []

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        cell, colors = QRectF(option.rect), theme.get_theme()
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for fraction, color in ((1, colors.border), (self.fractions[index.row()], colors.bad)):
            bar = QRectF(
                cell.left() + 4, cell.center().y() - _BAR_HEIGHT / 2, (cell.width() - 16) * fraction, _BAR_HEIGHT
            )
            draw_rounded_rect(painter, bar, 3, color)
        painter.restore()


class SummaryTable(TextTable):
    def __init__(self) -> None:
        super().__init__(_("Class summary"))
        self._bars = _BarDelegate(self)
        self.setItemDelegateForColumn(_BAR, self._bars)

    def set_summaries(self, summaries: list[GoalSummary]) -> None:
        self._bars.fractions = [x.wrong_count / x.student_count for x in summaries]
        titles = [_("Goal"), "", _("Wrong"), _("Empty"), _("Followed through"), _("Most common mistake")]
        self.set_cells(titles, list(map(_build_cells, summaries)), [_MAX_WIDTH] * (len(titles) - 1))
        self.setColumnWidth(_BAR, _BAR_WIDTH)


def _build_cells(summary: GoalSummary) -> list[Cell]:
    wrong = _("{count:,} of {total:,}").format(count=summary.wrong_count, total=summary.student_count)
    return [
        (summary.title, "text"),
        ("", "text"),
        (wrong, "bad" if summary.wrong_count else "muted"),
        *((str(count), "text" if count else "muted") for count in (summary.empty_count, summary.follow_through_count)),
        (f"{summary.cause_count} × {summary.cause}" if summary.cause else "", "text"),
    ]
