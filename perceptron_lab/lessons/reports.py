"""Recognizes the app's own reports, so that those saved among the submissions are not graded."""

from perceptron_lab.lessons.file_collection import CollectedFile
from perceptron_lab.translation import LANGUAGES, load_catalog

PDF_CREATOR = "Perceptron Lab"
_HEAD_BYTES = 4096  # Qt writes a PDF's metadata first.
# The leading column titles of the marks, the class summary and the Moodle and Canvas gradebooks.
_CSV_TITLES = (
    ("Name", "ID", "Result"),
    ("Goal", "Students", "Wrong"),
    ("ID number", "Email address", "Name"),
    ("Student", "ID", "SIS User ID"),
)


def is_report(file: CollectedFile) -> bool:
    """Return whether `file` is a PDF, a CSV report or an override store that the app wrote."""
    name, head = file.name.lower(), file.data[:_HEAD_BYTES]
    if name.endswith(".pdf"):
        return b"/Creator (\xfe\xff" + PDF_CREATOR.encode("utf-16-be") in head
    if name.endswith(".csv"):
        catalogs = map(load_catalog, LANGUAGES)
        headers = tuple(",".join(map(catalog.gettext, titles)) for catalog in catalogs for titles in _CSV_TITLES)
        return head.decode("utf-8-sig", "replace").startswith(headers)
    return name.endswith(".marks.json")
