import re
from typing import Annotated

from msgspec import Meta, Struct

from perceptron_lab.translation import _, get_language

MAX_TEXT_LENGTH = 5000
_BoundedString = Annotated[str, Meta(max_length=MAX_TEXT_LENGTH)]
Text = _BoundedString | Annotated[dict[str, _BoundedString], Meta(min_length=1, max_length=50)]
CONTROL_PATTERN = re.compile(r"\[\[([^\[\]\n]+)\]\]")
# Current labels of the controls that existing lesson files name differently.
_RENAMED_CONTROLS = {
    "Method": "Optimizer",
    "Batch": "Batch size",
    "L2 penalty": "L2 (weight decay)",
    "Start from": "Weight initialization",
    "Early, patience": "Early stopping",
    "After epochs": "Max epochs",
    "At loss": "Target loss",
    "Mistakes": "Confusion matrix",
    "Many seeds": "Sweep",
    "Your figure": "Your value",
}


class Record(Struct, kw_only=True, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Base class of the TOML tables in a lesson file."""


def localize_text(text: Text, language_code: str | None = None) -> str:
    if isinstance(text, str):
        return text.strip()
    return (text.get(language_code or get_language()) or text.get("en") or next(iter(text.values()))).strip()


def translate_control(name: str) -> str:
    return _(_RENAMED_CONTROLS.get(name, name))


def format_plain_text(text: Text) -> str:
    return CONTROL_PATTERN.sub(lambda match: translate_control(match[1]), localize_text(text))
