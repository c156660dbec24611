from dataclasses import dataclass

from perceptron_lab.experiment.speed import DEFAULT_SPEED

POINT, SPRAY, RELABEL, ERASE = "point", "spray", "relabel", "erase"


@dataclass(frozen=True)
class Options:
    """Display and interaction options. They are not part of the undo history."""

    speed: int = DEFAULT_SPEED
    step_size: str = "batch"  # "row", "batch" or "epoch".
    shows_lines: bool = True
    shows_mistakes: bool = True
    shows_test_rows: bool = True
    shows_thresholds: bool = False  # θ in place of the bias, with θ = −b.
    inside_mode: str = "histograms"  # A key of `INSIDE_MODES`.
    notation: str = "default"
    decimals: int = 4  # In a worked calculation.
    auto_retrain: bool = False  # Retrain from the initial weights after every edit.
    tool: str | None = None  # The active drawing tool: POINT, SPRAY, RELABEL or ERASE.
    drawn_class: int = 1
    axes: tuple[int, ...] = ()  # Indices of the plotted columns; empty for a projection, or the first two.
    fixed_inputs: tuple[tuple[int, float], ...] = ()  # (column, value) for columns that are not plotted.

    @property
    def requests_slice(self) -> bool:
        return bool(self.axes or self.fixed_inputs)
