"""Grades submissions by re-evaluating the goals and locks of the teacher's copy of the exercise."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from perceptron_lab.errors import LabError
from perceptron_lab.lessons import lesson_file, submission
from perceptron_lab.lessons.file_collection import CollectedFile
from perceptron_lab.lessons.grade import Grade
from perceptron_lab.lessons.identity import Account, RosterIndex, is_same_name, parse_account
from perceptron_lab.lessons.model import Lesson
from perceptron_lab.lessons.reports import is_report
from perceptron_lab.lessons.roster import RosterEntry
from perceptron_lab.lessons.scoring import add_step_prefix, score_attempt
from perceptron_lab.lessons.similarity import find_similar_work
from perceptron_lab.lessons.submission import Student, Submission
from perceptron_lab.lessons.variants import normalize_id
from perceptron_lab.translation import _

_MAX_IDS_PER_ACCOUNT = 2  # A student may upload a classmate's file beside their own.


def grade_files(lesson: Lesson, files: Iterable[CollectedFile], roster: Sequence[RosterEntry] = ()) -> list[Grade]:
    """Grade `files`, and add the students of `roster` who have none. Sort by ID, with missing IDs last."""
    roster_index = RosterIndex(roster) if roster else None
    grades: list[Grade] = []
    report_indices = set[int]()
    for index, file in enumerate(files):
        grades.append(grade_file(lesson, file, roster_index))
        if is_report(file):
            report_indices.add(index)
    false_accounts = _find_false_accounts(grades)
    grades = [
        _replace_account(x, parse_account(x.file, false_accounts), roster_index) if x.account in false_accounts else x
        for x in grades
    ]
    # A report that has an account was uploaded by a student, who must be told.
    grades = _link_accounts([x for index, x in enumerate(grades) if x.account or index not in report_indices])
    if not grades:
        raise LabError(_("There are no files to mark there. Choose the folder or zip with the hand-ins."))
    flags = defaultdict[int, list[str]](list)
    for index, flag in (*_find_duplicate_ids(grades), *find_similar_work(grades)):
        flags[index].append(flag)
    grades = [replace(x, flags=(*x.flags, *dict.fromkeys(flags[index]))) for index, x in enumerate(grades)]
    present = {grade.roster_entry for grade in grades}
    grades += [
        Grade("", lesson, owner=Student(entry.name, entry.id), roster_entry=entry, error=_("Nothing was handed in."))
        for entry in roster
        if entry not in present
    ]
    return sorted(grades, key=lambda x: (not x.owner.id, len(x.owner.id), x.owner.id.casefold()))


def grade_file(lesson: Lesson, file: CollectedFile, roster: RosterIndex | None = None) -> Grade:
    grade = Grade(file.name, lesson, account=parse_account(file.name))
    try:
        submitted = _parse_file(file)
        grade = replace(grade, student=submitted.student)
        submitted.validate_lesson(lesson)
        return _score_submission(_identify_owner(grade, roster), submitted, roster)
    except LabError as error:
        return replace(_identify_owner(grade, roster), error=str(error))


def _parse_file(file: CollectedFile) -> Submission:
    if file.error:
        raise LabError(file.error)
    try:
        return submission.from_bytes(file.data, file.name.rpartition("/")[2])
    except LabError:
        if not _is_lesson(file):
            raise
    raise LabError(_("This is the exercise itself, with no work in it. Open it, press “Hand in” and send that file."))


def _is_lesson(file: CollectedFile) -> bool:
    with suppress(LabError):
        return len(file.data) <= lesson_file.MAX_BYTES and bool(lesson_file.parse_lesson(file.data, file.name))
    return False


def _identify_owner(grade: Grade, roster: RosterIndex | None) -> Grade:
    student, account = grade.student, grade.account
    entry = roster.find_owner(account, student) if roster else None
    if roster and not (account or student.id or student.name):
        entry = roster.find_by_path(grade.file)
    owner = Student(entry.name or student.name, entry.id) if entry else student
    flags = []
    if account and account.name and not is_same_name(account.name, student.name):
        owner = owner if entry else Student(account.name, student.id)
        template = _("Uploaded by {uploader}, but the typed name is {name}.")
        flags += [template.format(uploader=account.name, name=student.name)] if student.name else []
    elif entry and entry.name and student.name and not is_same_name(entry.name, student.name):
        flags.append(
            _("The roster has {expected}, but the typed name is {name}.").format(expected=entry.name, name=student.name)
        )
    if entry and student.id and normalize_id(entry.id) != normalize_id(student.id):
        flags.append(
            _("The roster has the ID {expected}, but the typed ID is {id}.").format(expected=entry.id, id=student.id)
        )
    elif roster and not entry and (student.id or account):
        flags.append(_("No single student on the roster matches."))
    return replace(grade, owner=owner, roster_entry=entry, flags=tuple(flags))


def _score_submission(grade: Grade, submitted: Submission, roster: RosterIndex | None) -> Grade:
    # A mistyped ID is graded with the numbers that the student saw; a classmate's ID, with the owner's own.
    is_on_roster = roster is not None and roster.find_by_id(grade.student.id) is not None
    lesson = grade.lesson.build_variant(grade.owner.id if is_on_roster else grade.student.id)
    goals, locks = [], []
    for index, (step, attempt) in enumerate(zip(lesson.steps, submitted.attempts, strict=True)):
        goals += score_attempt(lesson, index, attempt)
        locks += [add_step_prefix(lesson, index, _(x.title)) for x in step.find_violated_locks(attempt.experiment)]
    return replace(grade, lesson=lesson, submission=submitted, goals=tuple(goals), violated_locks=tuple(locks))


def _find_false_accounts(grades: Sequence[Grade]) -> set[Account]:
    """Return the Canvas accounts that were parsed from an ordinary file name, such as hw_3_2027001_kim.plab."""
    grades_by_account = defaultdict[Account, list[Grade]](list)
    for grade in grades:
        if grade.account and grade.account.lms == "canvas" and grade.student.id:
            grades_by_account[grade.account].append(grade)
    return {
        account
        for account, own_grades in grades_by_account.items()
        if len({normalize_id(x.student.id) for x in own_grades}) > _MAX_IDS_PER_ACCOUNT
        or any(f"{account.name}_{account.id}_{x.student.id}_" in x.file for x in own_grades)
    }


def _replace_account(grade: Grade, account: Account | None, roster: RosterIndex | None) -> Grade:
    grade = _identify_owner(replace(grade, account=account), roster)
    return _score_submission(grade, grade.submission, roster) if grade.submission else grade


def _link_accounts(grades: list[Grade]) -> list[Grade]:
    """Give an account's unreadable files the owner of its others, and keep two accounts from sharing one ID."""
    accounts, confirmed = defaultdict[str, set[Account]](set), defaultdict[str, set[Account]](set)
    for grade in grades:
        if grade.account:
            accounts[grade.key].add(grade.account)
            confirmed[grade.key] |= {grade.account} if _is_confirmed(grade, grade.account) else set()
    grades = [
        replace(x, owner=Student(x.account.name), roster_entry=None)
        if x.account and len(accounts[x.key]) > 1 and confirmed[x.key] != {x.account}
        else x
        for x in grades
    ]
    known = {grade.account: grade for grade in grades if grade.account and grade.owner.id}
    return [
        replace(x, owner=known[x.account].owner, roster_entry=known[x.account].roster_entry)
        if x.account in known and not x.owner.id
        else x
        for x in grades
    ]


def _is_confirmed(grade: Grade, account: Account) -> bool:
    """Return whether `account` agrees with the roster entry of `grade` or, without one, with the typed name."""
    entry = grade.roster_entry
    if entry and entry.canvas_cells[:1] == (account.id,):
        return True
    return is_same_name(account.name, entry.name if entry else grade.student.name)


def _find_duplicate_ids(grades: Sequence[Grade]) -> Iterator[tuple[int, str]]:
    ids = {index: normalize_id(x.student.id) for index, x in enumerate(grades) if x.submission and x.student.id}
    counts = Counter(ids.values())
    for index, student_id in ids.items():
        if counts[student_id] > 1:
            yield index, _("{count} files have this ID.").format(count=counts[student_id])


def format_goal_titles(lesson: Lesson) -> list[str]:
    steps = enumerate(lesson.steps)
    return [add_step_prefix(lesson, index, label) for index, step in steps for label in step.format_labels()]
