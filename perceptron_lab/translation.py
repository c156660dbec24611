"""One gettext catalog for the core, the command line and the GUI."""

import gettext
import locale
import os
import re

from perceptron_lab.paths import RESOURCES

DOMAIN = "perceptron_lab"
LANGUAGES = {"en": "English", "ko": "한국어"}

_language = "en"
_catalog = gettext.NullTranslations()


def get_language() -> str:
    return _language


def set_language(name: str) -> None:
    """Select the language by locale `name`, such as ko, ko-KR or Korean_Korea. The default is English."""
    global _language, _catalog
    _language = "ko" if re.match(r"ko(rean)?(?![a-z])", name.lower()) else "en"
    _catalog = load_catalog(_language)


def load_catalog(language: str) -> gettext.NullTranslations:
    return gettext.translation(DOMAIN, RESOURCES / "translations", [language], fallback=True)


def _(message: str) -> str:
    return _catalog.gettext(message) if message else ""  # gettext keeps its header under "".


def ngettext(singular: str, plural: str, count: int) -> str:
    return _catalog.ngettext(singular, plural, count)


def N_(message: str) -> str:
    """Mark `message` for extraction. It is translated later, where it is displayed."""
    return message


# gettext's variables, which Windows does not set.
_requested_languages = (os.environ.get(name) for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))
set_language(next(filter(None, _requested_languages), None) or locale.setlocale(locale.LC_CTYPE))
