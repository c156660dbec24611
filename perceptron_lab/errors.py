from collections.abc import Mapping

from perceptron_lab.translation import _


class LabError(ValueError):
    """An invalid input or operation. The message tells the user what happened, then what to do."""


def check_type(value: object, types: tuple[type, ...], parameter: str, advice: str = "") -> None:
    """Raise LabError, citing `parameter`, unless `value` is an instance of one of `types`."""
    if not isinstance(value, types):
        message = _("{parameter} must be of type {types}; got {type}.").format(
            parameter=parameter,
            types=" | ".join(dict.fromkeys(expected.__name__ for expected in types)),
            type=type(value).__name__,
        )
        raise LabError(f"{message} {advice}".rstrip())


def get_entry[Entry](registry: Mapping[str, Entry], name: str, parameter: str = "") -> Entry:
    """Return `registry[name]`. The error for an unknown `name` cites `parameter`, if given."""
    if not isinstance(name, str) or name not in registry:
        message = _("“{name}” is not known. Choose one of: {choices}.")
        prefix = f"{parameter}: " if parameter else ""
        raise LabError(prefix + message.format(name=name, choices=", ".join(registry)))
    return registry[name]
