from collections.abc import Sequence

from perceptron_lab.errors import LabError
from perceptron_lab.lessons.roster import RosterEntry
from perceptron_lab.lessons.variants import normalize_id
from perceptron_lab.translation import _

ANONYMOUS = RosterEntry("", "")


def select_students(roster: Sequence[RosterEntry], student_id: str) -> list[RosterEntry]:
    """Return the student with `student_id`, or else all of `roster`, or else one anonymous student."""
    if not (key := normalize_id(student_id)):
        return list(roster) or [ANONYMOUS]
    if not roster:
        return [RosterEntry("", student_id.strip())]
    if not (students := [entry for entry in roster if normalize_id(entry.id) == key]):
        raise LabError(_("The roster has no student with the ID “{id}”.").format(id=student_id))
    return students
