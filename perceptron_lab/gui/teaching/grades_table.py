from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent

from perceptron_lab.gui.teaching.text_table import Cell, TextTable
from perceptron_lab.gui.widgets.keys import ENTER
from perceptron_lab.lessons.grade import Grade
from perceptron_lab.translation import _

STATUS_COLORS = {"correct": "good", "follow_through": "accent", "wrong": "bad", "empty": "muted", "withheld": "muted"}
_MAX_WIDTH, _MAX_SUMMARY_WIDTH = 380, 170
_LOCKS, _NOTE, _COMMENT = 4, 5, 6  # Column indices. The columns through _NOTE fit the minimum window width.


def _build_cells(grade: Grade, goal_count: int, is_counted: bool) -> list[Cell]:
    results = [(f"{x.symbol} {x.answer}", STATUS_COLORS[x.status]) for x in grade.goals]
    name, percentage = grade.file.rpartition("/")[2], grade.percentage
    note = grade.note if grade.submission or name in grade.note else f"{name}: {grade.note}"
    is_overridden = grade.override is not None or any(x.override is not None for x in grade.goals)
    color_role = "accent" if is_overridden else "good" if percentage == 100 else "text"
    color_role = color_role if is_counted and grade.points is not None else "muted"
    return [
        (grade.owner.name, "text"),
        (grade.owner.id, "text"),
        (grade.format_score() + " *" * is_overridden, color_role),
        (_("Not counted") if not is_counted else "" if percentage is None else f"{percentage:.0f}%", color_role),
        (", ".join(grade.violated_locks), "bad"),
        (note, "bad" if grade.flags else "text" if grade.file else "muted"),
        (" ".join(grade.comment.split()), "text"),
        *(results or [("", "text")] * goal_count),
        (grade.file, "muted"),
    ]


class GradesTable(TextTable):
    row_activated = Signal(int)  # The index of the row activated by a click or Enter.

    def __init__(self) -> None:
        super().__init__(_("Marks"))
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        self.clicked.connect(lambda index: self.row_activated.emit(index.row()))

    def set_grades(self, goal_titles: list[str], grades: list[Grade], counted_grades: list[Grade]) -> None:
        titles = [_("Name"), _("ID"), _("Points earned"), _("Percentage"), _("Broken locks"), _("Note"), _("Comment")]
        counted_ids = set(map(id, counted_grades))
        rows = [_build_cells(grade, len(goal_titles), id(grade) in counted_ids) for grade in grades]
        max_widths = [*[_MAX_SUMMARY_WIDTH] * _NOTE, _MAX_WIDTH, _MAX_SUMMARY_WIDTH, *[_MAX_WIDTH] * len(goal_titles)]
        self.set_cells([*titles, *goal_titles, _("File")], rows, max_widths)
        for column in (_LOCKS, _NOTE, _COMMENT):
            self.setColumnHidden(column, not any(cells[column][0] for cells in rows))
        for row, cells in enumerate(rows):
            if cells[_LOCKS][0] or cells[_NOTE][0]:
                self.setRowHeight(row, max(self.rowHeight(row), self._compute_row_height(cells) + 10))

    def _compute_row_height(self, cells: list[Cell]) -> int:
        metrics, flags = self.fontMetrics(), Qt.TextFlag.TextWordWrap
        return max(
            metrics.boundingRect(0, 0, self.columnWidth(column) - 16, 0, flags, text).height()
            for column, (text, _color_role) in enumerate(cells[: _NOTE + 1])
            if text
        )

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER and self.currentIndex().isValid():
            self.row_activated.emit(self.currentIndex().row())
        else:
            super().keyPressEvent(event)
