"""The `view` table of a lecture's slide. Struct fields are file keys; see `docs/lectures.md`."""

from typing import Annotated, Literal

from msgspec import Meta, field

from perceptron_lab.errors import LabError, get_entry
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.sweeps.factors import FACTORS
from perceptron_lab.insight.calculation.notation import NOTATIONS
from perceptron_lab.lessons.controls import PAGES
from perceptron_lab.lessons.texts import Record
from perceptron_lab.lessons.unit_names import find_parameter, find_unit
from perceptron_lab.translation import _

_Ordinal = Annotated[int, Meta(ge=1, le=10**9)]
_CalculationMode = Literal["steps", "matrix", "graph", "chain", "check", "legend"]
_Coordinate = Annotated[float, Meta(ge=-1e300, le=1e300)]


class SweepView(Record, frozen=True, kw_only=True):
    """A sweep that runs when its slide opens."""

    vary: Annotated[dict[str, str], Meta(max_length=2)] = field(default_factory=dict)
    seeds: Annotated[int, Meta(ge=1, le=1000)]
    tune_rate: bool = False


class SlideView(Record, frozen=True, kw_only=True):
    """The display state that the other fields of a step do not hold. Rows and columns count from 1."""

    maximize: str | None = None
    neurons: list[str] = field(default_factory=list)
    link: str | None = None
    row: _Ordinal | None = None
    point: list[_Coordinate] | None = None
    lines: bool = True
    mistakes: bool = True
    test_rows: bool = True
    notation: str = "default"
    decimals: Annotated[int, Meta(ge=0, le=17)] = 4
    step_size: Literal["row", "batch", "epoch"] = "batch"
    axes: Annotated[list[_Ordinal], Meta(max_length=2)] = field(default_factory=list)
    fixed_inputs: list[tuple[_Ordinal, _Coordinate]] = field(default_factory=list)
    playback: Annotated[float, Meta(ge=0, le=1e6)] | None = None  # The time, in phases.
    calculation: tuple[_CalculationMode, _Ordinal] | None = None  # The mode and the number of the value.
    sweep: SweepView | None = None

    def validate_names(self, experiment: Experiment) -> None:
        """Raise LabError for an unknown name or column. A row that `experiment` lacks is merely not selected."""
        get_entry({**PAGES, "network": ""}, self.maximize or "network", "maximize")
        get_entry(NOTATIONS, self.notation, "notation")
        for name in self.sweep.vary if self.sweep else ():
            get_entry(FACTORS, name, "sweep.vary")
        for name in self.neurons:
            find_unit(experiment.network, name)
        if self.link:
            find_parameter(experiment.network, self.link)
        column_count = experiment.data.inputs.shape[1]
        if any(column > column_count for column in (*self.axes, *dict(self.fixed_inputs))):
            raise LabError(_("axes and fixed_inputs take columns from 1 to {count}.").format(count=column_count))
