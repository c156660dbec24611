"""Parses the text form of a training setting, for the command line and for sweeps."""

from typing import Any, get_args

from perceptron_lab.errors import LabError, get_entry
from perceptron_lab.numerals import parse_number
from perceptron_lab.training.settings import Settings

_FLAGS = {"yes": True, "no": False}


def parse_setting(name: str, text: str) -> Any:
    """Return the validated value of the `Settings` field `name`. "all" and "none" are None, where that is allowed."""
    annotation = get_entry(Settings.__annotations__, name)
    types, text = get_args(annotation) or (annotation,), text.strip()
    value: Any = text
    if type(None) in types and text in ("all", "none"):
        value = None
    elif bool in types:
        value = get_entry(_FLAGS, text, name)
    elif str not in types:
        try:
            value = parse_number(text)
        except LabError as error:
            raise LabError(f"{name}: {error}") from None
        if int in types and value.is_integer():
            value = int(value)
    return getattr(Settings(**{name: value}), name)
