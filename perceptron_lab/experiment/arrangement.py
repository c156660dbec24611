"""What the diagram keeps unchanged from one edit to the next, until it is tidied."""

from dataclasses import dataclass
from itertools import count

from perceptron_lab.network.layer import Unit
from perceptron_lab.network.model import Network

type Columns = tuple[tuple[int | None, ...], ...]  # Unit ids; None where a unit was deleted.


@dataclass(frozen=True)
class Arrangement:
    columns: Columns = ()  # The layers before they were rewired. Empty: the current layers.
    numbers: tuple[tuple[int, int], ...] = ()  # (unit id, subscript of its name). Empty: in layer order.

    def __bool__(self) -> bool:
        return bool(self.columns or self.numbers)

    def number_units(self, hidden: tuple[Unit, ...]) -> dict[int, int]:
        """Return the subscript of each of `hidden` by id. Those not in `numbers` take the smallest unused ones."""
        numbers = dict(self.numbers)
        used = set(numbers.values())
        unused = (number for number in count(1) if number not in used)
        return {unit.id: numbers.get(unit.id) or next(unused) for unit in hidden}

    def follow_edit(self, before: Network, after: Network, columns: Columns) -> Arrangement:
        """Return the arrangement of `after` that keeps `columns` and the names that units have in `before`."""
        numbers = dict(self.numbers) | self.number_units(before.hidden)
        kept = tuple((unit_id, number) for unit_id, number in numbers.items() if unit_id in after.locations)
        numbers = dict(kept) | Arrangement(numbers=kept).number_units(after.hidden)
        columns = tuple(tuple(id_ if id_ in after.locations else None for id_ in column) for column in columns)
        return Arrangement(
            () if columns == get_columns(after) else columns,
            () if numbers == Arrangement().number_units(after.hidden) else tuple(numbers.items()),
        )


def get_columns(network: Network) -> Columns:
    return tuple(tuple(unit.id for unit in units) for units in network.layer_units)
