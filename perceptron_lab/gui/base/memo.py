from collections.abc import Callable


class Memo[Value]:
    """A single-entry cache whose keys are compared by equality."""

    def __init__(self) -> None:
        self._entry: tuple[object, Value] | None = None

    def get_or_compute(self, key: object, compute: Callable[[], Value]) -> Value:
        if self._entry is None or self._entry[0] != key:
            self._entry = key, compute()
        return self._entry[1]
