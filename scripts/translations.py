"""Update each message catalog from the source, compile it, and list the untranslated messages."""

import io
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from string import Formatter

from babel.messages.catalog import Catalog, Message
from babel.messages.extract import extract_from_dir
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po

from perceptron_lab.translation import DOMAIN, LANGUAGES

ROOT = Path(__file__).resolve().parent.parent
CATALOG_PATHS = [
    ROOT / "resources" / "translations" / code / "LC_MESSAGES" / f"{DOMAIN}.po" for code in LANGUAGES if code != "en"
]


def extract_messages() -> Catalog:
    template = Catalog()
    for *_location, message_id, _comments, _context in extract_from_dir(ROOT / "perceptron_lab"):
        template.add(message_id)
    return template


def read_catalog(path: Path) -> Catalog:
    with path.open("rb") as file:
        return read_po(file, abort_invalid=True)


def compile_catalog(catalog: Catalog) -> bytes:
    content = io.BytesIO()
    write_mo(content, catalog)
    return content.getvalue()


def find_problems(catalog: Catalog, template: Catalog) -> Iterator[str]:
    for message in template:
        if message.id and catalog.get(message.id) is None:
            yield f"missing: {message.id!r}"
    for message in catalog:
        if message.id and (problem := _check_message(message, template)):
            yield f"{problem}: {message.id!r}"


def _check_message(message: Message, template: Catalog) -> str | None:
    source, translations = template.get(message.id), _get_plural_forms(message.string)
    if source is None or source.id != message.id:
        return "stale"
    if not all(translations):
        return "missing"
    if message.fuzzy:
        return "fuzzy"
    if any(
        _parse_placeholders(text) != _parse_placeholders(_get_plural_forms(message.id)[-1]) for text in translations
    ):
        return "fields differ"
    return None


def _get_plural_forms(text: str | tuple[str, ...] | list[str] | None) -> list[str]:
    return list(text) if isinstance(text, tuple | list) else [text or ""]


def _parse_placeholders(text: str) -> set[object]:
    """Return each {field} of `text` with its format, and argparse's %(field)s and %s."""
    braced = {field[1:] for field in Formatter().parse(text) if field[1] is not None}
    return {*braced, *re.findall(r"%(?:\(\w+\))?[sr]", text)}


def update_catalog(path: Path, template: Catalog) -> None:
    """Merge `template` into the catalog at `path`. A reworded message becomes fuzzy, and the app ignores it."""
    catalog = read_catalog(path)
    catalog.update(template, update_creation_date=False)
    for message in catalog:
        message.flags &= {"fuzzy"}  # Babel parses the “% a” of “95% as” as a placeholder.
    with path.open("wb") as file:
        write_po(file, catalog, width=0, no_location=True, sort_output=True, ignore_obsolete=True)
    path.with_suffix(".mo").write_bytes(compile_catalog(read_catalog(path)))


def main() -> int:
    template, problems = extract_messages(), []
    for path in CATALOG_PATHS:
        update_catalog(path, template)
        problems += [f"{path.parts[-3]} {problem}" for problem in find_problems(read_catalog(path), template)]
    print("\n".join(problems) or f"All {len(template)} strings are translated.")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
